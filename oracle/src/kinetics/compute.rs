//! The values of pure instructions, with the host's own arithmetic.
//!
//! A lane has 64 bits: a `long double` is held as a `double`, and a 128-bit integer loses its upper half.

use asterix_ir::{BinOp, Cast, Cmp, Op, Scalar, Type, UnOp, fold};

use super::code::Step;
use super::pipeline::later;
use super::{Origin, Simulator, Slot};

impl Simulator<'_> {
    #[inline]
    pub(super) fn compute(&mut self, step: &Step, gap: f64) {
        let (mut operands, mut origin) = (0.0, Origin::Computed);
        for &arg in &step.args {
            operands = later(operands, self.slots[arg].ready);
            origin = origin.max(self.slots[arg].origin);
        }
        let ready = self.pipeline.issue(gap, operands) + step.latency;
        self.pipeline.retire(ready);
        for lane in 0..step.lanes {
            let bits = self.lane(step, lane) & u64::MAX >> (64 - width(step.to));
            self.slots[step.result + lane] = Slot { bits, ready, origin };
        }
    }

    #[inline]
    fn lane(&self, step: &Step, lane: usize) -> u64 {
        let (from, to) = (step.from, step.to);
        let of = |arg: usize, lane: usize| self.slots[step.args[arg] + lane].bits;
        let arg = |arg: usize| of(arg, lane);
        match *step.op {
            Op::Binary(op, _) => binary(op, from, arg(0), arg(1)),
            Op::Index { scale } => arg(0).wrapping_add(arg(1).wrapping_mul(scale as u64)),
            Op::Offset { bytes } => arg(0).wrapping_add_signed(bytes),
            Op::Compare(cmp) => u64::from(compare(cmp, from, arg(0), arg(1))).wrapping_neg(),
            Op::Cast(Cast::Bits) if from.lanes != to.lanes => {
                let (old, new) = (width(from) as usize, width(to) as usize);
                let byte = |bit: usize| {
                    self.slots.get(step.args[0] + bit / old).map_or(0, |slot| slot.bits >> (bit % old) & 0xff)
                };
                (0..new).step_by(8).fold(0, |bits, at| bits | byte(lane * new + at) << at)
            }
            Op::Cast(kind) => cast(kind, from, arg(0), to),
            Op::Select => arg(if of(0, if from.is_vector() { lane } else { 0 }) != 0 { 1 } else { 2 }),
            Op::Unary(op) => unary(op, from, arg(0)),
            Op::Fma => from_float(from, float(from, arg(0)) * float(from, arg(1)) + float(from, arg(2))),
            Op::Splat => of(0, 0),
            Op::Pack => of(lane, 0),
            Op::Extract { lane } => of(0, lane.into()),
            Op::Shuffle(ref picks) => {
                let (pick, lanes) = (usize::from(picks[lane]), usize::from(from.lanes));
                of(pick / lanes, pick % lanes)
            }
            Op::Any => (0..from.lanes.into()).any(|lane| of(0, lane) != 0).into(),
            ref op => fold(op, &[0, 1].map(|at| (from, arg(at).into())), to).unwrap_or(0) as u64,
        }
    }
}

#[inline]
fn width(ty: Type) -> u32 {
    ty.bits().min(64)
}

#[inline]
pub(super) fn signed(ty: Type, bits: u64) -> i64 {
    let unused = if ty == Type::BOOL { 0 } else { 64 - width(ty) };
    (bits << unused) as i64 >> unused
}

