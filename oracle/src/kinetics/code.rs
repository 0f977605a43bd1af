//! Functions in the form that the simulator runs.
//!
//! Each value has fixed slots, one for each lane, so a call saves those of a function only to enter it again.

use std::ops::Range;

use asterix_ir::{
    BinOp, Def, Function, Inst, InstId, Iterations, Module, Name, Op, RegionId, Span, SymbolId, Target, Type,
    Value,
};
use rustc_hash::FxHashMap;

use super::library::math::Math;
use super::memory::address_of;
use super::{Setup, Slot, compute};
use crate::vector::{Work, price_on};

/// How much of the steps a call or loop gets beside its neighbours: a loop twice what its contents would, and one.
const MAX_WEIGHT: f64 = 50.0;
const RECURSION_WEIGHT: f64 = 16.0;
const INDIRECT_WEIGHT: f64 = 4.0;
/// An operation on a `long double` is a call.
const LONG_DOUBLE_CYCLES: f64 = 25.0;
/// How far the makers of a value are followed.
const MAX_DEPTH: u32 = 6;

pub(super) struct Program<'m> {
    pub module: &'m Module,
    /// For each symbol.
    pub callees: Vec<Callee<'m>>,
    /// The number of instructions, and of families of functions.
    pub sites: usize,
    pub families: usize,
}

pub(super) enum Callee<'m> {
    Code(Code<'m>),
    Math(Math),
    Library(&'m Name),
}

pub(super) struct Code<'m> {
    pub body: Block<'m>,
    pub slots: Range<usize>,
    pub name: Name,
    pub span: Span,
    /// The copies of one function of the source have the same.
    pub family: usize,
    pub forks: bool,
    pub has_loops: bool,
}

pub(super) struct Block<'m> {
    pub id: RegionId,
    pub params: Vec<usize>,
    pub steps: Vec<Step<'m>>,
    pub target: Target,
    pub exit: Vec<usize>,
    /// The cycles that its own instructions take if none waits, and each one's part of that.
    pub busy: f64,
    pub gap: f64,
    /// The steps that it takes from the budget.
    pub effort: i64,
    /// It ends the program with an error.
    pub is_fatal: bool,
    weight: f64,
}

pub(super) struct Step<'m> {
    pub op: &'m Op,
    /// The first slot of each.
    pub args: Vec<usize>,
    pub result: usize,
    /// The types of the first argument and of the result, or of what is stored.
    pub from: Type,
    pub to: Type,
    pub lanes: usize,
    pub lane_bytes: u64,
    pub latency: f64,
    pub site: usize,
    pub is_checked: bool,
    /// Absent for a pure instruction, a load and a store.
    pub nest: Option<Box<Nest<'m>>>,
}

pub(super) struct Nest<'m> {
    pub id: InstId,
    pub inst: &'m Inst,
    pub blocks: Vec<Block<'m>>,
    /// Every lane of the arguments, and of the results.
    pub inputs: Vec<usize>,
    pub results: Vec<usize>,
    /// Its part of the steps that its block has left.
    pub share: f64,
    pub is_watched: bool,
    /// Of an `If` that can end the innermost loop.
    pub test: Option<Test>,
    /// Of a loop: its tests, and the lanes that it carries by adding to them.
    pub tests: Vec<Test>,
    pub counters: Vec<(usize, Type)>,
}

#[derive(Clone)]
pub(super) struct Test {
    pub site: usize,
    /// The arm that leaves.
    pub arm: usize,
    /// The operands of the comparisons that decide it.
    pub compared: Vec<(Type, usize, usize)>,
}

impl<'m> Program<'m> {
    /// Also gives the slots, with the constants in them.
    pub fn of(module: &'m Module, setup: &Setup) -> (Program<'m>, Vec<Slot>) {
        let mut shared =
            Shared { module, setup, slots: vec![Slot::default()], sites: 0, weights: FxHashMap::default() };
        let mut families = FxHashMap::default();
        let callees = module.symbols.iter().map(|(id, symbol)| {
            let Some(func) = module.functions.get(&id) else {
                return Math::named(&symbol.name).map_or(Callee::Library(&symbol.name), Callee::Math);
            };
            let (name, count, first) = (symbol.source_name(), families.len(), shared.slots.len());
            let is_main = &*symbol.name == "main";
            let (slots, open) = (FxHashMap::default(), Vec::new());
            let body = Builder { shared: &mut shared, func, is_main, slots, open, tests: Vec::new() }
                .block(func.body);
            let is_fork = |&inst: &InstId| {
                func[inst].op.loop_tag().is_some_and(|tag| tag.iterations == Iterations::Recursive)
            };
            Callee::Code(Code {
                slots: first..shared.slots.len(),
                name: name.into(),
                span: func.span,
                family: *families.entry((name, func.span)).or_insert(count),
                forks: func.insts_in(func.body).iter().any(is_fork),
                has_loops: body.weight > 0.0,
                body,
            })
        });
        let callees = callees.collect();
        (Program { module, callees, sites: shared.sites, families: families.len() }, shared.slots)
    }
}

