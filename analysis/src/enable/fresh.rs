//! Memory that is new in each iteration, whether it is then freed or kept.
//!
//! Another iteration could learn its address only from a carried value, which is ruled out here, or from shared
//! memory, where the store of the address and its load would be found to conflict. So accesses through a pointer
//! that plainly comes from an allocation in the same iteration need no test.

use asterix_ir::{
    Def, Function, InstId, Module, Op, Order, Param, RegionId, SymbolId, SymbolKind, Target, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::loops::{Flow, Fresh, Scope, base_of, out_of_memory};
use crate::memory::{BarrierKind, Memory, MemoryView};

const MAX_INSTS: usize = 3000;
/// How many levels of calls may lie between a loop and its `malloc`.
const MAX_LEVELS: usize = 4;

/// The functions that allocate, and write only what they allocate. For each, whether its result is such memory.
#[derive(Default)]
pub struct Makers(FxHashMap<SymbolId, bool>);

impl Makers {
    pub fn of(module: &Module, memory: &Memory) -> Makers {
        let mut makers = Makers::default();
        for _ in 0..MAX_LEVELS {
            let before = makers.0.len();
            for (&id, func) in &module.functions {
                let is_open = !makers.0.contains_key(&id) && module.final_body(id).is_some();
                if is_open && let Some(returns_fresh) = makers.classify(module, func, &memory.view(id)) {
                    makers.0.insert(id, returns_fresh);
                }
            }
            if makers.0.len() == before {
                break;
            }
        }
        makers
    }

    fn classify(&self, module: &Module, func: &Function, memory: &MemoryView) -> Option<bool> {
        let insts = func.insts_in(func.body);
        let returns_record = func.signature.params.iter().any(|param| matches!(param, Param::Result(_)));
        (insts.len() <= MAX_INSTS && !func.returns_twice && !returns_record).then_some(())?;
        let fresh = self.fresh_in(func, memory, func.body)?;
        let mut uses_thread_local = false;
        func.walk_uses(func.body, &mut |value| {
            uses_thread_local |=
                matches!(func.def(value), Def::Symbol(id) if module.symbols[id].kind == SymbolKind::ThreadLocal);
        });
        let is_contained = |&inst: &InstId| {
            let effects = memory.effects(func, inst);
            let is_own = fresh.calls.contains(&inst) || fresh.harmless.contains(&inst);
            is_own
                || effects.barrier.is_none()
                    && (effects.writes.is_empty() || writes_only(func, memory, inst, &fresh))
        };
        let mut returns = func.regions_in(func.body).into_iter().map(|region| &func[region].exit);
        let returns_fresh = returns.all(|exit| {
            exit.target != Target::Return
                || matches!(exit.args[..], [result] if is_fresh(func, result, &fresh))
        });
        (!uses_thread_local && insts.iter().all(is_contained)).then_some(returns_fresh)
    }

    /// `None` if the loop allocates nothing, or carries what it allocates.
    pub(super) fn fresh_in_loop(&self, scope: &Scope, memory: &MemoryView) -> Option<Fresh> {
        let func = scope.func;
        let fresh = self.fresh_in(func, memory, scope.body())?;
        let carries_pointer = func[scope.body()].params.iter().any(|&param| func.ty(param) == Type::PTR);
        (!carries_pointer).then_some(fresh)
    }

    fn fresh_in(&self, func: &Function, memory: &MemoryView, region: RegionId) -> Option<Fresh> {
        let (insts, mut fresh) = (func.insts_in(region), Fresh::default());
        for &inst in &insts {
            let maker = func.callee(inst).and_then(|callee| self.0.get(&callee).copied());
            if let Some(returns_fresh) = maker.or_else(|| memory.is_allocation(func, inst).then_some(true)) {
                fresh.calls.insert(inst);
                fresh.pointers.extend(func[inst].results.iter().filter(|_| returns_fresh));
            } else if matches!(func[inst].op, Op::Local { .. } | Op::DynamicLocal { .. }) {
                fresh.pointers.insert(func.result(inst));
            }
        }
        if fresh.calls.is_empty() {
            return None;
        }
        // A maker may give null for reasons of its own.
        let direct = insts.iter().filter(|&&inst| memory.is_allocation(func, inst));
        let allocated: Vec<Value> = direct.map(|&inst| func.result(inst)).collect();
        add_merges(func, region, &mut fresh);
        for &inst in &insts {
            fresh.harmless.extend(out_of_memory(func, inst, &allocated));
            if matches!(func[inst].op, Op::Call(_)) && writes_only(func, memory, inst, &fresh) {
                let barrier = memory.effects(func, inst).barrier;
                let frees = func[inst].results.is_empty()
                    && barrier.is_some_and(|b| b.kind == BarrierKind::Allocates);
                fresh.calls.extend((barrier.is_none() || frees).then_some(inst));
            }
        }
        Some(fresh)
    }
}

/// Adds the pointers that walk through fresh memory, or choose between such.
fn add_merges(func: &Function, region: RegionId, fresh: &mut Fresh) {
    let flow = Flow::of(func, region);
    let mut merges: FxHashSet<Value> = func.values_defined_in(region);
    merges.retain(|&value| func.ty(value) == Type::PTR && !flow.inputs(value).is_empty());
    fresh.pointers.extend(&merges);
    let has_other_input = |fresh: &Fresh, merge: Value| {
        fresh.pointers.contains(&merge)
            && !flow.inputs(merge).iter().all(|&(_, input)| is_fresh(func, input, fresh))
    };
    while let Some(merge) = merges.iter().copied().find(|&merge| has_other_input(fresh, merge)) {
        fresh.pointers.remove(&merge);
    }
}

fn is_fresh(func: &Function, pointer: Value, fresh: &Fresh) -> bool {
    func.ty(pointer) == Type::PTR
        && (func.const_bits(pointer) == Some(0) || fresh.pointers.contains(&base_of(func, pointer)))
}

/// Whether a store or a function of the C library writes nothing but fresh memory.
fn writes_only(func: &Function, memory: &MemoryView, inst: InstId, fresh: &Fresh) -> bool {
    let args = &func[inst].args;
    match func[inst].op {
        Op::Store(Order::Plain) | Op::Fill | Op::Copy => is_fresh(func, args[0], fresh),
        Op::Call(_) if memory.is_library_call(func, inst) => {
            let writes = memory.effects(func, inst).writes;
            let is_safe = |&arg: &Value| {
                func.ty(arg) != Type::PTR
                    || is_fresh(func, arg, fresh)
                    || !memory.objects(func, arg).intersects(&writes)
            };
            // A comparator could write anything.
            let is_code = |&arg: &Value| func.ty(arg) == Type::PTR && memory.may_be_function(func, arg);
            args[1..].iter().all(is_safe) && !args[1..].iter().any(is_code)
        }
        _ => false,
    }
}
