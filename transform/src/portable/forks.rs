//! Recursions as tasks of OpenMP. The handle is a budget of tasks, which each fork divides among its calls.
//!
//! The outermost fork is a parallel loop, and sets its site's countdown by how long it took. The others keep their tag,
//! and become task loops.

use asterix_ir::{BinOp, Function, InstId, Iterations, Module, Substitution, Type};

use super::{Forgone, surround};
use crate::parallel::{countdown, is_fork, pass_handle};
use crate::plan::Findings;
use crate::{Verdict, runtime, scalar};

/// Bounds a handle that a pass has confused with a countdown.
const MAX_BUDGET: i64 = 1 << 16;

/// Gives the instruction's new id, if it is a fork.
pub(super) fn lower(module: &mut Module, func: &mut Function, place: InstId) -> InstId {
    if !is_fork(&func[place].op) {
        return place;
    }
    surround(func, place, |b, fork| {
        let site = countdown(b.func, fork).map(|load| b.func[load].args[0]);
        let (count, zero, two, most) = (b.func[fork].args[1], b.i64(0), b.i64(2), b.i64(MAX_BUDGET));
        let began = site.map(|_| runtime::call(module, b, "__asterix_clock", &[], &[Type::F64])[0]);
        let budget = match site {
            Some(_) => runtime::call(module, b, "__asterix_task_budget", &[], &[Type::I64])[0],
            None => {
                let handle = b.binary(BinOp::SMax, b.func[fork].args[2], zero);
                b.binary(BinOp::SMin, handle, most)
            }
        };
        let ways = b.binary(BinOp::SMax, count, two);
        let each = b.binary(BinOp::SDiv, budget, ways);
        b.func.set_variable(each, Some("budget".into()));
        pass_handle(b.func, b.func[fork].regions[0], each);
        b.insts.push(fork);
        if let Some((site, began)) = site.zip(began) {
            b.func[fork]
                .op
                .loop_tag_mut()
                .into_iter()
                .for_each(|tag| tag.iterations = Iterations::Independent);
            runtime::call(module, b, "__asterix_forked", &[site, began], &[]);
        }
    })
}

/// Only the runtime can follow links that may hold anything, so without it no tree passes its inspection.
pub(super) fn keep_trees_serial(module: &mut Module, findings: &mut Findings, forgone: &mut Forgone) {
    let Some(inspector) = module.find("__asterix_is_tree") else { return };
    for func in module.functions.values_mut() {
        let (no, mut answers) = (func.int(Type::I64, 0), Substitution::default());
        for region in func.regions_in(func.body) {
            let (calls, rest) =
                func[region].insts.iter().partition(|&&inst| func.callee(inst) == Some(inspector));
            func[region].insts = rest;
            Vec::into_iter(calls).for_each(|call: InstId| answers.insert(func.result(call), no));
        }
        if answers.is_empty() {
            continue;
        }
        answers.apply(func, func.body);
        scalar::tidy(func);
        let words = forgone.add_tree(func.span);
        for task in findings.tasks.iter_mut().filter(|task| task.span == func.span) {
            (task.verdict, task.reason) = (Verdict::Serial, words.clone());
        }
    }
}
