//! Serial twins of functions, for the calls that a prune makes.
//!
//! A prune within a prune runs on one thread anyway. Calling a twin without prunes saves asking the runtime,
//! which in a recursion would happen at every level. The leaves of a recursion that forks are twins too.

use std::collections::{BTreeMap, BTreeSet};

use asterix_ir::{Function, Linkage, Module, Op, RegionId, Symbol, SymbolId, SymbolKind};

use super::apply;
use super::forks::{disable, forks_in, is_fork};
use crate::plan::{Step, Steps};

/// The twins that the plan needs, by their originals.
pub struct Twins(BTreeMap<SymbolId, (SymbolId, Function)>);

impl Twins {
    /// Copies the functions, so it goes before the plan is applied.
    pub fn make(module: &mut Module, steps: &BTreeMap<SymbolId, Steps>) -> Twins {
        let mut twins = BTreeMap::new();
        for id in wanted(module, steps) {
            let mut twin = module.functions[&id].clone();
            apply(&mut twin, &steps[&id].serial);
            disable(&mut twin);
            let name = format!("{}.serial", module.symbols[id].name);
            twins.insert(
                id,
                (module.symbols.push(Symbol::new(&name, SymbolKind::Function, Linkage::Internal)), twin),
            );
        }
        Twins(twins)
    }

    /// Adds the twins, and has them and all prunes call twins.
    pub fn install(self, module: &mut Module) {
        let names: BTreeMap<SymbolId, SymbolId> = self.0.iter().map(|(&id, twin)| (id, twin.0)).collect();
        let leaves = leaves(module);
        for (id, func) in module.functions.iter_mut().filter(|_| !names.is_empty()) {
            for inst in func.insts_in(func.body) {
                if matches!(func[inst].op, Op::Prune { .. }) && !is_fork(&func[inst].op) {
                    redirect(func, func[inst].regions[0], &names);
                }
            }
            if let Some(leaf) = leaves.get(id) {
                redirect(func, func.body, &BTreeMap::from([(*leaf, names[leaf])]));
            }
        }
        for (id, mut twin) in self.0.into_values() {
            let body = twin.body;
            redirect(&mut twin, body, &names);
            crate::scalar::clean(&mut twin);
            module.functions.insert(id, twin);
        }
    }
}

/// For each function that forks, the recursion whose twin runs its leaves: itself, or that of which it is the copy.
fn leaves(module: &Module) -> BTreeMap<SymbolId, SymbolId> {
    let mut leaves = BTreeMap::new();
    for (&id, func) in &module.functions {
        let pieces = forks_in(func).into_iter().flat_map(|fork| func.insts_in(func[fork].regions[0]));
        if let Some(copy) = pieces.filter_map(|inst| func.callee(inst)).find(|&copy| copy != id) {
            leaves.extend([(id, id), (copy, id)]);
        }
    }
    leaves
}

/// The functions that a shared loop or a task may call and that may reach a shared loop or a fork themselves.
fn wanted(module: &Module, steps: &BTreeMap<SymbolId, Steps>) -> BTreeSet<SymbolId> {
    let leaves = leaves(module);
    let callees = |func: &Function, region: RegionId| -> Vec<SymbolId> {
        let called = func.insts_in(region).into_iter().filter_map(|inst| func.callee(inst));
        let called = called.map(|callee| leaves.get(&callee).copied().unwrap_or(callee));
        called.filter(|&callee| module.final_body(callee).is_some()).collect()
    };
    let mut pending: Vec<SymbolId> = leaves.values().copied().collect();
    for (id, func) in &module.functions {
        for step in shared(&steps[id].parallel) {
            pending.extend(callees(func, func[step.for_loop].regions[0]));
        }
    }
    let mut callers: BTreeMap<SymbolId, Vec<SymbolId>> = BTreeMap::new();
    let mut reached = BTreeSet::new();
    while let Some(id) = pending.pop() {
        if reached.insert(id) {
            for callee in callees(&module.functions[&id], module.functions[&id].body) {
                callers.entry(callee).or_default().push(id);
                pending.push(callee);
            }
        }
    }
    pending.extend(
        reached.into_iter().filter(|id| leaves.contains_key(id) || !shared(&steps[id].parallel).is_empty()),
    );
    let mut wanted = BTreeSet::new();
    while let Some(id) = pending.pop() {
        if wanted.insert(id) {
            pending.extend(callers.get(&id).into_iter().flatten());
        }
    }
    wanted
}

fn shared(steps: &[Step]) -> Vec<&Step> {
    let within = steps.iter().flat_map(|step| [shared(&step.inside), shared(&step.otherwise)].concat());
    within.chain(steps.iter().filter(|step| step.sharing.is_some())).collect()
}

fn redirect(func: &mut Function, region: RegionId, twins: &BTreeMap<SymbolId, SymbolId>) {
    for inst in func.insts_in(region) {
        if let Some(&twin) = func.callee(inst).and_then(|callee| twins.get(&callee)) {
            func[inst].args[0] = func.symbol(twin);
        }
    }
}
