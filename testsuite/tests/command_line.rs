//! `build`, `run` and `ir`, as a user meets them.

#[allow(dead_code, reason = "shared with other tests")]
#[path = "commands/project.rs"]
mod project;

use std::os::unix::process::ExitStatusExt;

use project::Project;

const HELLO: &[u8] = b"int puts(const char *);\nint main(void) { puts(\"hello\"); return 0; }\n";

#[test]
fn build_names_the_executable_after_the_first_file() {
    let project = Project::new(&[("source/hello.c", HELLO)]);
    assert_ne!(project.output("asterix build --no-fallback source/hello.c").trim(), "");
    assert_eq!(project.output("./hello"), "hello\n");
    assert_eq!(project.listing(), ["hello", "source"]);
}

#[test]
fn results_come_as_json() {
    let project = Project::new(&[("hello.c", HELLO)]);
    let json = |line| serde_json::from_str::<serde_json::Value>(&project.output(line)).unwrap();
    assert_eq!(json("asterix build hello.c -o out --json")["output"], "out");
    assert_eq!(json("asterix ir hello.c --json")["asif"], project.output("asterix ir hello.c"));
}

#[test]
fn run_passes_on_arguments_and_status_and_leaves_nothing() {
    let source = b"int puts(const char *);\nint main(int n, char **v) { while (*++v) puts(*v); return n; }";
    let project = Project::new(&[("echo.c", source)]);
    let outcome = project.run("asterix run --no-fallback echo.c -- -std=c99 'a b' --help");
    assert_eq!((outcome.status.code(), outcome.stdout_text().as_str()), (Some(4), "-std=c99\na b\n--help\n"));
    assert_eq!(project.listing(), ["echo.c"]);
}

#[test]
fn run_passes_on_a_signal() {
    let project = Project::new(&[("die.c", b"int raise(int);\nint main(void) { return raise(15); }")]);
    assert_eq!(project.run("exec asterix run --no-fallback die.c").status.signal(), Some(15));
}

#[test]
fn preprocessor_flags_apply_in_order() {
    let source = b"#include <stdio.h>\n#include <found.h>\n#ifdef GONE\n#error\n#endif\n\
        int main(void) { printf(\"%d %d %d %ld\", FOUND, FORCED, BACK, __STDC_VERSION__); }";
    let project = Project::new(&[
        ("main.c", source),
        ("headers/found.h", b"#define FOUND 1"),
        ("forced.h", b"#define FORCED 2"),
    ]);
    let flags = "-Iheaders -include forced.h -DGONE -UGONE -U BACK -D BACK=3 -std=c99";
    assert_eq!(project.output(&format!("asterix run --no-fallback {flags} main.c")), "1 2 3 199901");
}

#[test]
fn other_files_can_call_back_however_they_are_linked() {
    let main = b"#include <stdio.h>\nint base = 40; int other(void); static int own(void) { return 1; }\n\
        int back(void) { return own(); }\nint main(void) { printf(\"%d\", other()); }";
    let other = b"extern int base; int back(void); static int own(void) { return 2; }\n\
        int other(void) { return base + back() * own(); }";
    let project = Project::new(&[("main.c", main), ("other.c", other)]);
    project.output("gcc -c -fPIC other.c && ar rc libother.a other.o && gcc -shared other.o -o shared.so");
    project.output("asterix ir other.c > other.asif");
    for other in ["other.c", "other.asif", "other.o", "libother.a", "-L . -lother -lm", "shared.so"] {
        assert_eq!(project.output(&format!("asterix run --no-fallback main.c {other}")), "42", "{other}");
    }
}

#[test]
fn the_c_library_uses_the_programs_allocator() {
    let source = b"#include <string.h>\nstatic _Alignas(16) char heap[1 << 16]; static size_t used;\n\
        void *malloc(size_t size) { used += (size + 15) & -16; return heap + sizeof heap - used; }\n\
        int main(int n, char **v) { char *volatile copy = strdup(v[0]); return !copy || used == 0; }";
    Project::new(&[("heap.c", source)]).output("asterix run --no-fallback heap.c");
}

