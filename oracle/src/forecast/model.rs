//! The time of a simulated program on several cores.

use std::collections::{BTreeMap, BTreeSet};

use asterix_ir::{LoopId, MAX_TILE_ROWS, Span};
use asterix_machine::Machine;
use asterix_machine::cache::LINE_BYTES;
use asterix_machine::sharing::{BREAK_EVEN, PAYBACK, pieces};

use super::Division;
use crate::kinetics::{Cost, Ending, Kind, Node, NodeId};

pub(super) const ROOT: NodeId = NodeId(0);
/// What speculation spends on an access that it checks by itself.
const CHECK_CYCLES: f64 = 6.0;
/// A fork and join is this many trips of a cache line between cores: the job, its data, and the results.
const TRIPS_OF_FORK: f64 = 4.0;

const MAX_PARALLELISM: f64 = 1e15;

#[derive(Clone)]
pub(super) struct Model<'a> {
    pub nodes: Vec<Node>,
    pub children: Vec<Vec<NodeId>>,
    /// For each node, its cost with the work of all below it.
    pub totals: Vec<Cost>,
    pub machine: &'a Machine,
    divisions: &'a BTreeMap<LoopId, Division>,
}

#[derive(Clone, Copy)]
pub(super) struct Scenario {
    pub cores: u32,
    /// A loop or recursion that is taken to have lost its obstacle.
    pub freed: Option<Span>,
}

impl Scenario {
    pub fn on(cores: u32) -> Scenario {
        Scenario { cores, freed: None }
    }
}

/// How the work of a node is spread.
enum Form<'a> {
    /// In this many parts for each run.
    Parts(f64),
    Grid {
        rows: f64,
        columns: f64,
    },
    Divided(&'a Division),
    /// For each level of a recursion, its cycles and its calls for each outermost one.
    Levels(Vec<(f64, f64)>),
}

