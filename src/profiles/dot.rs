//! Graphs for Graphviz.

use asterix_profile::tasks::{ControlGraph, Graph, Node, NodeKind, Task};
use petgraph::dot::Dot;
use petgraph::graph::{DiGraph, NodeIndex};

use super::amount;

fn dot(nodes: impl Iterator<Item = String>, edges: impl Iterator<Item = (usize, usize, String)>) -> String {
    let mut graph = DiGraph::<String, String>::new();
    nodes.for_each(|label| _ = graph.add_node(label));
    edges.for_each(|(from, to, label)| _ = graph.add_edge(NodeIndex::new(from), NodeIndex::new(to), label));
    Dot::new(&graph).to_string()
}

pub fn node_name(node: &Node, tasks: &[Task]) -> String {
    match (node.task.map(|at| &tasks[at]), node.kind) {
        (Some(task), _) => format!("{}:{}", task.function, task.line.line),
        (None, NodeKind::Rest) => "later iterations".to_owned(),
        (None, _) => "glue".to_owned(),
    }
}

pub fn tasks_dot(graph: &Graph, tasks: &[Task]) -> String {
    let nodes = graph.nodes.iter().map(|node| match (node.task, &node.called_from) {
        (Some(_), Some(caller)) => format!("{}, from line {}", node_name(node, tasks), caller.line),
        _ => node_name(node, tasks),
    });
    let label =
        |bytes: u64| if bytes == 0 { String::new() } else { format!("{} bytes", amount(bytes as f64)) };
    dot(nodes, graph.edges.iter().map(|edge| (edge.from, edge.to, label(edge.bytes))))
}

pub fn control_dot(graph: &ControlGraph) -> String {
    let nodes =
        graph.nodes.iter().map(|node| format!("{}:{}, {} times", node.function, node.line.line, node.count));
    let label = |probability: Option<f64>| {
        probability.map_or("call".to_owned(), |probability| format!("{probability:.3}"))
    };
    dot(nodes, graph.edges.iter().map(|edge| (edge.from, edge.to, label(edge.probability))))
}
