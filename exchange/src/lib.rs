//! Which rank holds which bytes, and what a loop has to send (the data side of Concerto, in the papers).
//!
//! Memory is named as rank 0 sees it, by allocation and address. A loop's [`Footprint`] and its [`Stripe`]s give
//! [`Needs`]. The [`Directory`] prices those as a [`Volume`], an [`Account`] decides, and the directory writes one
//! [`Order`] for each rank. The runtime carries orders out, and the oracle counts them.
//!
//! This is linked into distributed programs, so it has no floating point and needs only an allocator.

#![cfg_attr(not(test), no_std)]

extern crate alloc;

mod account;
pub mod calls;
mod directory;
mod footprint;
mod holders;
mod needs;
mod order;
mod product;
#[cfg(test)]
mod tests;

pub use account::{Account, Network};
pub use directory::{Directory, Volume};
pub use footprint::{Footprint, Line, Stripe, Touch, stripes};
pub use needs::Needs;
pub use order::{Order, Transfer};
pub use product::{Layout, Product};

/// Rank 0 runs `main`.
pub type Rank = usize;

/// Further ranks get no work.
pub const MAX_RANKS: usize = u128::BITS as usize;

/// Addresses on rank 0.
pub type Bytes = core::ops::Range<u64>;

pub fn length(bytes: &Bytes) -> usize {
    (bytes.end - bytes.start) as usize
}

/// One bit for each set of objects that loops on ranks touch. The compiler numbers the sets, modulo 64.
pub type Classes = u64;
