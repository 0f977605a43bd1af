//! Facts about ASIF programs (Graft, in the papers). Nothing here changes a program.

pub mod affine;
pub mod enable;
pub mod loops;
pub mod memory;
pub mod ranges;
pub mod ranks;
pub mod scratch;
pub mod streams;
