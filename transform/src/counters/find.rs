//! The global integers that whole trees of calls only add to.

use std::collections::{BTreeMap, BTreeSet};

use asterix_analysis::loops::base_of;
use asterix_analysis::memory::{Address, BarrierKind, Memory};
use asterix_ir::{
    BinOp, Def, Function, InstId, Linkage, Module, Name, Op, Order, SymbolId, SymbolKind, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

const MAX_SIZE: u64 = 128;
/// Each costs every call an argument.
const MAX_COUNTERS: usize = 4;

/// A variable, or a struct of them.
pub(super) struct Counter {
    pub symbol: SymbolId,
    pub name: Name,
    /// By offset.
    pub fields: BTreeMap<i64, Type>,
    /// They and their callees do nothing with it but add, and are only ever called directly.
    pub functions: BTreeSet<SymbolId>,
}

pub(super) struct Update {
    offset: i64,
    pub sum: InstId,
}

impl Counter {
    pub fn size(&self) -> u64 {
        self.fields.last_key_value().map_or(0, |(&offset, ty)| offset as u64 + ty.size())
    }
}

pub(super) fn counters(module: &Module, memory: &Memory) -> Vec<Counter> {
    let Uses { open, users, callers } = Uses::of(module);
    let is_candidate = |&id: &SymbolId| {
        let is_small = module.data.get(&id).is_some_and(|data| data.size <= MAX_SIZE && !data.read_only);
        is_small && module.symbols[id].kind == SymbolKind::Data && !open.contains(&id)
    };
    // Nothing may look at the counter while a part of it is still with a callee.
    let is_closed = |id: &SymbolId| {
        let func = &module.functions[id];
        let is_tame = |inst: InstId| {
            memory
                .view(*id)
                .effects(func, inst)
                .barrier
                .is_none_or(|barrier| barrier.kind <= BarrierKind::LibraryState)
        };
        !open.contains(id) && func.insts_in(func.body).into_iter().all(is_tame)
    };
    let found = users.iter().filter(|(id, _)| is_candidate(id)).filter_map(|(&symbol, users)| {
        let own: BTreeMap<SymbolId, Vec<Update>> = users
            .iter()
            .filter_map(|&id| Some((id, updates(&module.functions[&id], symbol)?)))
            .filter(|(id, _)| is_closed(id))
            .collect();
        (!own.is_empty()).then_some(())?;
        let above = |start: Vec<SymbolId>, admits: &dyn Fn(&SymbolId) -> bool| {
            let (mut found, mut pending) = (BTreeSet::new(), start);
            while let Some(id) = pending.pop() {
                if admits(&id) && found.insert(id) {
                    pending.extend(callers.get(&id).into_iter().flatten());
                }
            }
            found
        };
        let reaching = above(users.iter().copied().collect(), &|_| true);
        let keeps = |id: &SymbolId| users.contains(id) && !own.contains_key(id) || !is_closed(id);
        // A function that is called through a pointer could be below any other.
        let is_hidden = |id: &SymbolId| open.contains(id) && &*module.symbols[*id].name != "main";
        (!reaching.iter().any(is_hidden)).then_some(())?;
        let keeping = above(reaching.iter().copied().filter(keeps).collect(), &|_| true);
        let functions: BTreeSet<SymbolId> = reaching.difference(&keeping).copied().collect();
        let mut fields = BTreeMap::new();
        for (id, updates) in own.iter().filter(|(id, _)| functions.contains(id)) {
            for update in updates {
                let ty = module.functions[id].ty(module.functions[id].result(update.sum));
                (*fields.entry(update.offset).or_insert(ty) == ty).then_some(())?;
            }
        }
        let ends = fields.iter().map(|(&offset, ty)| offset + ty.size() as i64);
        let starts = fields.keys().skip(1).copied().chain([module.data[&symbol].size as i64]);
        let are_apart =
            fields.keys().all(|&offset| offset >= 0) && ends.zip(starts).all(|(end, next)| end <= next);
        let name = module.symbols[symbol].source_name().into();
        (are_apart && !fields.is_empty()).then_some(Counter { symbol, name, fields, functions })
    });
    found.take(MAX_COUNTERS).collect()
}

struct Uses {
    /// Functions that are not only called, and variables that are not only loaded and stored.
    open: FxHashSet<SymbolId>,
    /// The functions that name each variable.
    users: BTreeMap<SymbolId, BTreeSet<SymbolId>>,
    callers: FxHashMap<SymbolId, Vec<SymbolId>>,
}

impl Uses {
    fn of(module: &Module) -> Uses {
        let mut uses =
            Uses { open: FxHashSet::default(), users: BTreeMap::new(), callers: FxHashMap::default() };
        for (id, symbol) in &module.symbols {
            let is_fixed = module
                .functions
                .get(&id)
                .is_some_and(|func| func.returns_twice || func.signature.variadic.is_some());
            let is_named_outside =
                symbol.linkage != Linkage::Internal || symbol.used || symbol.section.is_some();
            uses.open.extend((is_fixed || is_named_outside).then_some(id).into_iter().chain(symbol.alias_of));
        }
        uses.open.extend(module.constructors.iter().chain(&module.destructors).map(|&(_, id)| id));
        uses.open.extend(module.data.values().flat_map(|data| &data.relocations).map(|entry| entry.symbol));
        for (&id, func) in &module.functions {
            let symbol = |&value: &Value| match func.def(if func.ty(value) == Type::PTR {
                base_of(func, value)
            } else {
                value
            }) {
                Def::Symbol(symbol) => Some(symbol),
                _ => None,
            };
            for region in func.regions_in(func.body) {
                for &inst in &func[region].insts {
                    let (op, args) = (&func[inst].op, &func[inst].args);
                    let fits = |callee: &SymbolId| {
                        let body = module.functions.get(callee).filter(|_| !func.returns_twice);
                        matches!((op, body), (Op::Call(signature), Some(body)) if *signature == body.signature)
                    };
                    let callee = func.callee(inst).filter(fits);
                    callee.into_iter().for_each(|callee| uses.callers.entry(callee).or_default().push(id));
                    let is_access = matches!(
                        op,
                        Op::Load(Order::Plain) | Op::Store(Order::Plain) | Op::Offset { .. } | Op::Fill
                    );
                    if let Some(variable) = args.first().and_then(symbol).filter(|_| is_access) {
                        uses.users.entry(variable).or_default().insert(id);
                    }
                    uses.open
                        .extend(args[usize::from(is_access || callee.is_some())..].iter().filter_map(symbol));
                }
                uses.open.extend(func[region].exit.args.iter().filter_map(symbol));
            }
        }
        uses
    }
}

/// `None` if the function does anything else with the variable than add to its integers.
pub(super) fn updates(func: &Function, symbol: SymbolId) -> Option<Vec<Update>> {
    let mut counts: FxHashMap<Value, u32> = FxHashMap::default();
    func.walk_uses(func.body, &mut |value| *counts.entry(value).or_default() += 1);
    let mut found = Vec::new();
    for region in func.regions_in(func.body) {
        // The load that waits for its store.
        let mut loaded: Option<(Value, i64)> = None;
        for &inst in &func[region].insts {
            let (op, args) = (&func[inst].op, &func[inst].args);
            let is_access = matches!(op, Op::Load(_) | Op::Store(_) | Op::Fill)
                && func.def(base_of(func, args[0])) == Def::Symbol(symbol);
            if !is_access {
                // A call in between may add to it as well, and the store would undo that.
                (loaded.is_none() || func[inst].regions.is_empty() && !matches!(op, Op::Call(_)))
                    .then_some(())?;
                continue;
            }
            let Address { base, offset, .. } = Address::of(func, args[0]);
            (func.def(base) == Def::Symbol(symbol)).then_some(())?;
            match (op, loaded.take()) {
                (Op::Load(_), None) => loaded = Some((func.result(inst), offset)),
                (Op::Store(_), Some((old, from))) => {
                    let Def::Result(sum) = func.def(args[1]) else { return None };
                    let adds = match func[sum].op {
                        Op::Binary(BinOp::Add, _) => func[sum].args.contains(&old),
                        Op::Binary(BinOp::Sub, _) => func[sum].args[0] == old,
                        _ => false,
                    };
                    (adds
                        && from == offset
                        && counts.get(&old) == Some(&1)
                        && counts.get(&args[1]) == Some(&1))
                    .then_some(())?;
                    found.push(Update { offset, sum });
                }
                _ => return None,
            }
        }
        loaded.is_none().then_some(())?;
    }
    Some(found)
}
