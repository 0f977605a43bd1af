//! Loops whose number of iterations is known when they start, and the variables that follow their index.

mod bounds;
mod convert;
mod induction;
#[cfg(test)]
mod tests;

pub use convert::count_loops;
pub use induction::close_inductions;
