//! Drops the definitions that nothing can reach.

use asterix_ir::{Def, Linkage, Module, SymbolId};
use rustc_hash::FxHashSet;

/// Drops internal functions and data that nothing visible from outside refers to, directly or not.
pub fn remove_unused(module: &mut Module) {
    let mut pending = roots(module);
    let mut reached = FxHashSet::default();
    while let Some(symbol) = pending.pop() {
        if !reached.insert(symbol) {
            continue;
        }
        if let Some(func) = module.functions.get(&symbol) {
            func.walk_uses(func.body, &mut |value| {
                if let Def::Symbol(used) = func.def(value) {
                    pending.push(used);
                }
            });
        }
        if let Some(data) = module.data.get(&symbol) {
            pending.extend(data.relocations.iter().map(|relocation| relocation.symbol));
        }
    }
    for (id, symbol) in module.symbols.iter_mut().filter(|(id, _)| !reached.contains(id)) {
        if module.functions.remove(&id).is_none() && module.data.remove(&id).is_none() {
            continue;
        }
        // Ids must last, so the symbol stays, as a declaration that asks nothing of the linker.
        symbol.name = format!("{}.removed{}", symbol.name, id.as_u32()).into();
        symbol.linkage = Linkage::Weak;
    }
}

/// Leaves the remaining calls of C99 `inline` definitions to the real definitions elsewhere.
pub fn remove_inline_only(module: &mut Module) {
    for (id, symbol) in module.symbols.iter_mut().filter(|(_, symbol)| symbol.linkage == Linkage::InlineOnly)
    {
        symbol.linkage = Linkage::External;
        module.functions.remove(&id);
    }
    remove_unused(module);
}

/// The symbols that can be reached other than through the module's code and data.
pub fn roots(module: &Module) -> Vec<SymbolId> {
    let hooks = module.constructors.iter().chain(&module.destructors);
    let mut roots: Vec<SymbolId> = hooks.map(|&(_, symbol)| symbol).collect();
    for (id, symbol) in &module.symbols {
        let is_private = matches!(symbol.linkage, Linkage::Internal | Linkage::InlineOnly);
        if !is_private || symbol.used || symbol.section.is_some() {
            roots.push(id);
        }
        roots.extend(symbol.alias_of);
    }
    roots
}
