//! The expression or variable for each value.

use asterix_ir::{BinOp, Cast, Def, Inst, InstId, Op, Type, Value, Wrap};

use super::placement::conditional_step;
use super::{Body, Parts};
use crate::c::expr::Expr;
use crate::c::scalar;
use crate::c::types::CType;

impl<'a> Body<'a> {
    /// A scalar.
    pub(super) fn value(&self, value: Value) -> Expr {
        match self.func.def(value) {
            Def::Const(bits) => Expr::constant(bits, CType::signed(self.func.ty(value))),
            Def::Symbol(symbol) => self.file.symbols.address(symbol),
            Def::Result(inst) if self.placement.is_inline(value) => self.compute(inst),
            _ => self.variables[&value][0].clone(),
        }
    }

    pub(super) fn parts(&self, value: Value) -> Parts {
        if self.func.ty(value).is_vector() {
            self.variables[&value].clone()
        } else {
            [self.value(value)].into()
        }
    }

    /// The instruction that is written out in the place of this value.
    pub(super) fn inlined(&self, value: Value) -> Option<&'a Inst> {
        self.func.producer(value).filter(|_| self.placement.is_inline(value))
    }

    /// The result of a load or a pure instruction.
    pub(super) fn compute(&self, id: InstId) -> Expr {
        let (inst, support) = (&self.func[id], &self.file.support);
        let (result, ty) = (inst.results[0], self.func.ty(inst.results[0]));
        let args = || inst.args.iter().map(|&arg| self.value(arg));
        match inst.op {
            Op::Load(order) => self.place(inst.args[0], ty, order),
            Op::Index { .. } | Op::Offset { .. } => self.displaced(inst),
            Op::Cast(Cast::SignExtend) if ty == Type::I64 => self.widened(inst.args[0]).to(CType::I64),
            Op::Select if let Some(stepped) = self.stepped(inst) => stepped,
            _ if !self.func.is_pure(id) => {
                let in_order =
                    |expr: Expr| Expr::call(support.part("IN_ORDER"), std::slice::from_ref(&expr), expr.ty);
                in_order(scalar::compute(support, &inst.op, &args().map(in_order).collect::<Vec<_>>(), ty))
            }
            _ => scalar::compute(support, &inst.op, &args().collect::<Vec<_>>(), self.func.ty(result)),
        }
    }

    /// `a >= b` reads better than `!(a < b)`.
    pub(super) fn negation(&self, condition: Value) -> Expr {
        match self
            .inlined(condition)
            .filter(|inst| !self.func.ty(inst.args[0]).is_float())
            .map(|inst| (&inst.op, &inst.args[..]))
        {
            Some((Op::Compare(cmp), &[a, b])) if let Some(opposite) = cmp.negated_swapped() => {
                scalar::compute(
                    &self.file.support,
                    &Op::Compare(opposite),
                    &[self.value(b), self.value(a)],
                    Type::BOOL,
                )
            }
            _ => self.value(condition).not(),
        }
    }

    /// `c ? x + 1 : x` as `x + c`. gcc would turn the choice back into the branch that it stands in for.
    fn stepped(&self, select: &Inst) -> Option<Expr> {
        let (is_first, base, step) = conditional_step(self.func, select)?;
        let (condition, ty) = (self.value(select.args[0]), CType::unsigned(self.func.ty(base)));
        let taken = if is_first { condition } else { condition.not() }.to(ty);
        let step = match step {
            1 => taken,
            _ => scalar::operator(BinOp::Mul, &taken, &Expr::int(step, ty).bare(), ty),
        };
        Some(scalar::operator(BinOp::Add, &self.value(base), &step, ty))
    }

    /// A signed expression with the integer's value. What cannot overflow is computed in the width of its counters.
    pub(super) fn widened(&self, value: Value) -> Expr {
        match self.inlined(value).map(|inst| (&inst.op, &inst.args[..])) {
            Some((Op::Cast(Cast::Narrow | Cast::SignExtend), &[from])) if self.func.ty(from).bits() <= 64 => {
                self.widened(from)
            }
            Some((&Op::Binary(op @ (BinOp::Add | BinOp::Sub | BinOp::Mul), Wrap::Never), &[a, b]))
                if matches!(self.func.ty(value), Type::I32 | Type::I64) =>
            {
                let (mut a, b) = (self.widened(a), self.widened(b).bare());
                let is_wide = b.ty == CType::I64 && b.constant.is_none();
                if self.func.ty(value) == Type::I64 && !is_wide {
                    a = a.to(CType::I64);
                }
                let ty = if is_wide || a.ty == CType::I64 { CType::I64 } else { CType::I32 };
                scalar::operator(op, &a, &b, ty)
            }
            _ => self.value(value).signed(),
        }
    }

    /// Gives a computed scalar its variable.
    pub(super) fn define(&mut self, value: Value, expr: Expr) {
        if self.placement.uses(value) == 0 {
            return self.statement(format!("(void){}", expr.at(crate::c::expr::Level::Unary)));
        }
        let ty = match expr.ty {
            CType::Number { .. } => expr.ty,
            CType::Pointer(element) => CType::Pointer(self.elements.get(&value).copied().or(element)),
            CType::Address => self.preferred(value),
        };
        let variable = self.temporary(&self.words(value), ty, &expr);
        self.variables.insert(value, [variable].into());
    }

    pub(super) fn temporary(&mut self, words: &str, ty: CType, initial: &Expr) -> Expr {
        let name = self.names.fresh(words);
        self.statement(format!("{} = {}", ty.declare(&name), initial.assigned(ty)));
        Expr::atom(name, ty)
    }

    /// Declares the variables of a value that exits assign. `named` lends its name, if the value has none.
    pub(super) fn declare(
        &mut self,
        value: Value,
        named: Value,
        ty: CType,
        initial: Option<Parts>,
        is_used: bool,
    ) {
        let words = self.func.variable(value).map_or_else(|| self.words(named), |name| name.to_string());
        let types = if ty.ty().is_vector() { self.vectors().types(ty.ty()) } else { vec![ty] };
        let mut parts = Parts::new();
        for (at, ty) in types.into_iter().enumerate() {
            let name = self.names.fresh(&words);
            let initial =
                initial.iter().map(|initial| format!(" = {}", initial[at].assigned(ty))).collect::<String>();
            self.statement(format!("{}{}{initial}", if is_used { "" } else { "UNUSED " }, ty.declare(&name)));
            parts.push(Expr::atom(name, ty));
        }
        self.variables.insert(value, parts);
    }

    /// The type for a variable that nothing else decides.
    pub(super) fn preferred(&self, value: Value) -> CType {
        match self.func.ty(value) {
            Type::PTR => CType::Pointer(self.elements.get(&value).copied()),
            ty => CType::signed(ty),
        }
    }

    /// What to call a value.
    pub(super) fn words(&self, value: Value) -> String {
        let producer = self.func.producer(value);
        let text = producer.filter(|inst| !matches!(inst.op, Op::Call(_))).and_then(|inst| inst.text.clone());
        let fallback = match self.func.ty(value) {
            Type::BOOL => "c",
            Type::PTR => "p",
            ty if ty.is_vector() => "v",
            _ => "t",
        };
        self.func.variable(value).or(text).map_or(fallback.to_owned(), |name| name.to_string())
    }

    /// Whether the C for a value mentions this variable.
    pub(super) fn reads(&self, value: Value, variable: &Expr) -> bool {
        match self.inlined(value) {
            Some(inst) => inst.args.iter().any(|&arg| self.reads(arg, variable)),
            None => self.variables.get(&value).is_some_and(|parts| parts.contains(variable)),
        }
    }
}
