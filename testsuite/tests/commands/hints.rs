//! `#pragma asterix`, and the flags for single loops.

use crate::{Project, assert_says, loops, verdicts};

const PLAIN: &[u8] = b"\
void rows(int (*a)[50000], int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < 50000; j++) a[i][j] *= 3;
}
void scan(int *a, int n) { for (int i = 1; i < n; i++) a[i] += a[i - 1]; }
void each(int *a, int n) { for (int i = 0; i < n; i++) a[i] *= 3; }
int main(void) { return 0; }
";

const MARKED: &[u8] = b"\
#define SERIAL _Pragma(\"asterix serial\")
void one(int *a, int n) {
#pragma asterix serial
    for (int i = 0; i < n; i++) a[i] *= 3;
    for (int i = 0; i < n; i++) a[i] *= 5;
    if (n > 9) SERIAL while (n--) *a++ *= 7;
}
#pragma asterix serial

__attribute__((noinline)) void all(int *a, int n) {
    for (int i = 0; i < n; i++) a[i] *= 3;
    for (int i = 0; i < n; i++) a[i] *= 5;
}
void after(int *a, int n) { for (int i = 0; i < n; i++) a[i] *= 3; }
";

/// Without `main`, nothing is dropped as unused.
fn library() -> Project {
    Project::new(&[("src/a.c", PLAIN.strip_suffix(b"int main(void) { return 0; }\n").unwrap())])
}

#[test]
fn a_pragma_keeps_the_next_loop_or_function_serial() {
    let crlf = String::from_utf8_lossy(MARKED).replace('\n', "\r\n");
    let project = Project::new(&[("a.c", MARKED), ("crlf.c", crlf.as_bytes())]);
    project.output("asterix ir a.c > a.asif");
    for file in ["a.c", "crlf.c", "a.asif"] {
        assert_eq!(verdicts(&project, file), "serial parallel serial serial serial parallel", "{file}");
    }
    let kept = &loops(&project, "--parallel always a.c")[0];
    assert_says(&kept["reason"], "a hint keeps it serial");
    assert!(kept["lanes"].is_null());
}

#[test]
fn a_flag_keeps_a_loop_or_function_serial() {
    let project = library();
    assert_eq!(verdicts(&project, "src/a.c"), "parallel serial serial parallel");
    for name in ["src/a.c:2", "a.c:2", "./src/../src/a.c:2", "$PWD/src/a.c:2"] {
        assert_eq!(
            verdicts(&project, &format!("src/a.c --keep-serial {name}")),
            "serial parallel serial parallel"
        );
    }
    assert_eq!(verdicts(&project, "src/a.c --keep-serial rows"), "serial serial serial parallel");
    let flags = "src/a.c --keep-serial rows --keep-serial each";
    assert!(!project.output(&format!("asterix ir --after prune {flags}")).contains("prune"));
}

#[test]
fn a_flag_that_names_no_loop_is_an_error() {
    let project = library();
    project.fails("asterix explain src/a.c --keep-serial a.c:1", 1, "--keep-serial a.c:1: there is no loop");
    project.fails("asterix explain src/a.c --keep-serial .c:2", 1, "there is no loop");
    project.fails(
        "asterix explain src/a.c --reassociate missing",
        1,
        "--reassociate missing: there is no loop",
    );
    project.fails("asterix explain src/a.c --require-parallel b.c:2", 1, "there is no loop");
    project.fails("asterix explain src/a.c --keep-serial a.c", 2, "prog.c:12");
    project.fails("asterix explain src/a.c --require-parallel a.c:0", 2, "prog.c:12");
}

#[test]
fn a_required_loop_that_is_serial_fails_with_its_reason() {
    let project = library();
    project.output("asterix explain src/a.c --require-parallel a.c:2 --require-parallel a.c:6");
    let reason = "--require-parallel a.c:5: the loop is serial: `a[i - 1]` (line 5) reads what";
    project.fails("asterix explain src/a.c --require-parallel a.c:2 --require-parallel a.c:5", 1, reason);

    project.write("a.c", PLAIN);
    project.write("old", b"old");
    project.fails("asterix build a.c -o old --require-parallel a.c:5", 1, "the loop is serial");
    assert_eq!(project.read("old"), b"old");
}

#[test]
fn a_wrong_pragma_is_an_error_and_no_reason_to_fall_back() {
    let project = Project::new(&[]);
    let misplaced = "must stand just before a loop or a function definition";
    for (source, message) in [
        ("int main(void) {\n#pragma asterix paralel\nfor (;;) return 0; }", "unknown word `paralel`"),
        ("int main(void) {\n#pragma asterix serial(1)\nfor (;;) return 0; }", "unknown word `(`"),
        ("int main(void) {\n#pragma asterix\nfor (;;) return 0; }", "expected `serial` or `reassociate`"),
        ("int main(void) {\n#pragma asterix serial\nreturn 0; } void f(void) {}", misplaced),
        ("\n#pragma asterix serial\nint f(void); int main(void) { return 0; }", misplaced),
        ("int main(void) { return 0; }\n#pragma asterix serial\n", misplaced),
    ] {
        project.write("a.c", source.as_bytes());
        project.fails("asterix build a.c", 1, message);
        project.fails("asterix build a.c", 1, "a.c:2");
    }
}
