//! Calls of the program's own functions. In a recursion that has run out of steps, a call stands for its siblings.

use asterix_ir::{Linkage, Param, Span, Type};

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
const CALL_CYCLES: f64 = 3.0;
/// What a pointer argument of an external function leads to, in a program without `main`.
const GUESSED_OBJECT: u64 = 64 << 20;

pub(super) struct Stack {
    /// For each family of functions, the nodes of its open calls.
    open: Vec<Vec<NodeId>>,
    depth: usize,
    /// How many recursive calls there have been.
    recursions: u64,
    sibling: Option<Sibling>,
    /// What the current call got after its named arguments.
    unnamed: Vec<Slot>,
}

/// An earlier recursive call that the current function made.
struct Sibling {
    family: usize,
    mark: Mark,
    entries: Entries,
    results: Vec<Slot>,
}

impl Stack {
    pub fn of(program: &Program) -> Stack {
        Stack {
            open: vec![Vec::new(); program.families],
            depth: 0,
            recursions: 0,
            sibling: None,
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
        self.within(
            step.site,
            || Node::new(Kind::Call { name: "".into(), forks: false }, nest.inst.span),
            run,
        )
    }

    /// Takes its arguments from `passing`, and leaves its results there.
    pub(super) fn enter(&mut self, code: &'a Code<'a>, is_outermost: bool, limit: i64) -> Flow {
        self.pipeline.occupy(CALL_CYCLES);
        if !code.has_loops && !is_outermost && self.calls.open[code.family].is_empty() {
            return self.activate(code, limit);
        }
        let open = &self.calls.open[code.family];
        let node = match open.get(LEVELS - 1) {
            Some(&deepest) => deepest,
            None => self.ledger.child(self.program.sites + code.family, || {
                Node::new(Kind::Call { name: code.name.clone(), forks: code.forks }, code.span)
            }),
        };
        if self.calls.open[code.family].is_empty() {
            return self.at_node(node, |this| this.activate(code, limit));
        }
        self.recur(code, node, limit)
    }

    fn recur(&mut self, code: &'a Code<'a>, node: NodeId, limit: i64) -> Flow {
        let is_short = |this: &Self| limit - this.steps < FEW_STEPS || this.is_overdrawn();
        self.calls.recursions += 1;
        if is_short(self) && self.calls.sibling.as_ref().is_some_and(|sibling| sibling.family == code.family)
        {
            self.ledger.doubt(node);
            self.assume(code.span, Guess::Recursion);
            self.repeat_sibling();
            return Flow::Yield;
        }
        let (mark, recursions) = (self.mark(), self.calls.recursions);
        let saved = self.slots[code.slots.clone()].to_vec();
        self.steps += saved.len() as i64 / 32;
        let flow = self.at_node(node, |this| this.activate(code, limit));
        self.slots[code.slots.clone()].copy_from_slice(&saved);
        self.ledger.tidy(mark.ledger, &mut 0);
        // A call that ended at once says nothing about the others.
        if is_short(self) && self.calls.recursions > recursions {
            let (entries, results) = (self.ledger.since(mark.ledger).to_vec(), self.passing.clone());
            self.steps += entries.len() as i64;
            self.calls.sibling = Some(Sibling { family: code.family, mark, entries, results });
        }
        flow
    }

    fn repeat_sibling(&mut self) {
        let Some(sibling) = self.calls.sibling.take() else { return };
        self.ledger.replay(&sibling.entries);
        self.skip_accesses(sibling.mark, 1.0);
        self.passing.clone_from(&sibling.results);
        self.calls.sibling = Some(Sibling { mark: self.mark(), ..sibling });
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
        self.calls.open[code.family].push(self.ledger.current);
        self.calls.depth += 1;
        let flow = self.block(&code.body, limit);
        self.calls.depth -= 1;
        self.calls.open[code.family].pop();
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
