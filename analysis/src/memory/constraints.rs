//! How pointers flow through a module's data and instructions.

use asterix_ir::{
    BinOp, Cast, Def, Function, InstId, Linkage, Module, Op, Param, RegionId, SymbolId, SymbolKind, Target,
    Type, Value,
};
use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Site;
use super::library::Library;
use super::objects::{Object, Origin, Place, Pointees};
use super::solver::{Event, Node, Range, Rule, Solver};
use super::stride::{ONWARD, Stride};
use super::{Memory, ObjectSet};

/// The number of values times the most objects that each may point to.
const PLACE_BUDGET: usize = 8_000_000;
const PLACES_PER_VALUE: std::ops::RangeInclusive<usize> = 8..=256;
/// A longer copy mixes the fields of what it copies.
const MAX_FIELDWISE_COPY: u64 = 512;
const POINTER_SIZE: u64 = 8;
const VA_LIST_SIZE: u64 = 24;

/// Finds what every pointer may point to. The effects are still to be summed up.
pub(super) fn solve(module: &Module) -> Memory {
    let mut flows = Flows::new(module);
    flows.symbols();
    for (&symbol, func) in &module.functions {
        flows.function(Scope { symbol, func });
    }
    flows.settle();
    flows.resolve_forged_pointers();
    flows.finish()
}

/// The function whose values are meant.
#[derive(Clone, Copy)]
pub(super) struct Scope<'m> {
    pub symbol: SymbolId,
    pub func: &'m Function,
}

/// The nodes through which a function meets its callers.
#[derive(Clone)]
pub(super) struct Interface {
    pub params: Vec<Node>,
    pub results: Vec<Node>,
    /// All the unnamed arguments of all calls.
    pub unnamed: Node,
}

pub(super) struct Flows<'m> {
    pub module: &'m Module,
    pub library: Library,
    pub solver: Solver,
    pub interfaces: FxHashMap<SymbolId, Interface>,
    pub sites: Vec<Site<'m>>,
    pub linked: FxHashSet<(usize, Object)>,
    symbols: PrimaryMap<SymbolId, Node>,
    values: FxHashMap<(SymbolId, Value), Node>,
    /// Stands for all numeric constants, and stays empty.
    number: Node,
    cast_to_integer: Vec<Node>,
    cast_from_integer: Vec<Node>,
}

impl<'m> Flows<'m> {
    fn new(module: &'m Module) -> Self {
        let values: usize = module.functions.values().map(Function::value_count).sum();
        let cap = (PLACE_BUDGET / values.max(1)).clamp(*PLACES_PER_VALUE.start(), *PLACES_PER_VALUE.end());
        let mut solver = Solver::new(cap);
        Flows {
            module,
            library: Library::new(module),
            interfaces: FxHashMap::default(),
            sites: Vec::new(),
            linked: FxHashSet::default(),
            symbols: module.symbols.keys().map(|_| solver.node()).collect(),
            values: FxHashMap::default(),
            number: solver.node(),
            cast_to_integer: Vec::new(),
            cast_from_integer: Vec::new(),
            solver,
        }
    }

    fn symbols(&mut self) {
        let module = self.module;
        for (id, symbol) in &module.symbols {
            let node = self.symbols[id];
            let data = module.data.get(&id);
            let size = data.map_or(Stride::ANY, |data| Stride::at(data.size as i64));
            match symbol.alias_of {
                Some(target) => self.solver.flow(self.symbols[target], node),
                None if symbol.kind == SymbolKind::Function => {
                    self.allocate(node, Origin::Function(id), size)
                }
                None if data.is_some_and(|data| data.read_only) => {
                    self.allocate(node, Origin::ReadOnly, size)
                }
                None if data.is_some() => self.allocate(node, Origin::Other, size),
                None => self.solver.flow(Node::OUTSIDE, node),
            }
            if symbol.linkage == Linkage::Weak {
                self.solver.flow(Node::OUTSIDE, node);
            }
            // Only the C library calls `main`, and only once. An inline definition is never emitted.
            let is_named_outside =
                !matches!(symbol.linkage, Linkage::Internal | Linkage::InlineOnly) && &*symbol.name != "main";
            if is_named_outside || symbol.used || symbol.section.is_some() {
                self.solver.flow(node, Node::OUTSIDE);
            }
            for relocation in data.iter().flat_map(|data| &data.relocations) {
                let pointer = self.displaced(self.symbols[relocation.symbol], Stride::at(relocation.addend));
                let range = Range { at: Stride::at(relocation.offset as i64), size: POINTER_SIZE };
                self.solver.rule(node, Rule::Store(pointer, range));
            }
        }
        for &(_, function) in module.constructors.iter().chain(&module.destructors) {
            self.solver.flow(self.symbols[function], Node::OUTSIDE);
        }
    }

