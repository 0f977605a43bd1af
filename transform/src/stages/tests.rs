//! Which loops become pipelines. `testsuite/programs/loops/{stages,streams}.c` run such loops against gcc.

use asterix_ir::verify;
use insta::assert_snapshot;

use crate::{Options, optimize, testing};

const HEADERS: &str = "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <time.h>
    static double work(double x) { return sin(x) + cos(x * 2) + tan(x) + exp(x) + atan(x) + erf(x) + j0(x); }
    int main(void) {}\n";

/// The function and reason of each pipeline, and the program after the pass.
fn staged(source: &str) -> (Vec<(String, String)>, String) {
    let (mut module, mut after) = (testing::module(&format!("{HEADERS}{source}")), String::new());
    let plan = optimize(&mut module, &Options::default(), &mut |pass, module| {
        verify(module).unwrap_or_else(|error| panic!("after {pass}: {error}\n{module}"));
        if pass == "stages" {
            after = testing::functions(module);
        }
    });
    let loops = plan.loops(&module).into_iter().filter(|report| report.forms.contains(&"stages"));
    (loops.map(|report| (report.function, report.reason)).collect(), after)
}

fn names(source: &str) -> Vec<String> {
    staged(source).0.into_iter().map(|(name, _)| name).collect()
}

#[test]
fn a_generator_and_a_sum_stay_in_order_around_the_pure_stage() {
    assert_snapshot!(
        staged(
            "double f(int n, unsigned state) {
               double sum = 0;
               for (int i = 0; i < n; i++) { state = state * 69069 + 1; sum += sin(state + i); }
               return sum; }",
        )
        .1
    );
}

#[test]
fn the_reason_names_stages_streams_and_checks() {
    let (found, _) = staged(
        "void filters(void) {
           float block[64];
           while (fread(block, sizeof *block, 64, stdin) == 64) {
             for (int i = 0; i < 64; i++) block[i] = work(block[i]);
             fwrite(block, sizeof *block, 64, stdout); } }
         double walks(int n, unsigned state) {
           double sum = 0;
           for (int i = 0; i < n; i++) {
             double x = 0;
             for (int step = 0; step < 100; step++) x += work(state = state * 69069 + 1);
             sum += x * x; }
           return sum; }
         void twice(int n) {
           double level = 0;
           for (int i = 0; i < n; i++) {
             double x = work(i);
             level = level / 2 + x;
             double y = work(level);
             printf(\"%g\", y); } }",
    );
    assert_snapshot!(
        Vec::from_iter(found.iter().map(|(name, reason)| format!("{name}: {reason}"))).join("\n")
    );
}

#[test]
fn only_pure_work_that_outweighs_the_rest_is_staged() {
    let names = names(
        "void prints(int n) { for (int i = 0; i < n; i++) printf(\"%g\", work(i)); }
         int appends(int *to, int n) { int k = 0; for (int i = 0; i < n; i++) if (sin(i) > 0.5) to[k++] = i; return k; }
         double light(double *a, int n) { double s = 0; for (int i = 0; i < n; i++) s += a[i] * a[i]; return s; }
         double feeds(int n) { double s = 0; for (int i = 0; i < n; i++) s += sin(s + i); return s; }
         void reads_back(double *a, int n) { for (int i = 1; i < n; i++) a[i] = sin(a[i / 2]); }
         void *links(int n) { void *head = 0; while (n--) { void **new = malloc(8); *new = head; head = new; } return head; }
         double timed(int n) { double s = 0; for (int i = 0; i < n; i++) s += work(i) + clock(); return s; }",
    );
    assert_eq!(names, ["prints", "appends"]);
}

#[test]
fn only_the_source_may_end_the_loop() {
    let names = names(
        "double at_end(void) { double x, s = 0; while (scanf(\"%lf\", &x) == 1) s += work(x); return s; }
         double on_input(void) { double s = 0; for (;;) { int c = getchar(); s += work(c); if (c == 'q') exit(s); } }
         double on_result(void) { double s = 0; for (;;) { s += work(getchar()); if (s > 9) exit(1); } }",
    );
    assert_eq!(names, ["at_end", "on_input"]);
}

#[test]
fn a_block_gets_slots_only_if_no_iteration_needs_the_last_ones() {
    let names = names(
        "#define EACH(to) for (int i = 0; i < to; i++) b[i] = work(b[i]);
         #define READ (n = fread(b, 8, 32, stdin))
         void as_read(void) { double b[32]; size_t n; while (READ) { EACH(n) fwrite(b, 8, n, stdout); } }
         void stale(void) { double b[32] = { 0 }; size_t n; while (READ) { EACH(32) fwrite(b, 8, 32, stdout); } }
         double looks_later(void) { double b[32]; size_t n; while (READ) { EACH(n) fwrite(b, 8, n, stdout); } return b[31]; }
         double copied(void) {
           double b[32] = { 0 }, s = 0; size_t n;
           while (READ) { double x = 0; for (int i = 0; i < 32; i++) x += work(b[i]); s += x; }
           return s + b[31]; }",
    );
    assert_eq!(names, ["as_read", "copied"]);
}
