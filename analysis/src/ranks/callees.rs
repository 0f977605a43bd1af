//! Calls that give the same on any rank.
//!
//! A function's own code is not rewritten for other ranks. So it may use only memory that the iteration owns, and
//! constant tables, of which each rank has a copy at an address of its own.

use asterix_ir::{Def, Function, InstId, Module, Op, Purity, SymbolId, Type, Value};
use rustc_hash::FxHashSet;

use super::runtime_entry;
use crate::loops::base_of;
use crate::memory::{Memory, MemoryView, ObjectSet};

/// The constant tables that a call reads, if it needs no other symbol's address.
pub(super) fn tables(module: &Module, memory: &Memory, owner: SymbolId, call: InstId) -> Option<ObjectSet> {
    let (func, view) = (&module.functions[&owner], memory.view(owner));
    let (mut tables, mut seen) = (ObjectSet::default(), FxHashSet::default());
    let mut pending = Vec::from_iter(defined_callee(module, func, &view, call)?);
    seen.extend(pending.iter().copied());
    while let Some(id) = pending.pop() {
        let (callee, view) = (&module.functions[&id], memory.view(id));
        for inst in callee.insts_in(callee.body) {
            if matches!(callee[inst].op, Op::Call(_)) {
                pending.extend(defined_callee(module, callee, &view, inst)?.filter(|&id| seen.insert(id)));
            }
        }
        for table in symbols_only_read(callee)? {
            let is_constant =
                module.data.get(&table).is_some_and(|data| data.read_only && data.relocations.is_empty());
            is_constant.then(|| tables.union_with(&view.objects_of_symbol(table)))?;
        }
    }
    // A pointer from rank 0 may lead to the same table.
    let is_given = |&arg: &Value| view.may_hold(func, arg, &ObjectSet::anything());
    (tables.is_empty() || !func[call].args[1..].iter().any(is_given)).then_some(tables)
}

/// `Some(None)` for a function of the library that keeps to its arguments.
fn defined_callee(
    module: &Module,
    func: &Function,
    view: &MemoryView,
    call: InstId,
) -> Option<Option<SymbolId>> {
    let callee = func.callee(call)?;
    if module.final_body(callee).is_some() && !view.is_library_call(func, call) {
        return Some(Some(callee));
    }
    // A foreign `const` function may rest on what `main` has set up.
    let is_known = view.is_library_call(func, call) && view.promise(callee) == Purity::Unknown;
    let gives_address =
        func.types(&func[call].results).contains(&Type::PTR) && !view.is_allocation(func, call);
    let takes_code = func[call].args[1..].iter().any(|&arg| view.may_be_function(func, arg));
    let is_ours = runtime_entry(module, func, call).is_some_and(|entry| entry != "tile_size");
    (is_known && !gives_address && !takes_code && !is_ours).then_some(None)
}

/// The symbols that a function loads from, if it does nothing else with any address but call it.
fn symbols_only_read(func: &Function) -> Option<Vec<SymbolId>> {
    let symbol_of = |value: Value| match (func.ty(value) == Type::PTR).then(|| func.def(base_of(func, value)))
    {
        Some(Def::Symbol(symbol)) => Some(symbol),
        _ => None,
    };
    let mut read = Vec::new();
    for inst in func.insts_in(func.body) {
        for (position, symbol) in
            func[inst].args.iter().enumerate().filter_map(|(at, &arg)| Some((at, symbol_of(arg)?)))
        {
            match (&func[inst].op, position) {
                (Op::Call(_) | Op::Index { .. } | Op::Offset { .. }, 0) => {}
                (Op::Load(_), 0) | (Op::Copy, 1) => read.push(symbol),
                _ => return None,
            }
        }
    }
    let mut exits = func.regions_in(func.body).into_iter().flat_map(|region| &func[region].exit.args);
    exits.all(|&value| symbol_of(value).is_none()).then_some(read)
}
