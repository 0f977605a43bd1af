//! Constant expressions (C17 6.6).

pub mod math;

use std::cmp::Ordering;

use asterix_ir as ir;
use rustc_apfloat::ieee::{Double, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float as _, FloatConvert, Status};

use crate::tree::{Arith, Expr, ExprKind, GlobalId, Relation};
use crate::types::{Float, Int, Kind, Type};

#[derive(Clone, Copy)]
pub enum Constant {
    /// As in [`ExprKind::Const`].
    Scalar(u128),
    Complex(u128, u128),
    Address(GlobalId, i64),
}

use Constant::{Address, Complex, Scalar};

/// Runs the body with `F` as the software float of this format.
macro_rules! with_format {
    ($format:expr, $F:ident => $body:expr) => {
        match $format {
            Float::Single => {
                type $F = Single;
                $body
            }
            Float::Double => {
                type $F = Double;
                $body
            }
            Float::Extended => {
                type $F = X87DoubleExtended;
                $body
            }
        }
    };
}

/// Replaces an operation on constants by its result. Like gcc, it leaves to run time the arithmetic that
/// gives an infinity or a NaN, and so raises a flag.
pub fn fold(expr: Expr) -> Expr {
    use ExprKind::*;
    let is_const = |operand: &Expr| matches!(operand.kind, Const(_));
    let foldable = match &expr.kind {
        Convert(a) | Negate(a) | Not(a) => is_const(a),
        Binary(_, a, b) | Compare(_, a, b) | Index(a, b, _) => is_const(a) && is_const(b),
        And(a, b) => is_const(a) && (is_const(b) || truth(a) == Some(false)),
        Or(a, b) => is_const(a) && (is_const(b) || truth(a) == Some(true)),
        Address(place) => matches!(place.kind, Member { .. } | Deref(_)) && is_based_on_constant(place),
        _ => false,
    };
    let Some(Scalar(bits)) = foldable.then(|| evaluate(&expr)).flatten() else { return expr };
    match (&expr.kind, expr.ty.float()) {
        (Binary(..), Some(format)) if !widen(bits, format).is_finite() => expr,
        _ => Expr::new(Const(bits), expr.ty, expr.at),
    }
}

/// The old way to write `offsetof`: a member of a null pointer.
fn is_based_on_constant(place: &Expr) -> bool {
    match &place.kind {
        ExprKind::Member { base, .. } => is_based_on_constant(base),
        ExprKind::Deref(pointer) => matches!(pointer.kind, ExprKind::Const(_)),
        _ => false,
    }
}

pub fn evaluate(expr: &Expr) -> Option<Constant> {
    let boolean = |truth: bool| Some(Scalar(truth.into()));
    match &expr.kind {
        ExprKind::Const(bits) => Some(Scalar(*bits)),
        ExprKind::Address(place) => address(place),
        ExprKind::Convert(operand) => convert(evaluate(operand)?, &operand.ty, &expr.ty),
        ExprKind::Negate(operand) => match (evaluate(operand)?, &expr.ty.kind) {
            (Scalar(a), Kind::Int(int)) => Some(Scalar(int.wrap(a.wrapping_neg()))),
            (Scalar(a), Kind::Float(format)) => Some(Scalar(a ^ format.sign_bit())),
            (Complex(a, b), Kind::Complex(format)) => {
                Some(Complex(a ^ format.sign_bit(), b ^ format.sign_bit()))
            }
            _ => None,
        },
        ExprKind::Binary(op, a, b) => binary(*op, evaluate(a)?, evaluate(b)?, &expr.ty),
        ExprKind::Compare(relation, a, b) => {
            boolean(holds(*relation, order(evaluate(a)?, evaluate(b)?, &a.ty)?))
        }
        ExprKind::Index(base, index, scale) => {
            let Scalar(index) = evaluate(index)? else { return None };
            displace(evaluate(base)?, (index as i64).wrapping_mul(*scale))
        }
        ExprKind::Not(operand) => boolean(!truth(operand)?),
        ExprKind::And(a, b) => boolean(truth(a)? && truth(b)?),
        ExprKind::Or(a, b) => boolean(truth(a)? || truth(b)?),
        ExprKind::Conditional(condition, a, b) => evaluate(if truth(condition)? { a } else { b }),
        ExprKind::Complex(real, imaginary) => match (evaluate(real)?, evaluate(imaginary)?) {
            (Scalar(real), Scalar(imaginary)) => Some(Complex(real, imaginary)),
            _ => None,
        },
        ExprKind::ComplexPart(operand, second) => match evaluate(operand)? {
            Complex(real, imaginary) => Some(Scalar(if *second { imaginary } else { real })),
            _ => None,
        },
        ExprKind::Instruction(op, args) if op.is_pure() => instruction(op, args, &expr.ty),
        _ => None,
    }
}

