//! The report's two graphs.

use std::collections::BTreeMap;

use asterix_aide::{Graph, Line, Node, Place};
use asterix_ir::Module;
use asterix_profile::tasks::Tasks;

use super::line;
use crate::forecasts::describe;
use crate::profiles::{amount, node_name};

/// More of the largest classes would only be folded.
const CLASSES: usize = 24;

/// Each class hangs from the innermost loop around it that has one too, or else from the program.
pub fn classes(module: &Module, estimate: &asterix_caliper::Estimate, places: &[Place]) -> Graph {
    let mut classes = Vec::from_iter(estimate.classes.iter().take(CLASSES));
    classes.sort_by_key(|class| (class.span, class.kind));
    let mut nodes = vec![Node { label: "the program".into(), detail: String::new(), at: None, weight: 0.0 }];
    let (mut edges, mut firsts) = (Vec::new(), BTreeMap::new());
    for class in classes {
        let at = line(module, class.span);
        let around = places.iter().filter(|place| {
            place.at.file == at.file && place.at.line < at.line && at.line <= place.last_line
        });
        edges.push((around.rev().find_map(|place| firsts.get(&place.at).copied()).unwrap_or(0), nodes.len()));
        firsts.entry(at.clone()).or_insert(nodes.len());
        let several =
            if class.count > 1 { format!("{} of them", amount(class.count as f64)) } else { String::new() };
        let label = format!("{}: {}", at.line, describe(class).replace('`', ""));
        nodes.push(Node { label, detail: several, at: Some(at), weight: class.instructions as f64 });
    }
    Graph::new(&nodes, edges.into_iter())
}

pub fn tasks(found: &Tasks) -> Option<Graph> {
    let graph = found.graph.as_ref()?;
    let nodes = graph.nodes.iter().map(|node| {
        let task = node.task.map(|at| &found.tasks[at]);
        let caller = node.called_from.as_ref().map(|line| format!("from line {}", line.line));
        let details = Vec::from_iter(task.and_then(|task| task.kernel.clone()).into_iter().chain(caller));
        Node {
            label: node_name(node, &found.tasks),
            detail: details.join(", "),
            at: task.map(|task| Line { file: task.line.file.clone(), line: task.line.line }),
            weight: node.work as f64,
        }
    });
    Some(Graph::new(&Vec::from_iter(nodes), graph.edges.iter().map(|edge| (edge.from, edge.to))))
}
