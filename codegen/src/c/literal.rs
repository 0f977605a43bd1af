//! Constants and strings as C spells them.

use std::fmt::Write;

use asterix_ir::{Scalar, Type};

use super::types::CType;

/// Above this, an unsigned number is more likely a pattern of bits.
const MAX_DECIMAL: u128 = 1 << 24;

/// A constant expression with these bits, and this type or the one that it is promoted to.
pub fn number(bits: u128, ty: CType) -> String {
    match ty.ty().scalar {
        Scalar::Ptr if bits == 0 && !matches!(ty, CType::Pointer(Some(_))) => "NULL".to_owned(),
        Scalar::Ptr => format!("({ty}){bits:#x}"),
        Scalar::F32 | Scalar::F64 | Scalar::F80 => float(bits, ty.ty()),
        Scalar::I128 if bits >> 64 == 0 => format!("({ty}){bits}ul"),
        Scalar::I128 => format!("({ty})((u128){:#x}ul << 64 | {:#x}ul)", bits >> 64, bits as u64),
        Scalar::Bool | Scalar::I8 | Scalar::I16 if ty.is_unsigned() => bits.to_string(),
        _ => integer(bits, ty),
    }
}

fn integer(bits: u128, ty: CType) -> String {
    let (signed, suffix) = (ty.ty().signed(bits), if ty.ty() == Type::I64 { "L" } else { "" });
    match ty.is_unsigned() {
        true if bits > MAX_DECIMAL => format!("{bits:#x}U{suffix}"),
        true => format!("{bits}U{suffix}"),
        // The magnitude of the least number is of a wider type.
        false if ty.ty().bits() >= 32 && bits == 1 << (ty.ty().bits() - 1) => {
            format!("({}{suffix} - 1)", signed + 1)
        }
        false => format!("{signed}{suffix}"),
    }
}

fn float(bits: u128, ty: Type) -> String {
    let (fraction_bits, exponent_bits, suffix) = match ty.scalar {
        Scalar::F32 => (23, 8, "f"),
        Scalar::F64 => (52, 11, ""),
        _ => (63, 15, "l"),
    };
    let sign = if bits >> (ty.bits() - 1) == 1 { "-" } else { "" };
    let (highest, quiet) = ((1 << exponent_bits) - 1, 1u128 << (fraction_bits - 1));
    let (exponent, fraction) = ((bits >> (ty.bits() - 1 - exponent_bits)) & highest, bits & (2 * quiet - 1));
    match ty.scalar {
        _ if exponent == highest && fraction == 0 => format!("{sign}__builtin_inf{suffix}()"),
        _ if exponent == highest => {
            let kind = if fraction & quiet == 0 { "nans" } else { "nan" };
            format!("{sign}__builtin_{kind}{suffix}(\"{:#x}\")", fraction & !quiet)
        }
        // The shortest decimal that reads back the same.
        Scalar::F32 => format!("{:?}f", f32::from_bits(bits as u32)),
        Scalar::F64 => format!("{:?}", f64::from_bits(bits as u64)),
        _ if bits as u64 == 0 => format!("{sign}0.0L"),
        _ => format!("{sign}{:#x}p{}L", bits as u64, exponent.max(1) as i64 - 16383 - 63),
    }
}

/// In ASCII, and free of trigraphs.
pub fn string(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            b'\n' => text.push_str("\\n"),
            b'\t' => text.push_str("\\t"),
            b'"' | b'\\' => text.extend(['\\', char::from(byte)]),
            b'?' if bytes[..at].ends_with(b"?") => text.push_str("\\?"),
            b' '..=b'~' => text.push(char::from(byte)),
            _ => write!(text, "\\{byte:03o}").expect("a string takes any text"),
        }
    }
    text + "\""
}
