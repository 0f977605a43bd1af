//! Flattens a program: walks it from `main` with what is known of each value, inlining calls, predicating
//! conditionals and unrolling loops on the way, and hands each instruction that results to `classes`.

mod access;
mod branches;
mod calls;
mod describe;
mod facts;
mod guards;
mod library;
mod loops;
mod memory;
mod trend;
mod unroll;
mod value;

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::rc::Rc;

use asterix_ir::{Def, Function, InstId, Module, Op, RegionId, Span, SymbolId, Target, Type, Value};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::classes::{Folding, Link, Node, NodeRef, Role, Samples, Scope, Site, fold};
use crate::estimate::MAX_COUNT;
use crate::listing::Listing;
use crate::{Assumed, Assumption, Estimate, Options};
use branches::{Goal, Jump};
use facts::{Facts, Part};
use guards::Guards;
use memory::{Memory, Object};
use trend::Observations;
use value::{Address, Known, Operand, evaluate};

#[derive(Clone, Copy)]
pub struct Effort {
    /// Summarizes short loops too, and samples only the ends of a loop.
    pub coarse: bool,
    /// How many activations of one function may nest.
    pub recursion: u32,
    /// How many instructions may be visited.
    pub steps: u64,
}

pub struct Flattened {
    pub estimate: Estimate,
    pub listing: Listing,
    /// Whether the budget sufficed.
    pub complete: bool,
}

type Operands = SmallVec<[Operand; 1]>;

struct Flattener<'m> {
    module: &'m Module,
    options: &'m Options,
    effort: Effort,
    steps: u64,
    /// Whether a scope has grown past [`MAX_NODES`].
    overgrown: bool,
    memory: Memory<'m>,
    symbols: FxHashMap<SymbolId, Address>,
    /// Stands for the state of the libraries, and for the target of a pointer of which nothing is known.
    outside: Address,
    facts: FxHashMap<SymbolId, Rc<Facts>>,
    /// The functions being inlined, outermost first.
    calls: Vec<SymbolId>,
    guards: Guards,
    /// Jumps whose targets have not been reached yet.
    jumps: Vec<Jump>,
    /// The current iteration, and those of the loops around it, outermost first.
    scope: Scope,
    outer: Vec<Scope>,
    scopes_made: u32,
    observed: Observations,
    assumptions: BTreeSet<Assumption>,
    listing: Listing,
}

/// One inlined call.
struct Frame<'m> {
    func: &'m Function,
    facts: Rc<Facts>,
    path: Site,
    values: Vec<Operand>,
}

/// An instruction of one inlined call.
#[derive(Clone, Copy)]
struct Place {
    site: Site,
    span: Span,
}

/// How large the graph of one iteration, or of the code outside loops, may grow. It bounds memory.
const MAX_NODES: usize = 200_000;

/// Inlining nests the regions of all the functions on the way.
const STACK_SIZE: usize = 512 << 20;

pub fn flatten(module: &Module, options: &Options, effort: Effort, list: bool) -> Flattened {
    let run = || {
        let mut flattener = Flattener::new(module, options, effort, list);
        flattener.run_program();
        flattener.finish()
    };
    std::thread::scope(|threads| {
        match std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(threads, run) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => run(),
        }
    })
}

