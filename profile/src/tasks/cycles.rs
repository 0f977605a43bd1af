//! Finds the cycles of a control graph from the innermost out, making one node of each.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::dijkstra;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{DfsEvent, depth_first_search};

use super::markov::Markov;
use crate::program::BlockId;

pub(super) struct Cycle {
    pub header: BlockId,
    pub contents: Contents,
    /// How often control came back to the header.
    pub revolutions: u64,
    /// Of the likeliest way around.
    pub probability: f64,
}

#[derive(Default)]
pub(super) struct Contents {
    /// Those that are in no inner cycle.
    pub blocks: Vec<BlockId>,
    pub cycles: Vec<Cycle>,
}

pub(super) fn localize(mut graph: Markov) -> Contents {
    let edges = graph.nodes.iter().flat_map(|(&id, node)| node.next.keys().map(move |&next| (id, next)));
    let mut plain: DiGraphMap<BlockId, ()> = edges.collect();
    plain.add_node(graph.entry);
    // The times at which a search enters and leaves each node tell which lie below which.
    let (mut times, mut headers) = (BTreeMap::new(), BTreeSet::new());
    depth_first_search(&plain, [graph.entry], |event| match event {
        DfsEvent::Discover(id, time) => drop(times.insert(id, time.0..time.0)),
        DfsEvent::Finish(id, time) => drop(times.entry(id).and_modify(|times| times.end = time.0)),
        DfsEvent::BackEdge(_, header) => drop(headers.insert((times[&header].start, header))),
        _ => {}
    });
    let mut found: BTreeMap<BlockId, Cycle> = BTreeMap::new();
    for &(_, header) in headers.iter().rev() {
        let (mut members, mut pending) = (BTreeSet::new(), vec![header]);
        while let Some(id) = pending.pop() {
            if times[&header].contains(&times[&id].start) && members.insert(id) {
                pending.extend(&graph.nodes[&id].previous);
            }
        }
        let back = members.iter().filter_map(|id| graph.nodes[id].next.get(&header));
        let (revolutions, probability) =
            (back.fold(0, |sum: u64, &count| sum.saturating_add(count)), likeliest(&graph, header, &members));
        let contents = take(&mut graph, &mut found, &members);
        members.iter().filter(|&&id| id != header).for_each(|&id| graph.absorb(header, id));
        graph.node(header).next.remove(&header);
        graph.node(header).previous.remove(&header);
        found.insert(header, Cycle { header, contents, revolutions, probability });
    }
    let all = graph.nodes.keys().copied().collect();
    take(&mut graph, &mut found, &all)
}

fn take(graph: &mut Markov, found: &mut BTreeMap<BlockId, Cycle>, members: &BTreeSet<BlockId>) -> Contents {
    let blocks = members.iter().flat_map(|&id| std::mem::take(&mut graph.node(id).blocks)).collect();
    Contents { blocks, cycles: members.iter().filter_map(|id| found.remove(id)).collect() }
}

/// The shortest path, where an edge is as long as the negated logarithm of its probability.
fn likeliest(graph: &Markov, header: BlockId, members: &BTreeSet<BlockId>) -> f64 {
    let mut within = DiGraphMap::<_, f64>::new();
    for &from in members {
        for &to in graph.nodes[&from].next.keys().filter(|to| members.contains(to)) {
            within.add_edge(
                Some(from),
                Some(to).filter(|&to| to != header),
                -graph.probability(from, to).ln(),
            );
        }
    }
    dijkstra(&within, Some(header), Some(None), |(.., &length)| length)
        .get(&None)
        .map_or(0.0, |length| (-length).exp())
}
