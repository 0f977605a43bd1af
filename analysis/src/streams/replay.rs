//! Recurrences that run through costly inner loops, but are cheap to compute without the rest of them.
//!
//! A generator that a simulation advances is the usual one. The first stage replays only the generator, to find its
//! state at the start of each iteration; the pure stage then runs the whole iteration from that state.

use std::collections::BTreeSet;

use asterix_ir::{Def, InstId, Op, Order, RegionId, Target, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::touch::Touch;
use super::{Body, Part, Subject};
use crate::loops::{Edge, Flow};
use crate::memory::ObjectSet;

/// The most that a replay may cost, as a part of the units that it frees.
const MAX_SHARE: f64 = 0.3;
/// The iterations assumed of a loop without a count. Around a generator, it usually rejects a few samples.
const RETRIES: f64 = 1.5;
const MAX_CARRIED: usize = 24;

#[derive(Clone, Default)]
pub struct Replay {
    /// The positions of the carried values.
    pub carried: BTreeSet<usize>,
    /// All that their next values depend on, at any depth. None of it has an effect.
    pub insts: FxHashSet<InstId>,
    pub cycles: f64,
}

struct Slicer<'a> {
    subject: &'a Subject<'a>,
    body: &'a Body,
    flow: Flow,
    /// For each instruction of the body the one that holds it, and the same for each region.
    holders: FxHashMap<InstId, InstId>,
    owners: FxHashMap<RegionId, InstId>,
    changing: ObjectSet,
}

pub(super) fn find(subject: &Subject, body: &Body, touched: &[Touch]) -> Replay {
    let func = subject.func;
    if body.carried.len() > MAX_CARRIED || body.insts().all(|inst| func[inst].op.loop_tag().is_none()) {
        return Replay::default();
    }
    let (holders, owners, changing) = Default::default();
    let mut slicer = Slicer { subject, body, flow: Flow::of(func, body.region), holders, owners, changing };
    touched.iter().for_each(|touch| slicer.changing.union_with(&touch.all.writes));
    for holder in func.insts_in(body.region).into_iter().chain([subject.looping]) {
        for &region in &func[holder].regions {
            slicer.owners.insert(region, holder);
            slicer.holders.extend(func[region].insts.iter().map(|&inst| (inst, holder)));
        }
    }
    let mut all = Replay::default();
    for slice in (0..body.carried.len()).filter_map(|position| slicer.slice(position)) {
        let entered = body
            .units
            .iter()
            .filter(|unit| matches!(unit.part, Part::Inst(inst) if slice.insts.contains(&inst)));
        let freed = FxHashSet::from_iter(entered.flat_map(|unit| &unit.insts).chain(&body.opened).copied());
        if slicer.cycles(body.region, &slice.insts) < MAX_SHARE * slicer.cycles(body.region, &freed) {
            all.carried.extend(slice.carried);
            all.insts.extend(slice.insts);
        }
    }
    Replay { cycles: slicer.cycles(body.region, &all.insts), ..all }
}

enum Need {
    Value(Value),
    Inst(InstId),
}

impl Slicer<'_> {
    fn slice(&self, position: usize) -> Option<Replay> {
        let (func, body) = (self.subject.func, self.body);
        let (mut slice, mut seen) = (Replay::default(), FxHashSet::default());
        let mut pending = vec![Need::Value(body.carried[position])];
        while let Some(need) = pending.pop() {
            match need {
                Need::Value(value) if seen.insert(value) => {
                    if let Some(position) = body.carried.iter().position(|&carried| carried == value) {
                        slice.carried.insert(position);
                        pending.push(Need::Value(func[body.region].exit.args[position]));
                    }
                    match func.def(value) {
                        Def::Result(inst) => pending.push(Need::Inst(inst)),
                        Def::Param(region) => {
                            pending.extend(self.owners.get(&region).copied().map(Need::Inst))
                        }
                        Def::Const(_) | Def::Symbol(_) => {}
                    }
                    for &(edge, input) in self.flow.inputs(value) {
                        if !matches!(edge, Edge::Exit(region) if body.is_exit(region)) {
                            pending.push(Need::Value(input));
                        }
                    }
                }
                Need::Inst(inst) if self.holders.contains_key(&inst) && slice.insts.insert(inst) => {
                    pending.push(Need::Inst(self.holders[&inst]));
                    pending.extend(self.deciding(inst)?.iter().copied().map(Need::Value));
                    let regions = func[inst].regions.iter().flat_map(|&region| func.regions_in(region));
                    let breaks = regions.filter(|&region| func[region].exit.target == Target::Break(inst));
                    pending.extend(breaks.map(|region| Need::Inst(self.owners[&region])));
                }
                _ => {}
            }
        }
        Some(slice)
    }

    /// The operands without which the instruction cannot run, if it may run twice.
    fn deciding(&self, inst: InstId) -> Option<&[Value]> {
        let (func, args) = (self.subject.func, &self.subject.func[inst].args);
        match func[inst].op {
            Op::Loop(_) => Some(&[]),
            Op::For { .. } => Some(&args[..2]),
            Op::If | Op::Switch(_) | Op::Block => Some(args),
            Op::Load(Order::Plain)
                if !self.subject.view().objects(func, args[0]).intersects(&self.changing) =>
            {
                Some(args)
            }
            _ => func.is_pure(inst).then_some(args),
        }
    }

    fn cycles(&self, region: RegionId, insts: &FxHashSet<InstId>) -> f64 {
        let Subject { func, cycles, frequency, .. } = *self.subject;
        let of = |inst: InstId| match &func[inst].regions[..] {
            [] => cycles(inst),
            regions => {
                let times = if matches!(func[inst].op, Op::Loop(_)) { RETRIES } else { frequency(inst) };
                times * regions.iter().map(|&inner| self.cycles(inner, insts)).sum::<f64>()
            }
        };
        func[region].insts.iter().copied().filter(|inst| insts.contains(inst)).map(of).sum()
    }
}
