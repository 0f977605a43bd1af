//! Picks the prunes and products that ranks may share, and says why not the others.

use std::collections::BTreeMap;

use asterix_analysis::memory::{Memory, ObjectSet};
use asterix_analysis::ranks::{Footprint, Unknown, demand, footprint, runtime_entry};
use asterix_ir::{Function, InstId, LoopId, Module, Op, RegionId, SymbolId, Value};

use super::Distribution;
use super::allocations::Allocations;
use crate::parallel::is_fork;
use crate::plan::{Place, Site};

/// By the function, and by the prune or the call of the kernel.
pub(super) type Loops = BTreeMap<SymbolId, BTreeMap<InstId, Shared>>;

pub(super) struct Shared {
    pub number: usize,
    /// The nearest loop around it.
    pub around: Option<InstId>,
    /// `None` for a product, whose footprint the runtime knows.
    pub footprint: Option<Footprint>,
    pub uses: Vec<Use>,
}

pub(super) struct Use {
    pub objects: ObjectSet,
    pub writes: bool,
    pub writes_pointers: bool,
}

struct Selector<'a> {
    module: &'a Module,
    memory: &'a Memory,
    allocations: &'a Allocations,
    distribution: &'a mut Distribution,
    loops: Loops,
}

pub(super) fn select(
    module: &Module,
    memory: &Memory,
    allocations: &Allocations,
    distribution: &mut Distribution,
) -> Loops {
    let mut selector = Selector { module, memory, allocations, distribution, loops: Loops::new() };
    module.functions.iter().for_each(|(&id, func)| selector.region(id, func, func.body, None));
    selector.loops
}

impl Selector<'_> {
    fn region(&mut self, owner: SymbolId, func: &Function, region: RegionId, around: Option<InstId>) {
        let insts = &func[region].insts;
        for (position, &inst) in insts.iter().enumerate() {
            let op = &func[inst].op;
            let found = if matches!(op, Op::Prune { .. }) && !is_fork(op) {
                self.prune(owner, func, inst)
            } else if runtime_entry(self.module, func, inst) == Some("product") {
                self.product(owner, func, inst, &insts[position..])
            } else {
                let around = op.loop_tag().map(|_| inst).or(around);
                let regions = func[inst].regions.iter().filter(|_| !op.is_parallel());
                regions.for_each(|&inner| self.region(owner, func, inner, around));
                continue;
            };
            let source = self.source(func, inst);
            match found {
                Ok((footprint, uses)) => {
                    let shared = Shared { number: self.distribution.offered.len(), around, footprint, uses };
                    self.loops.entry(owner).or_default().insert(inst, shared);
                    self.distribution.offered.push(source);
                }
                Err(why) => self.distribution.refused.extend(source.map(|source| (source, why))),
            }
        }
    }

    /// What restructuring has made up stands where the nest did.
    fn source(&self, func: &Function, inst: InstId) -> Option<LoopId> {
        let there =
            || self.module.loops.iter().find(|(_, source)| source.span == func[inst].span).map(|(id, _)| id);
        func[inst].op.loop_tag().and_then(|tag| tag.source).or_else(there)
    }

    fn prune(
        &self,
        owner: SymbolId,
        func: &Function,
        prune: InstId,
    ) -> Result<(Option<Footprint>, Vec<Use>), String> {
        let words = |inst| Site::of(func, inst).words(&Place { module: self.module, home: func[prune].span });
        let footprint =
            footprint(self.module, self.memory, owner, prune).map_err(|unknown| match unknown {
                Unknown::Form => "only threads can share it in this form".to_owned(),
                Unknown::Call(call) => {
                    format!("{} reaches memory or code that cannot be sent ahead", words(call))
                }
                Unknown::Pointer(access) => {
                    format!("the pointer in {} is known only as the iteration runs", words(access))
                }
            })?;
        if let Some(touch) =
            footprint.touches.iter().find(|touch| !touch.objects.intersects(&self.allocations.objects))
        {
            return Err(format!(
                "{} is in memory that Asterix cannot follow from its allocation to its end",
                words(touch.inst)
            ));
        }
        let uses = footprint.touches.iter().map(|touch| Use {
            objects: touch.objects.clone(),
            writes: touch.writes,
            writes_pointers: touch.writes_pointers,
        });
        let uses = uses.collect();
        Ok((Some(footprint), uses))
    }

    /// The kernel touches what the loops do that run if it declines.
    fn product(
        &self,
        owner: SymbolId,
        func: &Function,
        call: InstId,
        rest: &[InstId],
    ) -> Result<(Option<Footprint>, Vec<Use>), String> {
        fn follows(func: &Function, value: Value, answer: Value) -> bool {
            let operands =
                func.producer(value).filter(|inst| inst.op.is_pure()).map_or(&[][..], |inst| &inst.args);
            value == answer
                || operands.first().is_some_and(|&first| follows(func, first, answer))
                || operands.get(1).is_some_and(|&second| second == answer)
        }
        let is_fallback = |&&inst: &&InstId| {
            func[inst].op == Op::If && follows(func, func[inst].args[0], func.result(call))
        };
        let &fallback = rest.iter().find(is_fallback).ok_or("its kernel stands apart from its loops")?;
        let reaches =
            demand(self.module, self.memory, owner, fallback, |objects, _| !objects.is_empty()).reaches;
        let view = self.memory.view(owner);
        let bases = func[call].args[2..].iter().map(|&base| (view.objects(func, base), false));
        let used = reaches.into_iter().map(|reach| (reach.objects, reach.writes)).chain(bases);
        Ok((None, used.map(|(objects, writes)| Use { objects, writes, writes_pointers: false }).collect()))
    }
}
