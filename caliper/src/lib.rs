//! The parallelism that a program holds.
