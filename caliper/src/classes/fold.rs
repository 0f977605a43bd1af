//! Turns the iterations of a loop into one node for each kind of class.
//!
//! The iterations are laid over each other site by site, and partitioned once. A recurrence becomes a node
//! with the instructions of all iterations. Any other class occurs once per iteration: the largest becomes a
//! node, which may yet turn out to be part of a recurrence of an outer loop, and the rest are only counted.

use std::collections::BTreeMap;

use asterix_ir::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::carried::{Carried, trace};
use super::partition::{Cycle, Partition, partition};
use super::{Count, Edge, Link, Node, ObjectId, Role, Samples, Scope};
use crate::ClassKind;
use crate::listing::{Label, Listing};

pub struct Folding<'a> {
    /// The loop, or `None` for code that runs once.
    pub span: Option<Span>,
    pub threshold: Option<u64>,
    pub listing: &'a mut Listing,
    /// Takes the declaration of a variable out of its class, unless another loop has done so.
    pub claim: &'a mut dyn FnMut(ObjectId) -> Option<Node>,
}

pub struct Folded {
    pub scope: Scope,
    /// The node that now stands for each node of the last sample.
    pub last: Vec<u32>,
}

/// The samples as one graph.
struct Overlay {
    /// Each site's node, with the largest weight that it has in any sample.
    vertices: Vec<Node>,
    edges: Vec<Edge>,
    /// The vertex of each node of each sample.
    vertex: Vec<Vec<u32>>,
}

/// One class, sample by sample.
struct Tally {
    node: Node,
    recurs: bool,
    weights: Vec<Count>,
    alike: Vec<Count>,
    labels: Vec<Option<Label>>,
}

pub fn fold(mut samples: Samples, mut folding: Folding<'_>) -> Folded {
    let overlay = Overlay::of(&samples);
    let (carried, mut traffic) = match folding.span {
        Some(_) => trace(&mut samples, |sample, node| overlay.vertex[sample][node as usize]),
        None => Default::default(),
    };
    let partition = partition(&overlay.vertices, &overlay.edges, &carried, folding.threshold);
    let class = |vertex: u32| partition.class[vertex as usize];
    let mut tallies = tally(&samples, &overlay, &partition, &mut folding);
    add_declarations(&mut tallies, &carried, &partition, &mut folding);

    let closed: Vec<Count> = samples.scopes.iter().map(|scope| scope.closed).collect();
    let mut scope = Scope { closed: samples.sum(&closed), ..Scope::default() };
    scope.inner_work = work_by_line(&samples, &overlay, &partition);
    for tally in tallies {
        let node = tally.finish(&samples, &mut scope.closed, folding.listing);
        scope.nodes.push(node);
    }
    let ends = overlay.edges.iter().map(|e| (e.from, e.to)).chain(carried.iter().map(|e| (e.from, e.to)));
    let mut seen = FxHashSet::default();
    scope.edges = ends
        .map(|(from, to)| Edge { from: class(from), to: class(to), link: Link::Read })
        .filter(|edge| edge.from != edge.to && seen.insert(*edge))
        .collect();
    for (sample, vertex) in samples.scopes.iter().zip(&overlay.vertex) {
        scope.inputs.extend(sample.inputs.iter().map(|&(from, to)| (from, class(vertex[to as usize]))));
    }
    for access in traffic.values_mut().flat_map(|traffic| traffic.reads.iter_mut().chain(&mut traffic.writes))
    {
        access.node = class(access.node);
    }
    scope.traffic = traffic;
    let last = overlay.vertex.last().into_iter().flatten().map(|&vertex| class(vertex)).collect();
    Folded { scope, last }
}

impl Overlay {
    fn of(samples: &Samples) -> Overlay {
        let mut overlay = Overlay { vertices: Vec::new(), edges: Vec::new(), vertex: Vec::new() };
        let (mut by_site, mut seen) = (FxHashMap::default(), FxHashSet::default());
        let mut previous: Option<&Scope> = None;
        for scope in &samples.scopes {
            let vertex: Vec<u32> = scope.nodes.iter().map(|node| overlay.place(node, &mut by_site)).collect();
            let repeats =
                overlay.vertex.last() == Some(&vertex) && previous.is_some_and(|p| p.edges == scope.edges);
            if !repeats {
                let moved =
                    |e: &Edge| Edge { from: vertex[e.from as usize], to: vertex[e.to as usize], ..*e };
                overlay.edges.extend(scope.edges.iter().map(moved).filter(|&edge| seen.insert(edge)));
            }
            overlay.vertex.push(vertex);
            previous = Some(scope);
        }
        overlay
    }

