//! How each value differs from lane to lane, and where the lanes part ways.

use asterix_ir::{BinOp, Cast, Function, Inst, InstId, Op, RegionId, Target, Type, Value, Wrap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::kernel::Carry;
use super::recovery::is_recovery;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// The same in all lanes that are active.
    Uniform,
    /// `first + lane * stride`, computed in 64 bits.
    Linear {
        /// `None` if it is known only at run time. Bytes, for a pointer.
        stride: Option<i64>,
        /// Whether the formula gives the value sign-extended, and not only its low bits.
        exact: bool,
    },
    Varying,
}

impl Shape {
    fn stride(self) -> Option<i64> {
        match self {
            Shape::Uniform => Some(0),
            Shape::Linear { stride, .. } => stride,
            Shape::Varying => None,
        }
    }

    fn is_exact(self) -> bool {
        matches!(self, Shape::Uniform | Shape::Linear { exact: true, .. })
    }
}

#[derive(Default)]
pub struct Shapes {
    values: FxHashMap<Value, Shape>,
    divergent: FxHashSet<InstId>,
    leaking: FxHashSet<InstId>,
    changed: bool,
}

impl Shapes {
    /// Starts from the best case and lets values become varying until nothing changes.
    pub fn of(func: &Function, body: RegionId, carries: &[Carry]) -> Shapes {
        let mut shapes = Shapes::default();
        let params = &func[body].params;
        shapes.join(params[0], Shape::Linear { stride: Some(1), exact: true });
        for (&param, carry) in params[1..].iter().zip(carries) {
            if matches!(carry, Carry::Reduced(_)) {
                shapes.join(param, Shape::Varying);
            }
        }
        while std::mem::take(&mut shapes.changed) {
            shapes.visit_region(func, body, &mut Vec::new());
        }
        shapes
    }

    pub fn get(&self, value: Value) -> Shape {
        self.values.get(&value).copied().unwrap_or(Shape::Uniform)
    }

    /// Whether lanes take different arms of this `If`, or leave this `Block` or `Loop` at different times.
    pub fn diverges(&self, inst: InstId) -> bool {
        self.divergent.contains(&inst)
    }

    /// Whether some lanes may break out of this instruction, to a target further out, while others go on.
    pub fn leaks(&self, inst: InstId) -> bool {
        self.leaking.contains(&inst)
    }

    /// `around` lists the instructions that hold the region, outermost first.
    fn visit_region(&mut self, func: &Function, region: RegionId, around: &mut Vec<InstId>) {
        for &inst in &func[region].insts {
            if is_recovery(func, inst) {
                func[inst].results.iter().for_each(|&result| self.join(result, Shape::Varying));
            } else if !func[inst].regions.is_empty() {
                self.visit_holder(func, inst, around);
            } else if let Some(&result) = func[inst].results.first() {
                self.join(result, self.derive(func, &func[inst]));
            }
        }
        let exit = &func[region].exit;
        match (exit.target, around.last()) {
            (Target::Yield, Some(&holder)) => {
                let receivers = match func[holder].op {
                    Op::Loop(_) => &func[region].params[..],
                    Op::For { .. } => &func[region].params[1..],
                    _ => &func[holder].results[..],
                };
                self.flow(&exit.args, receivers);
            }
            (Target::Break(target), _) => {
                self.flow(&exit.args, &func[target].results);
                let crossed = around.iter().rev().take_while(|&&inst| inst != target);
                if crossed.clone().any(|&inst| self.diverges(inst)) {
                    self.changed |= self.divergent.insert(target);
                    self.leaking.extend(crossed);
                }
            }
            _ => {}
        }
    }

    fn visit_holder(&mut self, func: &Function, id: InstId, around: &mut Vec<InstId>) {
        let inst = &func[id];
        let params = &func[inst.regions[0]].params;
        match inst.op {
            Op::Loop(_) => self.flow(&inst.args, params),
            Op::For { .. } => self.flow(&inst.args[2..], &params[1..]),
            Op::If | Op::Switch(_) if self.get(inst.args[0]) != Shape::Uniform => {
                self.changed |= self.divergent.insert(id);
            }
            _ => {}
        }
        around.push(id);
        for &region in &inst.regions {
            self.visit_region(func, region, around);
        }
        around.pop();
        if matches!(inst.op, Op::For { .. }) {
            self.flow(&params[1..], &inst.results);
        }
        if self.diverges(id) {
            inst.results.iter().for_each(|&result| self.join(result, Shape::Varying));
        }
    }

    fn flow(&mut self, from: &[Value], to: &[Value]) {
        for (&from, &to) in from.iter().zip(to) {
            self.join(to, self.get(from));
        }
    }

    fn join(&mut self, value: Value, shape: Shape) {
        let old = self.values.get(&value).copied();
        let new = if old.is_none_or(|old| old == shape) { shape } else { Shape::Varying };
        self.changed |= self.values.insert(value, new) != Some(new);
    }

    /// The shape of the result of a load or a pure instruction.
    fn derive(&self, func: &Function, inst: &Inst) -> Shape {
        let shapes = || inst.args.iter().map(|&arg| self.get(arg));
        if shapes().all(|shape| shape == Shape::Uniform) {
            Shape::Uniform
        } else if shapes().any(|shape| shape == Shape::Varying) {
            Shape::Varying
        } else {
            self.derive_linear(func, inst).unwrap_or(Shape::Varying)
        }
    }

    fn derive_linear(&self, func: &Function, inst: &Inst) -> Option<Shape> {
        let ty = func.ty(inst.results[0]);
        let a = self.get(inst.args[0]);
        let b = inst.args.get(1).map_or(Shape::Uniform, |&arg| self.get(arg));
        let sum = |scale: i64| Some(a.stride()?.wrapping_add(b.stride()?.wrapping_mul(scale)));
        let scaled = |linear: Shape, factor: Option<i64>| Some(linear.stride()?.wrapping_mul(factor?));
        let (stride, exact) = match inst.op {
            Op::Binary(op, wrap) => {
                let stride = match op {
                    BinOp::Add => sum(1),
                    BinOp::Sub => sum(-1),
                    BinOp::Mul if b == Shape::Uniform => scaled(a, func.const_int(inst.args[1])),
                    BinOp::Mul if a == Shape::Uniform => scaled(b, func.const_int(inst.args[0])),
                    BinOp::Shl => scaled(a, Some(shift_factor(func, inst)?)),
                    _ => return None,
                };
                (stride, ty == Type::I64 || (wrap == Wrap::Never && a.is_exact() && b.is_exact()))
            }
            Op::Index { scale } => (sum(scale), true),
            Op::Offset { .. } => (a.stride(), true),
            Op::Cast(Cast::Truncate) => (a.stride(), false),
            Op::Cast(Cast::Narrow) => (a.stride(), a.is_exact()),
            Op::Cast(Cast::SignExtend) if a.is_exact() => (a.stride(), true),
            _ => return None,
        };
        Some(Shape::Linear { stride, exact })
    }
}

/// What a left shift by a constant multiplies by.
pub fn shift_factor(func: &Function, shift: &Inst) -> Option<i64> {
    let bits = func.ty(shift.args[0]).bits();
    func.const_int(shift.args[1]).map(|count| 1 << (count as u32 % bits))
}
