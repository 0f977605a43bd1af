//! Loops as pipelines: which stages they have.

mod stages;

pub use stages::{Stage, Stages, operands, stages};
