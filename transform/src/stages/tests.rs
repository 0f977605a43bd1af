//! Which loops are cut into stages. `testsuite/programs/loops/stages.c` runs such loops against gcc.

use asterix_ir::verify;
use insta::assert_snapshot;

use crate::{Options, optimize, testing};

const HEADERS: &str =
    "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <time.h>\nint main(void) {}\n";

/// The functions that have a staged loop, and the program after the pass.
fn staged(source: &str) -> (Vec<String>, String) {
    let (mut module, mut after) = (testing::module(&format!("{HEADERS}{source}")), String::new());
    let plan = optimize(&mut module, &Options::default(), &mut |pass, module| {
        verify(module).unwrap_or_else(|error| panic!("after {pass}: {error}\n{module}"));
        if pass == "stages" {
            after = testing::functions(module);
        }
    });
    let loops = plan.loops(&module).into_iter().filter(|report| report.forms.contains(&"stages"));
    (loops.map(|report| report.function).collect(), after)
}

#[test]
fn a_generator_and_a_sum_stay_in_order_around_the_pure_stage() {
    let (names, after) = staged(
        "double f(int n, unsigned state) {
           double sum = 0;
           for (int i = 0; i < n; i++) { state = state * 69069 + 1; sum += sin(state + i); }
           return sum; }",
    );
    assert_eq!(names, ["f"]);
    assert_snapshot!(after);
}

#[test]
fn only_pure_work_that_outweighs_the_rest_is_staged() {
    let (names, _) = staged(
        "void prints(int n) { for (int i = 0; i < n; i++) printf(\"%g\", sin(i) + cos(i * 2) + tan(i)); }
         int appends(int *to, int n) { int k = 0; for (int i = 0; i < n; i++) if (sin(i) > 0.5) to[k++] = i; return k; }
         double light(double *a, int n) { double s = 0; for (int i = 0; i < n; i++) s += a[i] * a[i]; return s; }
         double feeds(int n) { double s = 0; for (int i = 0; i < n; i++) s += sin(s + i); return s; }
         void reads_back(double *a, int n) { for (int i = 1; i < n; i++) a[i] = sin(a[i / 2]); }
         double exits(int n) { double s = 0; for (int i = 0; i < n; i++) { s += sin(i); if (s > 9) exit(1); } return s; }
         double timed(int n) { double s = 0; for (int i = 0; i < n; i++) s += sin(i) + cos(i * 2) + tan(i) + clock(); return s; }",
    );
    assert_eq!(names, ["prints", "appends"]);
}
