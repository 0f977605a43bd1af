//! What a speculative loop tries next, from what it has gained and lost so far.
//!
//! Iterations that run as written are timed, threads of their own included. A round earns credit for the time that
//! it saves against those, and pays for the time that it loses. A site in debt runs as written for many times its
//! debt, and twice as long after each further one, so that failures cost a small and shrinking share.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU64, AtomicUsize};

/// Cycles that what is left of a loop has to take.
const WORTH_A_ROUND: u64 = 400_000;
/// Cycles of small runs after which one is timed again.
const TRIAL_PERIOD: u64 = 4_000_000;
/// A rate is taken from at least this many cycles.
const SAMPLE: u64 = 20_000;
/// Pieces grow from the first size to the second, but to some iterations at least: the first of each is slow.
const FIRST_PIECE: u64 = 400_000;
const FULL_PIECE: u64 = 16_000_000;
const FULL_LENGTH: u64 = 16;
const PAYBACK: u64 = 24;
const MAX_CREDIT: u64 = 400_000_000;
/// Failures from which a site learns, and for which it does not pay.
const LESSONS: u64 = 8;
pub const MAX_VIEWS: usize = 16;

/// How a piece ended. Compiled code has the same numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Done = 0,
    /// It was about to leave the loop, to trap, or to go outside an object; or it set `errno`.
    Refused = 1,
    /// It was about to read scratch memory that it had not written.
    Stale = 2,
    OutsideWindow = 3,
    OutsideView = 4,
    OutOfFuel = 5,
}

impl Ending {
    pub fn of(number: u64) -> Ending {
        use Ending::*;
        [Done, Refused, Stale, OutsideWindow, OutsideView, OutOfFuel]
            .get(number as usize)
            .copied()
            .unwrap_or(Refused)
    }
}

/// Compiled code gives each loop 256 zeroed bytes for this. Races can only spoil a prediction.
#[derive(Default)]
pub struct Site {
    /// Cycles for an iteration as written; zero before it is known.
    rate: AtomicU64,
    /// Predicted cycles of small runs since the last one that was timed.
    untimed: AtomicU64,
    credit: AtomicU64,
    /// Cycles to run as written before the next round.
    rest: AtomicU64,
    debts: AtomicU64,
    rounds: AtomicU64,
    /// Rounds since the last failure.
    streak: AtomicU64,
    lessons: AtomicU64,
    /// The most that a window was found to need.
    pub window_bytes: AtomicUsize,
    /// Nonzero once the padding around scratch memory is copied in.
    pub pads: AtomicU64,
    fuel_shift: AtomicU64,
    /// For each view, an address that a piece wanted to read.
    pub hints: [AtomicUsize; MAX_VIEWS],
}

const _: () = assert!(size_of::<Site>() <= 256 && align_of::<Site>() <= 8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    AsWritten {
        length: u64,
    },
    /// Pieces of at most this length.
    Round {
        length: u64,
    },
}

/// Adds to a counter, and gives the sum.
fn add(counter: &AtomicU64, more: u64) -> u64 {
    let sum = counter.load(Relaxed).saturating_add(more);
    counter.store(sum, Relaxed);
    sum
}

impl Site {
    pub fn rate(&self) -> u64 {
        self.rate.load(Relaxed)
    }

    pub fn is_worth_a_look(&self, trips: u64) -> bool {
        let predicted = trips.saturating_mul(self.rate());
        if trips < 2
            || (1..WORTH_A_ROUND).contains(&predicted) && add(&self.untimed, predicted) < TRIAL_PERIOD
        {
            return false;
        }
        self.untimed.store(0, Relaxed);
        true
    }

    /// `last` is the length of the step before, in this run of the loop, if that ran as written.
    pub fn step(&self, left: u64, last: u64, rousing_cost: u64) -> Step {
        let (rate, rest) = (self.rate(), self.rest.load(Relaxed));
        // A run may be far heavier than the one that gave the rate, so it starts with a sample.
        let doubled = last.saturating_mul(4).max(1);
        let length = match rate {
            0 => doubled,
            _ if rest > 0 => (rest / rate).max(1).min(doubled.max(FULL_PIECE / rate)),
            _ if left < 2 || left.saturating_mul(rate) < WORTH_A_ROUND.max(6 * rousing_cost) => left,
            _ => {
                let growth = 1 << (2 * self.streak.load(Relaxed).min(8));
                let length = (FIRST_PIECE / rate).max(1).saturating_mul(growth);
                return Step::Round { length: length.min((FULL_PIECE / rate).max(FULL_LENGTH)) };
            }
        };
        Step::AsWritten { length: length.min(left) }
    }