impl<'a> Model<'a> {
    pub fn new(
        mut nodes: Vec<Node>,
        divisions: &'a BTreeMap<LoopId, Division>,
        machine: &'a Machine,
    ) -> Model<'a> {
        let fault = machine.cycles(machine.memory.page_fault_ns);
        // A short sample may have run in the shadow of a miss.
        nodes
            .iter_mut()
            .for_each(|Node { cost, .. }| cost.cycles = cost.cycles.max(cost.busy) + cost.faults * fault);
        nodes[ROOT.0].cost.cycles += 1.0;
        let (mut children, mut totals) =
            (vec![Vec::new(); nodes.len()], Vec::from_iter(nodes.iter().map(|node| node.cost)));
        for (at, node) in nodes.iter().enumerate().skip(1).rev() {
            let total = totals[at];
            totals[node.parent.0].absorb(&total);
            children[node.parent.0].push(NodeId(at));
        }
        Model { nodes, children, totals, machine, divisions }
    }

    /// The same run, with the memory and threads of another machine.
    pub fn on(&self, machine: &'a Machine) -> Model<'a> {
        Model { machine, ..self.clone() }
    }

    /// Serial code whose end nobody has seen may be most of the run, so no gain is promised that it could undo. Says
    /// whether there is any.
    pub fn doubt_open_ends(&mut self) -> bool {
        let cores = self.machine.cores;
        let (mut pending, mut open) = (vec![ROOT], None);
        while let Some(id) = pending.pop().filter(|_| open.is_none()) {
            let Node { ending, cost, .. } = &self.nodes[id.0];
            let is_shared = self.is_shared(id, cores);
            let is_open = *ending == Ending::Abandoned
                || *ending == Ending::Assumed && cost.entries < 1.5 && !self.holds_shared(id);
            open = (is_open && !is_shared).then_some(id);
            pending.extend(self.children[id.0].iter().filter(|_| !is_shared));
        }
        let Some(open) = open else { return false };
        let more = (self.cycles() - 2.0 * self.unshared(cores)).max(0.0);
        self.nodes[open.0].cost.cycles += more;
        let line = std::iter::successors(Some(open), |&id| (id != ROOT).then(|| self.nodes[id.0].parent));
        line.for_each(|id| self.totals[id.0].cycles += more);
        true
    }

    /// The cycles of the longest run of any other loop below a node.
    fn longest_run(&self, id: NodeId, source: Option<LoopId>) -> f64 {
        let of_child = |&child: &NodeId| {
            let node = &self.nodes[child.0];
            let own = if node.source == source { 0.0 } else { node.longest * self.totals[child.0].cycles };
            own.max(self.longest_run(child, source))
        };
        self.children[id.0].iter().map(of_child).fold(0.0, f64::max)
    }

    pub fn cycles(&self) -> f64 {
        self.totals[ROOT.0].cycles
    }

    pub fn time(&self, scenario: Scenario) -> f64 {
        let start = self.machine.cycles(self.machine.threads.start_ns) * f64::from(scenario.cores - 1);
        let time = self.time_of(ROOT, scenario);
        // The runtime starts no workers for less.
        if self.cycles() - time > start * PAYBACK as f64 / 2.0 { time + start } else { self.cycles() }
    }

    pub fn time_of(&self, id: NodeId, scenario: Scenario) -> f64 {
        self.shared_time(id, scenario)
            .unwrap_or_else(|| self.with_children(id, |child| self.time_of(child, scenario)))
    }

    fn with_children(&self, id: NodeId, of_child: impl Fn(NodeId) -> f64) -> f64 {
        self.nodes[id.0].cost.cycles + self.children[id.0].iter().map(|&child| of_child(child)).sum::<f64>()
    }

    /// The cycles outside all that threads share.
    pub fn unshared(&self, cores: u32) -> f64 {
        fn below(model: &Model, id: NodeId, cores: u32) -> f64 {
            if model.is_shared(id, cores) {
                0.0
            } else {
                model.with_children(id, |child| below(model, child, cores))
            }
        }
        below(self, ROOT, cores)
    }

    pub fn is_shared(&self, id: NodeId, cores: u32) -> bool {
        self.shared_time(id, Scenario::on(cores.max(2))).is_some()
    }

    pub fn guessed_share(&self) -> f64 {
        let mut is_guessed = vec![false; self.nodes.len()];
        let mut cycles = 0.0;
        for (at, node) in self.nodes.iter().enumerate() {
            is_guessed[at] = node.is_guessed || is_guessed[node.parent.0];
            cycles += if is_guessed[at] { node.cost.cycles } else { 0.0 };
        }
        cycles / self.cycles()
    }

    fn form(&self, id: NodeId, scenario: Scenario) -> Option<Form<'a>> {
        let (node, cost) = (&self.nodes[id.0], &self.totals[id.0]);
        let (parts, is_freed) = (cost.iterations / cost.entries, scenario.freed == Some(node.span));
        // The runtime makes tiles smaller for more threads.
        let finer = if node.is_reshaped {
            (f64::from(scenario.cores) / f64::from(self.machine.cores)).max(1.0)
        } else {
            1.0
        };
        match &node.kind {
            _ if cost.entries <= 0.0 => None,
            Kind::Prune => Some(Form::Parts(parts * finer)),
            Kind::Product => Some(Form::Parts(parts)),
            Kind::Tiles => {
                let rows = cost.rows / cost.entries;
                Some(Form::Grid { rows: (rows * finer).min(MAX_TILE_ROWS as f64), columns: parts / rows })
            }
            Kind::Loop if is_freed => Some(Form::Parts(parts)),
            Kind::Loop => self.divisions.get(&node.source?).map(Form::Divided),
            Kind::Call { forks, .. } => (*forks || is_freed).then(|| Form::Levels(self.levels(id))),
        }
    }

    /// The nearest calls below a node of the function that it calls.
    pub fn recursive_calls(&self, id: NodeId) -> Vec<NodeId> {
        let (own, mut found, mut pending) = (&self.nodes[id.0], Vec::new(), self.children[id.0].clone());
        while let Some(next) = pending.pop() {
            let node = &self.nodes[next.0];
            match (&node.kind, &own.kind) {
                (Kind::Call { name, .. }, Kind::Call { name: same, .. })
                    if name == same && node.span == own.span =>
                {
                    found.push(next)
                }
                _ => pending.extend(&self.children[next.0]),
            }
        }
        found
    }

    fn levels(&self, id: NodeId) -> Vec<(f64, f64)> {
        let sum = |level: &[NodeId], of: fn(&Cost) -> f64| {
            level.iter().map(|id| of(&self.totals[id.0])).sum::<f64>()
        };
        let (mut levels, mut level) = (Vec::new(), vec![id]);
        while !level.is_empty() {
            let next: Vec<NodeId> = level.iter().flat_map(|&call| self.recursive_calls(call)).collect();
            let cycles = sum(&level, |cost| cost.cycles) - sum(&next, |cost| cost.cycles);
            levels.push((cycles, (sum(&level, |cost| cost.entries) / self.totals[id.0].entries).max(1.0)));
            level = next;
        }
        levels
    }

    fn ordered_cycles(&self, id: NodeId, division: &Division) -> f64 {
        let ordered =
            self.children[id.0].iter().filter(|child| division.ordered.contains(&self.nodes[child.0].span));
        division.ordered_share * self.nodes[id.0].cost.cycles
            + ordered.map(|child| self.totals[child.0].cycles).sum::<f64>()
    }

    /// `None` if the node is not shared, or is too small for that.
    fn shared_time(&self, id: NodeId, scenario: Scenario) -> Option<f64> {
        let (machine, cost, cores) = (self.machine, &self.totals[id.0], f64::from(scenario.cores));
        let each = cost.cycles / cost.entries;
        if scenario.cores == 1 || each < BREAK_EVEN as f64 {
            return None;
        }
        let of_parts = |parts: f64| {
            let pieces = f64::from(pieces(each as u64, parts.round().max(1.0) as u32, scenario.cores));
            // With many pieces, stealing evens out all but the last.
            let rounds = if pieces < 8.0 * cores { (pieces / cores).ceil() } else { pieces / cores + 0.25 };
            (rounds / pieces).max(cost.largest / cost.entries)
        };
        // The share of the node's cycles that the slowest thread has.
        let (share, forks) = match self.form(id, scenario)? {
            Form::Parts(parts) if parts < 1.5 => return None,
            Form::Parts(parts) => (of_parts(parts), 1.0),
            Form::Grid { rows, columns } => {
                let (tiles, width) = (rows * columns, cores.min(rows).min(columns).max(1.0));
                ((tiles / width + width - 1.0) / tiles, (tiles / width).max(1.0))
            }
            Form::Levels(levels) => (
                levels.iter().map(|&(cycles, calls)| cycles / calls.min(cores)).sum::<f64>() / cost.cycles,
                cores,
            ),
            Form::Divided(division) => {
                let ordered = self.ordered_cycles(id, division);
                let shared =
                    cost.cycles - ordered + division.handover * cost.iterations + CHECK_CYCLES * cost.checks;
                let (ordered, part) =
                    (ordered + division.replayed * cost.cycles, of_parts(cost.iterations / cost.entries));
                let time = if division.overlaps {
                    ordered.max((ordered + shared) * part)
                } else {
                    ordered + shared * part
                };
                (
                    time / cost.cycles,
                    if division.is_stepwise { cost.iterations / cost.entries / cores } else { 1.0 },
                )
            }
        };
        let faults = cost.faults * machine.cycles(machine.memory.page_fault_ns);
        let computing = (cost.cycles - faults) * share / machine.threads.efficiency;
        let bytes = cost.misses[machine.caches.len() - 1] * LINE_BYTES as f64;
        let fetching = machine.cycles(bytes / machine.memory.total_gb_per_s);
        let forking = cost.entries * forks * TRIPS_OF_FORK * machine.cycles(machine.threads.fork_ns);
        let time = computing.max(fetching).max(self.longest_run(id, self.nodes[id.0].source))
            + faults * share.max(1.0 / machine.memory.page_fault_speedup)
            + forking;
        // The runtime gives up a form that loses.
        (time < cost.cycles).then_some(time)
    }

    /// With as many cores as can be used at every level, and forks for free.
    pub fn critical_path(&self, independent: &BTreeSet<LoopId>) -> f64 {
        self.path_of(ROOT, independent).max(1.0).max(self.cycles() / MAX_PARALLELISM)
    }

    fn path_of(&self, id: NodeId, independent: &BTreeSet<LoopId>) -> f64 {
        let (node, cost) = (&self.nodes[id.0], &self.totals[id.0]);
        let (parent, parts) = (&self.nodes[node.parent.0], (cost.iterations / cost.entries).max(1.0));
        let nested = || self.with_children(id, |child| self.path_of(child, independent));
        match self.form(id, Scenario::on(1)) {
            _ if parent.kind == Kind::Prune && parent.source == node.source => nested(),
            Some(Form::Parts(_)) => nested() * (1.0 / parts).max(cost.largest / cost.entries),
            Some(Form::Grid { rows, columns }) => {
                nested() * ((rows + columns - 1.0) / (rows * columns)).min(1.0)
            }
            Some(Form::Levels(levels)) => levels.iter().map(|(cycles, calls)| cycles / calls).sum(),
            Some(Form::Divided(division)) => {
                let ordered = self.ordered_cycles(id, division);
                (ordered + (cost.cycles - ordered) / parts).min(nested())
            }
            None if node.source.is_some_and(|source| independent.contains(&source)) => nested() / parts,
            None => nested(),
        }
    }

    /// The cycles on one core if no instruction waited, and all within an independent loop filled the vectors.
    pub fn unhindered(&self, independent: &BTreeSet<LoopId>) -> f64 {
        let (mut is_free, mut cycles) = (vec![false; self.nodes.len()], 1.0);
        for (at, node) in self.nodes.iter().enumerate() {
            is_free[at] =
                is_free[node.parent.0] || node.source.is_some_and(|source| independent.contains(&source));
            cycles +=
                node.cost.busy / if is_free[at] { f64::from(self.machine.vector_bits) / 64.0 } else { 1.0 };
        }
        cycles
    }
}
