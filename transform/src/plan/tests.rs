//! Verdicts on small functions. `testsuite/programs` runs the same forms against gcc.

use asterix_ir::verify;
use insta::assert_snapshot;

use crate::{Options, Parallel, optimize};

fn explain(source: &str) -> String {
    explain_with(source, Parallel::Auto)
}

fn explain_with(source: &str, parallel: Parallel) -> String {
    let mut module = asterix_frontend::compile_source(source).unwrap();
    let plan = optimize(&mut module, &Options { parallel, ..Options::default() }, &mut |pass, module| {
        verify(module).unwrap_or_else(|error| panic!("after {pass}: {error}\n{module}"));
    });
    let lines = plan.loops(&module).into_iter();
    lines
        .map(|report| format!("{}: {}: {}\n", report.span.line, report.verdict.name(), report.reason))
        .collect()
}

#[test]
fn constant_distances_are_named() {
    assert_snapshot!(explain(
        "void back(int *a, int n) { for (int i = 1; i < n; i++) a[i] += a[i-1]; }
         void ahead(int *a, int n) { for (int i = 0; i < n; i++) a[i] = a[i+2]; }
         void odd(int *a, int n) { for (int i = 0; i < n; i++) a[2*i] = a[2*i+3]; }
         void far(int *a, int n) { for (int i = 0; i < n; i++) a[i] = a[i+n]; }
         void gap(int *a, int n, int gap) { for (int i = 0; i < n; i++) a[i] = a[i+gap]; }"
    ));
}

#[test]
fn flat_subscripts_are_taken_apart() {
    assert_snapshot!(explain(
        "void rows(double *a, int n, int m) {
           for (int i = 0; i < n; i++)
             for (int j = 1; j < m; j++) a[i*m + j] += a[i*m + j - 1]; }
         void columns(double *a, int n, int m) {
           for (int j = 0; j < m; j++)
             for (int i = 1; i < n; i++) a[i*m + j] += a[(i-1)*m + j]; }
         void padded(double *a, int n, int m, int stride) {
           for (int i = 0; i < n; i++)
             for (int j = 0; j < m; j++) a[i*stride + j] *= 2; }
         void mirror(double *a, int n) {
           for (int i = 0; i < n; i++)
             for (int j = 0; j < i; j++) a[j*n + i] = a[i*n + j]; }
         void sweep(double *a, int n) {
           for (int i = 1; i < n; i++)
             for (int j = 1; j < n; j++) a[i*n + j] = a[(i-1)*n + j] + a[i*n + j - 1]; }"
    ));
}

#[test]
fn counters_of_every_kind_are_followed() {
    assert_snapshot!(explain(
        "void walk(int *p, int *end) { while (p != end) *p++ *= 3; }
         void down(int *a, unsigned long n) { for (unsigned long i = n; i-- > 0;) a[i] *= 3; }
         void left(int *a, int n) { while (n--) *a++ *= 3; }
         void last(int *a, int n) { int i = 0; do a[i] *= 3; while (++i < n); }
         void flat(int *a, unsigned n, unsigned m) {
           for (unsigned i = 0; i < n; i++)
             for (unsigned j = 0; j < m; j++) a[i*m + j] *= 3; }
         void onward(int *p, int n, int m) {
           for (int i = 0; i < n; i++)
             for (int j = 0; j < m; j++) *p++ = i + j; }
         void wraps(int *a, int n) { unsigned char k = 0; for (int i = 0; i < n; i++) a[k++] += i; }
         void search(int *a) { for (int i = 0; a[i]; i++) a[i] = 1; }"
    ));
}

