//! Removing and moving loads and stores.
//!
//! The passes work best in the order [`forward`], [`hoist`], [`promote_stores`]: the first gives equal
//! addresses one name, and the second takes those that never change out of their loops.

mod carry;
mod forward;
mod hoist;
mod nest;
mod preheader;
mod promote;
mod readable;
#[cfg(test)]
mod tests;
mod traffic;

pub use carry::carry_stores;
pub use forward::forward;
pub use hoist::{hoist, hoist_faithfully, hoist_integers};
pub use promote::promote_stores;
