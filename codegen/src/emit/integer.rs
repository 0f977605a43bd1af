//! Integer arithmetic, on a scalar or on the lanes of one vector register.

use asterix_ir::{BinOp, Type, UnOp};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I8X16, I32, I64, I128};
use cranelift_codegen::ir::{self as clif, InstBuilder, Opcode, Value};

use super::{Emitter, Test};

impl Emitter<'_> {
    /// For a vector, the operation is no division, and the count of a shift or rotation is a scalar.
    pub fn int_binary(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        let ty = self.type_of(a);
        let opcode = match op {
            BinOp::Add => {
                let (a, b) = (self.keep_hoisted(a), self.keep_hoisted(b));
                return self.ins().iadd(a, b);
            }
            BinOp::Sub if self.known_int(a) == Some(0) => return self.ins().ineg(b),
            BinOp::Mul if ty == I8X16 => return self.multiply_bytes(a, b),
            BinOp::Xor if self.known_int(b) == Some(-1) => return self.ins().bnot(a),
            BinOp::SMulHigh | BinOp::UMulHigh => return self.multiply_high(a, b, op == BinOp::SMulHigh, 0),
            BinOp::RotateLeft if ty.is_vector() => return self.rotate_lanes(a, b),
            BinOp::SDiv if ty == I128 => return self.divide_wide("__divti3", a, b),
            BinOp::UDiv if ty == I128 => return self.divide_wide("__udivti3", a, b),
            BinOp::SRem if ty == I128 => return self.divide_wide("__modti3", a, b),
            BinOp::URem if ty == I128 => return self.divide_wide("__umodti3", a, b),
            BinOp::SMin if ty == I128 => return self.pick(IntCC::SignedLessThan, a, b),
            BinOp::SMax if ty == I128 => return self.pick(IntCC::SignedGreaterThan, a, b),
            BinOp::UMin if ty == I128 => return self.pick(IntCC::UnsignedLessThan, a, b),
            BinOp::UMax if ty == I128 => return self.pick(IntCC::UnsignedGreaterThan, a, b),
            BinOp::Sub => Opcode::Isub,
            BinOp::Mul => Opcode::Imul,
            BinOp::SDiv => Opcode::Sdiv,
            BinOp::UDiv => Opcode::Udiv,
            BinOp::SRem => Opcode::Srem,
            BinOp::URem => Opcode::Urem,
            BinOp::And => Opcode::Band,
            BinOp::Or => Opcode::Bor,
            BinOp::Xor => Opcode::Bxor,
            BinOp::Shl => Opcode::Ishl,
            BinOp::SShr => Opcode::Sshr,
            BinOp::UShr => Opcode::Ushr,
            BinOp::RotateLeft => Opcode::Rotl,
            BinOp::SMin => Opcode::Smin,
            BinOp::SMax => Opcode::Smax,
            BinOp::UMin => Opcode::Umin,
            BinOp::UMax => Opcode::Umax,
            BinOp::FAdd | BinOp::FSub | BinOp::FMul | BinOp::FDiv => unreachable!("{op:?} takes floats"),
        };
        self.op(opcode, a, b)
    }

    /// Cheaper code for an operation whose right operand is this constant in every lane, if there is any.
    pub fn int_binary_with(&mut self, op: BinOp, a: Value, constant: i64) -> Option<Value> {
        match op {
            _ if self.type_of(a) == I128 => None,
            BinOp::Mul => Some(self.multiply_by(a, constant)),
            BinOp::Sub => {
                let negated = self.int(self.type_of(a), constant.wrapping_neg());
                Some(self.int_binary(BinOp::Add, a, negated))
            }
            _ if op.is_integer_division() && constant != 0 => Some(self.divide_by(op, a, constant)),
            _ => None,
        }
    }

    pub fn int_unary(&mut self, op: UnOp, a: Value) -> Value {
        match op {
            UnOp::LeadingZeros => self.ins().clz(a),
            UnOp::TrailingZeros => self.ins().ctz(a),
            UnOp::CountOnes => self.ins().popcnt(a),
            UnOp::SwapBytes if self.type_of(a) == I8 => a,
            UnOp::SwapBytes => self.ins().bswap(a),
            _ => unreachable!("{op:?} takes a float"),
        }
    }

    pub fn overflows(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        match op {
            BinOp::Add => self.ins().sadd_overflow(a, b).1,
            BinOp::Sub => self.ins().ssub_overflow(a, b).1,
            _ if self.type_of(a) != I128 => self.ins().smul_overflow(a, b).1,
            _ => {
                let (low, high) = (self.ins().imul(a, b), self.multiply_high(a, b, true, 0));
                let sign = self.op_with(Opcode::Sshr, low, 127);
                self.ins().icmp(IntCC::NotEqual, high, sign)
            }
        }
    }

    /// Extends or truncates a scalar.
    pub fn resize(&mut self, value: Value, to: clif::Type, signed: bool) -> Value {
        let value = self.extended.get(&(value, signed)).copied().unwrap_or(value);
        match to.bits().cmp(&self.type_of(value).bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Less => self.ins().ireduce(to, value),
            std::cmp::Ordering::Greater if signed => self.ins().sextend(to, value),
            std::cmp::Ordering::Greater => self.ins().uextend(to, value),
        }
    }

    /// Uses shifts and `lea` where at most two of them do.
    pub(super) fn multiply_by(&mut self, a: Value, factor: i64) -> Value {
        let ty = self.type_of(a);
        let shift = i64::from(factor.trailing_zeros() % 64);
        let odd = match factor >> shift {
            1 => a,
            -1 => self.ins().ineg(a),
            odd @ (3 | 5 | 9) if shift == 0 || !ty.is_vector() => {
                let a = self.keep_hoisted(a);
                let shifted = self.op_with(Opcode::Ishl, a, odd.ilog2().into());
                self.ins().iadd(a, shifted)
            }
            _ => {
                let factor = self.int(ty, factor);
                return self.int_binary(BinOp::Mul, a, factor);
            }
        };
        self.op_with(Opcode::Ishl, odd, shift)
    }

    /// The upper half of the full product, shifted right.
    pub(super) fn multiply_high(&mut self, a: Value, b: Value, signed: bool, shift: i64) -> Value {
        let ty = self.type_of(a);
        let shift_right = if signed { Opcode::Sshr } else { Opcode::Ushr };
        let high = match ty {
            _ if ty.is_vector() => self.multiply_high_lanes(a, b, signed),
            I128 => self.multiply_high_wide(a, b, signed),
            I64 if signed => self.ins().smulhi(a, b),
            I64 => self.ins().umulhi(a, b),
            _ => {
                let wide = if ty == I32 { I64 } else { I32 };
                let a = self.resize(a, wide, signed);
                let b = match self.known_int(b) {
                    Some(known) => {
                        self.int(wide, if signed { known } else { known & ((1 << ty.bits()) - 1) })
                    }
                    None => self.resize(b, wide, signed),
                };
                let product = self.ins().imul(a, b);
                let high = self.op_with(shift_right, product, i64::from(ty.bits()) + shift);
                return self.ins().ireduce(ty, high);
            }
        };
        self.op_with(shift_right, high, shift)
    }

    /// Long multiplication with digits of 64 bits.
    fn multiply_high_wide(&mut self, a: Value, b: Value, signed: bool) -> Value {
        let [a0, a1] = self.digits(a);
        let [b0, b1] = self.digits(b);
        let lowest = self.ins().imul(a0, b0);
        let [_, carry] = self.digits(lowest);
        let first = self.multiply_add(a1, b0, carry);
        let [middle, first_carry] = self.digits(first);
        let second = self.multiply_add(a0, b1, middle);
        let [_, second_carry] = self.digits(second);
        let carries = self.ins().iadd(first_carry, second_carry);
        let mut high = self.multiply_add(a1, b1, carries);
        if signed {
            // Read as unsigned, a negative factor is too large by 2^128.
            for (factor, other) in [(a, b), (b, a)] {
                let sign = self.op_with(Opcode::Sshr, factor, 127);
                let excess = self.ins().band(sign, other);
                high = self.ins().isub(high, excess);
            }
        }
        high
    }

    fn digits(&mut self, value: Value) -> [Value; 2] {
        let (low, high) = self.ins().isplit(value);
        [low, high].map(|digit| self.ins().uextend(I128, digit))
    }

    fn multiply_add(&mut self, a: Value, b: Value, addend: Value) -> Value {
        let product = self.ins().imul(a, b);
        self.ins().iadd(product, addend)
    }

    fn divide_wide(&mut self, name: &'static str, a: Value, b: Value) -> Value {
        self.call_library(name, &[(Type::I128, a), (Type::I128, b)], Type::I128)
    }

    fn pick(&mut self, cc: IntCC, a: Value, b: Value) -> Value {
        self.select(&Test::Int(cc, a, b), a, b)
    }
}
