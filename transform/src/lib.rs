//! Plans and rewrites of ASIF (Transgraph and Paragraph, in the papers). [`optimize`] runs them all.

mod counted;
mod counters;
mod enable;
mod materialize;
mod memory;
mod parallel;
mod pipeline;
mod plan;
mod restructure;
mod runtime;
mod scalar;
mod speculate;
mod stages;
mod tasks;
#[cfg(test)]
mod testing;
mod tune;
mod vector;

pub use pipeline::{Options, PASSES, Parallel, TunedTiles, optimize};
pub use plan::{LoopReport, Plan, TaskReport, Verdict};
pub use restructure::Tiling;
pub use scalar::canonicalize;
