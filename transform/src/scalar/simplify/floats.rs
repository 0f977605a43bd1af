//! Floating-point identities that keep every bit of every result but a NaN's, when rounding to nearest.

use asterix_ir::{BinOp, Cast, Op, Type, UnOp, Value, Wrap};

use super::Simplifier;

/// How far back the proof that a value is not negative looks.
const MAX_DEPTH: usize = 8;

impl Simplifier<'_> {
    pub(super) fn rewrite_float(&mut self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        let constant = self.float_constant(b)?;
        match op {
            BinOp::FMul if constant == 1.0 => Some(a),
            BinOp::FAdd if constant == 0.0 && constant.is_sign_negative() => Some(a),
            BinOp::FSub if constant == 0.0 && constant.is_sign_positive() => Some(a),
            BinOp::FDiv if is_power_of_two(constant) && is_power_of_two(1.0 / constant) => {
                let reciprocal = self.exact_constant(1.0 / constant, self.func.ty(a))?;
                Some(self.binary(BinOp::FMul, Wrap::Wraps, a, reciprocal))
            }
            _ => None,
        }
    }

    pub(super) fn rewrite_unary(&mut self, op: UnOp, a: Value) -> Option<Value> {
        let inner = self.func.producer(a)?;
        let (&Op::Unary(first), &[x]) = (&inner.op, &inner.args[..]) else { return None };
        match (first, op) {
            (UnOp::FNeg, UnOp::FNeg) | (UnOp::SwapBytes, UnOp::SwapBytes) => Some(x),
            (UnOp::FNeg | UnOp::FAbs, UnOp::FAbs) => Some(self.emit(Op::Unary(op), &[x], self.func.ty(a))),
            _ => None,
        }
    }

    /// Does one operation on widened floats in single precision. A double has more than twice the digits,
    /// so rounding twice gives the same as rounding once.
    pub(super) fn round_to_single(&mut self, value: Value, ty: Type) -> Option<Value> {
        if ty != Type::F32 || self.func.ty(value) != Type::F64 {
            return None;
        }
        let inst = self.func.producer(value)?;
        let (op, args) = (inst.op.clone(), inst.args.clone());
        if !matches!(op, Op::Binary(..) | Op::Unary(_)) {
            return self.as_single(value);
        }
        let args: Option<Vec<Value>> = args.iter().map(|&arg| self.as_single(arg)).collect();
        Some(self.emit(op, &args?, ty))
    }

    /// The `F32` that has exactly this value.
    fn as_single(&mut self, value: Value) -> Option<Value> {
        match self.as_cast(value) {
            Some((Cast::FloatToFloat, source)) => (self.func.ty(source) == Type::F32).then_some(source),
            _ => self.exact_constant(self.float_constant(value)?, Type::F32),
        }
    }

    /// Whether `value < 0` is false: it is positive, a zero or a NaN.
    pub(super) fn is_never_negative(&self, value: Value, depth: usize) -> bool {
        let Some(inst) = self.func.producer(value).filter(|_| depth < MAX_DEPTH) else {
            return self.float_constant(value).is_some_and(|constant| constant >= 0.0);
        };
        let operand = |index: usize| self.is_never_negative(inst.args[index], depth + 1);
        match inst.op {
            Op::Binary(BinOp::FMul, _) if inst.args[0] == inst.args[1] => true,
            Op::Binary(BinOp::FAdd | BinOp::FMul, _) => operand(0) && operand(1),
            Op::Fma => (inst.args[0] == inst.args[1] || (operand(0) && operand(1))) && operand(2),
            // Any other divisor may be a negative zero.
            Op::Binary(BinOp::FDiv, _) => {
                self.float_constant(inst.args[1]).is_some_and(|c| c > 0.0) && operand(0)
            }
            Op::Unary(UnOp::FAbs | UnOp::Sqrt) | Op::Cast(Cast::UnsignedToFloat) => true,
            Op::Cast(Cast::FloatToFloat) => operand(0),
            Op::Cast(Cast::SignedToFloat) => {
                self.func.ty(inst.args[0]).signed(self.possible_bits(inst.args[0], 0)) >= 0
            }
            Op::Select => operand(1) && operand(2),
            _ => false,
        }
    }

    fn float_constant(&self, value: Value) -> Option<f64> {
        let bits = self.func.const_bits(value)?;
        match self.func.ty(value) {
            Type::F32 => Some(f32::from_bits(bits as u32).into()),
            Type::F64 => Some(f64::from_bits(bits as u64)),
            _ => None,
        }
    }

    fn exact_constant(&mut self, number: f64, ty: Type) -> Option<Value> {
        let bits = match ty {
            Type::F32 if f64::from(number as f32) == number => (number as f32).to_bits().into(),
            Type::F64 => number.to_bits().into(),
            _ => return None,
        };
        Some(self.func.constant(ty, bits))
    }
}

fn is_power_of_two(number: f64) -> bool {
    number.is_normal() && number.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1
}
