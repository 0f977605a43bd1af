//! Instructions that neither access memory nor hold regions.

use asterix_ir::{BinOp, Cast, Inst, InstId, Op, Type, Value, Values, Wrap};

use super::{Wide, Widener};
use crate::vector::shape::{Shape, shift_factor};

impl Widener<'_, '_> {
    /// Emits a pure instruction that is part of `run`.
    pub(super) fn compute(&mut self, id: InstId, run: &[InstId]) {
        let inst = &self.source[id];
        let wide = match self.shape(inst.results[0]) {
            Shape::Uniform => Wide::Uniform(self.in_lane(id, 0)),
            Shape::Linear { stride, .. } => self.linear(inst, stride),
            Shape::Varying if self.is_scattered_update(inst, run) => self.lane_by_lane(id),
            Shape::Varying if self.has_vector_form(inst) => self.varying(inst),
            Shape::Varying if let Some(vector) = self.divide(inst) => Wide::Vector(vector),
            Shape::Varying => self.lane_by_lane(id),
        };
        self.values.insert(inst.results[0], wide);
    }

    pub(super) fn set_errno(&mut self, id: InstId) {
        let inst = &self.source[id];
        let condition = match self.get(inst.args[0]) {
            Wide::Uniform(condition) => condition,
            _ => {
                let failed = self.mask(inst.args[0], self.mask_type);
                let failed = self.among_active(failed);
                self.any(failed)
            }
        };
        self.b.emit(inst.op.clone(), &[condition], &[]);
    }

    /// The scalar instruction, on one lane of its operands.
    pub(super) fn in_lane(&mut self, id: InstId, lane: u8) -> Value {
        let inst = &self.source[id];
        let args: Values = inst.args.iter().map(|&arg| self.lane(arg, lane)).collect();
        self.b.value(inst.op.clone(), &args, self.source.ty(inst.results[0]))
    }

    fn lane_by_lane(&mut self, id: InstId) -> Wide {
        let inst = &self.source[id];
        let Some(active) = self.active.filter(|_| !self.source.can_speculate(id)) else {
            return self.each_lane(|w, lane| w.in_lane(id, lane));
        };
        // A division: inactive lanes divide by one.
        let ty = self.source.ty(inst.results[0]);
        let (divisor, one) = (self.get(inst.args[1]), Wide::Uniform(self.b.func.int(ty, 1)));
        let divisor = self.blend(active, ty, &divisor, &one);
        self.each_lane(|w, lane| {
            let args = [w.lane(inst.args[0], lane), w.lane_of(&divisor, ty, lane)];
            w.b.value(inst.op.clone(), &args, ty)
        })
    }

    fn linear(&mut self, inst: &Inst, known_stride: Option<i64>) -> Wide {
        let (a, a_stride) = self.linear_parts(inst.args[0]);
        let (first, stride) = match inst.op {
            Op::Offset { bytes } => (self.b.offset(a, bytes), a_stride),
            Op::Index { scale } => {
                let (index, stride) = self.linear_parts(inst.args[1]);
                let stride = self.times(stride, scale);
                (self.b.index(a, index, scale), self.b.binary(BinOp::Add, a_stride, stride))
            }
            Op::Binary(BinOp::Shl, _) => {
                let factor = shift_factor(self.source, inst).expect("a linear shift has a constant count");
                (self.times(a, factor), self.times(a_stride, factor))
            }
            Op::Binary(op, _) => {
                let (b, b_stride) = self.linear_parts(inst.args[1]);
                let (left, right) = match op {
                    BinOp::Mul if self.shape(inst.args[0]) == Shape::Uniform => (a, b_stride),
                    BinOp::Mul => (a_stride, b),
                    _ => (a_stride, b_stride),
                };
                (self.b.binary(op, a, b), self.b.binary(op, left, right))
            }
            _ => (a, a_stride),
        };
        Wide::Linear { first, stride: known_stride.map_or(stride, |stride| self.b.i64(stride)) }
    }

