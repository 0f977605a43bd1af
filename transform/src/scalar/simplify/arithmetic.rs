//! Integer arithmetic. A result keeps `Wrap::Never` only if it is the same true number as before.

use asterix_ir::{BinOp, Type, Value, Wrap};

use super::Simplifier;

impl Simplifier<'_> {
    pub(super) fn rewrite_arithmetic(&mut self, op: BinOp, wrap: Wrap, a: Value, b: Value) -> Option<Value> {
        if let Some(bits) = self.func.const_bits(b) {
            return self.arithmetic_with_constant(op, wrap, a, bits);
        }
        match op {
            BinOp::Add => self.cancel_sum(a, b).or_else(|| self.cancel_sum(b, a)),
            BinOp::Sub => self.cancel_difference(a, b),
            BinOp::SMin | BinOp::SMax | BinOp::UMin | BinOp::UMax if a == b => Some(a),
            _ => None,
        }
    }

    fn arithmetic_with_constant(&mut self, op: BinOp, wrap: Wrap, a: Value, bits: u128) -> Option<Value> {
        let ty = self.func.ty(a);
        Some(match (op, bits) {
            (BinOp::Add | BinOp::UMax, 0) | (BinOp::Mul | BinOp::SDiv | BinOp::UDiv, 1) => a,
            (BinOp::Mul | BinOp::UMin, 0) | (BinOp::SRem, 1) => self.like(a, 0),
            (BinOp::Sub, _) => {
                let wrap = keep_if_fits(wrap, ty, ty.signed(bits).checked_neg());
                self.binary_with(BinOp::Add, wrap, a, bits.wrapping_neg())
            }
            (BinOp::Add | BinOp::Mul, _) => {
                let (inner_wrap, x, inner) = self.as_binary_with(op, a)?;
                let (inner, outer) = (ty.signed(inner), ty.signed(bits));
                let (total, overflowed) = if op == BinOp::Add {
                    inner.overflowing_add(outer)
                } else {
                    inner.overflowing_mul(outer)
                };
                let exact = (!overflowed && inner_wrap == Wrap::Never).then_some(total);
                self.binary_with(op, keep_if_fits(wrap, ty, exact), x, total as u128)
            }
            (BinOp::UDiv, _) if bits.is_power_of_two() => {
                self.binary_with(BinOp::UShr, Wrap::Wraps, a, bits.ilog2().into())
            }
            (BinOp::URem, _) if bits.is_power_of_two() => {
                self.binary_with(BinOp::And, Wrap::Wraps, a, bits - 1)
            }
            _ => return None,
        })
    }

    /// `(x - b) + b`
    fn cancel_sum(&mut self, a: Value, b: Value) -> Option<Value> {
        let (op, _, x, y) = self.as_binary(a)?;
        (op == BinOp::Sub && y == b).then_some(x)
    }

    /// `a - a`, `(b + y) - b`, `a - (a - y)` and `(x + 1) - (x + 2)`
    fn cancel_difference(&mut self, a: Value, b: Value) -> Option<Value> {
        let split =
            |value| self.as_binary_with(BinOp::Add, value).map_or((value, 0), |(_, x, bits)| (x, bits));
        let ((a_base, a_offset), (b_base, b_offset)) = (split(a), split(b));
        if a_base == b_base {
            return Some(self.like(a, a_offset.wrapping_sub(b_offset)));
        }
        match (self.as_binary(a), self.as_binary(b)) {
            (Some((BinOp::Add, _, x, y)), _) if x == b => Some(y),
            (Some((BinOp::Add, _, x, y)), _) if y == b => Some(x),
            (_, Some((BinOp::Sub, _, x, y))) if x == a => Some(y),
            _ => None,
        }
    }
}

/// `wrap`, provided that the type holds the true value of a new constant.
fn keep_if_fits(wrap: Wrap, ty: Type, exact: Option<i128>) -> Wrap {
    if exact.is_some_and(|exact| ty.signed(exact as u128) == exact) { wrap } else { Wrap::Wraps }
}
