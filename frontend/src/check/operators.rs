//! Operators on values (C17 6.5.3.3, 6.5.5 to 6.5.15).

use super::convert::{common_type, convert, promote, size_of, value_of};
use crate::constant::{fold, truth};
use crate::error::{Checked, invalid};
use crate::source::At;
use crate::tree::{Arith, Expr, ExprKind, Relation};
use crate::types::{Kind, Length, Type};

pub fn binary(op: Arith, a: Expr, b: Expr, at: At) -> Checked<Expr> {
    use Arith::*;
    match op {
        Add | Sub | Mul | Div if a.ty.is_arithmetic() && b.ty.is_arithmetic() => Ok(arithmetic(op, a, b, at)),
        Add | Sub if a.ty.is_pointer() && b.ty.is_int() => advance(a, b, if op == Add { 1 } else { -1 }, at),
        Add if a.ty.is_int() && b.ty.is_pointer() => advance(b, a, 1, at),
        Sub if a.ty.pointee().zip(b.ty.pointee()).is_some_and(|(a, b)| a.is_like(b)) => difference(a, b, at),
        _ if a.ty.is_int() && b.ty.is_int() => Ok(arithmetic(op, a, b, at)),
        _ => mismatch(&a, &b, at),
    }
}

fn mismatch(a: &Expr, b: &Expr, at: At) -> Checked<Expr> {
    invalid(at, format!("this operator cannot take `{}` and `{}`", a.ty, b.ty))
}

/// An operation on numbers that suit it.
pub fn arithmetic(op: Arith, a: Expr, b: Expr, at: At) -> Expr {
    let ty = if matches!(op, Arith::Shl | Arith::Shr) {
        a.ty.promoted_argument()
    } else {
        common_type(&a.ty, &b.ty)
    };
    // As in gcc, a real operand stays real unless it is a dividend: that decides the signs of zeros.
    let real = ty.float().map_or(ty.clone(), Type::from);
    let a_type = if a.ty.is_complex() || op == Arith::Div { &ty } else { &real };
    let b_type = if b.ty.is_complex() { &ty } else { &real };
    let kind = ExprKind::Binary(op, Box::new(convert(a, a_type)), Box::new(convert(b, b_type)));
    fold(Expr::new(kind, ty, at))
}

/// The size of a type is `count * scale`, where the count covers the lengths known only at run time.
fn stride(ty: &Type, at: At) -> Checked<(Option<Expr>, i64)> {
    let (element, length) = match &ty.kind {
        Kind::Array(element, Length::Variable(local)) => {
            (element, value_of(Expr::new(ExprKind::Local(*local), Type::LONG, at))?)
        }
        Kind::Array(element, Length::Fixed(length)) if ty.is_variable_length() => {
            (element, Expr::int((*length).into(), Type::LONG, at))
        }
        _ => return Ok((None, size_of(ty, at)?.const_int().unwrap_or(0) as i64)),
    };
    let (inner, scale) = stride(element, at)?;
    Ok((Some(times(length, inner)), scale))
}

fn times(value: Expr, factor: Option<Expr>) -> Expr {
    let at = value.at;
    factor.into_iter().fold(value, |value, factor| arithmetic(Arith::Mul, value, factor, at))
}

fn advance(pointer: Expr, index: Expr, sign: i64, at: At) -> Checked<Expr> {
    let ty = pointer.ty.clone();
    let (count, scale) = stride(ty.pointee().unwrap_or(&Type::VOID), at)?;
    let index = times(convert(index, &Type::LONG), count);
    Ok(fold(Expr::new(ExprKind::Index(Box::new(pointer), Box::new(index), sign * scale), ty, at)))
}

fn difference(a: Expr, b: Expr, at: At) -> Checked<Expr> {
    let size = convert(size_of(a.ty.pointee().unwrap_or(&Type::VOID), at)?, &Type::LONG);
    let bytes = arithmetic(Arith::Sub, convert(a, &Type::LONG), convert(b, &Type::LONG), at);
    Ok(match size.const_int() {
        Some(1) => bytes,
        // The division is exact, so a shift does it.
        Some(size) if size.count_ones() == 1 => {
            arithmetic(Arith::Shr, bytes, Expr::int(size.ilog2().into(), Type::INT, at), at)
        }
        _ => arithmetic(Arith::Div, bytes, size, at),
    })
}

