//! Calls of the program's own functions. In a recursion that has run out of steps, a call stands for those with the
//! same arguments, and else for its siblings.

use std::rc::Rc;

use asterix_ir::{Linkage, Param, Span, Type};
use rustc_hash::FxHashMap;

use super::assumption::GUESSED_NUMBER;
use super::code::{Callee, Code, Nest, Program, Step};
use super::control::Flow;
use super::ledger::Entries;
use super::memory::symbol_at;
use super::{Guess, Kind, Mark, Node, NodeId, Simulator, Slot, compute};

/// Deeper levels of a recursion share a node.
const LEVELS: usize = 12;
const MAX_DEPTH: usize = 2000;
/// A recursive call that has fewer steps left is skipped if it can be.
const FEW_STEPS: i64 = 200;
const MAX_KNOWN: usize = 4096;
const CALL_CYCLES: f64 = 3.0;
/// What a pointer argument of an external function leads to, in a program without `main`.
const GUESSED_OBJECT: u64 = 64 << 20;

pub(super) struct Stack {
    families: Vec<Family>,
    depth: usize,
    /// How many recursive calls there have been.
    recursions: u64,
    /// An earlier recursive call that the current function made, and where the latest of all began.
    sibling: Option<Rc<Model>>,
    sibling_mark: Option<Mark>,
    /// What the current call got after its named arguments.
    unnamed: Vec<Slot>,
}

/// The copies of one function.
#[derive(Clone, Default)]
struct Family {
    /// The nodes of its open calls.
    open: Vec<NodeId>,
    /// By their arguments, since the outermost call began.
    known: FxHashMap<Vec<u64>, Rc<Model>>,
    /// Some arguments have come twice. A new call is then cheap to run, since those below it are known.
    repeats: bool,
}

/// A call that can stand for others.
struct Model {
    family: usize,
    entries: Entries,
    results: Vec<Slot>,
}

impl Stack {
    pub fn of(program: &Program) -> Stack {
        Stack {
            families: vec![Family::default(); program.families],
            depth: 0,
            recursions: 0,
            sibling: None,
            sibling_mark: None,
            unnamed: Vec::new(),
        }
    }
}

impl<'a> Simulator<'a> {
    pub(super) fn run_program(&mut self) {
        let (module, budget) = (self.program.module, self.setup.budget);
        let main = module.find("main").filter(|main| module.functions.contains_key(main));
        let external = module.functions.keys().filter(|&&id| module.symbols[id].linkage != Linkage::Internal);
        let entries: Vec<_> = match main {
            Some(main) => module.constructors.iter().map(|&(_, id)| id).chain([main]).collect(),
            None => external.copied().collect(),
        };
        for (done, &id) in entries.iter().enumerate() {
            let Callee::Code(code) = &self.program.callees[id.as_u32() as usize] else { continue };
            self.passing = match main {
                Some(_) => self.command_line(),
                None => module.functions[&id]
                    .signature
                    .params
                    .iter()
                    .map(|param| self.guessed_argument(param))
                    .collect(),
            };
            self.enter(code, true, self.steps + (budget - self.steps) / (entries.len() - done) as i64);
        }
    }

    /// Each gets some steps beyond the budget.
    pub(super) fn run_exit_handlers(&mut self) {
        let destructors = self.program.module.destructors.iter().map(|&(_, id)| id.as_u32() as usize);
        let handlers = std::mem::take(&mut self.library.handlers).into_iter().rev().filter_map(symbol_at);
        for at in handlers.chain(destructors) {
            if let Some(Callee::Code(code)) = self.program.callees.get(at) {
                self.enter(code, true, self.steps + self.setup.budget / 16);
            }
        }
    }

    fn command_line(&mut self) -> Vec<Slot> {
        let args = self.setup.args;
        let (argv, _) = self.memory.allocate(8 * (args.len() as u64 + 2));
        for (at, arg) in (0..).zip([&b"program"[..]].into_iter().chain(args.iter().map(Vec::as_slice))) {
            let (string, _) = self.memory.allocate(arg.len() as u64 + 1);
            self.memory.write_bytes(string, arg);
            self.memory.write(argv + 8 * at, 8, Slot::of(string));
        }
        [args.len() as u64 + 1, argv, argv + 8 * (args.len() as u64 + 1)].map(Slot::of).into()
    }

    fn guessed_argument(&mut self, param: &Param) -> Slot {
        self.assume(Span::NONE, Guess::NoMain);
        Slot::of(match param.ty() {
            Type::PTR => self.memory.allocate(GUESSED_OBJECT).0,
            ty if ty.is_float() => compute::from_float(ty, 1.0),
            _ => GUESSED_NUMBER,
        })
    }

    pub(super) fn call(&mut self, step: &'a Step<'a>, nest: &'a Nest<'a>, limit: i64) -> Flow {
        self.pass(&nest.inputs[1..]);
        let callee = symbol_at(self.slots[step.args[0]].bits).and_then(|at| self.program.callees.get(at));
        let run = |this: &mut Self| match callee {
            Some(Callee::Code(code)) => this.enter(code, false, limit),
            Some(Callee::Math(math)) => {
                this.mathematics(math);
                Flow::Yield
            }
            Some(Callee::Library(name)) => this.library(name, step, nest, limit),
            None => {
                this.passing.clear();
                Flow::Yield
            }
        };
        if !nest.is_watched {
            return run(self);
        }
        self.within(step.site, || Node::new(Kind::nameless(), nest.inst.span), run)
    }

