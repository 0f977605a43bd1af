//! Choices between two scalars.

use asterix_ir::{BinOp, Cast, Cmp, Op, Type, Value, Wrap};

use super::Simplifier;

impl Simplifier<'_> {
    pub(super) fn rewrite_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let ty = self.func.ty(a);
        if let Some(truth) = self.func.const_bits(condition) {
            return Some(if truth == 1 { a } else { b });
        }
        if a == b {
            return Some(a);
        }
        if let Some(inner) = self.as_not(condition) {
            return Some(self.emit(Op::Select, &[inner, b, a], ty));
        }
        match (self.func.const_bits(a), self.func.const_bits(b)) {
            (_, Some(0)) if ty == Type::BOOL => Some(self.binary(BinOp::And, Wrap::Wraps, condition, a)),
            (Some(1), _) if ty == Type::BOOL => Some(self.binary(BinOp::Or, Wrap::Wraps, condition, b)),
            (Some(1), Some(0)) if ty.is_int() => Some(self.cast(Cast::ZeroExtend, condition, ty)),
            (Some(0), Some(1)) if ty.is_int() || ty == Type::BOOL => {
                let opposite = self.not(condition);
                Some(self.cast(Cast::ZeroExtend, opposite, ty))
            }
            _ if ty.is_int() => self.extreme(condition, a, b),
            _ => None,
        }
    }

    /// `x < y ? x : y` and its kin.
    fn extreme(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let (cmp, x, y) = self.as_compare(condition)?;
        let (min, max) = match cmp {
            Cmp::SLt | Cmp::SLe => (BinOp::SMin, BinOp::SMax),
            Cmp::ULt | Cmp::ULe => (BinOp::UMin, BinOp::UMax),
            _ => return None,
        };
        let (op, _) = [(min, (x, y)), (max, (y, x))].into_iter().find(|&(_, chosen)| chosen == (a, b))?;
        Some(self.binary(op, Wrap::Wraps, x, y))
    }
}
