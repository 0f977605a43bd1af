//! `switch`: one region for each case where none falls through, and otherwise a graph.

use asterix_ir::{Case, Op, Target, Value};
use rustc_hash::FxHashMap;

use super::function::Lowerer;
use crate::tree::{ExprKind, LabelId, LabelKind, Stmt, StmtKind, Switch};

/// The labels of a case, and the statements up to the next one.
struct Arm<'l> {
    labels: Vec<LabelId>,
    stmts: &'l [Stmt],
}

impl<'l> Lowerer<'l, '_> {
    pub fn switch(&mut self, switch: &'l Switch, stmt: &'l Stmt) {
        let StmtKind::Block(locals, stmts) = &switch.body.kind else {
            unreachable!("every substatement is a block")
        };
        let Some(mut arms) = self.separate_arms(stmts) else { return self.graph(std::slice::from_ref(stmt)) };
        // The default arm comes first, and is empty if the source has none.
        let default =
            arms.iter().position(|arm| switch.default.is_some_and(|label| arm.labels.contains(&label)));
        let default = default.map_or(Arm { labels: Vec::new(), stmts: &[] }, |index| arms.remove(index));
        arms.insert(0, default);
        let regions: FxHashMap<LabelId, u32> = (0..)
            .zip(&arms)
            .flat_map(|(region, arm)| arm.labels.iter().map(move |&label| (label, region)))
            .collect();
        let cases = switch
            .cases
            .iter()
            .map(|&(low, high, label)| Case { low, high, region: regions[&label] })
            .collect();
        let value = self.scalar(&switch.value);
        locals.iter().for_each(|&local| self.allocate(local));
        self.locate(stmt.at);
        self.block_until(switch.on_break, |this| {
            this.holder(Op::Switch(cases), &[value], |this, _| {
                arms.iter()
                    .map(|arm| this.region(|this| this.sequence(without_final_break(arm.stmts, switch))))
                    .collect()
            });
        });
    }

    /// The arms, if control passes between them in no way.
    fn separate_arms(&self, stmts: &'l [Stmt]) -> Option<Vec<Arm<'l>>> {
        let case = |stmt: &Stmt| match stmt.kind {
            StmtKind::Label(label) if self.function.labels[label].kind == LabelKind::Case => Some(label),
            _ => None,
        };
        let mut arms = Vec::new();
        let mut rest = stmts;
        while !rest.is_empty() {
            let labels: Vec<LabelId> = rest.iter().map_while(case).collect();
            let after = &rest[labels.len()..];
            let (stmts, later) =
                after.split_at(after.iter().position(|stmt| case(stmt).is_some()).unwrap_or(after.len()));
            if let (Some(first), Some(last)) = (stmts.first(), stmts.last()) {
                let falls_through = !labels.is_empty() && !later.is_empty() && !self.always_jumps(last);
                if falls_through || self.jumps.entering(first.at.join(last.at)).next().is_some() {
                    return None;
                }
            }
            arms.extend((!labels.is_empty()).then_some(Arm { labels, stmts }));
            rest = later;
        }
        Some(arms)
    }

    fn always_jumps(&self, stmt: &Stmt) -> bool {
        match &stmt.kind {
            StmtKind::Goto(_) | StmtKind::ComputedGoto(_) | StmtKind::Return(_) => true,
            StmtKind::Block(_, stmts) => stmts.last().is_some_and(|last| self.always_jumps(last)),
            StmtKind::WithArray(_, _, body) | StmtKind::WithCleanup(_, body) => self.always_jumps(body),
            StmtKind::If(_, then, Some(otherwise)) => self.always_jumps(then) && self.always_jumps(otherwise),
            StmtKind::Expr(expr) => {
                matches!(&expr.kind, ExprKind::Call { callee, .. } if self.never_returns(callee))
            }
            _ => false,
        }
    }

    /// Jumps to the case, in a graph that has a region for each.
    pub fn dispatch_cases(&mut self, switch: &'l Switch) {
        let value = self.scalar(&switch.value);
        let labels = std::iter::once(switch.default.unwrap_or(switch.on_break))
            .chain(switch.cases.iter().map(|case| case.2));
        let targets: Vec<Target> = labels.map(|label| self.targets[&label]).collect();
        let cases =
            (1..).zip(&switch.cases).map(|(region, &(low, high, _))| Case { low, high, region }).collect();
        self.switch_to(value, cases, &targets);
    }

    pub fn switch_to(&mut self, value: Value, cases: Vec<Case>, targets: &[Target]) {
        self.holder(Op::Switch(cases.into()), &[value], |this, _| {
            targets.iter().map(|&target| this.region(|this| this.leave(target, &[]))).collect()
        });
    }
}

/// Yielding from the arm does the same.
fn without_final_break<'l>(stmts: &'l [Stmt], switch: &Switch) -> &'l [Stmt] {
    match stmts {
        [rest @ .., Stmt { kind: StmtKind::Goto(label), .. }] if *label == switch.on_break => rest,
        _ => stmts,
    }
}
