//! Gives affine loop nests a better order: for caches, vectors and threads, with every value as it was.
//!
//! `regions` finds the nests, and `prepare` brings them to a form that the analysis reads. `search` proposes
//! schedules for the oracle to price, and `choose` holds the best against the nest as it is. `generate` has isl
//! write its loops, which `emit` turns into ASIF behind a guard, and `describe` puts into words.
//!
//! The new loops are ordinary ones, tagged where they are independent. The planner gives them threads and vectors.

mod choose;
mod describe;
mod emit;
mod generate;
mod prepare;
mod regions;
mod search;
#[cfg(test)]
mod tests;
mod worth;

use asterix_analysis::affine::{Guard, Region};
use asterix_analysis::loops::Condition;
use asterix_analysis::memory::Memory;
use asterix_ir::{InstId, Module, RegionId};
use asterix_isl::Missing;
use rayon::prelude::*;

use crate::{Backend, Options};
pub(crate) use describe::Restructuring;
pub use describe::Tiling;

#[derive(Debug, Default)]
pub(crate) struct Outcome {
    pub restructurings: Vec<Restructuring>,
    pub tilings: Vec<Tiling>,
    /// Set if there was a nest for isl, and no isl.
    pub missing: Option<Missing>,
}

/// Loops that follow one another, with instructions between them that may go first.
#[derive(Clone)]
struct Run {
    holder: RegionId,
    loops: Vec<InstId>,
    between: Vec<InstId>,
}

/// All that it takes to replace a run.
struct Rewrite {
    run: Run,
    prepared: prepare::Prepared,
    region: Region,
    code: generate::Code,
    guard: Guard,
    /// The sizes at which the new order pays.
    worthwhile: Condition,
    /// Loops around the run that are independent. Its new form would hide that.
    independent_around: Vec<InstId>,
    restructuring: Restructuring,
    /// Its tiles wait for each other, so only threads can share them, but the old loops had some that ranks could.
    is_for_one_rank: bool,
}

pub(crate) fn restructure(
    module: &mut Module,
    memory: &Memory,
    options: &Options,
    backend: Backend,
    has_ranks: bool,
) -> Outcome {
    let functions =
        module.functions.par_iter_mut().filter(|(_, func)| !func.returns_twice && !func.strict_float);
    let found: Vec<_> = functions
        .map(|(&id, func)| (id, regions::find(func, &memory.view(id), options.parallel, backend)))
        .collect();
    let mut outcome = Outcome::default();
    for (id, found) in found {
        outcome.missing = outcome.missing.or(found.missing);
        outcome.restructurings.extend(found.over_budget);
        if let Some(mut func) = module.functions.remove(&id) {
            for rewrite in &found.rewrites {
                emit::emit(module, &mut func, rewrite, options, has_ranks, &mut outcome.tilings);
            }
            if !found.rewrites.is_empty() {
                crate::scalar::clean(&mut func);
            }
            module.functions.insert(id, func);
        }
        outcome.restructurings.extend(found.rewrites.into_iter().map(|rewrite| rewrite.restructuring));
    }
    outcome
}
