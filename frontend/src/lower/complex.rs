//! Complex arithmetic on pairs of scalars, with gcc's results.

use asterix_ir::{self as ir, BinOp, Cmp, Op, Value};

use super::arithmetic::float_op;
use super::function::{Lowerer, Val};
use super::layout::signature;
use crate::tree::Arith;
use crate::types::{Float, Type};

impl Lowerer<'_, '_> {
    /// A real operand has no imaginary part, rather than a zero one.
    pub fn complex_arithmetic(&mut self, op: Arith, left: Val, right: Val, ty: &Type) -> Val {
        let part = float_op(op);
        match (op, &left.parts()[..], &right.parts()[..]) {
            (Arith::Mul, &[a, b], &[c, d]) => self.multiply([a, b, c, d], ty),
            (Arith::Div, &[a, b], &[c, d]) => self.call_helper("div", [a, b, c, d], ty),
            (_, &[a, b], &[c, d]) => Val::Complex(self.b.binary(part, a, c), self.b.binary(part, b, d)),
            (Arith::Add | Arith::Sub, &[a, b], &[c]) => Val::Complex(self.b.binary(part, a, c), b),
            (_, &[a, b], &[c]) => Val::Complex(self.b.binary(part, a, c), self.b.binary(part, b, c)),
            (Arith::Add, &[a], &[c, d]) => Val::Complex(self.b.binary(part, a, c), d),
            (Arith::Sub, &[a], &[c, d]) => Val::Complex(self.b.binary(part, a, c), self.negate_float(d)),
            (Arith::Mul, &[a], &[c, d]) => Val::Complex(self.b.binary(part, a, c), self.b.binary(part, a, d)),
            _ => unreachable!("a dividend is complex if its divisor is"),
        }
    }

    /// The library's product differs from the plain one only where both parts of that are NaN (C17 G.5.1).
    fn multiply(&mut self, parts: [Value; 4], ty: &Type) -> Val {
        let [a, b, c, d] = parts;
        let [ac, bd, ad, bc] =
            [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| self.b.binary(BinOp::FMul, x, y));
        let plain = [self.b.binary(BinOp::FSub, ac, bd), self.b.binary(BinOp::FAdd, ad, bc)];
        let [first, second] = plain.map(|part| self.b.compare(Cmp::Unordered, part, part));
        let is_lost = self.b.binary(BinOp::And, first, second);
        let arms = [
            self.yielding(|this| this.call_helper("mul", parts, ty).parts()),
            self.yielding(|_| plain.to_vec()),
        ];
        let types: [ir::Type; 2] = plain.map(|part| self.b.func.ty(part));
        let product = self.b.nest(Op::If, &[is_lost], &arms, &types);
        Val::Complex(product[0], product[1])
    }

    fn call_helper(&mut self, operation: &str, parts: [Value; 4], ty: &Type) -> Val {
        let float = ty.float().expect("the result is complex");
        let mode = match float {
            Float::Single => "sc",
            Float::Double => "dc",
            Float::Extended => "xc",
        };
        let helper =
            self.b.func.symbol(self.unit.helper(&format!("__{operation}{mode}3"), ir::Purity::Const));
        let result = self.temporary(ty);
        let signature = signature(ty, std::iter::repeat_n(&float.into(), 4), None);
        self.b.emit(Op::Call(signature), &[&[helper, result.address], &parts[..]].concat(), &[]);
        self.load(&result)
    }
}
