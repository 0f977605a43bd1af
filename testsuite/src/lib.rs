//! Test programs, a generator of more, and the benchmark. It knows Asterix only as a binary.

pub mod abi;
pub mod bench;
pub mod compare;
pub mod csmith;
pub mod launcher;
pub mod nests;
pub mod process;
pub mod programs;
pub mod real;
mod system;
