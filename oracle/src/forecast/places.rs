//! The loops and recursions that a person should look at.

use std::collections::{BTreeMap, BTreeSet};

use asterix_ir::{LoopId, Span};

use super::model::{Model, ROOT, Scenario};
use crate::kinetics::{Cost, Kind, NodeId};

/// A serial loop with this share of the run gives way to the loops within it, if they hold this much of it.
const LARGE: f64 = 0.25;
const MOSTLY: f64 = 0.7;
/// So many serial places are tried, the largest first, and those that gain less are dropped.
const CANDIDATES: usize = 24;
const LEAST_GAIN: f64 = 1.015;

/// A loop of the source, or else a recursion, or a nest that the compiler rebuilt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Place {
    pub span: Span,
    pub source: Option<LoopId>,
}

/// On one core.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Figures {
    pub instructions: f64,
    pub cycles: f64,
    pub accesses: f64,
    /// For each cache.
    pub misses: Vec<f64>,
    /// The cycles of an average access that nothing hides.
    pub latency: f64,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Region {
    pub place: Place,
    /// Of the time on one core.
    pub share: f64,
    pub speedup: f64,
    pub figures: Figures,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Blocker {
    pub place: Place,
    pub share: f64,
    /// How many times faster the parallel program would be without it.
    pub gain: f64,
}

impl Model<'_> {
    pub(super) fn whole(&self) -> Figures {
        self.figures(&self.totals[ROOT.0])
    }

    fn figures(&self, cost: &Cost) -> Figures {
        let machine = self.machine;
        let misses = cost.misses[..machine.caches.len()].to_vec();
        let latencies: Vec<f64> = machine
            .caches
            .iter()
            .map(|cache| cache.latency)
            .chain([machine.cycles(machine.memory.latency_ns)])
            .collect();
        let beyond: f64 =
            misses.iter().zip(latencies.windows(2)).map(|(misses, pair)| misses * (pair[1] - pair[0])).sum();
        let latency = latencies[0] + beyond / cost.accesses.max(1.0);
        Figures {
            instructions: cost.instructions,
            cycles: cost.cycles,
            accesses: cost.accesses,
            misses,
            latency,
        }
    }

    fn place(&self, id: NodeId) -> Option<Place> {
        let node = &self.nodes[id.0];
        let is_place = match &node.kind {
            Kind::Call { name, .. } => !name.is_empty() && !self.recursive_calls(id).is_empty(),
            _ => true,
        };
        is_place.then_some(Place { span: node.span, source: node.source })
    }

    /// The outermost places below a node.
    fn places_in(&self, id: NodeId) -> Vec<NodeId> {
        let each =
            |&child: &NodeId| if self.place(child).is_some() { vec![child] } else { self.places_in(child) };
        self.children[id.0].iter().flat_map(each).collect()
    }

    pub(super) fn holds_shared(&self, id: NodeId) -> bool {
        self.children[id.0]
            .iter()
            .any(|&child| self.is_shared(child, self.machine.cores) || self.holds_shared(child))
    }

    pub(super) fn regions(&self) -> Vec<Region> {
        let (mut chosen, mut pending) = (Vec::new(), self.places_in(ROOT));
        while let Some(id) = pending.pop() {
            let (inner, cycles) = (self.places_in(id), self.totals[id.0].cycles);
            let is_hollow = cycles > LARGE * self.cycles()
                && self.nodes[id.0].kind == Kind::Loop
                && inner.len() > 1
                && inner.iter().map(|inner| self.totals[inner.0].cycles).sum::<f64>() > MOSTLY * cycles;
            if !self.is_shared(id, self.machine.cores) && (is_hollow || self.holds_shared(id)) {
                pending.extend(inner);
            } else {
                chosen.push(id);
            }
        }
        self.merged(chosen.into_iter().map(|id| (id, true)))
    }

    pub(super) fn loops(&self) -> Vec<Region> {
        let mut found = Vec::new();
        self.outermost_copies(ROOT, &mut Vec::new(), true, &mut found);
        self.merged(found.into_iter().filter(|(id, _)| self.nodes[id.0].source.is_some()))
    }

    /// Each node that is not within another of its place, with whether threads are idle around it.
    fn outermost_copies(
        &self,
        id: NodeId,
        around: &mut Vec<Option<Place>>,
        is_idle: bool,
        found: &mut Vec<(NodeId, bool)>,
    ) {
        let place = self.place(id);
        if !around.contains(&place) {
            found.push((id, is_idle));
        }
        around.push(place);
        let is_idle = is_idle && !self.is_shared(id, self.machine.cores);
        self.children[id.0].iter().for_each(|&child| self.outermost_copies(child, around, is_idle, found));
        around.pop();
    }

    fn merged(&self, nodes: impl Iterator<Item = (NodeId, bool)>) -> Vec<Region> {
        let mut sums = BTreeMap::<Place, (Cost, f64)>::new();
        for (id, is_idle) in nodes {
            let Some(place) = self.place(id) else { continue };
            let (cost, time) = sums.entry(place).or_default();
            cost.absorb(&self.totals[id.0]);
            *time += self.time_of(id, Scenario::on(if is_idle { self.machine.cores } else { 1 }));
        }
        let region = |(place, (cost, time)): (Place, (Cost, f64))| Region {
            place,
            share: cost.cycles / self.cycles(),
            speedup: (cost.cycles / time).max(1.0),
            figures: self.figures(&cost),
        };
        let mut regions: Vec<Region> = sums.into_iter().map(region).collect();
        regions.sort_by(|a, b| b.share.total_cmp(&a.share));
        regions
    }

    /// A loop that holds a shared one is no blocker: it is not what keeps threads idle.
    pub(super) fn blockers(&self, shared: &BTreeSet<LoopId>) -> Vec<Blocker> {
        let (cores, mut found) = (self.machine.cores.max(2), Vec::new());
        self.outermost_copies(ROOT, &mut Vec::new(), true, &mut found);
        found.retain(|&(id, is_idle)| {
            let node = &self.nodes[id.0];
            let is_refused = match node.kind {
                Kind::Loop => node.source.is_some_and(|source| !shared.contains(&source)),
                Kind::Call { forks, .. } => !forks,
                _ => false,
            };
            is_idle
                && is_refused
                && self.totals[id.0].cycles > self.cycles() / 1000.0
                && !self.holds_shared(id)
        });
        let now = self.time(Scenario::on(cores));
        let blocker = |Region { place, share, .. }| Blocker {
            place,
            share,
            gain: now / self.time(Scenario { cores, freed: Some(place.span) }),
        };
        let candidates = self.merged(found.into_iter()).into_iter().take(CANDIDATES);
        let mut blockers: Vec<Blocker> =
            candidates.map(blocker).filter(|blocker| blocker.gain >= LEAST_GAIN).collect();
        blockers.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        blockers
    }
}