#[inline]
pub(super) fn float(ty: Type, bits: u64) -> f64 {
    if ty.scalar == Scalar::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

#[inline]
pub(super) fn from_float(ty: Type, number: f64) -> u64 {
    if ty.scalar == Scalar::F32 { (number as f32).to_bits().into() } else { number.to_bits() }
}

/// From one value to another.
pub(super) fn distance(ty: Type, from: u64, to: u64) -> f64 {
    if ty.is_float() { float(ty, to) - float(ty, from) } else { signed(ty, to.wrapping_sub(from)) as f64 }
}

pub(super) fn advanced(ty: Type, bits: u64, distance: f64) -> u64 {
    if ty.is_float() {
        from_float(ty, float(ty, bits) + distance)
    } else {
        bits.wrapping_add_signed(distance.round() as i64) & u64::MAX >> (64 - width(ty))
    }
}

pub(super) fn constant(ty: Type, bits: u128) -> u64 {
    let narrowed = || fold(&Op::Cast(Cast::FloatToFloat), &[(ty, bits)], Type::F64).unwrap_or(0);
    (if ty == Type::F80 { narrowed() } else { bits }) as u64
}

#[inline]
fn binary(op: BinOp, ty: Type, a: u64, b: u64) -> u64 {
    let (bits, (x, y)) = (width(ty), (signed(ty, a), signed(ty, b)));
    let count = b as u32 & (bits - 1);
    let floats = |op: fn(f64, f64) -> f64| from_float(ty, op(float(ty, a), float(ty, b)));
    match op {
        BinOp::Add => a.wrapping_add(b),
        BinOp::Sub => a.wrapping_sub(b),
        BinOp::Mul => a.wrapping_mul(b),
        BinOp::SMulHigh => ((i128::from(x) * i128::from(y)) >> bits) as u64,
        BinOp::UMulHigh => ((u128::from(a) * u128::from(b)) >> bits) as u64,
        BinOp::SDiv => x.checked_div(y).unwrap_or(0) as u64,
        BinOp::SRem => x.checked_rem(y).unwrap_or(0) as u64,
        BinOp::UDiv => a.checked_div(b).unwrap_or(0),
        BinOp::URem => a.checked_rem(b).unwrap_or(0),
        BinOp::And => a & b,
        BinOp::Or => a | b,
        BinOp::Xor => a ^ b,
        BinOp::Shl => a << count,
        BinOp::SShr => (x >> count) as u64,
        BinOp::UShr => a >> count,
        BinOp::RotateLeft => a << count | a >> ((bits - count) % bits),
        BinOp::SMin => x.min(y) as u64,
        BinOp::SMax => x.max(y) as u64,
        BinOp::UMin => a.min(b),
        BinOp::UMax => a.max(b),
        BinOp::FAdd => floats(|a, b| a + b),
        BinOp::FSub => floats(|a, b| a - b),
        BinOp::FMul => floats(|a, b| a * b),
        BinOp::FDiv => floats(|a, b| a / b),
    }
}

fn unary(op: UnOp, ty: Type, a: u64) -> u64 {
    let apply = |op: fn(f64) -> f64| from_float(ty, op(float(ty, a)));
    match op {
        UnOp::FNeg => apply(|x| -x),
        UnOp::FAbs => apply(f64::abs),
        UnOp::Sqrt => apply(f64::sqrt),
        UnOp::Floor => apply(f64::floor),
        UnOp::Ceil => apply(f64::ceil),
        UnOp::RoundToZero => apply(f64::trunc),
        _ => fold(&Op::Unary(op), &[(ty.lane(), a.into())], ty.lane()).unwrap_or(0) as u64,
    }
}

#[inline]
fn compare(cmp: Cmp, ty: Type, a: u64, b: u64) -> bool {
    match cmp {
        Cmp::Eq => a == b,
        Cmp::Ne => a != b,
        Cmp::SLt => signed(ty, a) < signed(ty, b),
        Cmp::SLe => signed(ty, a) <= signed(ty, b),
        Cmp::ULt => a < b,
        Cmp::ULe => a <= b,
        Cmp::FEq => float(ty, a) == float(ty, b),
        Cmp::FNe => float(ty, a) != float(ty, b),
        Cmp::FLt => float(ty, a) < float(ty, b),
        Cmp::FLe => float(ty, a) <= float(ty, b),
        Cmp::Unordered => float(ty, a).is_nan() || float(ty, b).is_nan(),
    }
}

#[inline]
fn cast(kind: Cast, from: Type, a: u64, to: Type) -> u64 {
    match kind {
        Cast::Truncate | Cast::Narrow | Cast::ZeroExtend | Cast::Bits => a,
        Cast::SignExtend => signed(from, a) as u64,
        Cast::SignedToFloat => from_float(to, signed(from, a) as f64),
        Cast::UnsignedToFloat => from_float(to, a as f64),
        Cast::FloatToSigned => float(from, a) as i64 as u64,
        Cast::FloatToUnsigned => float(from, a) as u64,
        Cast::FloatToFloat => from_float(to, float(from, a)),
    }
}

#[cfg(test)]
mod tests {
    use asterix_ir::Wrap;

    use super::*;

    #[test]
    fn arithmetic_agrees_with_constant_folding() {
        use BinOp::*;
        let integer = [
            Add, Sub, Mul, SMulHigh, UMulHigh, SDiv, UDiv, SRem, URem, Shl, SShr, UShr, RotateLeft, SMin,
            UMax,
        ];
        let cases = [Type::I8, Type::I32, Type::I64].into_iter().flat_map(|ty| integer.map(|op| (op, ty)));
        let floating =
            [Type::F32, Type::F64].into_iter().flat_map(|ty| [FAdd, FSub, FMul, FDiv].map(|op| (op, ty)));
        let mut random = fastrand::Rng::with_seed(1);
        for (op, ty) in cases.chain(floating).flat_map(|case| [case; 100]) {
            let [a, b] = [(); 2].map(|()| ty.truncate(random.u64(..).into()));
            let Some(right) = fold(&Op::Binary(op, Wrap::Wraps), &[(ty, a), (ty, b)], ty) else { continue };
            let found = ty.truncate(binary(op, ty, a as u64, b as u64).into());
            assert!(
                found == right || ty.is_float() && float(ty, right as u64).is_nan(),
                "{op:?} {ty:?} {a} {b}"
            );
        }
    }
}
