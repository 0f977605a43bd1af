//! Statements (C17 6.8).

use std::mem::replace;

use asterix_ir::Op;
use lang_c::ast::{
    self, AsmStatement, BlockItem, Expression, ForInitializer, ForStatement, Statement, SwitchStatement,
};
use lang_c::span::Node;

use super::convert::{assignable, convert, promote, value_of};
use super::declaration::Step;
use super::function::OpenSwitch;
use super::labels::CLEANUP_SCOPE;
use super::{Checker, Object, Scope};
use crate::error::{Checked, invalid, unsupported};
use crate::source::{At, Mark};
use crate::tree::{Expr, ExprKind, Initializer, LabelId, LabelKind, Loop, Stmt, StmtKind, Switch};
use crate::types::{Int, Type};

const VARIABLE_SCOPE: &str = "the scope of a variably modified type";

struct LoopSyntax<'a> {
    /// Of the keyword.
    start: At,
    tests_first: bool,
    condition: Option<&'a Node<Expression>>,
    step: Option<&'a Node<Expression>>,
    body: &'a Node<Statement>,
}

impl<'a> Checker<'a> {
    pub(super) fn block(
        &mut self,
        scope: Scope<'a>,
        at: At,
        fill: impl FnOnce(&mut Self) -> Vec<Step>,
    ) -> Stmt {
        let outer_labels = self.function.as_ref().map_or(0, |function| function.labels.local.len());
        let (steps, scope) = self.scoped(scope, fill);
        let labels = &mut self.function.as_mut().expect("statements are in functions").labels;
        labels.local.truncate(outer_labels);
        let mut reversed = Vec::new();
        for step in steps.into_iter().rev() {
            let mut rest = |declarator: At, what| {
                let at = At { start: declarator.end, end: at.end };
                labels.guard(at, what);
                Box::new(Stmt { kind: StmtKind::Block(Vec::new(), reversed.drain(..).rev().collect()), at })
            };
            let (kind, start) = match step {
                Step::Run(stmt) => {
                    reversed.push(stmt);
                    continue;
                }
                Step::Guard(declarator) => {
                    labels.guard(At { start: declarator.end, end: at.end }, VARIABLE_SCOPE);
                    continue;
                }
                Step::Array(local, size, from) => {
                    (StmtKind::WithArray(local, size, rest(from, VARIABLE_SCOPE)), from.end)
                }
                Step::Cleanup(call, from) => {
                    (StmtKind::WithCleanup(call, rest(from, CLEANUP_SCOPE)), from.end)
                }
            };
            reversed.push(Stmt { kind, at: At { start, end: at.end } });
        }
        reversed.reverse();
        Stmt { kind: StmtKind::Block(scope.locals, reversed), at }
    }

    /// The steps of a compound statement, without a scope of their own, or those of any other statement.
    pub(super) fn block_items(&mut self, statement: &'a Node<Statement>) -> Vec<Step> {
        match &statement.node {
            Statement::Compound(items) => items.iter().flat_map(|item| self.block_item(item)).collect(),
            _ => self.steps(statement),
        }
    }

    fn block_item(&mut self, item: &'a Node<BlockItem>) -> Vec<Step> {
        let result = match &item.node {
            BlockItem::Declaration(declaration) => self.declaration(declaration),
            BlockItem::StaticAssert(assertion) => self.static_assert(assertion).map(|()| Vec::new()),
            BlockItem::Statement(statement) => Ok(self.steps(statement)),
        };
        self.recover(result).unwrap_or_default()
    }

    /// Each label is a step of its own.
    fn steps(&mut self, mut statement: &'a Node<Statement>) -> Vec<Step> {
        let mut steps = Vec::new();
        while let Statement::Labeled(labeled) = &statement.node {
            let at = At::of(&labeled.node.label);
            let label = self.label(&labeled.node.label.node, at);
            steps.extend(
                self.recover(label).map(|label| Step::Run(Stmt { kind: StmtKind::Label(label), at })),
            );
            statement = &labeled.node.statement;
        }
        let at = At::of(statement);
        let kind = self.statement(&statement.node, at);
        steps.extend(self.recover(kind).flatten().map(|kind| Step::Run(Stmt { kind, at })));
        steps
    }

    fn substatement(&mut self, statement: &'a Node<Statement>) -> Stmt {
        self.block(Scope::default(), At::of(statement), |c| c.block_items(statement))
    }

