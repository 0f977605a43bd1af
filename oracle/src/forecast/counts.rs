//! Scales each simulated loop and recursion to the counts of a profile.

use std::collections::{BTreeMap, BTreeSet};

use asterix_ir::{LoopId, Span};
use asterix_machine::Machine;

use crate::kinetics::{Cost, Ending, Kind, Node, Simulation};
use crate::tasks::cycles_of_operations;

/// How far a profile's operations may exceed the simulated instructions before some are taken to be unreached.
const SLACK: f64 = 3.0;

/// Of an average run.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    /// In operations.
    pub work: f64,
    pub loops: BTreeMap<LoopId, LoopCount>,
    /// By the name of the function.
    pub calls: BTreeMap<String, f64>,
    /// The profile's tasks, which do not overlap: where each starts, and its work.
    pub tasks: Vec<(Span, f64)>,
}

#[derive(Clone, Copy, Debug)]
pub struct LoopCount {
    pub span: Span,
    pub entries: f64,
    pub iterations: f64,
    /// Of its longest run.
    pub most_iterations: f64,
    pub work: f64,
}

impl LoopCount {
    fn once(span: Span, work: f64) -> LoopCount {
        LoopCount { span, entries: 1.0, iterations: 1.0, most_iterations: 1.0, work }
    }
}

/// A child of the root, with as much of the count's work as is `left`.
fn node_of(
    kind: Kind,
    source: Option<LoopId>,
    count: LoopCount,
    left: &mut f64,
    machine: &Machine,
) -> Option<Node> {
    let (LoopCount { span, entries, iterations, .. }, instructions) = (count, count.work.min(*left));
    let cycles = cycles_of_operations(instructions, machine);
    *left -= instructions;
    let cost = Cost { entries, iterations, instructions, cycles, busy: cycles, ..Cost::default() };
    (instructions > 0.0).then(|| Node { source, cost, ..Node::new(kind, span) })
}

type Factors = BTreeMap<LoopId, f64>;

