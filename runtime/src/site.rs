//! What the runtime learns about one loop, and how it cuts the loop in that light.
//!
//! The compiler's estimate can be far off, so a site keeps the measured cycles per estimated cycle. A loop
//! that looks large enough is shared, and measured by the caller's pieces. One that looks too small runs
//! whole and unmeasured, but for an occasional *trial*: it is cut up, and the caller runs the pieces alone
//! until the clock shows that the rest is worth sharing after all.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};

use asterix_machine::sharing::{BREAK_EVEN, PAYBACK, pieces};

use crate::queues::Profile;

/// A trial loses the parallelism of its first piece.
const TRIAL_PIECES: u32 = 16;
/// Cycles of unshared runs between trials.
const TRIAL_PERIOD: u64 = 1_000_000;
/// The compiler's estimate is taken to be at most this many times too low.
pub const DOUBT: u64 = 200;
/// `Site::rate` when the estimate is exact.
pub const EXACT: u64 = 1 << 12;

/// Compiled code gives each loop 64 zeroed bytes for this. Races between the program's threads can only
/// spoil a prediction, so all accesses are relaxed.
#[derive(Default)]
pub struct Site {
    /// Measured cycles per estimated cycle, times `EXACT`; zero before the first measurement.
    rate: AtomicU64,
    /// The estimate for the run that was last cut; zero if `cut` is bypassed.
    work: AtomicU64,
    /// Predicted cycles of unshared runs since the last measurement.
    unmeasured: AtomicU64,
    on_trial: AtomicBool,
    pub(crate) profile: Profile,
}

const _: () = assert!(size_of::<Site>() <= 64 && align_of::<Site>() <= 8);

impl Site {
    /// The number of pieces, at most `limit`, for a run with this estimate.
    pub(crate) fn cut(&self, work: u64, limit: u32, threads: u32, rousing_cost: u64) -> u32 {
        let rate = self.rate.load(Relaxed);
        let predicted = if rate == 0 { work } else { work.saturating_mul(rate) / EXACT }.max(1);
        let unmeasured = self.unmeasured.load(Relaxed).saturating_add(predicted);
        let share = predicted >= BREAK_EVEN && unmeasured >= rousing_cost * PAYBACK;
        let doubtful = rate == 0 && unmeasured.saturating_mul(DOUBT) >= BREAK_EVEN;
        if !share && !doubtful && (unmeasured < TRIAL_PERIOD || predicted >= BREAK_EVEN) {
            self.unmeasured.store(unmeasured, Relaxed);
            return 1;
        }
        self.unmeasured.store(0, Relaxed);
        self.work.store(work, Relaxed);
        self.on_trial.store(!share, Relaxed);
        if share { pieces(predicted, limit, threads) } else { TRIAL_PIECES.min(limit) }
    }

    pub(crate) fn is_on_trial(&self) -> bool {
        self.on_trial.load(Relaxed)
    }

    /// Learns that `done` of the `count` pieces of the last cut took one thread `cycles`.
    pub(crate) fn record(&self, cycles: u64, done: u32, count: u32) {
        let whole = cycles.saturating_mul(count.into()).checked_div(done.into());
        let sample = whole.and_then(|whole| whole.saturating_mul(EXACT).checked_div(self.work.load(Relaxed)));
        let Some(sample) = sample else { return };
        // Preemption and page faults only ever add time, so a rise is believed slowly.
        let rate = match self.rate.load(Relaxed) {
            0 => sample,
            old => old.midpoint(sample.min(old.saturating_mul(3))),
        };
        self.rate.store(rate.max(1), Relaxed);
    }
}

/// Whether a trial that has spent these cycles on `done` of `count` pieces should call the workers.
pub fn rest_is_worth_sharing(spent: u64, done: u32, count: u32, rousing_cost: u64) -> bool {
    let rest = spent.saturating_mul((count - done).into()).checked_div(done.into());
    count - done > 1 && rest.is_some_and(|rest| rest >= BREAK_EVEN.max(rousing_cost * PAYBACK))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often, in `runs` runs on two threads, a loop that really takes `actual` cycles is shared from the
    /// start, and how often it is put on trial.
    fn simulate(estimate: u64, actual: u64, rousing_cost: u64, runs: u32) -> (u32, u32) {
        let site = Site::default();
        let (mut shared, mut trials) = (0, 0);
        for _ in 0..runs {
            let count = site.cut(estimate, 1024, 2, rousing_cost);
            if count > 1 {
                *(if site.is_on_trial() { &mut trials } else { &mut shared }) += 1;
                site.record(actual, count, count);
            }
        }
        (shared, trials)
    }

    #[test]
    fn an_overestimated_loop_is_shared_once() {
        assert_eq!(simulate(100_000, 1_000, 0, 500), (1, 0));
    }

    #[test]
    fn an_underestimated_loop_is_shared_after_one_trial() {
        assert_eq!(simulate(1_000, 100_000, 0, 500), (499, 1));
    }

    #[test]
    fn a_small_loop_is_seldom_measured() {
        assert_eq!(simulate(1_000, 1_000, 0, 5_000), (0, 5));
    }

    #[test]
    fn sleeping_workers_are_roused_only_as_often_as_it_pays() {
        assert_eq!(simulate(20_000, 20_000, 100_000, 301), (10, 1));
    }

    #[test]
    fn pieces_grow_with_the_work_up_to_the_limit() {
        let cuts = [16_000, 100_000, u64::MAX].map(|work| Site::default().cut(work, 100, 5, 0));
        assert_eq!(cuts, [2, 10, 100]);
    }

    #[test]
    fn a_trial_calls_the_workers_when_the_rest_is_large() {
        assert!(!rest_is_worth_sharing(0, 0, 16, 0));
        assert!(!rest_is_worth_sharing(500, 1, 16, 0));
        assert!(rest_is_worth_sharing(5_000, 1, 16, 0));
        assert!(!rest_is_worth_sharing(5_000, 1, 16, 100_000));
    }
}
