//! Carries out a plan: guards, prunes, and at the very end the calls of the runtime.

mod apply;
mod blocks;
mod combine;
mod forks;
mod interleave;
mod outline;
mod places;
mod prune;
mod record;
mod twins;

pub(crate) use apply::{apply, widen};
pub(crate) use blocks::is_light;
pub(crate) use forks::{add_site, count_down, countdown, countdowns, is_fork, pass_handle};
pub(crate) use interleave::{Interleaving, SHORT};
pub(crate) use outline::{captures, outline, repeat_splats, splice};
pub(crate) use prune::allow_overflow;
pub(crate) use record::Record;
pub(crate) use twins::Twins;