impl Counts {
    /// The iterations of a reshaped loop are not those of the source, so it follows its `plain` form.
    pub(super) fn correct<'s>(
        &self,
        plain: &'s mut Simulation,
        others: impl Iterator<Item = &'s mut Simulation>,
        shared: &BTreeSet<LoopId>,
        machine: &Machine,
    ) {
        let of_plain = self.factors(&plain.nodes);
        if plain.nodes.iter().any(|node| node.ending == Ending::Abandoned) {
            let nodes = self.tree(shared, machine);
            return others
                .chain([plain])
                .for_each(|it| *it = Simulation { nodes: nodes.clone(), ..Simulation::default() });
        }
        self.scale(&mut plain.nodes, &of_plain);
        let unreached = self.unreached(&plain.nodes, shared, machine);
        for simulation in others {
            let mut factors = self.factors(&simulation.nodes);
            for source in
                simulation.nodes.iter().filter(|node| node.is_reshaped).filter_map(|node| node.source)
            {
                factors.insert(source, of_plain.get(&source).copied().unwrap_or(1.0));
            }
            self.scale(&mut simulation.nodes, &factors);
            let is_missing = |node: &&Node| node.source.is_none_or(|source| !factors.contains_key(&source));
            simulation.nodes.extend(unreached.iter().filter(is_missing).cloned());
            simulation.assumptions.retain(|assumption| !assumption.guess.is_about_counts());
        }
        plain.nodes.extend(unreached);
    }

    /// In place of a simulation that gave up: the tasks, the shared loops beside them, and all else at the root.
    fn tree(&self, shared: &BTreeSet<LoopId>, machine: &Machine) -> Vec<Node> {
        let mut left = self.work;
        let mut node = |kind, source, count| node_of(kind, source, count, &mut left, machine);
        let mut nodes = Vec::from_iter(
            shared.iter().filter_map(|&id| node(Kind::Prune, Some(id), *self.loops.get(&id)?)),
        );
        for &(span, work) in &self.tasks {
            let of_loop = self.loops.iter().find(|(_, seen)| seen.span == span);
            let count = of_loop.map_or(LoopCount::once(span, work), |(_, &seen)| LoopCount { work, ..seen });
            let source = of_loop.map(|(&id, _)| id);
            nodes.extend(
                source
                    .is_none_or(|id| !shared.contains(&id))
                    .then(|| node(Kind::Loop, source, count))
                    .flatten(),
            );
        }
        let root = Kind::nameless();
        let rest = node(root.clone(), None, LoopCount::once(Span::NONE, self.work));
        nodes.insert(0, rest.unwrap_or(Node::new(root, Span::NONE)));
        nodes
    }

    /// Two samples of irregular code differ by chance, so one takes the other's counts before their times are compared.
    pub(super) fn align(nodes: &mut [Node], model: &[Node]) {
        let mut counts = Counts::default();
        for Node { kind, source, span, cost, is_guessed, lanes, .. } in model {
            match (kind, source) {
                (Kind::Call { name, .. }, _) => {
                    *counts.calls.entry(name.to_string()).or_default() += cost.entries
                }
                (Kind::Loop, &Some(source)) if *is_guessed => {
                    let blank = LoopCount {
                        span: *span,
                        entries: 0.0,
                        iterations: 0.0,
                        most_iterations: 0.0,
                        work: 0.0,
                    };
                    let count = counts.loops.entry(source).or_insert(blank);
                    (count.entries, count.iterations) =
                        (count.entries + cost.entries, count.iterations + cost.iterations * lanes);
                }
                _ => {}
            }
        }
        model
            .iter()
            .filter(|node| node.is_reshaped)
            .filter_map(|node| node.source)
            .for_each(|source| _ = counts.loops.remove(&source));
        counts.scale(nodes, &counts.factors(nodes));
    }

    fn factors(&self, nodes: &[Node]) -> Factors {
        let mut simulated = Factors::new();
        for node in nodes.iter().filter(|node| node.kind == Kind::Loop) {
            node.source.into_iter().for_each(|source| {
                *simulated.entry(source).or_default() += node.cost.entries + node.cost.iterations * node.lanes
            });
        }
        let factor = |(source, simulated): (LoopId, f64)| {
            self.loops
                .get(&source)
                .map(|seen| (source, (seen.entries + seen.iterations) / simulated.max(1.0)))
        };
        simulated.into_iter().filter_map(factor).collect()
    }

    fn scale(&self, nodes: &mut [Node], factors: &Factors) {
        let recursions = self.recursions(nodes);
        // For each node, how much more often its own code runs.
        let mut runs = vec![1.0; nodes.len()];
        for (at, node) in nodes.iter_mut().enumerate().skip(1) {
            let (outer, of_loop) = (runs[node.parent.0], node.source.and_then(|source| factors.get(&source)));
            runs[at] = match &node.kind {
                Kind::Loop => of_loop.copied(),
                Kind::Call { name, .. } => recursions.get(&**name).copied(),
                _ => None,
            }
            .unwrap_or(outer);
            let Cost { entries, iterations, rows, largest, faults, .. } = node.cost;
            node.cost = Cost {
                entries: entries * outer,
                iterations: iterations * of_loop.unwrap_or(&outer),
                rows: rows * outer,
                largest: largest * outer,
                faults,
                ..node.cost * runs[at]
            };
            let seen = node.source.and_then(|source| self.loops.get(&source)).filter(|_| !node.is_reshaped);
            node.longest =
                seen.map_or(0.0, |seen| (seen.most_iterations / seen.iterations.max(1.0)).min(1.0));
            (node.is_guessed, node.ending) = (false, Ending::Seen);
        }
    }

    /// The factors of the functions whose calls were partly skipped.
    fn recursions(&self, nodes: &[Node]) -> BTreeMap<String, f64> {
        let mut simulated = BTreeMap::<&str, (f64, bool)>::new();
        for node in nodes {
            if let Kind::Call { name, .. } = &node.kind {
                let (calls, is_guessed) = simulated.entry(name).or_default();
                (*calls, *is_guessed) = (*calls + node.cost.entries, *is_guessed || node.is_guessed);
            }
        }
        let guessed = simulated.into_iter().filter(|&(_, (_, is_guessed))| is_guessed);
        guessed
            .filter_map(|(name, (calls, _))| Some((name.to_owned(), self.calls.get(name)? / calls)))
            .collect()
    }

    /// Nodes for the work that the simulation never came to: shared loops, and all else as one serial part.
    fn unreached(&self, nodes: &[Node], shared: &BTreeSet<LoopId>, machine: &Machine) -> Vec<Node> {
        let mut left = self.work - SLACK * nodes.iter().map(|node| node.cost.instructions).sum::<f64>();
        let reached: BTreeSet<LoopId> = nodes.iter().filter_map(|node| node.source).collect();
        let mut node = |kind, source, count| node_of(kind, source, count, &mut left, machine);
        let loops =
            shared.difference(&reached).filter_map(|&id| node(Kind::Prune, Some(id), *self.loops.get(&id)?));
        let mut found: Vec<Node> = loops.collect();
        found.extend(node(Kind::Loop, None, LoopCount::once(Span::NONE, self.work)));
        found
    }
}