struct Shared<'m, 's> {
    module: &'m Module,
    setup: &'s Setup<'s>,
    slots: Vec<Slot>,
    sites: usize,
    weights: FxHashMap<SymbolId, f64>,
}

impl Shared<'_, '_> {
    fn weight(&mut self, func: &Function, inst: InstId, inner: impl Iterator<Item = f64>) -> f64 {
        let (op, heaviest) = (&func[inst].op, inner.fold(0.0, f64::max));
        match (op, func.callee(inst)) {
            (Op::For { .. } | Op::Loop(_) | Op::Tiles(_) | Op::Graph, _) => {
                (1.0 + 2.0 * heaviest).min(MAX_WEIGHT)
            }
            (_, Some(callee)) => self.function_weight(callee),
            (Op::Call(_), None) => INDIRECT_WEIGHT,
            _ => heaviest,
        }
    }

    fn function_weight(&mut self, id: SymbolId) -> f64 {
        let Some(func) = self.module.functions.get(&id) else { return 0.0 };
        if let Some(&known) = self.weights.get(&id) {
            return known;
        }
        self.weights.insert(id, RECURSION_WEIGHT);
        let weight = self.region_weight(func, func.body).min(MAX_WEIGHT);
        self.weights.insert(id, weight);
        weight
    }

    fn region_weight(&mut self, func: &Function, region: RegionId) -> f64 {
        let weight = |&inst: &InstId| {
            let inner: Vec<f64> =
                func[inst].regions.iter().map(|&inner| self.region_weight(func, inner)).collect();
            self.weight(func, inst, inner.into_iter())
        };
        func[region].insts.iter().map(weight).sum()
    }
}

struct Builder<'b, 'm, 's> {
    shared: &'b mut Shared<'m, 's>,
    func: &'m Function,
    is_main: bool,
    slots: FxHashMap<Value, usize>,
    /// The holders around the current region.
    open: Vec<InstId>,
    /// Of the innermost loop, so far.
    tests: Vec<Test>,
}

impl<'m> Builder<'_, 'm, '_> {
    fn slot(&mut self, value: Value) -> usize {
        let (func, all, module) = (self.func, &mut self.shared.slots, self.shared.module);
        *self.slots.entry(value).or_insert_with(|| {
            let bits = match func.def(value) {
                Def::Const(bits) => compute::constant(func.ty(value), bits),
                Def::Symbol(symbol) => address_of(module.symbols[symbol].alias_of.unwrap_or(symbol)),
                Def::Param(_) | Def::Result(_) => 0,
            };
            let first = all.len();
            all.resize(first + usize::from(func.ty(value).lanes), Slot::of(bits));
            first
        })
    }

    fn lanes(&mut self, values: &[Value]) -> Vec<usize> {
        let lanes = |&value: &Value| {
            let first = self.slot(value);
            first..first + usize::from(self.func.ty(value).lanes)
        };
        values.iter().flat_map(lanes).collect()
    }

