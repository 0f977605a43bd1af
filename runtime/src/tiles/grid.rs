//! Which tiles of a grid are ready.
//!
//! Each row has a counter of the tiles that have ended in it, from left to right. The next one is ready when the
//! row above is past its column, and then so are all rows above. Ending a tile releases, and claiming one acquires.
//!
//! **No deadlock.** The first row that is not complete always has a tile that is ready or running, and a running
//! tile waits for nothing. So one thread can finish the grid, and no thread is needed that has claimed no tile.

use crate::board::Padded;
use crate::os::sync::AtomicU64;
use crate::os::sync::Ordering::{Acquire, Relaxed, Release};

const RUNNING: u64 = 1;

pub struct Grid<const MAX_ROWS: usize> {
    /// Twice the tiles that have ended, plus `RUNNING`.
    counters: [Padded<AtomicU64>; MAX_ROWS],
    rows: u32,
    columns: u64,
}

impl<const MAX_ROWS: usize> Grid<MAX_ROWS> {
    pub fn new(rows: u32, columns: u64) -> Self {
        assert!((1..=MAX_ROWS).contains(&(rows as usize)));
        Grid { counters: core::array::from_fn(|_| Padded(AtomicU64::new(0))), rows, columns }
    }

    pub fn rows(&self) -> u32 {
        self.rows
    }

    fn counter(&self, row: u32) -> &AtomicU64 {
        &self.counters[row as usize % MAX_ROWS].0
    }

    pub fn is_done(&self) -> bool {
        self.counter(self.rows - 1).load(Acquire) == 2 * self.columns
    }

    /// The counter of a row that has a ready tile.
    fn ready(&self, row: u32) -> Option<u64> {
        let own = self.counter(row).load(Relaxed);
        let limit = row.checked_sub(1).map_or(self.columns, |above| self.counter(above).load(Acquire) / 2);
        (own & RUNNING == 0 && own / 2 < limit).then_some(own)
    }

    pub fn is_ready(&self, row: u32) -> bool {
        self.ready(row).is_some()
    }

    /// The row and column of the ready tile in this row, which is then the caller's to run.
    pub fn claim(&self, row: u32) -> Option<(u32, u64)> {
        let own = self.ready(row)?;
        self.counter(row).compare_exchange(own, own | RUNNING, Acquire, Relaxed).ok().map(|_| (row, own / 2))
    }

    pub fn finish(&self, row: u32, column: u64) {
        self.counter(row).store(2 * (column + 1), Release);
    }
}
