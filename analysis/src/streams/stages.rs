//! Cuts the body of a serial loop into a source, a pure stage and a sink.
//!
//! The instructions of the body need each other through values, through carried values and, both ways, through
//! memory. What is on no cycle of those is pure: it writes only the body's own locals, and reads nothing that the
//! loop writes. No stage needs a later one, so each may run for many iterations before the next one starts.

use asterix_ir::{Function, InstId, Op, Value};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::memory::{BarrierKind, Effects, MemoryView, ObjectSet};

const MAX_UNITS: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Source,
    Pure,
    Sink,
}

#[derive(Clone)]
pub struct Stages {
    /// For each instruction of the body, in order. `None` is for one that only the index decides: any stage may run it.
    pub insts: Vec<Option<Stage>>,
    /// For each carried value.
    pub carried: Vec<Stage>,
}

/// The instructions of the body, and after them the carried values.
struct Graph {
    /// All that each needs, directly or not, and itself.
    needs: Vec<FixedBitSet>,
    /// Those that are on a cycle from one iteration to the next.
    ordered: FixedBitSet,
    floating: FixedBitSet,
    effects: Vec<Effects>,
}

/// The cut whose pure stage has the most `weight`. `errno_is_read` says whether the program ever looks at `errno`.
pub fn stages(
    func: &Function,
    memory: &MemoryView,
    for_loop: InstId,
    errno_is_read: bool,
    weight: impl Fn(InstId) -> f64,
) -> Option<Stages> {
    let body = &func[func[for_loop].regions[0]];
    let graph = Graph::of(func, memory, for_loop, errno_is_read)?;
    let weights: Vec<f64> = body.insts.iter().map(|&inst| weight(inst)).collect();
    let free = || (0..weights.len()).filter(|&unit| !graph.ordered[unit] && !graph.floating[unit]);
    let seeds = [free().max_by(|&a, &b| weights[a].total_cmp(&weights[b])), free().next_back()];
    let pure_weight = |cut: &Vec<Stage>| {
        free().filter(|&unit| cut[unit] == Stage::Pure).map(|unit| weights[unit]).sum::<f64>()
    };
    let cut = seeds
        .into_iter()
        .flatten()
        .map(|seed| graph.cut(seed))
        .max_by(|a, b| pure_weight(a).total_cmp(&pure_weight(b)))?;
    let insts = (0..weights.len()).map(|unit| (!graph.floating[unit]).then_some(cut[unit])).collect();
    Some(Stages { insts, carried: cut[weights.len()..].to_vec() })
}

/// The values that an instruction uses, in its regions too.
pub fn operands(func: &Function, inst: InstId) -> Vec<Value> {
    let captures = func[inst].regions.iter().flat_map(|&region| func.captures(region));
    func[inst].args.iter().copied().chain(captures).collect()
}

/// Nothing may run ahead of what could end the loop, or of what another thread could be watching.
fn effects_of(func: &Function, memory: &MemoryView, unit: InstId) -> Option<Effects> {
    let mut effects = Effects::default();
    for inst in func[unit].regions.iter().flat_map(|&region| func.insts_in(region)).chain([unit]) {
        if matches!(func[inst].op, Op::Alloca | Op::VaStart | Op::VaArg | Op::VaRecord(_)) {
            return None;
        }
        let own = memory.effects(func, inst);
        let is_mild = |kind| {
            matches!(kind, BarrierKind::Allocates | BarrierKind::LibraryState | BarrierKind::InputOutput)
        };
        // A function of the program may hide a way out, or a clock, behind the barrier that it shows.
        let is_plain = |kind| kind == BarrierKind::Allocates || memory.is_library_call(func, inst);
        own.barrier.is_none_or(|barrier| is_mild(barrier.kind) && is_plain(barrier.kind)).then_some(())?;
        effects.union_with(&own);
    }
    Some(effects)
}

