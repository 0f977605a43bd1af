//! A first look at a recursion and all that it calls: which objects it touches, and what rules out tasks at once.

use std::collections::BTreeMap;

use asterix_ir::{
    BinOp, Cmp, Def, Function, InstId, Module, Op, Param, SymbolId, SymbolKind, Target, Type, Value,
};
use rustc_hash::FxHashSet;

use super::{Cause, Refusal};
use crate::loops::base_of;
use crate::memory::{Barrier, BarrierKind, Effects, Memory, MemoryView, ObjectSet};

const MAX_INSTS: usize = 5_000;

/// An access that may reach beyond the memory of the call that makes it.
pub(super) struct Touch {
    pub address: Value,
    pub size: Size,
    pub writes: bool,
    pub objects: ObjectSet,
}

#[derive(Clone, Copy)]
pub(super) enum Size {
    Bytes(u64),
    Given(Value),
    Whole,
}

#[derive(Default)]
pub(super) struct Survey {
    /// By function and instruction.
    pub touches: BTreeMap<SymbolId, BTreeMap<InstId, Vec<Touch>>>,
    /// What calls read whose code is not followed.
    pub unseen_reads: Vec<(SymbolId, InstId, ObjectSet)>,
    pub effects: Effects,
}

impl Survey {
    pub fn of(module: &Module, memory: &Memory, root: SymbolId) -> Result<Survey, Refusal> {
        let (mut survey, mut pending, mut size) = (Survey::default(), vec![root], 0);
        while let Some(id) = pending.pop() {
            if survey.touches.insert(id, BTreeMap::new()).is_some() {
                continue;
            }
            let (func, view) = (&module.functions[&id], memory.view(id));
            let insts = func.insts_in(func.body);
            size += insts.len();
            if size > MAX_INSTS || func.returns_twice {
                return Err(Refusal { at: None, cause: Cause::TooLarge });
            }
            let skipped = when_out_of_memory(func, &view, &insts);
            for inst in insts.into_iter().filter(|inst| !skipped.contains(inst)) {
                let refusal = |cause| Refusal { at: Some((id, inst)), cause };
                let callee = func.callee(inst).filter(|&callee| is_followed(module, func, inst, callee));
                if callee == Some(root) && id != root {
                    return Err(refusal(Cause::Mutual));
                }
                pending.extend(
                    callee.filter(|callee| !survey.touches.contains_key(callee) && !pending.contains(callee)),
                );
                survey.add(module, &view, (id, inst), callee.is_some()).map_err(refusal)?;
            }
            if let Some(variable) = thread_local(module, func) {
                let barrier = Barrier { kind: BarrierKind::ThreadLocal, culprit: Some(variable) };
                return Err(Refusal { at: None, cause: Cause::Barrier(barrier) });
            }
        }
        Ok(survey)
    }

    fn add(
        &mut self,
        module: &Module,
        memory: &MemoryView,
        (id, inst): (SymbolId, InstId),
        is_followed: bool,
    ) -> Result<(), Cause> {
        let func = &module.functions[&id];
        let args = &func[inst].args;
        let size_of = |value: Value| Size::Bytes(func.ty(value).size());
        let name = func.callee(inst).filter(|_| memory.is_library_call(func, inst));
        let name = name.map_or("", |callee| &module.symbols[callee].name);
        let effects = if is_followed || func[inst].op.is_pure() {
            Effects::default()
        } else {
            memory.effects(func, inst)
        };
        if let Some(barrier) = effects.barrier.filter(|_| name != "free" && !memory.is_allocation(func, inst))
        {
            return Err(Cause::Barrier(barrier));
        }
        self.effects.sets_errno |= effects.sets_errno;
        let is_own = |address: Value| is_own(func, memory, address);
        let operands = match (&func[inst].op, name, &args[..]) {
            (Op::Load(_), ..) => vec![(args[0], size_of(func.result(inst)), false)],
            (Op::Store(_), ..) => vec![(args[0], size_of(args[1]), true)],
            (Op::Fill, _, &[to, _, size]) | (_, "memset", &[_, to, _, size]) => {
                vec![(to, Size::Given(size), true)]
            }
            (Op::Copy, _, &[to, from, size]) | (_, "memcpy" | "memmove", &[_, to, from, size]) => {
                vec![(to, Size::Given(size), true), (from, Size::Given(size), false)]
            }
            (_, "free", &[_, block]) => vec![(block, Size::Whole, true)],
            (Op::Call(signature), ..) if is_followed => {
                let records =
                    signature.params.iter().zip(&args[1..]).filter_map(|(param, &arg)| match param {
                        Param::Record(layout) => Some((arg, Size::Bytes(layout.size), false)),
                        _ => None,
                    });
                records.collect()
            }
            (Op::Call(_), ..)
                if !name.is_empty()
                    && args[1..].iter().all(|&arg| func.ty(arg) != Type::PTR || is_own(arg)) =>
            {
                Vec::new()
            }
            _ if !effects.writes.is_empty() => return Err(Cause::Unbounded { writes: true }),
            _ => {
                self.effects.reads.union_with(&effects.reads);
                self.unseen_reads.extend((!effects.reads.is_empty()).then_some((id, inst, effects.reads)));
                Vec::new()
            }
        };
        for (address, size, writes) in operands {
            if func.ty(address) != Type::PTR {
                return Err(Cause::Unbounded { writes });
            }
            if !is_own(address) {
                let objects = memory.objects(func, address);
                if writes { &mut self.effects.writes } else { &mut self.effects.reads }.union_with(&objects);
                self.touches.entry(id).or_default().entry(inst).or_default().push(Touch {
                    address,
                    size,
                    writes,
                    objects,
                });
            }
        }
        Ok(())
    }

