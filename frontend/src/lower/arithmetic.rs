//! Arithmetic, comparison and conversion of values.

use asterix_ir::{self as ir, BinOp, Cast, Cmp, Op, UnOp, Value, Wrap};

use super::function::{Lowerer, Val};
use super::layout::scalar;
use crate::tree::{Arith, Relation};
use crate::types::{BitField, Int, Kind, Type};

impl Lowerer<'_, '_> {
    pub fn arithmetic(&mut self, op: Arith, a: Value, b: Value, ty: &Type) -> Value {
        let Some(int) = ty.int() else { return self.b.binary(float_op(op), a, b) };
        let by_sign = |signed, unsigned| if int.is_signed() { signed } else { unsigned };
        let op = match op {
            Arith::Add => BinOp::Add,
            Arith::Sub => BinOp::Sub,
            Arith::Mul => BinOp::Mul,
            Arith::Div => by_sign(BinOp::SDiv, BinOp::UDiv),
            Arith::Rem => by_sign(BinOp::SRem, BinOp::URem),
            Arith::And => BinOp::And,
            Arith::Or => BinOp::Or,
            Arith::Xor => BinOp::Xor,
            Arith::Shl => BinOp::Shl,
            Arith::Shr => by_sign(BinOp::SShr, BinOp::UShr),
        };
        let never_wraps =
            int.is_signed() && !self.unit.options.wrapv && matches!(op, BinOp::Add | BinOp::Sub | BinOp::Mul);
        let result = self.b.value(
            Op::Binary(op, if never_wraps { Wrap::Never } else { Wrap::Wraps }),
            &[a, b],
            int.ir(),
        );
        self.wrap_to_width(result, int)
    }

    fn wrap_to_width(&mut self, value: Value, int: Int) -> Value {
        match int {
            Int::Field { bits, signed } => {
                self.extract(value, BitField { shift: 0, width: bits.into() }, signed)
            }
            _ => value,
        }
    }

    pub fn negate(&mut self, value: Val, ty: &Type) -> Val {
        match (value, ty.int()) {
            (Val::Complex(real, imaginary), _) => {
                Val::Complex(self.negate_float(real), self.negate_float(imaginary))
            }
            (_, None) => Val::Scalar(self.negate_float(value.scalar())),
            (_, Some(int)) => {
                let zero = self.b.func.int(int.ir(), 0);
                Val::Scalar(self.arithmetic(Arith::Sub, zero, value.scalar(), ty))
            }
        }
    }

    pub fn negate_float(&mut self, value: Value) -> Value {
        self.b.value(Op::Unary(UnOp::FNeg), &[value], self.b.func.ty(value))
    }

    pub fn compare(&mut self, relation: Relation, a: Val, b: Val, ty: &Type) -> Value {
        let pick = |float, signed, unsigned| match ty.float() {
            Some(_) => float,
            None if ty.is_signed() => signed,
            None => unsigned,
        };
        let cmp = match relation {
            Relation::Eq => pick(Cmp::FEq, Cmp::Eq, Cmp::Eq),
            Relation::Ne => pick(Cmp::FNe, Cmp::Ne, Cmp::Ne),
            Relation::Lt | Relation::Gt => pick(Cmp::FLt, Cmp::SLt, Cmp::ULt),
            Relation::Le | Relation::Ge => pick(Cmp::FLe, Cmp::SLe, Cmp::ULe),
        };
        match (a, b) {
            (Val::Complex(a, b), Val::Complex(c, d)) => {
                let (real, imaginary) = (self.b.compare(cmp, a, c), self.b.compare(cmp, b, d));
                self.b.binary(if relation == Relation::Eq { BinOp::And } else { BinOp::Or }, real, imaginary)
            }
            _ if matches!(relation, Relation::Gt | Relation::Ge) => {
                self.b.compare(cmp, b.scalar(), a.scalar())
            }
            _ => self.b.compare(cmp, a.scalar(), b.scalar()),
        }
    }

