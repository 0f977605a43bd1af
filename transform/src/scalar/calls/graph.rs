//! Who calls whom directly.

use std::collections::BTreeMap;

use asterix_ir::{Def, Function, InstId, Linkage, Module, Op, SymbolId, Value};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::scalar::unused::roots;

pub struct CallGraph {
    /// For each defined function, the callers and their calls that fit its signature.
    calls: BTreeMap<SymbolId, Vec<(SymbolId, InstId)>>,
    /// Symbols that are also reached in other ways, or from code that must stay as it is.
    open: FxHashSet<SymbolId>,
}

/// The functions in an order for inlining.
pub struct Layers {
    /// Each function calls only into earlier layers, or into its own cycle.
    pub layers: Vec<Vec<SymbolId>>,
    pub recursive: FxHashSet<SymbolId>,
}

/// Whether a call passes and expects just what the function takes and gives.
pub fn fits(caller: &Function, call: InstId, callee: &Function) -> bool {
    matches!(&caller[call].op, Op::Call(signature)
        if signature.params == callee.signature.params && signature.results == callee.signature.results)
}

impl CallGraph {
    pub fn new(module: &Module) -> CallGraph {
        let mut graph = CallGraph {
            calls: module.functions.keys().map(|&symbol| (symbol, Vec::new())).collect(),
            open: roots(module).into_iter().collect(),
        };
        graph.open.extend(module.data.values().flat_map(|data| &data.relocations).map(|entry| entry.symbol));
        for (&symbol, func) in &module.functions {
            if module.symbols[symbol].linkage != Linkage::Internal
                || func.returns_twice
                || func.signature.variadic.is_some()
            {
                graph.open.insert(symbol);
            }
            graph.scan(module, symbol, func);
        }
        graph
    }

    fn scan(&mut self, module: &Module, caller: SymbolId, func: &Function) {
        for region in func.regions_in(func.body) {
            for &inst in &func[region].insts {
                let callee = func.callee(inst).filter(|&callee| {
                    !func.returns_twice
                        && module.final_body(callee).is_some_and(|body| fits(func, inst, body))
                });
                if let Some(callee) = callee {
                    self.calls.entry(callee).or_default().push((caller, inst));
                }
                self.expose(func, &func[inst].args[usize::from(callee.is_some())..]);
            }
            self.expose(func, &func[region].exit.args);
        }
    }

    fn expose(&mut self, func: &Function, values: &[Value]) {
        for &value in values {
            if let Def::Symbol(symbol) = func.def(value) {
                self.open.insert(symbol);
            }
        }
    }

    /// All the calls of a function, if it can be reached in no other way.
    pub fn all_calls(&self, callee: SymbolId) -> Option<&[(SymbolId, InstId)]> {
        self.calls.get(&callee).filter(|_| !self.open.contains(&callee)).map(Vec::as_slice)
    }

    pub fn layers(&self) -> Layers {
        let mut graph = DiGraph::new();
        let nodes: FxHashMap<_, _> =
            self.calls.keys().map(|&symbol| (symbol, graph.add_node(symbol))).collect();
        for (callee, calls) in &self.calls {
            for (caller, _) in calls {
                graph.add_edge(nodes[caller], nodes[callee], ());
            }
        }
        let mut order = Layers { layers: Vec::new(), recursive: FxHashSet::default() };
        let mut heights = FxHashMap::default();
        // Components come callees first, so a callee without a height is in this one.
        for component in kosaraju_scc(&graph) {
            let callees = || component.iter().flat_map(|&node| graph.neighbors(node));
            let height = callees().filter_map(|node| heights.get(&node)).max().map_or(0, |height| height + 1);
            let symbols = component.iter().map(|&node| graph[node]);
            if callees().any(|node| !heights.contains_key(&node)) {
                order.recursive.extend(symbols.clone());
            }
            order.layers.resize(order.layers.len().max(height + 1), Vec::new());
            order.layers[height].extend(symbols);
            heights.extend(component.iter().map(|&node| (node, height)));
        }
        order
    }
}
