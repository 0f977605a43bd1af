//! Profiles, and what they show (Cyclebite, TraceAtlas and LogiView, in the papers).
//!
//! A file holds a [`program`] and its runs. A [`Profile`] sums those up, and gives [`loops`], [`tasks`], [`phases`] and
//! the names that [`classify`] works on.

pub mod classify;
mod counts;
mod file;
pub mod loops;
pub mod phases;
pub mod program;
mod run;
pub mod tasks;

pub use counts::Profile;
pub use file::{Error, Recording};
pub use run::Range;