    fn function(&mut self, scope: Scope<'m>) {
        let func = scope.func;
        let params = self.nodes(scope, &func[func.body].params);
        for (&node, param) in params.iter().zip(&func.signature.params) {
            if let Param::Record(layout) = param {
                self.allocate(node, Origin::Frame(scope.symbol), Stride::at(layout.size as i64));
            }
        }
        if &*self.module.symbols[scope.symbol].name == "main" {
            params.iter().skip(1).for_each(|&strings| self.solver.flow(Node::OUTSIDE, strings));
        }
        let results = func.signature.results.iter().map(|_| self.solver.node()).collect();
        self.interfaces.insert(scope.symbol, Interface { params, results, unnamed: self.solver.node() });
        // Its calls count as unknown, but its body must stay right for any of them.
        if self.module.symbols[scope.symbol].linkage == Linkage::InlineOnly {
            self.call_from_outside(scope.symbol);
        }
        self.exit(scope, func.body, None);
        func.walk(func.body, &mut |inst| {
            self.inst(scope, inst);
            func[inst].regions.iter().for_each(|&region| self.exit(scope, region, Some(inst)));
        });
    }

    fn inst(&mut self, scope: Scope<'m>, id: InstId) {
        let (func, inst) = (scope.func, &scope.func[id]);
        let (args, results) = (self.nodes(scope, &inst.args), self.nodes(scope, &inst.results));
        let bytes_of = |value| Range::first(func.ty(value).size());
        match &inst.op {
            Op::Compare(_) | Op::Overflows(_) | Op::Any => {}
            Op::Offset { bytes } => self.solver.rule(args[0], Rule::Flow(results[0], Stride::at(*bytes))),
            // Counting from a null pointer is a cast in disguise.
            Op::Index { .. } if func.const_bits(inst.args[0]).is_some() => self.mix(&args, results[0]),
            Op::Index { scale } => {
                let exact = func.const_int(inst.args[1]).and_then(|index| index.checked_mul(*scale));
                self.solver
                    .rule(args[0], Rule::Flow(results[0], exact.map_or(Stride::every(*scale), Stride::at)));
            }
            Op::Select => args[1..].iter().for_each(|&arg| self.solver.flow(arg, results[0])),
            Op::Cast(Cast::Bits) => {
                self.solver.flow(args[0], results[0]);
                if func.ty(inst.args[0]) == Type::PTR {
                    self.cast_to_integer.push(args[0]);
                } else if func.ty(inst.results[0]) == Type::PTR {
                    self.cast_from_integer.push(results[0]);
                }
            }
            Op::Binary(..) | Op::Unary(_) | Op::Fma | Op::Cast(_) => self.mix(&args, results[0]),
            Op::Splat | Op::Pack | Op::Extract { .. } | Op::Shuffle(_) => self.mix(&args, results[0]),
            Op::Local { size, .. } => {
                self.allocate(results[0], Origin::Frame(scope.symbol), Stride::at(*size as i64))
            }
            Op::DynamicLocal { .. } | Op::Alloca => {
                self.allocate(results[0], Origin::Frame(scope.symbol), product(func, &inst.args));
            }
            Op::Load(_) => self.solver.rule(args[0], Rule::Load(results[0], bytes_of(inst.results[0]))),
            Op::Store(_) => self.store(args[0], args[1], bytes_of(inst.args[1])),
            Op::Copy => {
                self.copy(args[0], args[1], func.const_int(inst.args[2]).map_or(ONWARD, |size| size as u64))
            }
            Op::Fill => self.store(args[0], args[1], Range::first(ONWARD)),
            Op::AtomicUpdate(_) | Op::CompareSwap => {
                let (range, new) = (bytes_of(inst.results[0]), self.solver.node());
                self.solver.rule(args[0], Rule::Load(results[0], range));
                self.mix(&[&args[1..], &results[..]].concat(), new);
                self.store(args[0], new, range);
            }
            Op::Call(_) => self.call(scope, id, &args, results),
            // The unnamed arguments are taken to be in the list itself, so that they follow its copies.
            Op::VaStart => {
                self.store(args[0], self.interfaces[&scope.symbol].unnamed, Range::first(VA_LIST_SIZE));
            }
            Op::VaArg => self.solver.rule(args[0], Rule::Load(results[0], Range::first(VA_LIST_SIZE))),
            Op::VaRecord(layout) => {
                let unnamed = self.loaded(args[0], Range::first(VA_LIST_SIZE));
                self.store(args[1], unnamed, Range::first(layout.size));
            }
            Op::Loop(_) => self.pass(scope, &args, &func[inst.regions[0]].params),
            Op::For { .. } => {
                let params = &func[inst.regions[0]].params;
                let index = self.node(scope, params[0]);
                self.mix(&args[..1], index);
                self.pass(scope, &args[2..], &params[1..]);
                self.pass(scope, &args[2..], &inst.results);
            }
            Op::Tiles(_) => {}
            Op::Prune { .. } => {
                for bound in self.nodes(scope, &func[inst.regions[0]].params) {
                    self.mix(&args[..2], bound);
                }
                self.pass(scope, &args[3..], &func[inst.regions[1]].params);
            }
            Op::Fence | Op::SetErrno { .. } | Op::Trap | Op::If | Op::Switch(_) | Op::Block | Op::Graph => {}
        }
    }

