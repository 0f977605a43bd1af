//! `asterix tune`, and the builds that use its file. Which sizes win is left open.

use serde_json::{Value, json};

use crate::{Project, assert_says, json};

/// As the first version of the format has it. Every later Asterix has to read it.
const VERSION_1: &str = include_str!("tune-v1.tuning");
const VERSION_1_WITH_BACKEND: &str = include_str!("tune-v1-backend.tuning");

/// Its one tiling is on line 7. It reads its size, and ends as `END` says.
const HEAT: &[u8] = br#"#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    long n, steps = argc > 1 ? atoi(argv[1]) : 40;
    if (scanf("%ld", &n) != 1) return 9;
    double *a = calloc(n, sizeof *a); a[n / 2] = 1;
    for (long t = 0; t < steps; t++) for (long i = 1; i < n - 1; i++) a[i] = (a[i - 1] + a[i] + a[i + 1]) / 3;
    printf("%a\n", a[n / 2]);
#ifdef END
    END;
#endif
}
"#;

fn project() -> Project {
    Project::new(&[("src/heat.c", HEAT)])
}

fn tuned_project() -> Project {
    Project::new(&[("src/heat.c", HEAT), ("src/heat.tuning", VERSION_1.as_bytes())])
}

#[track_caller]
fn notes(project: &Project, line: &str) -> String {
    let outcome = project.run(line);
    assert!(outcome.status.success(), "{line}: {}", outcome.stderr);
    outcome.stderr
}

#[test]
fn the_sizes_that_the_program_is_quick_with_reach_the_next_build() {
    let project = project();
    // Without the setting it idles, so that some sizes are sure to win.
    project
        .write("end.h", b"#include <unistd.h>\n#define END if (!getenv(\"ASTERIX_TILES\")) usleep(300000)\n");
    project.write("src/heat.tuning", b"an older file, which is replaced unread");
    let report = json(
        &project,
        "echo 900 | ASTERIX_BACKEND= asterix tune --json --budget 5 -include end.h src/heat.c -- 30",
        0,
    );
    assert_eq!(report["output"], "src/heat.tuning");
    let written: Value = serde_json::from_slice(&project.read("src/heat.tuning")).unwrap();
    let entry = json!({ "file": "heat.c", "line": 7, "ordinal": 0, "sizes": report["tilings"][0]["sizes"] });
    assert_eq!(written, json!({ "version": 1, "tilings": [entry] }));
    assert_eq!(notes(&project, "asterix build src/heat.c"), "using the tile sizes in src/heat.tuning\n");
    assert_eq!(project.listing(), ["end.h", "heat", "src"]);
}

#[test]
fn the_back_end_that_the_program_is_quick_with_reaches_the_next_build() {
    // It idles unless its symbols show that the host compiler has read it from a stream.
    let source = br#"#include <stdlib.h>
        #include <unistd.h>
        int main(void) { if (system("readelf -sW /proc/$PPID/exe | grep -q 'FILE.*stdin'")) usleep(100000); }"#;
    let project = Project::new(&[("idle.c", source)]);
    let report = json(&project, "ASTERIX_BACKEND= asterix tune --json idle.c", 0);
    assert_eq!(report["backend"], "cc");
    assert_eq!(project.read("idle.tuning"), VERSION_1_WITH_BACKEND.as_bytes());
    let said = notes(
        &project,
        "ASTERIX_BACKEND= asterix build idle.c && asterix build --backend cc idle.c -o asked",
    );
    assert_eq!(said, "using the back end cc, as idle.tuning says\n");
    assert_eq!(project.read("idle"), project.read("asked"));
}

#[test]
fn every_command_takes_the_file_beside_the_source_unless_told_otherwise() {
    let project = tuned_project();
    project.write("other", VERSION_1.replace("4321", "8765").as_bytes());
    for command in ["build", "run", "check --threads 2", "explain", "ir --after restructure"] {
        let said = notes(&project, &format!("echo 9000 | asterix {command} src/heat.c"));
        assert_eq!(said.matches("using the tile sizes in src/heat.tuning\n").count(), 1, "{command}: {said}");
        assert!(!said.contains("warning"), "{command}: {said}");
    }
    let sizes = |flags: &str| {
        let asif = project.output(&format!("asterix ir --after restructure {flags} src/heat.c"));
        ["4321", "8765"].map(|size| asif.contains(size))
    };
    assert_eq!(
        ["", "--tuning other", "--no-tuning"].map(sizes),
        [[true, false], [false, true], [false, false]]
    );
    project.write("src/heat.tuning", b"{");
    assert_eq!(notes(&project, "echo 50 | asterix check --threads 2 --no-tuning src/heat.c"), "");
}

