//! A set-associative cache that drops its least recently used line.

pub const LINE_BITS: u32 = 6;
pub const LINE_BYTES: u64 = 1 << LINE_BITS;

/// What a way holds before its first line.
pub const EMPTY: u64 = u64::MAX;

/// `tags` holds the sets one after another, each with its most recent line first.
pub struct Cache<Tags> {
    pub tags: Tags,
}

impl<Tags: AsMut<[u64]>> Cache<Tags> {
    /// Uses a line, and says whether that was a miss. Lines of different `era`s are different lines of one set.
    #[inline(always)]
    pub fn misses(&mut self, ways: usize, line: u64, era: u64) -> bool {
        let tags = self.tags.as_mut();
        let sets = tags.len() / ways;
        let set = if sets.is_power_of_two() { line as usize & (sets - 1) } else { line as usize % sets };
        let tag = line ^ era << 40;
        let mut displaced = tag;
        for way in &mut tags[set * ways..][..ways] {
            displaced = core::mem::replace(way, displaced);
            if displaced == tag {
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
        for sets in [64, 48] {
            let misses = |lines: u64| {
                let mut cache = Cache { tags: vec![EMPTY; 8 * sets] };
                (0..3 * lines).filter(|at| cache.misses(8, at % lines * sets as u64, 0)).count()
            };
            assert_eq!([misses(8), misses(9)], [8, 27]);
        }
    }

    #[test]
    fn a_new_era_forgets() {
        let mut cache = Cache { tags: [EMPTY; 16] };
        assert_eq!([0, 0, 1, 1].map(|era| cache.misses(4, 7, era)), [true, false, true, false]);
    }
}
