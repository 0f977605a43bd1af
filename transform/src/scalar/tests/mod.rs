//! Each case is a small program. Its snapshot shows what is left after canonicalization.

mod calls;
mod promote;
mod random;
mod simplify;
mod structure;

use super::{clean, inline, lower_library_calls, remove_unused};
use crate::testing;

/// Declares one snapshot test per case.
macro_rules! cases {
    ($($name:ident: $source:expr,)*) => {$(
        #[test]
        fn $name() {
            insta::assert_snapshot!(stringify!($name), super::check($source), $source);
        }
    )*};
}
use cases;

/// Canonicalization, in steps that are each verified.
const STEPS: &[&testing::Pass] = &[
    &remove_unused,
    &lower_library_calls,
    &|module| module.functions.values_mut().for_each(|func| _ = super::promote(func)),
    &|module| module.functions.values_mut().for_each(clean),
    &super::promote_all,
    &inline,
];

fn check(source: &str) -> String {
    testing::after(source, STEPS)
}
