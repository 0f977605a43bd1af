//! Directed graphs, folded to a readable size and laid out from left to right.

use std::collections::{BTreeMap, BTreeSet};

use rust_sugiyama::configure::Config;
use serde::Serialize;

use crate::Line;

/// Lighter nodes than these become one. A set of them has to fit into a word.
const MAX_NODES: usize = 40;
/// The room of a node with its margins, in pixels: along the edges, and across them.
const PITCH: [f64; 2] = [270.0, 60.0];

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Node {
    pub label: String,
    pub detail: String,
    #[serde(flatten)]
    pub at: Option<Line>,
    pub weight: f64,
}

#[derive(Debug, Serialize)]
struct Placed {
    #[serde(flatten)]
    node: Node,
    /// How many were folded into it.
    count: usize,
    x: f64,
    y: f64,
}

#[derive(Debug, Serialize)]
pub struct Graph {
    nodes: Vec<Placed>,
    edges: BTreeSet<(usize, usize)>,
}

impl Graph {
    /// Nodes that differ only in weight are folded into one. Where that would close a cycle, the edge is left out,
    /// as is one that others imply.
    pub fn new(nodes: &[Node], edges: impl Iterator<Item = (usize, usize)>) -> Graph {
        let mut weights = BTreeMap::<_, f64>::new();
        nodes.iter().for_each(|node| {
            *weights.entry((&node.label, &node.detail, &node.at)).or_default() += node.weight
        });
        let mut heaviest = Vec::from_iter(weights);
        heaviest.sort_by(|a, b| b.1.total_cmp(&a.1));
        let kept: BTreeSet<_> = heaviest.into_iter().take(MAX_NODES).map(|(key, _)| key).collect();

        let (mut placed, mut positions) = (Vec::<Placed>::new(), BTreeMap::new());
        let folded = nodes.iter().map(|node| {
            let Node { label, detail, at, weight } = node;
            let key = Some((label, detail, at)).filter(|key| kept.contains(key));
            let position = *positions.entry(key).or_insert_with(|| {
                let others =
                    Node { label: "smaller ones".into(), detail: String::new(), at: None, weight: 0.0 };
                let node = if key.is_some() { Node { weight: 0.0, ..node.clone() } } else { others };
                placed.push(Placed { node, count: 0, x: 0.0, y: 0.0 });
                placed.len() - 1
            });
            placed[position].node.weight += weight;
            placed[position].count += 1;
            position
        });
        let folded: Vec<usize> = folded.collect();
        let edges =
            edges.map(|(from, to)| (folded[from], folded[to])).filter(|(from, to)| from < to).collect();
        let mut graph = Graph { edges: without_implied(&edges, placed.len()), nodes: placed };
        graph.lay_out();
        graph
    }

    fn lay_out(&mut self) {
        let vertices: Vec<_> = (0..self.nodes.len() as u32).map(|at| (at, (PITCH[1], PITCH[0]))).collect();
        let edges: Vec<_> = self.edges.iter().map(|&(from, to)| (from as u32, to as u32)).collect();
        let config = Config { vertex_spacing: 0.0, dummy_size: PITCH[1] / 3.0, ..Config::default() };
        let mut top = 0.0;
        for (part, ..) in rust_sugiyama::from_vertices_and_edges(&vertices, &edges, &config) {
            let least =
                |of: fn(&(f64, f64)) -> f64| part.iter().map(|(_, point)| of(point)).fold(f64::MAX, f64::min);
            let (across, along, first) = (least(|point| -point.0), least(|point| point.1), top);
            for &(at, (y, x)) in &part {
                (self.nodes[at].x, self.nodes[at].y) = ((x - along).round(), (first - y - across).round());
                top = f64::max(top, self.nodes[at].y + PITCH[1]);
            }
        }
    }
}

/// Each edge leads to a later node.
fn without_implied(edges: &BTreeSet<(usize, usize)>, nodes: usize) -> BTreeSet<(usize, usize)> {
    let (mut kept, mut reached) = (BTreeSet::new(), vec![0_u64; nodes]);
    for from in (0..nodes).rev() {
        for &(_, to) in edges.range((from, 0)..(from + 1, 0)) {
            kept.extend((reached[from] >> to & 1 == 0).then_some((from, to)));
            reached[from] |= reached[to] | 1 << to;
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nodes(labels: impl Iterator<Item = usize>) -> Vec<Node> {
        labels
            .map(|label| Node {
                label: label.to_string(),
                detail: String::new(),
                at: None,
                weight: 1.0 + label as f64,
            })
            .collect()
    }

    #[test]
    fn edges_lead_to_the_right_and_nodes_keep_apart() {
        let graph = Graph::new(&nodes(0..7), [(0, 1), (0, 2), (1, 3), (2, 3), (0, 3), (4, 5)].into_iter());
        assert!(
            graph.edges.iter().all(|&(from, to)| graph.nodes[from].x + PITCH[0] <= graph.nodes[to].x),
            "{graph:?}"
        );
        assert!(!graph.edges.contains(&(0, 3)) && graph.edges.len() == 5);
        for (at, one) in graph.nodes.iter().enumerate() {
            assert!(
                graph.nodes[..at].iter().all(|other| other.x != one.x || (other.y - one.y).abs() >= PITCH[1]),
                "{graph:?}"
            );
        }
    }

    #[test]
    fn repetitions_and_light_nodes_are_folded() {
        let rounds = Graph::new(&nodes((0..3000).map(|at| at % 3)), (1..3000).map(|at| (at - 1, at)));
        assert_eq!(Vec::from_iter(rounds.nodes.iter().map(|node| node.count)), [1000; 3]);
        assert_eq!(rounds.edges, [(0, 1), (1, 2)].into());
        let many = Graph::new(&nodes(0..100), [].into_iter());
        assert_eq!((many.nodes.len(), many.nodes[0].count), (MAX_NODES + 1, 100 - MAX_NODES));
    }
}