    fn exit(&mut self, scope: Scope<'m>, region: RegionId, holder: Option<InstId>) {
        let (func, exit) = (scope.func, &scope.func[region].exit);
        let args = self.nodes(scope, &exit.args);
        match (exit.target, holder.map(|holder| &func[holder])) {
            (Target::Break(inst), _) => self.pass(scope, &args, &func[inst].results),
            (Target::Goto(to), _) => self.pass(scope, &args, &func[to].params),
            (Target::Return, _) => {
                for (&arg, &result) in args.iter().zip(&self.interfaces[&scope.symbol].results) {
                    self.solver.flow(arg, result);
                }
            }
            (Target::Yield, Some(holder)) => {
                let (next, is_final): (&[Value], bool) = match holder.op {
                    Op::Loop(_) => (&func[region].params, false),
                    Op::For { .. } => (&func[region].params[1..], true),
                    Op::Prune { .. } if region == holder.regions[1] => (&func[region].params, true),
                    Op::Prune { .. } => (&func[holder.regions[1]].params[holder.results.len()..], false),
                    _ => (&[], true),
                };
                self.pass(scope, &args, next);
                if is_final {
                    self.pass(scope, &args, &holder.results);
                }
            }
            (Target::Yield | Target::Unreachable, _) => {}
        }
    }

    fn settle(&mut self) {
        while let Some(event) = self.solver.next_event() {
            match event {
                Event::Calls(site, callee) => self.link(site, callee),
                Event::FunctionEscapes(symbol) => self.call_from_outside(symbol),
            }
        }
    }

    /// An integer that no pointer flows into may have been rebuilt through tables or branches. As a
    /// pointer, it may point to anything whose address was ever made an integer.
    fn resolve_forged_pointers(&mut self) {
        let mut forged = std::mem::take(&mut self.cast_from_integer);
        forged.retain(|&node| self.solver.places(node).is_empty());
        if !forged.is_empty() {
            forged.iter().for_each(|&node| self.solver.flow(Node::OUTSIDE, node));
            self.cast_to_integer.iter().for_each(|&node| self.solver.flow(node, Node::OUTSIDE));
            self.settle();
        }
    }

