//! Integer operations on the lanes of one register for which x86 has no single instruction.

use cranelift_codegen::ir::types::{I8X16, I16X8, I32X4, I64X2};
use cranelift_codegen::ir::{InstBuilder, Opcode, Value};

use crate::emit::Emitter;

impl Emitter<'_> {
    /// Multiplies the even and the odd bytes apart, as 16-bit lanes.
    pub fn multiply_bytes(&mut self, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|value| self.reinterpret(value, I16X8));
        let even = self.ins().imul(a, b);
        let even = self.op_with(Opcode::Band, even, 0x00ff);
        let (a_odd, b_odd) = (self.op_with(Opcode::Ushr, a, 8), self.op_with(Opcode::Band, b, 0xff00));
        let odd = self.ins().imul(a_odd, b_odd);
        let product = self.ins().bor(even, odd);
        self.reinterpret(product, I8X16)
    }

    pub fn multiply_high_lanes(&mut self, a: Value, b: Value, signed: bool) -> Value {
        let ty = self.type_of(a);
        if ty == I64X2 {
            let [low, high] = [0, 1].map(|lane| {
                let [a, b] = [a, b].map(|value| self.ins().extractlane(value, lane));
                self.op(if signed { Opcode::Smulhi } else { Opcode::Umulhi }, a, b)
            });
            let low = self.in_first_lane(low);
            return self.ins().insertlane(low, high, 1);
        }
        let [low, high] = [false, true].map(|upper| {
            let [a, b] = [a, b].map(|value| self.widen(value, upper, signed));
            self.ins().imul(a, b)
        });
        if ty == I32X4 {
            return self.gather(ty, &[(low, 1), (low, 3), (high, 1), (high, 3)]);
        }
        let [low, high] =
            [low, high].map(|product| self.op_with(Opcode::Ushr, product, ty.lane_bits().into()));
        self.ins().unarrow(low, high)
    }

    /// Shifts take their scalar count modulo the width, so the opposite count is its negation.
    pub fn rotate_lanes(&mut self, a: Value, count: Value) -> Value {
        let opposite = match self.known_int(count) {
            Some(count) => self.int(I32X4.lane_type(), count.wrapping_neg()),
            None => self.ins().ineg(count),
        };
        let (left, right) = (self.ins().ishl(a, count), self.ins().ushr(a, opposite));
        self.ins().bor(left, right)
    }

    /// Counts by bytes, then folds each lane's upper half onto its lower until one byte holds the sum.
    pub fn count_ones_in_lanes(&mut self, a: Value) -> Value {
        let ty = self.type_of(a);
        let bytes = self.reinterpret(a, I8X16);
        let counts = self.ins().popcnt(bytes);
        let mut sum = self.reinterpret(counts, ty);
        for shift in [32, 16, 8].into_iter().filter(|&shift| shift < ty.lane_bits()) {
            let upper = self.op_with(Opcode::Ushr, sum, shift.into());
            sum = self.ins().iadd(sum, upper);
        }
        if ty == I8X16 { sum } else { self.op_with(Opcode::Band, sum, 0xff) }
    }

    pub fn swap_bytes_in_lanes(&mut self, a: Value) -> Value {
        let ty = self.type_of(a);
        let picks: Vec<_> = (0..16).map(|byte| (a, byte ^ (ty.lane_type().bytes() as u8 - 1))).collect();
        let swapped = self.gather(I8X16, &picks);
        self.reinterpret(swapped, ty)
    }

    /// The lower or upper half of the lanes, at twice the width.
    pub(super) fn widen(&mut self, value: Value, upper: bool, signed: bool) -> Value {
        match (upper, signed) {
            (false, true) => self.ins().swiden_low(value),
            (true, true) => self.ins().swiden_high(value),
            (false, false) => self.ins().uwiden_low(value),
            (true, false) => self.ins().uwiden_high(value),
        }
    }
}
