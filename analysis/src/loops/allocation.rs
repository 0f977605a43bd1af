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

/// Memory that is new in each iteration, though its address may be kept.
#[derive(Default)]
pub(crate) struct Fresh {
    pub pointers: FxHashSet<Value>,
    /// These write nothing else, and have no barrier but allocation.
    pub calls: FxHashSet<InstId>,
    /// What ends the program when there is no memory.
    pub harmless: FxHashSet<InstId>,
}

impl Allocations {
    /// `insts` are those of the loop's body, at any depth.
    pub fn of(scope: &Scope, memory: &MemoryView, insts: &[InstId]) -> Allocations {
        let (func, mut found) = (scope.func, Allocations::default());
        let allocates = |&inst: &InstId| memory.is_allocation(func, inst) || borrows(func, memory, inst);
        let mut calls: Vec<InstId> = insts.iter().copied().filter(allocates).collect();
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
            } else {
                found.harmless.extend(out_of_memory(func, inst, &pointers));
            }
        }
        found
    }
}

/// Whether this takes temporary memory from the runtime: a known call that makes an object out of a number.
fn borrows(func: &Function, memory: &MemoryView, inst: InstId) -> bool {
    let (&[_, size], &[block]) = (&func[inst].args[..], &func[inst].results[..]) else { return false };
    memory.is_library_call(func, inst)
        && func.ty(size).is_int()
        && memory.points_to_start(func, block)
        && memory.effects(func, inst).sets_errno
}

/// The code in the arms of an `If` that ends the program, and runs only if one of the pointers is null.
pub(crate) fn out_of_memory(func: &Function, inst: InstId, pointers: &[Value]) -> Vec<InstId> {
    let arms = func[inst].regions.iter().zip([true, false]).filter(|&(&arm, truth)| {
        func[inst].op == Op::If
            && func[arm].exit.target == Target::Unreachable
            && func.escapes(arm).is_empty()
            && implies_null(func, func[inst].args[0], truth, pointers)
    });
    arms.flat_map(|(&arm, _)| func.insts_in(arm)).collect()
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
