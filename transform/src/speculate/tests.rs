//! Which loops are speculative. The programs `loops/scratch.c` and `hazards/failed_speculation.c` run such loops.

use asterix_ir::verify;
use insta::assert_snapshot;

use crate::{Options, optimize, testing};

const START: &str = "#include <stdio.h>\n#include <stdlib.h>\n#include <time.h>
    static unsigned t[500], out[9000], grid[9000 * 64];
    #define FILL for (int k = 0; k < 500; k++) t[k] = i * k;
    #define SUM unsigned s = 0; for (int k = 0; k < 500; k++) s = s * 3 + t[s % 500];
    int main(void) { return out[5] + t[7] + grid[9]; }\n";

/// The reasons of the speculative loops by function, and the program after the pass.
fn speculated(source: &str) -> (Vec<String>, String) {
    let (mut module, mut after) = (testing::module(&format!("{START}{source}")), String::new());
    let plan = optimize(&mut module, &Options::default(), &mut |pass, module| {
        verify(module).unwrap_or_else(|error| panic!("after {pass}: {error}\n{module}"));
        if pass == "speculate" {
            after = testing::functions(module);
        }
    });
    let loops = plan.loops(&module).into_iter().filter(|report| report.forms.contains(&"speculation"));
    (loops.map(|report| format!("{}: {}", report.function, report.reason)).collect(), after)
}

#[test]
fn a_scratch_array_gets_a_private_copy() {
    assert_snapshot!(speculated("void f(int n) { for (int i = 0; i < n; i++) { FILL SUM out[i] = s; } }").1);
}

#[test]
fn explain_says_what_is_checked() {
    let (reasons, _) = speculated(
        "void prints(int n) { for (int i = 0; i < n; i++) { FILL SUM
           printf(\"%u\", s); } }
         void exits(int n) { for (int i = 0; i < n; i++) { FILL SUM if (s == 7) exit(1); } }
         void rows(int n) { for (int i = 0; i < n; i++) for (int k = 0; k < 900; k++) grid[i * 64 + grid[i * 64 + k % 64]]++; }
         void seeded(int n, unsigned x) { for (int i = 0; i < n; i++) { x = x * 69069 + 1;
           for (int k = 0; k < 500; k++) t[k] = x * k; SUM out[i] = s; } }",
    );
    assert_snapshot!(reasons.join("\n"));
}

#[test]
fn what_would_always_fail_or_be_seen_stays_serial() {
    let (reasons, _) = speculated(
        "void reads_first(int n) { for (int i = 0; i < n; i++) { SUM FILL out[i] = s; } }
         void feeds(int n, unsigned x) { for (int i = 0; i < n; i++) { for (int k = 0; k < 500; k++) t[k] = x * k; SUM x = s; } }
         void timed(int n) { for (int i = 0; i < n; i++) { FILL SUM out[i] = s + clock(); } }
         void above(int n) { for (int i = 1; i < n; i++) for (int k = 0; k < 64; k++) grid[i * 64 + k] = grid[i * 64 + k - 64] / (k + 1); }
         int pure(int) __attribute__((const));
         void unfenced(int n) { for (int i = 0; i < n; i++) { if (out[i]) break; for (int k = 0; k < 500; k++) t[k] = pure(i + k); } }",
    );
    assert_eq!(reasons, [""; 0]);
}
