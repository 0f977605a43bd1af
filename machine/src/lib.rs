//! What the compiler, its simulators and built programs have to agree on about machines.
//!
//! [`cache`], [`schedule`], [`sharing`] and [`topology`] need no library and no floating point, since they are linked
//! into built programs. The feature `described` adds [`Machine`], which is detected, calibrated or read from a file.

#![cfg_attr(not(any(test, feature = "described")), no_std)]

pub mod cache;
#[cfg(feature = "described")]
mod described;
pub mod schedule;
pub mod sharing;
pub mod topology;

#[cfg(feature = "described")]
pub use described::{
    Accelerator, Allowance, CacheLevel, Costs, Error, MAX_CACHES, Machine, Memory, Network, Storage, Threads,
    Topology,
};
