//! isl's expressions. The guard bounds the parameters, so nothing in them overflows.

use asterix_ir::{BinOp, Builder, Cast, Cmp, Op, Type, Value, Wrap};
use asterix_isl::{Expr, Operator};

use super::Emitter;

pub(super) fn exact(b: &mut Builder, op: BinOp, x: Value, y: Value) -> Value {
    b.value(Op::Binary(op, Wrap::Never), &[x, y], Type::I64)
}

pub(super) fn plus(b: &mut Builder, x: Value, number: i64) -> Value {
    let number = b.i64(number);
    exact(b, BinOp::Add, x, number)
}

impl Emitter<'_> {
    pub(super) fn number(&mut self, b: &mut Builder, expr: &Expr) -> Value {
        let value = self.expr(b, expr);
        b.cast(Cast::ZeroExtend, value, Type::I64)
    }

    pub(super) fn truth(&mut self, b: &mut Builder, expr: &Expr) -> Value {
        let (value, zero) = (self.expr(b, expr), b.i64(0));
        if b.func.ty(value) == Type::BOOL { value } else { b.compare(Cmp::Ne, value, zero) }
    }

    fn expr(&mut self, b: &mut Builder, expr: &Expr) -> Value {
        let (operator, operands) = match expr {
            Expr::Number(number) => return b.i64(*number),
            Expr::Name(name) => return self.names[name],
            Expr::Apply(operator, operands) => (*operator, operands),
        };
        let is_truth = |at: usize| {
            matches!(operator, Operator::And | Operator::Or) || operator == Operator::Select && at == 0
        };
        let operand =
            |(at, operand)| if is_truth(at) { self.truth(b, operand) } else { self.number(b, operand) };
        let values: Vec<Value> = operands.iter().enumerate().map(operand).collect();
        let (x, y, zero) = (values[0], values[values.len() - 1], b.i64(0));
        let mut fold = |op: BinOp| values[1..].iter().fold(x, |so_far, &next| b.binary(op, so_far, next));
        match operator {
            Operator::And => fold(BinOp::And),
            Operator::Or => fold(BinOp::Or),
            Operator::Max => fold(BinOp::SMax),
            Operator::Min => fold(BinOp::SMin),
            Operator::Remainder => fold(BinOp::SRem),
            Operator::Negate => exact(b, BinOp::Sub, zero, x),
            Operator::Add => exact(b, BinOp::Add, x, y),
            Operator::Subtract => exact(b, BinOp::Sub, x, y),
            Operator::Multiply => exact(b, BinOp::Mul, x, y),
            Operator::Divide => floor_quotient(b, x, y),
            Operator::Select => b.select(x, values[1], y),
            Operator::Equal => b.compare(Cmp::Eq, x, y),
            Operator::AtMost => b.compare(Cmp::SLe, x, y),
            Operator::Less => b.compare(Cmp::SLt, x, y),
            Operator::AtLeast => b.compare(Cmp::SLe, y, x),
            Operator::Greater => b.compare(Cmp::SLt, y, x),
        }
    }
}

/// The divisor is positive.
pub(super) fn floor_quotient(b: &mut Builder, dividend: Value, divisor: Value) -> Value {
    if let Some(size) = b.func.const_int(divisor).filter(|size| size.count_ones() == 1) {
        let shift = b.i64(size.trailing_zeros().into());
        return b.binary(BinOp::SShr, dividend, shift);
    }
    let (zero, slack) = (b.i64(0), plus(b, divisor, -1));
    let (is_negative, lowered) = (b.compare(Cmp::SLt, dividend, zero), exact(b, BinOp::Sub, dividend, slack));
    let rounded = b.select(is_negative, lowered, dividend);
    b.binary(BinOp::SDiv, rounded, divisor)
}
