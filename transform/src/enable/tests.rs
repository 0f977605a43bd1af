//! Which loops take which form. The programs of `testsuite/programs/loops/` run such loops against gcc.

use asterix_ir::verify;
use insta::assert_snapshot;

use crate::{LoopReport, Options, optimize, testing};

const HEADERS: &str = "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <time.h>\n";

/// The verdicts, and the program after the pass.
fn enabled(source: &str) -> (Vec<LoopReport>, String) {
    let (mut module, mut after) = (testing::module(&format!("{HEADERS}{source}")), String::new());
    let plan = optimize(&mut module, &Options::default(), &mut |pass, module| {
        verify(module).unwrap_or_else(|error| panic!("after {pass}: {error}\n{module}"));
        if pass == "enable" {
            after = testing::functions(module);
        }
    });
    (plan.loops(&module), after)
}

/// The functions that have a loop in this form.
fn taking(form: &str, source: &str) -> Vec<String> {
    let loops = enabled(source).0.into_iter().filter(|report| report.forms.contains(&form));
    loops.map(|report| report.function).collect()
}

#[test]
fn each_piece_counts_in_its_own_copy() {
    let (loops, after) = enabled(
        "static int counts[256]; static unsigned char text[100000];
         void f(int n) { for (int i = 0; i < n; i++) counts[text[i]]++; }
         int get(int i) { return counts[text[i]++]; }",
    );
    assert_snapshot!(format!("{}\n\n{after}", loops[0].reason));
}

#[test]
fn only_updates_that_commute_are_tallied() {
    let names = taking(
        "histogram",
        "#define F(name, body) void name(int *restrict h, float *restrict w, const int *restrict k, int n) \\
           { for (int i = 0; i < n; i++) { body; } }
         F(adds, h[k[i]] += i) F(ors, h[k[i] % n] |= i) F(keeps_most, if (i % 9 > h[k[i]]) h[k[i]] = i % 9)
         F(floats, w[k[i] & 7] += i) F(ranks, w[i] = h[k[i]]++) F(scales, h[k[i]] = 2 * h[k[i]] + 1)
         F(saturates, if (h[k[i]] < 9) h[k[i]]++) F(prefix, h[i + 1] += h[i]) F(chases, h[h[i]]++)",
    );
    assert_eq!(names, ["adds", "ors", "keeps_most"]);
}

#[test]
fn a_histogram_of_floats_says_why_it_keeps_its_order() {
    let (loops, _) = enabled(
        "void f(float *restrict h, float *x, int n) { for (int i = 0; i < n; i++) h[(int)x[i]] += x[i]; }",
    );
    assert!(loops[0].reason.contains("private copies would round differently"), "{}", loops[0].reason);
}

#[test]
fn a_callee_of_a_shared_loop_is_left_alone() {
    let source = "static int data[9999], out[999];
         __attribute__((noinline)) static int mode(int n) {
           int h[64] = {0}; for (int i = 0; i < n; i++) h[data[i] & 63]++; return h[n & 63]; }
         int f(int n) { data[n] = n; for (int i = 0; i < n; i++) out[i] = mode(i); return out[5]; }";
    assert_eq!(taking("histogram", source), [""; 0]);
    assert_eq!(enabled(source).0[1].verdict, crate::Verdict::Parallel);
}

#[test]
fn the_quiet_copy_calls_quiet_copies() {
    let (loops, after) = enabled(
        "static int level; static double out[9999];
         __attribute__((noinline)) static double work(int i) { if (level > 2) puts(\"work\"); return sin(i); }
         double f(int n) { level = n & 3; for (int i = 0; i < n; i++) out[i] = work(i); return out[5]; }",
    );
    assert_snapshot!(format!("{}\n\n{after}", loops[0].reason));
}

#[test]
fn a_flag_has_to_be_invariant_and_readable() {
    let names = taking(
        "flags",
        "static int verbose; static double a[9999]; struct options { int timing; };
         #define F(name, body) double name(struct options *o, int n) \\
           { verbose = n & 1; for (int i = 0; i < n; i++) { a[i] = sin(i); body; } return a[5]; }
         F(global, if (verbose && i % 8 == 0) puts(\"\")) F(field, if (o->timing) clock())
         F(changes, if (verbose) puts(\"\"); verbose = a[i] > 0.99) F(by_data, if (a[i] > 0.99) puts(\"\"))
         F(seldom_read, if (a[i] > 0.99 && o->timing) clock())",
    );
    assert_eq!(names, ["global", "field"]);
}

#[test]
fn an_index_array_is_tried_in_order_and_then_with_a_bitmap() {
    let (loops, after) = enabled(
        "static double out[99999]; static int order[99999];
         double f(int n) { order[n] = n; for (int i = 0; i < n; i++) out[order[i]] = sin(i); return out[5]; }",
    );
    assert!(loops[0].reason.contains("no two iterations meet in `out[order[i]]`"), "{}", loops[0].reason);
    assert_snapshot!(after);
}

#[test]
fn only_what_may_pass_and_pays_is_inspected() {
    let names = taking(
        "inspection",
        "static double x[99999], *rows[999]; static int at[99999];
         #define F(name, body) double name(int n) \\
           { at[n] = n; rows[n] = x + n; for (int i = 1; i < n; i++) { body; } return x[5]; }
         F(slices, for (int k = at[i]; k < at[i + 1]; k++) x[k] = i)
         F(table, for (int j = 0; j < at[i]; j++) rows[i][j] = j)
         F(light, x[at[i]] = i) F(gathers, x[i] = sin(x[at[i]])) F(computed, x[i * i % n] = sin(i))
         F(neighbours, for (int j = 0; j < at[i]; j++) rows[i][j] = rows[i - 1][j])",
    );
    assert_eq!(names, ["slices", "table"]);
}

#[test]
fn kept_memory_is_private_until_another_iteration_looks() {
    let names = taking(
        "allocation",
        "static double *rows[999];
         __attribute__((noinline)) static double *make(int m) {
           double *row = malloc(8 * m); for (int j = 0; j < m; j++) row[j] = sin(j); return row; }
         #define F(name, body) double *name(int n) { for (int i = 1; i < n; i++) { body; } return rows[5]; }
         F(fills, double *row = rows[i] = malloc(8 * n); for (int j = 0; j < n; j++) row[j] = sin(j))
         F(calls, rows[i] = make(i)) F(light, rows[i] = malloc(8))
         F(looks_back, rows[i] = make(i); rows[i][0] = rows[i - 1][0]) F(frees_older, free(rows[i]); rows[i] = make(i))",
    );
    assert_eq!(names, ["fills", "calls"]);
}
