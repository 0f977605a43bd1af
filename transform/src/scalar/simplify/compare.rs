//! Comparisons.

use asterix_ir::{BinOp, Cast, Cmp, Type, Value, Wrap};

use super::Simplifier;
use crate::scalar::flow::is_local;

impl Simplifier<'_> {
    pub(super) fn rewrite_compare(&mut self, cmp: Cmp, a: Value, b: Value) -> Option<Value> {
        if let Some(truth) = self.decide(cmp, a, b) {
            return Some(self.bool(truth));
        }
        match (cmp, self.func.const_bits(b)) {
            (Cmp::Eq | Cmp::Ne, Some(bits)) => self.equality_with_constant(cmp, a, bits),
            (Cmp::Eq | Cmp::Ne, None) => {
                let ((a_cast, x), (b_cast, y)) = (self.as_cast(a)?, self.as_cast(b)?);
                let alike = a_cast == b_cast && self.func.ty(x) == self.func.ty(y);
                (alike && matches!(a_cast, Cast::ZeroExtend | Cast::SignExtend))
                    .then(|| self.compare(cmp, x, y))
            }
            _ => None,
        }
    }

    fn decide(&self, cmp: Cmp, a: Value, b: Value) -> Option<bool> {
        if cmp.is_float() {
            let below_zero = cmp == Cmp::FLt && self.func.const_bits(b) == Some(0);
            return (below_zero && self.is_never_negative(a, 0)).then_some(false);
        }
        if a == b {
            return Some(matches!(cmp, Cmp::Eq | Cmp::SLe | Cmp::ULe));
        }
        if !self.func.is_constant(a) && !self.func.is_constant(b) {
            return None;
        }
        if matches!(cmp, Cmp::Eq | Cmp::Ne) {
            let bits = self.func.const_bits(b)?;
            let differs = bits & !self.possible_bits(a, 0) != 0 || (bits == 0 && is_local(self.func, a));
            return differs.then_some(cmp == Cmp::Ne);
        }
        let signed = matches!(cmp, Cmp::SLt | Cmp::SLe);
        let ((a_low, a_high), (b_low, b_high)) = (self.range(a, signed)?, self.range(b, signed)?);
        let (always, never) = match cmp {
            Cmp::SLt | Cmp::ULt => (a_high < b_low, a_low >= b_high),
            _ => (a_high <= b_low, a_low > b_high),
        };
        (always || never).then_some(always)
    }

    /// The least and the greatest value, unless it may be negative.
    fn range(&self, value: Value, signed: bool) -> Option<(u128, u128)> {
        let high = self.possible_bits(value, 0);
        let may_be_negative = signed && self.func.ty(value).signed(high) < 0;
        (!may_be_negative).then_some((self.func.const_bits(value).unwrap_or(0), high))
    }

    fn equality_with_constant(&mut self, cmp: Cmp, a: Value, bits: u128) -> Option<Value> {
        let ty = self.func.ty(a);
        if ty == Type::BOOL {
            return Some(if (bits == 1) == (cmp == Cmp::Eq) { a } else { self.not(a) });
        }
        let (x, y) = match (self.as_cast(a), self.as_binary(a)) {
            // A constant out of range has been decided already.
            (Some((Cast::ZeroExtend, x)), _) => (x, self.like(x, bits)),
            (Some((Cast::SignExtend, x)), _) if self.func.ty(x).is_int() => {
                if self.func.ty(x).signed(bits) != ty.signed(bits) {
                    return Some(self.bool(cmp == Cmp::Ne));
                }
                (x, self.like(x, bits))
            }
            (_, Some((BinOp::Sub | BinOp::Xor, _, x, y))) if bits == 0 => (x, y),
            (_, Some((BinOp::SRem, _, x, divisor))) if bits == 0 => {
                let divisor = self.func.const_bits(divisor).filter(|divisor| divisor.is_power_of_two())?;
                (self.binary_with(BinOp::And, Wrap::Wraps, x, divisor - 1), self.like(x, 0))
            }
            (_, Some((op @ (BinOp::And | BinOp::Or), _, x, y))) if bits == 0 => {
                let either = self.binary_of_bools(op, x, y)?;
                (either, self.bool(false))
            }
            _ => return None,
        };
        Some(self.compare(cmp, x, y))
    }

    /// `(a < b) & (c < d)` on the truth values themselves.
    fn binary_of_bools(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        let (a, b) = (self.as_widened_bool(a)?, self.as_widened_bool(b)?);
        Some(self.binary(op, Wrap::Wraps, a, b))
    }
}
