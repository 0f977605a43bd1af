//! Lets other ranks take prunes and matrix products, for `--distributed`.
//!
//! ```text
//! before: prune { a[i] = b[i] }; x = a[0]
//! after:  if offer() { touch(a); touch(b); prune { at(a)[i] = at(b)[i] } } else { need(a); need(b); prune { a[i] = b[i] } }
//!         need(a[0]); x = a[0]
//! ```
//!
//! `select` picks the loops, `classes` numbers the memory that they touch, and `activity` finds the functions in which
//! that may be away from rank 0. `survey` lists what has to be inserted, while the facts about memory still hold. `edit`
//! inserts it, with `offer` and `relocate` for the loops and `slice` for values that are wanted ahead of their time.
//! `launch` gives the program its start. `symbols` is a late pass of its own.

mod activity;
mod allocations;
mod classes;
mod edit;
mod launch;
mod offer;
mod relocate;
mod select;
mod slice;
mod survey;
mod symbols;
#[cfg(test)]
mod tests;

use asterix_analysis::memory::Memory;
use asterix_ir::{LoopId, Module};

use self::activity::Activity;
use self::allocations::Allocations;
use self::classes::Classes;
use self::survey::Survey;
pub(crate) use offer::is_offered;
pub(crate) use symbols::capture_symbols;

/// What became of the parallel loops of a distributed build.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Distribution {
    /// Why the whole program runs on one rank.
    pub obstacle: Option<String>,
    /// The loops of the source that ranks may share, by the numbers under which their copies are offered.
    pub offered: Vec<Option<LoopId>>,
    /// Copies of loops that only threads share, and why.
    pub refused: Vec<(LoopId, String)>,
}

pub(crate) fn distribute(module: &mut Module, memory: &Memory) -> Distribution {
    let mut distribution = Distribution { obstacle: launch::obstacle(module), ..Distribution::default() };
    let mut statics = Vec::new();
    if distribution.obstacle.is_none() {
        let allocations = Allocations::of(module, memory);
        let loops = select::select(module, memory, &allocations, &mut distribution);
        let (classes, activity) = (Classes::of(&loops), Activity::of(module, &loops));
        statics = allocations.statics(module, &classes, &activity);
        let survey =
            Survey { module, memory, allocations: &allocations, classes: &classes, activity: &activity };
        for (id, edits) in survey.edits(loops) {
            let Some(mut func) = module.functions.remove(&id) else { continue };
            edit::apply(module, &mut func, edits);
            crate::scalar::clean(&mut func);
            module.functions.insert(id, func);
        }
    }
    launch::add_start(module, &statics, !distribution.offered.is_empty());
    distribution
}
