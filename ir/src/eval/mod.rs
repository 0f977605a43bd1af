//! What pure scalar operations compute. Constant folding and the interpreter share this one definition.

mod float;
#[cfg(test)]
mod tests;

use crate::{BinOp, Cast, Cmp, Op, Type, UnOp};

/// The bits of the result of a pure scalar operation, as x86-64 computes them when rounding to nearest.
///
/// `None` for an operation that traps, a float that is out of an integer's range, an effect or a vector.
pub fn fold(op: &Op, args: &[(Type, u128)], result: Type) -> Option<u128> {
    if result.is_vector() || args.iter().any(|(ty, _)| ty.is_vector()) {
        return None;
    }
    let bits = match (op, args) {
        (&Op::Binary(op, _), &[(ty, a), (_, b)]) if op.is_float() => float::binary(op, ty, a, b)?,
        (&Op::Binary(op, _), &[(ty, a), (_, b)]) => binary(op, ty, a, b)?,
        (&Op::Unary(op), &[(ty, a)]) if ty.is_float() => float::unary(op, ty, a)?,
        (&Op::Unary(op), &[(ty, a)]) => unary(op, ty, a)?,
        (Op::Fma, &[(ty, a), (_, b), (_, c)]) => float::fused(ty, a, b, c)?,
        (&Op::Compare(cmp), &[(ty, a), (_, b)]) => compare(cmp, ty, a, b)?.into(),
        (&Op::Cast(kind), &[(ty, a)]) => cast(kind, ty, a, result)?,
        (Op::Select, &[(_, 0), _, (_, chosen)] | &[_, (_, chosen), _]) => chosen,
        (&Op::Overflows(op), &[(ty, a), (_, b)]) => overflows(op, ty, a, b)?.into(),
        (&Op::Index { scale }, &[(_, base), (_, index)]) => {
            base.wrapping_add(index.wrapping_mul(scale as u128))
        }
        (&Op::Offset { bytes }, &[(_, base)]) => base.wrapping_add(bytes as u128),
        _ => return None,
    };
    Some(result.truncate(bits))
}

fn binary(op: BinOp, ty: Type, a: u128, b: u128) -> Option<u128> {
    let (signed_a, signed_b) = (ty.signed(a), ty.signed(b));
    let width = ty.bits();
    let count = (b % u128::from(width)) as u32;
    let quotient = || signed_a.checked_div(signed_b).filter(|&quotient| fits(ty, quotient));
    Some(match op {
        BinOp::Add => a.wrapping_add(b),
        BinOp::Sub => a.wrapping_sub(b),
        BinOp::Mul => a.wrapping_mul(b),
        BinOp::UMulHigh => high_product(width, a, b),
        BinOp::SMulHigh => high_product(width, a, b)
            .wrapping_sub(if signed_a < 0 { b } else { 0 })
            .wrapping_sub(if signed_b < 0 { a } else { 0 }),
        BinOp::SDiv => quotient()? as u128,
        BinOp::SRem => (signed_a - quotient()? * signed_b) as u128,
        BinOp::UDiv => a.checked_div(b)?,
        BinOp::URem => a.checked_rem(b)?,
        BinOp::And => a & b,
        BinOp::Or => a | b,
        BinOp::Xor => a ^ b,
        BinOp::Shl => a << count,
        BinOp::SShr => (signed_a >> count) as u128,
        BinOp::UShr => a >> count,
        BinOp::RotateLeft => a << count | a >> ((width - count) % width),
        BinOp::SMin => signed_a.min(signed_b) as u128,
        BinOp::SMax => signed_a.max(signed_b) as u128,
        BinOp::UMin => a.min(b),
        BinOp::UMax => a.max(b),
        BinOp::FAdd | BinOp::FSub | BinOp::FMul | BinOp::FDiv => return None,
    })
}

fn high_product(width: u32, a: u128, b: u128) -> u128 {
    let (low, high) = a.carrying_mul(b, 0);
    if width == 128 { high } else { low >> width }
}

fn fits(ty: Type, number: i128) -> bool {
    ty.signed(ty.truncate(number as u128)) == number
}

fn unary(op: UnOp, ty: Type, a: u128) -> Option<u128> {
    let unused = 128 - ty.bits();
    Some(match op {
        UnOp::LeadingZeros => (a.leading_zeros() - unused).into(),
        UnOp::TrailingZeros => a.trailing_zeros().min(ty.bits()).into(),
        UnOp::CountOnes => a.count_ones().into(),
        UnOp::SwapBytes => a.swap_bytes() >> unused,
        _ => return None,
    })
}

fn compare(cmp: Cmp, ty: Type, a: u128, b: u128) -> Option<bool> {
    use std::cmp::Ordering::{Equal, Less};
    let order = match cmp {
        _ if cmp.is_float() => float::order(ty, a, b)?,
        Cmp::SLt | Cmp::SLe => Some(ty.signed(a).cmp(&ty.signed(b))),
        _ => Some(a.cmp(&b)),
    };
    Some(match cmp {
        Cmp::Eq | Cmp::FEq => order == Some(Equal),
        Cmp::Ne | Cmp::FNe => order != Some(Equal),
        Cmp::SLt | Cmp::ULt | Cmp::FLt => order == Some(Less),
        Cmp::SLe | Cmp::ULe | Cmp::FLe => matches!(order, Some(Less | Equal)),
        Cmp::Unordered => order.is_none(),
    })
}

fn cast(kind: Cast, from: Type, a: u128, to: Type) -> Option<u128> {
    match kind {
        Cast::Truncate | Cast::Narrow | Cast::ZeroExtend | Cast::Bits => Some(a),
        Cast::SignExtend => Some(from.signed(a) as u128),
        Cast::SignedToFloat => float::from_int(from.signed(a) < 0, from.signed(a).unsigned_abs(), to),
        Cast::UnsignedToFloat => float::from_int(false, a, to),
        Cast::FloatToSigned => float::to_int(from, a, to, true),
        Cast::FloatToUnsigned => float::to_int(from, a, to, false),
        Cast::FloatToFloat => float::convert(from, a, to),
    }
}

fn overflows(op: BinOp, ty: Type, a: u128, b: u128) -> Option<bool> {
    let (a, b) = (ty.signed(a), ty.signed(b));
    let exact = match op {
        BinOp::Add => a.checked_add(b),
        BinOp::Sub => a.checked_sub(b),
        BinOp::Mul => a.checked_mul(b),
        _ => return None,
    };
    Some(!exact.is_some_and(|exact| fits(ty, exact)))
}
