//! Plans and rewrites of ASIF.

pub mod memory;
pub mod scalar;
pub mod tune;
pub mod vector;
