//! Folds loads from data that never changes, and null tests of addresses that cannot be null.
//!
//! Internal data is read-only in effect when code does nothing with its address but load from it.

use std::collections::BTreeMap;

use asterix_ir::{
    Builder, Cmp, Data, Def, Function, InstId, Linkage, Module, Op, Order, SymbolId, SymbolKind, Type, Value,
};
use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::flow::{base_address, constant_offset, expand_insts};
use super::{rewrite_functions, unused};

/// Read-only zeros take room in the executable, so data with more of them than this stays writable.
const MAX_READ_ONLY_ZEROS: u64 = 4096;

pub fn fold_constant_data(module: &mut Module) -> bool {
    mark_read_only(module);
    let is_final =
        |symbol: SymbolId| !matches!(module.symbols[symbol].linkage, Linkage::Weak | Linkage::Common);
    let non_null: FxHashSet<SymbolId> = module.symbols.keys().filter(|&symbol| is_final(symbol)).collect();
    let mut data = std::mem::take(&mut module.data);
    data.values_mut().for_each(|data| data.relocations.sort_by_key(|relocation| relocation.offset));
    let known = Known { data: &data, non_null: &non_null };
    let changed = rewrite_functions(module, |_, func| {
        expand_insts(func, |b, inst| known.fold(b, inst).map(|value| smallvec![value]))
    });
    module.data = data;
    changed
}

fn mark_read_only(module: &mut Module) {
    let mut exposed: FxHashSet<SymbolId> = unused::roots(module).into_iter().collect();
    exposed
        .extend(module.data.values().flat_map(|data| &data.relocations).map(|relocation| relocation.symbol));
    for func in module.functions.values() {
        find_exposed(func, &mut exposed);
    }
    for (symbol, data) in &mut module.data {
        data.read_only |= !exposed.contains(symbol)
            && module.symbols[*symbol].kind == SymbolKind::Data
            && data.size <= data.bytes.len() as u64 + MAX_READ_ONLY_ZEROS;
    }
}

/// Adds the symbols that the function may write to, or whose address it lets out of sight.
fn find_exposed(func: &Function, exposed: &mut FxHashSet<SymbolId>) {
    let mut expose = |value: Value| {
        if let Def::Symbol(symbol) = func.def(base_address(func, value)) {
            exposed.insert(symbol);
        }
    };
    for region in func.regions_in(func.body) {
        for inst in func[region].insts.iter().map(|&inst| &func[inst]) {
            match inst.op {
                Op::Load(Order::Plain) | Op::Offset { .. } | Op::Index { .. } | Op::Compare(_) => {}
                Op::Copy => expose(inst.args[0]),
                _ => inst.args.iter().copied().for_each(&mut expose),
            }
        }
        func[region].exit.args.iter().copied().for_each(&mut expose);
    }
}

struct Known<'a> {
    /// With sorted relocations.
    data: &'a BTreeMap<SymbolId, Data>,
    /// The symbols that the linker can neither replace nor leave null.
    non_null: &'a FxHashSet<SymbolId>,
}

impl Known<'_> {
    fn fold(&self, b: &mut Builder, id: InstId) -> Option<Value> {
        let inst = &b.func[id];
        if !matches!(inst.op, Op::Load(Order::Plain) | Op::Compare(Cmp::Eq | Cmp::Ne)) {
            return None;
        }
        let (base, offset) = constant_offset(b.func, inst.args[0]);
        let Def::Symbol(symbol) = b.func.def(base) else { return None };
        if !self.non_null.contains(&symbol) {
            return None;
        }
        if let Op::Compare(cmp) = inst.op {
            return (offset == 0 && b.func.const_bits(inst.args[1]) == Some(0))
                .then(|| b.bool(cmp == Cmp::Ne));
        }
        let data = self.data.get(&symbol).filter(|data| data.read_only)?;
        read(b, data, offset.try_into().ok()?, b.func.ty(b.func.result(id)))
    }
}

/// The scalar that the data starts with at this offset.
fn read(b: &mut Builder, data: &Data, offset: u64, ty: Type) -> Option<Value> {
    let end = offset + ty.size();
    if ty.is_vector() || end > data.size {
        return None;
    }
    let next = data.relocations.partition_point(|relocation| relocation.offset + Type::PTR.size() <= offset);
    if let Some(relocation) = data.relocations.get(next).filter(|relocation| relocation.offset < end) {
        return (relocation.offset == offset && ty == Type::PTR).then(|| {
            let base = b.func.symbol(relocation.symbol);
            b.offset(base, relocation.addend)
        });
    }
    let byte = |at: u64| u128::from(data.bytes.get(at as usize).copied().unwrap_or(0));
    Some(b.func.constant(ty, (offset..end).rev().fold(0, |bits, at| bits << 8 | byte(at))))
}