    fn finish(self) -> Memory {
        let (module, solver) = (self.module, self.solver);
        let pointees = |node| Pointees::new(solver.places(node), &solver.objects);
        let mut pointers: FxHashMap<SymbolId, FxHashMap<Value, Pointees>> = FxHashMap::default();
        for (&(symbol, value), &node) in &self.values {
            if module.functions[&symbol].ty(value) == Type::PTR {
                pointers.entry(symbol).or_default().insert(value, pointees(node));
            }
        }
        let final_data = module.data.iter().filter(|&(&id, _)| module.symbols[id].linkage != Linkage::Weak);
        Memory {
            symbols: self.symbols.values().map(|&node| pointees(node)).collect(),
            pointers,
            sizes: final_data.map(|(&id, data)| (id, data.size)).collect(),
            library: self.library,
            summaries: FxHashMap::default(),
            recursions: FxHashMap::default(),
            exiting: FxHashSet::default(),
            outside: ObjectSet::default(),
            read_on_exit: ObjectSet::default(),
            objects: solver.into_objects(),
        }
    }

    pub fn node(&mut self, scope: Scope<'m>, value: Value) -> Node {
        match scope.func.def(value) {
            Def::Const(bits) if bits != 0 && scope.func.ty(value) == Type::PTR => Node::OUTSIDE,
            Def::Const(_) => self.number,
            Def::Symbol(symbol) => self.symbols[symbol],
            _ => *self.values.entry((scope.symbol, value)).or_insert_with(|| self.solver.node()),
        }
    }

    fn nodes(&mut self, scope: Scope<'m>, values: &[Value]) -> Vec<Node> {
        values.iter().map(|&value| self.node(scope, value)).collect()
    }

    fn pass(&mut self, scope: Scope<'m>, from: &[Node], to: &[Value]) {
        for (&from, to) in from.iter().zip(self.nodes(scope, to)) {
            self.solver.flow(from, to);
        }
    }

    /// Arithmetic: the result may lead back to any operand's objects, at any offset.
    pub fn mix(&mut self, operands: &[Node], result: Node) {
        operands.iter().for_each(|&operand| self.solver.rule(operand, Rule::Flow(result, Stride::ANY)));
    }

    pub fn allocate(&mut self, pointer: Node, origin: Origin, size: Stride) {
        let object = self.solver.object(origin);
        self.solver.objects[object].size = size;
        self.solver.add(pointer, Place::start(object));
    }

    pub fn displaced(&mut self, pointer: Node, shift: Stride) -> Node {
        let result = self.solver.node();
        self.solver.rule(pointer, Rule::Flow(result, shift));
        result
    }

    pub fn loaded(&mut self, address: Node, range: Range) -> Node {
        let result = self.solver.node();
        self.solver.rule(address, Rule::Load(result, range));
        result
    }

    pub fn store(&mut self, address: Node, value: Node, range: Range) {
        if value != self.number {
            self.solver.rule(address, Rule::Store(value, range));
        }
    }

    pub fn copy(&mut self, to: Node, from: Node, size: u64) {
        let piece = if size <= MAX_FIELDWISE_COPY { POINTER_SIZE } else { size };
        for start in (0..size).step_by(piece as usize) {
            let range = Range { at: Stride::at(start as i64), size: piece.min(size - start) };
            let contents = self.loaded(from, range);
            self.store(to, contents, range);
        }
    }
}

/// What is known of the product of these integers: its value, or a divisor.
pub(super) fn product(func: &Function, factors: &[Value]) -> Stride {
    let divisor = |factor| {
        let Some(inst) = func.producer(factor) else { return func.const_int(factor) };
        match inst.op {
            Op::Binary(BinOp::Mul, _) => inst.args.iter().find_map(|&arg| func.const_int(arg)),
            Op::Binary(BinOp::Shl, _) => func.const_int(inst.args[1]).map(|count| 1 << (count & 31)),
            _ => None,
        }
    };
    match factors.iter().try_fold(1, |sum: i64, &factor| sum.checked_mul(divisor(factor).unwrap_or(1))) {
        Some(size) if factors.iter().all(|&factor| func.is_constant(factor)) => Stride::at(size),
        Some(divisor) => Stride::every(divisor),
        None => Stride::ANY,
    }
}
