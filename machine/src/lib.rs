//! What the compiler, its simulators and built programs have to agree on about machines.
//!
//! [`cache`], [`schedule`] and [`sharing`] need no library and no floating point, since they are linked into built
//! programs. The feature `described` adds [`Machine`], which is detected, calibrated or read from a file.

#![cfg_attr(not(any(test, feature = "described")), no_std)]

pub mod cache;
#[cfg(feature = "described")]
mod described;
pub mod schedule;
pub mod sharing;

#[cfg(feature = "described")]
pub use described::{Accelerator, CacheLevel, Costs, Error, MAX_CACHES, Machine, Memory, Storage, Threads};
