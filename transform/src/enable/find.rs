//! Picks the loops whose remedies are worth their cost.

use asterix_analysis::enable::{Makers, Refusal, Remedies, Slice, Window, remedies};
use asterix_analysis::loops::{Obstacle, independence, most_trips};
use asterix_analysis::memory::{BarrierKind, Memory, MemoryView};
use asterix_ir::{Function, InstId, Iterations, Module, Op, RegionId, SymbolId};
use asterix_oracle::{Prices, Work};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::inspect::{CYCLES_PER_COMPARISON, WORK_PER_INSPECTION};
use super::{is_open, may_change, may_round_freely, words};
use crate::Parallel;
use crate::plan::{Remark, Says};

/// An iteration that only allocates and fills a few fields would spend its time in the allocator's locks.
const MIN_CYCLES_PER_ALLOCATION: f64 = 150.0;

/// A first pass also keeps the lowest and highest address, which in a light loop takes as long as the rest.
const FIRST_PASS_FACTOR: f64 = 2.5;
const MAX_REPEATED: f64 = 1.25;

pub(super) struct Candidate {
    pub for_loop: InstId,
    pub remedies: Remedies,
    /// `None` for a loop that is to be shared however small it is.
    pub work: Option<Work>,
    /// The share of the work that finding the tallies' windows repeats.
    pub repeated: f64,
    /// The cycles that the inspection takes to find one iteration's ranges.
    pub inspecting: f64,
    /// A loop within it can be shared too, and is left to do that if this one is short.
    pub has_inner: bool,
}

impl Candidate {
    pub fn has_guard(&self) -> bool {
        !self.remedies.guard.is_true() || self.remedies.tallies.iter().any(|tally| !tally.rivals.is_empty())
    }

    pub fn is_guarded(&self) -> bool {
        self.has_guard() || self.remedies.inspection.is_some()
    }
}

#[derive(Default)]
pub(super) struct Found {
    /// Outer loops come first.
    pub candidates: Vec<Candidate>,
    pub refusals: Vec<Remark>,
}

pub(super) fn find(module: &Module, memory: &Memory, parallel: Parallel) -> Vec<(SymbolId, Found)> {
    let (prices, makers) = (&Prices::of(module), &Makers::of(module, memory));
    let mut found: Vec<(SymbolId, Found, Vec<SymbolId>)> = (module.functions.par_iter())
        .filter(|(_, func)| may_change(func))
        .map(|(&id, func)| {
            let (memory, found, called) = (memory.view(id), Found::default(), Vec::new());
            let mut finder = Finder { module, func, memory, prices, makers, parallel, found, called };
            finder.region(func.body);
            (id, finder.found, finder.called)
        })
        .collect();
    // A new form has effects of its own, which would cost a shared loop further up its proof.
    let mut pending: Vec<SymbolId> =
        found.iter_mut().flat_map(|found| std::mem::take(&mut found.2)).collect();
    let mut within_threads = FxHashSet::default();
    while let Some(id) = pending.pop() {
        if let Some(func) = module.functions.get(&id).filter(|_| within_threads.insert(id)) {
            func.walk(func.body, &mut |inst| pending.extend(func.callee(inst)));
        }
    }
    found
        .into_iter()
        .filter(|(id, ..)| !within_threads.contains(id))
        .map(|(id, found, _)| (id, found))
        .collect()
}

struct Finder<'a> {
    module: &'a Module,
    func: &'a Function,
    memory: MemoryView<'a>,
    prices: &'a Prices,
    makers: &'a Makers,
    parallel: Parallel,
    found: Found,
    /// By loops that are independent already.
    called: Vec<SymbolId>,
}