pub fn compare(relation: Relation, a: Expr, b: Expr, at: At) -> Checked<Expr> {
    let is_equality = matches!(relation, Relation::Eq | Relation::Ne);
    let ty = match (&a.ty.kind, &b.ty.kind) {
        (Kind::Pointer(_), Kind::Pointer(_) | Kind::Int(_)) => a.ty.clone(),
        (Kind::Int(_), Kind::Pointer(_)) => b.ty.clone(),
        _ if a.ty.is_real() && b.ty.is_real()
            || is_equality && a.ty.is_arithmetic() && b.ty.is_arithmetic() =>
        {
            common_type(&a.ty, &b.ty)
        }
        _ => return mismatch(&a, &b, at),
    };
    Ok(fold(Expr::new(
        ExprKind::Compare(relation, Box::new(convert(a, &ty)), Box::new(convert(b, &ty))),
        Type::INT,
        at,
    )))
}

pub fn not(value: Expr, at: At) -> Expr {
    fold(Expr::new(ExprKind::Not(Box::new(value)), Type::INT, at))
}

pub fn negate(value: Expr, at: At) -> Expr {
    let value = promote(value);
    let ty = value.ty.clone();
    fold(Expr::new(ExprKind::Negate(Box::new(value)), ty, at))
}

pub fn conditional(condition: Expr, a: Expr, b: Expr, at: At) -> Checked<Expr> {
    let is_null =
        |value: &Expr| matches!(value.kind, ExprKind::Const(0)) && value.ty.is_like(&Type::VOID.pointer());
    let ty = match (&a.ty.kind, &b.ty.kind) {
        _ if a.ty.is_arithmetic() && b.ty.is_arithmetic() => common_type(&a.ty, &b.ty),
        (Kind::Void, _) | (_, Kind::Void) => Type::VOID,
        (Kind::Record(_), _) if a.ty.is_like(&b.ty) => a.ty.clone(),
        (Kind::Pointer(_), other) if is_null(&b) || matches!(other, Kind::Int(_)) => a.ty.clone(),
        (other, Kind::Pointer(_)) if is_null(&a) || matches!(other, Kind::Int(_)) => b.ty.clone(),
        (Kind::Pointer(x), Kind::Pointer(y)) => {
            let pointee = if x.is_like(y) { x.composite(y) } else { Type::VOID };
            pointee.qualified(x.quals.union(y.quals)).pointer()
        }
        _ => return mismatch(&a, &b, at),
    };
    let (a, b) = (convert(a, &ty), convert(b, &ty));
    if matches!(condition.kind, ExprKind::Const(_)) {
        return Ok(if truth(&condition) == Some(true) { a } else { b });
    }
    Ok(Expr::new(ExprKind::Conditional(Box::new(condition), Box::new(a), Box::new(b)), ty, at))
}

/// `__real__`, or with `second` `__imag__`. Of a place it gives a place.
pub fn complex_part(operand: Expr, second: bool, at: At) -> Checked<Expr> {
    match operand.ty.kind {
        Kind::Complex(float) if operand.is_place() => {
            let (ty, offset) =
                (Type::from(float).qualified(operand.ty.quals), if second { float.size() } else { 0 });
            Ok(Expr::new(
                ExprKind::Member { base: Box::new(operand), offset, align: ty.align(), bits: None },
                ty,
                at,
            ))
        }
        Kind::Complex(float) => {
            Ok(Expr::new(ExprKind::ComplexPart(Box::new(operand), second), float.into(), at))
        }
        Kind::Int(_) | Kind::Float(_) if second => {
            Ok(Expr::new(ExprKind::Const(0), operand.ty.unqualified(), at).after(vec![value_of(operand)?]))
        }
        Kind::Int(_) | Kind::Float(_) => Ok(operand),
        _ => invalid(at, format!("`{}` has no real or imaginary part", value_of(operand)?.ty)),
    }
}
