//! The order in which pieces are handed out.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy)]
pub enum Order {
    Ascending,
    /// A permutation of `0..count` that is computed from `key`, so that it needs no memory.
    Shuffled {
        key: u64,
        count: u32,
    },
}

impl Order {
    /// The next of the sequence of orders that the seed stands for.
    pub fn shuffled(seed: u64, count: u32) -> Order {
        static DRAWN: AtomicU64 = AtomicU64::new(0);
        Order::Shuffled { key: mix(seed).wrapping_add(mix(DRAWN.fetch_add(1, Relaxed))), count }
    }

    /// The piece that stands at `position`.
    pub fn index(self, position: u32) -> u32 {
        let Order::Shuffled { key, count } = self else { return position };
        // Permute the next power of two, and follow the cycle until it is back in range.
        let bits = count.next_power_of_two().trailing_zeros();
        let mut index = permute(position, bits, key);
        while index >= count {
            index = permute(index, bits, key);
        }
        index
    }
}

/// A bijection on numbers of `bits` bits, since each of its steps is one.
fn permute(mut value: u32, bits: u32, mut key: u64) -> u32 {
    let mask = (1 << bits) - 1;
    for _ in 0..3 {
        key = mix(key);
        value = value.wrapping_mul(key as u32 | 1).wrapping_add((key >> 32) as u32) & mask;
        value ^= value >> (bits / 2 + 1);
    }
    value
}

/// One step of the SplitMix64 generator.
pub fn mix(state: u64) -> u64 {
    let state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ state >> 31
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(key: u64, count: u32) -> Vec<u32> {
        (0..count).map(|position| Order::Shuffled { key, count }.index(position)).collect()
    }

    #[test]
    fn a_shuffle_has_every_piece_once() {
        for count in (1..130).chain([1000, 1024]) {
            let mut indices = listing(count.into(), count);
            indices.sort_unstable();
            assert!(indices.into_iter().eq(0..count), "{count} pieces");
        }
    }

    #[test]
    fn small_loops_meet_every_order() {
        for (count, orders) in [(2, 2), (3, 6)] {
            let seen: std::collections::BTreeSet<_> = (0..200).map(|key| listing(key, count)).collect();
            assert_eq!(seen.len(), orders);
        }
    }
}
