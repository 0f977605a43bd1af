//! Whether memory may have been freed by the time that a loop starts.

use asterix_ir::{Def, Function, InstId, Op, Value};

use super::{BarrierKind, MemoryView};

impl MemoryView<'_> {
    /// Whether a parameter or an allocation is null or still leads to an object, just before `root`.
    pub(crate) fn is_live_at(&self, func: &Function, pointer: Value, root: InstId) -> bool {
        let was_live = match func.def(pointer) {
            Def::Param(region) => region == func.body,
            Def::Result(inst) => self.is_allocation(func, inst),
            Def::Const(_) | Def::Symbol(_) => false,
        };
        let objects = self.objects(func, pointer);
        // Any barrier may hide a `free`, but for the library's own input and output.
        let frees = |inst: InstId| {
            let effects = self.effects(func, inst);
            let is_transfer = |kind| kind == BarrierKind::InputOutput && self.channel(func, inst).is_some();
            effects.barrier.is_some_and(|barrier| !is_transfer(barrier.kind))
                && effects.writes.intersects(&objects)
        };
        let inside = |inst: InstId| func[inst].regions.iter().flat_map(|&region| func.insts_in(region));
        // What follows the loop within another loop comes before it too.
        let repeats_freeing = |inst: InstId| {
            (func[inst].op.loop_tag().is_some() || func[inst].op == Op::Graph)
                && inside(inst).any(|inner| inner == root)
                && inside(inst).any(frees)
        };
        let mut earlier = func.insts_in(func.body).into_iter().take_while(|&inst| inst != root);
        was_live && !earlier.any(|inst| frees(inst) || repeats_freeing(inst))
    }
}
