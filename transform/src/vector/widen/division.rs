//! Division of 32-bit integers, which the machine's vectors lack, through doubles.
//!
//! A quotient that is not whole is further from the next integer than 2^-32 of itself, so the rounding errors of a
//! double never carry it across one. Nothing traps, which makes inactive lanes safe.

use asterix_ir::{BinOp, Cast, Inst, Op, Type, Value};

use super::Widener;

/// Makes a reciprocal err on the large side, so that a whole quotient is not truncated to the one below.
const NUDGE: f64 = 1.0 + 8.0 * f64::EPSILON;

impl Widener<'_, '_> {
    /// A quotient or remainder as a vector, if it has such a form.
    pub(super) fn divide(&mut self, inst: &Inst) -> Option<Value> {
        let Op::Binary(op, _) = inst.op else { return None };
        let signed = matches!(op, BinOp::SDiv | BinOp::SRem);
        let constant = self.source.const_int(inst.args[1]).filter(|&divisor| divisor > 1);
        // With a divisor over 1, an unsigned quotient fits a signed integer.
        if self.source.ty(inst.args[0]) != Type::I32 || !(signed || constant.is_some()) {
            return None;
        }
        let [a, b] = [0, 1].map(|at| self.vector(inst.args[at]));
        let quotient = match constant {
            Some(divisor) if signed && divisor.count_ones() == 1 => self.divide_by_shift(a, divisor),
            _ => self.divide_as_doubles(a, b, signed, constant),
        };
        if matches!(op, BinOp::SDiv | BinOp::UDiv) {
            return Some(quotient);
        }
        let whole = self.b.binary(BinOp::Mul, quotient, b);
        Some(self.b.binary(BinOp::Sub, a, whole))
    }

    /// Rounds toward zero, by adding `divisor - 1` to negative lanes first.
    fn divide_by_shift(&mut self, a: Value, divisor: i64) -> Value {
        let [top, low_bits, count] = [31, divisor - 1, divisor.ilog2().into()]
            .map(|number| self.splat_bits(Type::I32, number as u128));
        let negative = self.b.binary(BinOp::SShr, a, top);
        let bias = self.b.binary(BinOp::And, negative, low_bits);
        let biased = self.b.binary(BinOp::Add, a, bias);
        self.b.binary(BinOp::SShr, biased, count)
    }

    fn divide_as_doubles(&mut self, a: Value, b: Value, signed: bool, constant: Option<i64>) -> Value {
        let doubles = Type::F64.with_lanes(self.lanes);
        let convert = if signed { Cast::SignedToFloat } else { Cast::UnsignedToFloat };
        let dividend = self.b.cast(convert, a, doubles);
        let quotient = match constant {
            Some(divisor) => {
                let reciprocal = self.splat_bits(Type::F64, (NUDGE / divisor as f64).to_bits().into());
                self.b.binary(BinOp::FMul, dividend, reciprocal)
            }
            None => {
                let divisor = self.b.cast(convert, b, doubles);
                self.b.binary(BinOp::FDiv, dividend, divisor)
            }
        };
        self.b.cast(Cast::FloatToSigned, quotient, self.b.func.ty(a))
    }
}