    /// A short step for a time in which threads would not pay. The rate is known.
    pub fn bide(&self, left: u64) -> Step {
        Step::AsWritten { length: (FULL_PIECE / self.rate().max(1)).clamp(1, left) }
    }

    pub fn ran_as_written(&self, length: u64, cycles: u64, was_last: bool) {
        if cycles >= SAMPLE || was_last {
            self.rate.store((cycles / length.max(1)).max(1), Relaxed);
        }
        self.rest.store(self.rest.load(Relaxed).saturating_sub(cycles), Relaxed);
    }

    /// A round has taken `cycles` to commit `length` iterations.
    pub fn ran_round(&self, length: u64, cycles: u64, failed: bool, taught: bool) {
        let rounds = add(&self.rounds, 1);
        self.streak.store(if failed { 0 } else { self.streak.load(Relaxed) + 1 }, Relaxed);
        // The first round pays for fresh pages and for starting the workers.
        let is_free = if failed { taught && add(&self.lessons, 1) <= LESSONS } else { rounds == 1 };
        let earned = self.credit.load(Relaxed).saturating_add(length.saturating_mul(self.rate()));
        self.credit.store(earned.saturating_sub(cycles).min(MAX_CREDIT), Relaxed);
        if cycles > earned && !is_free {
            let doublings = add(&self.debts, 1).min(16) - 1;
            add(&self.rest, (cycles - earned).saturating_mul(PAYBACK << doublings));
        } else if earned - cycles.min(earned) >= MAX_CREDIT {
            self.debts.store(0, Relaxed);
        }
        // The rate goes stale.
        if rounds >= 16 && rounds.is_power_of_two() {
            add(&self.rest, 4 * SAMPLE);
        }
    }

    /// The turns of inner loops after which a piece of this length is taken to hang.
    pub fn fuel(&self, length: u64) -> u64 {
        let turns = length.saturating_mul(self.rate()).saturating_mul(4).saturating_add(1 << 20);
        turns.saturating_mul(1 << self.fuel_shift.load(Relaxed)).min(i64::MAX as u64)
    }

    pub fn ran_out_of_fuel(&self) {
        self.fuel_shift.store((self.fuel_shift.load(Relaxed) + 1).min(6), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time of a loop over that of its serial form, where a round on two threads takes `cost` times the time of one
    /// piece, and keeps all or nothing.
    fn slowdown(trips: u64, rate: u64, cost: f64, fails: bool) -> f64 {
        let (site, mut left, mut last, mut total) = (Site::default(), trips, 0, 0);
        while left > 0 {
            match site.step(left, last, 0) {
                Step::AsWritten { length } => {
                    site.ran_as_written(length, length * rate, length == left);
                    (left, last, total) = (left - length, length, total + length * rate);
                }
                Step::Round { length } => {
                    let length = length.min(left / 2);
                    let (cycles, kept) =
                        (((length * rate) as f64 * cost) as u64, if fails { 0 } else { 2 * length });
                    site.ran_round(kept, cycles, fails, false);
                    (left, last, total) = (left - kept, 0, total + cycles);
                }
            }
        }
        total as f64 / (trips * rate) as f64
    }

    #[test]
    fn a_loop_that_gains_keeps_going() {
        assert!(slowdown(100_000, 10_000, 1.1, false) < 0.56);
        assert!(slowdown(100, 10_000_000, 1.1, false) < 0.58);
    }

    #[test]
    fn a_loop_that_fails_or_loses_stops_trying() {
        for (trips, rate) in [(100_000, 10_000), (100, 10_000_000), (10_000_000, 100)] {
            assert!(slowdown(trips, rate, 1.5, true) < 1.05);
            assert!(slowdown(trips, rate, 4.0, false) < 1.11);
        }
    }

    #[test]
    fn a_small_loop_is_seldom_timed() {
        let site = Site::default();
        site.ran_as_written(10, 1000, true);
        assert_eq!((0..8000).filter(|_| site.is_worth_a_look(10)).count(), 2);
    }
}
