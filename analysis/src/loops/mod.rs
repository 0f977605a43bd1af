//! Loops, their subscripts and their dependences.
//!
//! [`independence`] is the entry. It classifies the carried values (`carried`, `extreme`), reads each
//! address as a polynomial (`scope`, `access`), bounds its variables (`domain`, `interval`), and tests the
//! pairs (`overlap`, `solver`). What cannot be settled now is left as a [`Condition`] for a guard.

mod access;
mod allocation;
mod carried;
mod condition;
mod domain;
mod extreme;
mod flow;
mod independence;
mod interval;
mod overlap;
mod poly;
mod restrict;
mod scope;
mod solver;

pub use access::base_of;
pub(crate) use access::{Access, Bytes, accesses_beyond, coalesce, operands, shared_accesses};
pub(crate) use allocation::{Fresh, out_of_memory};
pub use carried::{Carried, CarriedKind, Recurrence, carried, classify_each, identity, may_reassociate};
pub use condition::Condition;
pub use domain::{Domain, Extent};
pub use extreme::Contest;
pub use flow::{Edge, Flow, Use};
pub(crate) use independence::separate;
pub use independence::{
    Cause, Check, CheckKind, Conflict, Independent, Obstacle, independence, is_independent_but_for_rounding,
};
pub(crate) use independence::{separate_unless, wrap_checks};
pub use interval::{Interval, interval, most_trips};
pub(crate) use interval::{Known, comparisons};
pub(crate) use overlap::different_fields;
pub use poly::{Atom, Poly};
pub(crate) use poly::{Monomial, gcd};
pub(crate) use restrict::Restricted;
pub use scope::{ENDLESS, Reading, Scope, Widening};
