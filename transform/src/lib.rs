//! Plans and rewrites of ASIF (Transgraph and Paragraph, in the papers). [`optimize`] runs them all.

mod counted;
mod materialize;
mod memory;
mod parallel;
mod pipeline;
mod plan;
mod scalar;
#[cfg(test)]
mod testing;
mod tune;
mod vector;

pub use pipeline::{Options, PASSES, Parallel, optimize};
pub use plan::{LoopReport, Plan, Verdict};
pub use scalar::canonicalize;
