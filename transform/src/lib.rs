//! Plans and rewrites of ASIF (Transgraph and Paragraph, in the papers). [`optimize`] runs them all.

mod counted;
mod counters;
mod distribute;
mod enable;
mod huge_pages;
mod instrument;
mod materialize;
mod memory;
mod parallel;
mod pipeline;
mod plan;
mod portable;
mod restrict;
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

pub use distribute::Distribution;
pub use instrument::{Recorder, instrument};
pub use pipeline::{
    Backend, Options, PASSES, Parallel, TunedTiles, optimize, optimize_for, optimize_for_ranks,
};
pub use plan::{LoopReport, Plan, TaskReport, Verdict};
pub use portable::Omission;
pub use restructure::Tiling;
pub use scalar::canonicalize;
