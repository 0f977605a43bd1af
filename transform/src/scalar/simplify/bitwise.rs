//! Logic, shifts and rotations.

use asterix_ir::{BinOp, Cast, Type, Value, Wrap};

use super::Simplifier;

/// How far back the search for bits that are always zero looks.
const MAX_DEPTH: usize = 4;

impl Simplifier<'_> {
    pub(super) fn rewrite_bitwise(&mut self, op: BinOp, wrap: Wrap, a: Value, b: Value) -> Option<Value> {
        match (op, self.func.const_bits(b)) {
            (BinOp::And | BinOp::Or | BinOp::Xor, Some(bits)) => self.logic_with_constant(op, a, bits),
            (BinOp::And | BinOp::Or, None) if a == b => Some(a),
            (BinOp::Xor, None) if a == b => Some(self.like(a, 0)),
            (BinOp::Or | BinOp::Xor, None) => self.rotation(op, a, b).or_else(|| self.rotation(op, b, a)),
            (BinOp::Shl | BinOp::SShr | BinOp::UShr | BinOp::RotateLeft, _) => self.shift(op, wrap, a, b),
            _ => None,
        }
    }

    fn logic_with_constant(&mut self, op: BinOp, a: Value, bits: u128) -> Option<Value> {
        let (ty, possible) = (self.func.ty(a), self.possible_bits(a, 0));
        match op {
            BinOp::Or | BinOp::Xor if bits == 0 => return Some(a),
            BinOp::And if possible & !bits == 0 => return Some(a),
            BinOp::And if possible & bits == 0 => return Some(self.like(a, 0)),
            BinOp::Or if possible & !bits == 0 => return Some(self.like(a, bits)),
            _ => {}
        }
        if let Some((_, x, inner)) = self.as_binary_with(op, a) {
            let merged = match op {
                BinOp::And => inner & bits,
                BinOp::Or => inner | bits,
                _ => inner ^ bits,
            };
            return Some(self.binary_with(op, Wrap::Wraps, x, merged));
        }
        match op {
            BinOp::And => self.drop_masked_side(a, bits).map(|x| self.binary_with(op, Wrap::Wraps, x, bits)),
            BinOp::Xor if ty == Type::BOOL => {
                let (cmp, x, y) = self.as_compare(a)?;
                Some(self.compare(cmp.negated_swapped()?, y, x))
            }
            _ => None,
        }
    }

    /// The one side of an `Or` that has any of the `wanted` bits, as when a bit-field is read back.
    pub(super) fn drop_masked_side(&self, value: Value, wanted: u128) -> Option<Value> {
        let (BinOp::Or, _, x, y) = self.as_binary(value)? else { return None };
        [(x, y), (y, x)]
            .into_iter()
            .find(|&(_, other)| self.possible_bits(other, 0) & wanted == 0)
            .map(|pair| pair.0)
    }

    fn shift(&mut self, op: BinOp, wrap: Wrap, a: Value, count: Value) -> Option<Value> {
        let width = u128::from(self.func.ty(a).bits());
        if self.func.const_bits(a) == Some(0) {
            return Some(a);
        }
        let Some(count) = self.func.const_bits(count).map(|bits| bits % width) else {
            let (_, unmasked, mask) = self.as_binary_with(BinOp::And, count)?;
            return (mask % width == width - 1).then(|| self.binary(op, wrap, a, unmasked));
        };
        if count == 0 {
            return Some(a);
        }
        if op == BinOp::UShr {
            if self.possible_bits(a, 0) >> count == 0 {
                return Some(self.like(a, 0));
            }
            if let Some(x) = self.drop_masked_side(a, u128::MAX << count) {
                return Some(self.binary_with(op, wrap, x, count));
            }
            if let Some((_, x, _)) = self.as_binary_with(BinOp::Shl, a).filter(|shl| shl.2 == count) {
                return Some(self.binary_with(BinOp::And, wrap, x, u128::MAX >> (128 - width + count)));
            }
        }
        let (inner_wrap, x, inner) = self.as_binary_with(op, a)?;
        let (total, wrap) = (inner % width + count, if inner_wrap == wrap { wrap } else { Wrap::Wraps });
        (total < width).then(|| self.binary_with(op, wrap, x, total))
    }

    /// `x << n | x >> (width - n)`
    fn rotation(&mut self, op: BinOp, left: Value, right: Value) -> Option<Value> {
        let (BinOp::Shl, _, x, up) = self.as_binary(left)? else { return None };
        let (BinOp::UShr, _, y, down) = self.as_binary(right)? else { return None };
        let width = u128::from(self.func.ty(x).bits());
        let complementary = match (self.func.const_bits(up), self.func.const_bits(down)) {
            (Some(up), Some(down)) => up % width + down % width == width,
            // With a count of zero both sides are `x`, which only `Or` leaves as it is.
            _ => {
                op == BinOp::Or
                    && (self.is_opposite_count(up, down, width) || self.is_opposite_count(down, up, width))
            }
        };
        (x == y && complementary).then(|| self.binary(BinOp::RotateLeft, Wrap::Wraps, x, up))
    }

    /// Whether `a` is `-b` modulo the width.
    fn is_opposite_count(&self, a: Value, b: Value, width: u128) -> bool {
        let Some((BinOp::Sub, _, from, count)) = self.as_binary(self.low_bits(a, width)) else {
            return false;
        };
        self.func.const_bits(from).is_some_and(|from| from % width == 0)
            && self.low_bits(count, width) == self.low_bits(b, width)
    }

    /// Looks through what leaves a count the same modulo the width.
    fn low_bits(&self, count: Value, width: u128) -> Value {
        match (self.as_cast(count), self.as_binary_with(BinOp::And, count)) {
            (Some((Cast::ZeroExtend | Cast::SignExtend | Cast::Truncate, inner)), _) => {
                self.low_bits(inner, width)
            }
            (_, Some((_, inner, mask))) if mask % width == width - 1 => self.low_bits(inner, width),
            _ => count,
        }
    }

    /// The bits of a scalar that may be set.
    pub(super) fn possible_bits(&self, value: Value, depth: usize) -> u128 {
        let ty = self.func.ty(value);
        let of = |operand| self.possible_bits(operand, depth + 1);
        let count = |operand| self.func.const_bits(operand).map(|bits| bits % u128::from(ty.bits()));
        let bits = match (self.func.const_bits(value), self.as_cast(value), self.as_binary(value)) {
            (Some(bits), ..) => bits,
            _ if depth == MAX_DEPTH => u128::MAX,
            (_, Some((Cast::ZeroExtend | Cast::Truncate, inner)), _) => of(inner),
            (_, _, Some((BinOp::And, _, a, b))) => of(a) & of(b),
            (_, _, Some((BinOp::Or | BinOp::Xor, _, a, b))) => of(a) | of(b),
            (_, _, Some((BinOp::Shl, _, a, b))) => count(b).map_or(u128::MAX, |count| of(a) << count),
            (_, _, Some((BinOp::UShr, _, a, b))) => count(b).map_or(u128::MAX, |count| of(a) >> count),
            _ => u128::MAX,
        };
        ty.truncate(bits)
    }
}
