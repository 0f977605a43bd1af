//! The functions of the program and its libraries, and what a call of each amounts to.

use std::collections::{BTreeMap, BTreeSet};

use asterix_ir::{Def, Function, InstId, Module, Op, RegionId, SymbolId, SymbolKind, Target};
use asterix_profile::program::{self, FunctionId, Position, Program};
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

/// In operations.
const LIBRARY_CALL: u32 = 20;
const MAX_WORK: f64 = 1e6;

pub(super) struct Callees {
    pub ids: BTreeMap<SymbolId, FunctionId>,
    pub address_taken: BTreeSet<SymbolId>,
    defined: BTreeSet<SymbolId>,
    /// Those without loops or recursion, with the operations of a call. They are no scopes of their own.
    straight: BTreeMap<SymbolId, f64>,
    /// Those that may end the program or jump away.
    leaving: BTreeSet<SymbolId>,
}

impl Callees {
    pub fn of(module: &Module, program: &mut Program) -> Callees {
        let (mut graph, mut address_taken) = (DiGraphMap::<SymbolId, ()>::new(), BTreeSet::new());
        address_taken
            .extend(module.data.values().flat_map(|data| &data.relocations).map(|field| field.symbol));
        for (&id, func) in &module.functions {
            graph.add_node(id);
            let exits =
                func.regions_in(func.body).into_iter().flat_map(|region| func[region].exit.args.clone());
            let mut values: Vec<_> = exits.collect();
            func.walk(func.body, &mut |inst| {
                func.callee(inst).into_iter().for_each(|callee| _ = graph.add_edge(id, callee, ()));
                values.extend(&func[inst].args[usize::from(func.callee(inst).is_some())..]);
            });
            address_taken.extend(
                values
                    .into_iter()
                    .filter_map(|value| if let Def::Symbol(id) = func.def(value) { Some(id) } else { None }),
            );
        }
        address_taken.retain(|&id| module.symbols[id].kind == SymbolKind::Function);
        let all: BTreeSet<SymbolId> = graph.nodes().chain(address_taken.iter().copied()).collect();
        program.functions.extend(all.iter().map(|id| program::Function {
            name: module.symbols[*id].source_name().to_owned(),
            position: module.functions.get(id).map_or(Position::default(), |func| super::position(func.span)),
            entry: None,
        }));
        let mut callees = Callees {
            ids: all.into_iter().zip((0..).map(FunctionId)).collect(),
            address_taken,
            defined: module.functions.keys().copied().collect(),
            straight: BTreeMap::new(),
            leaving: BTreeSet::new(),
        };
        kosaraju_scc(&graph).iter().for_each(|group| callees.sum_up(module, group));
        callees
    }

    /// Functions that call each other, after all others that they call.
    fn sum_up(&mut self, module: &Module, group: &[SymbolId]) {
        let bodies = || group.iter().filter_map(|id| module.functions.get(id));
        let leaves = |func: &Function| {
            let calls = |region: RegionId| {
                func[region].insts.iter().copied().filter(|&inst| matches!(func[inst].op, Op::Call(_)))
            };
            func.regions_in(func.body).into_iter().any(|region| {
                calls(region)
                    .any(|call| func[region].exit.target == Target::Unreachable || self.may_leave(func, call))
            })
        };
        if bodies().any(leaves) {
            self.leaving.extend(group);
        }
        if let (&[id], Some(func)) = (group, bodies().next()) {
            let is_straight = |&inst: &InstId| match func[inst].op {
                Op::Call(_) => func.callee(inst).is_some_and(|callee| !self.is_scope(callee)),
                ref op => op.loop_tag().is_none() && *op != Op::Graph,
            };
            if func.insts_in(func.body).iter().all(is_straight) {
                self.straight.insert(id, self.work(func, func.body).into());
            }
        }
    }

    pub fn is_defined(&self, symbol: SymbolId) -> bool {
        self.defined.contains(&symbol)
    }

    pub fn is_scope(&self, symbol: SymbolId) -> bool {
        self.is_defined(symbol) && !self.straight.contains_key(&symbol)
    }

    /// Whether the call may return less or more often than it is made.
    pub fn may_leave(&self, func: &Function, call: InstId) -> bool {
        func.returns_twice || func.callee(call).is_none_or(|callee| self.leaving.contains(&callee))
    }

    /// The operations of an instruction, without its regions and the program's functions.
    pub fn own_work(&self, func: &Function, inst: InstId) -> u32 {
        match func[inst].op {
            Op::Local { .. } | Op::Offset { .. } | Op::Block | Op::Graph | Op::Loop(_) => 0,
            Op::Call(_) if func.callee(inst).is_some_and(|callee| !self.is_defined(callee)) => LIBRARY_CALL,
            Op::Copy | Op::Fill => func
                .const_int(func[inst].args[2])
                .map_or(LIBRARY_CALL, |bytes| 1 + (bytes / 32).clamp(0, 1 << 20) as u32),
            _ => 1,
        }
    }

    /// Of an average run, but for accesses and inner scopes, which the recorder counts as they come.
    pub fn work(&self, func: &Function, region: RegionId) -> u32 {
        let work = |&inst: &InstId| match func[inst].op {
            Op::Load(_) | Op::Store(_) | Op::Copy | Op::Fill | Op::Loop(_) | Op::For { .. } => 0.0,
            _ => {
                let (arms, callee) =
                    (&func[inst].regions, func.callee(inst).and_then(|callee| self.straight.get(&callee)));
                let within = arms.iter().map(|&arm| f64::from(self.work(func, arm)) / arms.len() as f64);
                f64::from(self.own_work(func, inst)) + within.chain(callee.copied()).sum::<f64>()
            }
        };
        func[region].insts.iter().map(work).sum::<f64>().min(MAX_WORK) as u32
    }
}
