//! A sampling simulator of ASIF on one core (Kinetics, in the papers).
//!
//! It computes real values, but runs only parts of long loops and recursions, and takes those parts as typical.
//!
//! | File | Job |
//! |---|---|
//! | `code` | Prepares functions: a slot for each value, a price for each instruction. |
//! | `control`, `calls` | Run regions and calls, and share out the steps that are left. |
//! | `counted`, `uncounted` | Choose the iterations that run. |
//! | `compute`, `access`, `library` | Give the values of instructions, and stand in for the C library and the runtime. |
//! | `memory` | Holds what was written, and makes up what skipped code would have written. |
//! | `pipeline`, `caches` | Keep the time. |
//! | `ledger` | Books it to a tree of loops and calls. |

mod access;
mod assumption;
mod caches;
mod calls;
mod code;
mod compute;
mod control;
mod counted;
mod ledger;
mod library;
mod memory;
mod pipeline;
#[cfg(test)]
mod tests;
mod uncounted;

use std::collections::BTreeSet;

use asterix_ir::{Module, Span};
use asterix_machine::Machine;

pub use self::assumption::{Assumption, Guess};
use self::caches::Caches;
use self::code::Program;
use self::ledger::Ledger;
pub(crate) use self::ledger::{Cost, Ending, Kind, Node, NodeId};
use self::library::ranks::Recording;
pub(crate) use self::library::ranks::{Event, Run};
use self::memory::{Memory, Stream};
use self::pipeline::Pipeline;
use crate::vector::Width;

/// How many steps a simulation aims to take: instructions, and lanes of vectors.
pub(crate) const BUDGET: i64 = 10_000_000;

pub(crate) struct Setup<'a> {
    pub machine: &'a Machine,
    pub width: Width,
    /// What follows the program's name in `argv`.
    pub args: &'a [Vec<u8>],
    pub budget: i64,
    /// Calls that get a node of their own, however small they are.
    pub watched: &'a BTreeSet<Span>,
    /// Accesses that speculation has to check.
    pub checked: &'a BTreeSet<Span>,
}

#[derive(Default)]
pub(crate) struct Simulation {
    /// The root is first, and each other node follows its parent.
    pub nodes: Vec<Node>,
    pub assumptions: BTreeSet<Assumption>,
    /// Of a distributed build.
    pub events: Vec<Event>,
}

/// One scalar, or one lane.
#[derive(Clone, Copy, Default)]
struct Slot {
    bits: u64,
    /// The cycle in which it is computed.
    ready: f64,
    origin: Origin,
}

/// How far a value can be trusted.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    #[default]
    Computed,
    /// From an object that skipped code would have written: typical, but it may not fit its neighbours.
    Sampled,
    /// From data that the simulation does not have.
    Guessed,
}

impl Slot {
    fn of(bits: u64) -> Slot {
        Slot { bits, ..Slot::default() }
    }

    fn guess(bits: u64) -> Slot {
        Slot { origin: Origin::Guessed, ..Slot::of(bits) }
    }
}

struct Simulator<'a> {
    setup: &'a Setup<'a>,
    program: &'a Program<'a>,
    slots: Vec<Slot>,
    /// The values on their way from an exit to parameters or results.
    passing: Vec<Slot>,
    /// For each instruction that accesses memory.
    streams: Vec<Stream>,
    /// For each counted loop, its recent trip count.
    usual_trips: Vec<Option<u64>>,
    memory: Memory,
    caches: Caches,
    pipeline: Pipeline,
    ledger: Ledger,
    calls: calls::Stack,
    library: library::State,
    recording: Recording,
    /// Objects that die with their regions, oldest first.
    locals: Vec<u64>,
    steps: i64,
    /// How often code has been skipped so far, and when the innermost loop began.
    skips: u64,
    skips_before_loop: u64,
    /// The test by which a loop has to be left.
    forced: Option<usize>,
    assumptions: BTreeSet<Assumption>,
}

/// Where the records stood when a sample began.
#[derive(Clone, Copy)]
struct Mark {
    ledger: usize,
    memory: usize,
}

pub(crate) fn simulate(module: &Module, setup: &Setup) -> Simulation {
    let mut memory = Memory::of(module);
    let (program, slots) = Program::of(module, setup);
    let mut simulator = Simulator {
        setup,
        program: &program,
        slots,
        passing: Vec::new(),
        streams: vec![Stream::default(); program.sites],
        usual_trips: vec![None; program.sites],
        library: library::State::new(module, &mut memory),
        recording: Recording::default(),
        memory,
        caches: Caches::of(setup.machine),
        pipeline: Pipeline::of(setup.machine, program.sites),
        ledger: Ledger::new(),
        calls: calls::Stack::of(&program),
        locals: Vec::new(),
        steps: 0,
        skips: 0,
        skips_before_loop: 0,
        forced: None,
        assumptions: BTreeSet::new(),
    };
    simulator.run_program();
    simulator.run_exit_handlers();
    simulator.finish()
}

impl Simulator<'_> {
    fn finish(mut self) -> Simulation {
        self.settle();
        let mut nodes = self.ledger.close();
        for (node, pages) in self.memory.first_touches() {
            nodes[node.0].cost.faults += pages;
        }
        Simulation { nodes, assumptions: self.assumptions, events: self.recording.events }
    }

    fn settle(&mut self) {
        self.ledger.settle(self.pipeline.now());
    }

    fn mark(&mut self) -> Mark {
        self.settle();
        Mark { ledger: self.ledger.mark(), memory: self.memory.mark() }
    }

    /// Skips code that is taken to do `times` what was done since the mark.
    fn repeat(&mut self, mark: Mark, times: f64) {
        if times > 0.0 {
            self.settle();
            self.ledger.repeat(mark.ledger, times);
            self.skip_accesses(mark, times);
        }
    }

    /// The same for iterations of the innermost loop, which leaves the values within an iteration as good as they were.
    fn repeat_iterations(&mut self, mark: Mark, times: f64) {
        let skips = self.skips;
        self.repeat(mark, times);
        self.skips_before_loop += self.skips - skips;
    }

    fn skip_accesses(&mut self, mark: Mark, times: f64) {
        self.skips += 1;
        self.memory.skip(mark.memory, times, &mut self.caches);
    }

    /// Books what `run` takes to a child of the current node.
    fn within<T>(&mut self, key: usize, make: impl FnOnce() -> Node, run: impl FnOnce(&mut Self) -> T) -> T {
        let node = self.ledger.child(key, make);
        self.at_node(node, run)
    }

    fn at_node<T>(&mut self, node: NodeId, run: impl FnOnce(&mut Self) -> T) -> T {
        self.settle();
        let outer = std::mem::replace(&mut self.ledger.current, node);
        self.ledger.pending.entries += 1.0;
        let result = run(self);
        self.settle();
        self.ledger.current = outer;
        result
    }

    fn assume(&mut self, span: Span, guess: Guess) {
        self.assumptions.insert(Assumption { guess, span });
    }

    /// As [`Self::assume`], of what decides the cost of the current node.
    fn assume_here(&mut self, span: Span, guess: Guess) {
        let node = self.ledger.node(self.ledger.current);
        node.is_guessed = true;
        node.ending = node.ending.max(match guess {
            Guess::CutShort => Ending::Abandoned,
            Guess::NoEndInSight => Ending::Assumed,
            _ => Ending::Seen,
        });
        self.assume(span, guess);
    }

    /// Past this, every loop and call gets the least that it can.
    fn is_overdrawn(&self) -> bool {
        self.steps > self.setup.budget * 3 / 2
    }
}