#[test]
fn carried_values_are_classified() {
    assert_snapshot!(explain(
        "long sum(int *a, int n) { long s = 0; for (int i = 0; i < n; i++) if (a[i]) s -= a[i]; return s; }
         int at(float *a, int n) { int at = 0; for (int i = 0; i < n; i++) if (a[i] > a[at]) at = i; return at; }
         int both(int *a, int n) { int m = 0, at = 0; for (int i = 0; i < n; i++) if (a[i] >= m) m = a[i], at = i; return m + at; }
         int found(int *a, int n) { int k = -1; for (int i = 0; i < n; i++) if (a[i] == 7) k = i; return k; }
         float rounds(float *a, int n) { float s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
         float sticky(float *a, int n) { float m = 0; for (int i = 0; i < n; i++) m = m > a[i] ? m : a[i]; return m; }
         int reset(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s = a[i] ? s + a[i] : 0; return s; }
         int records(int *a, int n) { int m = 0, k = 0; for (int i = 0; i < n; i++) if (a[i] > m) m = a[i], k++; return k; }"
    ));
}

#[test]
fn fields_and_pointers() {
    assert_snapshot!(explain(
        "struct p { double x, f; };
         void pull(struct p *b, int *near, int n) { for (int i = 0; i < n; i++) b[i].f = b[near[i] & 255].x; }
         void copy(int *to, int *from, int n) { for (int i = 0; i < n; i++) to[i] = from[i] + 1; }
         void gather(int *to, int *from, int *at, int n) { for (int i = 0; i < n; i++) to[i] = from[at[i]]; }
         void scratch(int *a, int n) {
           for (int i = 0; i < n; i++) { int t[64]; t[i & 63] = i; a[i] = t[a[i] & 63]; } }"
    ));
}

#[test]
fn calls_and_exits() {
    assert_snapshot!(explain(
        "double sin(double); int rand(void), printf(const char *, ...); void mystery(void);
         void pure(double *a, int n) { for (int i = 0; i < n; i++) a[i] = sin(a[i]); }
         void state(double *a, int n) { for (int i = 0; i < n; i++) a[i] = rand(); }
         void output(int n) { for (int i = 0; i < n; i++) printf(\"%d\", i); }
         void unknown(int n) { for (int i = 0; i < n; i++) mystery(); }
         void stops(int *a, int n) { for (int i = 0; i < n; i++) { if (a[i] < 0) break; a[i]++; } }
         void jumps(int *a, int n) { if (n & 1) goto in; while (n-- > 0) { a[n]++; in: a[n]--; } }"
    ));
}

#[test]
fn small_loops_are_shared_only_on_demand() {
    let source = "void f(int *a) { for (int i = 0; i < 300; i++) a[i] *= 3; }";
    assert_snapshot!(
        [Parallel::Auto, Parallel::Always, Parallel::Never].map(|mode| explain_with(source, mode)).concat()
    );
}

#[test]
fn both_paths_of_a_reassociated_loop_have_the_same_blocks() {
    let mut module = crate::testing::module(
        "double sum(double *a, long n) {
           double s = 1;
           #pragma asterix reassociate
           for (long i = 0; i < n; i++) s += a[i];
           return s; }",
    );
    optimize(&mut module, &Options::default(), &mut |pass, module| {
        verify(module).unwrap_or_else(|error| panic!("after {pass}: {error}\n{module}"));
        if pass == "prune" {
            assert_snapshot!("reassociated_blocks", crate::testing::functions(module));
        }
    });
}

#[test]
fn an_iteration_may_allocate_for_itself() {
    assert_snapshot!(explain(
        "#include <stdlib.h>
         #define USE(p) p[i % 9] = i, a[i] = p[a[i] % 9]
         void own(int *a, int n) { for (int i = 0; i < n; i++) { int *p = calloc(9, 4); if (!p) abort(); USE(p); free(p); } }
         void kept(int *a, int **to, int n) { for (int i = 0; i < n; i++) { int *p = calloc(9, 4); USE(p); to[i] = p; } }
         void fails(int *a, int n) { for (int i = 0; i < n; i++) { int *p = calloc(9, 4); if (!a[i]) abort(); USE(p); } }
         void frees(int **all, int n) { for (int i = 0; i < n; i++) free(all[i]); }"
    ));
}

#[test]
fn hot_serial_loops_get_a_suggestion() {
    let mut module = crate::testing::module(
        "int unknown(int); double a[1000000];
         double sum(void) { double s = 0; for (int i = 0; i < 1000000; i++) s += a[i]; return s; }
         void call(void) { for (int i = 0; i < 1000000; i++) a[i] = unknown(i); }
         void shift(void) { for (int i = 0; i < 999999; i++) a[i] = a[i + 1] * 3; }
         void prefix(void) { for (int i = 1; i < 1000000; i++) a[i] += a[i - 1]; }
         double cold(void) { double s = 0; for (int i = 0; i < 40; i++) s += a[i]; return s; }",
    );
    let plan = optimize(&mut module, &Options::default(), &mut |_, _| {});
    let lines = plan.loops(&module).into_iter();
    let tried = lines.filter_map(|report| Some(format!("{}: {}\n", report.span.line, report.suggestion?)));
    assert_snapshot!(String::from_iter(tried));
}
