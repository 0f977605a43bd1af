//! The cycles of the whole program, as if each function were inlined at each of its calls.
//!
//! Every copy of a function would have the same graph, so each is worked out once, and a call takes its share of the
//! result. Functions that call each other make one group, which is a cycle itself.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use asterix_recorder::format::MIN_EPOCH;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use super::cycles::{Contents, Cycle, localize};
use super::markov::Markov;
use crate::Profile;
use crate::counts::CallEdge;
use crate::program::{BlockId, FunctionId, LoopId};

/// A task runs some block at least so often in one instance.
const MIN_FREQUENCY: f64 = 32.0;
/// A cycle of fewer iterations is a sequence, and no task in its own right.
const FEW_ITERATIONS: f64 = 16.0;
/// A call of so much work is a task even if it is all that its loop does.
const LARGE_CALL: f64 = 1e6;
/// A loop drives tasks if so much of it lies in tasks, and so much in coarse ones. A smaller part is not counted.
const MIN_COVERED: f64 = 0.95;
const MIN_COARSE: f64 = 0.8;
const MIN_PART: f64 = 0.02;

/// What some code adds up to, with all that it calls.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub work: f64,
    /// The runs of its most frequent block.
    pub peak: f64,
    /// The work in tasks, in coarse ones, and in coarse ones behind calls.
    covered: f64,
    coarse: f64,
    called: f64,
    /// How many coarse tasks it has, and how often those ran.
    parts: usize,
    instances: f64,
    has_kernel: bool,
}

pub(super) struct Nest {
    pub header: BlockId,
    pub source: Option<LoopId>,
    pub entries: f64,
    pub iterations: f64,
    pub probability: f64,
    pub body: Body,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Task,
    Driver,
    Glue,
}

#[derive(Default)]
pub(super) struct Body {
    pub blocks: Vec<BlockId>,
    pub nests: Vec<Nest>,
    pub totals: Totals,
}

pub(super) struct Group {
    pub functions: Vec<(FunctionId, Body)>,
    /// From outside the group.
    pub entries: f64,
    /// The weight of those entries.
    weight: f64,
    pub is_task: bool,
    pub totals: Totals,
}

pub(crate) struct Hierarchy {
    /// Callees come first.
    pub(super) groups: Vec<Group>,
    pub(super) group_of: BTreeMap<FunctionId, usize>,
    pub(super) calls: BTreeMap<BlockId, Vec<CallEdge>>,
}

/// A part of some code's runs, which may be larger or smaller than their part of its work.
#[derive(Clone, Copy, Default)]
pub(super) struct Share {
    pub runs: f64,
    pub work: f64,
}

impl Group {
    pub fn share_of(&self, call: &CallEdge) -> Share {
        Share {
            runs: (call.count as f64 / self.entries).min(1.0),
            work: (call.weight / self.weight).min(1.0),
        }
    }
}

impl Totals {
    fn scaled(self, share: Share) -> Totals {
        let [work, peak, covered, coarse] =
            [self.work, self.peak, self.covered, self.coarse].map(|sum| sum * share.work);
        Totals { work, peak, covered, coarse, called: coarse, instances: self.instances * share.runs, ..self }
    }

    fn as_task(self, entries: f64, is_kernel: bool) -> Totals {
        let is_coarse = self.work >= entries * MIN_EPOCH as f64;
        let (coarse, instances) = if is_coarse { (self.work, entries) } else { (0.0, 0.0) };
        Totals {
            covered: self.work,
            coarse,
            called: 0.0,
            parts: is_coarse.into(),
            instances,
            has_kernel: is_kernel,
            ..self
        }
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, part: Totals) {
        (self.work, self.peak) = (self.work + part.work, self.peak.max(part.peak));
        (self.covered, self.coarse) = (self.covered + part.covered, self.coarse + part.coarse);
        (self.called, self.instances) = (self.called + part.called, self.instances + part.instances);
        self.has_kernel |= part.has_kernel;
    }
}

impl Hierarchy {
    pub fn of(profile: &Profile) -> Hierarchy {
        let mut graph: DiGraphMap<FunctionId, ()> =
            profile.calls.iter().map(|call| (call.caller, call.callee)).collect();
        FunctionId::all(&profile.entries)
            .filter(|(_, entries)| **entries > 0)
            .for_each(|(id, _)| _ = graph.add_node(id));
        let mut hierarchy =
            Hierarchy { groups: Vec::new(), group_of: BTreeMap::new(), calls: BTreeMap::new() };
        profile.calls.iter().for_each(|&call| hierarchy.calls.entry(call.block).or_default().push(call));
        let groups = kosaraju_scc(&graph);
        for (at, members) in groups.iter().enumerate() {
            hierarchy.group_of.extend(members.iter().map(|&id| (id, at)));
        }
        let mut incoming = vec![(0.0, 0.0); groups.len()];
        for call in &profile.calls {
            let [from, to] = [call.caller, call.callee].map(|id| hierarchy.group_of[&id]);
            if from != to {
                incoming[to] = (incoming[to].0 + call.count as f64, incoming[to].1 + call.weight);
            }
        }
        for (members, (count, weight)) in groups.iter().zip(incoming) {
            let group = hierarchy.group(profile, members, weight / f64::max(count, 1.0));
            hierarchy.groups.push(group);
        }
        hierarchy
    }

