//! The orders that small nests get. `testsuite/programs/nests` runs the same forms against gcc.

use asterix_ir::{PieceOrder, RunOptions, verify};
use insta::assert_snapshot;

use crate::{Options, optimize, testing};

/// The program after `restructure`, and for each outermost restructured loop its line, verdict and steps.
fn restructure(source: &str) -> Option<(String, String)> {
    let (mut module, mut after) = (testing::module(source), String::new());
    let plan = optimize(&mut module, &Options::default(), &mut |pass, module| {
        verify(module).unwrap_or_else(|error| panic!("after {pass}: {error}\n{module}"));
        if pass == "restructure" {
            after = testing::functions(module);
        }
    });
    if let Some(warning) = plan.warning() {
        assert!(std::env::var_os("CI").is_none(), "{warning}");
        eprintln!("skipped: {warning}");
        return None;
    }
    let mut loops = plan.loops(&module);
    loops.dedup_by_key(|report| report.function.clone());
    let lines = loops
        .iter()
        .map(|r| format!("{}: {}: {}\n", r.function, r.verdict.name(), r.restructured.join(", ")));
    Some((after, lines.collect()))
}

#[test]
fn products_reach_the_kernel() {
    let Some((_, steps)) = restructure(
        "void sum(double *c, double *a, double *b, int n) {
           for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) {
             double s = 0; for (int k = 0; k < n; k++) s += a[i*n + k] * b[k*n + j]; c[i*n + j] = s; } }
         void rows(float **c, float **a, float **b, int n, float alpha) {
           for (int k = 0; k < n; k++) for (int j = 0; j < n; j++) for (int i = j; i < n; i++)
             c[i][j] -= alpha * a[k][i] * b[j][k]; }
         void blend(int n, double c[n][n], double a[n][n], double beta) {
           for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) {
             double s = 0; for (int k = 0; k <= i; k++) s += a[i][k] * a[j][k]; c[i][j] = beta * c[i][j] + s; } }
         void feeds_itself(int n, double c[n][n]) {
           for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < i; k++)
             c[i][j] += c[k][j] * c[k][i]; }",
    ) else {
        return;
    };
    assert_snapshot!(steps);
}

#[test]
fn stencils_are_skewed_and_fused() {
    let Some((_, steps)) = restructure(
        "#include <string.h>
         void in_place(double *u, int n, int sweeps) {
           for (int t = 0; t < sweeps; t++) for (int i = 1; i < n - 1; i++) u[i] = (u[i-1] + u[i+1]) / 2; }
         void swapped(double *a, double *b, int n, int steps) {
           for (int t = 0; t < steps; t++) {
             for (int i = 1; i < n - 1; i++) for (int j = 0; j < n; j++) b[i*n + j] = a[(i-1)*n + j] + a[(i+1)*n + j];
             double *c = a; a = b; b = c; } }
         void copied(float *a, float *b, long n, int steps) {
           for (int t = 0; t < steps; t++) {
             for (long i = 1; i < n - 1; i++) for (long j = 1; j < n; j++) b[i*n + j] = a[(i+1)*n + j] + a[i*n + j - 1];
             memcpy(a, b, n * n * sizeof *a); } }",
    ) else {
        return;
    };
    assert_snapshot!(steps);
}

#[test]
fn other_nests_stay_as_written() {
    let Some((_, steps)) = restructure(
        "#include <stdio.h>
         void good(double *a, int n) { for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[i*n + j] *= 2; }
         void small(double a[20][20]) { for (int j = 0; j < 20; j++) for (int i = 0; i < 20; i++) a[i][j] *= 2; }
         void chain(double *a, int n) { for (int j = 0; j < n; j++) for (int i = 0; i < n; i++) *a += a[i*n + j]; }
         void prints(double *a, int n) {
           for (int j = 0; j < n; j++) for (int i = 0; i < n; i++) a[i*n + j] = getchar(); }
         void kept(double *a, int n) {
           for (int j = 0; j < n; j++)
             _Pragma(\"asterix serial\") for (int i = 0; i < n; i++) a[i*n + j] *= 2; }",
    ) else {
        return;
    };
    assert!(steps.lines().all(|line| line.ends_with(": ")), "{steps}");
}

#[test]
fn a_column_walk_is_interchanged_behind_a_guard() {
    let source = "void f(double *a, long n, long m) {
        for (long j = 0; j < m; j++) for (long i = 0; i < n; i++) a[i*m + j] *= 2; }";
    let Some((after, _)) = restructure(source) else { return };
    assert_snapshot!(after);
}

#[test]
fn tiles_may_run_by_rows_or_by_columns() {
    let module = testing::module(
        "asif 1
         function @main () -> i32 {
           %cell: ptr = local[8, 8]
           store %cell, 0
           tiles 2, 3 (%row: i64, %column: i64) {
             %old: i64 = load %cell
             %shifted: i64 = mul %old, 2
             %new: i64 = add %shifted, %row
             store %cell, %new
           }
           %bits: i32 = load %cell
           return %bits
         }",
    );
    let status = |pieces| {
        asterix_ir::interpret(&module, &RunOptions { pieces, ..RunOptions::default() }).unwrap().status
    };
    assert_eq!([status(PieceOrder::Forward), status(PieceOrder::Backward)], [0b000111, 0b010101]);
}

#[test]
fn unsigned_bounds_stay_within_the_budget() {
    let source = "void relax(double *a, double *b, unsigned n, unsigned m, unsigned w, unsigned steps) {
        for (unsigned t = 0; t < steps; t++) {
          for (unsigned j = 1; j + 1 < m; j++) a[j] = t;
          for (unsigned i = 1; i + 1 < n; i++) for (unsigned j = 1; j + 1 < m; j++)
            b[i*w + j] = (a[(i - 1)*w + j - 1] - a[i*w + j] + a[(i + 1)*w + j + 1]) * 0.3;
          double *held = a; a = b, b = held; } }";
    let Some((_, steps)) = restructure(source) else { return };
    assert!(steps.contains("skewed"), "{steps}");
}
