//! Chains of conversions, and arithmetic that is wider than its use.

use asterix_ir::{BinOp, Cast, Type, Value, Wrap};

use super::Simplifier;

/// How many levels of arithmetic are narrowed under one `Truncate`.
const MAX_DEPTH: usize = 4;

impl Simplifier<'_> {
    pub(super) fn rewrite_cast(&mut self, cast: Cast, value: Value, ty: Type) -> Option<Value> {
        match cast {
            Cast::FloatToFloat => self.round_to_single(value, ty),
            Cast::Truncate => self.merge_casts(cast, value, ty).or_else(|| self.narrow_arithmetic(value, ty)),
            _ => self.merge_casts(cast, value, ty),
        }
    }

    fn merge_casts(&mut self, outer: Cast, value: Value, ty: Type) -> Option<Value> {
        use Cast::*;
        let (inner, source) = self.as_cast(value)?;
        let from = self.func.ty(source);
        let shrinks = from.bits() > ty.bits();
        let merged = match (inner, outer) {
            (Bits, Bits) if from == ty => Bits,
            (ZeroExtend, ZeroExtend | SignExtend) => ZeroExtend,
            (SignExtend, SignExtend) => SignExtend,
            (Narrow, SignExtend) if shrinks => Narrow,
            (Narrow, SignExtend) => SignExtend,
            (Narrow, Narrow) => Narrow,
            (Truncate | Narrow, Truncate | Narrow) => Truncate,
            (SignExtend, Truncate | Narrow) if shrinks => outer,
            (ZeroExtend, Truncate | Narrow) if shrinks => Truncate,
            (ZeroExtend | SignExtend, Truncate | Narrow) => inner,
            _ => return None,
        };
        Some(self.cast(merged, source, ty))
    }

    /// The low bits of these operations depend only on the low bits of their operands.
    fn narrow_arithmetic(&mut self, value: Value, ty: Type) -> Option<Value> {
        if let Some(side) = self.drop_masked_side(value, ty.truncate(u128::MAX)) {
            return Some(self.cast(Cast::Truncate, side, ty));
        }
        let (op, _, a, b) = self.as_binary(value).filter(|_| self.narrows_freely(value, ty, 0))?;
        let (a, b) = (self.cast(Cast::Truncate, a, ty), self.cast(Cast::Truncate, b, ty));
        Some(self.binary(op, Wrap::Wraps, a, b))
    }

    /// Whether the value can be computed in the narrower type with no `Truncate` left over.
    fn narrows_freely(&self, value: Value, ty: Type, depth: usize) -> bool {
        use BinOp::*;
        let inner = |operand| depth < MAX_DEPTH && self.narrows_freely(operand, ty, depth + 1);
        match (self.as_cast(value), self.as_binary(value)) {
            (Some((Cast::ZeroExtend | Cast::SignExtend, source)), _) => {
                self.func.ty(source).bits() <= ty.bits()
            }
            (_, Some((Add | Sub | Mul | And | Or | Xor, _, a, b))) => inner(a) && inner(b),
            (_, Some((Shl, _, a, b))) => {
                self.func.const_bits(b).is_some_and(|n| n < ty.bits().into()) && inner(a)
            }
            _ => self.func.const_bits(value).is_some(),
        }
    }
}
