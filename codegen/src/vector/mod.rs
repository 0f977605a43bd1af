//! Vectors of any width, in registers of 128 bits.
//!
//! A wide vector takes several registers, lowest lanes first. A narrow one fills the low lanes of one
//! register; the lanes above are padding, which holds anything and never reaches memory or a result.

mod arithmetic;
mod cast;
mod shuffle;

use asterix_ir::Type;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, F64, I8, I8X16, I16, I32};
use cranelift_codegen::ir::{self as clif, InstBuilder, Opcode, Value};

use crate::emit::{Emitter, Test, Values, register_type};

const REGISTER_BYTES: u64 = 16;

#[derive(Clone)]
pub struct Vector {
    pub ty: Type,
    pub parts: Values,
}

/// The register that is full of such lanes.
pub fn register_of(lane: clif::Type) -> clif::Type {
    lane.by(REGISTER_BYTES as u32 / lane.bytes()).expect("a lane has at most 64 bits")
}

/// The type and number of the registers that hold a scalar or vector.
pub fn registers(ty: Type) -> (clif::Type, usize) {
    match ty.is_vector() {
        true => (register_of(register_type(ty)), ty.size().div_ceil(REGISTER_BYTES) as usize),
        false => (register_type(ty), 1),
    }
}

pub fn lanes_per_register(ty: Type) -> usize {
    (REGISTER_BYTES / ty.lane().size()) as usize
}

/// The scalar that moves a whole vector of less than a register.
fn carrier(ty: Type) -> Option<clif::Type> {
    [F64, F32, I16].into_iter().find(|carrier| u64::from(carrier.bytes()) == ty.size())
}

impl Emitter<'_> {
    pub fn load_vector(&mut self, ty: Type, address: Value) -> Values {
        let (register, count) = registers(ty);
        let Some(carrier) = carrier(ty) else {
            return (0..count as u64)
                .map(|part| self.load_at(register, address, (part * REGISTER_BYTES) as i64))
                .collect();
        };
        let bits = self.load_at(carrier, address, 0);
        let padded = self.in_first_lane(bits);
        Values::from_elem(self.reinterpret(padded, register), 1)
    }

    pub fn store_vector(&mut self, vector: &Vector, address: Value) {
        for (&part, index) in vector.parts.iter().zip(0..) {
            let value = carrier(vector.ty).map_or(part, |carrier| {
                let padded = self.reinterpret(part, register_of(carrier));
                self.ins().extractlane(padded, 0)
            });
            self.store_at(value, address, (index * REGISTER_BYTES) as i64);
        }
    }

    /// A register with this scalar in its first lane, and padding in the others.
    pub fn in_first_lane(&mut self, scalar: Value) -> Value {
        let ty = self.type_of(scalar);
        if ty.is_float() {
            // One instruction, where clearing the other lanes takes two.
            return self.ins().splat(register_of(ty), scalar);
        }
        // No instruction moves a single byte.
        let moved = if ty == I8 { self.ins().uextend(I32, scalar) } else { scalar };
        let register = register_of(self.type_of(moved));
        let register = self.ins().scalar_to_vector(register, moved);
        self.reinterpret(register, register_of(ty))
    }

    pub fn pack(&mut self, ty: Type, lanes: &[Value]) -> Values {
        let fill = |lanes: &[Value]| {
            let first = self.in_first_lane(lanes[0]);
            lanes
                .iter()
                .zip(0..)
                .skip(1)
                .fold(first, |part, (&lane, at)| self.ins().insertlane(part, lane, at))
        };
        lanes.chunks(lanes_per_register(ty)).map(fill).collect()
    }

    pub fn extract(&mut self, vector: &Vector, lane: u8) -> Value {
        let per_register = lanes_per_register(vector.ty) as u8;
        self.ins().extractlane(vector.parts[usize::from(lane / per_register)], lane % per_register)
    }

    pub fn any(&mut self, mask: &Vector) -> Test {
        let merged = mask.parts[1..].iter().fold(mask.parts[0], |merged, &part| self.ins().bor(merged, part));
        let bytes = self.reinterpret(merged, I8X16);
        let mut bits = self.ins().vhigh_bits(I32, bytes);
        if mask.ty.size() < REGISTER_BYTES {
            bits = self.op_with(Opcode::Band, bits, (1 << mask.ty.size()) - 1);
        }
        Test::Int(IntCC::NotEqual, bits, self.int(I32, 0))
    }

    /// The lanes of `a` where the mask is set, and otherwise those of `b`.
    pub fn blend(&mut self, mask: Value, a: Value, b: Value) -> Value {
        let ty = self.type_of(a);
        let blended = if ty.lane_bits() >= 32 { ty.as_int() } else { I8X16 };
        let [mask, a, b] = [mask, a, b].map(|value| self.reinterpret(value, blended));
        let chosen = self.ins().blendv(mask, a, b);
        self.reinterpret(chosen, ty)
    }
}
