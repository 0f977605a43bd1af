//! A distributed build on several machines, and a mapping's traffic within one. Both are projections from one simulation.

use std::collections::{BTreeMap, BTreeSet};

use asterix_exchange::{MAX_RANKS, Network, Stripe, stripes};
use asterix_ir::{LoopId, Module};
use asterix_machine::Machine;

use super::Division;
use super::model::{Model, ROOT, Scenario};
use super::traffic::{Traffic, replay};
use crate::kinetics::{BUDGET, Event, NodeId, Setup, simulate};
use crate::vector::Width;

/// The losing loops that are tried at home, one by one.
const MAX_TRIALS: usize = 32;

/// The simulated run of a module that was optimized for ranks.
pub struct Cluster<'a> {
    model: Model<'a>,
    events: Vec<Event>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Projection {
    pub nodes: u32,
    pub seconds: f64,
    /// Between all nodes.
    pub bytes: f64,
    /// By the numbers under which they are offered. Those that never ran are left out.
    pub loops: BTreeMap<usize, ProjectedLoop>,
}

/// Of all its runs on all nodes, whether or not it goes there.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ProjectedLoop {
    pub is_shared: bool,
    pub runs: f64,
    pub bytes: f64,
    /// In seconds.
    pub sending: f64,
    pub saved: f64,
}

impl<'a> Cluster<'a> {
    pub fn simulate(
        module: &Module,
        divisions: &'a BTreeMap<LoopId, Division>,
        machine: &'a Machine,
        width: Width,
        args: &[Vec<u8>],
    ) -> Cluster<'a> {
        let [watched, checked] = Division::spans(divisions);
        let run = simulate(
            module,
            &Setup { machine, width, args, budget: BUDGET, watched: &watched, checked: &checked },
        );
        Cluster { model: Model::new(run.nodes, divisions, machine), events: run.events }
    }

    /// The bytes that pass between parts of one machine, if each worker is in the part with its number here.
    pub fn crossing_bytes(&self, parts: &[u16]) -> f64 {
        // Serial code runs where the first worker does.
        let mut seen = Vec::new();
        let ranks = Vec::from_iter(parts.iter().map(|part| {
            seen.extend((!seen.contains(part)).then_some(*part));
            seen.iter().position(|known| known == part).unwrap_or(0) % MAX_RANKS
        }));
        let shared = self.reachable(parts.len() as u32);
        let traffic = replay(&self.events, &self.model.nodes, seen.len().clamp(1, MAX_RANKS), |run| {
            let shares = stripes(run.iterations.clone(), ranks.len(), false).into_iter();
            let is_shared = shared.contains(&run.node) && self.model.is_shared(run.node, parts.len() as u32);
            is_shared.then(|| shares.map(|share| Stripe { rank: ranks[share.rank], ..share }).collect())
        });
        traffic.values().fold(0.0, |sum, traffic| sum + traffic.bytes)
    }

    /// The nodes of the tree that are not within a form which threads share.
    fn reachable(&self, cores: u32) -> BTreeSet<NodeId> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![ROOT]);
        while let Some(id) = pending.pop() {
            found.insert(id);
            pending.extend(
                self.model.children[id.0].iter().filter(|_| cores == 1 || !self.model.is_shared(id, cores)),
            );
        }
        found
    }

    /// With one rank on each of this many machines, of which at most 128 get work.
    pub fn project(&self, nodes: u32) -> Projection {
        let (machine, ranks) = (self.model.machine, (nodes as usize).clamp(1, MAX_RANKS));
        let mut joint = machine.clone();
        joint.memory.total_gb_per_s *= ranks as f64;
        joint.memory.page_fault_speedup *= ranks as f64;
        let (here, everywhere) = (Scenario::on(machine.cores), Scenario::on(machine.cores * ranks as u32));
        let wide = self.model.on(&joint);
        let network = Network {
            round_trip: machine.cycles(machine.network.round_trip_ns) as u64,
            per_kib: machine.cycles(1024.0 / machine.network.gb_per_s) as u64,
        };
        let price = |(&id, traffic): (&NodeId, &Traffic)| {
            let runs = self.model.nodes[id.0].cost.entries;
            let sending =
                runs * network.overhead(ranks) as f64 + traffic.busiest * network.per_kib as f64 / 1024.0;
            let saved = self.model.time_of(id, here) - wide.time_of(id, everywhere);
            let [sending, saved] = [sending, saved.max(0.0)].map(|cycles| machine.seconds(cycles));
            (
                id,
                (
                    traffic.number,
                    ProjectedLoop { is_shared: true, runs, bytes: traffic.bytes, sending, saved },
                ),
            )
        };
        let outcome = |shared: &BTreeSet<NodeId>| -> Outcome {
            let deal = |run: &crate::kinetics::Run| {
                shared.contains(&run.node).then(|| stripes(run.iterations.clone(), ranks, run.is_uneven))
            };
            Outcome(replay(&self.events, &self.model.nodes, ranks, deal).iter().map(price).collect())
        };
        let all = outcome(&self.reachable(machine.cores).into_iter().filter(|_| ranks > 1).collect());
        let best = all.trimmed(outcome);
        let others = all.0.iter().filter(|(id, _)| !best.0.contains_key(id)).enumerate();
        let at_home = others.map(|(trial, (&id, &(number, own)))| {
            let own = if trial < MAX_TRIALS { best.price_of_adding(id, own, outcome) } else { own };
            (number, ProjectedLoop { is_shared: false, ..own })
        });

        let mut loops: BTreeMap<usize, ProjectedLoop> = BTreeMap::new();
        best.0
            .values()
            .copied()
            .chain(at_home)
            .for_each(|(number, own)| loops.entry(number).or_default().add(&own));
        let bytes = best.total(|own| own.bytes);
        let alone = machine.seconds(self.model.time(here));
        Projection { nodes, seconds: (alone - best.gain()).max(alone / ranks as f64), bytes, loops }
    }
}