fn instruction(op: &ir::Op, args: &[Expr], ty: &Type) -> Option<Constant> {
    let ir_type = |ty: &Type| match ty.kind {
        Kind::Int(int) => Some(int.ir()),
        Kind::Float(float) => Some(float.ir()),
        _ => None,
    };
    let operand = |arg: &Expr| match (ir_type(&arg.ty)?, evaluate(arg)?) {
        (ty, Scalar(bits)) => Some((ty, ty.truncate(bits))),
        _ => None,
    };
    let bits = ir::fold(op, &args.iter().map(operand).collect::<Option<Vec<_>>>()?, ir_type(ty)?)?;
    Some(Scalar(ty.int().map_or(bits, |int| int.wrap(bits))))
}

pub fn truth(expr: &Expr) -> Option<bool> {
    Some(is_true(evaluate(expr)?, &expr.ty))
}

fn is_true(value: Constant, ty: &Type) -> bool {
    let magnitude = ty.float().map_or(u128::MAX, |format| !format.sign_bit());
    match value {
        Scalar(bits) => bits & magnitude != 0,
        Complex(real, imaginary) => (real | imaginary) & magnitude != 0,
        Address(..) => true,
    }
}

pub fn address(place: &Expr) -> Option<Constant> {
    match &place.kind {
        ExprKind::Global(global) | ExprKind::String(global) => Some(Address(*global, 0)),
        ExprKind::Deref(pointer) => evaluate(pointer),
        ExprKind::Member { base, offset, .. } => displace(address(base)?, *offset as i64),
        _ => None,
    }
}

fn displace(base: Constant, bytes: i64) -> Option<Constant> {
    match base {
        Scalar(address) => Some(Scalar((address as u64).wrapping_add_signed(bytes).into())),
        Address(global, addend) => Some(Address(global, addend.wrapping_add(bytes))),
        Complex(..) => None,
    }
}

fn convert(value: Constant, from: &Type, to: &Type) -> Option<Constant> {
    Some(match (value, &to.kind) {
        (_, Kind::Int(Int::Bool)) => Scalar(is_true(value, from).into()),
        (Address(..), Kind::Int(_) | Kind::Pointer(_)) if to.size() == Some(8) => value,
        (Address(..), _) => return None,
        (Scalar(real), Kind::Complex(format)) => Complex(to_float(real, from, *format), 0),
        (Complex(real, imaginary), Kind::Complex(format)) => {
            Complex(to_float(real, from, *format), to_float(imaginary, from, *format))
        }
        (Scalar(real) | Complex(real, _), Kind::Float(format)) => Scalar(to_float(real, from, *format)),
        (Scalar(real) | Complex(real, _), Kind::Int(int)) => Scalar(match from.float() {
            Some(format) if int.is_signed() => widen(real, format).to_i128(int.bits() as usize).value as u128,
            Some(format) => widen(real, format).to_u128(int.bits() as usize).value,
            None => int.wrap(real),
        }),
        (Scalar(address), Kind::Pointer(_)) => Scalar((address as u64).into()),
        _ => return None,
    })
}

fn to_float(bits: u128, from: &Type, to: Float) -> u128 {
    match from.float() {
        Some(format) => narrow(widen(bits, format), to),
        None if from.is_signed() => with_format!(to, F => F::from_i128(bits as i128).value.to_bits()),
        None => with_format!(to, F => F::from_u128(bits).value.to_bits()),
    }
}

/// Exact, since the widest format holds all the others.
fn widen(bits: u128, format: Float) -> Quad {
    with_format!(format, F => F::from_bits(bits).convert(&mut false).value)
}

fn narrow(value: Quad, format: Float) -> u128 {
    with_format!(format, F => FloatConvert::<F>::convert(value, &mut false).value.to_bits())
}

/// Reads a decimal or hexadecimal constant, `inf` or `nan`.
pub fn parse_float(text: &str, format: Float) -> Option<u128> {
    with_format!(format, F => text.parse::<F>().ok().map(F::to_bits))
}

pub fn smallest_normal(format: Float) -> u128 {
    with_format!(format, F => F::smallest_normalized().to_bits())
}

fn binary(op: Arith, a: Constant, b: Constant, ty: &Type) -> Option<Constant> {
    match (a, b, &ty.kind) {
        (Scalar(a), Scalar(b), Kind::Int(int)) => integer(op, a, b, *int).map(Scalar),
        (Scalar(a), Scalar(b), Kind::Float(format)) => real(op, a, b, *format).map(Scalar),
        (_, _, Kind::Complex(format)) => complex(op, a, b, *format),
        (Address(..), Scalar(bytes), _) if op == Arith::Add => displace(a, bytes as i64),
        (Scalar(bytes), Address(..), _) if op == Arith::Add => displace(b, bytes as i64),
        (Address(..), Scalar(bytes), _) if op == Arith::Sub => displace(a, (bytes as i64).wrapping_neg()),
        (Address(x, a), Address(y, b), Kind::Int(int)) if op == Arith::Sub && x == y => {
            Some(Scalar(int.wrap(a.wrapping_sub(b) as u128)))
        }
        _ => None,
    }
}

