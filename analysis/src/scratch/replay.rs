//! The code that computes a carried value, such as a generator's state, without the work that uses it.

use asterix_ir::{Def, InstId, Op, Target, Value};
use rustc_hash::FxHashSet;

use super::uses::Body;
use crate::memory::ObjectSet;

#[derive(Clone, Default)]
pub(super) struct Replay {
    pub carried: Vec<usize>,
    /// At any depth, with all that holds them.
    pub insts: FxHashSet<InstId>,
}

impl Replay {
    /// Adds all that a carried value needs, if that can run ahead of the iterations.
    pub fn with(mut self, body: &Body, position: usize, written: &ObjectSet) -> Option<Replay> {
        let (func, scope) = (body.func(), &body.scope);
        let own = &func[scope.body()];
        // Nothing checks this code, so it has to be harmless in an iteration that never comes.
        let is_certain = !body.units.iter().any(|unit| unit.may_leave);
        let (mut values, mut insts) = (vec![own.params[position + 1]], Vec::new());
        let mut seen: FxHashSet<Value> = FxHashSet::default();
        loop {
            while let Some(value) = values.pop() {
                if !seen.insert(value) {
                    continue;
                }
                values.extend(body.flow.inputs(value).iter().map(|&(_, input)| input));
                match (func.def(value), own.params.iter().position(|&param| param == value)) {
                    (_, Some(at @ 1..)) => {
                        self.carried.extend((!self.carried.contains(&(at - 1))).then_some(at - 1));
                        values.push(own.exit.args[at - 1]);
                    }
                    (Def::Result(inst), _) if scope.parent(inst).is_some() => insts.push(inst),
                    _ => {}
                }
            }
            let Some(inst) = insts.pop() else { return Some(self) };
            if !self.insts.insert(inst) {
                continue;
            }
            insts.extend(
                scope.ancestors(inst).map(|(_, holder)| holder).filter(|&holder| holder != scope.root),
            );
            let args = &func[inst].args;
            let (is_safe, needed) = match func[inst].op {
                Op::If | Op::Switch(_) | Op::Block => (true, &args[..]),
                Op::For { .. } => {
                    (is_certain || args[..2].iter().all(|&bound| !scope.varies(bound)), &args[..2])
                }
                Op::Loop(_) => (is_certain, &[][..]),
                Op::Load(_) => {
                    let effects = body.memory.effects(func, inst);
                    (is_certain && effects.barrier.is_none() && !effects.reads.intersects(written), &args[..])
                }
                _ => (func.can_speculate(inst) || is_certain && func.is_pure(inst), &args[..]),
            };
            is_safe.then_some(())?;
            values.extend(needed);
            // So is whatever decides that control goes on elsewhere.
            for &region in &func[inst].regions {
                (!body.dead_ends.contains(&region) && !body.ways_out.contains(&region)).then_some(())?;
                let jumps = |inner: &InstId| {
                    let is_jump = |&arm: &asterix_ir::RegionId| {
                        !func.escapes(arm).is_empty() || func[arm].exit.target == Target::Unreachable
                    };
                    func[*inner].regions.iter().any(is_jump)
                };
                insts.extend(func[region].insts.iter().copied().filter(jumps));
            }
        }
    }
}
