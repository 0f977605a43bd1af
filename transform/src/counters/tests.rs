//! Which counters leave their functions. `testsuite/programs/loops/global_counters.c` runs such code against gcc.

use asterix_analysis::memory::Memory;
use insta::assert_snapshot;

use crate::{Parallel, scalar, testing};

fn after(counting: &str) -> (bool, String) {
    let mut module = testing::module(&format!(
        "#include <stdlib.h>\nstatic long visits;
         static int walk(int n) {{ {counting} return n < 2 ? n : walk(n - 1) ^ walk(n - 2) * 3; }}
         int main(int argc, char **argv) {{ return walk(argc) + visits; }}"
    ));
    testing::run(&mut module, &[&scalar::canonicalize]);
    let memory = Memory::analyse(&module);
    let changed = super::hand_back(&mut module, &memory, Parallel::Auto).changed;
    testing::run(&mut module, &[&|_| {}]);
    (changed, testing::functions(&module))
}

#[test]
fn a_recursion_hands_its_count_back() {
    let (changed, text) = after("visits += n;");
    assert!(changed);
    assert_snapshot!(text);
}

#[test]
fn a_counter_that_is_seen_meanwhile_stays() {
    for counting in [
        "if (++visits > 99) return 0;",
        "visits++; if (n < 0) exit(1);",
        "visits = visits * 3 + 1;",
        "visits = n - visits;",
    ] {
        assert!(!after(counting).0, "{counting}");
    }
}
