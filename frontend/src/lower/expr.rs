//! Expressions, in gcc's order of evaluation.

use asterix_ir::{self as ir, Cast, Op, Target, Value};

use super::function::{Lowerer, Val};
use super::layout::scalar;
use crate::tree::{Arith, Expr, ExprKind};

impl<'l> Lowerer<'l, '_> {
    pub fn value(&mut self, expr: &'l Expr) -> Val {
        match &expr.kind {
            ExprKind::Const(bits) => {
                Val::Scalar(self.b.func.constant(scalar(&expr.ty).expect("constants are scalars"), *bits))
            }
            ExprKind::Load(place) => {
                let place = self.place(place);
                self.load(&place)
            }
            ExprKind::Address(place) => Val::Scalar(self.address(place)),
            ExprKind::Convert(operand) if expr.ty.is_void() => {
                self.discard(operand);
                Val::Void
            }
            ExprKind::Convert(operand) => {
                let value = self.value(operand);
                self.convert(value, &operand.ty, &expr.ty)
            }
            ExprKind::Negate(operand) => {
                let value = self.value(operand);
                self.negate(value, &expr.ty)
            }
            ExprKind::Binary(op, a, b) => {
                let commutes = matches!(op, Arith::Add | Arith::Mul | Arith::And | Arith::Or | Arith::Xor);
                match self.operands(a, b, commutes, expr) {
                    (Val::Scalar(a), Val::Scalar(b)) => Val::Scalar(self.arithmetic(*op, a, b, &expr.ty)),
                    (a, b) => self.complex_arithmetic(*op, a, b, &expr.ty),
                }
            }
            ExprKind::Index(base, index, scale) => {
                let (base, index) = self.operands(base, index, false, expr);
                Val::Scalar(self.b.index(base.scalar(), index.scalar(), *scale))
            }
            ExprKind::Compare(..) | ExprKind::Not(_) | ExprKind::And(..) | ExprKind::Or(..) => {
                let truth = self.condition(expr);
                Val::Scalar(self.b.cast(Cast::ZeroExtend, truth, ir::Type::I32))
            }
            ExprKind::Conditional(condition, a, b) => self.conditional(condition, [a, b]),
            ExprKind::Sequence(all) => {
                let Some((last, before)) = all.split_last() else { return Val::Void };
                before.iter().for_each(|each| self.discard(each));
                self.value(last)
            }
            ExprKind::Complex(real, imaginary) => Val::Complex(self.scalar(real), self.scalar(imaginary)),
            ExprKind::ComplexPart(operand, second) => {
                Val::Scalar(self.value(operand).parts()[usize::from(*second)])
            }
            ExprKind::Assign(place, value) => self.assign(place, value),
            ExprKind::Update { place, old, new, gives_old } => self.update(place, *old, new, *gives_old),
            ExprKind::Bind(temp, value) => {
                let value = self.value(value);
                self.temps.insert(*temp, value);
                Val::Void
            }
            ExprKind::Temp(temp) => self.temps[temp],
            ExprKind::Call { .. } => {
                let operands = self.call_operands(expr);
                self.call(expr, operands)
            }
            ExprKind::Instruction(op, args) => self.instruction(op, args, expr),
            ExprKind::VaArg(list) => self.va_arg(list, &expr.ty),
            ExprKind::Unreachable => {
                self.leave(Target::Unreachable, &[]);
                Val::Void
            }
            ExprKind::Statement(stmt) => {
                self.stmt(stmt);
                Val::Void
            }
            ExprKind::Local(_)
            | ExprKind::Global(_)
            | ExprKind::String(_)
            | ExprKind::Deref(_)
            | ExprKind::Member { .. }
            | ExprKind::Literal(..) => {
                unreachable!("the checker reads every place whose value is used")
            }
        }
    }

    pub fn scalar(&mut self, expr: &'l Expr) -> Value {
        self.value(expr).scalar()
    }

    pub fn discard(&mut self, expr: &'l Expr) {
        self.value(expr);
    }

    /// Whether a scalar differs from zero, as a `Bool`.
    pub fn condition(&mut self, expr: &'l Expr) -> Value {
        match &expr.kind {
            ExprKind::Compare(relation, a, b) => {
                let (x, y) = self.operands(a, b, true, expr);
                self.compare(*relation, x, y, &a.ty)
            }
            ExprKind::Not(operand) => {
                let truth = self.condition(operand);
                self.b.not(truth)
            }
            ExprKind::And(a, b) | ExprKind::Or(a, b) => {
                let is_or = matches!(expr.kind, ExprKind::Or(..));
                let first = self.condition(a);
                let second = self.yielding(|this| vec![this.condition(b)]);
                let decided = self.yielding(|this| vec![this.b.bool(is_or)]);
                let arms = if is_or { [decided, second] } else { [second, decided] };
                self.b.nest(Op::If, &[first], &arms, &[ir::Type::BOOL])[0]
            }
            // Widening keeps the truth, and `__builtin_expect` leaves this behind.
            ExprKind::Convert(operand)
                if operand.ty.int().zip(expr.ty.int()).is_some_and(|(from, to)| from.bits() <= to.bits()) =>
            {
                self.condition(operand)
            }
            _ => {
                let value = self.value(expr);
                self.is_nonzero(value)
            }
        }
    }

    /// Left to right, except that gcc moves a plain variable to the right of an operator that allows it.
    fn operands(&mut self, a: &'l Expr, b: &'l Expr, may_swap: bool, whole: &Expr) -> (Val, Val) {
        let values = if may_swap && b.has_effects && is_variable(a) {
            let second = self.value(b);
            (self.value(a), second)
        } else {
            (self.value(a), self.value(b))
        };
        self.locate(whole.at);
        values
    }

    /// As in gcc, the value comes first; but if it is a call, the place comes between its arguments and it.
    fn assign(&mut self, place: &'l Expr, value: &'l Expr) -> Val {
        let (place, value) = if matches!(value.kind, ExprKind::Call { .. }) {
            let operands = self.call_operands(value);
            let place = self.place(place);
            (place, self.call(value, operands))
        } else {
            let value = self.value(value);
            (self.place(place), value)
        };
        self.store(&place, value)
    }

    fn conditional(&mut self, condition: &'l Expr, arms: [&'l Expr; 2]) -> Val {
        let ty = &arms[0].ty;
        let condition = self.condition(condition);
        // A record may lie in a temporary of its arm, so it is copied out.
        let copy = ty.record().map(|_| self.temporary(ty));
        let regions = arms.map(|arm| {
            self.yielding(|this| match (this.value(arm), &copy) {
                (value, Some(copy)) => {
                    this.store(copy, value);
                    Vec::new()
                }
                (value, None) => value.parts(),
            })
        });
        let types = match ty.float() {
            Some(float) if ty.is_complex() => vec![float.ir(); 2],
            _ => scalar(ty).into_iter().collect(),
        };
        match (&self.b.nest(Op::If, &[condition], &regions, &types)[..], copy) {
            (_, Some(copy)) => Val::Record(copy.address),
            (&[value], _) => Val::Scalar(value),
            (&[real, imaginary], _) => Val::Complex(real, imaginary),
            _ => Val::Void,
        }
    }

    fn instruction(&mut self, op: &Op, args: &'l [Expr], whole: &Expr) -> Val {
        let mut values: Vec<Value> = args.iter().rev().map(|arg| self.scalar(arg)).collect();
        values.reverse();
        self.locate(whole.at);
        if let Some(result) = self.wide_atomic(op, &values, scalar(&whole.ty)) {
            return result.map_or(Val::Void, Val::Scalar);
        }
        match scalar(&whole.ty) {
            Some(ty) if matches!(op, Op::Compare(_)) => {
                let truth = self.b.value(op.clone(), &values, ir::Type::BOOL);
                Val::Scalar(self.b.cast(Cast::ZeroExtend, truth, ty))
            }
            Some(ty) => Val::Scalar(self.b.value(op.clone(), &values, ty)),
            None => {
                self.b.emit(op.clone(), &values, &[]);
                Val::Void
            }
        }
    }
}

fn is_variable(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Load(place) => matches!(place.kind, ExprKind::Local(_) | ExprKind::Global(_)),
        ExprKind::Convert(operand) => {
            operand.ty.is_int()
                && expr.ty.is_int()
                && operand.ty.size() == expr.ty.size()
                && is_variable(operand)
        }
        _ => false,
    }
}