/// The loops that ranks share, with their numbers.
#[derive(Clone, Default)]
struct Outcome(BTreeMap<NodeId, (usize, ProjectedLoop)>);

impl Outcome {
    fn total(&self, of: fn(&ProjectedLoop) -> f64) -> f64 {
        self.0.values().fold(0.0, |sum, (_, own)| sum + of(own))
    }

    fn gain(&self) -> f64 {
        self.total(|own| own.saved - own.sending)
    }

    /// What one more loop would add to the traffic of these, which may be booked to its neighbours.
    fn price_of_adding(
        &self,
        id: NodeId,
        own: ProjectedLoop,
        with: impl Fn(&BTreeSet<NodeId>) -> Outcome,
    ) -> ProjectedLoop {
        let wider = with(&self.0.keys().copied().chain([id]).collect());
        let more = |of| (wider.total(of) - self.total(of)).max(0.0);
        ProjectedLoop { bytes: more(|own| own.bytes), sending: more(|own| own.sending), ..own }
    }

    /// A loop that loses by itself may still spare its neighbours the moving of their data. So the losers are tried at
    /// home one by one, and then all that are at home are tried on the ranks again.
    fn trimmed(&self, with: impl Fn(&BTreeSet<NodeId>) -> Outcome) -> Outcome {
        let (mut best, mut tried) = (self.clone(), BTreeSet::new());
        while tried.len() < MAX_TRIALS {
            let losses = best.0.iter().map(|(&id, (_, own))| (id, own.sending - own.saved));
            let losing = losses.filter(|(id, loss)| *loss > 0.0 && !tried.contains(id));
            let Some((worst, _)) = losing.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
            tried.insert(worst);
            let without = with(&best.0.keys().copied().filter(|&id| id != worst).collect());
            best = if without.gain() > best.gain() { without } else { best };
        }
        best = if best.gain() > 0.0 { best } else { Outcome::default() };
        for &id in self.0.keys().take(MAX_TRIALS) {
            let wider =
                (!best.0.contains_key(&id)).then(|| with(&best.0.keys().copied().chain([id]).collect()));
            best = wider.filter(|wider| wider.gain() > best.gain()).unwrap_or(best);
        }
        best
    }
}

impl ProjectedLoop {
    /// Takes in another copy. Those that are shared speak for the loop.
    pub fn add(&mut self, other: &ProjectedLoop) {
        if other.is_shared && !self.is_shared {
            *self = *other;
        } else if other.is_shared == self.is_shared {
            (self.runs, self.bytes) = (self.runs + other.runs, self.bytes + other.bytes);
            (self.sending, self.saved) = (self.sending + other.sending, self.saved + other.saved);
        }
    }
}