    pub fn is_nonzero(&mut self, value: Val) -> Value {
        if let Val::Complex(real, imaginary) = value {
            let parts = [real, imaginary].map(|part| self.is_nonzero(Val::Scalar(part)));
            return self.b.binary(BinOp::Or, parts[0], parts[1]);
        }
        let ty = self.b.func.ty(value.scalar());
        let zero = self.b.func.constant(ty, 0);
        self.b.compare(if ty.is_float() { Cmp::FNe } else { Cmp::Ne }, value.scalar(), zero)
    }

    pub fn convert(&mut self, value: Val, from: &Type, to: &Type) -> Val {
        match (value, &to.kind) {
            _ if from.is_like(to) => value,
            (_, Kind::Int(Int::Bool)) => {
                let truth = self.is_nonzero(value);
                Val::Scalar(self.b.cast(Cast::ZeroExtend, truth, ir::Type::I8))
            }
            (Val::Complex(real, imaginary), Kind::Complex(float)) => Val::Complex(
                self.b.cast(Cast::FloatToFloat, real, float.ir()),
                self.b.cast(Cast::FloatToFloat, imaginary, float.ir()),
            ),
            (Val::Scalar(real), Kind::Complex(float)) => Val::Complex(
                self.convert_scalar(real, from, &(*float).into()),
                self.b.func.constant(float.ir(), 0),
            ),
            (Val::Scalar(real) | Val::Complex(real, _), _) => {
                Val::Scalar(self.convert_scalar(real, from, to))
            }
            (Val::Void | Val::Record(_), _) => value,
        }
    }

    fn convert_scalar(&mut self, value: Value, from: &Type, to: &Type) -> Value {
        let target = scalar(to).expect("the checker allows only a scalar here");
        let converted = match (from.float(), to.float()) {
            (Some(_), Some(_)) => self.b.cast(Cast::FloatToFloat, value, target),
            (None, Some(_)) => {
                let value = self.widen(value, from);
                self.b.cast(
                    if from.promoted_argument().is_signed() {
                        Cast::SignedToFloat
                    } else {
                        Cast::UnsignedToFloat
                    },
                    value,
                    target,
                )
            }
            (Some(_), None) => {
                // Like gcc, go through a wider signed type where there is one: negative numbers then wrap.
                let (cast, through) = match to.int().map(Int::promoted) {
                    Some(Int::UInt) => (Cast::FloatToSigned, ir::Type::I64),
                    Some(int) if int.is_signed() => (Cast::FloatToSigned, int.ir()),
                    _ => (Cast::FloatToUnsigned, target),
                };
                let integer = self.b.cast(cast, value, through);
                self.resize(integer, target, false)
            }
            (None, None) if to.is_pointer() && from.is_pointer() => value,
            (None, None) if to.is_pointer() => {
                let address = self.resize(value, ir::Type::I64, from.is_signed());
                self.b.cast(Cast::Bits, address, target)
            }
            (None, None) if from.is_pointer() => {
                let address = self.b.cast(Cast::Bits, value, ir::Type::I64);
                self.resize(address, target, true)
            }
            (None, None) => self.resize(value, target, from.is_signed()),
        };
        to.int().map_or(converted, |int| self.wrap_to_width(converted, int))
    }

    pub fn resize(&mut self, value: Value, to: ir::Type, signed: bool) -> Value {
        let cast = match signed {
            _ if to.bits() < self.b.func.ty(value).bits() => Cast::Truncate,
            true => Cast::SignExtend,
            false => Cast::ZeroExtend,
        };
        self.b.cast(cast, value, to)
    }
}

pub fn float_op(op: Arith) -> BinOp {
    match op {
        Arith::Add => BinOp::FAdd,
        Arith::Sub => BinOp::FSub,
        Arith::Mul => BinOp::FMul,
        Arith::Div => BinOp::FDiv,
        _ => unreachable!("the checker allows the other operators only on integers"),
    }
}
