//! What the runtime learns about one recursion: whether to fork at all, and down to which level.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, AtomicU64};

/// Cycles below which a whole recursion is not worth sharing, even with the workers awake.
const BREAK_EVEN: u64 = 50_000;
/// The workers are roused for recursions that take this many times what that costs, singly or in sum.
const PAYBACK: u64 = 6;
/// After a row of small calls, this fraction of their number runs without a look at the clock, up to a limit.
const BACKOFF: u64 = 8;
const MAX_SKIPPED: u64 = 20_000;
/// Leaves should take between so many cycles.
const SHORT_LEAF: u64 = 12_000;
const LONG_LEAF: u64 = 600_000;
/// The leaves over which a thread takes the average.
const WINDOW: u32 = 32;
/// The levels beyond one leaf for each thread: at least, at first, and after a small call.
const LEAST_LEVELS: u32 = 2;
const FIRST_LEVELS: u32 = 9;
const TRIAL_LEVELS: u32 = 6;
/// A race costs about one run, so only runs of fewer cycles have one.
const LONGEST_RACE: u64 = 30_000_000;

/// Compiled code gives each fork in the outermost call of a recursion 64 bytes for this. Races can only spoil a
/// prediction, so all accesses are relaxed.
#[derive(Default)]
#[repr(C)]
pub struct RecursionSite {
    /// Compiled code counts this down, and forks only when it finds it below one.
    countdown: AtomicI64,
    /// Set by the compiler for `--parallel always`.
    always: AtomicBool,
    /// Tasks from this level on are leaves; zero before the first run.
    limit: AtomicU32,
    /// The cycles of the last run that was measured.
    last: AtomicU64,
    /// The cycles of worthwhile runs since the workers last came.
    unshared: AtomicU64,
    /// The calls since the last worthwhile one.
    small_calls: AtomicU64,
    /// The cycles of the inspection before this run.
    toll: AtomicU64,
    /// The calls that went by after the last inspection that failed or did not pay.
    rest: AtomicU64,
    /// The next run is a race: one thread tries to keep up with the last run's time. And whether it has failed to.
    is_racing: AtomicBool,
    threads_have_won: AtomicBool,
}

const _: () = assert!(size_of::<RecursionSite>() <= 64 && align_of::<RecursionSite>() <= 8);

/// One thread's latest leaves.
#[derive(Default)]
pub struct Leaves {
    count: AtomicU32,
    cycles: AtomicU64,
}

impl RecursionSite {
    pub(super) fn is_forced(&self) -> bool {
        self.always.load(Relaxed)
    }

    pub(super) fn limit(&self) -> u32 {
        self.limit.load(Relaxed)
    }

    /// Starts a run, and gives the cycles for which it has to last before the workers are called.
    pub(super) fn begin(&self, threads: u32, rousing_cost: u64) -> u64 {
        let (last, price) = (self.last.load(Relaxed), rousing_cost * PAYBACK);
        if self.is_racing.load(Relaxed) {
            return self.toll.load(Relaxed) + last * 2 / 3;
        } else if last >= BREAK_EVEN {
            return price.saturating_sub(self.unshared.load(Relaxed).saturating_add(last));
        }
        let levels = if self.limit() == 0 { FIRST_LEVELS } else { TRIAL_LEVELS };
        self.limit.store(levels_for(threads) + levels, Relaxed);
        price.max(BREAK_EVEN)
    }

    /// Ends a run that took `cycles` on so many threads.
    pub(super) fn end(&self, cycles: u64, sharers: u32) {
        let whole = cycles.saturating_mul(sharers.min(2).into());
        let (last, toll) = (self.last.swap(whole, Relaxed), self.toll.swap(0, Relaxed));
        if !self.survives_race(last, whole, sharers) || toll > whole.saturating_sub(cycles) {
            return self.rest();
        }
        if whole < BREAK_EVEN {
            return self.back_off();
        }
        let unshared = if sharers > 1 { 0 } else { self.unshared.load(Relaxed).saturating_add(whole) };
        self.unshared.store(unshared, Relaxed);
        self.small_calls.store(0, Relaxed);
        self.countdown.store(0, Relaxed);
    }

    /// A light walk over nodes gains nothing from threads whose caches are far apart, and slows the code after it. So
    /// two like runs are followed by a race, which threads have to win by a third.
    fn survives_race(&self, last: u64, whole: u64, sharers: u32) -> bool {
        if self.is_racing.swap(false, Relaxed) {
            self.threads_have_won.store(sharers > 1, Relaxed);
            // A much shorter run had less to do.
            let survives = sharers > 1 || whole < last / 4;
            self.rest.fetch_max(if survives { 0 } else { BACKOFF }, Relaxed);
            return survives;
        }
        let is_due = sharers > 1 && whole < LONGEST_RACE && whole.abs_diff(last) < last / 2;
        self.is_racing.store(is_due && !self.threads_have_won.load(Relaxed), Relaxed);
        true
    }

