use asterix_analysis::memory::Memory;
use asterix_ir::Module;
use insta::assert_snapshot;

use crate::scalar::{clean, promote_all};
use crate::testing::after;

fn counted(source: &str) -> String {
    let count = |module: &mut Module| {
        let memory = Memory::analyse(module);
        for (&id, func) in &mut module.functions {
            super::count_loops(func, &memory.view(id));
            clean(func);
            super::close_inductions(func);
            clean(func);
        }
    };
    after(source, &[&promote_all, &count])
}

#[test]
fn counters_become_formulas_in_the_index() {
    assert_snapshot!(counted(
        "int up(int *a, int n) { int i; for (i = 2; i < n; i++) a[i] = 0; return i; }
         int *walk(int *p, int *end) { while (p < end) *p = 0, p += 3; return p; }
         void last(int *a, unsigned n) { unsigned i = 0; do a[i] = 0; while (++i < n); }"
    ));
}

#[test]
fn loops_that_may_wrap_and_go_on_are_left() {
    assert_snapshot!(counted(
        "void narrow(int *a) { for (unsigned char i = 0; i < 250; i += 101) a[i]++; }
         void inclusive(int *a, unsigned n) { for (unsigned i = 0; i <= n; i++) if (a[i]++) break; }"
    ));
}
