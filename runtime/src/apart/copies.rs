//! Whether a loop gains from threads if it first has to be inspected, or given copies of the arrays that it updates.

use crate::settings::Settings;
use crate::{ALWAYS, pool};

/// Below this many cycles, the preparations take longer than threads save.
const MIN_WORK: u64 = 50_000;
const MAX_COPY_BYTES: u64 = 64 << 20;
/// The work that has to come with each byte of each copy, which is cleared and merged.
const CYCLES_PER_BYTE: u64 = 2;
/// Further copies even out the threads' loads, and are made only where they cost next to nothing.
const COPIES_PER_THREAD: u64 = 4;
const CYCLES_PER_SPARE_BYTE: u64 = 32;
const COPIES_IN_TESTS: u64 = 5;

/// Into how many pieces, each with a copy of `bytes`, to cut `trips` iterations. One stands for the serial path.
/// The loop takes `work` cycles, and what prepares it takes `extra` more, which threads share too.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_copies(work: i64, extra: u64, bytes: u64, trips: u64) -> u64 {
    if bytes > MAX_COPY_BYTES {
        1
    } else if work == ALWAYS {
        trips.clamp(1, COPIES_IN_TESTS)
    } else if pool::is_taken() {
        1
    } else {
        copies(work.max(0) as u64, extra, bytes.max(1), trips, Settings::get().team(false).into())
    }
}

fn copies(work: u64, extra: u64, bytes: u64, trips: u64, threads: u64) -> u64 {
    let busy = threads.min(trips).min(work / (bytes * CYCLES_PER_BYTE));
    if work < MIN_WORK || busy < 2 || work.saturating_add(extra) / busy > work - work / 5 {
        return 1;
    }
    let spare = trips.min(work / (bytes * CYCLES_PER_SPARE_BYTE)).min(threads * COPIES_PER_THREAD);
    busy.max(spare - spare % busy)
}

#[cfg(embedded)]
core::arch::global_asm!(".hidden __asterix_copies");

#[cfg(test)]
mod tests {
    use super::copies;

    #[test]
    fn copies_are_bounded_by_threads_trips_and_work() {
        assert_eq!(copies(1 << 40, 0, 1024, 1 << 30, 8), 32);
        assert_eq!(copies(1 << 40, 0, 1024, 3, 8), 3);
        assert_eq!(copies(6 << 20, 0, 1 << 20, 1 << 20, 8), 3);
    }

    #[test]
    fn what_does_not_pay_stays_serial() {
        assert_eq!(copies(1 << 40, 0, 1024, 1 << 30, 1), 1);
        assert_eq!(copies(10_000, 0, 8, 1000, 8), 1);
        assert_eq!(copies(1 << 20, 0, 1 << 20, 1 << 20, 8), 1);
        assert_eq!([2, 4].map(|threads| copies(1 << 30, 1 << 30, 8, 1 << 20, threads)), [1, 16]);
    }
}