    fn statement(&mut self, statement: &'a Statement, at: At) -> Checked<Option<StmtKind>> {
        Ok(Some(match statement {
            Statement::Expression(None) | Statement::Labeled(_) => return Ok(None),
            Statement::Expression(Some(expression)) => StmtKind::Expr(self.value(expression)?),
            Statement::Compound(items) => {
                self.block(Scope::default(), at, |c| {
                    items.iter().flat_map(|item| c.block_item(item)).collect()
                })
                .kind
            }
            Statement::If(Node { node, .. }) => {
                let condition = self.condition(&node.condition);
                let condition = self.recover(condition).unwrap_or(Expr::nothing(at));
                let then = Box::new(self.substatement(&node.then_statement));
                StmtKind::If(
                    condition,
                    then,
                    node.else_statement.as_ref().map(|other| Box::new(self.substatement(other))),
                )
            }
            Statement::Switch(switch) => self.switch(&switch.node, at)?,
            Statement::While(Node { node, .. }) => {
                let condition = Some(&*node.expression);
                self.iteration(LoopSyntax {
                    start: at,
                    tests_first: true,
                    condition,
                    step: None,
                    body: &node.statement,
                })?
            }
            Statement::DoWhile(Node { node, .. }) => {
                let condition = Some(&*node.expression);
                self.iteration(LoopSyntax {
                    start: at,
                    tests_first: false,
                    condition,
                    step: None,
                    body: &node.statement,
                })?
            }
            Statement::For(Node { node, .. }) => {
                self.block(Scope::default(), at, |c| c.for_steps(node, at)).kind
            }
            Statement::Goto(name) => {
                let (spelling, is_declaration) =
                    (self.spelling(name), self.source.mark(at) == Some(Mark::LocalLabel));
                let labels = &mut self.current(at)?.labels;
                if is_declaration {
                    labels.declare_local(spelling, At::of(name));
                    return Ok(None);
                }
                let label = labels.named(spelling, At::of(name));
                self.jump(Some(label), at, "")?
            }
            Statement::Continue => {
                let label = self.current(at)?.on_continue;
                self.jump(label, at, "`continue` is not in a loop")?
            }
            Statement::Break => {
                let label = self.current(at)?.on_break;
                self.jump(label, at, "`break` is not in a loop or switch")?
            }
            Statement::Return(Some(target)) if self.source.mark(at) == Some(Mark::ComputedGoto) => {
                let target = assignable(self.value(target)?, &Type::VOID.pointer())?;
                self.current(at)?.labels.computed_jump(at);
                StmtKind::ComputedGoto(convert(target, &Type::SIZE))
            }
            Statement::Return(value) => self.return_statement(value.as_deref(), at)?,
            Statement::Asm(asm) => self.assembly(&asm.node, at)?,
        }))
    }

    fn jump(&mut self, label: Option<LabelId>, at: At, otherwise: &str) -> Checked<StmtKind> {
        let Some(label) = label else { return invalid(at, otherwise) };
        self.current(at)?.labels.jump(label, at);
        Ok(StmtKind::Goto(label))
    }

    fn return_statement(&mut self, value: Option<&'a Node<Expression>>, at: At) -> Checked<StmtKind> {
        let result = self.current(at)?.result.clone();
        Ok(StmtKind::Return(match value {
            Some(value) if result.is_void() => Some(convert(self.value(value)?, &result)),
            Some(value) => Some(assignable(self.value(value)?, &result)?),
            None => None,
        }))
    }

    /// Only the empty statement that keeps a compiler from moving accesses is supported.
    fn assembly(&mut self, asm: &AsmStatement, at: At) -> Checked<StmtKind> {
        let template = match asm {
            AsmStatement::GnuBasic(template) => Some(template),
            AsmStatement::GnuExtended(asm) => {
                Some(&asm.template).filter(|_| asm.inputs.is_empty() && asm.outputs.is_empty())
            }
        };
        if !template
            .is_some_and(|template| self.text(At::of(template)).is_ok_and(|text| text.trim().is_empty()))
        {
            return unsupported(At::point(at.start), "inline assembly");
        }
        Ok(StmtKind::Expr(Expr::new(ExprKind::Instruction(Op::Fence, Vec::new()), Type::VOID, at)))
    }

    fn for_steps(&mut self, syntax: &'a ForStatement, at: At) -> Vec<Step> {
        let first = match &syntax.initializer.node {
            ForInitializer::Empty => Ok(Vec::new()),
            ForInitializer::Declaration(declaration) => self.declaration(declaration),
            ForInitializer::StaticAssert(assertion) => self.static_assert(assertion).map(|()| Vec::new()),
            ForInitializer::Expression(first) => self
                .value(first)
                .map(|expr| vec![Step::Run(Stmt { kind: StmtKind::Expr(expr), at: At::of(first) })]),
        };
        let mut steps = self.recover(first).unwrap_or_default();
        let (condition, step) = (syntax.condition.as_deref(), syntax.step.as_deref());
        let kind = self.iteration(LoopSyntax {
            start: at,
            tests_first: true,
            condition,
            step,
            body: &syntax.statement,
        });
        let at = At { start: At::of(&syntax.initializer).end, end: at.end };
        steps.extend(self.recover(kind).map(|kind| Step::Run(Stmt { kind, at })));
        steps
    }