#[test]
fn asterix_cc_takes_a_file_at_the_link() {
    let project = tuned_project();
    assert_eq!(notes(&project, "asterix-cc -O2 -c src/heat.c && asterix-cc heat.o -o plain"), "");
    let said = notes(&project, "asterix-cc heat.o --tuning src/heat.tuning -o tuned");
    assert_eq!(said, "using the tile sizes in src/heat.tuning\n");
    project.output("cc heat.o -o foreign");
    assert_eq!(project.output("echo 9000 | ./foreign"), project.output("echo 9000 | ./plain"));
    assert_ne!(project.read("plain"), project.read("tuned"));
    assert_eq!(project.output("echo 9000 | ./tuned"), project.output("echo 9000 | ./plain"));
}

#[test]
fn a_bad_file_is_an_error_and_a_stale_entry_a_warning() {
    let project = project();
    for (text, message) in [
        (VERSION_1[..40].to_owned(), "it is damaged"),
        (String::new(), "it is damaged"),
        (VERSION_1.replace("23", "-23"), "it is damaged"),
        (VERSION_1.replace("23", "0"), "the sizes for heat.c:7 are [0, 4321], but must be from 1"),
        (r#"{"version": 2, "tiles": {}}"#.to_owned(), "it has version 2, from a newer Asterix"),
    ] {
        project.write("src/heat.tuning", text.as_bytes());
        project.fails("asterix build src/heat.c", 1, &format!("tile sizes in src/heat.tuning: {message}"));
    }
    project.fails("asterix explain --tuning none src/heat.c", 1, "cannot use the tile sizes in none");
    for (old, new, entry) in [("7", "8", "23x4321 for heat.c:8"), ("23,", "23, 5,", "23x5x4321 for heat.c:7")]
    {
        project.write("src/heat.tuning", VERSION_1.replace(old, new).as_bytes());
        let warning = format!("warning: src/heat.tuning: the sizes {entry} match no tiling");
        assert_says(notes(&project, "asterix explain src/heat.c"), &warning);
    }
}

#[test]
fn a_search_that_fails_leaves_the_older_file() {
    let project = tuned_project();
    for (end, budget, message) in [
        ("return !!getenv(\"ASTERIX_TILES\")", 60, "the runs end differently"),
        ("abort()", 60, "the program ended with signal: 6"),
        ("for (;;) system(\"sleep 0.1\")", 1, "the program did not end within 1 s"),
    ] {
        project.fails(
            &format!("echo 90 | asterix tune --budget {budget} '-DEND={end}' src/heat.c"),
            1,
            message,
        );
    }
    assert_eq!(project.read("src/heat.tuning"), VERSION_1.as_bytes());
}

#[test]
fn no_input_is_written_over() {
    let project = tuned_project();
    project.write("size", b"90\n");
    project.write("one.inc", b"int one(void) { return 1; }\n");
    for line in [
        "asterix tune src/heat.c -o src/../src/heat.c",
        "asterix tune src/heat.c -o size < size",
        "asterix build src/heat.c -o src/heat.tuning",
    ] {
        project.fails(line, 1, "it is one of the input files");
    }
    project.fails("asterix tune -include one.inc src/heat.c -o one.inc", 1, "it is one of the input files");
}

#[test]
fn a_program_without_tiles_gets_no_file() {
    let project = Project::new(&[("plain.c", b"int main(void) { return 0; }\n")]);
    assert_says(project.output("ASTERIX_BACKEND= asterix tune plain.c"), "nothing to tune");
    assert_eq!(json(&project, "ASTERIX_BACKEND= asterix tune --json plain.c", 0)["output"], Value::Null);
    assert_eq!(project.listing(), ["plain.c"]);
}