    /// The first lane and the stride of a uniform or linear value. Working in 64 bits keeps an overflow in an
    /// inactive first lane from spoiling the others.
    fn linear_parts(&mut self, value: Value) -> (Value, Value) {
        if let Wide::Linear { first, stride } = self.get(value) {
            return (first, stride);
        }
        let scalar = self.lane(value, 0);
        let is_int = self.source.ty(value).is_int();
        (if is_int { self.b.cast(Cast::SignExtend, scalar, Type::I64) } else { scalar }, self.b.i64(0))
    }

    /// As in `count[bin] += weight`: packing the loaded lanes, only to part them again, costs more than it saves.
    fn is_scattered_update(&self, inst: &Inst, run: &[InstId]) -> bool {
        let source = self.source;
        let is_update_of = |load: &Inst| {
            let is_its_store = |store: &Inst| {
                matches!(store.op, Op::Store(_)) && store.args[..] == [load.args[0], inst.results[0]]
            };
            matches!(load.op, Op::Load(_))
                && matches!(self.values.get(&load.results[0]), Some(Wide::Lanes(_)))
                && run.iter().any(|&other| is_its_store(&source[other]))
        };
        matches!(inst.op, Op::Binary(..))
            && inst.args.iter().filter_map(|&arg| source.producer(arg)).any(is_update_of)
    }

    fn has_vector_form(&self, inst: &Inst) -> bool {
        let has_pointers =
            inst.args.iter().chain(&inst.results).any(|&value| self.source.ty(value) == Type::PTR);
        match inst.op {
            Op::Binary(op, _) => !op.is_integer_division(),
            Op::Overflows(_) => false,
            _ => !has_pointers,
        }
    }

    fn varying(&mut self, inst: &Inst) -> Wide {
        let ty = self.source.ty(inst.results[0]);
        let operand = self.source.ty(inst.args[0]);
        Wide::Vector(match inst.op {
            Op::Select => return self.select(inst, ty),
            Op::Cast(cast) if operand == Type::BOOL => {
                let mask = self.mask(inst.args[0], ty.with_lanes(self.lanes));
                let truth = self.b.bool(true);
                let truth = self.b.cast(cast, truth, ty);
                let truth = self.splat(truth);
                self.b.binary(BinOp::And, mask, truth)
            }
            _ if operand == Type::BOOL => {
                let a = self.vector(inst.args[0]);
                let mask_type = self.b.func.ty(a);
                let b = self.mask(inst.args[1], mask_type);
                self.b.value(inst.op.clone(), &[a, b], mask_type)
            }
            Op::Cast(Cast::Truncate | Cast::Narrow) => self.truncated(inst.args[0], ty),
            Op::Compare(cmp) if let Some(mask) = self.narrow_comparison(cmp, &inst.args) => mask,
            _ => {
                let args: Values = inst.args.iter().map(|&arg| self.vector(arg)).collect();
                match inst.op {
                    // A lane of a reduction may overflow where the whole does not.
                    Op::Binary(op, _) => {
                        self.b.value(Op::Binary(op, Wrap::Wraps), &args, ty.with_lanes(self.lanes))
                    }
                    Op::Compare(cmp) => self.b.compare(cmp, args[0], args[1]),
                    _ => self.b.value(inst.op.clone(), &args, ty.with_lanes(self.lanes)),
                }
            }
        })
    }

    fn select(&mut self, inst: &Inst, ty: Type) -> Wide {
        let [condition, a, b] = [0, 1, 2].map(|at| self.get(inst.args[at]));
        if let Wide::Uniform(condition) = condition {
            let [a, b] = [a, b].map(|wide| self.plain_vector_of(&wide, ty));
            return Wide::Vector(self.b.select(condition, a, b));
        }
        let mask = self.vector_of(&condition, Type::BOOL);
        self.blend(mask, ty, &a, &b)
    }
}
