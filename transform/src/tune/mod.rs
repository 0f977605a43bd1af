//! Shaping loops and branches for the processor: if-conversion, unrolling, strength reduction.

mod bits;
mod counters;
mod iterations;
mod products;
mod searches;
mod select;
mod strength;
#[cfg(test)]
mod tests;
mod unroll;
mod unroll_fully;

pub use bits::skip_idle_bits;
pub use iterations::{copyable_size, iteration};
pub use searches::branch_in_searches;
pub use select::convert_ifs;
pub use strength::reduce_strength;
pub use unroll::unroll;
pub use unroll_fully::{unroll_bounded, unroll_fully};
