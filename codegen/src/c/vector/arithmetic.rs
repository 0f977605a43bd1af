//! Operations that keep the width of their lanes, on one register.

use asterix_ir::{BinOp, Cmp, Op, Type, UnOp};

use super::{Second, Vectors, intrinsic};
use crate::c::expr::{Expr, Level, list};
use crate::c::scalar::{operator, relation};
use crate::c::types::CType;

/// The immediates of `roundps`, without the inexact flag.
const ROUNDINGS: [(UnOp, i64); 3] = [(UnOp::Floor, 9), (UnOp::Ceil, 10), (UnOp::RoundToZero, 11)];

impl Vectors<'_> {
    /// `None` for what has to go lane by lane.
    pub(super) fn arithmetic(&self, op: &Op, args: &[Expr], second: Second) -> Option<Expr> {
        let (c, ty) = (args[args.len() - 1].ty, args[args.len() - 1].ty.ty());
        let mask = self.support.vector(ty.mask());
        let packed =
            |name: &str| intrinsic(&format!("{name}p{}", if ty.bits() == 32 { 's' } else { 'd' }), ty, "");
        Some(match (op, args) {
            (&Op::Binary(op, _), [a, b]) if op.is_float() => operator(op, a, b, c),
            (&Op::Binary(op, _), [a, b]) => self.integer(op, a, b, second)?.to(c),
            (Op::Compare(Cmp::Unordered), [a, b]) => {
                let [a, b] = [a, b].map(|x| relation(Cmp::FNe, x, x, mask));
                operator(BinOp::Or, &a, &b, mask)
            }
            (&Op::Compare(cmp @ (Cmp::ULt | Cmp::ULe)), [a, b]) => {
                compare(cmp, &a.unsigned(), &b.unsigned(), mask)
            }
            (&Op::Compare(cmp), [a, b]) => compare(cmp, a, b, mask),
            (Op::Select, [condition, a, b]) if condition.ty == CType::BOOL => condition.choose(a, b),
            (Op::Select, [condition, a, b]) => blend(condition, a, b),
            (Op::Unary(UnOp::FNeg), [a]) => a.prefix("-", c),
            (Op::Unary(UnOp::FAbs), [a]) => {
                let magnitude =
                    Expr::constant(u128::MAX >> (129 - ty.bits()), CType::signed(ty.mask().lane()));
                operator(BinOp::And, &a.to(mask), &magnitude, mask).to(c)
            }
            _ if !self.is_register(ty) => return None,
            (Op::Unary(UnOp::Sqrt), _) => Expr::call(&packed("sqrt"), args, c),
            (Op::Unary(op), [a]) => {
                let &(_, mode) = ROUNDINGS.iter().find(|(rounding, _)| rounding == op)?;
                Expr::call(&packed("round"), &[a.clone(), Expr::int(mode, CType::I32)], c)
            }
            (Op::Fma, _) if self.register_bytes == 32 => Expr::call(&packed("vfmadd"), args, c),
            _ => return None,
        })
    }

    fn integer(&self, op: BinOp, a: &Expr, b: &Expr, second: Second) -> Option<Expr> {
        use BinOp::*;
        let (ty, unsigned) = (a.ty.ty(), a.unsigned());
        let last_bit = Expr::int(i64::from(ty.bits()) - 1, CType::I32);
        let count = match second {
            Second::Constant(count) => Expr::int((count % u128::from(ty.bits())) as i64, CType::I32),
            Second::Uniform => b.lane(0).to(CType::I32),
            Second::Varying => b.unsigned(),
        };
        let shift = |op, x: &Expr, count: &Expr| {
            let count = if count.constant.is_some() {
                count.clone()
            } else {
                operator(And, count, &last_bit, count.ty)
            };
            let count = if count.ty.ty().is_vector() {
                count.to(x.ty)
            } else {
                count.to(CType::with_sign(ty.lane(), x.ty.is_unsigned()))
            };
            operator(op, x, &count, x.ty)
        };
        Some(match op {
            And | Or | Xor => operator(op, a, b, a.ty),
            Add | Sub | Mul => operator(op, &unsigned, &b.unsigned(), unsigned.ty),
            Shl | UShr => shift(op, &unsigned, &count),
            SShr => shift(op, a, &count),
            RotateLeft => {
                let back = match count.constant {
                    Some(count) => Expr::constant(count.wrapping_neg() % u128::from(ty.bits()), CType::I32),
                    None => count.unsigned().prefix("-", count.unsigned().ty),
                };
                operator(Or, &shift(Shl, &unsigned, &count), &shift(UShr, &unsigned, &back), unsigned.ty)
            }
            SMin => blend(&compare(Cmp::SLt, a, b, a.ty), a, b),
            SMax => blend(&compare(Cmp::SLt, a, b, a.ty), b, a),
            UMin => blend(&compare(Cmp::ULt, &unsigned, &b.unsigned(), a.ty), a, b),
            UMax => blend(&compare(Cmp::ULt, &unsigned, &b.unsigned(), a.ty), b, a),
            SMulHigh | UMulHigh if self.is_register(ty) => self.high_product(op == SMulHigh, a, b)?,
            _ => return None,
        })
    }

    fn high_product(&self, is_signed: bool, a: &Expr, b: &Expr) -> Option<Expr> {
        let ty = a.ty.ty();
        if ty.lane() == Type::I16 {
            let name = intrinsic(if is_signed { "pmulhw" } else { "pmulhuw" }, ty, "128");
            return Some(Expr::call(&name, &[a.clone(), b.clone()], a.ty));
        }
        // The instruction multiplies the even lanes into lanes of twice the width.
        let name = intrinsic(if is_signed { "pmuldq" } else { "pmuludq" }, ty, "128");
        let pairs = CType::unsigned(self.support.vector(Type::I64.with_lanes(ty.lanes / 2)).ty());
        let odd =
            |x: &Expr| x.to(pairs).infix(">>", Level::Shift, &Expr::int(32, CType::I32), pairs).to(a.ty);
        let [even, odd] =
            [[a.clone(), b.clone()], [odd(a), odd(b)]].map(|args| Expr::call(&name, &args, pairs).to(a.ty));
        let picks = (0..ty.lanes).map(|lane| if lane % 2 == 0 { lane + 1 } else { ty.lanes + lane });
        (ty.lane() == Type::I32)
            .then(|| Expr::atom(format!("__builtin_shufflevector({even}, {odd}, {})", list(picks)), a.ty))
    }
}

/// gcc and clang differ on whether the lanes of a mask are `long` or `long long`.
fn compare(cmp: Cmp, a: &Expr, b: &Expr, mask: CType) -> Expr {
    relation(cmp, a, b, mask).prefix(&format!("({mask})"), mask)
}

fn blend(mask: &Expr, a: &Expr, b: &Expr) -> Expr {
    let (chosen, others) = (mask.clone(), mask.prefix("~", mask.ty));
    let [a_bits, b_bits] =
        [(chosen, a), (others, b)].map(|(mask, x)| operator(BinOp::And, &mask, &x.to(mask.ty), mask.ty));
    operator(BinOp::Or, &a_bits, &b_bits, mask.ty).to(a.ty)
}
