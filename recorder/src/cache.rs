//! A set-associative cache that drops its least recently used line.

use crate::format::CACHE_BYTES;

pub const LINE_BITS: u32 = 6;
const WAYS: usize = 8;
const SETS: usize = (CACHE_BYTES >> LINE_BITS) / WAYS;

/// Each set has its most recent line first.
pub struct Cache([[u64; WAYS]; SETS]);

impl Cache {
    pub fn new() -> Cache {
        Cache([[u64::MAX; WAYS]; SETS])
    }

    /// Uses a line, and says whether that was a miss.
    #[inline(always)]
    pub fn misses(&mut self, line: u64) -> bool {
        let (set, mut displaced) = (&mut self.0[line as usize % SETS], line);
        if set[0] == line {
            return false;
        }
        for way in set {
            displaced = core::mem::replace(way, displaced);
            if displaced == line {
                return false;
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_keeps_its_most_recent_lines() {
        let misses = |lines: u64| {
            let mut cache = Cache::new();
            (0..3 * lines).filter(|at| cache.misses(at % lines * SETS as u64)).count()
        };
        assert_eq!([misses(8), misses(9)], [8, 27]);
    }
}
