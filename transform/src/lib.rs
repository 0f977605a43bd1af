//! Plans and rewrites of ASIF (Transgraph and Paragraph, in the papers). [`optimize`] runs them all.

mod counted;
mod materialize;
pub mod memory;
mod parallel;
mod pipeline;
mod plan;
pub mod scalar;
#[cfg(test)]
mod testing;
pub mod tune;
pub mod vector;

pub use pipeline::{Options, PASSES, Parallel, optimize};
pub use plan::{LoopReport, Plan, Verdict};
