//! Loops, their subscripts and their dependences.

mod carried;
mod extreme;
mod flow;

pub use carried::{Carried, CarriedKind, Recurrence, carried, classify_each, identity};
pub use extreme::Contest;
pub use flow::{Edge, Flow, Use};
