//! Cost models (3PO, in the papers). They price a plan, and never say what is legal.

pub mod nest;
pub mod vector;
mod work;

pub use work::{Prices, Work};
