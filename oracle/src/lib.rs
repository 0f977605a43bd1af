//! Cost models and simulators (3PO and Kinetics, in the papers). They price a plan, and never say what is legal.
//!
//! The compiler chooses by [`Prices`], [`nest`] and [`vector`]. A [`forecast`] runs the result through `kinetics`, with the
//! same prices of instructions. [`tasks`] schedules task graphs on a described machine.

pub mod forecast;
mod kinetics;
pub mod nest;
pub mod tasks;
pub mod vector;
mod work;

pub use work::{Prices, Work};
