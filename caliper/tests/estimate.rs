//! The counting rules, on C programs.

use std::path::{Path, PathBuf};

use asterix_caliper::{Assumed, Estimate, Options, estimate, listing};
use asterix_ir::Module;

fn compile(source: &str) -> Module {
    asterix_frontend::compile_source(source).unwrap_or_else(|error| panic!("{error}\n{source}"))
}

fn measure(source: &str) -> Estimate {
    estimate(&compile(source), &Options::default())
}

/// SIN, EQC and PIN.
fn counts(estimate: &Estimate) -> [u128; 3] {
    [estimate.serial, estimate.class_count, estimate.parallel]
}

fn program(path: &str) -> Module {
    let path: PathBuf = Path::new(env!("CARGO_MANIFEST_DIR")).join("../testsuite/programs").join(path);
    asterix_frontend::compile(&path, &Default::default()).unwrap_or_else(|error| panic!("{error}"))
}

fn with_args(module: &Module, args: &[&str]) -> Estimate {
    estimate(module, &Options { args: args.iter().map(|&arg| arg.into()).collect(), ..Options::default() })
}

#[test]
fn the_example_gives_the_published_figures() {
    let module = program("caliper_example.c");
    let estimate = with_args(&module, &[]);
    let figures = estimate.metrics().map(|metric| format!("{} {}", metric.code, metric.value));
    assert_eq!(figures.join(", "), "SIN 58, EQC 9, MIN 6.44, PIN 33, SEC 58, PEC 33, MAP 43.10, SAP 1.75");
    assert_eq!(estimate.assumptions, []);
}

#[test]
fn every_spelling_of_the_example_counts_alike() {
    let functions = [
        "double f(int x) { if (x < N / 2) return x * x; else return 2 * x; }",
        "double f(int x) { if (x < N / 2) return x * x; return 2 * x; }",
        "int f(int x) { return x >= N / 2 ? 2 * x : x * x; }",
    ];
    let loops = [
        "int i; double z = 0; for (i = 0; i < N; i++) z += f(i);",
        "long z = 0; for (int i = N; i > 0; --i) z = z + f(i);",
        "double z = 0; int i = 0; while (i != N) { z += f(i); i = i + 1; }",
        "double z = 0; int i = 0; do z += f(i++); while (i <= N - 1);",
        "double z = 0; for (int i = 0; i < N; i++) if (i < N / 2) z += i * i; else z += 2 * i;",
    ];
    let spellings =
        functions.map(|f| (f, loops[0])).into_iter().chain(loops.map(|body| (functions[0], body)));
    for (function, body) in spellings {
        for n in [1, 2, 8, 13, 101, 100_000_000] {
            let source =
                format!("int printf(const char *, ...); {function} int main() {{ {body} printf(\"\", z); }}");
            let source = source.replace('N', &n.to_string());
            assert_eq!(counts(&measure(&source)), [7 * n + 2, n + 1, 4 * n + 1], "{source}");
        }
    }
}

#[test]
fn dependences_through_memory_count() {
    let cases = [
        ("for (int i = 1; i < 1000; i++) a[i] = b[i - 1] * 2;", false),
        ("for (int i = 1; i < 1000; i++) a[i] = a[i] * 2;", false),
        ("for (int i = 0; i < 999; i++) a[i] = a[i + 1] * 2;", false),
        ("for (int i = 1; i < 1000; i++) s[i].x = s[i - 1].y * 2;", false),
        ("for (int i = 0; i < 1000; i++) { b[0] = i * 3; a[i] = b[0] * 2; }", false),
        ("for (int i = 0; i < 1000; i++) { if (b[i]) s->x = i; else s->x = 1; a[i] = s->x *= 2; }", false),
        ("for (int i = 1; i < 1000; i++) a[i] = a[i - 1] * 2;", true),
        ("for (int i = 100; i < 1100; i++) a[i] = a[i - 100] * 2;", true),
        ("for (int *p = a + 1; p < a + 1000; p++) *p = p[-1] * 2;", true),
        ("for (int i = 1; i < 1000; i++) s[i].x = s[i - 1].x * 2;", true),
        ("int *p = a; for (int i = 1; i < 1000; i++) p[i] = a[i - 1] * 2;", true),
        ("for (int i = 0; i < 1000; i++) a[rand() & 7] *= 2;", true),
    ];
    for (code, serial) in cases {
        let globals = "int rand(void); int a[2000], b[2000]; struct { int x, y; } s[1000];";
        let estimate = measure(&format!("{globals} int main() {{ {code} }}"));
        assert_eq!(estimate.parallel >= 999, serial, "{code}: {estimate:?}");
    }
}

