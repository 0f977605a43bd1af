//! Undoes C's promotion of bytes and shorts to `int`, so that a register holds more lanes.
//!
//! `(unsigned char) ((a + b + 1) >> 1)` is computed in 16 bits: the low bits of a sum depend only on the low bits
//! of its terms, and a right shift may be narrowed when its operand is known to fit.

use asterix_ir::{BinOp, Cast, Cmp, Op, Type, Value};

use super::Widener;
use crate::vector::shape::Shape;

/// How deep an expression is searched. Shared operands are visited once for each path to them.
const MAX_DEPTH: u32 = 8;

impl Widener<'_, '_> {
    /// The low bits of an integer of the source, as a vector of `ty` lanes.
    pub(super) fn truncated(&mut self, value: Value, ty: Type) -> Value {
        let mut widths = [Type::I8, Type::I16, Type::I32].into_iter();
        let vector = match widths.find(|&width| width >= ty && self.narrows(value, width, MAX_DEPTH)) {
            Some(width) => self.narrowed(value, width),
            None => self.vector(value),
        };
        self.b.cast(Cast::Truncate, vector, ty.with_lanes(self.lanes))
    }

    /// Compares two integers in the fewest bits that hold both, if that is fewer than they have.
    pub(super) fn narrow_comparison(&mut self, cmp: Cmp, args: &[Value]) -> Option<Value> {
        let width = [Type::I8, Type::I16].into_iter().find(|&width| {
            args.iter().all(|&arg| self.narrows(arg, width, MAX_DEPTH) && self.fits(arg, width))
        })?;
        let unsigned = match cmp {
            Cmp::SLt => Cmp::ULt,
            Cmp::SLe => Cmp::ULe,
            _ => cmp,
        };
        let [a, b] = [0, 1].map(|at| self.narrowed(args[at], width));
        Some(self.b.compare(unsigned, a, b))
    }

    /// Whether the low bits of the value can be computed in lanes of this width, without wider vectors.
    fn narrows(&self, value: Value, width: Type, depth: u32) -> bool {
        let ty = self.source.ty(value);
        if !ty.is_int() || ty <= width {
            return false;
        }
        if self.shape(value) == Shape::Uniform {
            return true;
        }
        let Some(inst) = self.source.producer(value).filter(|_| depth > 0) else { return false };
        let all = |args: &[Value]| args.iter().all(|&arg| self.narrows(arg, width, depth - 1));
        let shifts_little =
            || self.source.const_bits(inst.args[1]).is_some_and(|count| count < width.bits().into());
        match inst.op {
            Op::Cast(Cast::ZeroExtend | Cast::SignExtend) => {
                let from = self.source.ty(inst.args[0]);
                from.is_int() && from <= width
            }
            Op::Select => all(&inst.args[1..]),
            Op::Binary(op, _) => match op {
                BinOp::Add | BinOp::Sub | BinOp::And | BinOp::Or | BinOp::Xor => all(&inst.args),
                // The machine neither multiplies nor shifts bytes.
                BinOp::Mul => width != Type::I8 && all(&inst.args),
                BinOp::Shl => width != Type::I8 && shifts_little() && all(&inst.args),
                BinOp::SShr | BinOp::UShr => {
                    shifts_little() && self.fits(inst.args[0], width) && all(&inst.args)
                }
                BinOp::SMin | BinOp::SMax | BinOp::UMin | BinOp::UMax => {
                    inst.args.iter().all(|&arg| self.fits(arg, width)) && all(&inst.args)
                }
                _ => false,
            },
            _ => false,
        }
    }

    /// Emits what `narrows` has accepted.
    fn narrowed(&mut self, value: Value, width: Type) -> Value {
        let Some(inst) = self.source.producer(value).filter(|_| self.shape(value) != Shape::Uniform) else {
            let scalar = self.lane(value, 0);
            let scalar = self.b.cast(Cast::Truncate, scalar, width);
            return self.splat(scalar);
        };
        let ty = width.with_lanes(self.lanes);
        if let Op::Cast(cast) = inst.op {
            let vector = self.vector(inst.args[0]);
            return self.b.cast(cast, vector, ty);
        }
        let [a, b] = [2, 1].map(|from_end| self.narrowed(inst.args[inst.args.len() - from_end], width));
        match inst.op {
            Op::Binary(BinOp::SShr, _) => self.b.binary(BinOp::UShr, a, b),
            Op::Binary(BinOp::SMin, _) => self.b.binary(BinOp::UMin, a, b),
            Op::Binary(BinOp::SMax, _) => self.b.binary(BinOp::UMax, a, b),
            Op::Binary(op, _) => self.b.binary(op, a, b),
            _ => {
                let mask = self.mask(inst.args[0], ty);
                self.b.select(mask, a, b)
            }
        }
    }

    /// Whether the value is an unsigned number of this width.
    fn fits(&self, value: Value, width: Type) -> bool {
        self.largest(value, MAX_DEPTH).is_some_and(|largest| largest == width.truncate(largest))
    }

    /// A bound on an integer that is known not to be negative.
    fn largest(&self, value: Value, depth: u32) -> Option<u128> {
        let source = self.source;
        let operand = |at: usize| self.largest(source.producer(value)?.args[at], depth.checked_sub(1)?);
        let largest = match source.producer(value) {
            None => source.const_bits(value)?,
            Some(inst) => match inst.op {
                Op::Cast(Cast::ZeroExtend) => source.ty(inst.args[0]).truncate(u128::MAX),
                Op::Binary(BinOp::Add, _) => operand(0)? + operand(1)?,
                Op::Binary(BinOp::Mul, _) => operand(0)? * operand(1)?,
                Op::Binary(BinOp::Shl, _) => operand(0)? << self.small_count(inst.args[1])?,
                Op::Binary(BinOp::SShr | BinOp::UShr, _) => operand(0)? >> self.small_count(inst.args[1])?,
                Op::Binary(BinOp::And, _) => operand(0).into_iter().chain(operand(1)).min()?,
                Op::Binary(BinOp::SMin | BinOp::UMin, _) => operand(0)?.min(operand(1)?),
                Op::Binary(BinOp::SMax | BinOp::UMax, _) => operand(0)?.max(operand(1)?),
                _ => return None,
            },
        };
        (largest >> (source.ty(value).bits() - 1) == 0).then_some(largest)
    }

    fn small_count(&self, count: Value) -> Option<u128> {
        self.source.const_bits(count).filter(|&bits| bits < self.source.ty(count).bits().into())
    }
}