impl<'m> Flattener<'m> {
    fn new(module: &'m Module, options: &'m Options, effort: Effort, list: bool) -> Flattener<'m> {
        let (mut memory, guards) = (Memory::default(), Guards::default());
        let outside = memory.create(Object::default(), &guards);
        Flattener {
            module,
            options,
            effort,
            steps: 0,
            overgrown: false,
            memory,
            symbols: FxHashMap::default(),
            outside,
            facts: FxHashMap::default(),
            calls: Vec::new(),
            guards,
            jumps: Vec::new(),
            scope: Scope::default(),
            outer: Vec::new(),
            scopes_made: 0,
            observed: Observations::default(),
            assumptions: BTreeSet::new(),
            listing: Listing::new(list),
        }
    }

    fn finish(mut self) -> Flattened {
        let complete = !self.is_spent();
        self.guards.stack.clear();
        if !complete {
            self.assume(Span::NONE, Assumed::BudgetSpent);
        }
        if self.effort.coarse {
            self.assume(Span::NONE, Assumed::CoarseSampling);
        }
        let samples = Samples { scopes: vec![self.scope], iterations: vec![0], gaps: Vec::new() };
        let (threshold, listing) = (self.options.threshold, &mut self.listing);
        let program = fold(samples, Folding { span: None, threshold, listing, claim: &mut |_| None }).scope;
        let mut estimate = Estimate::new(program, self.assumptions.into_iter().collect());
        if estimate.serial == MAX_COUNT {
            estimate.assumptions.insert(0, Assumption { span: Span::NONE, kind: Assumed::CountsCapped });
        }
        Flattened { estimate, listing: self.listing, complete }
    }

    /// Flattens a region. Returns what it yields, or `None` if it jumps or does not end.
    fn region(&mut self, frame: &mut Frame<'m>, id: RegionId) -> Option<Operands> {
        let region = &frame.func[id];
        let done = region.insts.iter().take_while(|&&inst| self.inst(frame, inst).is_some()).count();
        self.steps += done as u64 + 1;
        self.overgrown |= self.scope.nodes.len() > MAX_NODES;
        let mut yielded = None;
        if done == region.insts.len() {
            let values = self.operands(frame, &region.exit.args);
            match region.exit.target {
                Target::Yield => yielded = Some(values),
                Target::Break(inst) => self.jump(Goal::Break(inst), values),
                Target::Goto(region) => self.jump(Goal::Goto(region), values),
                Target::Return => self.jump(Goal::Return, values),
                Target::Unreachable => {}
            }
        }
        for inst in region.insts[..done].iter().map(|&inst| &frame.func[inst]) {
            if matches!(inst.op, Op::Local { .. } | Op::DynamicLocal { .. })
                && let Known::Address(local) = frame.values[index(inst.results[0])].known
            {
                self.release(local);
            }
        }
        yielded
    }

    /// Flattens an instruction. Returns `None` if control does not go on to the next.
    fn inst(&mut self, frame: &mut Frame<'m>, id: InstId) -> Option<()> {
        let inst = &frame.func[id];
        let results = match inst.op {
            Op::If => self.conditional(frame, id)?,
            Op::Switch(ref cases) => self.switch(frame, id, cases)?,
            Op::Block => self.block(frame, id)?,
            Op::Graph | Op::Loop(_) | Op::For { .. } | Op::Prune { .. } | Op::Tiles(_) => {
                self.any_loop(frame, id)?
            }
            Op::Call(_) => self.call(frame, id)?,
            _ => {
                let result = if inst.op.is_pure() { self.compute(frame, id) } else { self.access(frame, id) };
                frame.bind(&inst.results, &[result]);
                return Some(());
            }
        };
        frame.bind(&inst.results, &results);
        Some(())
    }

    fn compute(&mut self, frame: &Frame<'m>, id: InstId) -> Operand {
        let (func, inst) = (frame.func, &frame.func[id]);
        let args: SmallVec<[Operand; 3]> = inst.args.iter().map(|&arg| self.operand(frame, arg)).collect();
        let typed: SmallVec<[(Type, Known); 3]> =
            inst.args.iter().zip(&args).map(|(&arg, operand)| (func.ty(arg), operand.known)).collect();
        let known = evaluate(&inst.op, &typed, func.ty(inst.results[0]));
        let (part, place) = (frame.facts.part(id), frame.place(id));
        if let (&Op::Compare(cmp), &[a, b], Known::Bits(_)) = (&inst.op, &typed[..], known) {
            self.observed.compare(place.site, cmp, a, b, part == Part::ExitTest);
        }
        let arms = args.iter().map(|arg| arg.arms).max().unwrap_or(1);
        let predicated = self.guards.predicates(0).next().is_some();
        self.observed.conditional_step |= part == Part::Step && predicated;
        let role = match part {
            Part::Free => return Operand { known, ..args[0] },
            Part::ExitTest if known != Known::Nothing && args.iter().all(|arg| !self.is_counted(arg)) => {
                return Operand { known, node: args.iter().find_map(|arg| arg.node), arms: 1 };
            }
            Part::Step if !predicated && arms == 1 => Role::Step,
            _ => Role::Instruction,
        };
        let node = self.emit(place, role, arms, &args);
        self.list(node, || describe::instruction(func, id, &args));
        Operand { known, node: Some(node), arms }
    }

    fn is_counted(&self, operand: &Operand) -> bool {
        let node = operand.node.filter(|node| node.scope == self.scope.id);
        node.map(|node| &self.scope.nodes[node.index as usize])
            .is_some_and(|n| n.work > 0.0 && n.role != Role::Step)
    }

    /// Adds `copies` instructions that use the operands.
    fn emit(&mut self, place: Place, role: Role, copies: u32, operands: &[Operand]) -> NodeRef {
        let node = self.scope.add(Node::new(place.site, place.span, role, copies.into()));
        for from in operands.iter().filter_map(|operand| operand.node) {
            self.scope.link(from, node.index, Link::Operand);
        }
        node
    }

    fn list(&mut self, node: NodeRef, text: impl FnOnce() -> String) {
        let node = &mut self.scope.nodes[node.index as usize];
        if self.listing.is_open() && node.work > 0.0 {
            let text = format!("{:<32} ; line {}", text(), node.span.line);
            node.label = Some(self.listing.instruction(self.outer.len(), &text, node.work as u32));
        }
    }

    fn operand(&mut self, frame: &Frame<'m>, value: Value) -> Operand {
        match frame.func.def(value) {
            Def::Const(bits) => Operand::of(Known::Bits(bits)),
            Def::Symbol(symbol) => Operand::of(Known::Address(self.symbol(symbol))),
            Def::Param(_) | Def::Result(_) => frame.values[index(value)],
        }
    }

    fn operands(&mut self, frame: &Frame<'m>, values: &[Value]) -> Operands {
        values.iter().map(|&value| self.operand(frame, value)).collect()
    }

    fn assume(&mut self, span: Span, kind: Assumed) {
        if !self.guards.is_dead() {
            self.assumptions.insert(Assumption { span: Span { column: 0, ..span }, kind });
        }
    }

    fn is_spent(&self) -> bool {
        self.overgrown || self.steps > self.effort.steps
    }
}

impl Frame<'_> {
    fn place(&self, inst: InstId) -> Place {
        Place { site: self.path, span: self.func[inst].span }.part(inst.as_u32())
    }

    /// Values that are not given are unknown.
    fn bind(&mut self, values: &[Value], operands: &[Operand]) {
        for (position, &value) in values.iter().enumerate() {
            self.values[index(value)] = operands.get(position).copied().unwrap_or(Operand::UNKNOWN);
        }
    }
}

impl Place {
    /// One of several nodes that an instruction gives rise to.
    fn part(self, number: u32) -> Place {
        Place { site: FxBuildHasher.hash_one((self.site.rotate_left(17), number, 1u8)), ..self }
    }
}

fn index(value: Value) -> usize {
    value.as_u32() as usize
}
