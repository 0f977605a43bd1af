//! Facts about ASIF programs (Graft, in the papers). Nothing here changes a program.

pub mod affine;
pub mod loops;
pub mod memory;
