//! Cost models.

pub mod vector;
