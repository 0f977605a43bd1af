//! Turns locals into SSA values.
//!
//! A local whose address goes nowhere but into plain accesses at constant offsets is first cut into
//! variables: locals that are always read and written whole, as one type. Those then become values.

mod liveness;
mod pieces;
mod split;
mod ssa;
mod survey;

use asterix_ir::Function;

/// Promotes what can be promoted now, and says whether there was any. Run [`clean`](super::clean) after it.
pub fn promote(func: &mut Function) -> bool {
    if func.returns_twice {
        return false;
    }
    let mut locals = survey::survey(func);
    if split::expand_bulk_accesses(func, &mut locals) {
        locals = survey::survey(func);
    }
    let variables = split::split(func, &locals);
    !variables.is_empty() && ssa::rename(func, &variables)
}
