//! Loops that end by a test. When the steps run out, the gaps in its comparisons say how far the end still is.

use super::code::Nest;
use super::control::Flow;
use super::counted::MIN_STEPS;
use super::{Guess, Simulator, compute};

/// A loop that doubles or halves something ends within this many iterations.
const PATIENCE: u64 = 48;
/// The iterations that a loop gets to end by itself after the jump, and then by force.
const GRACE: u64 = 3;
/// A gap closes steadily if its pace stays within this factor.
const STEADY: f64 = 1.6;

/// For each comparison its test and its gap, after some iteration. Input that is left to read is a gap with no test.
#[derive(Default)]
struct Gaps {
    at: u64,
    gaps: Vec<(Option<usize>, f64)>,
}

impl<'a> Simulator<'a> {
    pub(super) fn uncounted(&mut self, nest: &'a Nest<'a>, limit: i64) -> Flow {
        let limit = if self.is_overdrawn() { self.steps } else { limit.max(self.steps + MIN_STEPS) };
        self.pass(&nest.inputs);
        self.bind(&nest.blocks[0].params);
        let flow = self.turn(nest, self.steps + (limit - self.steps) / 6);
        if flow != Flow::Yield {
            return flow;
        }
        let (mark, pace, mut merged) = (self.mark(), self.pace(&nest.counters, 1), 0);
        let (mut older, mut newer, mut done) = (Gaps::default(), self.gaps(nest, 1), 1);
        let (test, left) = loop {
            let flow = self.turn(nest, self.steps + (limit - self.steps) / 6);
            if flow != Flow::Yield {
                return flow;
            }
            self.ledger.tidy(mark.ledger, &mut merged);
            done += 1;
            if done >= 2 * newer.at {
                older = std::mem::replace(&mut newer, self.gaps(nest, done));
            } else if 2 * done >= 3 * newer.at
                && self.steps + (limit - self.steps) / 8 >= limit - MIN_STEPS / 8
            {
                if let Some(end) = nearest_end(&older, &newer, &self.gaps(nest, done)) {
                    break end;
                } else if done >= PATIENCE || self.is_overdrawn() {
                    self.assume_here(nest.inst.span, Guess::NoEndInSight);
                    break (nest.tests.first().map(|test| test.site), done);
                }
            }
        };
        self.repeat_iterations(mark, left as f64 / (done - 1) as f64);
        self.jump(&nest.counters, &pace, done, left);
        if test.is_none() {
            self.library.files.exhaust();
        }
        for attempt in 0..2 * GRACE {
            self.forced = test.filter(|_| attempt >= GRACE);
            let flow = self.turn(nest, self.steps);
            if flow != Flow::Yield {
                return flow;
            }
        }
        // No test is known to leave, so the results are made up.
        self.passing.clear();
        Flow::Yield
    }

    fn turn(&mut self, nest: &'a Nest<'a>, limit: i64) -> Flow {
        self.ledger.pending.iterations += 1.0;
        let flow = self.block(&nest.blocks[0], limit);
        if flow == Flow::Yield {
            self.bind(&nest.blocks[0].params);
        }
        flow
    }

    fn gaps(&self, nest: &Nest, at: u64) -> Gaps {
        let compared = nest.tests.iter().flat_map(|test| {
            let gap = |&(ty, a, b): &(_, usize, usize)| {
                compute::distance(ty, self.slots[a].bits, self.slots[b].bits)
            };
            test.compared.iter().map(move |compared| (Some(test.site), gap(compared)))
        });
        Gaps { at, gaps: compared.chain([(None, self.library.files.unread() as f64)]).collect() }
    }
}

/// The test whose gap will close first, and the whole iterations before it does.
fn nearest_end(first: &Gaps, second: &Gaps, third: &Gaps) -> Option<(Option<usize>, u64)> {
    let ends = first.gaps.iter().zip(&second.gaps).zip(&third.gaps).filter_map(
        |((&(test, a), &(_, b)), &(_, c))| {
            let (early, late) =
                ((b - a) / (second.at - first.at) as f64, (c - b) / (third.at - second.at) as f64);
            let left = -c / ((c - a) / (third.at - first.at) as f64);
            ((1.0 / STEADY..=STEADY).contains(&(early / late)) && left >= 0.0)
                .then_some((test, (left as u64).saturating_sub(1)))
        },
    );
    ends.min_by_key(|&(_, left)| left)
}