#[test]
fn untidy_files_behave_like_clean_ones() {
    let crlf = String::from_utf8_lossy(HELLO).replace('\n', "\r\n");
    let files: [(&str, &[u8]); 4] = [
        ("crlf.c", crlf.as_bytes()),
        ("bom.c", &[b"\xef\xbb\xbf", HELLO].concat()),
        ("latin.c", &[b"/* caf\xe9 */\n", HELLO].concat()),
        ("a folder/caf\u{e9} au lait.c", HELLO),
    ];
    let project = Project::new(&files);
    for (name, _) in files {
        assert_eq!(project.output(&format!("asterix run --no-fallback '{name}'")), "hello\n", "{name}");
    }
    let asif = project.output("asterix ir crlf.c").replace('\n', "\r\n");
    project.write("windows.asif", format!("\u{feff}{asif}").as_bytes());
    assert_eq!(project.output("asterix run windows.asif"), "hello\n");
}

#[test]
fn a_fault_in_the_input_exits_with_1_and_keeps_the_old_executable() {
    let project = Project::new(&[
        ("syntax.c", b"int main(void) {\n  return 1 +;\n}\n"),
        ("types.c", b"struct s { int x; };\nint main(void) {\n  return (struct s){0} + 1;\n}\n"),
        ("header.c", b"#include \"absent.h\"\n"),
        ("unlinked.c", b"int absent(void);\nint main(void) { return absent(); }\n"),
        ("hello.c", HELLO),
        ("empty.c", b""),
        ("noise.c", b"\x7fELF\x00\xff\xfe{"),
        ("noise.asif", b"\xff nonsense"),
        ("notes.txt", b""),
        ("folder.c/file", b""),
        ("old", b"intact"),
    ]);
    let before = project.listing();
    for (files, message) in [
        ("syntax.c", "syntax.c:2"),
        ("types.c", "types.c:3"),
        ("header.c", "absent.h"),
        ("unlinked.c", "absent"),
        ("hello.c hello.c", "main"),
        ("hello.c -lnowhere", "nowhere"),
        ("empty.c", "main"),
        ("noise.c", "noise.c"),
        ("noise.asif", "noise.asif"),
        ("notes.txt", "notes.txt"),
        ("folder.c", "folder.c"),
        ("missing.c", "missing.c"),
    ] {
        project.fails(&format!("asterix build {files} -o old"), 1, message);
    }
    assert_eq!((project.read("old").as_slice(), project.listing()), (b"intact".as_slice(), before));
}

#[test]
fn the_output_never_replaces_a_source() {
    let project = Project::new(&[("hello.c", HELLO), ("other.c", b"int x;")]);
    project.fails("asterix build hello.c -o ./hello.c", 1, "one of the input files");
    project.fails("ln -s . here && asterix build hello.c -o here/hello.c", 1, "one of the input files");
    project.fails("asterix build hello.c -o other.c", 1, "a C source file");
    project.fails("asterix build hello.c -o nowhere/out", 1, "cannot write nowhere/out");
    assert_eq!(project.read("hello.c"), HELLO);
}

#[test]
fn wrong_usage_exits_with_2() {
    let project = Project::new(&[("hello.c", HELLO)]);
    project.fails("asterix build", 2, "FILE");
    project.fails("asterix make hello.c", 2, "make");
    project.fails("asterix build hello.c --serial --parallel always", 2, "--serial");
    project.fails("asterix ir hello.c --after nothing", 2, "lower");
}

#[test]
fn the_host_compiler_takes_what_the_front_end_refuses() {
    let source = b"int main(void) {\n  int nested(int x) { return x - 7; }\n  return nested(7);\n}\n";
    let project = Project::new(&[("nested.c", source)]);
    project.fails("asterix run --no-fallback nested.c", 1, "nested.c:2");
    let outcome = project.run("asterix run nested.c");
    assert!(
        outcome.status.success() && outcome.stderr.contains("nested.c stays serial"),
        "{}",
        outcome.stderr
    );
}

#[test]
fn the_text_after_each_pass_is_the_same_program() {
    let project = Project::new(&[("hello.c", HELLO)]);
    for pass in asterix_transform::PASSES.iter() {
        let line = format!("asterix ir hello.c --after {pass} > stage.asif && asterix run stage.asif");
        assert_eq!(project.output(&line), "hello\n", "{pass}");
    }
}
