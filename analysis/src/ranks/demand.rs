//! What has to be on rank 0 before a serial statement runs, with all that it holds and calls.

use asterix_ir::{InstId, Module, SymbolId, Value};

use super::{offsets, runtime_entry};
use crate::loops::{Bytes, Extent, Scope, operands};
use crate::memory::{BarrierKind, Memory, ObjectSet};

#[derive(Default)]
pub struct Demand {
    /// Other threads, processes or unknown code may see or change any memory.
    pub is_total: bool,
    /// The runtime reads pointers, in memory that no argument names.
    pub follows_pointers: bool,
    pub reaches: Vec<Reach>,
}

pub struct Reach {
    pub objects: ObjectSet,
    pub writes: bool,
    /// A pointer and offsets from it, if they are known before the statement.
    pub bytes: Option<(Value, Extent)>,
}

/// `matters` says which reads and writes are of interest.
pub fn demand(
    module: &Module,
    memory: &Memory,
    owner: SymbolId,
    statement: InstId,
    matters: impl Fn(&ObjectSet, bool) -> bool,
) -> Demand {
    let (func, view, mut demand) = (&module.functions[&owner], memory.view(owner), Demand::default());
    let scope = Scope::new(func, statement);
    let inner = func[statement].regions.iter().flat_map(|&region| func.insts_in(region));
    for inst in [statement].into_iter().chain(inner).filter(|&inst| !func[inst].op.is_pure()) {
        let effects = view.effects(func, inst);
        demand.is_total |= effects.barrier.is_some_and(|barrier| barrier.kind >= BarrierKind::Atomic);
        match runtime_entry(module, func, inst) {
            None | Some("tile_size" | "borrow" | "return" | "prefer_huge" | "alone" | "copies" | "worth") => {
            }
            Some("apart" | "is_tree" | "product") => demand.follows_pointers = true,
            Some(_) => demand.is_total = true,
        }
        let direct = operands(&scope, inst);
        if direct.is_empty() {
            // What runs at exit may write too, and has no demands of its own.
            let at_exit = view.may_exit(func, inst).then(|| (memory.read_on_exit().clone(), true));
            for (objects, writes) in
                [(effects.reads, false), (effects.writes, true)].into_iter().chain(at_exit)
            {
                demand.reaches.extend(matters(&objects, writes).then_some(Reach {
                    objects,
                    writes,
                    bytes: None,
                }));
            }
        }
        for (address, size, writes) in direct {
            let objects = view.objects(func, address);
            if matters(&objects, writes) {
                let bytes = Bytes::of(&scope, inst, address, &size);
                let extent =
                    (!scope.varies(bytes.base)).then(|| offsets(&scope, &bytes, &|_| true)).flatten();
                demand.reaches.push(Reach {
                    objects,
                    writes,
                    bytes: extent.map(|extent| (bytes.base, extent)),
                });
            }
        }
    }
    demand
}
