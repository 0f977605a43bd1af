//! Serial twins of functions, for the calls that a prune makes.
//!
//! A prune within a prune runs on one thread anyway. Calling a twin without prunes saves asking the runtime,
//! which in a recursion would happen at every level.

use std::collections::{BTreeMap, BTreeSet};

use asterix_ir::{Function, Linkage, Module, Op, RegionId, Symbol, SymbolId, SymbolKind};

use super::apply;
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
        for func in module.functions.values_mut().filter(|_| !names.is_empty()) {
            for inst in func.insts_in(func.body) {
                if matches!(func[inst].op, Op::Prune { .. }) {
                    redirect(func, func[inst].regions[0], &names);
                }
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

/// The functions that a shared loop may call and that may reach a shared loop themselves.
fn wanted(module: &Module, steps: &BTreeMap<SymbolId, Steps>) -> BTreeSet<SymbolId> {
    let callees = |func: &Function, region: RegionId| -> Vec<SymbolId> {
        let called = func.insts_in(region).into_iter().filter_map(|inst| func.callee(inst));
        called.filter(|&callee| module.final_body(callee).is_some()).collect()
    };
    let mut pending = Vec::new();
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
    pending.extend(reached.into_iter().filter(|id| !shared(&steps[id].parallel).is_empty()));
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
