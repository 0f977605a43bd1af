//! How long the windows are, and whether the pipeline is worth threads. Both come from timing the lead's firings.

use super::flow::MAX_STAGES;

/// A window takes about this many cycles through all stages: enough to hide the handover, too few to delay output.
const WINDOW_CYCLES: u64 = 200_000;
/// Times for one iteration have this many bits after the point.
const FRACTION: u32 = 4;
/// With less pure work in an iteration, moving its values between cores costs more than it saves.
const MIN_PURE: u64 = 12 << FRACTION;

pub struct Pace {
    /// The cycles of one iteration in each stage, as a running mean.
    cycles: [u64; MAX_STAGES],
    length: u64,
    longest: u64,
}

impl Pace {
    /// `estimate` is the compiler's, for one iteration. It may be far too low, so windows start short.
    pub fn new(estimate: u64, longest: u64) -> Pace {
        Pace { cycles: [0; MAX_STAGES], length: (WINDOW_CYCLES / 256 / estimate.max(1)).max(1), longest }
    }

    pub fn record(&mut self, stage: usize, cycles: u64, iterations: u64) {
        if let Some(each) = (cycles.min(1 << 50) << FRACTION).checked_div(iterations) {
            let mean = &mut self.cycles[stage];
            *mean = if *mean == 0 { each } else { mean.midpoint(each) };
        }
    }

    /// The length of the next window.
    pub fn next(&mut self) -> u64 {
        let fitting = (WINDOW_CYCLES << FRACTION).checked_div(self.cycles.iter().sum());
        self.length =
            fitting.map_or(self.length, |fitting| fitting.min(4 * self.length)).clamp(1, self.longest);
        self.length
    }

    pub fn cycles_of(&self, iterations: u64) -> u64 {
        iterations.saturating_mul(self.cycles.iter().sum()) >> FRACTION
    }

    pub fn is_worth_sharing(&self) -> bool {
        let of_stages = |first: usize| self.cycles[first..].iter().step_by(2).sum::<u64>();
        of_stages(1) >= MIN_PURE.max(of_stages(0) / 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_grow_slowly_and_shrink_at_once() {
        let mut pace = Pace::new(100, 500);
        assert_eq!(pace.next(), 7);
        pace.record(1, 700, 7);
        assert_eq!([pace.next(), pace.next(), pace.next(), pace.next()], [28, 112, 448, 500]);
        pace.record(1, 500_000_000, 500);
        assert_eq!(pace.next(), 1);
    }

    #[test]
    fn serial_stages_that_dominate_are_not_worth_threads() {
        let mut pace = Pace::new(100, 500);
        pace.record(1, 10_000, 100);
        assert!(pace.is_worth_sharing());
        pace.record(2, 30_000, 100);
        assert!(!pace.is_worth_sharing());
    }
}
