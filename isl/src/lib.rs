//! The part of isl, the integer set library, that Asterix uses. gcc depends on it, so it is loaded at run time.
//!
//! isl answers a failure with a null pointer, and passes a null argument on to its result. So the operations
//! here cannot fail, and only a question, such as [`Set::is_empty`], says that a [`Context`] has given up.

mod api;
mod ast;
mod context;
mod map;
mod schedule;
mod set;
#[cfg(test)]
mod tests;

pub use api::Missing;
pub use ast::{Ast, Expr, Operator};
pub use context::{Context, GaveUp};
pub use map::Map;
pub use schedule::Affine;
pub use set::{Parameters, Set};
