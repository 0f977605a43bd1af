//! `asterix check`. The differences come from programs that break their promises, or that vary.

use serde_json::json;

use crate::{Project, assert_says, json};

/// Prints what it was given, and fails. It stops reading at a negative number.
const ECHO: &[u8] = b"\
int printf(const char *, ...), scanf(const char *, ...);
int main(int argc, char **argv) {
    static long a[300000];
    long sum = 0, x;
    while (scanf(\"%ld\", &x) == 1 && x >= 0) sum += x;
    for (int i = 0; i < 300000; i++) a[i] = sum * i;
    printf(\"%s %s %ld\\n\", argv[0], argv[argc - 1], a[argc]);
    return sum % 100 + argc;
}
";

#[test]
fn a_sound_program_agrees_in_every_run() {
    let project = Project::new(&[("my echo.c", ECHO)]);
    let report = json(&project, "seq 30001 | asterix check --json --threads 4,1 'my echo.c' -- -x y", 0);
    assert_eq!(report["reference"]["ending"], "exit status 4");
    let runs = report["runs"].as_array().unwrap().iter();
    let runs: Vec<_> =
        runs.map(|run| json!([run["build"], run["scheduler"], run["threads"], run["difference"]])).collect();
    let expected = json!([
        ["default", "steal", 1, null],
        ["default", "steal", 4, null],
        ["default", "shuffle", 4, null],
        ["always", "steal", 4, null],
        ["always", "shuffle", 1, null],
        ["always", "shuffle", 4, null],
    ]);
    assert_eq!(json!(runs), expected);
    assert_eq!(json!([report["agrees"], report["cause"]]), json!([true, null]));
    assert!(report["speed"]["speedup"].as_f64().unwrap() > 0.0);
    assert_eq!(project.listing(), ["my echo.c"]);
}

#[test]
fn input_may_be_a_file_or_a_pipe_without_end() {
    let project = Project::new(&[("a.c", ECHO), ("input", b"50\n7 8\n")]);
    let text = project.output("{ read first; asterix check a.c; } < input");
    for part in
        ["exit status 16", "runs agree with cc -O0", "The speedup over cc -O2 is", "1 parallel (main:6)"]
    {
        assert_says(&text, part);
    }
    assert_says(project.output("{ echo 9 -1; yes; } | asterix check a.c"), "exit status 10");
}

#[test]
fn lines_that_vary_are_found_and_can_be_ignored() {
    let source = b"\
int printf(const char *, ...), dprintf(int, const char *, ...), getpid(void);
int main(void) { printf(\"caf\\351\\nprocess %d\\nend\", getpid()); dprintf(2, \"took %d s\\r\\n\", getpid()); }
";
    let project = Project::new(&[("a.c", source)]);
    let outcome = project.run("asterix check a.c");
    assert_eq!(outcome.status.code(), Some(1));
    assert_says(outcome.stdout_text(), "The program's own output varies");
    assert_says(outcome.stdout_text(), "stdout, line 2");
    let report = json(&project, "asterix check --json a.c --ignore '^process [0-9]+$'", 1);
    assert_eq!(
        json!([report["cause"]["kind"], report["cause"]["difference"]["in"]]),
        json!(["varies", "stderr"])
    );
    project.output("asterix check a.c --ignore '^process' --ignore ' s$'");
}

#[test]
fn a_false_const_is_narrowed_to_its_loop() {
    let source = b"\
int printf(const char *, ...), next(int) __attribute__((const));
static int a[500], b[500], c[500];
int main(void) {
    int sum = 0;
    for (int i = 0; i < 500; i++) a[i] = i * i;
    for (int i = 0; i < 500; i++) c[i] = a[i] ^ 5;
    for (int i = 0; i < 500; i++) b[i] = next(a[i]);
    for (int i = 0; i < 500; i++) sum += b[i] * i + c[i];
    printf(\"start\\n%d\\n\", sum);
}
";
    let counter = b"int next(int x) { static int calls; return x + calls++; }";
    let project = Project::new(&[("a.c", source), ("counter.c", counter)]);
    project.output("cc -c counter.c");
    let report = json(&project, "asterix check --json a.c counter.o", 1);
    let cause = &report["cause"];
    assert_eq!(
        json!([cause["kind"], cause["file"], cause["line"], cause["serial_differs"], cause["alone"]]),
        json!(["loop", "a.c", 7, false, true])
    );
    assert_says(&cause["reason"], "the `const` attribute of `next`");
    assert!(report["speed"].is_null());
    project.output("asterix check a.c counter.o --keep-serial a.c:7");
}

#[test]
fn a_false_restrict_is_narrowed_though_vectors_show_it_too() {
    let source = b"\
int printf(const char *, ...);
__attribute__((noinline)) void add(int *restrict to, int *restrict from, int n) {
    for (int i = 0; i < n; i++) to[i] = from[i] + 1;
}
int main(int argc, char **argv) {
    static int a[1000];
    for (int i = 0; i < 1000; i++) a[i] = 3 * i;
    add(a + argc, a, 900);
    printf(\"%d\\n\", a[900]);
}
";
    let outcome = Project::new(&[("a.c", source)]).run("asterix check a.c");
    assert_eq!(outcome.status.code(), Some(1));
    for part in [
        "cc -O0   \"900\\n\"",
        "the loop at a.c:3, in add",
        "trusting `restrict`",
        "The --serial build differs too",
        "--keep-serial a.c:3 removes it",
    ] {
        assert_says(outcome.stdout_text(), part);
    }
}

#[test]
fn a_difference_that_no_loop_makes_is_told_apart() {
    // Only Asterix's executables have an unused `const` call dropped.
    let source = b"\
int tick(void) __attribute__((const)), ticks(void);
int main(void) { int unused = tick(); return ticks(); }
";
    let counter = b"static int n; int tick(void) { return n++; } int ticks(void) { return n; }";
    let project = Project::new(&[("a.c", source), ("counter.c", counter)]);
    project.output("cc -c counter.c");
    let report = json(&project, "asterix check --json a.c counter.o", 1);
    assert_eq!(report["cause"]["kind"], "serial");
    let expected =
        json!({"in": "status", "line": null, "expected": "exit status 1", "actual": "exit status 0"});
    assert_eq!(report["runs"][0]["difference"], expected);
}

#[test]
fn rounding_that_a_hint_allows_is_named() {
    let source = b"\
int printf(const char *, ...);
int main(void) { float s = 0; for (int i = 1; i < 99999; i++) s += 1.0f / i; printf(\"%a\\n\", s); }
";
    let report = json(&Project::new(&[("a.c", source)]), "asterix check --json a.c --reassociate main", 1);
    assert_eq!(
        json!([report["cause"]["kind"], report["cause"]["loops"][0]["line"]]),
        json!(["reassociation", 2])
    );
}

#[test]
fn faults_and_wrong_usage_have_their_statuses() {
    let endless = b"int pause(void); int main(void) { return pause(); }";
    let project =
        Project::new(&[("a.c", ECHO), ("bad.c", b"int x = ;"), ("a.asif", b""), ("endless.c", endless)]);
    project.fails("asterix check bad.c", 1, "bad.c:1");
    project.fails("asterix check a.asif", 1, "cannot build ASIF");
    project.fails("asterix check a.c --require-parallel a.c:5", 1, "the loop is serial");
    project.fails("asterix check endless.c --timeout 1", 1, "did not end");
    project.fails("asterix check a.c --ignore '('", 2, "--ignore");
    project.fails("asterix check a.c --threads 0", 2, "--threads");
}
