//! The embedded runtime, driven from C. Each program in `runtime/` says at its top what it checks.

use std::path::{Path, PathBuf};
use std::process::Command;

use asterix_testsuite::process::{self, Outcome};
use tempfile::TempDir;

type Settings<'a> = &'a [(&'a str, &'a str)];

const TWO_THREADS: Settings = &[("ASTERIX_THREADS", "2")];
const EVERY_WAY: [Settings; 8] = [
    &[("ASTERIX_THREADS", "1")],
    TWO_THREADS,
    &[("ASTERIX_THREADS", "37")],
    &[("ASTERIX_THREADS", "1"), ("ASTERIX_SCHEDULER", "shuffle")],
    &[("ASTERIX_THREADS", "5"), ("ASTERIX_SCHEDULER", "shuffle")],
    &[("ASTERIX_THREADS", "5"), ("ASTERIX_SCHEDULER", "rr")],
    &[("ASTERIX_THREADS", "3"), ("ASTERIX_SCHEDULER", "met")],
    &[("ASTERIX_THREADS", "2"), ("ASTERIX_SCHEDULER", "eft")],
];

struct Built(TempDir);

fn build(name: &str) -> Built {
    build_with(name, &[])
}

fn build_with(name: &str, flags: &[&str]) -> Built {
    let built = Built(tempfile::tempdir().unwrap());
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("testsuite/tests/runtime/{name}.c"));
    let mut gcc = Command::new("gcc");
    gcc.args(flags).arg(source).arg(concat!(env!("OUT_DIR"), "/asterix_runtime.o"));
    process::succeed(gcc.args(["-lm", "-pthread", "-Wl,--gc-sections", "-o"]).arg(built.path())).unwrap();
    built
}

impl Built {
    fn path(&self) -> PathBuf {
        self.0.path().join("built")
    }

    #[track_caller]
    fn check(&self, settings: Settings, arguments: &[&str]) -> Outcome {
        process::succeed(process::built_program(&self.path()).envs(settings.iter().copied()).args(arguments))
            .unwrap()
    }
}

#[test]
fn every_piece_runs_once() {
    let program = build("stress");
    for settings in EVERY_WAY {
        program.check(settings, &[]);
    }
}

#[test]
fn ten_thousand_loops_and_recursions_end_on_any_number_of_threads() {
    let program = build("tasks");
    for threads in 1..=16 {
        program.check(&[("ASTERIX_THREADS", &threads.to_string())], &["10000"]);
    }
}

#[test]
fn nested_forks_keep_errno_and_flags_in_any_order() {
    let program = build("tasks");
    for settings in EVERY_WAY {
        program.check(settings, &["1000"]);
    }
}

#[test]
fn errno_is_that_of_the_highest_piece() {
    let program = build("errno");
    for settings in EVERY_WAY {
        program.check(settings, &[]);
    }
}

#[test]
fn workers_stand_in_for_the_caller() {
    let program = build("worker_state");
    program.check(TWO_THREADS, &[]);
    program.check(&[("ASTERIX_THREADS", "4")], &["with the largest stack"]);
}

#[test]
fn a_forked_child_has_its_own_workers() {
    build("fork").check(&[("ASTERIX_THREADS", "3")], &[]);
}

#[test]
fn workers_do_not_keep_the_process_alive() {
    assert_eq!(build("main_thread_exit").check(TWO_THREADS, &[]).stdout_text(), "done\n");
}

#[test]
fn loops_run_with_the_threads_that_can_be_had() {
    let program = build("few_threads");
    for granted in ["0", "2"] {
        program.check(&[("ASTERIX_THREADS", "8")], &[granted]);
    }
}

#[test]
fn a_library_can_be_unloaded() {
    let library = build_with("unload", &["-shared", "-fPIC", "-DLIBRARY"]);
    build("unload").check(TWO_THREADS, &[library.path().to_str().unwrap()]);
}

#[test]
fn a_trial_finds_a_heavy_loop() {
    build("underestimate").check(TWO_THREADS, &[]);
}

#[test]
fn the_environment_sets_the_threads() {
    let cases: [(Settings, &str, &str); 8] = [
        (&[], "1 abcdefghijkl", ""),
        (&[("ASTERIX_THREADS", ""), ("ASTERIX_SCHEDULER", "steal")], "1 abcdefghijkl", ""),
        (&[("ASTERIX_THREADS", "3"), ("OMP_NUM_THREADS", "4")], "3 -", ""),
        (&[("OMP_NUM_THREADS", " 4,2")], "4 -", ""),
        (&[("ASTERIX_THREADS", "100000")], "256 -", ""),
        (
            &[("ASTERIX_THREADS", "0"), ("OMP_NUM_THREADS", "2")],
            "2 -",
            "asterix: ignoring ASTERIX_THREADS=0: expected a positive number\n",
        ),
        (
            &[("ASTERIX_THREADS", "many")],
            "1 abcdefghijkl",
            "asterix: ignoring ASTERIX_THREADS=many: expected a positive number\n",
        ),
        (
            &[("ASTERIX_SCHEDULER", "fast")],
            "1 abcdefghijkl",
            "asterix: ignoring ASTERIX_SCHEDULER=fast: expected steal, shuffle, rr, met or eft\n",
        ),
    ];
    let program = build("settings");
    for (settings, stdout, stderr) in cases {
        let outcome = program.check(settings, &[]);
        assert_eq!(
            (outcome.stdout_text().as_str(), outcome.stderr.as_str()),
            (stdout, stderr),
            "{settings:?}"
        );
    }
}

#[test]
fn a_mapping_binds_workers_but_not_the_program() {
    let program = build("mapping");
    let processors = |map| {
        // With more threads than cores no worker moves of its own accord.
        let outcome = program.check(&[("ASTERIX_THREADS", "256"), ("ASTERIX_MAP", map)], &[]);
        let text = outcome.stdout_text();
        let (own, all) = text.split_once(" of ").unwrap();
        (own.to_owned(), all.to_owned())
    };
    assert_eq!(["close", "compact", "scatter"].map(|map| processors(map).0), ["1"; 3]);
    let (own, all) = processors("none");
    assert_eq!(own, all);
    let warning = program.check(&[("ASTERIX_THREADS", "2"), ("ASTERIX_MAP", "wide")], &[]).stderr;
    assert_eq!(
        warning,
        "asterix: ignoring ASTERIX_MAP=wide: expected auto, close, compact, scatter or none\n"
    );
}

#[test]
fn the_seed_fixes_the_shuffle() {
    let program = build("settings");
    let order =
        |seed| program.check(&[("ASTERIX_SCHEDULER", "shuffle"), ("ASTERIX_SEED", seed)], &[]).stdout_text();
    assert_eq!(order("1"), order("1"));
    assert_ne!(order("1"), order("2"));
    assert_ne!(order("1"), "1 abcdefghijkl");
}
