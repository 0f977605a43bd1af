//! Statements that are entered only from the top.

use asterix_ir::{self as ir, LoopTag, Op, Target};

use super::function::{Lowerer, Val};
use super::layout::{object_align, widened};
use super::place::Place;
use crate::constant::truth;
use crate::source::At;
use crate::tree::{Expr, ExprKind, LabelId, LocalId, Loop, Stmt, StmtKind};

impl<'l> Lowerer<'l, '_> {
    pub fn stmt(&mut self, stmt: &'l Stmt) {
        if !self.is_reachable() {
            return;
        }
        self.locate(stmt.at);
        match &stmt.kind {
            StmtKind::Expr(expr) => self.discard(expr),
            StmtKind::Init(local, initializer) => self.initialize(*local, initializer),
            StmtKind::Block(locals, stmts) => {
                locals.iter().for_each(|&local| self.allocate(local));
                self.sequence(stmts);
            }
            StmtKind::WithArray(local, size, body) => self.with_array(*local, size, body),
            StmtKind::WithCleanup(call, body) => {
                self.cleanups.push((body.at, call));
                self.stmt(body);
                self.cleanups.pop();
                self.discard(call);
            }
            StmtKind::If(_, then, otherwise)
                if [Some(then), otherwise.as_ref()]
                    .into_iter()
                    .flatten()
                    .any(|arm| self.jumps.enter(arm)) =>
            {
                self.graph(std::slice::from_ref(stmt));
            }
            StmtKind::If(condition, then, otherwise) => {
                self.if_statement(condition, then, otherwise.as_deref())
            }
            StmtKind::Loop(repeated) if self.jumps.enter(&repeated.body) => {
                self.graph(std::slice::from_ref(stmt))
            }
            StmtKind::Loop(repeated) => self.loop_statement(repeated),
            StmtKind::Switch(switch) => self.switch(switch, stmt),
            StmtKind::Label(_) => {}
            StmtKind::Goto(label) => self.goto(*label),
            StmtKind::ComputedGoto(address) => self.computed_goto(address),
            StmtKind::Return(value) => self.return_value(value.as_ref()),
        }
    }

    /// Sibling scopes with large variables get a region each, so that they can share their part of the stack.
    pub fn in_order(&mut self, stmts: &'l [Stmt]) {
        let locals = &self.unit.unit.locals;
        let is_large = |stmt: &Stmt| {
            matches!(&stmt.kind, StmtKind::Block(own, _)
                if own.iter().any(|&local| locals[local].ty.size() >= Some(Op::LARGE_LOCAL_BYTES)))
        };
        let shares = stmts.iter().filter(|stmt| is_large(stmt)).count() > 1;
        for stmt in stmts {
            if shares && is_large(stmt) && self.is_reachable() {
                self.holder(Op::Block, &[], |this, _| vec![this.region(|this| this.stmt(stmt))]);
            } else {
                self.stmt(stmt);
            }
        }
    }

    fn with_array(&mut self, id: LocalId, size: &'l Expr, body: &'l Stmt) {
        let local = &self.unit.unit.locals[id];
        self.holder(Op::Block, &[], |this, _| {
            vec![this.region(|this| {
                let size = this.scalar(size);
                this.locate(local.at);
                let array = this.b.emit(
                    Op::DynamicLocal { align: object_align(&local.ty, local.align) },
                    &[size],
                    &[ir::Type::PTR],
                );
                this.b.func[array].text = local.name.clone();
                this.locals.insert(id, this.b.func.result(array));
                this.stmt(body);
            })]
        });
    }

    fn if_statement(&mut self, condition: &'l Expr, then: &'l Stmt, otherwise: Option<&'l Stmt>) {
        let condition = self.condition(condition);
        self.holder(Op::If, &[condition], |this, _| {
            vec![
                this.region(|this| this.stmt(then)),
                this.region(|this| otherwise.into_iter().for_each(|other| this.stmt(other))),
            ]
        });
    }

    /// ```text
    /// loop { if condition { yield } else { break }; block { body }; step; yield }
    /// ```
    fn loop_statement(&mut self, repeated: &'l Loop) {
        let body = |this: &mut Self| this.block_until(repeated.on_continue, |this| this.stmt(&repeated.body));
        let Some(index) = repeated.index else { return self.block_until(repeated.on_break, body) };
        self.locate(self.function.loops[index]);
        let hints = self.unit.source.hints(self.function.loops[index]);
        let tag = LoopTag { source: Some(self.loops[index]), hints, ..LoopTag::default() };
        self.holder(Op::Loop(tag), &[], |this, inst| {
            this.targets.insert(repeated.on_break, Target::Break(inst));
            let test = |this: &mut Self| {
                repeated
                    .condition
                    .iter()
                    .for_each(|condition| this.leave_unless(condition, Target::Break(inst)))
            };
            vec![this.region(|this| {
                if repeated.tests_first {
                    test(this);
                }
                body(this);
                repeated.step.iter().for_each(|step| this.discard(step));
                if !repeated.tests_first {
                    test(this);
                }
            })]
        });
    }

    /// Each operand of a top-level `&&` is a test of its own.
    pub fn leave_unless(&mut self, condition: &'l Expr, target: Target) {
        match &condition.kind {
            ExprKind::Const(_) if truth(condition) == Some(true) => {}
            ExprKind::And(a, b) => {
                self.leave_unless(a, target);
                self.leave_unless(b, target);
            }
            _ => {
                let condition = self.condition(condition);
                self.holder(Op::If, &[condition], |this, _| {
                    vec![this.region(|_| {}), this.region(|this| this.leave(target, &[]))]
                });
            }
        }
    }

    fn goto(&mut self, label: LabelId) {
        self.clean_up(Some(self.function.labels[label].at));
        self.leave(self.targets[&label], &[]);
    }

    /// Runs the cleanups of the scopes that a jump to this place leaves, or of all.
    fn clean_up(&mut self, destination: Option<At>) {
        for (scope, call) in self.cleanups.clone().into_iter().rev() {
            if destination.is_none_or(|destination| !scope.contains(destination)) {
                self.discard(call);
            }
        }
    }

    /// A missing value is zero, as C asks of `main`.
    pub fn return_value(&mut self, value: Option<&'l Expr>) {
        let ty = &self.function.result;
        let results = match (value.map(|value| self.value(value)), self.result, widened(ty)) {
            (Some(value), Some(address), _) => {
                self.store(&Place::new(address, ty), value);
                None
            }
            (Some(Val::Scalar(value)), ..) => Some(self.widen(value, ty)),
            (_, _, scalar) => scalar.map(|scalar| self.b.func.constant(scalar, 0)),
        };
        self.clean_up(None);
        self.leave(Target::Return, results.as_slice());
    }
}