    fn place(&mut self, node: &Node, by_site: &mut FxHashMap<u64, u32>) -> u32 {
        let index = *by_site.entry(node.site).or_insert_with(|| {
            self.vertices.push(node.clone());
            self.vertices.len() as u32 - 1
        });
        let vertex = &mut self.vertices[index as usize];
        if node.weight > vertex.weight {
            *vertex = node.clone();
        }
        index
    }
}

fn tally(
    samples: &Samples,
    overlay: &Overlay,
    partition: &Partition,
    folding: &mut Folding<'_>,
) -> Vec<Tally> {
    let count = samples.scopes.len();
    let mut tallies: Vec<Tally> = Vec::new();
    for (index, vertex) in overlay.vertices.iter().enumerate() {
        let class = partition.class[index] as usize;
        if class == tallies.len() {
            let recurs = matches!(partition.cycle[index], Cycle::Recurrence(_));
            let mut node = Node { work: 0.0, prefix: partition.prefix[class], ..vertex.clone() };
            if recurs || !matches!(node.role, Role::Class(_)) {
                node.role = Role::Class(match folding.span {
                    _ if recurs => ClassKind::Recurrence,
                    Some(_) => ClassKind::Iteration,
                    None => ClassKind::Straight,
                });
                (node.span, node.variable) = (folding.span.unwrap_or(node.span), None);
            }
            let (weights, alike) = (vec![0.0; count], vec![0.0; count]);
            tallies.push(Tally { node, recurs, weights, alike, labels: vec![None; count] });
        }
    }
    for (sample, scope) in samples.scopes.iter().enumerate() {
        for (node, &vertex) in scope.nodes.iter().zip(&overlay.vertex[sample]) {
            if partition.cycle[vertex as usize] == Cycle::Counter {
                folding.listing.hide(node.label);
            } else {
                tallies[partition.class[vertex as usize] as usize].add(sample, node, folding.listing);
            }
        }
    }
    tallies
}

/// A recurrence takes the declaration of its variable, and the first iteration that of the counter.
fn add_declarations(
    tallies: &mut [Tally],
    carried: &[Carried],
    partition: &Partition,
    folding: &mut Folding<'_>,
) {
    for edge in carried {
        let (from, to) = (edge.from as usize, edge.to as usize);
        if partition.cycle[to] == Cycle::None || partition.cycle[from] != partition.cycle[to] {
            continue;
        }
        let tally = &mut tallies[partition.class[to] as usize];
        if tally.recurs && tally.node.variable.is_none() {
            tally.node.variable = edge.text.clone();
        }
        if let Some(declaration) = edge.variable.and_then(&mut *folding.claim) {
            tally.add(0, &declaration, folding.listing);
        }
    }
}

fn work_by_line(samples: &Samples, overlay: &Overlay, partition: &Partition) -> Vec<(Span, Count)> {
    let mut lines: BTreeMap<Span, Vec<Count>> = BTreeMap::new();
    for (sample, scope) in samples.scopes.iter().enumerate() {
        let own = scope.nodes.iter().zip(&overlay.vertex[sample]).filter_map(|(node, &vertex)| {
            let counts = node.work > 0.0 && partition.cycle[vertex as usize] != Cycle::Counter;
            counts.then_some((Span { column: 0, ..node.span }, node.work))
        });
        for (line, work) in own.chain(scope.inner_work.iter().copied()) {
            lines.entry(line).or_insert_with(|| vec![0.0; samples.scopes.len()])[sample] += work;
        }
    }
    lines.into_iter().map(|(line, work)| (line, samples.sum(&work))).collect()
}

impl Tally {
    fn add(&mut self, sample: usize, node: &Node, listing: &mut Listing) {
        self.weights[sample] += node.weight;
        self.alike[sample] += node.alike;
        self.labels[sample] = listing.merge(self.labels[sample], node.label);
    }

    fn finish(mut self, samples: &Samples, closed: &mut Count, listing: &mut Listing) -> Node {
        if self.recurs {
            *closed += samples.sum(&self.alike);
            let label = self.labels.into_iter().fold(None, |all, label| listing.merge(all, label));
            return Node { weight: samples.sum(&self.weights), alike: 0.0, label, ..self.node };
        }
        let mut largest = 0;
        for (sample, &weight) in self.weights.iter().enumerate() {
            self.alike[sample] += weight.min(1.0);
            largest = if weight > self.weights[largest] { sample } else { largest };
        }
        let alike = (samples.sum(&self.alike) - 1.0).max(0.0);
        Node { weight: self.weights[largest], alike, label: self.labels[largest], ..self.node }
    }
}