impl Graph {
    fn of(func: &Function, memory: &MemoryView, for_loop: InstId, errno_is_read: bool) -> Option<Graph> {
        let region = func[for_loop].regions[0];
        let (body, insts) = (&func[region], &func[region].insts);
        let count = insts.len() + body.params.len() - 1;
        (count <= MAX_UNITS
            && body.exit.target == asterix_ir::Target::Yield
            && func.escapes(region).is_empty())
        .then_some(())?;
        let results = insts
            .iter()
            .enumerate()
            .flat_map(|(unit, &inst)| func[inst].results.iter().map(move |&value| (value, unit)));
        let units: FxHashMap<Value, usize> =
            results.chain(body.params[1..].iter().copied().zip(insts.len()..)).collect();
        let effects: Vec<Effects> =
            insts.iter().map(|&inst| effects_of(func, memory, inst)).collect::<Option<_>>()?;
        let empty = FixedBitSet::with_capacity(count);
        let mut graph =
            Graph { needs: vec![empty.clone(); count], ordered: empty.clone(), floating: empty, effects };

        let is_local = |inst: &InstId| matches!(func[*inst].op, Op::Local { .. } | Op::DynamicLocal { .. });
        let locals: Vec<Value> =
            func.insts_in(region).into_iter().filter(is_local).map(|inst| func.result(inst)).collect();
        let (private, mut frame) = (memory.confined(func, &locals), ObjectSet::default());
        locals.iter().for_each(|&local| frame.union_with(&memory.objects(func, local)));
        for (unit, &inst) in insts.iter().enumerate() {
            let needed: Vec<usize> =
                operands(func, inst).iter().filter_map(|value| units.get(value).copied()).collect();
            graph
                .floating
                .set(unit, func.can_speculate(inst) && needed.iter().all(|&other| graph.floating[other]));
            graph.needs[unit].extend(needed);
            let own = &graph.effects[unit];
            graph
                .ordered
                .set(unit, own.barrier.is_some() || !own.writes.clone().without(&private).is_empty());
        }
        for (unit, next) in (insts.len()..).zip(&body.exit.args) {
            graph.needs[unit].extend(units.get(next).copied());
            graph.ordered.insert(unit);
        }
        // The address of a local must not outlive its stage.
        for user in 0..count {
            let values = insts
                .get(user)
                .map_or_else(|| vec![body.exit.args[user - insts.len()]], |&inst| operands(func, inst));
            let leads_to_frame = |value: &&Value| memory.may_hold(func, **value, &frame);
            for maker in values.iter().filter(leads_to_frame).filter_map(|value| units.get(value)) {
                graph.needs[*maker].insert(user);
                graph.floating.remove(*maker);
            }
        }
        graph.join_conflicts(errno_is_read);
        graph.close();
        Some(graph)
    }

    fn join_conflicts(&mut self, errno_is_read: bool) {
        for (a, first) in self.effects.iter().enumerate() {
            for (b, second) in self.effects[..a].iter().enumerate() {
                let overwrites = |x: &Effects, y: &Effects| {
                    let changes =
                        |objects| x.writes.intersects(objects) || errno_is_read && x.may_write(objects);
                    changes(&y.reads) || changes(&y.writes)
                };
                let share_errno = errno_is_read && first.sets_errno && second.sets_errno;
                let are_barriers = first.barrier.is_some() && second.barrier.is_some();
                if overwrites(first, second) || overwrites(second, first) || share_errno || are_barriers {
                    self.needs[a].insert(b);
                    self.needs[b].insert(a);
                }
            }
        }
    }

    fn close(&mut self) {
        for via in 0..self.needs.len() {
            self.needs[via].insert(via);
            let onward = self.needs[via].clone();
            self.needs.iter_mut().filter(|needs| needs[via]).for_each(|needs| needs.union_with(&onward));
        }
        for seed in self.ordered.clone().ones() {
            self.ordered.extend(self.needs[seed].ones().filter(|&other| self.needs[other][seed]));
        }
    }

    /// The source is what the seed needs of ordered work, with all that this needs in turn.
    fn cut(&self, seed: usize) -> Vec<Stage> {
        let mut source = FixedBitSet::with_capacity(self.needs.len());
        self.needs[seed].intersection(&self.ordered).for_each(|unit| source.union_with(&self.needs[unit]));
        let stage = |unit: usize| match () {
            _ if source[unit] => Stage::Source,
            _ if self.needs[unit].intersection(&self.ordered).all(|other| source[other]) => Stage::Pure,
            _ => Stage::Sink,
        };
        (0..self.needs.len()).map(stage).collect()
    }
}
