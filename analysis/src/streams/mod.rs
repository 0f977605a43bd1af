//! Loops as pipelines.
//!
//! [`pipeline`] is the entry. It lists the parts of a loop's body and its ways out (`body`) with what each touches
//! (`touch`), and finds the memory through which iterations do not really depend on each other (`blocks`, `cover`,
//! `elements`) and the recurrences that can be computed apart (`replay`). `graph` links the parts, `stages` cuts them
//! into stages, and `bounds` proves that these cannot deadlock.

mod blocks;
mod body;
mod bounds;
mod cover;
mod elements;
mod files;
mod graph;
mod program;
mod replay;
mod stages;
mod touch;

use asterix_ir::{Function, InstId, Module, SymbolId};

use crate::memory::{Memory, MemoryView};
pub use blocks::{Block, Keeping, Size};
pub use body::{Body, Exit, Part, Unit};
pub(crate) use files::{Channel, Stream, Transfer};
pub use program::Program;
pub use replay::Replay;
pub use stages::{Pipeline, Stage, pipeline};
pub use touch::{CLOCKS, File};

/// A loop, with the facts around it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub module: &'a Module,
    pub memory: &'a Memory,
    pub program: &'a Program,
    pub function: SymbolId,
    pub func: &'a Function,
    /// A `For` of step 1, or a `Loop`.
    pub looping: InstId,
    /// Estimates of an instruction's cycles with all that it holds, and of how often each of its regions runs.
    pub cycles: &'a dyn Fn(InstId) -> f64,
    pub frequency: &'a dyn Fn(InstId) -> f64,
}

impl<'a> Subject<'a> {
    fn view(&self) -> MemoryView<'a> {
        self.memory.view(self.function)
    }
}

/// Why a loop is no pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Its control flow, its size or an effect rules that out, or its work is on a cycle between iterations.
    Unfit,
    /// Nothing may run ahead of this exit, which depends on most of the work.
    LateExit(InstId),
    /// No bound on the streams was proved free of deadlock.
    Deadlock,
}