impl Finder<'_> {
    /// Says whether the region has a loop that threads could share.
    fn region(&mut self, region: RegionId) -> bool {
        let func = self.func;
        func[region].insts.iter().fold(false, |any, &inst| self.inst(inst) | any)
    }

    fn inst(&mut self, inst: InstId) -> bool {
        let func = self.func;
        let obstacle = match func[inst].op {
            Op::Prune { .. } | Op::Tiles(_) => return true,
            Op::For { step: 1, .. } => match independence(func, &self.memory, inst) {
                Ok(_) if func[inst].op.loop_tag().is_some_and(|tag| tag.hints.serial) => None,
                Ok(_) => {
                    func.walk(func[inst].regions[0], &mut |inner| self.called.extend(func.callee(inner)));
                    return self.prices.work(func, inst, 1.0).too_little().is_none();
                }
                Err(obstacle) => Some(obstacle),
            },
            _ => None,
        };
        let position = self.found.candidates.len();
        let has_inner = func[inst].regions.iter().fold(false, |any, &inner| self.region(inner) | any);
        let has_remedy = |obstacle: Obstacle| match obstacle {
            Obstacle::Conflict(_) => true,
            Obstacle::Barrier(_, barrier) => {
                matches!(barrier.kind, BarrierKind::Allocates | BarrierKind::Exits | BarrierKind::InputOutput)
            }
            _ => false,
        };
        if !obstacle.is_some_and(has_remedy) || !is_open(func, inst) {
            return has_inner;
        }
        match self.candidate(inst, has_inner) {
            Ok(candidate) => {
                self.found.candidates.insert(position, candidate);
                true
            }
            Err(words) => {
                let source = func[inst].op.loop_tag().and_then(|tag| tag.source);
                let remark =
                    source.zip(words).map(|(source, words)| Remark { source, says: Says::Refused, words });
                self.found.refusals.extend(remark);
                has_inner
            }
        }
    }

    fn candidate(&self, for_loop: InstId, has_inner: bool) -> Result<Candidate, Option<String>> {
        let (func, body) = (self.func, self.func[for_loop].regions[0]);
        let refused = |refusal: Refusal| words::refusal(self.module, func, for_loop, refusal);
        let remedies = remedies(self.module, func, &self.memory, self.makers, for_loop).map_err(refused)?;
        let is_ordered =
            |inst: InstId| func[inst].op.loop_tag().is_some_and(|tag| tag.iterations != Iterations::Unknown);
        let insts = func.insts_in(body);
        if may_round_freely(func, insts.iter().copied().chain([for_loop]))
            || insts.iter().any(|&inst| func[inst].op.is_parallel() || is_ordered(inst))
            || most_trips(func, for_loop) < 2
        {
            return Err(None);
        }
        let cycles = self.cycles(body, None);
        let windows = remedies.tallies.iter().map(|tally| match &tally.window {
            Window::Inspected(slice, _) => self.cycles(body, Some(slice)) * FIRST_PASS_FACTOR,
            Window::Known { .. } => 0.0,
        });
        let repeated = windows.map(|own| (own / cycles).min(MAX_REPEATED)).sum();
        let inspecting =
            remedies.inspection.as_ref().map_or(0.0, |found| self.cycles(body, Some(&found.slice)));
        let work = (self.parallel == Parallel::Auto).then(|| self.prices.work(func, for_loop, 1.0));
        if let Some(work) = &work {
            let is_flat = !insts.iter().any(|&inst| func[inst].op.loop_tag().is_some());
            if work.too_little().is_some() || remedies.allocates && cycles < MIN_CYCLES_PER_ALLOCATION {
                return Err(None);
            }
            // The cycles of inner loops are only guessed.
            let least = if is_flat {
                WORK_PER_INSPECTION * (inspecting + CYCLES_PER_COMPARISON)
            } else {
                2.0 * inspecting
            };
            if inspecting > 0.0 && cycles < least {
                return Err(Some(
                    "it is too light to pay for an inspection of the places that it writes".to_owned(),
                ));
            }
        }
        Ok(Candidate { for_loop, remedies, work, repeated, inspecting, has_inner })
    }

    /// Of one run of the region, or of the part of it that is in a slice.
    fn cycles(&self, region: RegionId, slice: Option<&Slice>) -> f64 {
        let func = self.func;
        let own = func[region].insts.iter().filter(|&&inst| slice.is_none_or(|slice| slice.contains(inst)));
        let each = own.map(|&inst| match &func[inst].regions[..] {
            [] => self.prices.cycles(func, inst),
            regions => {
                regions.iter().map(|&inner| self.cycles(inner, slice)).sum::<f64>()
                    * Prices::frequency(func, inst)
            }
        });
        0.5 + each.sum::<f64>()
    }
}
