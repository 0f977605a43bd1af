//! Heap memory that one iteration allocates and no other can reach. It is as private as a local array.

use asterix_ir::{BinOp, Cmp, Function, InstId, Op, Target, Value};
use rustc_hash::FxHashSet;

use super::scope::Scope;
use crate::memory::{BarrierKind, MemoryView, ObjectSet};

#[derive(Default)]
pub(super) struct Allocations {
    pub objects: ObjectSet,
    /// The calls that allocate and free them, and what ends the program when there is no memory.
    pub harmless: FxHashSet<InstId>,
}

impl Allocations {
    /// `insts` are those of the loop's body, at any depth.
    pub fn of(scope: &Scope, memory: &MemoryView, insts: &[InstId]) -> Allocations {
        let (func, mut found) = (scope.func, Allocations::default());
        let mut calls: Vec<InstId> =
            insts.iter().copied().filter(|&inst| memory.is_allocation(func, inst)).collect();
        if calls.is_empty() {
            return found;
        }
        let passed = [&func.captures(scope.body())[..], &func[scope.body()].params].concat();
        calls.retain(|&call| {
            let objects = memory.confined(func, &func[call].results);
            let is_private =
                !objects.is_empty() && !passed.iter().any(|&value| memory.may_hold(func, value, &objects));
            if is_private {
                found.objects.union_with(&objects);
            }
            is_private
        });
        let pointers: Vec<Value> = calls.iter().map(|&call| func.result(call)).collect();
        found.harmless.extend(calls);
        for &inst in insts {
            if memory.is_library_call(func, inst) {
                let effects = memory.effects(func, inst);
                let frees = func[inst].results.is_empty()
                    && effects.barrier.is_some_and(|b| b.kind == BarrierKind::Allocates);
                found
                    .harmless
                    .extend((frees && effects.writes.without(&found.objects).is_empty()).then_some(inst));
            } else if func[inst].op == Op::If {
                let arms = func[inst].regions.iter().zip([true, false]).filter(|&(&arm, truth)| {
                    let ends = func[arm].exit.target == Target::Unreachable && func.escapes(arm).is_empty();
                    ends && implies_null(func, func[inst].args[0], truth, &pointers)
                });
                found.harmless.extend(arms.flat_map(|(&arm, _)| func.insts_in(arm)));
            }
        }
        found
    }
}

/// Whether a `Bool` has this value only if one of the pointers is null.
fn implies_null(func: &Function, condition: Value, truth: bool, pointers: &[Value]) -> bool {
    func.producer(condition).is_some_and(|inst| match inst.op {
        Op::Compare(cmp) if cmp == if truth { Cmp::Eq } else { Cmp::Ne } => {
            pointers.contains(&inst.args[0]) && func.const_bits(inst.args[1]) == Some(0)
        }
        Op::Binary(BinOp::And | BinOp::Or, _) => {
            inst.args.iter().all(|&part| implies_null(func, part, truth, pointers))
        }
        _ => false,
    })
}
