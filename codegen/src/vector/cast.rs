//! Casts of vectors, which may change the number of registers.

use asterix_ir::{Cast, Scalar, Type};
use cranelift_codegen::ir::types::{F32X4, F64X2, I32X4, I64X2};
use cranelift_codegen::ir::{InstBuilder, Opcode, Value};

use super::{Vector, registers};
use crate::emit::{Emitter, Values};

/// 1.5 * 2^52. Adding it to a small whole `double` leaves that number in the low bits of the sum.
const INTEGER_BIAS: f64 = 6_755_399_441_055_744.0;

impl Emitter<'_> {
    /// `None` where the lanes must be converted one by one.
    pub fn cast_vector(&mut self, cast: Cast, vector: Vector, to: Type) -> Option<Values> {
        let cast = match cast {
            Cast::Truncate | Cast::Narrow | Cast::ZeroExtend => self.resize_lanes(vector, to.bits(), false),
            Cast::SignExtend => self.resize_lanes(vector, to.bits(), true),
            Cast::Bits => self.each(&vector, to.scalar, |emit, part| emit.reinterpret(part, registers(to).0)),
            Cast::FloatToFloat => self.change_precision(vector, to.scalar),
            Cast::SignedToFloat => self.lanes_to_float(vector, to.scalar, true)?,
            Cast::UnsignedToFloat => self.lanes_to_float(vector, to.scalar, false)?,
            Cast::FloatToSigned => self.lanes_to_int(vector, to.bits(), true)?,
            Cast::FloatToUnsigned => self.lanes_to_int(vector, to.bits(), false)?,
        };
        Some(cast.parts)
    }

    fn resize_lanes(&mut self, mut vector: Vector, bits: u32, signed: bool) -> Vector {
        let of_size = |bytes| Type::int_of_size(bytes).expect("a lane has 8 to 64 bits").scalar;
        while vector.ty.bits() < bits {
            let wider = of_size(vector.ty.lane().size() * 2);
            vector = self.spread(&vector, wider, |emit, part, upper| emit.widen(part, upper, signed));
        }
        while vector.ty.bits() > bits {
            vector = self.merge(&vector, of_size(vector.ty.lane().size() / 2), Self::low_halves);
        }
        vector
    }

    /// The low half of each lane of two registers.
    fn low_halves(&mut self, a: Value, b: Value) -> Value {
        let bits = self.type_of(a).lane_bits();
        if bits == 64 {
            return self.gather(I32X4, &[(a, 0), (a, 2), (b, 0), (b, 2)]);
        }
        // Packing saturates, so the upper halves go first.
        let mask = (1 << (bits / 2)) - 1;
        let first = self.op_with(Opcode::Band, a, mask);
        let second = if a == b { first } else { self.op_with(Opcode::Band, b, mask) };
        self.ins().unarrow(first, second)
    }

    fn change_precision(&mut self, vector: Vector, to: Scalar) -> Vector {
        match to {
            _ if vector.ty.scalar == to => vector,
            Scalar::F64 => self.spread(&vector, to, |emit, part, upper| {
                let half = emit.half(part, upper);
                emit.ins().fvpromote_low(half)
            }),
            _ => self.merge(&vector, to, |emit, a, b| {
                let low = emit.ins().fvdemote(a);
                if a == b && vector.parts.len() == 1 {
                    return low;
                }
                let high = emit.ins().fvdemote(b);
                emit.gather(F32X4, &[(low, 0), (low, 1), (high, 0), (high, 1)])
            }),
        }
    }

    fn lanes_to_float(&mut self, vector: Vector, to: Scalar, signed: bool) -> Option<Vector> {
        let bits = vector.ty.bits();
        let vector = self.resize_lanes(vector, bits.max(32), signed);
        // Extended lanes are in range as signed numbers, which convert faster.
        let signed = signed || bits < 32;
        let convert = |emit: &mut Self, ty, part| match signed {
            true => emit.ins().fcvt_from_sint(ty, part),
            false => emit.ins().fcvt_from_uint(ty, part),
        };
        Some(match (vector.ty.scalar, to) {
            (Scalar::I32, Scalar::F32) => self.each(&vector, to, |emit, part| convert(emit, F32X4, part)),
            (Scalar::I32, _) => self.spread(&vector, to, |emit, part, upper| {
                let half = emit.half(part, upper);
                let wide = emit.widen(half, false, signed);
                convert(emit, F64X2, wide)
            }),
            (_, Scalar::F64) if signed => self.each(&vector, to, |emit, part| convert(emit, F64X2, part)),
            _ => return None,
        })
    }

    fn lanes_to_int(&mut self, vector: Vector, bits: u32, signed: bool) -> Option<Vector> {
        let wide = if bits > 32 {
            return None;
        } else if vector.ty.scalar == Scalar::F32 && (signed || bits < 32) {
            self.each(&vector, Scalar::I32, |emit, part| emit.ins().x86_cvtt2dq(I32X4, part))
        } else {
            let doubles = self.change_precision(vector, Scalar::F64);
            self.each(&doubles, Scalar::I64, Self::doubles_to_low_bits)
        };
        Some(self.resize_lanes(wide, bits, false))
    }

    /// Truncates each lane to 64 bits, of which the low 32 are the integer.
    fn doubles_to_low_bits(&mut self, part: Value) -> Value {
        let (whole, bias) = (self.ins().trunc(part), self.constant(F64X2, INTEGER_BIAS.to_bits().into()));
        let sum = self.ins().fadd(whole, bias);
        self.reinterpret(sum, I64X2)
    }

    /// Brings the lower or upper two of four lanes to the front.
    fn half(&mut self, part: Value, upper: bool) -> Value {
        if upper { self.gather(self.type_of(part), &[(part, 2), (part, 3)]) } else { part }
    }

    /// Makes one register of each.
    fn each(&mut self, vector: &Vector, to: Scalar, convert: impl Fn(&mut Self, Value) -> Value) -> Vector {
        let parts = vector.parts.iter().map(|&part| convert(self, part)).collect();
        Vector { ty: Type { scalar: to, ..vector.ty }, parts }
    }

    /// Makes a register of each half, the padding aside.
    fn spread(
        &mut self,
        vector: &Vector,
        to: Scalar,
        convert: impl Fn(&mut Self, Value, bool) -> Value,
    ) -> Vector {
        let ty = Type { scalar: to, ..vector.ty };
        let parts = (0..registers(ty).1).map(|half| convert(self, vector.parts[half / 2], half % 2 == 1));
        Vector { ty, parts: parts.collect() }
    }

    /// Makes one register of each two. A single register stands for both.
    fn merge(
        &mut self,
        vector: &Vector,
        to: Scalar,
        convert: impl Fn(&mut Self, Value, Value) -> Value,
    ) -> Vector {
        let parts = vector.parts.chunks(2).map(|pair| convert(self, pair[0], pair[pair.len() - 1])).collect();
        Vector { ty: Type { scalar: to, ..vector.ty }, parts }
    }
}
