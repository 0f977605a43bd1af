//! The parallelism that a program holds (Caliper).
//!
//! `flatten` inlines calls, predicates conditionals and unrolls loops, and `classes` sorts the resulting
//! instructions into classes that share no dependence. The largest class bounds the parallel running time.
//! The input is ASIF before SSA promotion, where variables are still declared. It is neither changed nor run.
//! `docs/estimate.md` gives the rules.

mod assumption;
mod classes;
mod estimate;
mod flatten;
mod listing;

use asterix_ir::Module;

pub use assumption::{Assumed, Assumption};
pub use estimate::{Class, ClassKind, Estimate, Figure, Metric};

use flatten::{Effort, Flattened, flatten};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The program's arguments, without its name.
    pub args: Vec<Vec<u8>>,
    /// Two classes that both hold this many instructions stay apart.
    pub threshold: Option<u64>,
    /// Expands every iteration of a loop whose trip count is known, however long that takes.
    pub expand_fully: bool,
}

/// Tried in turn, until one fits into its budget.
const EFFORTS: [Effort; 3] = [
    Effort { coarse: false, recursion: 8, steps: 3_000_000 },
    Effort { coarse: true, recursion: 4, steps: 3_000_000 },
    Effort { coarse: true, recursion: 2, steps: 1_000_000 },
];

pub fn estimate(module: &Module, options: &Options) -> Estimate {
    flatten_within_budget(module, options, false).estimate
}

/// The flattened program, an instruction to a line, each with its class.
pub fn listing(module: &Module, options: &Options) -> String {
    flatten_within_budget(module, options, true).listing.render()
}

fn flatten_within_budget(module: &Module, options: &Options, list: bool) -> Flattened {
    let [first, rest @ ..] = EFFORTS;
    let first = if options.expand_fully { Effort { steps: u64::MAX, ..first } } else { first };
    rest.into_iter().fold(flatten(module, options, first, list), |attempt, effort| {
        if attempt.complete { attempt } else { flatten(module, options, effort, list) }
    })
}