    fn iteration(&mut self, syntax: LoopSyntax<'a>) -> Checked<StmtKind> {
        let LoopSyntax { start, tests_first, .. } = syntax;
        let condition = syntax
            .condition
            .map(|condition| self.condition(condition))
            .and_then(|result| self.recover(result));
        let step = syntax.step.map(|step| self.value(step)).and_then(|result| self.recover(result));
        let function = self.current(start)?;
        let repeats = tests_first || condition.as_ref().and_then(Expr::const_int) != Some(0);
        let index = repeats.then(|| {
            function.loops.push(start);
            function.loops.len() - 1
        });
        // These lie outside every scope in the body, and inside every scope around the loop.
        let boundary = At::point(At::of(syntax.body).start);
        let [on_break, on_continue] = [(); 2].map(|()| function.labels.add(LabelKind::Implicit, boundary));
        let outer = (function.on_break.replace(on_break), function.on_continue.replace(on_continue));
        let body = self.substatement(syntax.body);
        let function = self.current(start)?;
        (function.on_break, function.on_continue) = outer;
        Ok(StmtKind::Loop(Box::new(Loop {
            index,
            tests_first,
            condition,
            step,
            body,
            on_break,
            on_continue,
        })))
    }

    fn switch(&mut self, syntax: &'a SwitchStatement, at: At) -> Checked<StmtKind> {
        let value = promote(self.value(&syntax.expression)?);
        let int = match value.ty.int() {
            Some(Int::Int128 | Int::UInt128) => return unsupported(value.at, "a switch on `__int128`"),
            Some(int) => int,
            None => return invalid(value.at, format!("a switch needs an integer, not `{}`", value.ty)),
        };
        let function = self.current(at)?;
        let on_break = function.labels.add(LabelKind::Implicit, At::point(At::of(&syntax.statement).start));
        let open = OpenSwitch { at: At::point(at.start), int, cases: Vec::new(), default: None };
        let outer = (function.on_break.replace(on_break), function.switch.replace(open));
        let body = self.substatement(&syntax.statement);
        let function = self.current(at)?;
        function.on_break = outer.0;
        let OpenSwitch { mut cases, default, .. } =
            replace(&mut function.switch, outer.1).expect("it was just set");
        cases.sort_by_key(|&(low, ..)| low);
        if let Some(pair) = cases.windows(2).find(|pair| pair[0].1 >= pair[1].0) {
            return invalid(function.labels.at(pair[1].2), "another case has this value too");
        }
        Ok(StmtKind::Switch(Box::new(Switch { value, cases, default, body, on_break })))
    }

    fn label(&mut self, label: &'a ast::Label, at: At) -> Checked<LabelId> {
        let range = match label {
            ast::Label::Identifier(name) => {
                let name = self.spelling(name);
                return self.current(at)?.labels.define(name, at);
            }
            ast::Label::Case(value) => Some([self.integer_constant(value)?; 2]),
            ast::Label::CaseRange(range) => {
                Some([self.integer_constant(&range.node.low)?, self.integer_constant(&range.node.high)?])
            }
            ast::Label::Default => None,
        };
        let function = self.current(at)?;
        let Some(switch) = &mut function.switch else { return invalid(at, "this label is not in a switch") };
        let label = function.labels.add(LabelKind::Case, at);
        function.labels.jump(label, switch.at);
        let Some([low, high]) = range.map(|range| range.map(|bound| switch.int.wrap(bound as u128) as i128))
        else {
            return if switch.default.replace(label).is_none() {
                Ok(label)
            } else {
                invalid(at, "this switch has a `default` already")
            };
        };
        // As bits, the negative part of a range lies above the rest.
        let bits = |bound: i128| switch.int.ir().truncate(bound as u128) as u64;
        let parts = [(low, high.min(-1)), (low.max(0), high)].into_iter().filter(|(low, high)| low <= high);
        switch.cases.extend(parts.map(|(low, high)| (bits(low), bits(high), label)));
        Ok(label)
    }

    /// `({ ...; value; })`. The value leaves the block through a local outside it.
    pub(super) fn statement_expression(&mut self, statement: &'a Node<Statement>, at: At) -> Checked<Expr> {
        self.current(at)?.labels.guard(at, "a statement expression");
        let outer_scope = self.scopes.len() - 1;
        let ends_in_expression = matches!(&statement.node, Statement::Compound(items)
            if matches!(items.last(), Some(Node { node: BlockItem::Statement(Node { node: Statement::Expression(Some(_)), .. }), .. })));
        let mut result = None;
        let block = self.block(Scope::default(), At::of(statement), |c| {
            let mut steps = c.block_items(statement);
            if ends_in_expression
                && let Some(Step::Run(Stmt { kind, .. })) = steps.last_mut()
                && let StmtKind::Expr(value) = kind
                && !value.ty.is_void()
            {
                let local = c.add_local(None, value.ty.clone(), at);
                c.scope().locals.pop();
                c.scopes[outer_scope].locals.push(local);
                *kind = StmtKind::Init(local, Initializer::of(replace(value, Expr::nothing(at))));
                result = Some(local);
            }
            steps
        });
        let run = Expr::new(ExprKind::Statement(Box::new(block)), Type::VOID, at);
        match result {
            Some(local) => Ok(value_of(self.place(Object::Local(local), at))?.after(vec![run])),
            None => Ok(run),
        }
    }
}
