//! Where workers run (TOPMAP, in the papers).
//!
//! The virtual topology is a line of workers. Each gets the same part of every loop's range, so those that share data
//! are neighbours on it. A [`Mapping`] chooses processors for the line, and lays it along the machine's tree.

mod mapping;
mod quota;
mod system;

pub use mapping::{Mapping, nearest_first, seat};
pub use quota::quota;
pub use system::{ReadFile, describe, has_several_nodes, members};

/// Of one process.
pub const MAX_THREADS: usize = 256;

/// The speed of the fastest processor.
pub const FULL_SPEED: u16 = 256;

/// A hardware thread, and the numbers of what it is part of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Processor {
    pub id: u16,
    pub package: u16,
    pub node: u16,
    /// The last-level cache.
    pub cache: u16,
    /// The cores that share a second-level cache.
    pub cluster: u16,
    pub core: u16,
    pub speed: u16,
    /// For each level of the path, its part's position among those in the part above.
    ordinals: [u16; LEVELS],
}

const LEVELS: usize = 6;

impl Processor {
    /// A core of its own, on a machine with one of all else.
    pub const fn plain(id: u16) -> Processor {
        Processor {
            id,
            package: 0,
            node: 0,
            cache: 0,
            cluster: id,
            core: id,
            speed: FULL_SPEED,
            ordinals: [0; _],
        }
    }

    fn path(&self) -> [u16; LEVELS] {
        [self.package, self.node, self.cache, self.cluster, self.core, self.id]
    }

    /// How many levels up the two meet: 1 within a core, and 6 across packages.
    pub fn distance(&self, other: &Processor) -> u8 {
        (LEVELS - self.path().into_iter().zip(other.path()).take_while(|(a, b)| a == b).count()) as u8
    }
}
