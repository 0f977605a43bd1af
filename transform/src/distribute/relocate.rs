//! Has a piece reach shared memory through this rank's copies.
//!
//! Only the addresses of its loads and stores change. Every pointer keeps the value that it has on rank 0, so the piece
//! may store, compare and hash pointers as before.

use asterix_analysis::loops::base_of;
use asterix_ir::{Builder, Copier, Def, Function, InstId, Module, Op, RegionId, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::runtime;

const AT: &str = "__asterix_at";

struct Relocation<'a> {
    module: &'a mut Module,
    piece: RegionId,
    inside: FxHashSet<Value>,
    /// For each pointer, where this rank has what it points to.
    twins: FxHashMap<Value, Value>,
    /// New instructions, after the one that gives their original or else at the start of the piece.
    added: FxHashMap<Option<InstId>, Vec<InstId>>,
}

/// Emits what has to go before the prune.
pub(super) fn relocate(module: &mut Module, b: &mut Builder, prune: InstId, bases: &[Value]) {
    let piece = b.func[prune].regions[0];
    let (inside, twins, added) =
        (b.func.values_defined_in(piece), FxHashMap::default(), FxHashMap::default());
    let mut relocation = Relocation { module, piece, inside, twins, added };
    for inst in b.func.insts_in(piece) {
        let addresses = match b.func[inst].op {
            Op::Load(_) | Op::Store(_) | Op::Fill => 1,
            Op::Copy => 2,
            _ => 0,
        };
        for position in 0..addresses {
            let address = b.func[inst].args[position];
            if bases.contains(&base_of(b.func, address)) {
                b.func[inst].args[position] = relocation.twin(b.func, address, inst);
            }
        }
    }
    relocation.insert(b.func);
    capture_symbols(module, b, piece);
}

impl Relocation<'_> {
    fn twin(&mut self, func: &mut Function, pointer: Value, user: InstId) -> Value {
        if let Some(&twin) = self.twins.get(&pointer) {
            return twin;
        }
        let producer = if let Def::Result(inst) = func.def(pointer) { Some(inst) } else { None };
        let new = match producer.filter(|&inst| matches!(func[inst].op, Op::Index { .. } | Op::Offset { .. }))
        {
            Some(step) => {
                let (from, copy) =
                    (self.twin(func, func[step].args[0], user), Copier::within().inst(func, step));
                func[copy].args[0] = from;
                copy
            }
            None => {
                let span = func[user].span;
                let mut b = Builder::new(func, span);
                runtime::call(self.module, &mut b, AT, &[pointer], &[Type::PTR]);
                b.finish()[0]
            }
        };
        self.added.entry(producer.filter(|_| self.inside.contains(&pointer))).or_default().push(new);
        self.twins.insert(pointer, func.result(new));
        func.result(new)
    }

    fn insert(mut self, func: &mut Function) {
        for region in func.regions_in(self.piece) {
            let first = self.added.remove(&None).filter(|_| region == self.piece).unwrap_or_default();
            let old = std::mem::take(&mut func[region].insts).into_iter();
            let rest = old.flat_map(|inst| {
                [inst].into_iter().chain(self.added.remove(&Some(inst)).unwrap_or_default())
            });
            func[region].insts = first.into_iter().chain(rest).collect();
        }
    }
}

/// Each rank has its symbols at other addresses. On rank 0 the entry changes nothing, but hides that from later passes.
fn capture_symbols(module: &mut Module, b: &mut Builder, piece: RegionId) {
    let mut captured: FxHashMap<Value, Value> = FxHashMap::default();
    let mut capture = |b: &mut Builder, value: Value| match b.func.def(value) {
        Def::Symbol(_) => {
            *captured.entry(value).or_insert_with(|| runtime::call(module, b, AT, &[value], &[Type::PTR])[0])
        }
        _ => value,
    };
    for region in b.func.regions_in(piece) {
        for inst in b.func[region].insts.clone() {
            for position in usize::from(matches!(b.func[inst].op, Op::Call(_)))..b.func[inst].args.len() {
                b.func[inst].args[position] = capture(b, b.func[inst].args[position]);
            }
        }
        b.func[region].exit.args =
            b.func[region].exit.args.clone().into_iter().map(|value| capture(b, value)).collect();
    }
}
