//! Division of 32-bit integers, which the machine's vectors lack. Nothing here traps, so inactive lanes are safe.

use asterix_ir::{BinOp, Cast, Inst, Op, Type, Value};

use super::Widener;

impl Widener<'_, '_> {
    /// A quotient or remainder as a vector, if it has such a form.
    pub(super) fn divide(&mut self, inst: &Inst) -> Option<Value> {
        let Op::Binary(op, _) = inst.op else { return None };
        let signed = matches!(op, BinOp::SDiv | BinOp::SRem);
        let constant = self.source.const_int(inst.args[1]).filter(|&divisor| divisor > 1);
        if self.source.ty(inst.args[0]) != Type::I32 || !(signed || constant.is_some()) {
            return None;
        }
        let [a, b] = [0, 1].map(|at| self.vector(inst.args[at]));
        let quotient = match constant {
            Some(divisor) if !signed => self.unsigned_by_reciprocal(a, divisor),
            Some(divisor) if divisor.count_ones() == 1 => self.signed_by_shift(a, divisor),
            Some(divisor) => self.signed_by_reciprocal(a, divisor),
            None => self.signed_as_doubles(a, b),
        };
        if matches!(op, BinOp::SDiv | BinOp::UDiv) {
            return Some(quotient);
        }
        let whole = self.b.binary(BinOp::Mul, quotient, b);
        Some(self.b.binary(BinOp::Sub, a, whole))
    }

    /// Rounds toward zero, by adding `divisor - 1` to negative lanes first.
    fn signed_by_shift(&mut self, a: Value, divisor: i64) -> Value {
        let negative = self.with_constant(BinOp::SShr, a, 31);
        let bias = self.with_constant(BinOp::And, negative, divisor - 1);
        let biased = self.b.binary(BinOp::Add, a, bias);
        self.with_constant(BinOp::SShr, biased, divisor.ilog2().into())
    }

    /// Granlund and Montgomery's method. The factor lacks its top bit, which adding `a` makes up for.
    fn signed_by_reciprocal(&mut self, a: Value, divisor: i64) -> Value {
        let shift = (divisor - 1).ilog2();
        let high = self.with_constant(BinOp::SMulHigh, a, (1 << (32 + shift)) / divisor + 1);
        let product = self.b.binary(BinOp::Add, high, a);
        let floor = self.with_constant(BinOp::SShr, product, shift.into());
        let negative = self.with_constant(BinOp::SShr, a, 31);
        self.b.binary(BinOp::Sub, floor, negative)
    }

    /// As the signed form, with the sum halved in a way that cannot overflow.
    fn unsigned_by_reciprocal(&mut self, a: Value, divisor: i64) -> Value {
        let shift = (divisor - 1).ilog2();
        let high = self.with_constant(BinOp::UMulHigh, a, (((2 << shift) - divisor) << 32) / divisor + 1);
        let excess = self.b.binary(BinOp::Sub, a, high);
        let half = self.with_constant(BinOp::UShr, excess, 1);
        let mean = self.b.binary(BinOp::Add, high, half);
        self.with_constant(BinOp::UShr, mean, shift.into())
    }

    /// A quotient that is not whole is further from the next integer than 2^-32 of itself, so rounding it to a
    /// double never carries it across one.
    fn signed_as_doubles(&mut self, a: Value, b: Value) -> Value {
        let doubles = Type::F64.with_lanes(self.lanes);
        let [dividend, divisor] = [a, b].map(|ints| self.b.cast(Cast::SignedToFloat, ints, doubles));
        let quotient = self.b.binary(BinOp::FDiv, dividend, divisor);
        self.b.cast(Cast::FloatToSigned, quotient, self.b.func.ty(a))
    }

    fn with_constant(&mut self, op: BinOp, a: Value, number: i64) -> Value {
        let b = self.splat_bits(Type::I32, number as u128);
        self.b.binary(op, a, b)
    }
}
