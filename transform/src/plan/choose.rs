//! Picks, in each nest, the loop that goes to threads and the loop that goes to vector lanes.

use asterix_analysis::loops::{
    Condition, Independent, Obstacle, Recurrence, independence, is_independent_but_for_rounding, most_trips,
};
use asterix_analysis::memory::MemoryView;
use asterix_ir::{Function, InstId, Iterations, LoopId, Module, Op, RegionId, Span};
use asterix_oracle::{Prices, Work};

use super::promises::promises;
use super::reason::{Check, Reason, describe_carried};
use super::{Decision, Form, Rounding, Sharing, Step, Steps};
use crate::parallel::{Interleaving, SHORT, is_light};
use crate::{Backend, Parallel, vector};

/// A loop of fewer iterations leaves cores idle, so an inner loop is preferred.
const FEW_ITERATIONS: u64 = 4;
/// Over fewer iterations, setting vectors up costs more than they save.
const FEW_LANES: u64 = 8;
/// By an estimate that guesses short trips, so that a nest or a loop with heavy calls is hot.
const HOT_CYCLES: f64 = 3000.0;
/// Vectors must gain this much to be worth their guard, their remainder and their code.
const MIN_VECTOR_SPEEDUP: f64 = 1.15;

pub(super) fn choose(
    module: &Module,
    func: &Function,
    memory: &MemoryView,
    prices: &Prices,
    parallel: Parallel,
    backend: Backend,
) -> (Steps, Vec<Decision>) {
    let chooser = Chooser { module, func, memory, prices, parallel, backend };
    let nests = chooser.survey(func.body, 1.0);
    let mut decisions = Vec::new();
    nests.iter().for_each(|nest| chooser.decide(nest, None, true, &[], &mut decisions));
    let [parallel, serial] =
        [2, 0].map(|threads| chooser.steps(&nests, &Allowed { threads, vectors: true, assumed: Vec::new() }));
    (Steps { parallel, serial }, decisions)
}

/// A loop, with what it could become.
struct Nest {
    inst: InstId,
    /// `None` for a loop that is not counted, or that declines to reassociate.
    legality: Option<Result<Independent, Obstacle>>,
    inner: Vec<Nest>,
    /// Set where vectors gain more here than in the inner loops.
    lanes: Option<u8>,
    /// The cycles that vectors save, here or further in, for each run of the loop around this one.
    saving: f64,
    work: Option<Work>,
    kept_serial: bool,
    /// It is an outermost loop of a tile or a piece, which is a task already.
    in_tiles: bool,
    /// It reassociates. Neither threads nor guards have a say in that, so they do not change the result.
    in_blocks: Option<Interleaving>,
    rounding: Rounding,
}

impl Nest {
    /// Makes no use of `-fassociative-math`, nor asks for it.
    fn keep_order(&mut self) {
        if self.rounding == Rounding::ByFlag {
            (self.legality, self.lanes, self.work, self.in_blocks) = (None, None, None, None);
            self.rounding = Rounding::Declined;
        } else if self.rounding == Rounding::Obstacle {
            self.rounding = Rounding::Exact;
        }
    }

    /// The loops within have the lanes of this one, and so need no accumulators of their own.
    fn keep_order_inside(&mut self) {
        for inner in &mut self.inner {
            inner.keep_order();
            inner.keep_order_inside();
        }
    }
}

struct Allowed {
    /// How many more levels may try threads: a second one only on the serial path of the first.
    threads: u8,
    vectors: bool,
    /// Checked by a guard further out.
    assumed: Vec<Condition>,
}

struct Chooser<'a> {
    module: &'a Module,
    func: &'a Function,
    memory: &'a MemoryView<'a>,
    prices: &'a Prices,
    parallel: Parallel,
    backend: Backend,
}

