//! The effects of whole functions, callees first.
//!
//! The call graph has one more node, for all that runs outside the module: it is called by whatever
//! synchronizes or calls foreign code, and it calls every function that has escaped.

use asterix_ir::{Def, Function, Module, Op, SymbolId, SymbolKind, Value};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::objects::{Object, Origin};
use super::{Address, BarrierKind, Effects, Memory, ObjectSet};

/// One function, or the outside.
#[derive(Default)]
struct Caller {
    symbol: Option<SymbolId>,
    effects: Effects,
    runs_outside: bool,
    reads_outside: bool,
    may_exit: bool,
}

pub(super) fn summarize(memory: &mut Memory, module: &Module) {
    let mut graph: DiGraph<Caller, ()> = DiGraph::new();
    let outside = graph.add_node(Caller::default());
    let nodes: FxHashMap<SymbolId, NodeIndex> =
        module.functions.keys().map(|&symbol| (symbol, graph.add_node(Caller::default()))).collect();
    for (&symbol, func) in &module.functions {
        let (caller, callees) = scan(memory, module, symbol, func);
        let targets =
            callees.iter().map(|callee| nodes[callee]).chain(caller.runs_outside.then_some(outside));
        graph.extend_with_edges(targets.map(|target| (nodes[&symbol], target)));
        graph[nodes[&symbol]] = caller;
    }
    for info in memory.objects.values().filter(|info| info.escaped) {
        if let Origin::Function(symbol) = info.origin {
            graph.extend_with_edges(nodes.get(&symbol).map(|&callback| (outside, callback)));
        }
    }
    for group in kosaraju_scc(&graph) {
        close_group(memory, &mut graph, &group, outside);
    }

    memory.outside =
        shared_objects(memory, module, &graph[outside].effects, graph.neighbors(outside).count() > 0);
    // A `longjmp` may resume any function that has called `setjmp`.
    let may_resume = module.functions.values().any(|func| func.returns_twice);
    memory.read_on_exit = if may_resume { ObjectSet::anything() } else { memory.outside.clone() };
    for caller in graph.node_weights_mut() {
        if caller.runs_outside || caller.reads_outside {
            caller.effects.reads.union_with(&memory.outside);
        }
        if caller.runs_outside {
            caller.effects.writes.union_with(&memory.outside);
        }
        if caller.may_exit {
            caller.effects.reads.union_with(&memory.read_on_exit);
            memory.exiting.extend(caller.symbol);
        }
        memory.summaries.extend(caller.symbol.map(|symbol| (symbol, std::mem::take(&mut caller.effects))));
    }
}

/// What a function does by itself, and what it calls.
fn scan(memory: &Memory, module: &Module, symbol: SymbolId, func: &Function) -> (Caller, Vec<SymbolId>) {
    let view = memory.view(symbol);
    let mut caller = Caller { symbol: Some(symbol), ..Caller::default() };
    let mut callees = Vec::new();
    func.walk(func.body, &mut |inst| {
        let mut footprint = view.footprint(func, inst);
        footprint.reads.retain(|&address| !is_in_own_frame(func, address));
        footprint.writes.retain(|&address| !is_in_own_frame(func, address));
        caller.effects.union_with(&view.own_effects(func, &footprint));
        caller.runs_outside |= footprint.runs_outside;
        caller.reads_outside |= footprint.reads_outside;
        caller.may_exit |= footprint.may_exit;
        callees.extend(footprint.callees);
    });
    func.walk_uses(func.body, &mut |value| {
        if let Def::Symbol(used) = func.def(value)
            && module.symbols[used].kind == SymbolKind::ThreadLocal
        {
            caller.effects.raise(BarrierKind::ThreadLocal, Some(used));
        }
    });
    callees.sort();
    callees.dedup();
    (caller, callees)
}

fn is_in_own_frame(func: &Function, address: Value) -> bool {
    let base = func.producer(Address::of(func, address).base);
    base.is_some_and(|inst| matches!(inst.op, Op::Local { .. } | Op::DynamicLocal { .. } | Op::Alloca))
}

/// Gives functions that call each other the effects of them all and of their callees.
fn close_group(
    memory: &mut Memory,
    graph: &mut DiGraph<Caller, ()>,
    group: &[NodeIndex],
    outside: NodeIndex,
) {
    let (mut effects, mut runs_outside, mut may_exit) = (Effects::default(), false, false);
    let mut reads_outside = false;
    for node in group.iter().flat_map(|&member| std::iter::once(member).chain(graph.neighbors(member))) {
        // Its objects are added at the end, and the barrier that leads there says enough.
        if node != outside {
            effects.union_with(&graph[node].effects);
            runs_outside |= graph[node].runs_outside;
            reads_outside |= graph[node].reads_outside;
            may_exit |= graph[node].may_exit;
        }
    }
    // For a caller outside the group, its frames come and go within the call.
    let members: FxHashSet<SymbolId> = group.iter().filter_map(|&member| graph[member].symbol).collect();
    if !group.contains(&outside) {
        let outlives_call = |object: Object| !matches!(memory.objects[object].origin, Origin::Frame(owner) if members.contains(&owner));
        let whole = effects.clone();
        effects.reads.retain(outlives_call);
        effects.writes.retain(outlives_call);
        if group.len() > 1 || graph.contains_edge(group[0], group[0]) {
            memory
                .recursions
                .extend(members.iter().map(|&member| (member, (group[0].index(), whole.clone()))));
        }
    }
    for &member in group {
        graph[member] = Caller {
            symbol: graph[member].symbol,
            effects: effects.clone(),
            runs_outside,
            reads_outside,
            may_exit,
        };
    }
}

/// Every thread but the first runs an escaped function, so memory that threads share is touched by one,
/// or is a local of one that has published its address.
fn shared_objects(memory: &Memory, module: &Module, callbacks: &Effects, has_callbacks: bool) -> ObjectSet {
    let main = module.find("main");
    let published = memory.objects.iter().filter(|(_, info)| {
        has_callbacks && info.stored && matches!(info.origin, Origin::Frame(owner) if Some(owner) != main)
    });
    let members = published.map(|(object, _)| object).chain([Object::WORLD, Object::ERRNO]);
    let mut shared = ObjectSet::of(members, &memory.objects);
    shared.union_with(&callbacks.reads);
    shared.union_with(&callbacks.writes);
    shared
}
