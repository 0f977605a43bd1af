//! Loops whose number of iterations is known when they start, and the variables that follow their index.

mod bounds;
mod convert;
mod induction;
#[cfg(test)]
mod tests;

use asterix_analysis::memory::MemoryView;
use asterix_ir::Function;

pub use convert::count_loops;
pub use induction::close_inductions;

/// Both in turn.
pub fn count(func: &mut Function, facts: &MemoryView) {
    count_loops(func, facts);
    crate::scalar::clean(func);
    close_inductions(func);
}
