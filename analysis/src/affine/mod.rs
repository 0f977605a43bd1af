//! Affine regions: loop nests whose bounds and subscripts are linear, so that isl finds their dependences exactly.
//!
//! `extract` cuts a run of loops into statements, with `bounds` for the conditions under which each runs. `arrays`
//! recovers the dimensions of flat subscripts, and `private` finds room for scalars and scratch arrays. A [`Model`]
//! then holds the dependences, in isl's `notation`, and the [`Guard`] under which they are all that there are.
//! A [`Schedule`] is another order for the statements.

mod arrays;
mod basis;
mod bounds;
mod extract;
mod guard;
mod model;
mod notation;
mod private;
mod product;
mod region;
mod schedule;
mod split;

pub use basis::Basis;
pub use guard::{Guard, Span};
pub use model::{Direction, Embedding, Model, Refusal};
pub use notation::Notation;
pub use product::{Factor, Product, Scale};
pub use region::{Access, Array, ArrayId, Counter, Nesting, Region, Source, Statement, StatementId, Storage};
pub use schedule::{Row, Schedule, TileOrder};