#[test]
fn a_read_after_a_loop_sees_its_last_write() {
    let estimate = measure(
        "double a[100], b[100], c[100], x;
         int main() {
             for (int t = 0; t < 50; t++) {
                 for (int i = 0; i < 100; i++) {
                     a[i] = b[i] = c[i] = 0;
                     for (int j = 0; j < 1000; j++) { a[i] += x * j; b[i] += x * j; c[i] += x * j; }
                 }
                 x = a[7] + b[7] + c[7];
             }
         }",
    );
    assert_eq!(estimate.parallel / (50 * 1000), 3);
}

#[test]
fn trip_counts_are_found() {
    let cases = [
        ("for (unsigned i = 999; i < 1000; i--) x *= 3;", 1000),
        ("for (int i = 0; i * i < 1000000; i++) x *= 3;", 1000),
        ("for (long i = 1; i < 1L << 40; i *= 2) x *= 3;", 40),
        ("for (double t = 0; t < 1000; t += 0.125) x = x * 3 + 1;", 16_000),
        ("int n = 5000; while (n--) x *= 3;", 5000),
        (
            "for (int i = 0; i < 900; i++) for (int j = 0; j < i; j++) for (int k = 0; k < j; k++) x *= 3;",
            121_095_300,
        ),
        ("for (int i = 0; i < 1000; i++) if (i >= 300) for (int j = 0; j < 50; j++) x *= 3;", 35_000),
        ("int i = 0; again: x *= 3; if (++i < 5000) goto again;", 4999),
        ("for (long i = 0; i < 1L << 40; i++) for (long j = 0; j < 1L << 40; j++) x *= 3;", 1 << 80),
    ];
    for (code, trips) in cases {
        let parallel = measure(&format!("int main() {{ double x = 1; {code} }}")).parallel;
        assert!((trips..=trips + 2).contains(&parallel), "{code}: {parallel}");
    }
}

#[test]
fn sizes_come_from_the_arguments() {
    let module = compile(
        "long strtol(const char *, char **, int); double atof(const char *);
         struct job { long size; double scale; };
         static void run(struct job job) { double x = 1; for (long i = 0; i < (long)(job.size * job.scale); i++) x *= 3; }
         int main(int argc, char **argv) {
             char *end;
             struct job job = { strtol(argv[1], &end, 0), argc > 2 ? atof(argv[2]) : 1 };
             if (*end) return 2;
             run(job);
         }",
    );
    assert_eq!(with_args(&module, &["5000"]).parallel, 5001);
    assert_eq!(with_args(&module, &["0x100", "2.5e1"]).parallel, 6401);
    assert!(with_args(&module, &["5000x"]).parallel < 20);
}

#[test]
fn tail_recursion_is_a_loop() {
    let estimate = measure(
        "long sum(long n, long all) { if (n == 0) return all; return sum(n - 1, all + n * n); }
         int main() { return sum(1000000, 0); }",
    );
    assert_eq!(counts(&estimate), [2_000_000, 1_000_001, 1_000_000]);
    assert_eq!(estimate.assumptions, []);
}

#[test]
fn what_is_unknown_is_listed() {
    let cases = [
        (
            "int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); } int main() { fib(40); }",
            "to depth 8",
        ),
        ("int more(void); int main() { while (more()) {} }", "10 iterations"),
        ("int more(void); int main() { more(); }", "`more` has no body"),
        ("int main() { for (;;) {} }", "the trip count is unknown"),
        ("void (*get(void))(void); int main() { get()(); }", "the callee is unknown"),
        ("int twice(int x) { return 2 * x; }", "there is no `main`"),
    ];
    for (source, expected) in cases {
        let assumptions = measure(source).assumptions;
        assert!(
            assumptions.iter().any(|a| a.kind.to_string().contains(expected)),
            "{source}: {assumptions:?}"
        );
    }
}

