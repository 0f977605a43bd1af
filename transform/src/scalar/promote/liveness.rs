//! Which variables may still be read after each join.
//!
//! Only those assigned inside a `Graph` are tracked. Each region of a graph would otherwise take all of
//! them as parameters, whereas elsewhere an unneeded value costs little and dead-code removal takes it.

use asterix_ir::{Function, InstId, Op, RegionId, Value};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::ssa::{Variable, Variables};
use crate::scalar::flow::Join;

pub struct Liveness<'a> {
    variables: &'a Variables,
    /// The bit of each tracked variable.
    bits: FxHashMap<Variable, usize>,
    live: FxHashMap<Join, FixedBitSet>,
    grew: bool,
}

impl<'a> Liveness<'a> {
    pub fn new(func: &Function, variables: &'a Variables, tracked: impl Iterator<Item = Variable>) -> Self {
        let mut bits = FxHashMap::default();
        for variable in tracked {
            let next = bits.len();
            bits.entry(variable).or_insert(next);
        }
        let mut liveness = Liveness { variables, grew: !bits.is_empty(), bits, live: FxHashMap::default() };
        while std::mem::take(&mut liveness.grew) {
            liveness.region(func, func.body, None);
        }
        liveness
    }

    pub fn is_live(&self, variable: Variable, join: Join) -> bool {
        self.bits.get(&variable).is_none_or(|&bit| self.live.get(&join).is_some_and(|live| live[bit]))
    }

    /// Walks backward, and gives what is live at the start.
    fn region(&mut self, func: &Function, region: RegionId, holder: Option<InstId>) -> FixedBitSet {
        let mut live = self.at(holder.and_then(|holder| Join::of_exit(func, holder, region)));
        for &id in func[region].insts.iter().rev() {
            let inst = &func[id];
            match inst.op {
                Op::Load(_) => self.set(func, &mut live, inst.args[0], true),
                Op::Store(_) => self.set(func, &mut live, inst.args[0], false),
                Op::Local { .. } => self.set(func, &mut live, inst.results[0], false),
                _ if !inst.regions.is_empty() => live = self.holder(func, id, live),
                _ => {}
            }
        }
        live
    }

    fn holder(&mut self, func: &Function, id: InstId, after: FixedBitSet) -> FixedBitSet {
        let inst = &func[id];
        let may_skip = matches!(inst.op, Op::For { .. }) || inst.op.is_parallel();
        let mut before = if may_skip { after.clone() } else { self.at(None) };
        self.live.insert(Join::After(id), after);
        for (index, &region) in inst.regions.iter().enumerate().rev() {
            let live = self.region(func, region, Some(id));
            if inst.op == Op::Graph && index > 0 {
                self.grow(Join::Start(region), live);
            } else {
                before.union_with(&live);
            }
        }
        if matches!(inst.op, Op::Loop(_) | Op::For { .. }) {
            self.grow(Join::Start(inst.regions[0]), before.clone());
        }
        before
    }

    fn at(&self, join: Option<Join>) -> FixedBitSet {
        let known = join.and_then(|join| self.live.get(&join));
        known.cloned().unwrap_or_else(|| FixedBitSet::with_capacity(self.bits.len()))
    }

    fn grow(&mut self, join: Join, live: FixedBitSet) {
        self.grew |= self.live.get(&join) != Some(&live);
        self.live.insert(join, live);
    }

    fn set(&self, func: &Function, live: &mut FixedBitSet, address: Value, is_live: bool) {
        if let Some(&bit) = self.variables.at(func, address).and_then(|variable| self.bits.get(&variable)) {
            live.set(bit, is_live);
        }
    }
}
