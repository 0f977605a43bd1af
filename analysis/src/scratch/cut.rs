//! Divides a body into what pieces may run ahead, and what follows in order.

use asterix_ir::{Def, Op, Value};
use rustc_hash::FxHashMap;

use super::uses::Body;
use super::{Carry, Part};
use crate::loops::{CarriedKind, classify_each};
use crate::memory::{Effects, ObjectSet};

/// What is computed ahead, and again by whoever needs it, takes at most this share of the body.
const REPLAYED_SHARE: f64 = 0.03;
const MAX_RECORD_LOCAL: u64 = 64 << 10;

pub(super) struct Cut {
    pub parts: Vec<Part>,
    pub carried: Vec<Carry>,
    makers: FxHashMap<Value, Maker>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Maker {
    Unit(usize),
    Carried(usize),
}

impl Cut {
    pub fn new(body: &Body, weight: &dyn Fn(asterix_ir::InstId) -> f64) -> Option<Cut> {
        let (func, region) = (body.func(), &body.func()[body.scope.body()]);
        let results = region.insts.iter().enumerate().flat_map(|(unit, &inst)| {
            func[inst].results.iter().map(move |&value| (value, Maker::Unit(unit)))
        });
        let params = region.params[1..].iter().enumerate().map(|(at, &value)| (value, Maker::Carried(at)));
        let carried = classify_each(func, body.scope.root).into_iter().map(|class| match class {
            Ok(carried) if matches!(carried.kind, CarriedKind::Reduction(op) if !op.is_float()) => {
                Carry::Partial(carried)
            }
            _ => Carry::Ordered,
        });
        let parts =
            body.units.iter().map(|unit| if unit.is_ordered { Part::Tail } else { Part::Head }).collect();
        let mut cut = Cut { parts, carried: carried.collect(), makers: results.chain(params).collect() };

        let weights: Vec<f64> = region.insts.iter().map(|&inst| weight(inst)).collect();
        let mut allowance = REPLAYED_SHARE * weights.iter().sum::<f64>();
        let mut written = ObjectSet::default();
        body.units.iter().for_each(|unit| written.union_with(&unit.effects.writes));
        for at in 0..cut.carried.len() {
            if matches!(cut.carried[at], Carry::Ordered)
                && let Some(slice) = cut.slice(body, at, &written)
            {
                let cost: f64 = slice
                    .iter()
                    .map(|maker| if let Maker::Unit(unit) = *maker { weights[unit] } else { 0.0 })
                    .sum();
                if cost <= allowance {
                    allowance -= cost;
                    slice.into_iter().for_each(|maker| match maker {
                        Maker::Unit(unit) => cut.parts[unit] = Part::Any,
                        Maker::Carried(at) => cut.carried[at] = Carry::Replayed,
                    });
                }
            }
        }
        for (at, &inst) in region.insts.iter().enumerate() {
            let is_known = |maker: Maker| match maker {
                Maker::Unit(unit) => cut.parts[unit] == Part::Any,
                Maker::Carried(at) => matches!(cut.carried[at], Carry::Replayed),
            };
            if func.can_speculate(inst) && cut.makers_of(&body.units[at].operands).all(is_known) {
                cut.parts[at] = Part::Any;
            }
        }
        Some(cut)
    }

    fn makers_of<'c>(&'c self, values: &'c [Value]) -> impl Iterator<Item = Maker> + 'c {
        values.iter().filter_map(|value| self.makers.get(value).copied())
    }

    /// All that a carried value needs, if that can run ahead of the iterations.
    fn slice(&self, body: &Body, position: usize, written: &ObjectSet) -> Option<Vec<Maker>> {
        let (func, region) = (body.func(), &body.func()[body.scope.body()]);
        let (mut slice, mut pending) = (Vec::new(), vec![Maker::Carried(position)]);
        while let Some(maker) = pending.pop() {
            if slice.contains(&maker) {
                continue;
            }
            slice.push(maker);
            match maker {
                Maker::Carried(at) if matches!(self.carried[at], Carry::Partial(_)) => return None,
                Maker::Carried(at) => pending.extend(self.makers_of(&region.exit.args[at..=at])),
                Maker::Unit(at) => {
                    let (unit, inst) = (&body.units[at], region.insts[at]);
                    let is_steady_load = matches!(func[inst].op, Op::Load(_))
                        && body.dead_ends.is_empty()
                        && body.ways_out.is_empty()
                        && !unit.is_ordered
                        && !unit.effects.reads.intersects(written);
                    (func.can_speculate(inst) || is_steady_load).then_some(())?;
                    pending.extend(self.makers_of(&unit.operands));
                }
            }
        }
        Some(slice)
    }

    /// Fails if none of them was in the head.
    pub fn move_to_tail(&mut self, units: &[usize]) -> Option<()> {
        units.iter().any(|&unit| self.parts[unit] == Part::Head).then_some(())?;
        units
            .iter()
            .filter(|&&unit| self.parts[unit] == Part::Head)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|&unit| self.parts[unit] = Part::Tail);
        Some(())
    }

    /// Moves to the tail whatever has to follow it within an iteration. Fails if the tail may leave the loop.
    pub fn close(&mut self, body: &Body) -> Option<()> {
        let (func, region) = (body.func(), &body.func()[body.scope.body()]);
        let mut earlier = Effects::default();
        for (at, unit) in body.units.iter().enumerate() {
            let is_late = |maker| match maker {
                Maker::Unit(unit) => self.parts[unit] == Part::Tail,
                Maker::Carried(at) => matches!(self.carried[at], Carry::Ordered),
            };
            let Effects { reads, writes, .. } = &unit.effects;
            let meets = earlier.writes.intersects(reads)
                || earlier.writes.intersects(writes)
                || earlier.reads.intersects(writes);
            if self.parts[at] == Part::Head && (meets || self.makers_of(&unit.operands).any(is_late)) {
                self.parts[at] = Part::Tail;
            }
            if self.parts[at] == Part::Tail {
                (!unit.may_leave).then_some(())?;
                earlier.union_with(&unit.effects);
            }
        }
        for (at, &inst) in region.insts.iter().enumerate() {
            if self.parts[at] != Part::Head
                || !matches!(func[inst].op, Op::Local { .. } | Op::DynamicLocal { .. })
            {
                continue;
            }
            let local = body.memory.objects(func, func.result(inst));
            let holds = |&value: &Value| {
                !matches!(func.def(value), Def::Const(_)) && body.memory.may_hold(func, value, &local)
            };
            let mut tail = body.units.iter().zip(&self.parts).filter(|(_, part)| **part == Part::Tail);
            let is_passed = earlier.reads.intersects(&local)
                || earlier.writes.intersects(&local)
                || tail.any(|(unit, _)| unit.operands.iter().any(holds));
            if is_passed {
                matches!(func[inst].op, Op::Local { size: ..=MAX_RECORD_LOCAL, align: ..=16 })
                    .then_some(())?;
                self.parts[at] = Part::Record;
            }
        }
        body.units
            .iter()
            .zip(&self.parts)
            .any(|(unit, &part)| unit.has_loop && part == Part::Head)
            .then_some(())
    }
}
