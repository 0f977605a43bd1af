//! Plans and rewrites of ASIF.

pub mod memory;
mod pipeline;
pub mod scalar;
pub mod tune;
pub mod vector;

pub use pipeline::{Options, PASSES, Parallel, Plan, optimize};
