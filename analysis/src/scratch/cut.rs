//! Divides a body into what pieces may run ahead, and what follows in order.

use asterix_ir::{Def, Op, Value};
use rustc_hash::FxHashMap;

use super::replay::Replay;
use super::uses::Body;
use super::{Carry, Costs, Part};
use crate::loops::{CarriedKind, classify_each};
use crate::memory::{Effects, ObjectSet};

/// What is computed ahead takes at most this share of the body.
const REPLAYED_SHARE: f64 = 0.2;
const MAX_RECORD_LOCAL: u64 = 64 << 10;

pub(super) struct Cut {
    pub parts: Vec<Part>,
    pub carried: Vec<Carry>,
    pub replay: Replay,
    makers: FxHashMap<Value, Maker>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Maker {
    Unit(usize),
    Carried(usize),
}

impl Cut {
    pub fn new(body: &Body, &Costs { cycles: weight, frequency }: &Costs) -> Cut {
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
        let makers = results.chain(params).collect();
        let mut cut = Cut { parts, carried: carried.collect(), replay: Replay::default(), makers };

        let allowance = REPLAYED_SHARE * region.insts.iter().map(|&inst| weight(inst)).sum::<f64>();
        let mut written = ObjectSet::default();
        body.units.iter().for_each(|unit| written.union_with(&unit.effects.writes));
        // A value is worth computing ahead if it frees a loop.
        let frees_work = |param: Value| {
            body.units
                .iter()
                .any(|unit| unit.has_loop && !unit.is_ordered && cut.needs(body, &unit.operands, param))
        };
        let wanted = (0..cut.carried.len())
            .filter(|&at| matches!(cut.carried[at], Carry::Ordered) && frees_work(region.params[at + 1]));
        for at in wanted.collect::<Vec<_>>() {
            let cycles = |replay: &Replay| {
                let leaves = replay.insts.iter().filter(|&&inst| func[inst].regions.is_empty());
                leaves
                    .map(|&inst| {
                        weight(inst)
                            * body
                                .scope
                                .ancestors(inst)
                                .map(|(_, holder)| holder)
                                .filter(|&holder| holder != body.scope.root)
                                .map(frequency)
                                .product::<f64>()
                    })
                    .sum::<f64>()
            };
            let is_whole = |replay: &Replay| {
                replay.carried.iter().all(|&at| !matches!(cut.carried[at], Carry::Partial(_)))
            };
            if let Some(replay) = cut
                .replay
                .clone()
                .with(body, at, &written)
                .filter(|replay| is_whole(replay) && cycles(replay) <= allowance)
            {
                cut.replay = replay;
            }
        }
        cut.replay.carried.iter().for_each(|&at| cut.carried[at] = Carry::Replayed);
        for (at, &inst) in region.insts.iter().enumerate() {
            let is_known = |maker: Maker| match maker {
                Maker::Unit(unit) => cut.parts[unit] == Part::Any,
                Maker::Carried(at) => matches!(cut.carried[at], Carry::Replayed),
            };
            if func.can_speculate(inst) && cut.makers_of(&body.units[at].operands).all(is_known) {
                cut.parts[at] = Part::Any;
            }
        }
        cut
    }

    fn makers_of<'c>(&'c self, values: &'c [Value]) -> impl Iterator<Item = Maker> + 'c {
        values.iter().filter_map(|value| self.makers.get(value).copied())
    }

    /// Whether these values are computed from a carried one, within the iteration.
    fn needs(&self, body: &Body, values: &[Value], param: Value) -> bool {
        let (mut pending, mut seen): (Vec<Maker>, _) =
            (self.makers_of(values).collect(), vec![false; body.units.len()]);
        while let Some(maker) = pending.pop() {
            match maker {
                Maker::Unit(unit) if !std::mem::replace(&mut seen[unit], true) => {
                    pending.extend(self.makers_of(&body.units[unit].operands))
                }
                _ if self.makers.get(&param) == Some(&maker) => return true,
                _ => {}
            }
        }
        false
    }

    /// Fails if none of them was in the head.
    pub fn move_to_tail(&mut self, units: &[usize]) -> Option<()> {
        let moved: Vec<usize> =
            units.iter().copied().filter(|&unit| self.parts[unit] == Part::Head).collect();
        moved.iter().for_each(|&unit| self.parts[unit] = Part::Tail);
        (!moved.is_empty()).then_some(())
    }

    /// Moves to the tail whatever has to follow it within an iteration. Fails if no loop is left in the head.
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
            if self.parts[at] == Part::Tail && unit.may_leave {
                // The way out needs the whole of a reduction, not this iteration's share.
                let arms = &func[region.insts[at]].regions;
                let captured = arms.iter().flat_map(|&arm| func.captures(arm));
                let taken = Vec::from_iter(captured.chain(unit.operands.iter().copied()));
                let is_partial = |&at: &usize| matches!(self.carried[at], Carry::Partial(_));
                let mut partials = (0..self.carried.len()).filter(is_partial);
                if let Some(at) = partials.find(|&at| self.needs(body, &taken, region.params[at + 1])) {
                    self.carried[at] = Carry::Ordered;
                    return self.close(body);
                }
            }
            if self.parts[at] == Part::Tail {
                earlier.reads.union_with(&unit.seen_on_exit);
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
                || tail.any(|(unit, _)| unit.may_leave || unit.operands.iter().any(holds));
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