impl Chooser<'_> {
    /// The outermost loops of a region that runs `frequency` times.
    fn survey(&self, region: RegionId, frequency: f64) -> Vec<Nest> {
        let func = self.func;
        let mut nests = Vec::new();
        for &inst in &func[region].insts {
            if matches!(func[inst].op, Op::Loop(_) | Op::For { .. }) {
                nests.push(self.nest(inst, frequency));
            } else if func[inst].op.is_parallel() {
                let inner = self.survey(func[inst].regions[0], frequency);
                nests.extend(inner.into_iter().map(|nest| Nest { in_tiles: true, ..nest }));
            } else if func[inst].op.loop_tag().is_none() {
                let frequency = frequency * Prices::frequency(func, inst);
                nests.extend(func[inst].regions.iter().flat_map(|&inner| self.survey(inner, frequency)));
            }
        }
        nests
    }

    fn nest(&self, inst: InstId, frequency: f64) -> Nest {
        let func = self.func;
        let inner = self.survey(func[inst].regions[0], Prices::frequency(func, inst));
        let counted = matches!(func[inst].op, Op::For { step: 1, .. }) && !func.returns_twice;
        let legality = counted.then(|| independence(func, self.memory, inst));
        let (mut lanes, mut saving, mut work) =
            (None, inner.iter().map(|nest| nest.saving).sum::<f64>(), None);
        let kept_serial = func[inst].op.loop_tag().is_some_and(|tag| tag.hints.serial);
        let mut in_blocks = None;
        if let Some(Ok(independent)) = &legality {
            in_blocks = Interleaving::of(func, inst, &independent.carried);
            let cycles = self.prices.cycles(func, inst);
            let may_widen = !kept_serial
                && match &in_blocks {
                    Some(how) => how.ways > 1 && most_trips(func, inst) >= SHORT,
                    None => Prices::usual_limit(func, inst) >= FEW_LANES,
                };
            if may_widen && let Some(assessment) = self.assess(inst, independent, in_blocks.as_ref()) {
                let own = cycles * (1.0 - 1.0 / assessment.speedup) - 2.0 * independent.guard().size() as f64;
                if assessment.speedup >= MIN_VECTOR_SPEEDUP && own > saving {
                    (lanes, saving) = (Some(assessment.lanes), own);
                }
            }
            work = Some(self.prices.work(func, inst, cycles / (cycles - saving).max(cycles / 32.0)));
        }
        let rounding = self.rounding(inst, legality.as_ref(), in_blocks.is_some());
        let mut nest = Nest {
            inst,
            legality,
            inner,
            lanes,
            saving: saving * frequency,
            work,
            kept_serial,
            in_tiles: false,
            in_blocks,
            rounding,
        };
        if nest.lanes.is_some() {
            nest.keep_order_inside();
        }
        if nest.rounding != Rounding::Exact && most_trips(func, inst) < SHORT && is_light(func, inst) {
            nest.keep_order();
        }
        nest
    }

    fn rounding(
        &self,
        inst: InstId,
        legality: Option<&Result<Independent, Obstacle>>,
        reassociates: bool,
    ) -> Rounding {
        let (func, hints) =
            (self.func, self.func[inst].op.loop_tag().map(|tag| tag.hints).unwrap_or_default());
        match legality {
            _ if reassociates && hints.reassociate => Rounding::ByHint,
            _ if reassociates => Rounding::ByFlag,
            Some(Err(Obstacle::Recurrence(Recurrence { float_reduction: true, .. })))
                if !hints.serial
                    && !func.strict_float
                    && is_independent_but_for_rounding(func, self.memory, inst) =>
            {
                Rounding::Obstacle
            }
            _ => Rounding::Exact,
        }
    }

    /// Prices vectors for the loop as it will be behind its guard.
    fn assess(
        &self,
        inst: InstId,
        independent: &Independent,
        in_blocks: Option<&Interleaving>,
    ) -> Option<vector::Assessment> {
        let assess = |func| match in_blocks {
            Some(how) => vector::assess_interleaved(func, inst, how),
            None => vector::assess(func, self.memory, inst, self.backend),
        };
        if independent.widenings.is_empty() {
            return assess(self.func);
        }
        let mut widened = self.func.clone();
        crate::parallel::widen(&mut widened, inst, &independent.widenings);
        assess(&widened)
    }

    /// The proof for a loop that should go to threads, or why it should not.
    fn shared<'n>(&self, nest: &'n Nest) -> Result<&'n Independent, Reason> {
        let independent = match &nest.legality {
            _ if nest.kept_serial => return Err(Reason::KeptSerial),
            _ if nest.rounding == Rounding::Declined => return Err(Reason::KeepsOrder),
            Some(Ok(independent)) => independent,
            Some(Err(obstacle)) => return Err(Reason::of(self.module, self.func, nest.inst, obstacle)),
            None => return Err(Reason::uncounted(self.module, self.func, self.memory, nest.inst)),
        };
        match (self.parallel, nest.work.as_ref().and_then(Work::too_little)) {
            (Parallel::Never, _) => Err(Reason::SerialBuild),
            (Parallel::Auto, Some(cycles)) => Err(Reason::TooLittleWork { cycles }),
            (Parallel::Auto, None) if self.is_short(nest.inst) && self.shares_inside(nest) => {
                Err(Reason::FewIterations)
            }
            _ => Ok(independent),
        }
    }

    fn is_short(&self, for_loop: InstId) -> bool {
        Prices::usual_limit(self.func, for_loop) < FEW_ITERATIONS
    }

    fn shares_inside(&self, nest: &Nest) -> bool {
        let is_large = |inner: &Nest| inner.work.as_ref().is_some_and(|work| work.too_little().is_none());
        nest.inner.iter().any(|inner| !inner.kept_serial && is_large(inner))
    }

    fn decide(
        &self,
        nest: &Nest,
        within: Option<Span>,
        vectors: bool,
        around: &[LoopId],
        decisions: &mut Vec<Decision>,
    ) {
        let (func, inst) = (self.func, &self.func[nest.inst]);
        let within = within.or(nest.in_tiles.then_some(Span::NONE));
        let form = match (self.shared(nest), within) {
            (Ok(_) | Err(Reason::TooLittleWork { .. } | Reason::FewIterations), Some(outer)) => {
                Form::Serial(Reason::Inside(outer))
            }
            (Err(reason), _) => Form::Serial(reason),
            (Ok(independent), None) => Form::Parallel {
                checks: independent.checks.iter().map(|check| Check::of(func, check.kind)).collect(),
                reductions: describe_carried(func, nest.inst, &independent.carried),
            },
        };
        let within = within.or(matches!(form, Form::Parallel { .. }).then_some(inst.span));
        let lanes = nest.lanes.filter(|_| vectors);
        if let Some((source, tag)) = inst.op.loop_tag().and_then(|tag| Some((tag.source?, tag))) {
            let promises = match &nest.legality {
                Some(Ok(independent)) if lanes.is_some() || matches!(form, Form::Parallel { .. }) => {
                    promises(self.module, func, self.memory, nest.inst, independent)
                }
                _ => Vec::new(),
            };
            let inlined_at = tag.inlined_at.clone();
            let (rounding, is_restructured) = (nest.rounding, tag.iterations != Iterations::Unknown);
            let is_hot = self.prices.cycles(func, nest.inst) >= HOT_CYCLES;
            decisions.push(Decision {
                source,
                around: around.to_vec(),
                is_hot,
                inlined_at,
                form,
                lanes,
                rounding,
                is_restructured,
                promises,
            });
        }
        let around: Vec<LoopId> =
            around.iter().copied().chain(inst.op.loop_tag().and_then(|tag| tag.source)).collect();
        nest.inner
            .iter()
            .for_each(|inner| self.decide(inner, within, vectors && lanes.is_none(), &around, decisions));
    }

    fn steps(&self, nests: &[Nest], allowed: &Allowed) -> Vec<Step> {
        let in_tiles = Allowed { threads: 0, vectors: allowed.vectors, assumed: allowed.assumed.clone() };
        let steps = nests.iter().flat_map(|nest| {
            let allowed = if nest.in_tiles { &in_tiles } else { allowed };
            self.steps_for(nest, allowed.threads > 0, allowed)
        });
        steps.collect()
    }

    fn steps_for(&self, nest: &Nest, may_share: bool, allowed: &Allowed) -> Vec<Step> {
        let Some(Ok(independent)) = &nest.legality else { return self.steps(&nest.inner, allowed) };
        let shares = may_share && self.shared(nest).is_ok();
        let lanes = nest.lanes.filter(|_| allowed.vectors);
        if !shares && lanes.is_none() {
            let inside = self.steps(&nest.inner, allowed);
            return match nest.in_blocks.clone() {
                Some(how) => vec![Step::in_blocks(nest.inst, how, inside)],
                None => inside,
            };
        }
        let conditions = independent.checks.iter().map(|check| check.condition.clone());
        let guard =
            Condition::all(conditions.clone().filter(|condition| !allowed.assumed.contains(condition)));
        let assumed = allowed.assumed.iter().cloned().chain(conditions).collect();
        let inside = Allowed { threads: 0, vectors: allowed.vectors && lanes.is_none(), assumed };
        let otherwise = if shares {
            let has_levels = !guard.is_true() || nest.inner.iter().any(|inner| !inner.inner.is_empty());
            let threads = if has_levels { allowed.threads - 1 } else { 0 };
            self.steps_for(
                nest,
                false,
                &Allowed { threads, vectors: allowed.vectors, assumed: allowed.assumed.clone() },
            )
        } else if guard.is_true() {
            Vec::new()
        } else {
            // Only reassociation is left for the copy, and the loops within it.
            self.steps_for(nest, false, &Allowed { threads: 0, vectors: false, assumed: Vec::new() })
        };
        let sharing = nest.work.clone().filter(|_| shares).map(|work| match self.parallel {
            Parallel::Always => Sharing::Always,
            _ => Sharing::IfLarge(work),
        });
        let (widenings, inside) = (independent.widenings.clone(), self.steps(&nest.inner, &inside));
        let (for_loop, in_blocks) = (nest.inst, nest.in_blocks.clone());
        vec![Step { for_loop, guard, widenings, sharing, lanes, in_blocks, inside, otherwise }]
    }
}
