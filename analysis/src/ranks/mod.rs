//! What it takes to run a prune on another machine, and to keep serial code right afterwards.
//!
//! [`footprint`] says which bytes each iteration may touch, and [`demand`] which bytes a serial statement may.
//! `callees` finds the functions that need nothing of rank 0's memory.

mod callees;
mod demand;
mod footprint;

pub use demand::{Demand, Reach, demand};
pub use footprint::{Footprint, Touch, Unknown, footprint};

use asterix_ir::{Function, InstId, Module, Value};

use crate::loops::{Bytes, Extent, Reading, Scope};

/// The offsets from its base that an access may have, over the varying values that `over` picks.
fn offsets(scope: &Scope, bytes: &Bytes, over: &dyn Fn(Value) -> bool) -> Option<Extent> {
    let base = scope.read(bytes.base, Reading::Modular);
    let extent = bytes.domain.extent_over(scope, &(&bytes.start - &base), &(&bytes.end - &base), over)?;
    (!extent.provided.is_false()).then_some(extent)
}

/// The entry of the runtime that an instruction calls, without the common start of its name.
pub fn runtime_entry<'m>(module: &'m Module, func: &Function, inst: InstId) -> Option<&'m str> {
    module.symbols[func.callee(inst)?].name.strip_prefix("__asterix_")
}
