//! The size of tiles in one dimension. Any positive size gives the same results.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use crate::settings::{self, Settings};

// What the compiler says of a dimension.
const SCALES_WITH_CACHE: i64 = 1;
const IS_SHARED: i64 = 2;
const IS_TUNED: i64 = 4;
const FOR_TESTS: i64 = 8;

/// The second-level cache that the compiler's sizes are for, in KiB.
const REFERENCE_CACHE: u64 = 1024;
const TILES_PER_THREAD: u64 = 3;
/// Tiles shrink to give each thread several, but not below this size.
const SMALLEST: u64 = 4;
/// Tests cut each dimension into about this many tiles.
const TILES_IN_TESTS: u64 = 4;

pub fn size(tiling: usize, dimension: usize, proposed: u64, flags: i64, length: u64) -> u64 {
    let settings = Settings::get();
    if let Some(size) = settings::tiles::size(tiling, dimension) {
        return size;
    }
    if flags & FOR_TESTS != 0 || settings.shuffle_seed.is_some() {
        let spread = settings.shuffle_seed.unwrap_or(0).wrapping_add(dimension as u64) % 3;
        return (length / (TILES_IN_TESTS + spread) + 1).min(proposed + spread);
    }
    if flags & IS_TUNED != 0 {
        return proposed;
    }
    let size = if flags & SCALES_WITH_CACHE != 0 { proposed * cache() / REFERENCE_CACHE } else { proposed };
    let threads = u64::from(settings.threads) * settings::ranks() as u64;
    let least = if flags & IS_SHARED != 0 && threads > 1 { TILES_PER_THREAD * threads } else { 1 };
    // Tiles of equal length leave no sliver at the end, and a multiple of the threads no idle one.
    let count = length.div_ceil(size.max(1)).max(least);
    let count = if least > 1 { count.next_multiple_of(threads) } else { count };
    let even = length.div_ceil(count).max(SMALLEST).max(proposed / 16);
    if even >= 64 { even.next_multiple_of(16) } else { even }
}

/// KiB of second-level cache, within the range that the sizes can follow.
fn cache() -> u64 {
    const CACHE_LEAF: u32 = 0x8000_0006;
    static KNOWN: AtomicU32 = AtomicU32::new(0);
    if KNOWN.load(Relaxed) == 0 {
        KNOWN.store((core::arch::x86_64::__cpuid(CACHE_LEAF).ecx >> 16).clamp(256, 2048), Relaxed);
    }
    KNOWN.load(Relaxed).into()
}
