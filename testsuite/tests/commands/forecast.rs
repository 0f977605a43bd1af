//! The forecast of `asterix estimate`, on programs whose answer is known, and `asterix machine`.

use serde_json::Value;

use crate::{Project, assert_says, json};

/// Eight cores that lose nothing to each other, but for memory.
const MACHINE: &[u8] = b"version = 1\nname = 'plain'\ncores = 8\nthreads.efficiency = 1\n";

/// `main` runs this code, and prints an element of `a`.
fn project(declarations: &str, code: &str) -> Project {
    let source = format!(
        "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n{declarations}\n\
         int main(int argc, char **argv) {{\n\
         long n = argc > 1 ? atol(argv[1]) : 1000000; double *a = calloc(n, sizeof *a), x = 0;\n\
         {code}\n\
         printf(\"%g %g\\n\", a[n / 2], x);\n}}\n"
    );
    Project::new(&[("p.c", source.as_bytes()), ("m.toml", MACHINE)])
}

const SHARED: &str = "for (long i = 0; i < n; i++) a[i] = sin(i) + cos(i) + sin(2.0 * i) + cos(3.0 * i);";
const CHAIN: &str = "for (long i = 0; i < n; i++) x = sin(x + a[i]);";

#[track_caller]
fn forecast(project: &Project, arguments: &str) -> Value {
    json(project, &format!("asterix estimate --json --machine m.toml p.c {arguments}"), 0)["forecast"].take()
}

#[track_caller]
fn assert_within(value: &Value, range: std::ops::RangeInclusive<f64>) {
    assert!(range.contains(&value.as_f64().unwrap()), "{value} is not in {range:?}");
}

#[test]
fn independent_work_scales_and_small_work_does_not() {
    let project = project("", SHARED);
    assert_within(&forecast(&project, "-- 10000000")["speedup"], 6.5..=8.0);
    assert_within(&forecast(&project, "--cores 2")["speedup"], 1.85..=2.0);
    assert_eq!(forecast(&project, "--cores 1")["speedup"], 1.0);
    assert_eq!(forecast(&project, "-- 50")["speedup"], 1.0);
}

#[test]
fn a_serial_part_bounds_the_speedup_and_is_the_blocker() {
    let found = forecast(&project("", &format!("{SHARED}\n{CHAIN}")), "");
    let [shared, serial] = [0, 1].map(|at| &found["regions"][at]);
    assert_eq!([&shared["verdict"], &serial["verdict"]], ["parallel", "serial"]);
    let bound = 1.0 / serial["share"].as_f64().unwrap();
    assert_within(&found["speedup"], 2.0..=bound);
    assert_within(
        &found["speedup"],
        found["range"][0].as_f64().unwrap()..=found["range"][1].as_f64().unwrap(),
    );
    assert_eq!(found["blockers"][0]["line"], 8);
    assert_within(&found["blockers"][0]["speedup"], 6.0..=8.0);
    let curve: Vec<f64> =
        found["curve"].as_array().unwrap().iter().map(|point| point["speedup"].as_f64().unwrap()).collect();
    assert!(curve.is_sorted() && curve[0] == 1.0 && curve[curve.len() - 1] < bound, "{curve:?}");
}

#[test]
fn threads_share_the_bandwidth_of_memory() {
    let project = project(
        "",
        "for (int r = 0; r < 200; r++) { for (long i = 0; i < n; i++) a[i] += x; x = a[r] + 1; }",
    );
    assert_within(&forecast(&project, "-- 100000000")["speedup"], 1.3..=3.0);
    project.write("m.toml", &[MACHINE, b"memory.total_gb_per_s = 1000\n"].concat());
    assert_within(&forecast(&project, "-- 100000000")["speedup"], 6.0..=8.0);
}

#[test]
fn few_iterations_leave_cores_idle() {
    let rows = "for (long i = 0; i < argc + 2; i++) for (long j = 0; j < n; j++) a[i] = sin(a[i] + j);";
    let project = project("", rows);
    assert_within(&forecast(&project, "")["speedup"], 2.8..=3.0);
    assert_within(&forecast(&project, "--cores 2")["speedup"], 1.4..=1.5);
}

#[test]
fn a_pipeline_is_bound_by_its_serial_stage() {
    let project = project(
        "",
        "for (long i = 0; i < n; i++) x = sin(x + cos(i) + sin(i) + cos(2.0 * i) + sin(3.0 * i));",
    );
    assert_within(&forecast(&project, "--cores 2")["speedup"], 1.7..=2.0);
    assert_within(&forecast(&project, "--cores 64")["speedup"], 2.0..=6.0);
}

#[test]
fn a_recursion_forks() {
    let sum = "static double sum(long from, long to) { if (to - from < 2) return from * 0.5; \
               long half = (from + to) / 2; return sum(from, half) * 0.5 + sum(half, to); }";
    let project = project(sum, "x = sum(0, 100 * n);");
    let found = forecast(&project, "");
    assert_within(&found["speedup"], 7.0..=8.0);
    assert_within(&found["instructions"], 4e8..=6e9);
}

#[test]
fn a_profile_replaces_what_was_assumed() {
    let code = format!(
        "long m; if (scanf(\"%ld\", &m) != 1) return 1;\n{SHARED}\nfor (long i = 0; i < m; i++) x = sin(x + 1);"
    );
    let project = project("", &code);
    let guessed = forecast(&project, "");
    assert_says(&guessed["assumptions"], "the input is 1 MiB of text");
    assert_within(&guessed["speedup"], 6.0..=8.0);
    project.output("echo 20000000 | asterix profile --control-only p.c -o p.profile");
    let counted = forecast(&project, "--profile p.profile");
    assert_eq!(counted["assumptions"], serde_json::json!([]));
    assert_within(&counted["speedup"], 1.0..=1.25);
}

