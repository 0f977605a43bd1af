//! The frame of a profile: a sequence of records, each with a header and a checksum. A run is a sequence of numbers.

use alloc::vec::Vec;

pub const MAGIC: &[u8; 8] = b"AXPROFIL";
pub const VERSION: u8 = 1;
/// The magic, the version, the kind, and the length of the contents.
pub const HEADER_BYTES: usize = 18;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Record {
    /// What was instrumented, as compressed JSON.
    Program = 1,
    Run = 2,
    CompressedRun = 3,
}

/// What a later access does to memory that an earlier iteration has used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hazard {
    /// Reads what it wrote.
    Flow,
    /// Overwrites what it read.
    Anti,
    /// Overwrites what it wrote.
    Output,
}

/// Larger distances between iterations are recorded as this.
pub const FAR: u64 = 4096;
/// A call or loop of less work, in operations, is no epoch of its own.
pub const MIN_EPOCH: u64 = 1000;
/// The first-level cache of the timeline.
pub const CACHE_BYTES: usize = 32 << 10;

pub fn record(kind: Record, contents: &[u8]) -> Vec<u8> {
    let mut bytes =
        [&MAGIC[..], &[VERSION, kind as u8], &(contents.len() as u64).to_le_bytes(), contents].concat();
    bytes.extend(checksum(&bytes).to_le_bytes());
    bytes
}

/// FNV-1a.
pub fn checksum(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// Numbers in LEB128.
#[derive(Default)]
pub(crate) struct Numbers(pub Vec<u8>);

impl Numbers {
    pub fn put<const N: usize>(&mut self, numbers: [u64; N]) {
        for mut number in numbers {
            while number >= 0x80 {
                self.0.push(number as u8 | 0x80);
                number >>= 7;
            }
            self.0.push(number as u8);
        }
    }

    /// The count, and then each row.
    pub fn table<const N: usize>(&mut self, rows: impl Iterator<Item = [u64; N]> + Clone) {
        self.put([rows.clone().count() as u64]);
        rows.for_each(|row| self.put(row));
    }
}
