//! Loads, stores, atomics, and blocks of memory.
//!
//! With its optimizer off Cranelift neither merges nor reorders accesses, so volatile ones are ordinary.

use asterix_ir::{AtomicOp, Type};
use cranelift_codegen::ir::types::{I8, I8X16, I16, I32, I64};
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, Opcode, Value};

use super::{Emitter, register_type};

/// May trap, so never dropped, and may be unaligned.
const ACCESS: MemFlagsData = MemFlagsData::new();
/// Above this size, the library copies or fills faster than straight-line code.
const INLINE_BYTES: u64 = 256;

impl Emitter<'_> {
    pub fn load_at(&mut self, ty: clif::Type, address: Value, bytes: i64) -> Value {
        let (base, displacement) = self.operand(address, bytes);
        self.ins().load(ty, ACCESS, base, displacement)
    }

    pub fn store_at(&mut self, value: Value, address: Value, bytes: i64) {
        let (base, displacement) = self.operand(address, bytes);
        self.ins().store(ACCESS, value, base, displacement);
    }

    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        if ty != Type::F80 {
            return self.load_at(register_type(ty), address, 0);
        }
        let significand = self.load_at(I64, address, 0);
        let exponent = self.load_at(I16, address, 8);
        let exponent = self.ins().uextend(I64, exponent);
        self.ins().iconcat(significand, exponent)
    }

    /// Loads a narrow integer in such a way that extending it costs nothing more.
    pub fn load_to_extend(&mut self, ty: clif::Type, address: Value, signed: bool) -> Value {
        let (base, displacement) = self.operand(address, 0);
        let wide = match (ty, signed) {
            (I8, false) => self.ins().uload8(I64, ACCESS, base, displacement),
            (I8, true) => self.ins().sload8(I64, ACCESS, base, displacement),
            (I16, false) => self.ins().uload16(I64, ACCESS, base, displacement),
            (I16, true) => self.ins().sload16(I64, ACCESS, base, displacement),
            (I32, false) => self.ins().uload32(ACCESS, base, displacement),
            (I32, true) => self.ins().sload32(ACCESS, base, displacement),
            _ => return self.ins().load(ty, ACCESS, base, displacement),
        };
        let narrow = self.ins().ireduce(ty, wide);
        self.extended.insert((narrow, signed), wide);
        narrow
    }

    pub fn store(&mut self, ty: Type, value: Value, address: Value) {
        if ty != Type::F80 {
            return self.store_at(value, address, 0);
        }
        let (significand, exponent) = self.ins().isplit(value);
        let exponent = self.ins().ireduce(I16, exponent);
        self.store_at(significand, address, 0);
        self.store_at(exponent, address, 8);
    }

    /// Loads the low `size` bytes of an eight-byte register, and touches no others.
    pub(super) fn load_bytes(&mut self, ty: clif::Type, address: Value, at: u64, size: u64) -> Value {
        if size >= 8 {
            return self.load_at(ty, address, at as i64);
        }
        let mut word = None;
        for (offset, chunk) in chunks(size) {
            let part = self.load_at(chunk, address, at as i64 + offset);
            let part = self.ins().uextend(I64, part);
            let part = self.op_with(Opcode::Ishl, part, offset * 8);
            word = Some(word.map_or(part, |word| self.ins().bor(word, part)));
        }
        let word = word.unwrap_or_else(|| self.int(I64, 0));
        self.reinterpret(word, ty)
    }

    pub(super) fn store_bytes(&mut self, value: Value, address: Value, at: u64, size: u64) {
        if size >= 8 {
            return self.store_at(value, address, at as i64);
        }
        let word = self.reinterpret(value, I64);
        for (offset, chunk) in chunks(size) {
            let part = self.op_with(Opcode::Ushr, word, offset * 8);
            let part = self.ins().ireduce(chunk, part);
            self.store_at(part, address, at as i64 + offset);
        }
    }

    pub fn copy(&mut self, to: Value, from: Value, size: Value) {
        let Some(size) = self.inline_size(size) else {
            self.call_library("memmove", &[(Type::PTR, to), (Type::PTR, from), (Type::I64, size)], Type::PTR);
            return;
        };
        for (offset, chunk) in chunks(size) {
            let value = self.load_at(chunk, from, offset);
            self.store_at(value, to, offset);
        }
    }

    pub fn fill(&mut self, to: Value, byte: Value, size: Value) {
        let Some(size) = self.inline_size(size) else {
            let byte = self.ins().uextend(I32, byte);
            self.call_library("memset", &[(Type::PTR, to), (Type::I32, byte), (Type::I64, size)], Type::PTR);
            return;
        };
        let mut pattern: Option<Value> = None;
        for (offset, chunk) in chunks(size) {
            let value = pattern.filter(|&value| self.type_of(value) == chunk);
            let value = value.unwrap_or_else(|| self.repeat_byte(byte, chunk));
            self.store_at(value, to, offset);
            pattern = Some(value);
        }
    }

    fn repeat_byte(&mut self, byte: Value, ty: clif::Type) -> Value {
        const ONES: i64 = 0x0101_0101_0101_0101;
        match self.known_int(byte) {
            Some(byte) => self.int(ty, ONES.wrapping_mul(byte & 0xff)),
            None if ty.is_vector() => self.ins().splat(ty, byte),
            None => {
                let wide = self.resize(byte, ty, false);
                self.op_with(Opcode::Imul, wide, ONES)
            }
        }
    }

    fn inline_size(&self, size: Value) -> Option<u64> {
        self.known_int(size).map(|size| size as u64).filter(|&size| size <= INLINE_BYTES)
    }

    pub fn atomic_load(&mut self, ty: clif::Type, address: Value) -> Value {
        let bits = self.ins().atomic_load(ty.as_int(), ACCESS, address);
        self.reinterpret(bits, ty)
    }

    pub fn atomic_store(&mut self, value: Value, address: Value) {
        let bits = self.integer_bits(value);
        self.ins().atomic_store(ACCESS, bits, address);
    }

    pub fn atomic_update(&mut self, op: AtomicOp, address: Value, operand: Value) -> Value {
        let op = match op {
            AtomicOp::Exchange => AtomicRmwOp::Xchg,
            AtomicOp::Add => AtomicRmwOp::Add,
            AtomicOp::Sub => AtomicRmwOp::Sub,
            AtomicOp::And => AtomicRmwOp::And,
            AtomicOp::Nand => AtomicRmwOp::Nand,
            AtomicOp::Or => AtomicRmwOp::Or,
            AtomicOp::Xor => AtomicRmwOp::Xor,
        };
        let (ty, bits) = (self.type_of(operand), self.integer_bits(operand));
        let old = self.ins().atomic_rmw(ty.as_int(), ACCESS, op, address, bits);
        self.reinterpret(old, ty)
    }

    pub fn compare_swap(&mut self, address: Value, expected: Value, new: Value) -> Value {
        let (expected_bits, new_bits) = (self.integer_bits(expected), self.integer_bits(new));
        let old = self.ins().atomic_cas(ACCESS, address, expected_bits, new_bits);
        self.reinterpret(old, self.type_of(new))
    }

    pub(super) fn integer_bits(&mut self, value: Value) -> Value {
        self.reinterpret(value, self.type_of(value).as_int())
    }
}

/// Cuts a size into the fewest accesses that do not overlap: their offsets and types.
fn chunks(size: u64) -> impl Iterator<Item = (i64, clif::Type)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let ty = [I8X16, I64, I32, I16, I8].into_iter().find(|ty| done + u64::from(ty.bytes()) <= size)?;
        let offset = done as i64;
        done += u64::from(ty.bytes());
        Some((offset, ty))
    })
}