    /// Takes its arguments from `passing`, and leaves its results there.
    pub(super) fn enter(&mut self, code: &'a Code<'a>, is_outermost: bool, limit: i64) -> Flow {
        self.pipeline.occupy(CALL_CYCLES);
        self.ledger.pending.busy += CALL_CYCLES;
        if !code.has_loops && !is_outermost && self.calls.families[code.family].open.is_empty() {
            return self.activate(code, limit);
        }
        let open = &self.calls.families[code.family].open;
        let node = match open.get(LEVELS - 1) {
            Some(&deepest) => deepest,
            None => self.ledger.child(self.program.sites + code.family, || {
                Node::new(Kind::Call { name: code.name.clone(), forks: code.forks }, code.span)
            }),
        };
        if self.calls.families[code.family].open.is_empty() {
            self.calls.families[code.family] = Family::default();
            return self.at_node(node, |this| this.activate(code, limit));
        }
        self.recur(code, node, limit)
    }

    fn recur(&mut self, code: &'a Code<'a>, node: NodeId, limit: i64) -> Flow {
        let is_short = |this: &Self| limit - this.steps < FEW_STEPS || this.is_overdrawn();
        let (key, is_overdrawn) =
            (Vec::from_iter(self.passing.iter().map(|arg| arg.bits)), self.is_overdrawn());
        let family = &mut self.calls.families[code.family];
        let known = family.known.get(&key).cloned();
        family.repeats |= known.is_some();
        let may_differ = !family.repeats || is_overdrawn;
        self.calls.recursions += 1;
        let sibling =
            self.calls.sibling.as_ref().filter(|sibling| may_differ && sibling.family == code.family);
        if let Some(model) = known.or(sibling.cloned()).filter(|_| is_short(self)) {
            self.ledger.node(node).is_guessed = true;
            self.assume(code.span, Guess::Recursion);
            self.stand_in(&model);
            return Flow::Yield;
        }
        let (mark, recursions, begun) = (self.mark(), self.calls.recursions, self.steps);
        let saved = self.slots[code.slots.clone()].to_vec();
        self.steps += saved.len() as i64 / 32;
        let flow = self.at_node(node, |this| this.activate(code, limit));
        self.slots[code.slots.clone()].copy_from_slice(&saved);
        self.ledger.tidy(mark.ledger, &mut 0);
        let known = &self.calls.families[code.family].known;
        let is_new = known.len() < MAX_KNOWN && !known.contains_key(&key);
        // A call that ended at once says nothing about the others.
        if self.calls.recursions > recursions && (is_short(self) || is_new && self.steps - begun > FEW_STEPS)
        {
            let (entries, results) = (self.ledger.since(mark.ledger).to_vec(), self.passing.clone());
            self.steps += entries.len() as i64;
            let model = Rc::new(Model { family: code.family, entries, results });
            self.calls.families[code.family].known.extend(is_new.then(|| (key, model.clone())));
            (self.calls.sibling, self.calls.sibling_mark) = (Some(model), Some(mark));
        }
        flow
    }

    fn stand_in(&mut self, model: &Model) {
        self.ledger.replay(&model.entries);
        self.steps += model.entries.len() as i64;
        self.passing.clone_from(&model.results);
        self.calls.sibling_mark.take().into_iter().for_each(|mark| self.skip_accesses(mark, 1.0));
    }

    fn activate(&mut self, code: &'a Code<'a>, limit: i64) -> Flow {
        if self.calls.depth == MAX_DEPTH {
            self.assume_here(code.span, Guess::CutShort);
            self.passing.clear();
            return Flow::Yield;
        }
        self.bind(&code.body.params);
        let unnamed = self.passing.get(code.body.params.len()..).unwrap_or_default().to_vec();
        let outer = (
            self.calls.sibling.take(),
            std::mem::replace(&mut self.calls.unnamed, unnamed),
            self.forced.take(),
        );
        self.calls.families[code.family].open.push(self.ledger.current);
        self.calls.depth += 1;
        let flow = self.block(&code.body, limit);
        self.calls.depth -= 1;
        self.calls.families[code.family].open.pop();
        (self.calls.sibling, self.calls.unnamed, self.forced) = outer;
        if flow == Flow::Return { Flow::Yield } else { Flow::Unreachable }
    }

    /// A `va_list` points into an array of words.
    pub(super) fn start_arguments(&mut self, list: u64) {
        let (area, _) = self.memory.allocate(8 * self.calls.unnamed.len() as u64 + 8);
        for (at, &argument) in (0..).zip(&self.calls.unnamed) {
            self.memory.write(area + 8 * at, 8, argument);
        }
        self.locals.push(area);
        self.memory.write(list, 8, Slot::of(area));
    }
}