fn integer(op: Arith, a: u128, b: u128, int: Int) -> Option<u128> {
    let signed = int.is_signed();
    Some(int.wrap(match op {
        Arith::Add => a.wrapping_add(b),
        Arith::Sub => a.wrapping_sub(b),
        Arith::Mul => a.wrapping_mul(b),
        Arith::Div | Arith::Rem if b == 0 => return None,
        Arith::Div if signed => (a as i128).wrapping_div(b as i128) as u128,
        Arith::Rem if signed => (a as i128).wrapping_rem(b as i128) as u128,
        Arith::Div => a / b,
        Arith::Rem => a % b,
        Arith::And => a & b,
        Arith::Or => a | b,
        Arith::Xor => a ^ b,
        Arith::Shr if signed => (a as i128 >> b.min(127)) as u128,
        Arith::Shl | Arith::Shr if b > 127 => 0,
        Arith::Shl => a << b,
        Arith::Shr => a >> b,
    }))
}

fn real(op: Arith, a: u128, b: u128, format: Float) -> Option<u128> {
    with_format!(format, F => {
        let (a, b) = (F::from_bits(a), F::from_bits(b));
        let result = match op {
            Arith::Add => a + b,
            Arith::Sub => a - b,
            Arith::Mul => a * b,
            Arith::Div => a / b,
            _ => return None,
        };
        Some(if result.status.contains(Status::INVALID_OP) { F::NAN } else { result.value }.to_bits())
    })
}

fn complex(op: Arith, left: Constant, right: Constant, format: Float) -> Option<Constant> {
    let part = |a, b| real(op, a, b, format);
    Some(match (op, left, right) {
        (Arith::Add | Arith::Sub, Complex(a, b), Complex(c, d)) => Complex(part(a, c)?, part(b, d)?),
        (Arith::Add | Arith::Sub, Complex(a, b), Scalar(c)) => Complex(part(a, c)?, b),
        (Arith::Add, Scalar(a), Complex(c, d)) => Complex(part(a, c)?, d),
        (Arith::Sub, Scalar(a), Complex(c, d)) => Complex(part(a, c)?, d ^ format.sign_bit()),
        (_, Complex(a, b), Scalar(c)) => Complex(part(a, c)?, part(b, c)?),
        (Arith::Mul, Scalar(a), Complex(c, d)) => Complex(part(a, c)?, part(a, d)?),
        (_, Complex(a, b), Complex(c, d)) => {
            // gcc rounds these once, which the wider format comes close to.
            let [a, b, c, d] = [a, b, c, d].map(|part| widen(part, format));
            let dot = |a: Quad, b, c: Quad, d| a.mul_add(b, (c * d).value).value;
            let (real, imaginary) = if op == Arith::Mul {
                (dot(a, c, -b, d), dot(a, d, b, c))
            } else {
                let norm = dot(c, c, d, d);
                ((dot(a, c, b, d) / norm).value, (dot(b, c, -a, d) / norm).value)
            };
            Complex(narrow(real, format), narrow(imaginary, format))
        }
        _ => return None,
    })
}

/// The inner `None` means unordered, or unequal without an order.
fn order(a: Constant, b: Constant, ty: &Type) -> Option<Option<Ordering>> {
    let reals = |a, b, format| widen(a, format).partial_cmp(&widen(b, format));
    Some(match (a, b, ty.float()) {
        (Scalar(a), Scalar(b), Some(format)) => reals(a, b, format),
        (Scalar(a), Scalar(b), None) if ty.is_signed() => Some((a as i128).cmp(&(b as i128))),
        (Scalar(a), Scalar(b), None) => Some(a.cmp(&b)),
        (Complex(a, b), Complex(c, d), Some(format)) => {
            reals(a, c, format).filter(|order| order.is_eq()).and(reals(b, d, format))
        }
        (Address(x, a), Address(y, b), _) if x == y => Some(a.cmp(&b)),
        (Address(..), Scalar(0), _) | (Scalar(0), Address(..), _) => None,
        _ => return None,
    })
}

fn holds(relation: Relation, order: Option<Ordering>) -> bool {
    order.map_or(relation == Relation::Ne, |order| match relation {
        Relation::Eq => order.is_eq(),
        Relation::Ne => order.is_ne(),
        Relation::Lt => order.is_lt(),
        Relation::Le => order.is_le(),
        Relation::Gt => order.is_gt(),
        Relation::Ge => order.is_ge(),
    })
}
