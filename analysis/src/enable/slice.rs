//! The part of a loop that computes some of its values, to be run ahead of it.

use asterix_ir::{Def, InstId, Op, Order, RegionId, Target, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::loops::{Access, Flow, Restricted, Scope, different_fields};
use crate::memory::MemoryView;

/// Just before this position of a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    pub region: RegionId,
    pub position: usize,
}

/// Instructions that write nothing and read nothing that the loop writes, with the control flow around them.
/// Run alone, they read what the loop would and give the same values.
#[derive(Clone, Debug)]
pub struct Slice(FxHashSet<InstId>);

impl Slice {
    pub fn contains(&self, inst: InstId) -> bool {
        self.0.contains(&inst)
    }
}

/// What the analyses of one loop share.
pub(super) struct Body<'a> {
    pub scope: &'a Scope<'a>,
    pub memory: &'a MemoryView<'a>,
    pub flow: &'a Flow,
    pub insts: &'a [InstId],
    pub accesses: &'a [Access],
}

impl Body<'_> {
    pub fn point_before(&self, inst: InstId) -> Option<Point> {
        let region = self.scope.parent(inst)?;
        Some(Point { region, position: self.scope.func[region].insts.iter().position(|&own| own == inst)? })
    }

    /// What it takes to reach the regions as the loop does, and to have the values.
    pub fn slice(&self, regions: &[RegionId], values: &[Value]) -> Option<Slice> {
        let func = self.scope.func;
        let held = |&inst: &InstId| func[inst].regions.iter().map(move |&region| (region, inst));
        let holders: FxHashMap<RegionId, InstId> = self.insts.iter().flat_map(held).collect();
        let holder = |region: RegionId| holders.get(&region).copied();
        let mut insts: Vec<InstId> = regions.iter().filter_map(|&region| holder(region)).collect();
        let (mut values, mut seen, mut kept) = (values.to_vec(), FxHashSet::default(), FxHashSet::default());
        loop {
            if let Some(value) = values.pop() {
                if !seen.insert(value) {
                    continue;
                }
                values.extend(self.flow.inputs(value).iter().map(|&(_, input)| input));
                match func.def(value) {
                    Def::Result(inst) => insts.extend(self.scope.parent(inst).map(|_| inst)),
                    Def::Param(region) if region == self.scope.body() => _ = self.scope.counted_by(value)?,
                    Def::Param(region) => insts.extend(holder(region)),
                    Def::Const(_) | Def::Symbol(_) => {}
                }
                continue;
            }
            let Some(inst) = insts.pop() else { break };
            if !kept.insert(inst) {
                continue;
            }
            insts.extend(self.scope.parent(inst).and_then(holder));
            match func[inst].op {
                Op::For { .. } => values.extend(&func[inst].args[..2]),
                Op::If | Op::Switch(_) => values.push(func[inst].args[0]),
                Op::Block | Op::Loop(_) => {
                    let inside = func.regions_in(func[inst].regions[0]).into_iter();
                    let leaving = inside.filter(|&region| func[region].exit.target == Target::Break(inst));
                    insts.extend(leaving.filter_map(holder));
                }
                _ if self.is_repeatable(inst) => values.extend(&func[inst].args),
                _ => return None,
            }
        }
        // What is left out is replaced by zeros, and there are no vector constants.
        let has_vectors =
            self.insts.iter().flat_map(|&inst| &func[inst].results).any(|&v| func.ty(v).is_vector());
        (!has_vectors).then_some(Slice(kept))
    }

    fn is_repeatable(&self, inst: InstId) -> bool {
        let func = self.scope.func;
        if !matches!(func[inst].op, Op::Load(Order::Plain) | Op::Call(_)) {
            return func[inst].op.is_pure();
        }
        let own = self.memory.effects(func, inst);
        // A copy has two accesses, and only its write is meant.
        let access = |inst: InstId, writes: bool| {
            self.accesses.iter().find(|access| access.inst == inst && access.writes == writes)
        };
        let are_apart = |(read, write): (&Access, &Access)| {
            let both = read.bytes.as_ref().zip(write.bytes.as_ref());
            both.is_some_and(|(a, b)| {
                different_fields(self.scope, a, b) || Restricted::of(func).separates(func, read, write)
            })
        };
        let changes_it = |&other: &InstId| {
            !func[other].op.is_pure()
                && self.memory.effects(func, other).may_write(&own.reads)
                && !access(inst, false).zip(access(other, true)).is_some_and(are_apart)
        };
        own.barrier.is_none() && own.writes.is_empty() && !self.insts.iter().any(changes_it)
    }
}
