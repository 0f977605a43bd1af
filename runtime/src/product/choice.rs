//! Which implementation of the kernel a thread uses under `rr`, `met` and `eft`. All give the same bits.
//!
//! The widest vectors are not the fastest on every core. `rr` takes each width in turn; the others time each on a few
//! rows, now and then, and keep to the fastest.

use core::ops::Range;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use asterix_machine::schedule::Policy;

use super::{ROW_GRANULE, Width};

/// The blocks between two rounds of trials.
const PERIOD: usize = 128;

/// What one thread has learnt.
#[derive(Default)]
pub struct Choice {
    turn: AtomicU32,
    /// For each width, the time of a unit of work; zero before its first trial.
    costs: [AtomicU32; Width::ALL.len()],
}

impl Choice {
    /// Has all the rows done, by calls of `multiply` that give the time of a unit of work.
    pub fn run(
        &self,
        policy: Policy,
        widths: &[Width],
        mut rows: Range<i64>,
        multiply: impl Fn(Width, Range<i64>) -> u32,
    ) {
        let cost = |width: Width| &self.costs[width as usize - 1];
        while !rows.is_empty() {
            let turn = self.turn.fetch_add(1, Relaxed) as usize;
            let Some(&width) = widths.get(turn % PERIOD).filter(|_| policy != Policy::RoundRobin) else {
                let fastest = widths.iter().rev().min_by_key(|&&width| cost(width).load(Relaxed));
                let width =
                    fastest.filter(|_| policy != Policy::RoundRobin).unwrap_or(&widths[turn % widths.len()]);
                multiply(*width, rows);
                return;
            };
            let end = rows.end.min(rows.start + ROW_GRANULE);
            let (old, seen) = (cost(width).load(Relaxed), multiply(width, rows.start..end));
            cost(width).store(if old == 0 { seen } else { old.midpoint(seen) }, Relaxed);
            rows.start = end;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// The rows of ten blocks that each width gets, on a core whose middle width is the fastest.
    fn rows_by_width(policy: Policy) -> [i64; 3] {
        let (choice, done) = (Choice::default(), RefCell::new([0; 3]));
        for _ in 0..10 {
            choice.run(policy, &Width::ALL, 0..100, |width, rows| {
                done.borrow_mut()[width as usize - 1] += rows.end - rows.start;
                [40, 10, 15][width as usize - 1]
            });
        }
        done.into_inner()
    }

    #[test]
    fn the_fastest_is_learnt_but_round_robin_takes_all() {
        assert_eq!(rows_by_width(Policy::EarliestFinish), [24, 952, 24]);
        assert_eq!(rows_by_width(Policy::MinimumExecution), [24, 952, 24]);
        assert_eq!(rows_by_width(Policy::RoundRobin), [400, 300, 300]);
    }
}
