//! Costs by place: a tree of loops and calls, and a journal whose latest entries can be repeated.

use std::ops::{AddAssign, Mul};

use asterix_ir::{LoopId, Name, Span};
use asterix_machine::MAX_CACHES;
use rustc_hash::FxHashMap;

/// Further places are booked to their parents.
const MAX_NODES: usize = 200_000;
/// A stretch of the journal is not merged while it is shorter.
const SHORT: usize = 64;
/// Keeps sums and products of costs finite.
const MAX_FACTOR: f64 = 1e18;
const MAX_CYCLES: f64 = 1e30;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct NodeId(pub usize);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    /// A function by its name in the source. It `forks` if its recursive calls are tasks.
    Call {
        name: Name,
        forks: bool,
    },
    Loop,
    Prune,
    Tiles,
    /// A call of the runtime's matrix kernel.
    Product,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub kind: Kind,
    pub span: Span,
    pub source: Option<LoopId>,
    pub parent: NodeId,
    /// It is part of a nest that has a new order.
    pub is_reshaped: bool,
    /// How many iterations of the source one of its own stands for, in the lanes of vectors.
    pub lanes: f64,
    pub is_guessed: bool,
    pub ending: Ending,
    /// The share of its work that its longest run has, if a profile says so.
    pub longest: f64,
    /// Without that of its children.
    pub cost: Cost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Ending {
    Seen,
    Assumed,
    Abandoned,
}

/// Sums over all runs of a place.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cost {
    pub entries: f64,
    /// For a parallel node, the parts into which it can be cut.
    pub iterations: f64,
    /// Of a grid of tiles.
    pub rows: f64,
    /// The share of each run that its largest part takes, where all parts were simulated.
    pub largest: f64,
    pub instructions: f64,
    pub cycles: f64,
    /// The cycles that it would take if no instruction waited.
    pub busy: f64,
    pub accesses: f64,
    pub misses: [f64; MAX_CACHES],
    /// Their time is not among the cycles.
    pub faults: f64,
    /// Accesses that speculation would check one by one.
    pub checks: f64,
}

impl Cost {
    fn zip(mut self, other: &Cost, join: impl Fn(f64, f64) -> f64) -> Cost {
        macro_rules! each {
            ($($field:ident),*) => { $(self.$field = join(self.$field, other.$field);)* };
        }
        each!(entries, iterations, rows, largest, instructions, cycles, busy, accesses, faults, checks);
        self.misses.iter_mut().zip(other.misses).for_each(|(own, other)| *own = join(*own, other));
        self
    }

    /// Adds the work of a child, but not its counts of runs.
    pub fn absorb(&mut self, child: &Cost) {
        *self += Cost { entries: 0.0, iterations: 0.0, rows: 0.0, largest: 0.0, ..*child };
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Cost) {
        *self = self.zip(&other, |a, b| (a + b).min(MAX_CYCLES));
    }
}

impl Mul<f64> for Cost {
    type Output = Cost;

    fn mul(self, times: f64) -> Cost {
        self.zip(&self, |a, _| (a * times.min(MAX_FACTOR)).min(MAX_CYCLES))
    }
}

impl Kind {
    /// For a node that only holds others.
    pub fn nameless() -> Kind {
        Kind::Call { name: "".into(), forks: false }
    }
}

impl Node {
    pub fn new(kind: Kind, span: Span) -> Node {
        let (parent, cost) = (NodeId(0), Cost::default());
        Node {
            kind,
            span,
            source: None,
            parent,
            is_reshaped: false,
            lanes: 1.0,
            is_guessed: false,
            ending: Ending::Seen,
            longest: 0.0,
            cost,
        }
    }
}

pub(super) type Entries = Vec<(NodeId, Cost)>;

pub(super) struct Ledger {
    nodes: Vec<Node>,
    children: FxHashMap<(NodeId, usize), NodeId>,
    journal: Entries,
    /// For each node, where merging last put it.
    places: Vec<usize>,
    pub current: NodeId,
    /// What the current node has spent since the cycle `settled`.
    pub pending: Cost,
    settled: f64,
}

impl Ledger {
    pub fn new() -> Ledger {
        let root = Node::new(Kind::nameless(), Span::NONE);
        Ledger {
            nodes: vec![root],
            children: FxHashMap::default(),
            journal: Vec::new(),
            places: vec![0],
            current: NodeId(0),
            pending: Cost { entries: 1.0, ..Cost::default() },
            settled: 0.0,
        }
    }

    pub fn child(&mut self, key: usize, make: impl FnOnce() -> Node) -> NodeId {
        let parent = self.current;
        if let Some(&known) = self.children.get(&(parent, key)) {
            return known;
        } else if self.nodes.len() == MAX_NODES {
            return parent;
        }
        let (id, node) = (NodeId(self.nodes.len()), make());
        let is_reshaped = node.is_reshaped || self.nodes[parent.0].is_reshaped;
        let lanes = node.lanes * self.nodes[parent.0].lanes;
        self.nodes.push(Node { parent, is_reshaped, lanes, ..node });
        self.places.push(0);
        self.children.insert((parent, key), id);
        id
    }

    pub fn node(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.0]
    }

    pub fn settle(&mut self, now: f64) {
        self.pending.cycles += now - std::mem::replace(&mut self.settled, now);
        let Cost { entries, iterations, cycles, faults, largest, .. } = self.pending;
        if entries + iterations + cycles + faults + largest > 0.0 {
            self.journal.push((self.current, std::mem::take(&mut self.pending)));
        }
    }

    pub fn mark(&self) -> usize {
        self.journal.len()
    }

    pub fn repeat(&mut self, mark: usize, times: f64) {
        self.merge(mark);
        self.journal[mark..].iter_mut().for_each(|(_, cost)| *cost = *cost * (1.0 + times));
    }

    pub fn since(&mut self, mark: usize) -> &[(NodeId, Cost)] {
        self.merge(mark);
        &self.journal[mark..]
    }

    pub fn replay(&mut self, entries: &Entries) {
        self.journal.extend(entries);
    }

    /// Keeps the journal short. No later mark may be in use. `merged` is the length that this last left.
    pub fn tidy(&mut self, mark: usize, merged: &mut usize) {
        if self.journal.len() - mark > 2 * *merged + SHORT {
            *merged = self.since(mark).len();
        }
    }

    fn merge(&mut self, mark: usize) {
        let mut end = mark;
        for at in mark..self.journal.len() {
            let (node, cost) = self.journal[at];
            let place = self.places[node.0];
            if (mark..end).contains(&place) && self.journal[place].0 == node {
                self.journal[place].1 += cost;
            } else {
                (self.journal[end], self.places[node.0]) = ((node, cost), end);
                end += 1;
            }
        }
        self.journal.truncate(end);
    }

    pub fn close(mut self) -> Vec<Node> {
        self.journal.into_iter().for_each(|(node, cost)| self.nodes[node.0].cost += cost);
        self.nodes
    }
}
