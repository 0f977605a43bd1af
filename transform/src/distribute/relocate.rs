//! Has a piece reach shared memory through this rank's copies.
//!
//! Only the addresses of its loads and stores change. Every pointer keeps the value that it has on rank 0, so the piece
//! may store, compare and hash pointers as before.

use asterix_analysis::loops::base_of;
use asterix_ir::{Builder, Copier, Def, Function, InstId, Module, Op, RegionId, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::runtime;

pub(super) const AT: &str = "__asterix_at";

struct Relocation<'a> {
    module: &'a mut Module,
    piece: RegionId,
    inside: FxHashSet<Value>,
    /// For each pointer, where this rank has what it points to.
    twins: FxHashMap<Value, Value>,
    /// New instructions, after the one that gives their original or else at the start of the piece.
    added: FxHashMap<Option<InstId>, Vec<InstId>>,
}

pub(super) fn relocate(module: &mut Module, func: &mut Function, prune: InstId, bases: &[Value]) {
    let piece = func[prune].regions[0];
    let (inside, twins, added) = (func.values_defined_in(piece), FxHashMap::default(), FxHashMap::default());
    let mut relocation = Relocation { module, piece, inside, twins, added };
    for inst in func.insts_in(piece) {
        let addresses = match func[inst].op {
            Op::Load(_) | Op::Store(_) | Op::Fill => 1,
            Op::Copy => 2,
            _ => 0,
        };
        for position in 0..addresses {
            let address = func[inst].args[position];
            if bases.contains(&base_of(func, address)) {
                func[inst].args[position] = relocation.twin(func, address, inst);
            }
        }
    }
    relocation.insert(func);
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
