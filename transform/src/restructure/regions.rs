//! Finds the nests to restructure: the outermost that are affine, alone and then with their neighbours.

use asterix_analysis::affine::Refusal;
use asterix_analysis::loops::independence;
use asterix_analysis::memory::{MemoryView, ObjectSet};
use asterix_ir::{Function, InstId, Op, Order, RegionId};
use asterix_isl::Missing;

use super::choose::{Failure, choose};
use super::{Restructuring, Rewrite, Run};
use crate::{Backend, Parallel};

const MAX_INSTS: usize = 2_000;
const MAX_FUSED: usize = 12;
/// So that a function's time grows no faster than its size.
const MAX_LOOPS_AROUND: usize = 8;

#[derive(Default)]
pub(super) struct Found {
    pub rewrites: Vec<Rewrite>,
    pub over_budget: Vec<Restructuring>,
    pub missing: Option<Missing>,
}

pub(super) fn find(func: &mut Function, memory: &MemoryView, parallel: Parallel, backend: Backend) -> Found {
    let body = func.body;
    let mut finder = Finder { func, memory, parallel, backend, around: Vec::new(), found: Found::default() };
    finder.region(body);
    finder.found
}

struct Finder<'a> {
    func: &'a mut Function,
    memory: &'a MemoryView<'a>,
    parallel: Parallel,
    backend: Backend,
    around: Vec<InstId>,
    found: Found,
}

impl Finder<'_> {
    fn region(&mut self, holder: RegionId) {
        let empty = Run { holder, loops: Vec::new(), between: Vec::new() };
        let (mut run, mut written, mut waiting) = (empty.clone(), ObjectSet::default(), Vec::new());
        for inst in self.func[holder].insts.clone() {
            let alone =
                self.is_eligible(inst).then(|| self.attempt(&Run { loops: vec![inst], ..empty.clone() }));
            if matches!(alone, Some(Err(Failure::NoGain))) && self.func[inst].results.is_empty() {
                if run.loops.len() == MAX_FUSED {
                    self.fuse(std::mem::replace(&mut run, empty.clone()));
                }
                run.between
                    .extend(std::mem::take(&mut waiting).into_iter().filter(|_| !run.loops.is_empty()));
                run.loops.push(inst);
                let func = &*self.func;
                func.walk(func[inst].regions[0], &mut |inner| {
                    written.union_with(&self.memory.effects(func, inner).writes)
                });
            } else if !run.loops.is_empty() && self.may_go_first(inst, &written) {
                waiting.push(inst);
            } else {
                self.fuse(std::mem::replace(&mut run, empty.clone()));
                (written, waiting) = Default::default();
                if !matches!(alone, Some(Ok(()) | Err(Failure::NoGain))) {
                    self.enter(inst);
                }
            }
        }
        self.fuse(run);
    }

    fn enter(&mut self, inst: InstId) {
        let depth = self.around.len();
        self.around.extend(matches!(self.func[inst].op, Op::For { step: 1, .. }).then_some(inst));
        if self.around.len() <= MAX_LOOPS_AROUND {
            self.func[inst].regions.clone().into_iter().for_each(|region| self.region(region));
        }
        self.around.truncate(depth);
    }

    fn fuse(&mut self, run: Run) {
        if run.loops.len() > 1 {
            // A failure leaves the loops as they are.
            let _ = self.attempt(&run);
        }
    }

    /// A hint speaks of a loop as it is written, so a nest with one is left alone.
    fn is_eligible(&self, inst: InstId) -> bool {
        let func = &*self.func;
        if !matches!(func[inst].op, Op::For { step: 1, .. }) {
            return false;
        }
        let insts = func.insts_in(func[inst].regions[0]);
        let is_plain = |&inner: &InstId| {
            let op = &func[inner].op;
            op.loop_tag().is_none_or(|tag| !tag.hints.serial && !tag.hints.reassociate)
                && (op.is_pure() || self.memory.effects(func, inner).barrier.is_none())
        };
        insts.len() <= MAX_INSTS && insts.iter().chain([&inst]).all(is_plain)
    }

    /// Whether an instruction only computes, and reads nothing that is `written`.
    fn may_go_first(&self, inst: InstId, written: &ObjectSet) -> bool {
        let func = &*self.func;
        let is_harmless = match func[inst].op {
            Op::Load(Order::Plain) => {
                let effects = self.memory.effects(func, inst);
                effects.barrier.is_none()
                    && !effects.reads.intersects(written)
                    && !effects.reads.includes_errno()
            }
            ref op => op.is_pure() || *op == Op::If,
        };
        is_harmless
            && func[inst].regions.iter().all(|&arm| {
                func[arm].exit.target == asterix_ir::Target::Yield
                    && func[arm].insts.iter().all(|&inner| self.may_go_first(inner, written))
            })
    }

    fn attempt(&mut self, run: &Run) -> Result<(), Failure> {
        let chosen =
            choose(self.func, self.memory, run, self.parallel, self.backend).and_then(|mut rewrite| {
                for &outer in &self.around {
                    match independence(self.func, self.memory, outer) {
                        Ok(proof) if proof.checks.is_empty() => rewrite.independent_around.push(outer),
                        // Threads for the loop further out are worth more.
                        Ok(_) => return Err(Failure::NoGain),
                        Err(_) => {}
                    }
                }
                self.found.rewrites.push(rewrite);
                Ok(())
            });
        match &chosen {
            Err(Failure::Missing(missing)) => self.found.missing = Some(missing.clone()),
            Err(Failure::Refused(Refusal::OverBudget)) if run.loops.len() == 1 => {
                self.found.over_budget.push(Restructuring::over_budget(self.func, run.loops[0]));
            }
            _ => {}
        }
        chosen
    }
}
