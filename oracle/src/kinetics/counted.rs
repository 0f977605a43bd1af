//! Loops whose trip count is known when they start.
//!
//! One that is too long runs a prefix, which counts once and leaves data for later code. The rest is cut into equal
//! strata, and a window in each stands for all of it.

use asterix_ir::Type;

use super::assumption::GUESSED_TRIPS;
use super::code::{Nest, Step};
use super::control::Flow;
use super::{Guess, Mark, Origin, Simulator, Slot, compute};

/// A loop gets this many steps, however few are left.
pub(super) const MIN_STEPS: i64 = 400;
/// Where two windows lie in their strata: Gauss's points, which sum a cubic exactly.
const CENTRES: [f64; 2] = [0.4226, 0.5774];
/// A grid has empty and partial tiles in no simple order.
const WINDOWS_OF_TILES: u64 = 16;
/// A parallel loop with no more parts than this runs each, since the largest may decide its time.
const FEW_PARTS: u64 = 16;

/// Bounds from sampled data that give this many times the usual count lie on two sides of a gap.
const OUTLIER: u64 = 32;

/// The values of a loop's counters at some iteration, from which their pace can be seen.
pub(super) struct Pace {
    at: u64,
    values: Vec<u64>,
}

/// A loop under way.
struct Sampler<Body> {
    body: Body,
    count: u64,
    next: u64,
    /// What one iteration may take.
    allowance: i64,
}

impl<'a> Simulator<'a> {
    pub(super) fn counted(&mut self, step: &Step, nest: &'a Nest<'a>, stride: u32, limit: i64) -> Flow {
        let (body, [start, end]) = (&nest.blocks[0], [0, 1].map(|at| self.slots[step.args[at]]));
        let distance = i128::from(end.bits as i64) - i128::from(start.bits as i64);
        let mut count = (distance.max(0) as u64).div_ceil(stride.into());
        let usual = self.usual_trips[step.site];
        match start.origin.max(end.origin) {
            Origin::Guessed if stride == 1 && (count == 0 || start.origin != Origin::Computed) => {
                self.assume_here(nest.inst.span, Guess::UnknownBounds);
                count = GUESSED_TRIPS;
            }
            Origin::Computed => {}
            _ => {
                let is_outlier = |&usual: &u64| count / OUTLIER > usual.max(GUESSED_TRIPS);
                count = usual.filter(is_outlier).unwrap_or(count);
                self.usual_trips[step.site] = Some(usual.map_or(count, |usual| usual.midpoint(count)));
            }
        }
        self.pass(&nest.inputs[2..]);
        self.bind(&body.params[1..]);
        let iteration = |this: &mut Self, number: u64, limit: i64| {
            let bits = start.bits.wrapping_add(number.wrapping_mul(stride.into()));
            this.slots[body.params[0]] = Slot { bits, ..start };
            let flow = this.block(body, limit);
            if flow == Flow::Yield {
                this.bind(&body.params[1..]);
            }
            flow
        };
        let flow = self.sample(count, 2, &nest.counters, self.recording.limit(limit), iteration);
        if flow == Flow::Yield {
            self.pipeline.choose(step.site, count, end.ready);
            self.pass(&body.params[1..]);
        }
        flow
    }

    pub(super) fn prune(&mut self, step: &Step, nest: &'a Nest<'a>, granule: u32, limit: i64) -> Flow {
        let [start, end] = [0, 1].map(|at| self.slots[step.args[at]].bits);
        let (length, [piece, join]) = (end.wrapping_sub(start), [0, 1].map(|at| &nest.blocks[at]));
        let parts = length.div_ceil(granule.into());
        self.record_run(start as i64..end as i64);
        self.ledger.pending.iterations += parts as f64;
        let is_cut = parts <= FEW_PARTS && limit - self.steps > parts as i64 * MIN_STEPS;
        let (pieces, size) = if is_cut { (parts, granule.into()) } else { (1, length) };
        self.pass(&nest.inputs[3..]);
        let (mut so_far, mut largest, mut total) = (self.passing.clone(), 0.0_f64, 0.0);
        for at in 0..pieces {
            let mark = self.mark();
            self.passing =
                [at * size, (at * size + size).min(length)].map(|to| Slot::of(start.wrapping_add(to))).into();
            self.bind(&piece.params);
            if self.block(piece, self.steps + (limit - self.steps) / (pieces - at) as i64) != Flow::Yield {
                return Flow::Unreachable;
            }
            self.passing.splice(..0, so_far);
            self.bind(&join.params);
            self.block(join, limit);
            so_far = self.passing.clone();
            self.settle();
            let cycles: f64 = self.ledger.since(mark.ledger).iter().map(|(_, cost)| cost.cycles).sum();
            (largest, total) = (largest.max(cycles), total + cycles);
        }
        if is_cut && total > 0.0 {
            self.ledger.pending.largest += largest / total;
        }
        Flow::Yield
    }

    pub(super) fn tiles(&mut self, step: &Step, nest: &'a Nest<'a>, limit: i64) -> Flow {
        let ([rows, columns], tile) =
            ([0, 1].map(|at| self.slots[step.args[at]].bits.max(1)), &nest.blocks[0]);
        self.ledger.pending.rows += rows as f64;
        self.sample(rows.saturating_mul(columns), WINDOWS_OF_TILES, &[], limit, |this, number, limit| {
            this.passing = [number / columns, number % columns].map(Slot::of).into();
            this.bind(&tile.params);
            let outer = this.memory.tile.replace(this.steps as u64);
            let flow = this.block(tile, limit);
            this.memory.tile = outer;
            flow
        })
    }

