//! Frees the pure work of a loop that has a serial source or sink, such as a generator, `printf` or a sum of floats.
//!
//! ```text
//! before: for i in 0..n { x = next(); y = f(x); sum += y }
//! after:  for each window { for i { xs[i] = next() }  for i { ys[i] = f(xs[i]) }  for i { sum += ys[i] } }
//! ```
//!
//! The middle loop is independent, and the planner shares it. The buffers hold one window, and nothing ever waits
//! for room in them, so they are bounded and cannot deadlock.

mod split;
#[cfg(test)]
mod tests;

use asterix_analysis::loops::{independence, most_trips};
use asterix_analysis::memory::{Memory, MemoryView};
use asterix_analysis::streams::{Stage, Stages, stages};
use asterix_ir::{Function, InstId, Iterations, Module, Op, RegionId, SymbolId};
use asterix_oracle::Prices;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::plan::{Findings, Remark, Says};
use crate::{Parallel, Verdict};
use split::Split;

/// The cycles that the pure stage takes at least in one iteration, and how many times the rest that has to be.
const MIN_CYCLES: f64 = 24.0;
const MIN_RATIO: f64 = 1.5;
/// Writing a value to a buffer, and reading it on another core.
const HANDOVER: f64 = 2.0;
/// Below this many cycles in all, the loop runs as it is.
const MIN_TOTAL: f64 = 40_000.0;
/// A window has about this many cycles, so that output does not lag, unless that leaves threads too few iterations.
const WINDOW_CYCLES: f64 = 20e6;
const MIN_WINDOW: i64 = 64;
const WINDOW_IN_TESTS: i64 = 7;
/// The buffers are on the stack.
const MAX_BUFFER_BYTES: i64 = 64 << 10;
const CLOCKS: [&str; 5] = ["clock", "time", "gettimeofday", "clock_gettime", "timespec_get"];
/// The known functions through which a program can read `errno`.
const ERRNO_READERS: [&str; 4] = ["__errno_location", "perror", "vprintf", "vfprintf"];
/// A program that uses one of these may run on a stack with no room for buffers.
const STACK_SETTERS: [&str; 4] =
    ["pthread_attr_setstacksize", "pthread_attr_setstack", "makecontext", "sigaltstack"];

pub(crate) fn stage_loops(module: &mut Module, memory: &Memory, parallel: Parallel) -> Findings {
    if STACK_SETTERS.iter().any(|name| module.find(name).is_some()) {
        return Findings::default();
    }
    let errno_is_read = may_read_errno(module, memory);
    let (prices, whole) = (Prices::of(module), &*module);
    let functions = module.functions.par_iter().filter(|(_, func)| !func.returns_twice && !func.strict_float);
    let found: Vec<(SymbolId, Vec<Split>)> = functions
        .map(|(&id, func)| {
            let finder = Finder {
                module: whole,
                id,
                func,
                memory: &memory.view(id),
                prices: &prices,
                errno_is_read,
                parallel,
            };
            (id, finder.region(func.body))
        })
        .collect();
    let mut done = Findings::default();
    for (id, splits) in found.into_iter().filter(|(_, splits)| !splits.is_empty()) {
        let Some(func) = module.functions.get_mut(&id) else { continue };
        for split in splits {
            let source = func[split.for_loop].op.loop_tag().and_then(|tag| tag.source);
            let (says, words) = (
                Says::Freed("stages", Verdict::Parallel),
                "it is cut into stages, and threads share the pure one",
            );
            done.remarks.extend(source.map(|source| Remark { source, says, words: words.to_owned() }));
            done.changed = true;
            split.apply(func);
        }
        crate::scalar::clean(func);
    }
    done
}

fn may_read_errno(module: &Module, memory: &Memory) -> bool {
    let reads_unseen = |(&id, func): (&SymbolId, &Function)| {
        func.insts_in(func.body).into_iter().any(|inst| memory.view(id).may_read_errno_unseen(func, inst))
    };
    module.find("main").is_none()
        || ERRNO_READERS.iter().any(|name| module.find(name).is_some())
        || module.functions.iter().any(reads_unseen)
}

