//! Floating-point arithmetic, on a scalar or on the lanes of one vector register. `ty` is that of a lane.

use asterix_ir::{BinOp, Cmp, Scalar, Type, UnOp};
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{I8, I128};
use cranelift_codegen::ir::{InstBuilder, Opcode, Value};

use super::{Emitter, Test, float_condition};
use crate::abi::Stub;
use crate::vector::register_of;

impl Emitter<'_> {
    pub fn float_binary(&mut self, op: BinOp, ty: Type, a: Value, b: Value) -> Value {
        let opcode = match op {
            _ if ty == Type::F80 => return self.call_stub(Stub::Arithmetic(op), &[a, b], &[I128])[0],
            BinOp::FAdd => Opcode::Fadd,
            BinOp::FSub => Opcode::Fsub,
            BinOp::FMul => Opcode::Fmul,
            _ => Opcode::Fdiv,
        };
        let result = self.op(opcode, a, b);
        self.keep_flags(result)
    }

    /// Without the instruction, it takes scalars only.
    pub fn fma(&mut self, ty: Type, [a, b, c]: [Value; 3]) -> Value {
        if !self.has_fma {
            let name = if ty == Type::F32 { "fmaf" } else { "fma" };
            return self.call_library(name, &[(ty, a), (ty, b), (ty, c)], ty);
        }
        let result = self.ins().fma(a, b, c);
        self.keep_flags(result)
    }

    pub fn float_unary(&mut self, op: UnOp, ty: Type, a: Value) -> Value {
        let sign = 1 << (ty.bits() - 1);
        match op {
            UnOp::FNeg => self.mask_bits(Opcode::Bxor, a, sign),
            UnOp::FAbs => self.mask_bits(Opcode::Band, a, sign - 1),
            UnOp::Sqrt if ty == Type::F80 => self.call_stub(Stub::Sqrt, &[a], &[I128])[0],
            UnOp::Sqrt => {
                let root = self.ins().sqrt(a);
                self.keep_flags(root)
            }
            // Cranelift's rounding instructions raise "inexact", and the library's functions do not.
            _ if ty == Type::F80 || self.strict_float => self.call_library(rounding(op, ty), &[(ty, a)], ty),
            UnOp::Floor => self.ins().floor(a),
            UnOp::Ceil => self.ins().ceil(a),
            _ => self.ins().trunc(a),
        }
    }

    fn mask_bits(&mut self, opcode: Opcode, a: Value, bits: u128) -> Value {
        let mask = self.constant(self.type_of(a), bits);
        self.op(opcode, a, mask)
    }

    pub fn float_test(&mut self, cmp: Cmp, ty: Type, a: Value, b: Value) -> Test {
        if ty == Type::F80 || self.strict_float {
            Test::Flag(self.call_stub(Stub::Compare(ty.scalar, cmp), &[a, b], &[I8])[0])
        } else {
            Test::Float(float_condition(cmp), a, b)
        }
    }

    /// `a < b ? a : b`, or with `greater`, `a > b ? a : b`: one instruction.
    pub fn float_extreme(&mut self, a: Value, b: Value, greater: bool) -> Value {
        let (left, right) = if greater { (b, a) } else { (a, b) };
        let condition = self.ins().fcmp(FloatCC::LessThan, left, right);
        let ty = self.type_of(a);
        if !ty.is_vector() {
            return self.ins().select(condition, a, b);
        }
        let mask = self.reinterpret(condition, ty);
        self.ins().bitselect(mask, a, b)
    }

    /// Cranelift would branch to choose between two vector registers.
    pub(super) fn select_by_mask(&mut self, test: &Test, a: Value, b: Value) -> Value {
        let ty = self.type_of(a);
        let mask = self.mask_of(test, ty);
        if ty.is_vector() {
            return self.blend(mask, a, b);
        }
        let [a, b] = [a, b].map(|value| self.in_first_lane(value));
        let chosen = self.blend(mask, a, b);
        self.ins().extractlane(chosen, 0)
    }

    /// All ones or zero, in at least the lanes that a value of this type fills.
    fn mask_of(&mut self, test: &Test, ty: cranelift_codegen::ir::Type) -> Value {
        if let &Test::Float(cc, a, b) = test
            && self.type_of(a) == ty
        {
            let [a, b] = [a, b].map(|value| self.in_first_lane(value));
            return self.ins().fcmp(cc, a, b);
        }
        let (flag, lane) = (self.evaluate(test), ty.lane_type().as_int());
        let flag = self.resize(flag, lane, false);
        let mask = self.ins().ineg(flag);
        if ty.is_vector() { self.ins().splat(register_of(lane), mask) } else { self.in_first_lane(mask) }
    }

    /// Where flags matter, makes sure that an operation runs even if nothing uses its result.
    pub(super) fn keep_flags(&mut self, result: Value) -> Value {
        if self.strict_float {
            let mark = self.frame_mark();
            self.spill(result);
            self.release_frame(mark);
        }
        result
    }
}

fn rounding(op: UnOp, ty: Type) -> &'static str {
    let names = match op {
        UnOp::Floor => ["floorf", "floor", "floorl"],
        UnOp::Ceil => ["ceilf", "ceil", "ceill"],
        _ => ["truncf", "trunc", "truncl"],
    };
    by_precision(ty, names)
}

/// Chooses among the functions for `float`, `double` and `long double`.
pub(super) fn by_precision(ty: Type, [single, double, extended]: [&'static str; 3]) -> &'static str {
    match ty.scalar {
        Scalar::F32 => single,
        Scalar::F64 => double,
        _ => extended,
    }
}
