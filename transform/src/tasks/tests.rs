//! Which calls become tasks. The programs that are named here also run against gcc.

use asterix_ir::verify;
use insta::assert_snapshot;

use crate::{Options, Parallel, TaskReport, Verdict, optimize, testing};

/// The reports, and the program after one pass.
fn compile(source: &str, parallel: Parallel, shown: &str) -> (Vec<TaskReport>, String) {
    let (mut module, mut after) = (testing::module(source), String::new());
    let plan = optimize(&mut module, &Options { parallel, ..Options::default() }, &mut |pass, module| {
        verify(module).unwrap_or_else(|error| panic!("after {pass}: {error}\n{module}"));
        if pass == shown {
            after = testing::functions(module);
        }
    });
    (plan.tasks(), after)
}

/// The recursions of a program that do or do not become tasks.
fn recursions(source: &str, are_serial: bool) -> Vec<TaskReport> {
    let (mut reports, _) = compile(source, Parallel::Auto, "");
    reports.retain(|report| report.function != "main" && (report.verdict == Verdict::Serial) == are_serial);
    reports
}

fn listing(reports: &[TaskReport]) -> String {
    reports
        .iter()
        .map(|report| format!("{}: {}: {}\n", report.function, report.verdict.name(), report.reason))
        .collect()
}

#[test]
fn sorts_of_every_style_become_tasks() {
    let source = include_str!("../../../testsuite/programs/loops/recursive_sorts.c");
    assert_eq!(listing(&recursions(source, true)), "");
}

#[test]
fn searches_and_traversals_become_tasks() {
    let source = include_str!("../../../testsuite/programs/loops/recursive_searches.c");
    assert_eq!(listing(&recursions(source, true)), "");
}

#[test]
fn walks_that_update_their_nodes_become_tasks() {
    let source = include_str!("../../../testsuite/programs/loops/tree_updates.c");
    assert_snapshot!(listing(&compile(source, Parallel::Auto, "").0));
}

#[test]
fn dependent_calls_have_a_reason() {
    let source = include_str!("../../../testsuite/programs/hazards/dependent_recursive_calls.c");
    assert_snapshot!(listing(&compile(source, Parallel::Auto, "").0));
}

#[test]
fn a_fork_lists_its_calls_checks_them_and_replays() {
    let source = "void f(int *a, int n) { if (n < 2) { if (n) *a += 1; return; } f(a, n / 2); f(a + n / 2, n - n / 2); }";
    assert_snapshot!(compile(source, Parallel::Auto, "tasks").1);
}

#[test]
fn leaves_run_in_a_twin_that_has_its_loop_again() {
    let source = "struct t { struct t *left, *right; };
        int f(struct t *t, int n) { if (!t) return n; f(t->left, n); return f(t->right, n + 1); }";
    let (_, after) = compile(source, Parallel::Auto, "outline");
    assert_snapshot!(after);
}

#[test]
fn only_loops_without_threads_of_their_own_run_side_by_side() {
    let (reports, _) = compile(
        "double a[1 << 24], b[1 << 24];
         static void scan(double *x, int n) { for (int i = 1; i < n; i++) x[i] = x[i - 1] * 0.5 + x[i] / 3; }
         static void scale(double *x, int n) { for (int i = 1; i < n; i++) x[i] = x[i] * 0.5 + x[i] / 3; }
         void apart(int n) { scan(a, n); scan(b, n); }
         void shared(int n) { scale(a, n); scale(b, n); }
         void same(int n) { scan(a, n); scan(a + 1, n); }
         void unknown(double *p, int n) { scan(a, n); scan(p, n); }
         void small(void) { scan(a, 50); scan(b, 50); }",
        Parallel::Auto,
        "",
    );
    assert_eq!(reports.iter().map(|report| &report.function).collect::<Vec<_>>(), ["apart"]);
}

#[test]
fn branches_hand_their_values_over_the_join() {
    let source = "double f(double *a, int n) {
        double x = 0, y = 1;
        for (int i = 0; i < n; i++) x = x / 3 + a[i];
        for (int i = 0; i < n; i++) y = y / 5 - a[i];
        return x * y; }";
    assert_snapshot!(compile(source, Parallel::Always, "tasks").1);
}

#[test]
fn a_pointer_with_known_targets_becomes_direct_calls() {
    let source = "static int one(int x) { return x + 1; }
        static int two(int x) { return x + 2; }
        static int (*only)(int) = one, (*either[])(int) = { one, two };
        int (*open)(int) = one;
        int f(int x) { return open(either[x](only(x))); }";
    assert_snapshot!(compile(source, Parallel::Auto, "direct-calls").1);
}