    /// Forgets the reads of what nothing writes.
    pub fn keep_contested(&mut self) {
        for touches in self.touches.values_mut() {
            touches.retain(|_, touches| {
                touches.retain(|touch| touch.writes || touch.objects.intersects(&self.effects.writes));
                !touches.is_empty()
            });
        }
    }
}

/// Whether the code of the callee is what the call runs, with the arguments that it expects.
pub(super) fn is_followed(module: &Module, caller: &Function, call: InstId, callee: SymbolId) -> bool {
    matches!((&caller[call].op, module.final_body(callee)), (Op::Call(signature), Some(body))
        if signature.params == body.signature.params && signature.results == body.signature.results)
}

/// Whether the instruction gives memory that no other call knows of.
pub(super) fn is_fresh(func: &Function, memory: &MemoryView, inst: InstId) -> bool {
    matches!(func[inst].op, Op::Local { .. } | Op::DynamicLocal { .. } | Op::Alloca)
        || memory.is_allocation(func, inst)
}

fn is_own(func: &Function, memory: &MemoryView, address: Value) -> bool {
    matches!(func.def(base_of(func, address)), Def::Result(inst) if is_fresh(func, memory, inst))
}

fn thread_local(module: &Module, func: &Function) -> Option<SymbolId> {
    let mut found = None;
    func.walk_uses(func.body, &mut |value| match func.def(value) {
        Def::Symbol(symbol) if module.symbols[symbol].kind == SymbolKind::ThreadLocal => found = Some(symbol),
        _ => {}
    });
    found
}

/// The code that ends the program when an allocation fails, which no promise covers.
fn when_out_of_memory(func: &Function, memory: &MemoryView, insts: &[InstId]) -> FxHashSet<InstId> {
    let mut skipped = FxHashSet::default();
    for &inst in insts.iter().filter(|&&inst| func[inst].op == Op::If) {
        for (&arm, truth) in func[inst].regions.iter().zip([true, false]) {
            if func[arm].exit.target == Target::Unreachable
                && implies_failure(func, memory, func[inst].args[0], truth)
                && func.escapes(arm).is_empty()
            {
                skipped.extend(func.insts_in(arm));
            }
        }
    }
    skipped
}

fn implies_failure(func: &Function, memory: &MemoryView, condition: Value, truth: bool) -> bool {
    func.producer(condition).is_some_and(|inst| match inst.op {
        Op::Compare(cmp) if cmp == if truth { Cmp::Eq } else { Cmp::Ne } => {
            func.const_bits(inst.args[1]) == Some(0)
                && matches!(func.def(inst.args[0]), Def::Result(call) if memory.is_allocation(func, call))
        }
        Op::Binary(BinOp::And | BinOp::Or, _) => {
            inst.args.iter().all(|&part| implies_failure(func, memory, part, truth))
        }
        _ => false,
    })
}
