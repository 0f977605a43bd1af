//! The flags that compiled code passes to the runtime, and so to the simulator.

/// Of a touch or a need: the bytes may be written.
pub const WRITES: u64 = 1;
/// Of a touch or a need: the bounds mean nothing. A touch is then of the base's allocation, and a need of its classes.
pub const ANYWHERE: u64 = 2;
/// A touch has the number of its access above this many bits.
pub const ACCESS_SHIFT: u32 = 8;

/// Of the launch: some loop may go to other ranks.
pub const HAS_WORK: u64 = 1;
/// Of the launch: the program may survive a signal, so that rank 0 alone is to act on it.
pub const HANDLES_SIGNALS: u64 = 2;

/// Of an offer: iterations may differ much in their work.
pub const UNEVEN: u64 = 1;
/// An offer has the number of touches that each iteration reports above this many bits.
pub const INSPECTED_SHIFT: u32 = 8;
