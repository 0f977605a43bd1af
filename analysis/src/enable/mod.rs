//! What could free a loop whose iterations are not independent as they stand.
//!
//! [`quiet`] finds the flags that switch its side effects off. [`remedies`] finds the arrays that it only tallies
//! in (`update`, `tally`, `extent`), the index arrays and pointers to inspect (`ranges`, `slice`), and the memory
//! that each iteration allocates (`fresh`).

mod extent;
mod flags;
mod fresh;
mod ranges;
mod remedy;
mod slice;
mod tally;
mod update;

pub use extent::Reach;
pub use flags::{Flag, Formula, Quiet, Silence, quiet};
pub use fresh::Makers;
pub use ranges::{Group, Inspection, Key};
pub use remedy::{Refusal, Remedies, remedies};
pub use slice::{Point, Slice};
pub use tally::{Object, Rival, Tally, Window};
pub use update::Update;