struct Finder<'a> {
    module: &'a Module,
    id: SymbolId,
    func: &'a Function,
    memory: &'a MemoryView<'a>,
    prices: &'a Prices,
    errno_is_read: bool,
    parallel: Parallel,
}

impl Finder<'_> {
    /// The outermost loops that gain. What is within an independent loop has threads already.
    fn region(&self, region: RegionId) -> Vec<Split> {
        let mut found = Vec::new();
        for &inst in &self.func[region].insts {
            let inside = || self.func[inst].regions.iter().flat_map(|&inner| self.region(inner)).collect();
            let splits: Vec<Split> = match self.func[inst].op {
                Op::Tiles(_) => Vec::new(),
                Op::For { step: 1, .. } => self.split(inst).map_or_else(inside, |split| vec![split]),
                _ => inside(),
            };
            if !splits.is_empty() && !self.is_independent(inst) {
                found.extend(splits);
            }
        }
        found
    }

    fn is_independent(&self, inst: InstId) -> bool {
        matches!(self.func[inst].op, Op::For { step: 1, .. })
            && independence(self.func, self.memory, inst).is_ok()
    }

    fn split(&self, for_loop: InstId) -> Option<Split> {
        let (func, body) = (self.func, self.func[for_loop].regions[0]);
        let tag = func[for_loop].op.loop_tag()?;
        let cycles = |inst: InstId| self.prices.cycles(func, inst);
        let is_free = tag.hints == Default::default() && tag.iterations == Iterations::Unknown;
        (is_free && func[body].insts.iter().map(|&inst| cycles(inst)).sum::<f64>() >= MIN_CYCLES)
            .then_some(())?;
        let stages: Stages = stages(func, self.memory, for_loop, self.errno_is_read, cycles)?;
        let of_stage = |is_pure: bool| {
            let staged = func[body].insts.iter().zip(&stages.insts);
            staged
                .filter(move |(_, stage)| stage.is_none_or(|stage| stage == Stage::Pure) == is_pure)
                .map(|(&inst, _)| inst)
        };
        let (pure, rest) =
            (of_stage(true).map(cycles).sum::<f64>(), of_stage(false).map(cycles).sum::<f64>());
        let mut split = Split::new(func, for_loop, stages.clone())?;
        let rest = rest + HANDOVER * split.buffers() as f64;
        // An inner loop that can be shared, or that takes vector lanes, needs no windows.
        let is_shared =
            |inst: InstId| most_trips(func, inst) > MIN_WINDOW as u64 && self.is_independent(inst);
        let has_better_level = || {
            func.insts_in(body)
                .into_iter()
                .any(|inst| matches!(func[inst].op, Op::For { .. }) && is_shared(inst))
        };
        if pure < MIN_CYCLES.max(MIN_RATIO * rest)
            || has_better_level()
            || self.may_recur(&func.insts_in(body))
            || self.reads_clock(body)
        {
            return None;
        }
        let most = MAX_BUFFER_BYTES / split.bytes_per_iteration().max(1);
        (split.window, split.min_trips) = match self.parallel {
            Parallel::Always => (WINDOW_IN_TESTS, 0),
            _ => (((WINDOW_CYCLES / pure) as i64).max(MIN_WINDOW).min(most), (MIN_TOTAL / pure) as i64 + 2),
        };
        (most_trips(func, for_loop) >= split.min_trips as u64).then_some(split)
    }

    /// A clock has to stay beside the work that it times.
    fn reads_clock(&self, body: RegionId) -> bool {
        let mut callees = self.func.insts_in(body).into_iter().filter_map(|inst| self.func.callee(inst));
        callees.any(|callee| CLOCKS.contains(&&*self.module.symbols[callee].name))
    }

    /// Whether these instructions may call the function again, which would put buffers into every frame.
    fn may_recur(&self, insts: &[InstId]) -> bool {
        let mut pending: Vec<SymbolId> = insts.iter().filter_map(|&inst| self.func.callee(inst)).collect();
        let mut seen = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if let Some(callee) = self.module.functions.get(&id).filter(|_| seen.insert(id)) {
                callee.walk(callee.body, &mut |inst| pending.extend(callee.callee(inst)));
            }
        }
        seen.contains(&self.id)
    }
}
