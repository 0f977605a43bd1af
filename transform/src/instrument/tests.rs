use super::{Recorder, instrument};
use crate::testing;

const SOURCE: &str = "void *memmove(void *, const void *, unsigned long);
    static int find(const int *a, int n) { for (int i = 0; i < n; i++) if (a[i] < 0) return i; return n; }
    void shift(int *a, int n, void (*done)(int)) { int at = find(a, n); memmove(a, a + 1, at); done(at); }";

fn instrumented(follows_memory: bool) -> String {
    let recorder =
        Recorder { path: b"/profile", follows_memory, kernels: Default::default(), identify: &|_| None };
    testing::after(SOURCE, &[&|module| instrument(module, &recorder)])
}

#[test]
fn control_alone_takes_counters() {
    insta::assert_snapshot!(instrumented(false));
}

#[test]
fn memory_takes_events() {
    insta::assert_snapshot!(instrumented(true));
}
