//! Floating point in software, so that no result depends on the machine that compiles.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{Double, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd};

use crate::{BinOp, Scalar, Type, UnOp};

/// Evaluates `$body` with `$F` naming the format of `$ty`.
macro_rules! in_format {
    ($ty:expr, $F:ident => $body:expr) => {
        match $ty.scalar {
            Scalar::F32 => {
                type $F = Single;
                $body
            }
            Scalar::F64 => {
                type $F = Double;
                $body
            }
            Scalar::F80 => {
                type $F = X87DoubleExtended;
                $body
            }
            _ => None,
        }
    };
}

pub fn binary(op: BinOp, ty: Type, a: u128, b: u128) -> Option<u128> {
    in_format!(ty, F => arithmetic::<F>(op, decode(a)?, decode(b)?))
}

pub fn fused(ty: Type, a: u128, b: u128, c: u128) -> Option<u128> {
    in_format!(ty, F => {
        let [a, b, c]: [F; 3] = [decode(a)?, decode(b)?, decode(c)?];
        let value = a.mul_add(b, c).value;
        Some(if value.is_nan() { nan_from(&[a, b, c]) } else { value.to_bits() })
    })
}

pub fn unary(op: UnOp, ty: Type, a: u128) -> Option<u128> {
    let sign = 1 << (ty.bits() - 1);
    let round = |mode| in_format!(ty, F => Some(decode::<F>(a)?.round_to_integral(mode).value.to_bits()));
    match op {
        UnOp::FNeg => Some(a ^ sign),
        UnOp::FAbs => Some(a & !sign),
        UnOp::Sqrt => in_format!(ty, F => decode::<F>(a).map(square_root)),
        UnOp::Floor => round(Round::TowardNegative),
        UnOp::Ceil => round(Round::TowardPositive),
        UnOp::RoundToZero => round(Round::TowardZero),
        _ => None,
    }
}

/// The inner `None` is for unordered operands.
pub fn order(ty: Type, a: u128, b: u128) -> Option<Option<Ordering>> {
    in_format!(ty, F => Some(decode::<F>(a)?.partial_cmp(&decode(b)?)))
}

pub fn from_int(negative: bool, magnitude: u128, to: Type) -> Option<u128> {
    let sign = u128::from(negative) << (to.bits() - 1);
    in_format!(to, F => Some(F::from_u128(magnitude).value.to_bits() | sign))
}

pub fn to_int(from: Type, a: u128, to: Type, signed: bool) -> Option<u128> {
    let (number, width) = (widen(from, a)?, to.bits() as usize);
    let result = if signed { number.to_i128(width).map(|n| n as u128) } else { number.to_u128(width) };
    (!result.status.contains(Status::INVALID_OP)).then_some(result.value)
}

pub fn convert(from: Type, a: u128, to: Type) -> Option<u128> {
    let wide = widen(from, a)?;
    in_format!(to, F => Some(FloatConvert::<F>::convert(wide, &mut false).value.to_bits()))
}

/// Exact for every format.
fn widen(ty: Type, bits: u128) -> Option<Quad> {
    in_format!(ty, F => Some(decode::<F>(bits)?.convert(&mut false).value))
}

/// Refuses the x87 encodings whose integer bit contradicts their exponent.
fn decode<F: Float>(bits: u128) -> Option<F> {
    let contradictory = F::BITS == 80 && (bits >> 64 & 0x7fff == 0) != (bits >> 63 & 1 == 0);
    (!contradictory).then(|| F::from_bits(bits))
}

fn arithmetic<F: Float>(op: BinOp, a: F, b: F) -> Option<u128> {
    let StatusAnd { value, .. } = match op {
        BinOp::FAdd => a + b,
        BinOp::FSub => a - b,
        BinOp::FMul => a * b,
        BinOp::FDiv => a / b,
        _ => return None,
    };
    Some(if value.is_nan() { nan_from(&[a, b]) } else { value.to_bits() })
}

/// SSE passes on its first NaN operand, made quiet, and otherwise makes a negative NaN.
fn nan_from<F: Float>(operands: &[F]) -> u128 {
    let nan = operands.iter().copied().find(|operand| operand.is_nan()).unwrap_or(-F::NAN);
    nan.to_bits() | F::NAN.to_bits()
}

fn square_root<F: Float>(a: F) -> u128 {
    if a.is_nan() || (a.is_negative() && !a.is_zero()) {
        return nan_from(&[a]);
    }
    if !a.is_finite_non_zero() {
        return a.to_bits();
    }
    // Scaled by an even power of two into an integer whose root has exactly the format's precision.
    let precision = F::PRECISION as i32;
    let half_scale = precision - 1 - a.ilogb().div_euclid(2);
    let square = a.scalbn(2 * half_scale).to_u128(128).value;
    let root = square.isqrt();
    let nearest = root + u128::from(square - root * root > root);
    F::from_u128(nearest).value.scalbn(-half_scale).to_bits()
}
