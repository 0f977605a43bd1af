//! Dependence classes. A [`Scope`] gathers the instructions of one iteration (or of `main`) as a graph;
//! when a loop ends, [`fold`] sorts the scopes of its iterations into classes, and each kind of class becomes
//! one node of the scope around the loop. So no graph is ever larger than the code that it stands for.

mod carried;
mod fold;
mod footprint;
mod partition;
mod samples;

use std::collections::BTreeMap;

use asterix_ir::{Name, Span};

pub use fold::{Folding, fold};
pub use footprint::Footprint;
pub use samples::Samples;

use crate::ClassKind;
use crate::listing::Label;

/// A number of instructions or classes. A float cannot overflow, and is exact up to 2^53.
pub type Count = f64;

/// An instruction together with the calls that led to it: the same in every iteration.
pub type Site = u64;

/// A variable or allocation at depth 0; at depth 1, what the unknown pointers in it point to; and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId {
    pub index: u32,
    pub depth: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeRef {
    pub scope: u32,
    pub index: u32,
}

/// An instruction, or a class of an inner loop.
#[derive(Clone, Debug)]
pub struct Node {
    pub site: Site,
    pub span: Span,
    pub role: Role,
    /// What it adds to the serial count. An inner loop's work is in [`Scope::inner_work`].
    pub work: Count,
    /// What it adds to its class.
    pub weight: Count,
    /// The instructions that a threshold left outside the class, but that must run before it.
    pub prefix: Count,
    /// The classes of other iterations that are like this one, and no larger.
    pub alike: Count,
    /// What a recurrence carries.
    pub variable: Option<Name>,
    pub label: Option<Label>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Instruction,
    /// `x = x + step`, which is loop control if the step does not vary.
    Step,
    Class(ClassKind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    /// Within a statement.
    Operand,
    /// From a declaration to an assignment.
    Declares,
    /// Through a variable or other memory.
    Read,
    /// To a recurrence, from what last set the variable that it carries.
    Resumes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
    pub link: Link,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub site: Site,
    pub node: u32,
    pub bytes: Footprint,
    /// The access is to the whole of a scalar variable.
    pub scalar: bool,
    /// The predicate of a write that may not happen.
    pub guard: Option<u32>,
    pub text: Option<Name>,
}

#[derive(Debug, Default)]
pub struct Traffic {
    /// Reads of what the scope may not have written itself.
    pub reads: Vec<Access>,
    /// Writes that may still be visible, oldest first.
    pub writes: Vec<Access>,
}

#[derive(Debug, Default)]
pub struct Scope {
    pub id: u32,
    /// Whether this is an iteration other than the first.
    pub repeats: bool,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// Uses of values that an enclosing scope computed.
    pub inputs: Vec<(NodeRef, u32)>,
    pub traffic: BTreeMap<ObjectId, Traffic>,
    /// The instructions of inner loops, by line.
    pub inner_work: Vec<(Span, Count)>,
    /// Classes of inner loops that no node stands for.
    pub closed: Count,
}

/// How many accesses of an object a read looks back over. It keeps long straight-line code linear.
const LOOK_BACK: usize = 256;

impl Node {
    pub fn new(site: Site, span: Span, role: Role, work: Count) -> Node {
        Node { site, span, role, work, weight: work, prefix: 0.0, alike: 0.0, variable: None, label: None }
    }
}

impl Scope {
    pub fn add(&mut self, node: Node) -> NodeRef {
        self.nodes.push(node);
        NodeRef { scope: self.id, index: self.nodes.len() as u32 - 1 }
    }

    pub fn link(&mut self, from: NodeRef, to: u32, link: Link) {
        if from.scope == self.id {
            self.edges.push(Edge { from: from.index, to, link });
        } else {
            self.inputs.push((from, to));
        }
    }

    /// Links a read to the writes that it may see. `holds` tells whether a predicate is in force.
    pub fn read(&mut self, object: ObjectId, read: Access, link: Link, holds: impl Fn(u32) -> bool) {
        let traffic = self.traffic.entry(object).or_default();
        for write in traffic.writes.iter().rev().take(LOOK_BACK) {
            if write.bytes.overlaps(read.bytes) {
                self.edges.push(Edge { from: write.node, to: read.node, link });
                if write.bytes.covers(read.bytes) && write.guard.is_none_or(&holds) {
                    return;
                }
            }
        }
        let same_operand = |earlier: &&Access| read.scalar && earlier.scalar;
        let is_instruction = |node: u32| !matches!(self.nodes[node as usize].role, Role::Class(_));
        match traffic.reads.first().filter(same_operand) {
            Some(first) if is_instruction(first.node) && is_instruction(read.node) => {
                self.edges.push(Edge { from: first.node, to: read.node, link: Link::Read });
            }
            _ => traffic.reads.push(read),
        }
    }

    /// Records a write. `outer` is the predicate around that of the write: when both arms of a conditional
    /// write the same place, they cover it under that one.
    pub fn write(&mut self, object: ObjectId, write: Access, outer: Option<u32>) {
        let writes = &mut self.traffic.entry(object).or_default().writes;
        if write.guard.is_none() && writes.len() <= LOOK_BACK {
            writes.retain(|earlier| !write.bytes.covers(earlier.bytes));
        }
        let other_arm = write.guard.map(|guard| guard ^ 1);
        if let Some(twin) =
            writes.iter_mut().rev().take(LOOK_BACK).find(|earlier| {
                other_arm.is_some() && earlier.guard == other_arm && earlier.bytes == write.bytes
            })
        {
            twin.guard = outer;
        }
        writes.push(write);
    }

    /// Takes in the classes of an inner loop. Returns the index of the first.
    pub fn absorb(&mut self, inner: Scope, guard: Option<u32>, holds: impl Fn(u32) -> bool) -> u32 {
        let base = self.nodes.len() as u32;
        self.nodes.extend(inner.nodes);
        self.edges.extend(inner.edges.iter().map(|e| Edge { from: e.from + base, to: e.to + base, ..*e }));
        for (from, to) in inner.inputs {
            self.link(from, to + base, Link::Read);
        }
        for (object, traffic) in inner.traffic {
            for read in traffic.reads {
                let resumes = traffic.writes.iter().any(|write| write.node == read.node);
                let link = if resumes { Link::Resumes } else { Link::Read };
                self.read(object, Access { node: read.node + base, ..read }, link, &holds);
            }
            // The writes of a loop are interleaved, so none of them hides another.
            let writes = &mut self.traffic.entry(object).or_default().writes;
            if guard.is_none() && writes.len() <= LOOK_BACK {
                let hides = |new: &Access, old: &Access| new.guard.is_none() && new.bytes.covers(old.bytes);
                writes.retain(|old| !traffic.writes.iter().any(|new| hides(new, old)));
            }
            writes.extend(traffic.writes.into_iter().map(|write| Access {
                node: write.node + base,
                guard: write.guard.or(guard),
                ..write
            }));
        }
        self.inner_work.extend(inner.inner_work);
        self.closed += inner.closed;
        base
    }
}
