//! Shaping loops and branches for the processor: if-conversion, unrolling, strength reduction.

mod select;
mod strength;
mod unroll;

pub use select::convert_ifs;
pub use strength::reduce_strength;
pub use unroll::{unroll, unroll_fully};
