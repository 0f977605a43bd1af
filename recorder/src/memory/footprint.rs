//! The addresses that each epoch reads and writes, as merged ranges.

use alloc::vec::Vec;

use crate::format::Numbers;

/// An epoch keeps so many ranges. Beyond that, the nearest are merged across their gaps.
const MAX_RANGES: usize = 24;
/// So many wait before they are merged.
const MAX_WAITING: usize = 2048;
const GROWING: usize = 64;
/// A range grows over a gap of this size at once: the fields of an array of structs make one range.
const SMALL_GAP: u64 = 256;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Range {
    is_written: bool,
    start: u64,
    end: u64,
}

pub struct Footprint {
    /// Those of all epochs, in order.
    ranges: Vec<Range>,
    /// Where those of the current epoch begin.
    first: usize,
    /// What each site is extending.
    growing: [Range; GROWING],
    /// Grows once the epoch has proved scattered, so that its accesses need not all wait.
    gap: u64,
}

impl Footprint {
    pub fn new() -> Footprint {
        Footprint { ranges: Vec::new(), first: 0, growing: [Range::default(); GROWING], gap: SMALL_GAP }
    }

    #[inline(always)]
    pub fn add(&mut self, site: u16, is_written: bool, start: u64, bytes: u64) {
        let (slot, end) = ((2 * usize::from(site) + usize::from(is_written)) % GROWING, start + bytes);
        let range = &mut self.growing[slot];
        if start <= range.end + self.gap && range.start <= end + self.gap && range.end != 0 {
            (range.start, range.end) = (range.start.min(start), range.end.max(end));
        } else {
            self.replace(slot, Range { is_written, start, end });
        }
    }

    #[inline(never)]
    fn replace(&mut self, slot: usize, range: Range) {
        let old = core::mem::replace(&mut self.growing[slot], range);
        self.ranges.extend((old.end != 0).then_some(old));
        if self.ranges.len() - self.first > MAX_WAITING {
            self.gap = self.gap.max(self.merge());
        }
    }

    /// Gives the largest gap that it had to close.
    fn merge(&mut self) -> u64 {
        let mut own = self.ranges.split_off(self.first);
        own.sort_unstable();
        let gap_between = |a: &Range, b: &Range| {
            if a.is_written == b.is_written { b.start.saturating_sub(a.end) } else { u64::MAX }
        };
        let close = |own: &mut Vec<Range>, gap: u64| {
            own.dedup_by(|next, kept| {
                let is_near = gap_between(kept, next) <= gap;
                kept.end = if is_near { kept.end.max(next.end) } else { kept.end };
                is_near
            })
        };
        close(&mut own, 0);
        let mut gap = 0;
        if own.len() > MAX_RANGES {
            let mut gaps: Vec<u64> = own.windows(2).map(|pair| gap_between(&pair[0], &pair[1])).collect();
            gap = *gaps.select_nth_unstable(own.len() - MAX_RANGES - 1).1;
            close(&mut own, gap);
        }
        self.ranges.extend(own);
        gap
    }

    /// Merges all from this position on, which belong to the current epoch.
    pub fn settle(&mut self, first: usize) {
        let growing = core::mem::replace(&mut self.growing, [Range::default(); GROWING]);
        self.ranges.extend(growing.into_iter().filter(|range| range.end != 0));
        self.first = first;
        self.merge();
    }

    /// Starts an epoch after a settled one, and gives its position.
    pub fn begin(&mut self) -> usize {
        (self.first, self.gap) = (self.ranges.len(), SMALL_GAP);
        self.first
    }

    pub fn write(&self, numbers: &mut Numbers, first: usize, end: Option<usize>) {
        let ranges = &self.ranges[first..end.unwrap_or(self.ranges.len())];
        numbers.table(
            ranges.iter().map(|range| [range.is_written.into(), range.start, range.end - range.start]),
        );
    }
}
