//! Inclusion constraints between sets of places, and their least solution.
//!
//! A node holds one [`Stride`] for each object, so a pointer that walks an array settles in a few steps.
//! The contents of an object are cells: a node for each range that is written and for each that is read,
//! joined where the ranges overlap.
//!
//! The work is linear in the number of constraints, because nodes and objects have caps. A node that
//! outgrows its cap lets its objects escape, and points to the world from then on. With a small cap the
//! analysis thus turns into plain escape analysis, in just those parts of a program that are tangled.

use std::collections::VecDeque;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;

use super::objects::{Object, ObjectInfo, Origin, Place};
use super::stride::{ONWARD, Stride};

/// Further ranges of an object share one cell that spans all of it.
const MAX_CELLS: usize = 128;

/// A value, or a range of memory, that may carry pointers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Node(u32);
entity_impl!(Node, "node");

impl Node {
    /// What flows here escapes, and what flows from here points to the world.
    pub const OUTSIDE: Node = Node(0);
}

/// Some bytes, counted from where a pointer points or from the start of an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Range {
    pub at: Stride,
    pub size: u64,
}

impl Range {
    pub const WHOLE: Range = Range { at: Stride::ANY, size: ONWARD };

    pub fn first(size: u64) -> Range {
        Range { at: Stride::ZERO, size }
    }
}

/// What follows from each place of a node.
#[derive(Clone, Copy)]
pub(super) enum Rule {
    /// The other node holds it too, displaced.
    Flow(Node, Stride),
    /// The other node holds what is stored there.
    Load(Node, Range),
    /// What the other node holds is stored there.
    Store(Node, Range),
    /// The call site with this number calls it.
    Call(usize),
}

/// A finding that calls for more constraints.
pub(super) enum Event {
    Calls(usize, Object),
    FunctionEscapes(asterix_ir::SymbolId),
}

#[derive(Default)]
struct NodeState {
    /// Sorted by object.
    places: SmallVec<[Place; 1]>,
    rules: Vec<Rule>,
    saturated: bool,
}

#[derive(Clone, Default)]
struct Cells {
    written: Vec<(Range, Node)>,
    read: Vec<(Range, Node)>,
}

pub(super) struct Solver {
    pub objects: PrimaryMap<Object, ObjectInfo>,
    nodes: PrimaryMap<Node, NodeState>,
    cells: SecondaryMap<Object, Cells>,
    max_places: usize,
    changed: VecDeque<(Node, Place)>,
    escaping: Vec<Object>,
    events: Vec<Event>,
}

impl Solver {
    pub fn new(max_places: usize) -> Solver {
        let mut solver = Solver {
            objects: PrimaryMap::new(),
            nodes: PrimaryMap::new(),
            cells: SecondaryMap::new(),
            max_places,
            changed: VecDeque::new(),
            escaping: Vec::new(),
            events: Vec::new(),
        };
        let (world, errno, outside) =
            (solver.object(Origin::Other), solver.object(Origin::Other), solver.node());
        debug_assert!((world, errno, outside) == (Object::WORLD, Object::ERRNO, Node::OUTSIDE));
        solver.objects[world].escaped = true;
        solver.saturate(outside);
        solver
    }

    pub fn object(&mut self, origin: Origin) -> Object {
        self.objects.push(ObjectInfo { origin, size: Stride::ANY, escaped: false, stored: false })
    }

    pub fn node(&mut self) -> Node {
        self.nodes.push(NodeState::default())
    }

    pub fn places(&self, node: Node) -> &[Place] {
        &self.nodes[node].places
    }

    pub fn add(&mut self, node: Node, place: Place) {
        let place = if place.object == Object::WORLD { Place::WORLD } else { place };
        let state = &mut self.nodes[node];
        if state.saturated {
            return self.escape(place.object);
        }
        match state.places.binary_search_by_key(&place.object, |known| known.object) {
            Ok(position) => {
                let known = &mut state.places[position];
                let joined = known.at.join(place.at);
                if joined != known.at {
                    known.at = joined;
                    self.changed.push_back((node, *known));
                }
            }
            Err(position) => {
                state.places.insert(position, place);
                self.changed.push_back((node, place));
                if state.places.len() > self.max_places {
                    self.saturate(node);
                }
            }
        }
    }

