//! Casts of scalars.

use asterix_ir::{BinOp, Cast, Cmp, Scalar, Type};
use cranelift_codegen::ir::types::{F32, F64, I64, I128};
use cranelift_codegen::ir::{InstBuilder, Opcode, Value};

use super::float::by_precision;
use super::{Emitter, register_type};
use crate::abi::Stub;

impl Emitter<'_> {
    pub fn cast(&mut self, cast: Cast, from: Type, to: Type, value: Value) -> Value {
        let register = register_type(to);
        match cast {
            Cast::Truncate | Cast::Narrow | Cast::ZeroExtend => self.resize(value, register, false),
            Cast::SignExtend => self.resize(value, register, true),
            Cast::Bits => self.reinterpret(value, register),
            Cast::FloatToFloat => self.float_to_float(from, to, value),
            Cast::SignedToFloat | Cast::UnsignedToFloat => {
                self.int_to_float(from, to, value, cast == Cast::SignedToFloat)
            }
            Cast::FloatToSigned | Cast::FloatToUnsigned => {
                let wide = self.float_to_int(from, to, value, cast == Cast::FloatToSigned);
                self.resize(wide, register, false)
            }
        }
    }

    fn float_to_float(&mut self, from: Type, to: Type, value: Value) -> Value {
        let result = match (from.scalar, to.scalar) {
            _ if from == to => value,
            (Scalar::F80, narrow) => self.call_stub(Stub::Narrow(narrow), &[value], &[register_type(to)])[0],
            (narrow, Scalar::F80) => self.call_stub(Stub::Widen(narrow), &[value], &[I128])[0],
            (Scalar::F32, _) => self.ins().fpromote(F64, value),
            _ => self.ins().fdemote(F32, value),
        };
        self.keep_flags(result)
    }

    fn int_to_float(&mut self, from: Type, to: Type, value: Value, signed: bool) -> Value {
        let fits_signed_word = from.bits() < 64 + u32::from(signed);
        let result = if from == Type::I128 || (to == Type::F80 && !fits_signed_word) {
            let names = match signed {
                true => ["__floattisf", "__floattidf", "__floattixf"],
                false => ["__floatuntisf", "__floatuntidf", "__floatuntixf"],
            };
            let wide = self.resize(value, I128, signed);
            self.call_library(by_precision(to, names), &[(Type::I128, wide)], to)
        } else if to == Type::F80 {
            let word = self.resize(value, I64, signed);
            self.call_stub(Stub::Widen(Scalar::I64), &[word], &[I128])[0]
        } else if fits_signed_word {
            let value = if signed { value } else { self.resize(value, I64, false) };
            self.ins().fcvt_from_sint(register_type(to), value)
        } else {
            self.ins().fcvt_from_uint(register_type(to), value)
        };
        self.keep_flags(result)
    }

    /// The result is at least as wide as `to`.
    fn float_to_int(&mut self, from: Type, to: Type, value: Value, signed: bool) -> Value {
        let signed_bits = to.bits() + u32::from(!signed);
        let word = if signed_bits > 32 { Type::I64 } else { Type::I32 };
        if to == Type::I128 {
            let names = match signed {
                true => ["__fixsfti", "__fixdfti", "__fixxfti"],
                false => ["__fixunssfti", "__fixunsdfti", "__fixunsxfti"],
            };
            self.call_library(by_precision(from, names), &[(from, value)], to)
        } else if signed_bits > 64 {
            self.float_to_unsigned_word(from, value)
        } else if from == Type::F80 {
            self.call_stub(Stub::Narrow(word.scalar), &[value], &[register_type(word)])[0]
        } else {
            // `layout` removes the saturation, which leaves the one instruction that gcc uses.
            let wide = self.ins().fcvt_to_sint_sat(register_type(word), value);
            self.keep_flags(wide)
        }
    }

    /// From 2^63 on, converts the excess and sets the top bit.
    fn float_to_unsigned_word(&mut self, from: Type, value: Value) -> Value {
        const HALF_RANGE: u64 = 1 << 63;
        let bits = match from.scalar {
            Scalar::F32 => (HALF_RANGE as f32).to_bits().into(),
            Scalar::F64 => (HALF_RANGE as f64).to_bits().into(),
            _ => (16383 + 63) << 64 | u128::from(HALF_RANGE),
        };
        let [half_range, zero] = [bits, 0].map(|bits| self.constant(register_type(from), bits));
        let large = self.float_test(Cmp::FLe, from, half_range, value);
        let removed = self.select(&large, half_range, zero);
        let rest = self.float_binary(BinOp::FSub, from, value, removed);
        let rest = self.float_to_int(from, Type::I64, rest, true);
        let large = self.evaluate(&large);
        let large = self.ins().uextend(I64, large);
        let top_bit = self.op_with(Opcode::Ishl, large, 63);
        self.ins().bxor(rest, top_bit)
    }
}
