//! When a loop is worth sharing, and how finely it is cut. The runtime acts on this, and the forecast expects it.

/// Cycles below which sharing does not pay, even with the workers awake.
pub const BREAK_EVEN: u64 = 16_000;
/// The workers are roused for loops that take this many times what that costs, singly or in sum.
pub const PAYBACK: u64 = 6;
/// The cycles that a piece should take at least.
const GRAIN: u64 = BREAK_EVEN / 2;
/// Enough to even out a triangular loop, or a core that is slowed by another process.
const PIECES_PER_THREAD: u64 = 32;

/// Where it can be, the result is a multiple of `threads`: then the shares are equal, and the same each time.
#[inline]
pub fn pieces(cycles: u64, limit: u32, threads: u32) -> u32 {
    let wanted = (cycles / GRAIN).min(PIECES_PER_THREAD * u64::from(threads)) as u32;
    if wanted >= limit || wanted < threads { wanted.min(limit) } else { wanted - wanted % threads }
}