    fn sample(
        &mut self,
        count: u64,
        windows: u64,
        counters: &[(usize, Type)],
        limit: i64,
        body: impl FnMut(&mut Self, u64, i64) -> Flow,
    ) -> Flow {
        let (begun, fuel) =
            (self.steps, if self.is_overdrawn() { 0 } else { (limit - self.steps).max(MIN_STEPS) });
        let allowance = fuel / count.clamp(1, windows + 2) as i64;
        let mut sampler = Sampler { body, count, next: 0, allowance };
        let (mark, mut pace) = (self.mark(), self.pace(counters, 0));
        let prefix_goes_on = |this: &Self, done: u64| {
            let used = this.steps - begun;
            used < fuel / 4 || (used as f64 / done as f64) * (count as f64) < 1.2 * fuel as f64
        };
        let flow = self.stretch(&mut sampler, mark, count, prefix_goes_on);
        let (prefix, left) = (sampler.next, count - sampler.next);
        if flow != Flow::Yield || left == 0 {
            return flow;
        }
        if self.is_overdrawn() {
            self.repeat_iterations(mark, left as f64 / prefix as f64);
            self.jump(counters, &pace, prefix, left);
            return flow;
        }
        let (each, spare) = ((self.steps - begun) as f64 / prefix as f64, begun + fuel - self.steps);
        let windows = if (spare as f64) < each && windows == 2 { 1 } else { windows.min(left) };
        for window in 0..windows {
            let bound =
                |window: u64| prefix + (u128::from(left) * u128::from(window) / u128::from(windows)) as u64;
            let (first, end) = (bound(window), bound(window + 1));
            let own_limit = self.steps + (begun + fuel - self.steps) / (windows - window) as i64;
            let length = (((own_limit - self.steps) as f64 / each) as u64).clamp(1, end - first);
            let centre = match windows {
                1 => 0.5,
                2 => CENTRES[window as usize],
                _ => (0.5 + window as f64 * 0.618).fract(),
            };
            let start = (first + (((end - first) as f64 * centre) as u64).saturating_sub(length / 2))
                .min(end - length);
            self.jump(counters, &pace, sampler.next, start - sampler.next);
            (pace, sampler.next) = (self.pace(counters, start), start);
            let flow = self.window(&mut sampler, first..end, length, own_limit);
            if flow != Flow::Yield {
                return flow;
            }
        }
        self.jump(counters, &pace, sampler.next, count - sampler.next);
        Flow::Yield
    }

    /// Runs from the next iteration on, in place of a whole stratum.
    fn window<Body: FnMut(&mut Self, u64, i64) -> Flow>(
        &mut self,
        sampler: &mut Sampler<Body>,
        stratum: std::ops::Range<u64>,
        length: u64,
        limit: i64,
    ) -> Flow {
        let (start, mut mark) = (sampler.next, self.mark());
        // The first iterations after a jump find the caches cold.
        if length >= 3 {
            let flow = self.stretch(sampler, mark, start + (length / 4).max(1), |this, _| this.steps < limit);
            if flow != Flow::Yield {
                return flow;
            }
            mark = self.mark();
        }
        let first = sampler.next;
        let flow = self.stretch(sampler, mark, stratum.end, |this, _| this.steps < limit);
        let after = if flow == Flow::Yield { stratum.end - sampler.next } else { 0 };
        self.repeat_iterations(mark, (start - stratum.start + after) as f64 / (sampler.next - first) as f64);
        flow
    }

    /// Runs at least one iteration, if there is one before `end`.
    fn stretch<Body: FnMut(&mut Self, u64, i64) -> Flow>(
        &mut self,
        sampler: &mut Sampler<Body>,
        mark: Mark,
        end: u64,
        goes_on: impl Fn(&Self, u64) -> bool,
    ) -> Flow {
        let mut merged = 0;
        while sampler.next < end.min(sampler.count) {
            self.ledger.pending.iterations += 1.0;
            let flow = (sampler.body)(self, sampler.next, self.steps + sampler.allowance);
            sampler.next += 1;
            self.ledger.tidy(mark.ledger, &mut merged);
            if flow != Flow::Yield || !goes_on(self, sampler.next) {
                return flow;
            }
        }
        Flow::Yield
    }

    pub(super) fn pace(&self, counters: &[(usize, Type)], at: u64) -> Pace {
        Pace { at, values: counters.iter().map(|&(slot, _)| self.slots[slot].bits).collect() }
    }

    /// Moves the counters on, as `skipped` iterations would at the pace of those before `now`.
    pub(super) fn jump(&mut self, counters: &[(usize, Type)], pace: &Pace, now: u64, skipped: u64) {
        let times = skipped as f64 / (now - pace.at).max(1) as f64;
        for (&(slot, ty), &then) in counters.iter().zip(&pace.values).filter(|_| skipped > 0) {
            let bits = &mut self.slots[slot].bits;
            *bits = compute::advanced(ty, *bits, compute::distance(ty, then, *bits) * times);
        }
    }
}
