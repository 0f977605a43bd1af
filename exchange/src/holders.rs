//! For each byte of one allocation, the ranks that have its current value.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use crate::{Bytes, Rank};

/// One bit for each rank.
pub(crate) type Ranks = u128;

/// Nothing has written the byte since it was allocated, so the zero in a fresh copy will do on any rank.
pub(crate) const BLANK: Ranks = 0;
pub(crate) const HOME: Ranks = only(0);

pub(crate) const fn only(rank: Rank) -> Ranks {
    1 << rank
}

/// By the first address of each run of bytes. Neighbours differ.
#[derive(Clone)]
pub(crate) struct Holders(BTreeMap<u64, Ranks>);

impl Holders {
    pub fn new(start: u64, ranks: Ranks) -> Holders {
        Holders([(start, ranks)].into())
    }

    pub fn is_home(&self) -> bool {
        self.0.values().all(|&ranks| ranks == HOME)
    }

    fn at(&self, address: u64) -> Option<Ranks> {
        self.0.range(..=address).next_back().map(|(_, &ranks)| ranks)
    }

    pub fn runs(&self, bytes: &Bytes) -> impl Iterator<Item = (Bytes, Ranks)> {
        let mut later = self.0.range(bytes.start + 1..bytes.end.max(bytes.start + 1));
        let (end, mut next) = (bytes.end, self.at(bytes.start).map(|ranks| (bytes.start, ranks)));
        core::iter::from_fn(move || {
            let (start, ranks) = next.filter(|&(start, _)| start < end)?;
            next = later.next().map(|(&start, &ranks)| (start, ranks));
            Some((start..next.map_or(end, |next| next.0), ranks))
        })
    }

    /// `limit` is the end of the allocation.
    pub fn update(&mut self, bytes: &Bytes, limit: u64, change: impl Fn(Ranks) -> Ranks) {
        let mut runs: Vec<_> = self.runs(bytes).map(|(run, ranks)| (run.start, change(ranks))).collect();
        runs.extend(self.at(bytes.end).filter(|_| bytes.end < limit).map(|ranks| (bytes.end, ranks)));
        let mut before = bytes.start.checked_sub(1).and_then(|address| self.at(address));
        for (start, ranks) in runs {
            if before.replace(ranks) == Some(ranks) {
                self.0.remove(&start);
            } else {
                self.0.insert(start, ranks);
            }
        }
    }
}
