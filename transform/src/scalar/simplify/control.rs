//! The walk over regions: decides branches and loops whose course is known, and drops code that is never
//! reached.

use asterix_ir::{Cast, Exit, InstId, Op, RegionId, Target, Type, Value, Values};

use super::Simplifier;
use crate::scalar::flow::{Join, can_splice, yields};

impl Simplifier<'_> {
    pub(super) fn region(&mut self, region: RegionId, holder: Option<InstId>) {
        let (outer, mark) = (std::mem::take(&mut self.out), self.facts.mark());
        let mut pending = std::mem::take(&mut self.func[region].insts);
        pending.reverse();
        while let Some(inst) = pending.pop() {
            if let Some(exit) = self.inst(inst, &mut pending) {
                self.func[region].exit = exit;
            }
            let is_dead_end = self.out.last() == Some(&inst) && !self.completes(inst);
            if is_dead_end && (!pending.is_empty() || self.func[region].exit.target != Target::Unreachable) {
                pending.clear();
                self.func[region].exit = Exit::unreachable();
                self.changed = true;
            }
        }
        let args = std::mem::take(&mut self.func[region].exit.args);
        self.func[region].exit.args = self.resolve_all(args);
        if let Some(Join::After(inst)) = holder.and_then(|holder| Join::of_exit(self.func, holder, region)) {
            self.completing.insert(inst);
        }
        self.func[region].insts = std::mem::replace(&mut self.out, outer);
        self.facts.forget_since(mark);
    }

    /// Gives a new exit for the region, if the instruction turns out to lead there.
    fn inst(&mut self, inst: InstId, pending: &mut Vec<InstId>) -> Option<Exit> {
        let args = std::mem::take(&mut self.func[inst].args);
        self.func[inst].args = self.resolve_all(args);
        self.span = self.func[inst].span;
        if self.func.is_pure(inst) {
            self.pure(inst);
        } else if self.func[inst].regions.is_empty() {
            self.effect(inst);
        } else if let Some(only) = self.only_region(inst) {
            return self.splice(inst, only, pending);
        } else if self.func[inst].op == Op::If {
            self.branch(inst);
        } else if !self.skip_empty_range(inst) {
            for inner in self.func[inst].regions.clone() {
                self.region(inner, Some(inst));
            }
            self.out.push(inst);
        }
        None
    }

    fn resolve_all(&mut self, mut values: Values) -> Values {
        values.iter_mut().for_each(|value| *value = self.resolve(*value));
        values
    }

    fn completes(&self, inst: InstId) -> bool {
        match self.func[inst].op {
            Op::If | Op::Switch(_) | Op::Block | Op::Graph | Op::Loop(_) => self.completing.contains(&inst),
            Op::Trap => false,
            _ => true,
        }
    }

    /// The region that the instruction is sure to run, once, and no other.
    fn only_region(&self, inst: InstId) -> Option<RegionId> {
        let inst = &self.func[inst];
        let index = match &inst.op {
            Op::If => usize::from(self.func.const_bits(inst.args[0])? == 0),
            Op::Switch(cases) if cases.is_empty() => 0,
            Op::Switch(cases) => {
                let bits = self.func.const_bits(inst.args[0])?;
                let case = cases.iter().find(|case| (case.low.into()..=case.high.into()).contains(&bits));
                case.map_or(0, |case| case.region as usize)
            }
            Op::For { step, .. } => {
                (1..=i128::from(*step)).contains(&self.distance(inst.args[0], inst.args[1])?).then_some(0)?
            }
            _ => return None,
        };
        Some(inst.regions[index])
    }

    fn distance(&self, start: Value, end: Value) -> Option<i128> {
        if start == end {
            return Some(0);
        }
        Some(i128::from(self.func.const_int(end)?) - i128::from(self.func.const_int(start)?))
    }

    fn skip_empty_range(&mut self, id: InstId) -> bool {
        let inst = &self.func[id];
        let is_empty = matches!(inst.op, Op::For { .. })
            && self.distance(inst.args[0], inst.args[1]).is_some_and(|distance| distance <= 0);
        if is_empty {
            self.replaced.insert_all(&inst.results, &inst.args[2..]);
            self.changed = true;
        }
        is_empty
    }

    /// Queues the contents of `only` in place of its holder.
    fn splice(&mut self, inst: InstId, only: RegionId, pending: &mut Vec<InstId>) -> Option<Exit> {
        self.changed = true;
        let mut args = std::mem::take(&mut self.func[inst].args);
        if matches!(self.func[inst].op, Op::For { .. }) {
            args.remove(1);
            self.replaced.insert_all(&std::mem::take(&mut self.func[only].params), &args);
        }
        if !can_splice(self.func, only) {
            self.func[inst].op = Op::Block;
            self.func[inst].regions = [only][..].into();
            pending.push(inst);
            return None;
        }
        let exit = self.func[only].exit.clone();
        if exit.target == Target::Yield {
            self.replaced.insert_all(&self.func[inst].results, &exit.args);
        } else {
            pending.clear();
        }
        pending.extend(self.func[only].insts.iter().rev());
        Some(exit).filter(|exit| exit.target != Target::Yield)
    }

    fn branch(&mut self, inst: InstId) {
        if let Some(inner) = self.as_not(self.func[inst].args[0]) {
            self.func[inst].args[0] = inner;
            self.func[inst].regions.swap(0, 1);
            self.changed = true;
        }
        let condition = self.func[inst].args[0];
        let arms = [self.func[inst].regions[0], self.func[inst].regions[1]];
        for (arm, truth) in arms.into_iter().zip([true, false]) {
            let mark = self.facts.mark();
            self.assume(condition, truth, 0);
            self.region(arm, Some(inst));
            self.facts.forget_since(mark);
        }
        self.out.push(inst);
        self.span = self.func[inst].span;
        match arms.map(|arm| yields(self.func, arm)) {
            [true, true] => (0..self.func[inst].results.len()).for_each(|index| self.merge_arms(inst, index)),
            [false, false] => {}
            [then_yields, _] => self.assume(condition, then_yields, 0),
        }
    }

    /// Simplifies a result of an `If` that is the same in both arms, or that is a truth value.
    fn merge_arms(&mut self, inst: InstId, index: usize) {
        let (result, condition) = (self.func[inst].results[index], self.func[inst].args[0]);
        let arms = [self.func[inst].regions[0], self.func[inst].regions[1]];
        let [a, b] = arms.map(|arm| self.func[arm].exit.args[index]);
        if a == b {
            return self.replace(result, a);
        }
        let ty = self.func.ty(result);
        let [Some(a), Some(b)] = [a, b].map(|value| self.as_truth(value)) else { return };
        let truth = match (self.func.const_bits(a), self.func.const_bits(b)) {
            (Some(1), Some(0)) => condition,
            (Some(0), Some(1)) => self.not(condition),
            _ if ty == Type::BOOL => return,
            _ => {
                self.func[arms[0]].exit.args.push(a);
                self.func[arms[1]].exit.args.push(b);
                self.func.add_result(inst, Type::BOOL)
            }
        };
        let widened = self.cast(Cast::ZeroExtend, truth, ty);
        self.replace(result, widened);
    }

    /// The `Bool` for a value that is plainly 0 or 1.
    fn as_truth(&mut self, value: Value) -> Option<Value> {
        let ty = self.func.ty(value);
        match self.func.const_bits(value) {
            _ if ty == Type::BOOL => Some(value),
            Some(bits @ (0 | 1)) if ty.is_int() => Some(self.bool(bits == 1)),
            _ => self.as_widened_bool(value),
        }
    }
}
