//! The Markov control graph of a function: the blocks that ran and their transitions, with what holds no cycle merged.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::Profile;
use crate::program::{BlockId, Line};

/// Each node has the id of its first block.
pub(super) struct Markov {
    pub entry: BlockId,
    pub nodes: BTreeMap<BlockId, Node>,
}

#[derive(Default)]
pub(super) struct Node {
    pub blocks: Vec<BlockId>,
    pub next: BTreeMap<BlockId, u64>,
    pub previous: BTreeSet<BlockId>,
}

/// The simplified graphs of all functions.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct ControlGraph {
    pub nodes: Vec<ControlNode>,
    pub edges: Vec<ControlEdge>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct ControlNode {
    #[serde(flatten)]
    pub line: Line,
    pub function: String,
    pub blocks: usize,
    pub count: u64,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct ControlEdge {
    pub from: usize,
    pub to: usize,
    pub count: u64,
    /// `None` for a call.
    pub probability: Option<f64>,
}

impl Markov {
    pub fn simplified(profile: &Profile, entry: BlockId) -> Markov {
        let (mut graph, mut pending) = (Markov { entry, nodes: BTreeMap::new() }, vec![entry]);
        while let Some(block) = pending.pop() {
            let node = graph.nodes.entry(block).or_default();
            if node.blocks.is_empty() {
                (node.blocks, node.next) = (vec![block], profile.transitions(block).collect());
                for (next, _) in profile.transitions(block) {
                    graph.nodes.entry(next).or_default().previous.insert(block);
                    pending.push(next);
                }
            }
        }
        // Inner branches have later ids, and must go first.
        while graph
            .nodes
            .keys()
            .rev()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .filter(|&id| graph.reduce(id))
            .count()
            > 0
        {}
        graph
    }

    /// Takes into a node the chain that follows it, or all the arms of its branch if they meet again.
    fn reduce(&mut self, id: BlockId) -> bool {
        let Some(node) = self.nodes.get(&id) else { return false };
        let is_own =
            |next: &BlockId| *next != id && *next != self.entry && self.nodes[next].previous.len() == 1;
        let (own, shared): (Vec<BlockId>, Vec<BlockId>) = node.next.keys().partition(|next| is_own(next));
        let beyond = own.iter().flat_map(|arm| self.nodes[arm].next.keys());
        let joins: BTreeSet<&BlockId> = beyond.chain(&shared).collect();
        let arms_meet = joins.len() == 1 && own.iter().all(|arm| !self.nodes[arm].next.is_empty());
        let reduces = !own.is_empty() && (node.next.len() == 1 || arms_meet);
        own.into_iter().filter(|_| reduces).for_each(|arm| self.absorb(id, arm));
        reduces
    }

    /// The transitions from `into` to `id` vanish, and all others are kept.
    pub fn absorb(&mut self, into: BlockId, id: BlockId) {
        let Some(node) = self.nodes.remove(&id) else { return };
        for previous in node.previous.iter().filter(|&&previous| previous != id) {
            let count = self.node(*previous).next.remove(&id).unwrap_or_default();
            if *previous != into {
                self.link(*previous, into, count);
            }
        }
        for (next, count) in node.next.into_iter().filter(|&(next, _)| next != id) {
            self.node(next).previous.remove(&id);
            self.link(into, next, count);
        }
        self.node(into).blocks.extend(node.blocks);
    }

    fn link(&mut self, from: BlockId, to: BlockId, count: u64) {
        let sum = self.node(from).next.entry(to).or_default();
        *sum = sum.saturating_add(count);
        self.node(to).previous.insert(from);
    }

    pub fn node(&mut self, id: BlockId) -> &mut Node {
        self.nodes.entry(id).or_default()
    }

    pub fn probability(&self, from: BlockId, to: BlockId) -> f64 {
        let next = &self.nodes[&from].next;
        next[&to] as f64 / next.values().map(|&count| count as f64).sum::<f64>()
    }
}

impl Profile {
    pub fn control_graph(&self) -> ControlGraph {
        let entries = self.program.functions.iter().filter_map(|function| function.entry);
        let graphs: Vec<Markov> = entries
            .filter(|&entry| self.counts[entry] > 0)
            .map(|entry| Markov::simplified(self, entry))
            .collect();
        let all =
            || graphs.iter().flat_map(|graph| graph.nodes.iter().map(move |(&id, node)| (graph, id, node)));
        let position: BTreeMap<BlockId, usize> = all()
            .enumerate()
            .flat_map(|(at, (.., node))| node.blocks.iter().map(move |&block| (block, at)))
            .collect();
        let nodes = all().map(|(_, id, node)| ControlNode {
            line: self.program.line(self.program.blocks[id].position),
            function: self.program.name_at(id).to_owned(),
            blocks: node.blocks.len(),
            count: self.counts[id],
        });
        let position = &position;
        let transitions = all().flat_map(|(graph, id, node)| {
            node.next.iter().map(move |(next, &count)| ControlEdge {
                from: position[&id],
                to: position[next],
                count,
                probability: Some(graph.probability(id, *next)),
            })
        });
        let calls = self.calls.iter().filter_map(|call| {
            let (from, to) =
                (*position.get(&call.block)?, *position.get(&self.program.functions[call.callee].entry?)?);
            Some(ControlEdge { from, to, count: call.count, probability: None })
        });
        ControlGraph { nodes: nodes.collect(), edges: transitions.chain(calls).collect() }
    }
}