    pub fn flow(&mut self, from: Node, to: Node) {
        self.rule(from, Rule::Flow(to, Stride::ZERO));
    }

    pub fn rule(&mut self, node: Node, rule: Rule) {
        self.nodes[node].rules.push(rule);
        for place in self.nodes[node].places.clone() {
            self.apply(rule, place);
        }
    }

    /// Propagates until something needs the caller's attention, or nothing is left to do.
    pub fn next_event(&mut self) -> Option<Event> {
        while self.events.is_empty() {
            if let Some(object) = self.escaping.pop() {
                self.expose_contents(object);
                continue;
            }
            let (node, place) = self.changed.pop_front()?;
            // A place that has been widened since is in the queue again.
            if self.nodes[node].places.contains(&place) {
                for position in 0..self.nodes[node].rules.len() {
                    self.apply(self.nodes[node].rules[position], place);
                }
            }
        }
        self.events.pop()
    }

    /// The objects of a finished solution.
    pub fn into_objects(mut self) -> PrimaryMap<Object, ObjectInfo> {
        for &(_, cell) in self.cells.values().flat_map(|cells| &cells.written) {
            for place in &self.nodes[cell].places {
                self.objects[place.object].stored = true;
            }
        }
        self.objects
    }

    fn apply(&mut self, rule: Rule, Place { object, at }: Place) {
        let escaped = self.objects[object].escaped;
        match rule {
            Rule::Flow(to, shift) => self.add(to, Place { object, at: at.plus(shift) }),
            Rule::Load(to, _) if escaped => self.add(to, Place::WORLD),
            Rule::Store(from, _) if escaped => self.flow(from, Node::OUTSIDE),
            Rule::Load(to, range) => {
                let cell = self.cell(object, Range { at: at.plus(range.at), ..range }, false);
                self.flow(cell, to);
            }
            Rule::Store(from, range) => {
                let cell = self.cell(object, Range { at: at.plus(range.at), ..range }, true);
                self.flow(from, cell);
            }
            Rule::Call(site) => self.events.push(Event::Calls(site, object)),
        }
    }

    fn cell(&mut self, object: Object, range: Range, is_write: bool) -> Node {
        let Cells { written, read } = &mut self.cells[object];
        let (own, opposite) = if is_write { (written, read) } else { (read, written) };
        let is_new = own.iter().all(|&(known, _)| known != range);
        let range = if is_new && own.len() >= MAX_CELLS { Range::WHOLE } else { range };
        if let Some(&(_, cell)) = own.iter().find(|&&(known, _)| known == range) {
            return cell;
        }
        let cell = self.nodes.push(NodeState::default());
        own.push((range, cell));
        let overlapping =
            opposite.iter().filter(|(other, _)| range.at.overlaps(range.size, other.at, other.size));
        for other in overlapping.map(|&(_, other)| other).collect::<Vec<_>>() {
            if is_write { self.flow(cell, other) } else { self.flow(other, cell) }
        }
        cell
    }

    fn saturate(&mut self, node: Node) {
        self.nodes[node].saturated = true;
        for place in std::mem::replace(&mut self.nodes[node].places, [Place::WORLD].into()) {
            self.escape(place.object);
        }
        self.changed.push_back((node, Place::WORLD));
    }

    fn escape(&mut self, object: Object) {
        if !std::mem::replace(&mut self.objects[object].escaped, true) {
            self.escaping.push(object);
        }
    }

    fn expose_contents(&mut self, object: Object) {
        let Cells { written, read } = std::mem::take(&mut self.cells[object]);
        written.into_iter().for_each(|(_, cell)| self.flow(cell, Node::OUTSIDE));
        read.into_iter().for_each(|(_, cell)| self.add(cell, Place::WORLD));
        if let Origin::Function(symbol) = self.objects[object].origin {
            self.events.push(Event::FunctionEscapes(symbol));
        }
    }
}
