//! One run, as the recorder has written it.

use asterix_recorder::format::Hazard;
use serde::Serialize;

use crate::program::{CallId, FunctionId, LoopId, Program};

pub(crate) struct Run {
    pub counters: Vec<u64>,
    /// The calls through pointers, and how often each reached a function.
    pub targets: Vec<(CallId, FunctionId, u64)>,
    pub memory: Option<Memory>,
}

pub(crate) struct Memory {
    /// Each loop's work and critical path.
    pub paths: Vec<(LoopId, u64, u64)>,
    pub dependences: Vec<Seen>,
    /// In the order of their entry, so each comes after those around it.
    pub instances: Vec<Instance>,
    pub epochs: Vec<Epoch>,
    pub windows: Vec<Window>,
}

#[derive(Clone, Copy)]
pub(crate) struct Seen {
    pub looping: LoopId,
    pub hazard: Hazard,
    /// Sites.
    pub source: usize,
    pub sink: usize,
    pub distance: u64,
    pub iterations: u64,
    pub is_exact: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    Function(FunctionId),
    Loop(LoopId),
}

pub(crate) struct Instance {
    pub scope: Scope,
    pub call: Option<CallId>,
    pub first_epoch: usize,
    pub last_epoch: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    Plain,
    /// It begins an iteration of the innermost instance.
    Round,
    /// It holds all the remaining iterations of that.
    Rest,
}

pub(crate) struct Epoch {
    pub start: Start,
    pub work: u64,
    pub inputs: Vec<Input>,
    pub ranges: Vec<Range>,
}

/// From these earlier epochs. Without bytes, it came through registers.
pub(crate) struct Input {
    pub first: usize,
    pub last: usize,
    pub bytes: u64,
}

/// Addresses that were used, perhaps with gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Range {
    pub written: bool,
    pub start: u64,
    pub bytes: u64,
}

pub(crate) struct Window {
    pub accesses: u64,
    pub misses: u64,
    /// Up to its end.
    pub work: u64,
    /// A sample of the open functions, outermost first.
    pub stack: Vec<FunctionId>,
}

/// Gives `None` for what makes no sense.
struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    /// No count of a real run comes near the limit, which keeps sums from overflowing.
    fn number(&mut self) -> Option<u64> {
        leb128::read::unsigned(&mut self.0).ok().filter(|&number| number < 1 << 56)
    }

    fn below(&mut self, end: usize) -> Option<usize> {
        self.number().map(|number| number as usize).filter(|&number| number < end)
    }

    fn table<T>(&mut self, mut row: impl FnMut(&mut Self, usize) -> Option<T>) -> Option<Vec<T>> {
        (0..self.below(self.0.len())?).map(|at| row(self, at)).collect()
    }
}

impl Run {
    pub fn parse(bytes: &[u8], program: &Program) -> Option<Run> {
        let reader = &mut Reader(bytes);
        let counters =
            reader.table(|reader, _| reader.number()).filter(|all| all.len() == program.counters as usize)?;
        let targets = reader.table(|reader, _| {
            let call = CallId::at(reader.below(program.calls.len())?);
            Some((call, FunctionId::at(reader.below(program.functions.len())?), reader.number()?))
        })?;
        let memory = if reader.below(2)? == 1 { Some(Memory::parse(reader, program)?) } else { None };
        reader.0.is_empty().then_some(Run { counters, targets, memory })
    }
}

impl Memory {
    fn parse(reader: &mut Reader, program: &Program) -> Option<Memory> {
        let (functions, loops, sites) = (program.functions.len(), program.loops.len(), program.sites.len());
        let paths = reader.table(|reader, _| {
            Some((LoopId::at(reader.below(loops)?), reader.number()?, reader.number()?))
        })?;
        let dependences = reader.table(|reader, _| {
            Some(Seen {
                looping: LoopId::at(reader.below(loops)?),
                hazard: [Hazard::Flow, Hazard::Anti, Hazard::Output][reader.below(3)?],
                source: reader.below(sites)?,
                sink: reader.below(sites)?,
                distance: reader.number()?,
                iterations: reader.number()?,
                is_exact: reader.below(2)? == 1,
            })
        })?;
        let mut first_epoch = 0usize;
        let instances = reader.table(|reader, _| {
            let scope = match reader.below(functions + loops)? {
                at if at < functions => Scope::Function(FunctionId::at(at)),
                at => Scope::Loop(LoopId::at(at - functions)),
            };
            let call = reader.below(program.calls.len() + 1)?.checked_sub(1).map(CallId::at);
            first_epoch = first_epoch.checked_add(reader.number().filter(|&step| step > 0)? as usize)?;
            Some(Instance {
                scope,
                call,
                first_epoch,
                last_epoch: first_epoch.checked_add(reader.number()? as usize)?,
            })
        })?;
        let epochs = reader.table(Epoch::parse)?;
        let windows = reader.table(|reader, _| {
            let (accesses, misses, work) = (reader.number()?, reader.number()?, reader.number()?);
            let stack = reader.table(|reader, _| reader.below(functions).map(FunctionId::at))?;
            Some(Window { accesses, misses, work, stack })
        })?;
        let fits = instances.iter().all(|instance| instance.last_epoch < epochs.len());
        fits.then_some(Memory { paths, dependences, instances, epochs, windows })
    }

    pub fn work(&self) -> u64 {
        self.windows.last().map_or(0, |window| window.work)
    }
}

impl Epoch {
    fn parse(reader: &mut Reader, at: usize) -> Option<Epoch> {
        let (start, work) = ([Start::Plain, Start::Round, Start::Rest][reader.below(3)?], reader.number()?);
        let inputs = reader.table(|reader, _| {
            let last = at - reader.below(at + 1).filter(|&back| back > 0)?;
            Some(Input { first: last - reader.below(last + 1)?, last, bytes: reader.number()? })
        })?;
        let ranges = reader.table(|reader, _| {
            Some(Range { written: reader.below(2)? == 1, start: reader.number()?, bytes: reader.number()? })
        })?;
        Some(Epoch { start, work, inputs, ranges })
    }
}