    pub(super) fn inspected(&self, holds: bool, cycles: u64) {
        if holds { self.toll.store(cycles, Relaxed) } else { self.rest() }
    }

    /// An inspection may cost far more than the call, so this grows much faster than `back_off`.
    fn rest(&self) {
        let calls = (self.rest.load(Relaxed) + 1).min(1 << 40) * BACKOFF;
        self.rest.store(calls, Relaxed);
        self.countdown.store(calls as i64, Relaxed);
    }

    /// Lets ever more calls go by without a fork.
    pub(super) fn back_off(&self) {
        let calls = self.small_calls.load(Relaxed);
        let skipped = (calls / BACKOFF).min(MAX_SKIPPED);
        self.small_calls.store(calls.saturating_add(skipped + 1), Relaxed);
        self.countdown.store(skipped as i64, Relaxed);
    }

    /// Moves the limit in the light of a leaf at this level.
    pub(super) fn record_leaf(&self, leaves: &Leaves, level: u32, cycles: u64, threads: u32) {
        let (limit, mut count) = (self.limit(), leaves.count.load(Relaxed) + 1);
        let mut sum = leaves.cycles.load(Relaxed).saturating_add(cycles);
        if cycles > LONG_LEAF && limit < level + 2 {
            self.limit.store(level + 2, Relaxed);
        }
        if count == WINDOW {
            if sum < SHORT_LEAF * u64::from(WINDOW) && limit > levels_for(threads) + LEAST_LEVELS {
                self.limit.store(limit - 1, Relaxed);
            }
            (count, sum) = (0, 0);
        }
        leaves.count.store(count, Relaxed);
        leaves.cycles.store(sum, Relaxed);
    }
}

/// The halvings that make so many parts.
pub fn levels_for(parts: u32) -> u32 {
    parts.next_power_of_two().ilog2()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_calls_are_seldom_measured_and_a_large_one_is_not_long_missed() {
        let (site, mut measured) = (RecursionSite::default(), Vec::new());
        for call in 0..1_000_000 {
            if site.countdown.fetch_sub(1, Relaxed) < 1 {
                site.begin(2, 0);
                site.end(500, 1);
                measured.push(call);
            }
        }
        assert!(measured.len() < 200, "{} calls were measured", measured.len());
        assert!(measured.windows(2).all(|pair| pair[1] - pair[0] <= pair[0] / 8 + 1));
    }

    #[test]
    fn inspections_go_on_only_while_they_pay() {
        let inspections = |holds, toll| {
            let site = RecursionSite::default();
            let due = (0..10_000).filter(|_| site.countdown.fetch_sub(1, Relaxed) < 1);
            let run = |_: &i32| {
                site.inspected(holds, toll);
                holds.then(|| site.end(1_000_000, 2));
            };
            due.inspect(run).count()
        };
        assert_eq!(
            [inspections(true, 500_000), inspections(true, 2_000_000), inspections(false, 9)],
            [10_000, 5, 5]
        );
    }

    #[test]
    fn a_recursion_that_threads_do_not_speed_up_is_left_alone() {
        let shared_runs = |alone| {
            let site = RecursionSite::default();
            let run = |_: &i32| {
                let is_shared = site.begin(2, 0) < alone;
                site.end(if is_shared { 1_000_000 } else { alone }, 1 + u32::from(is_shared));
                is_shared
            };
            (0..1000).filter(|_| site.countdown.fetch_sub(1, Relaxed) < 1).filter(run).count()
        };
        assert_eq!([shared_runs(1_900_000), shared_runs(1_100_000)], [1000, 6]);
    }

    #[test]
    fn runs_add_up_until_they_pay_for_the_workers() {
        let site = RecursionSite::default();
        let delays = [(); 4].map(|()| {
            let delay = site.begin(2, 50_000);
            site.end(100_000, 1);
            delay
        });
        assert_eq!(delays, [300_000, 100_000, 0, 0]);
    }

    #[test]
    fn the_limit_settles_where_leaves_have_the_right_length() {
        for whole in [1 << 20, 1 << 36] {
            let (site, leaves) = (RecursionSite::default(), Leaves::default());
            site.begin(2, 0);
            for _ in 0..1000 {
                site.record_leaf(&leaves, site.limit(), whole >> site.limit(), 2);
            }
            assert!((SHORT_LEAF..=LONG_LEAF).contains(&(whole >> site.limit())));
        }
    }
}
