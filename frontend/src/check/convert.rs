//! Conversions (C17 6.3).

use super::operators::arithmetic;
use crate::constant::fold;
use crate::error::{Checked, invalid, unsupported};
use crate::source::At;
use crate::tree::{Arith, Expr, ExprKind};
use crate::types::{Int, Kind, Length, Type};

/// Reads a place; an array or function gives its address. Any other expression is a value already.
pub fn value_of(expr: Expr) -> Checked<Expr> {
    if !expr.is_place() {
        return Ok(expr);
    }
    let (ty, at) = (expr.ty.decayed(), expr.at);
    if expr.ty.is_array() || expr.ty.is_function() {
        return Ok(Expr { ty, ..address_of(expr) });
    }
    if ty.is_void() {
        return Ok(convert(address_of(expr), &ty));
    }
    require_value_type(&expr.ty, at)?;
    let read_as = bit_field_type(&expr).unwrap_or(ty.clone());
    Ok(convert(Expr::new(ExprKind::Load(Box::new(expr)), ty, at), &read_as))
}

/// The type in which a bit-field takes part in arithmetic, if that is not its own.
pub fn bit_field_type(place: &Expr) -> Option<Type> {
    let (width, int) = (place.bit_field()?.width, place.ty.int()?);
    Some(match width {
        _ if width == int.bits() => return None,
        ..32 => Type::INT,
        32 | 64 => Int::of_size((width / 8).into(), int.is_signed())?.into(),
        _ => Int::Field { bits: width as u8, signed: int.is_signed() }.into(),
    })
}

/// Checks that values of this type can be loaded, stored and passed.
pub fn require_value_type(ty: &Type, at: At) -> Checked<()> {
    match (&ty.kind, ty.size()) {
        (Kind::Unsupported { what, .. }, _) => unsupported(at, what),
        (_, None) => invalid(at, format!("a value cannot have the type `{ty}`, whose size is unknown")),
        (_, Some(size)) if ty.quals.atomic && !matches!(size, 1 | 2 | 4 | 8 | 16) => {
            unsupported(at, format!("atomic objects of {size} bytes"))
        }
        _ => Ok(()),
    }
}

pub fn address_of(place: Expr) -> Expr {
    let (ty, at) = (place.ty.clone().pointer(), place.at);
    fold(Expr::new(ExprKind::Address(Box::new(place)), ty, at))
}

pub fn dereference(pointer: Expr, at: At) -> Checked<Expr> {
    let Some(ty) = pointer.ty.pointee().cloned() else {
        return invalid(at, format!("`{}` is not a pointer", pointer.ty));
    };
    Ok(Expr::new(ExprKind::Deref(Box::new(pointer)), ty, at))
}

/// Converts a value between types that allow it.
pub fn convert(value: Expr, to: &Type) -> Expr {
    let ty = to.unqualified();
    if value.ty.is_like(to) || value.ty.is_pointer() && to.is_pointer() {
        return Expr { ty, ..value };
    }
    let at = value.at;
    fold(Expr::new(ExprKind::Convert(Box::new(value)), ty, at))
}

/// The integer promotions.
pub fn promote(value: Expr) -> Expr {
    match value.ty.int() {
        Some(int) => convert(value, &int.promoted().into()),
        None => value,
    }
}

/// The usual arithmetic conversions, for two arithmetic types.
pub fn common_type(a: &Type, b: &Type) -> Type {
    match (a.float().max(b.float()), a.int().zip(b.int())) {
        (Some(float), _) if a.is_complex() || b.is_complex() => Kind::Complex(float).into(),
        (Some(float), _) => float.into(),
        (None, ints) => ints.map_or(Type::INT, |(a, b)| a.common(b).into()),
    }
}

/// Whether a cast is allowed. gcc allows the same in assignments, if with a warning.
fn is_convertible(from: &Type, to: &Type) -> bool {
    let is_word = |ty: &Type| ty.is_int() || ty.is_pointer();
    from.is_arithmetic() && to.is_arithmetic()
        || is_word(from) && is_word(to)
        || from.record().is_some() && from.is_like(to)
}

/// Converts as if by assignment (C17 6.5.16.1).
pub fn assignable(value: Expr, to: &Type) -> Checked<Expr> {
    require_value_type(to, value.at)?;
    if !is_convertible(&value.ty, to) {
        return invalid(value.at, format!("`{}` cannot be converted to `{}`", value.ty, to.unqualified()));
    }
    Ok(convert(value, to))
}

pub fn require_scalar(value: Expr) -> Checked<Expr> {
    if value.ty.is_scalar() {
        Ok(value)
    } else {
        invalid(value.at, format!("a number or pointer is needed here, not `{}`", value.ty))
    }
}

/// As in gcc, `void` and functions have the size 1.
pub fn size_of(ty: &Type, at: At) -> Checked<Expr> {
    let constant = |size: u64| Expr::int(size.into(), Type::SIZE, at);
    let length = match (&ty.kind, ty.size()) {
        (_, Some(size)) => return Ok(constant(size)),
        (Kind::Void | Kind::Function(_), _) => return Ok(constant(1)),
        (Kind::Array(element, Length::Fixed(length)), _) => Some((constant(*length), element)),
        (Kind::Array(element, Length::Variable(local)), _) => {
            Some((value_of(Expr::new(ExprKind::Local(*local), Type::SIZE, at))?, element))
        }
        _ => None,
    };
    let Some((length, element)) = length else {
        return invalid(at, format!("the size of `{ty}` is unknown"));
    };
    Ok(arithmetic(Arith::Mul, length, size_of(element, at)?, at))
}