    fn group(&self, profile: &Profile, members: &[FunctionId], mean_weight: f64) -> Group {
        let (program, mut recursive) = (&profile.program, 0.0);
        let defined = members.iter().filter_map(|&id| Some((id, program.functions[id].entry?)));
        let functions: Vec<(FunctionId, Body)> = defined
            .map(|(id, entry)| {
                (id, self.body(profile, localize(Markov::simplified(profile, entry)), &mut recursive))
            })
            .collect();
        let entries =
            (members.iter().map(|&id| profile.entries[id] as f64).sum::<f64>() - recursive).max(1.0);
        let mut totals = Totals::default();
        for (_, body) in &functions {
            totals += body.totals;
            totals.parts += body.totals.parts;
        }
        let is_kernel =
            functions.iter().any(|&(id, _)| program.kernels.contains_key(&program.functions[id].name));
        let is_task = is_kernel || recursive >= MIN_FREQUENCY * entries && !totals.has_kernel;
        Group {
            functions,
            entries,
            weight: entries * mean_weight,
            is_task,
            totals: if is_task { totals.as_task(entries, is_kernel) } else { totals },
        }
    }

    /// Adds to `recursive` the calls that stay within the group being worked out.
    fn body(&self, profile: &Profile, Contents { blocks, cycles }: Contents, recursive: &mut f64) -> Body {
        let nests: Vec<Nest> = cycles.into_iter().map(|cycle| self.nest(profile, cycle, recursive)).collect();
        let seen_from_outside = |nest: &Nest| match nest.role {
            Role::Task => nest.body.totals.as_task(nest.entries, is_product(profile, nest.source)),
            _ => nest.body.totals,
        };
        let mut parts: Vec<Totals> = nests.iter().map(seen_from_outside).collect();
        for &block in &blocks {
            parts.push(Totals {
                work: profile.work_of(block),
                peak: profile.counts[block] as f64,
                ..Totals::default()
            });
            for call in self.calls.get(&block).into_iter().flatten() {
                match self.groups.get(self.group_of[&call.callee]) {
                    Some(group) => parts.push(group.totals.scaled(group.share_of(call))),
                    None => *recursive += call.count as f64,
                }
            }
        }
        let mut totals = Totals::default();
        parts.iter().for_each(|&part| totals += part);
        totals.parts = parts
            .iter()
            .filter(|part| part.coarse >= MIN_PART * totals.work)
            .map(|part| part.parts)
            .fold(0, usize::saturating_add);
        Body { blocks, nests, totals }
    }

    fn nest(&self, profile: &Profile, cycle: Cycle, recursive: &mut f64) -> Nest {
        let Cycle { header, contents, revolutions, probability } = cycle;
        let source =
            profile.program.blocks[header].within.filter(|&id| profile.program.loops[id].header == header);
        let (body, entries) = (
            self.body(profile, contents, recursive),
            profile.counts[header].saturating_sub(revolutions).max(1) as f64,
        );
        let (all, iterations) =
            (body.totals, source.map_or(revolutions, |id| profile.trips(id).1) as f64 / entries);
        let calls_one = all.called >= MIN_COARSE * all.work
            && (iterations < FEW_ITERATIONS || all.coarse >= LARGE_CALL * all.instances);
        let has_parts = all.covered >= MIN_COVERED * all.work
            && all.coarse >= MIN_COARSE * all.work
            && (all.parts > 1 || calls_one);
        let frequency = (all.peak / entries).max(source.map_or(0, |id| profile.trips(id).2) as f64);
        let role = match () {
            _ if is_product(profile, source) => Role::Task,
            _ if all.has_kernel || has_parts => Role::Driver,
            _ if frequency >= MIN_FREQUENCY => Role::Task,
            _ => Role::Glue,
        };
        Nest { header, source, entries, iterations, probability, body, role }
    }

    pub fn work_of_loops(&self) -> BTreeMap<LoopId, f64> {
        let bodies = self.groups.iter().flat_map(|group| &group.functions).map(|(_, body)| body);
        let (mut pending, mut work): (Vec<&Body>, _) = (bodies.collect(), BTreeMap::new());
        while let Some(body) = pending.pop() {
            work.extend(body.nests.iter().filter_map(|nest| Some((nest.source?, nest.body.totals.work))));
            pending.extend(body.nests.iter().map(|nest| &nest.body));
        }
        work
    }
}

pub(super) fn is_product(profile: &Profile, source: Option<LoopId>) -> bool {
    source.is_some_and(|id| profile.program.loops[id].is_product)
}