#[test]
fn a_file_that_the_program_names_gives_its_size() {
    let code = "FILE *in = fopen(argv[2], \"r\"); for (int c; (c = getc(in)) != EOF;) x = sin(x + c);";
    let project = project("", code);
    let cycles = |bytes: usize| {
        project.write("in put", &vec![b'x'; bytes]);
        forecast(&project, "-- 1 'in put'")["cycles"].as_f64().unwrap()
    };
    assert_within(&(cycles(8 << 20) / cycles(2 << 20)).into(), 3.9..=4.1);
}

#[test]
fn the_program_is_not_run() {
    let project = project("", "fclose(fopen(\"made\", \"w\")); system(\"touch ran\"); for (;;) x = sin(x); ");
    assert_says(project.output("asterix estimate p.c"), "`system` is quick");
    assert_eq!(project.listing(), ["m.toml", "p.c"]);
}

#[test]
fn the_answer_fits_one_screen() {
    let text =
        project("", &format!("{SHARED}\n{CHAIN}")).output("ASTERIX_MACHINE=m.toml asterix estimate p.c");
    assert!(text.starts_with("Speedup on 8 cores: ") && text.lines().count() <= 36, "{text}");
    for part in
        ["Hottest regions", "p.c:8 in main", "Blockers", "`x`", "ESP ", "Assumed\n  the machine `plain`"]
    {
        assert_says(&text, part);
    }
}

#[test]
fn machines_are_shipped_detected_calibrated_and_read() {
    let project = project("", SHARED);
    assert_says(project.output("asterix machine --list"), "server-64\n");
    assert_eq!(json(&project, "asterix estimate --json --machine server-64 p.c", 0)["forecast"]["cores"], 64);
    project.output("asterix machine --calibrate > here.toml");
    let [detected, calibrated] = ["host", "here.toml"]
        .map(|name| json(&project, &format!("asterix machine --json --machine {name}"), 0));
    assert_eq!(calibrated["cores"], detected["cores"]);
    assert_ne!(calibrated["memory"], detected["memory"]);
    project.fails("asterix estimate --machine nowhere p.c", 1, "is not host or one of laptop");
    project.write("bad.toml", b"version = 1\n# caf\xe9\ncores = 'many'\n");
    project.fails("asterix machine --machine bad.toml", 1, "line 3");
}

#[test]
fn sizes_come_through_options_formats_and_exit_handlers() {
    let declarations = "#include <getopt.h>\nstatic long steps; static double y;\n\
                        static void work(void) { for (long i = 0; i < steps; i++) y = sin(y + 1); printf(\"%g\", y); }";
    let code = "struct option all[] = { { \"steps\", 1, 0, 's' }, { 0 } };\n\
                for (int c; (c = getopt_long(argc, argv, \"vs:\", all, 0)) != -1;) if (c == 's') steps = atol(optarg);\n\
                if (optind < argc) sscanf(argv[optind], \"steps = %ld\", &steps);\n atexit(work);";
    let project = project(declarations, code);
    for arguments in
        ["-v -s 1000000", "-vs1000000", "--steps 1000000", "--steps=1000000 -v", "-v -- 'steps= 1000000'"]
    {
        assert_within(&forecast(&project, &format!("-- {arguments}"))["cycles"], 5e7..=1.2e8);
    }
}

#[test]
fn equal_calls_stand_for_each_other_and_figures_stay_finite() {
    let project =
        project("static long fib(long n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }", "x = fib(n);");
    let [small, large] = [35, 45].map(|n| forecast(&project, &format!("-- {n}"))["cycles"].as_f64().unwrap());
    assert_within(&(large / small).into(), 80.0..=190.0);
    assert_within(&forecast(&project, "-- 5000")["speedup"], 1.0..=8.0);
}

#[test]
fn nothing_is_promised_over_serial_code_without_a_known_end() {
    let code = format!("{SHARED}\nfor (unsigned s = argc; s != 7; s = s * 1664525 + 1013904223) x += s;");
    let found = forecast(&project("", &code), "--cores 2");
    assert_within(&found["speedup"], 1.0..=1.34);
    assert_eq!(found["range"][0], 1.0);
}

#[test]
fn a_profile_shows_that_one_iteration_has_all_the_work() {
    let rows = "for (long i = 0; i < 64; i++) for (long j = 0; j < (i == 37 ? 5 * n : 1000); j++) a[i] = sin(a[i] + j);";
    let project = project("", rows);
    project.output("asterix profile --control-only p.c -o p.profile");
    assert_within(&forecast(&project, "--profile p.profile")["speedup"], 1.0..=1.1);
}

#[test]
fn a_profile_takes_over_where_the_simulation_gives_up() {
    let code = format!("x = down(5000 + argc);\n{CHAIN}");
    let project = project("static double down(long n) { return n ? sin(down(n - 1)) + 1 : 0; }", &code);
    assert_says(&forecast(&project, "")["assumptions"], "gave up");
    project.output("asterix profile --control-only p.c -o p.profile");
    let hottest = &forecast(&project, "--profile p.profile")["regions"][0];
    assert_eq!((&hottest["line"], &hottest["verdict"]), (&8.into(), &"serial".into()));
}
