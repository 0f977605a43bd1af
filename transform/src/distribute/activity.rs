//! The functions in which memory may be away from rank 0.
//!
//! An *active* function has a loop for ranks, or calls one that may leave data on them. Its serial statements say what
//! they need. A function whose callers cannot all do that is *sealed*: it brings everything home before it returns.

use asterix_ir::{Def, Function, InstId, Linkage, Module, Op, RegionId, SymbolId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::select::Loops;

pub(super) struct Activity {
    active: FxHashSet<SymbolId>,
    sealed: FxHashSet<SymbolId>,
}

impl Activity {
    pub fn of(module: &Module, loops: &Loops) -> Activity {
        let mut sealed = taken_addresses(module);
        sealed.extend(module.functions.keys().copied().filter(|&id| is_open(module, id)));
        let mut callers: FxHashMap<SymbolId, Vec<SymbolId>> = FxHashMap::default();
        for (&id, func) in &module.functions {
            for inst in serial_insts(func, func.body) {
                func.callee(inst).into_iter().for_each(|callee| callers.entry(callee).or_default().push(id));
                let shared = func[inst].regions.iter().filter(|_| func[inst].op.is_parallel());
                sealed.extend(
                    shared.flat_map(|&region| func.insts_in(region)).filter_map(|inner| func.callee(inner)),
                );
            }
        }
        let (mut active, mut pending) = (FxHashSet::default(), Vec::from_iter(loops.keys().copied()));
        while let Some(id) = pending.pop() {
            if active.insert(id) && !sealed.contains(&id) {
                pending.extend(callers.get(&id).into_iter().flatten());
            }
        }
        Activity { active, sealed }
    }

    pub fn is_active(&self, function: SymbolId) -> bool {
        self.active.contains(&function)
    }

    pub fn is_sealed(&self, function: SymbolId) -> bool {
        self.sealed.contains(&function)
    }

    /// Whether a call may return with data on other ranks. Its callee then says for itself what it needs.
    pub fn leaves_data(&self, func: &Function, call: InstId) -> bool {
        func.callee(call).is_some_and(|callee| self.is_active(callee) && !self.is_sealed(callee))
    }
}

/// Whether foreign code can reach a definition other than by calling `main`.
pub(super) fn is_open(module: &Module, id: SymbolId) -> bool {
    let symbol = &module.symbols[id];
    symbol.linkage != Linkage::Internal && &*symbol.name != "main" || symbol.used || symbol.section.is_some()
}

/// The instructions of a region at any depth, but for those within parallel ones.
pub(super) fn serial_insts(func: &Function, region: RegionId) -> Vec<InstId> {
    let within = |&inst: &InstId| {
        let regions = func[inst].regions.iter().filter(move |_| !func[inst].op.is_parallel());
        [inst].into_iter().chain(regions.flat_map(|&inner| serial_insts(func, inner)))
    };
    func[region].insts.iter().flat_map(within).collect()
}

/// The symbols that are used other than by a direct call.
pub(super) fn taken_addresses(module: &Module) -> FxHashSet<SymbolId> {
    let hooks = module.constructors.iter().chain(&module.destructors).map(|&(_, id)| id);
    let stored = module.data.values().flat_map(|data| &data.relocations).map(|relocation| relocation.symbol);
    let mut taken: FxHashSet<_> =
        hooks.chain(stored).chain(module.symbols.values().filter_map(|symbol| symbol.alias_of)).collect();
    for func in module.functions.values() {
        let operands = func.insts_in(func.body).into_iter().map(|inst| &func[inst]);
        let operands = operands.flat_map(|inst| &inst.args[usize::from(matches!(inst.op, Op::Call(_)))..]);
        for &value in
            operands.chain(func.regions_in(func.body).into_iter().flat_map(|region| &func[region].exit.args))
        {
            if let Def::Symbol(symbol) = func.def(value) {
                taken.insert(symbol);
            }
        }
    }
    taken
}
