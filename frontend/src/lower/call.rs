//! Calls, and the passing of values.

use std::sync::Arc;

use asterix_ir::{Op, Target, Value};

use super::function::{Lowerer, Val};
use super::layout::{layout, scalar, signature, widened};
use super::place::Place;
use crate::tree::{Expr, ExprKind, Global, Naming};
use crate::types::Type;

impl<'l> Lowerer<'l, '_> {
    /// The callee and the arguments. As in gcc, the callee is evaluated first, then the arguments from the right.
    pub fn call_operands(&mut self, call: &'l Expr) -> Vec<Value> {
        let ExprKind::Call { callee, args, .. } = &call.kind else { unreachable!("this is a call") };
        let callee = self.scalar(callee);
        let mut operands: Vec<Value> = args.iter().rev().map(|arg| self.argument(arg)).collect();
        operands.push(callee);
        operands.reverse();
        operands
    }

    fn argument(&mut self, arg: &'l Expr) -> Value {
        match self.value(arg) {
            Val::Scalar(value) => self.widen(value, &arg.ty),
            Val::Record(address) => address,
            value => {
                let copy = self.temporary(&arg.ty);
                self.store(&copy, value);
                copy.address
            }
        }
    }

    pub fn call(&mut self, call: &'l Expr, mut operands: Vec<Value>) -> Val {
        let ExprKind::Call { callee, args, named } = &call.kind else { unreachable!("this is a call") };
        self.locate(call.at);
        let signature = signature(&call.ty, args.iter().map(|arg| &arg.ty), *named);
        let result = (signature.params.len() > args.len()).then(|| self.temporary(&call.ty).address);
        operands.splice(1..1, result);
        let inst = self.b.emit(Op::Call(signature.clone()), &operands, &signature.results);
        let function = self.named(callee);
        self.b.func[inst].text = Some(self.unit.source.quote(callee.at).into());
        self.b.func.returns_twice |= function.is_some_and(returns_twice);
        if self.never_returns(callee) {
            self.leave(Target::Unreachable, &[]);
        }
        match result.or(self.b.func[inst].results.first().copied()) {
            Some(value) => self.passed(value, &call.ty),
            None => Val::Void,
        }
    }

    fn named(&self, callee: &Expr) -> Option<&'l Global> {
        callee.named_function().map(|global| &self.unit.unit.globals[global])
    }

    pub fn never_returns(&self, callee: &Expr) -> bool {
        self.named(callee).is_some_and(|function| function.traits.noreturn)
    }

    pub fn va_arg(&mut self, list: &'l Expr, ty: &Type) -> Val {
        let list = self.scalar(list);
        if let Some(scalar) = scalar(ty) {
            return Val::Scalar(self.b.value(Op::VaArg, &[list], scalar));
        }
        let copy = self.temporary(ty);
        self.b.emit(Op::VaRecord(Arc::new(layout(ty))), &[list, copy.address], &[]);
        self.load(&copy)
    }

    /// A scalar as it is passed.
    pub fn widen(&mut self, value: Value, ty: &Type) -> Value {
        widened(ty).map_or(value, |wide| self.resize(value, wide, ty.is_signed()))
    }

    /// The value that an argument or result stands for.
    pub fn passed(&mut self, value: Value, ty: &Type) -> Val {
        match scalar(ty) {
            Some(scalar) => Val::Scalar(self.resize(value, scalar, false)),
            None => self.load(&Place::new(value, ty)),
        }
    }
}

/// The headers do not mark these; gcc knows them by name.
fn returns_twice(function: &Global) -> bool {
    let name = function.name.trim_start_matches('_');
    function.traits.returns_twice
        || function.naming == Naming::External
            && matches!(name, "setjmp" | "sigsetjmp" | "savectx" | "vfork" | "getcontext")
}