#[test]
fn the_budget_bounds_an_explosion_of_calls() {
    let levels = (1..40).map(|n| format!("int f{n}(int x) {{ return f{0}(x) + f{0}(x); }}", n - 1));
    let source =
        format!("int f0(int x) {{ return x; }} {} int main() {{ f39(1); }}", levels.collect::<String>());
    assert_eq!(measure(&source).assumptions[0].kind, Assumed::BudgetSpent);
}

#[test]
fn a_threshold_keeps_long_classes_apart() {
    let module = compile(
        "int main(int n) {
             int shared = n * 2;
             int a = shared * 3; a = a * a + 1; a = a * a + 1;
             int b = shared * 5; b = b * b + 1; b = b * b + 1;
         }",
    );
    let with = |threshold| counts(&estimate(&module, &Options { threshold, ..Options::default() }));
    assert_eq!(with(None), [14, 1, 14]);
    assert_eq!(with(Some(6)), [14, 2, 8]);
    assert_eq!(with(Some(7)), [14, 1, 14]);
}

#[test]
fn summaries_agree_with_full_expansion() {
    let statements = [
        "x += a[i][j] * 2;",
        "a[i][j] = b[j][i] + i;",
        "a[i][j] = a[i][j - 1] * 3;",
        "a[i][j] = a[i - 1][j] * 3;",
        "b[i][0] += j * j;",
        "if (j < 17) x = x * 3 + j; else b[i][j] = i - j;",
        "{ int t = i * j; b[i][j] = t * t; }",
        "for (int k = 0; k < j; k++) y += k * 5;",
    ];
    let ranges = ["j = 1; j < M; j++", "j = 1; j <= i; j++", "j = i; j < 40; j++", "j = M; j > 0; j -= 2"];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..24 {
        let body: String =
            (0..random.usize(1..4)).map(|_| statements[random.usize(..statements.len())]).collect();
        let range = ranges[random.usize(..ranges.len())].replace('M', &random.u32(1..40).to_string());
        let rows = random.u32(1..40);
        let source = format!(
            "int a[40][40], b[40][40];
             int main() {{ int x = 0, y = 0; for (int i = 1; i < {rows}; i++) for (int {range}) {{ {body} }} }}"
        );
        let module = compile(&source);
        let full = estimate(&module, &Options { expand_fully: true, ..Options::default() });
        assert_eq!(counts(&estimate(&module, &Options::default())), counts(&full), "{source}");
    }
}

#[test]
fn workloads_show_the_parallelism_that_they_have() {
    let cases = [
        ("irregular/mandelbrot.c", 1000..u128::MAX),
        ("irregular/nbody.c", 1000..u128::MAX),
        ("dense/matmul_chain.c", 1000..u128::MAX),
        ("image/iir_blur.c", 100..u128::MAX),
        ("stencil/heat_3d.c", 1000..u128::MAX),
        ("stencil/gauss_seidel_1d.c", 1..10),
        ("stencil/gauss_seidel_2d.c", 1..10),
        ("serial/pointer_chase.c", 1..10),
    ];
    for (path, expected) in cases {
        let estimate = with_args(&program(&format!("workloads/{path}")), &[]);
        assert!(expected.contains(&(estimate.serial / estimate.parallel)), "{path}: {:?}", counts(&estimate));
    }
}

#[test]
fn factoring_a_matrix_takes_cubic_work() {
    let module = program("workloads/dense/lu_solve.c");
    let [small, large] = ["1000", "10000"].map(|size| with_args(&module, &[size]).serial);
    assert!((980..=1000).contains(&(large / small)), "{small} and {large}");
}

#[test]
fn the_listing_gives_classes_and_summarizes() {
    let module = compile(
        "double f(int x) { if (x < 500) return x * x; else return 2 * x; }
         int main() { double z = 0; for (int i = 0; i < 400; i++) z += f(i); }",
    );
    insta::assert_snapshot!(listing(&module, &Options::default()));
}
