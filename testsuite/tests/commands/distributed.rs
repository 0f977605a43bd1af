//! `--distributed` as a user meets it: what is sent, what happens once, and how a job fails.

use asterix_testsuite::launcher::{Launcher, Traffic};
use asterix_testsuite::process::Outcome;

use super::project::lacks;
use super::{Project, assert_says, json, loops};

const HEAT: &[u8] = include_bytes!("../../programs/workloads/stencil/heat_3d.c");

/// A heavy loop of whose results one is read, and a light one with much data.
const TWO_LOOPS: &[u8] = b"#include <math.h>
#include <stdio.h>
#include <stdlib.h>
static double heavy[20000];
int main(int argc, char **argv) {
    long n = 4000000, seed = 1, hash = 0, *a = malloc(n * sizeof *a);
    for (int i = 0; i < 20000; i++)
        for (int k = 0; k < 500; k++) heavy[i] = sin(heavy[i] + i);
    for (long i = 0; i < n; i++) a[i] = seed = (seed * 75 + 74) % 65537;
    if (argc > 5) puts(argv[1]);
    for (long i = 0; i < n; i++) a[i] += argc;
    if (argc > 6) puts(argv[2]);
    for (long i = 0; i < n; i++) hash = (hash * 31 + a[i]) % 1000003;
    printf(\"%a %ld\\n\", heavy[19999], hash);
}";

const EFFECTS: &[u8] = b"#include <stdio.h>
#include <stdlib.h>
static long squares[1000];
static void note(const char *what) {
    FILE *log = fopen(\"log\", \"a\");
    fprintf(log, \"%s %ld\\n\", what, squares[999]);
    fclose(log);
}
__attribute__((constructor)) static void first(void) { note(\"constructor\"); }
__attribute__((destructor)) static void last(void) { note(\"destructor\"); }
static void handler(void) { note(\"atexit\"); }
int main(void) {
    long factor = 0;
    atexit(handler);
    if (scanf(\"%ld\", &factor) != 1) return 1;
    for (int i = 0; i < 1000; i++) squares[i] = factor * i * i;
    printf(\"%d\\n\", rand());
    exit(7);
}";

/// It runs until it is ended, and makes a file once a loop has been shared.
const ENDLESS: &[u8] = b"#include <stdio.h>
static unsigned a[4000];
int main(void) {
    for (long step = 0; step < 1L << 60; step++) {
        for (int i = 0; i < 4000; i++) a[i] = a[i] * 5 + step;
        if (step == 3) fclose(fopen(\"running\", \"w\"));
    }
    printf(\"done %u\\n\", a[3999]);
}";

/// The start of a command line for each installed kind of MPI, up to the number of ranks.
fn launchers() -> Vec<String> {
    let all = [Launcher::Mpich, Launcher::OpenMpi].map(Launcher::words);
    all.iter().filter(|words| !lacks(&words[..1])).map(|words| words.join(" ")).collect()
}

fn built(source: &[u8], flags: &str) -> Project {
    let project = Project::new(&[("p.c", source)]);
    project.output(&format!("asterix build --distributed {flags} p.c && gcc -O0 p.c -lm -o reference"));
    project
}

#[track_caller]
fn traffic(project: &Project, launch: &str, arguments: &str) -> Traffic {
    let outcome = project.run(&format!("ASTERIX_TRAFFIC=1 ASTERIX_THREADS=1 {launch} ./p {arguments}"));
    assert!(outcome.agrees_with(&project.run(&format!("./reference {arguments}"))), "{}", outcome.stderr);
    Traffic::reported(&outcome.stderr).unwrap_or_else(|| panic!("{}", outcome.stderr))
}

#[test]
fn a_stencil_sends_faces_and_not_volumes() {
    let project = built(HEAT, "--parallel always");
    for launcher in launchers().iter().take(1) {
        for (ranks, edge) in [(2, 20), (2, 40), (3, 40)] {
            let [few, many] = [4, 14].map(|steps| {
                traffic(&project, &format!("{launcher} {ranks}"), &format!("{edge} {steps}")).bytes
            });
            let faces = (many - few) as f64 / f64::from(10 * 8 * edge * edge * (ranks - 1));
            assert!((1.5..=2.0).contains(&faces), "{faces} faces for each step and cut, on {ranks} ranks");
        }
    }
}

#[test]
fn a_loop_that_would_lose_stays_on_one_node() {
    let project = built(TWO_LOOPS, "");
    let explained = loops(&project, "--distributed --machine laptop p.c");
    let at = |line| &explained.iter().find(|found| found["line"] == line).unwrap()["ranks"];
    assert_eq!([&at(7)["verdict"], &at(11)["verdict"]], ["partitioned", "one node"]);
    assert_eq!([&at(7)["bytes"], &at(11)["bytes"]], [8, 32_000_000]);
    let text = project.output("asterix explain --distributed --machine laptop p.c");
    assert_says(text, "ranks: one node: on 2 nodes it would send 32.0 MB in 1 run");
    for launcher in launchers() {
        let Traffic { runs, bytes } = traffic(&project, &format!("{launcher} 2"), "");
        assert!(runs > 0 && bytes == 8, "{runs} runs sent {bytes} bytes");
    }
}

#[test]
fn side_effects_happen_once_with_or_without_a_launcher() {
    let project = built(EFFECTS, "--parallel always");
    let effects = |start: &str| {
        let Outcome { status, stdout, .. } = project.run(&format!("rm -f log; echo 3 | {start}"));
        (status.code(), stdout, String::from_utf8(project.read("log")).unwrap())
    };
    let expected = effects("./reference");
    assert_eq!(expected.2, "constructor 0\natexit 2994003\ndestructor 2994003\n");
    assert_eq!(effects("./p"), expected);
    for launcher in launchers() {
        assert_eq!(effects(&format!("{launcher} 3 ./p")), expected, "{launcher}");
    }
}

#[test]
fn a_rank_that_dies_or_falls_silent_ends_the_job() {
    let project = built(ENDLESS, "--parallel always");
    project.write("rank.sh", b"echo $$ > pid$PMI_RANK$OMPI_COMM_WORLD_RANK; exec ./p");
    for launcher in launchers() {
        for (signal, rank) in [("KILL", 0), ("KILL", 2), ("STOP", 1)] {
            let outcome = project.run(&format!(
                "rm -f running; ASTERIX_TIMEOUT=5 {launcher} 3 sh rank.sh & job=$!
                until test -e running; do sleep 0.05; done; kill -{signal} $(cat pid{rank}); wait $job"
            ));
            assert!(
                !outcome.status.success() && !outcome.stdout_text().contains("done"),
                "{launcher}: {signal}"
            );
            assert_eq!(outcome.stderr.contains("rank 1 has been silent for 5 s"), signal == "STOP");
        }
    }
}

#[test]
fn a_rank_that_never_joins_ends_the_job() {
    let project = built(ENDLESS, "--parallel always");
    for launcher in launchers() {
        let outcome = project.run(&format!("ASTERIX_TIMEOUT=1 {launcher} 1 ./p : -n 1 sleep 100"));
        assert!(!outcome.status.success());
        assert_says(outcome.stderr, "while MPI starts or ends");
    }
}

#[test]
fn a_signal_that_the_program_handles_spares_the_other_ranks() {
    let source = String::from_utf8_lossy(ENDLESS)
        .replace("int main(void) {", "static volatile int stop;\nstatic void on(int n) { stop = n; }\nint main(void) { signal(SIGUSR1, on);")
        .replace("step < 1L << 60", "!stop");
    let project = built(format!("#include <signal.h>\n{source}").as_bytes(), "--parallel always");
    for launcher in launchers() {
        let line = format!(
            "rm -f running; {launcher} 2 ./p & until test -e running; do sleep 0.05; done; kill -USR1 $!; wait $!"
        );
        assert_says(project.output(&line), "done");
    }
}

#[test]
fn what_foreign_code_has_written_before_main_reaches_the_ranks() {
    let source = b"static long a[1000];
    void preset(void) { a[999] = 5; }
    int main(void) { for (int i = 0; i < 1000; i++) a[i] += i & 1; return a[999]; }";
    let early = b"void preset(void); __attribute__((constructor)) static void first(void) { preset(); }";
    let project = Project::new(&[("p.c", source), ("early.c", early)]);
    project.output("gcc -c early.c && asterix build --distributed --parallel always p.c early.o");
    for launcher in launchers().iter().take(1) {
        assert_eq!(project.run(&format!("{launcher} 2 ./p")).status.code(), Some(6));
    }
}

#[test]
fn a_program_that_cannot_be_distributed_runs_on_one_rank_or_is_refused() {
    let forks = b"#include <stdio.h>\n#include <unistd.h>\nint main(int n, char **v) { if (n > 1) fork(); puts(\"once\"); }";
    let project =
        Project::new(&[("p.c", forks), ("mpi.c", b"int MPI_Init(); int main() { return MPI_Init(0, 0); }")]);
    let summary = project.output("asterix build --distributed p.c");
    assert_says(summary, "the program runs on one rank: it calls `fork`");
    for launcher in launchers() {
        // Input that stays open avoids the race of `Launcher::persist`.
        assert_eq!(project.output(&format!("sleep 1 | {launcher} 3 ./p")), "once\n");
    }
    project.fails("asterix build --distributed mpi.c", 1, "MPI_Init");
    project.write("quit.c", b"void _exit(int); void quit(void) { _exit(0); }");
    project.fails("gcc -c quit.c && asterix build --distributed p.c quit.o", 1, "without ASIF calls `_exit`");
    project.write("own.c", b"int connect(int a, int b) { return a + b; }");
    project.fails("gcc -c own.c && asterix build --distributed p.c own.o", 1, "MPI would call its `connect`");
    project.fails("asterix-cc --distributed -static p.c", 1, "it has to be a dynamic executable");
    project.fails("asterix build --distributed --serial p.c", 2, "cannot be used with");
}

#[test]
fn a_job_without_the_library_fails() {
    let project = built(HEAT, "");
    for launcher in launchers().iter().take(1) {
        let outcome = project.run(&format!("ASTERIX_MPI=./absent.so {launcher} 2 ./p 10"));
        assert!(!outcome.status.success());
        assert_says(outcome.stderr, "cannot load an MPI library");
    }
}

#[test]
fn a_projection_says_what_it_is_and_rests_on() {
    let project = Project::new(&[("p.c", HEAT)]);
    let line = "asterix estimate --nodes 64 --machine laptop p.c";
    let result = json(&project, &format!("{line} --json -- 600"), 0);
    let points = result["projection"].as_array().unwrap();
    let column = |name: &str| Vec::from_iter(points.iter().map(|point| point[name].as_f64().unwrap()));
    assert_eq!(column("nodes"), [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0]);
    assert!(column("speedup").is_sorted() && (4.0..32.0).contains(&column("speedup")[6]), "{result}");
    assert!(column("bytes").is_sorted() && column("bytes")[0] == 0.0);
    let text = project.output(line);
    assert_says(&text, "A projection, not a measurement");
    assert_says(&text, "a round trip of 10 us and 3 GB/s");
}
