//! Division by a constant, as multiplication by its scaled reciprocal (Granlund and Montgomery, 1994).

use asterix_ir::BinOp;
use cranelift_codegen::ir::{InstBuilder, Opcode, Value};

use super::Emitter;

impl Emitter<'_> {
    /// A scalar of up to 64 bits, or the lanes of a register, by a divisor that is not zero.
    pub(super) fn divide_by(&mut self, op: BinOp, a: Value, divisor: i64) -> Value {
        let unsigned = divisor as u64 & (u64::MAX >> (64 - self.type_of(a).lane_bits()));
        let quotient = match op {
            BinOp::URem if unsigned.is_power_of_two() => {
                return self.op_with(Opcode::Band, a, (unsigned - 1) as i64);
            }
            BinOp::UDiv | BinOp::URem => self.unsigned_quotient(a, unsigned),
            _ => {
                let quotient = self.signed_quotient(a, divisor.unsigned_abs());
                if divisor < 0 { self.ins().ineg(quotient) } else { quotient }
            }
        };
        if matches!(op, BinOp::SDiv | BinOp::UDiv) {
            return quotient;
        }
        let multiple = self.multiply_by(quotient, divisor);
        self.ins().isub(a, multiple)
    }

    fn unsigned_quotient(&mut self, a: Value, divisor: u64) -> Value {
        let ty = self.type_of(a);
        let shift = divisor.ilog2();
        if divisor.is_power_of_two() {
            return self.op_with(Opcode::Ushr, a, shift.into());
        }
        let (divisor, bits) = (u128::from(divisor), ty.lane_bits());
        let (reciprocal, excess) = reciprocal(divisor, bits + shift);
        if excess <= 1 << shift {
            let reciprocal = self.constant(ty, reciprocal);
            return self.multiply_high(a, reciprocal, false, shift.into());
        }
        // The reciprocal needs one bit more than a lane has. That bit's share is `a` itself, which is added
        // by halves so that the sum cannot overflow.
        let low_bits = self.constant(ty, (((2 << shift) - divisor) << bits) / divisor + 1);
        let product = self.multiply_high(a, low_bits, false, 0);
        let difference = self.ins().isub(a, product);
        let half = self.op_with(Opcode::Ushr, difference, 1);
        let mean = self.ins().iadd(half, product);
        self.op_with(Opcode::Ushr, mean, shift.into())
    }

    fn signed_quotient(&mut self, a: Value, divisor: u64) -> Value {
        if divisor == 1 {
            return a;
        }
        let ty = self.type_of(a);
        let (bits, log) = (ty.lane_bits(), divisor.ilog2());
        let sign = self.op_with(Opcode::Sshr, a, i64::from(bits) - 1);
        if divisor.is_power_of_two() {
            // A shift rounds down, so a negative dividend is first raised by `divisor - 1`.
            let bias = self.op_with(Opcode::Ushr, if log == 1 { a } else { sign }, (bits - log).into());
            let biased = self.ins().iadd(a, bias);
            return self.op_with(Opcode::Sshr, biased, log.into());
        }
        let exact = |&shift: &u32| reciprocal(divisor.into(), bits + shift).1 <= 2 << shift;
        let shift = (0..log).find(exact).unwrap_or(log);
        let (reciprocal, _) = reciprocal(divisor.into(), bits + shift);
        let factor = self.constant(ty, reciprocal);
        let rounded_down = if reciprocal >> (bits - 1) == 0 {
            self.multiply_high(a, factor, true, shift.into())
        } else {
            // The factor reads as negative, too small by 2^bits.
            let high = self.multiply_high(a, factor, true, 0);
            let corrected = self.ins().iadd(high, a);
            self.op_with(Opcode::Sshr, corrected, shift.into())
        };
        self.ins().isub(rounded_down, sign)
    }
}

/// `2^power / divisor` rounded up, and by how much its product with the divisor exceeds `2^power`.
fn reciprocal(divisor: u128, power: u32) -> (u128, u128) {
    let reciprocal = (1u128 << power).div_ceil(divisor);
    (reciprocal, reciprocal * divisor - (1 << power))
}
