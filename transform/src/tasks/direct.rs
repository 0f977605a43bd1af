//! Turns a call through a pointer that has few possible targets into direct calls, which can be inlined.
//!
//! ```text
//! before: r = call p(a)
//! after:  r = if p == @f { call @f(a) } else { call @g(a) }
//! ```

use std::collections::BTreeSet;

use asterix_analysis::memory::{Memory, MemoryView, ObjectSet};
use asterix_ir::{
    Builder, Cmp, Def, Exit, Function, InstId, Linkage, Module, Op, SymbolId, SymbolKind, Value, Values,
};

use crate::materialize::vacate;

const MAX_TARGETS: usize = 3;
/// A program that takes the addresses of more functions has tangled tables, which are not worth the analysis.
const MAX_ADDRESSES: usize = 200;

pub(crate) fn make_calls_direct(module: &mut Module) {
    if module.functions.values().all(|func| indirect_calls(func).is_empty()) {
        return;
    }
    let candidates = address_taken(module);
    if candidates.is_empty() || candidates.len() > MAX_ADDRESSES {
        return;
    }
    let memory = Memory::analyse(module);
    for (&id, func) in &mut module.functions {
        let mut changed = false;
        for call in indirect_calls(func) {
            let pointer = func[call].args[0];
            // Inlining picks among the targets of a parameter, and better.
            let most = if func.def(pointer) == Def::Param(func.body) { 1 } else { MAX_TARGETS };
            let found = targets(func, &memory.view(id), pointer, &candidates);
            // A pointer leads to the external definition, which an inline one need not equal.
            let is_real = |&target: &Value| match func.def(target) {
                Def::Symbol(id) => module.symbols[id].linkage != Linkage::InlineOnly,
                _ => true,
            };
            if let Some(targets) =
                found.filter(|targets| (1..=most).contains(&targets.len()) && targets.iter().all(is_real))
            {
                dispatch(func, call, &targets);
                changed = true;
            }
        }
        if changed {
            crate::scalar::clean(func);
        }
    }
}

fn indirect_calls(func: &Function) -> Vec<InstId> {
    let mut calls = if func.returns_twice { Vec::new() } else { func.insts_in(func.body) };
    calls.retain(|&inst| matches!(func[inst].op, Op::Call(_)) && func.callee(inst).is_none());
    calls
}

pub(super) fn address_taken(module: &Module) -> BTreeSet<SymbolId> {
    let relocations = module.data.values().flat_map(|data| &data.relocations);
    let mut taken: BTreeSet<SymbolId> = relocations.map(|relocation| relocation.symbol).collect();
    for func in module.functions.values() {
        for region in func.regions_in(func.body) {
            let operands = func[region]
                .insts
                .iter()
                .flat_map(|&inst| &func[inst].args[usize::from(matches!(func[inst].op, Op::Call(_)))..]);
            for &value in operands.chain(&func[region].exit.args) {
                if let Def::Symbol(symbol) = func.def(value) {
                    taken.insert(symbol);
                }
            }
        }
    }
    taken.retain(|&id| {
        module.symbols[id].kind == SymbolKind::Function && module.symbols[id].alias_of.is_none()
    });
    taken
}

/// The addresses of all the functions that the pointer may lead to, if it can lead nowhere else.
fn targets(
    func: &mut Function,
    memory: &MemoryView,
    pointer: Value,
    candidates: &BTreeSet<SymbolId>,
) -> Option<Vec<Value>> {
    if !memory.points_to_start(func, pointer) {
        return None;
    }
    let reached = memory.objects(func, pointer);
    let (mut found, mut covered) = (Vec::new(), ObjectSet::default());
    for &candidate in candidates {
        let address = func.symbol(candidate);
        let own = memory.objects(func, address);
        if memory.points_to_start(func, address) && own.intersects(&reached) {
            covered.union_with(&own);
            found.push(address);
        }
    }
    (covered == reached).then_some(found)
}

fn dispatch(func: &mut Function, place: InstId, targets: &[Value]) {
    let call = vacate(func, place);
    let (span, region) = (func[call].span, func[place].regions[0]);
    func[call].text = func[place].text.take();
    let mut b = Builder::new(func, span);
    let results = choose(&mut b, call, targets);
    let insts = b.finish();
    (func[region].insts, func[region].exit) = (insts, Exit::yields(&results));
}

fn choose(b: &mut Builder, call: InstId, targets: &[Value]) -> Values {
    let mut old = b.func[call].clone();
    if let [first, _, ..] = *targets {
        let is_first = b.compare(Cmp::Eq, old.args[0], first);
        return b.if_else(is_first, |b| choose(b, call, &targets[..1]), |b| choose(b, call, &targets[1..]));
    }
    old.args[0] = targets[0];
    let types = b.func.types(&old.results);
    let direct = b.emit(old.op, &old.args, &types);
    b.func[direct].text = old.text;
    b.func[direct].results.clone()
}