    fn block(&mut self, id: RegionId) -> Block<'m> {
        let (func, setup) = (self.func, self.shared.setup);
        let (region, costs) = (&func[id], &setup.machine.costs);
        let (mut steps, mut weights, mut work) = (Vec::new(), Vec::new(), Work::NONE);
        for &inst in &region.insts {
            let (own, latency) = price_on(costs, setup.width, func, &func[inst]);
            let step = self.step(inst, latency);
            work += Work::STALL * if step.from == Type::F80 { LONG_DOUBLE_CYCLES } else { 0.0 };
            let inner = step.nest.iter().flat_map(|nest| &nest.blocks).map(|block| block.weight);
            weights.push(self.shared.weight(func, inst, inner));
            steps.push(step);
            work += own;
        }
        let mut weight = 0.0;
        for (step, own) in steps.iter_mut().zip(weights).rev() {
            weight += own;
            step.nest.iter_mut().for_each(|nest| nest.share = if own > 0.0 { own / weight } else { 0.0 });
        }
        if self.open.last().is_some_and(|&holder| func[holder].op.loop_tag().is_some()) {
            work += Work::INTEGER;
        }
        let busy = work.cycles_on(costs, 0.0);
        let has_failed = |&status: &Value| func.const_int(status).is_some_and(|status| status != 0);
        let succeeds = |&inst: &InstId| {
            func.callee(inst).is_some()
                && func[inst].args.len() == 2
                && func.const_int(func[inst].args[1]) == Some(0)
        };
        let ends_in_call =
            region.insts.last().filter(|&&inst| matches!(func[inst].op, Op::Call(_) | Op::Trap));
        Block {
            id,
            params: self.lanes(&region.params),
            target: region.exit.target,
            exit: self.lanes(&region.exit.args),
            busy,
            gap: busy / steps.len().max(1) as f64,
            effort: 1 + steps.iter().map(|step| 1 + step.lanes as i64 / 2).sum::<i64>(),
            is_fatal: match region.exit.target {
                Target::Unreachable => ends_in_call.is_some_and(|call| !succeeds(call)),
                Target::Return => self.is_main && region.exit.args.iter().any(has_failed),
                _ => false,
            },
            steps,
            weight,
        }
    }

    fn step(&mut self, id: InstId, latency: f64) -> Step<'m> {
        let (func, site) = (self.func, self.shared.sites);
        let inst = &func[id];
        self.shared.sites += 1;
        let ty = |value: Option<&Value>| value.map_or(Type::BOOL, |&value| func.ty(value));
        let to = ty(if matches!(inst.op, Op::Store(_)) { inst.args.get(1) } else { inst.results.first() });
        let is_plain = inst.op.is_pure() || matches!(inst.op, Op::Load(_) | Op::Store(_));
        Step {
            op: &inst.op,
            args: inst.args.iter().map(|&arg| self.slot(arg)).collect(),
            result: inst.results.first().map_or(0, |&result| self.slot(result)),
            from: ty(inst.args.first()),
            to,
            lanes: to.lanes.into(),
            lane_bytes: to.lane().size().min(8),
            latency,
            site,
            is_checked: self.shared.setup.checked.contains(&inst.span),
            nest: (!is_plain).then(|| Box::new(self.nest(id, site))),
        }
    }

    fn nest(&mut self, id: InstId, site: usize) -> Nest<'m> {
        let inst = &self.func[id];
        let outer_tests = inst.op.loop_tag().map(|_| std::mem::take(&mut self.tests));
        self.open.push(id);
        let blocks: Vec<Block> = inst.regions.iter().map(|&region| self.block(region)).collect();
        self.open.pop();
        let test = (inst.op == Op::If).then(|| self.test(inst, &blocks, site)).flatten();
        self.tests.extend(test.clone());
        Nest {
            id,
            inst,
            inputs: self.lanes(&inst.args),
            results: self.lanes(&inst.results),
            share: 0.0,
            is_watched: self.shared.setup.watched.contains(&inst.span),
            test,
            tests: outer_tests.map_or(Vec::new(), |outer| std::mem::replace(&mut self.tests, outer)),
            counters: if matches!(inst.op, Op::For { .. } | Op::Loop(_)) {
                self.counters(inst.regions[0])
            } else {
                Vec::new()
            },
            blocks,
        }
    }

    fn test(&mut self, inst: &Inst, arms: &[Block], site: usize) -> Option<Test> {
        let innermost = self.open.iter().rposition(|&holder| self.func[holder].op.loop_tag().is_some())?;
        let leaves = |arm: &Block| match arm.target {
            Target::Break(holder) => self.open[..=innermost].contains(&holder),
            target => target == Target::Return && !arm.is_fatal,
        };
        let arm = arms.iter().position(leaves).filter(|_| !arms.iter().all(leaves))?;
        let mut test = Test { site, arm, compared: Vec::new() };
        self.comparisons(inst.args[0], MAX_DEPTH, &mut test);
        Some(test)
    }

    fn comparisons(&mut self, condition: Value, depth: u32, test: &mut Test) {
        let Some(maker) = self.func.producer(condition).filter(|_| depth > 0) else { return };
        match maker.op {
            Op::Compare(_) => test.compared.push((
                self.func.ty(maker.args[0]),
                self.slot(maker.args[0]),
                self.slot(maker.args[1]),
            )),
            Op::Binary(BinOp::And | BinOp::Or | BinOp::Xor, _) | Op::Select | Op::Any => {
                maker.args.iter().for_each(|&arg| self.comparisons(arg, depth - 1, test))
            }
            _ => {}
        }
    }

    fn counters(&mut self, body: RegionId) -> Vec<(usize, Type)> {
        let (func, mut counters) = (self.func, Vec::new());
        for (&param, &next) in func[body].params.iter().rev().zip(func[body].exit.args.iter().rev()) {
            if is_sum(func, next, MAX_DEPTH) {
                counters.extend(self.lanes(&[param]).into_iter().map(|slot| (slot, func.ty(param).lane())));
            }
        }
        counters
    }
}

/// Whether the value may come from an addition, as a counter does and a maximum, a link or a hash does not.
fn is_sum(func: &Function, value: Value, depth: u32) -> bool {
    let Some(maker) = func.producer(value).filter(|_| depth > 0) else { return false };
    let position = maker.results.iter().position(|&result| result == value).unwrap_or(0);
    match maker.op {
        Op::Binary(BinOp::Add | BinOp::Sub | BinOp::FAdd | BinOp::FSub, _)
        | Op::Index { .. }
        | Op::Offset { .. } => true,
        Op::Select | Op::Cast(_) => maker.args.iter().rev().take(2).any(|&arg| is_sum(func, arg, depth - 1)),
        Op::Loop(_) => func.ty(value) != Type::PTR,
        _ => {
            let yielded = maker.regions.iter().filter_map(|&region| func[region].exit.args.get(position));
            yielded.take(4).any(|&arg| is_sum(func, arg, depth - 1))
        }
    }
}
