//! Who may call whom.

use std::collections::BTreeSet;

use asterix_ir::{Linkage, Module, Op, SymbolId};
use petgraph::Direction;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::direct::address_taken;

/// A program that uses one of these may run on a stack with no room for the frames of forks.
const STACK_SETTERS: [&str; 4] =
    ["pthread_attr_setstacksize", "pthread_attr_setstack", "makecontext", "sigaltstack"];

pub(super) struct Calls {
    /// One more node stands for all calls through pointers.
    graph: DiGraph<Option<SymbolId>, ()>,
    nodes: FxHashMap<SymbolId, NodeIndex>,
    /// On a cycle of direct calls.
    pub recursive: BTreeSet<SymbolId>,
    /// On a cycle with something else, calls through pointers included.
    entangled: BTreeSet<SymbolId>,
    pub has_small_stacks: bool,
}

impl Calls {
    pub fn of(module: &Module) -> Calls {
        let mut graph = DiGraph::new();
        let nodes: FxHashMap<_, _> =
            module.functions.keys().map(|&id| (id, graph.add_node(Some(id)))).collect();
        let pointer = graph.add_node(None);
        for (id, func) in &module.functions {
            let calls =
                func.insts_in(func.body).into_iter().filter(|&inst| matches!(func[inst].op, Op::Call(_)));
            let callees: BTreeSet<NodeIndex> = calls
                .filter_map(|call| {
                    func.callee(call).map_or(Some(pointer), |callee| nodes.get(&callee).copied())
                })
                .collect();
            graph.extend_with_edges(callees.into_iter().map(|callee| (nodes[id], callee)));
        }
        let on_cycles = |graph: &DiGraph<Option<SymbolId>, ()>| -> BTreeSet<SymbolId> {
            kosaraju_scc(graph)
                .into_iter()
                .filter(|cycle| cycle.len() > 1)
                .flatten()
                .filter_map(|node| graph[node])
                .collect()
        };
        let mut recursive = on_cycles(&graph);
        recursive
            .extend(nodes.iter().filter(|&(_, &node)| graph.contains_edge(node, node)).map(|(&id, _)| id));
        graph.extend_with_edges(
            address_taken(module).iter().filter_map(|id| Some((pointer, *nodes.get(id)?))),
        );
        let has_small_stacks = STACK_SETTERS.iter().any(|name| module.find(name).is_some());
        Calls { entangled: on_cycles(&graph), graph, nodes, recursive, has_small_stacks }
    }

    /// Whether the function may come back to itself through another.
    pub fn is_reentered(&self, id: SymbolId) -> bool {
        self.entangled.contains(&id)
    }

    pub fn callers(&self, id: SymbolId) -> impl Iterator<Item = SymbolId> {
        self.graph
            .neighbors_directed(self.nodes[&id], Direction::Incoming)
            .filter_map(|node| self.graph[node])
    }

    /// Whether it has no callers but those.
    pub fn is_closed(&self, module: &Module, id: SymbolId) -> bool {
        let mut callers = self.graph.neighbors_directed(self.nodes[&id], Direction::Incoming);
        module.symbols[id].linkage == Linkage::Internal && callers.all(|node| self.graph[node].is_some())
    }
}
