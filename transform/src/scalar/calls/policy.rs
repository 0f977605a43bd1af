//! Which calls are worth inlining.
//!
//! Loops are analysed within one function, so a program of ordinary size has nearly all calls inlined that
//! hide a loop, an allocation or a local. In a large program the same reasons count for less. Sizes are
//! numbers of instructions.

use asterix_ir::{Function, Inlining, InstId, Module, Op, RegionId, SymbolId, Target};
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{CallGraph, fits};
use crate::scalar::flow::{base_address, is_local};

/// A callee of this size costs no more than calling it.
const TINY: usize = 10;
const SMALL: usize = 40;
/// However large the program, a limit shrinks no further than to this fraction, or than to [`SMALL`].
const MAX_THRIFT: usize = 6;
/// The limit for a wrapper of `malloc`, or a function declared `inline`.
const MODERATE: usize = 160;
/// The limit for a callee that holds a loop, is called in one, or gets the address of a local.
const GENEROUS: usize = 600;

/// Only small functions are inlined into a caller beyond this size.
const MAX_CALLER: usize = 5000;
/// How often one round may copy the same code up a chain of calls, since each caller tidies it all again.
/// The next round goes on from there.
const MAX_COPIES: usize = 12;
/// Bytes of locals that a caller may reach by inlining; far fewer where its frames pile up.
const MAX_FRAME: u64 = 256 << 10;
const MAX_RECURSIVE_FRAME: u64 = 256;

/// Any program may grow by this much, plus half its size.
const BASE_GROWTH: usize = 4000;
/// Beyond this size, a program's limits shrink in proportion.
const ORDINARY_PROGRAM: usize = 10_000;

const ALLOCATORS: [&str; 5] = ["malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign"];

/// How much more the program may grow.
pub struct Budget {
    growth: usize,
    /// What the limits on callees are divided by.
    thrift: usize,
}

impl Budget {
    pub fn new(module: &Module) -> Budget {
        let size: usize = module.functions.values().map(|func| Summary::new(module, func).size).sum();
        Budget {
            growth: BASE_GROWTH + size / 2,
            thrift: size.div_ceil(ORDINARY_PROGRAM).clamp(1, MAX_THRIFT),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Summary {
    size: usize,
    frame: u64,
    has_loop: bool,
    allocates: bool,
    needs_own_frame: bool,
}

impl Summary {
    fn new(module: &Module, func: &Function) -> Summary {
        let mut summary = Summary { needs_own_frame: func.returns_twice, ..Summary::default() };
        func.walk(func.body, &mut |inst| {
            summary.size += 1;
            match func[inst].op {
                Op::Local { size, .. } => summary.frame = summary.frame.saturating_add(size),
                Op::Alloca | Op::VaStart => summary.needs_own_frame = true,
                Op::Loop(_) | Op::For { .. } => summary.has_loop = true,
                _ => {}
            }
            summary.allocates |=
                func.callee(inst).is_some_and(|callee| ALLOCATORS.contains(&&*module.symbols[callee].name));
        });
        summary
    }
}

/// Where in its function a call lies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Heat {
    /// On the way to `exit` or the like.
    Cold,
    Plain,
    /// In so many loops.
    Looped(u32),
}

pub struct Policy<'a> {
    graph: &'a CallGraph,
    recursive: &'a FxHashSet<SymbolId>,
    budget: &'a mut Budget,
    /// Of callees, which no longer change once their callers have their turn.
    summaries: FxHashMap<SymbolId, Summary>,
    /// The longest chain of calls that this round has inlined into each function.
    copies: FxHashMap<SymbolId, usize>,
}

impl<'a> Policy<'a> {
    pub fn new(graph: &'a CallGraph, recursive: &'a FxHashSet<SymbolId>, budget: &'a mut Budget) -> Self {
        Policy { graph, recursive, budget, summaries: FxHashMap::default(), copies: FxHashMap::default() }
    }

    /// The calls to inline into `symbol`, charged to the budget. The deepest in loops get first claim.
    pub fn choose(&mut self, module: &Module, symbol: SymbolId) -> FxHashSet<InstId> {
        let func = &module.functions[&symbol];
        let mut caller = Summary::new(module, func);
        let max_frame = if self.recursive.contains(&symbol) { MAX_RECURSIVE_FRAME } else { MAX_FRAME };
        let mut calls = Vec::new();
        find_calls(func, func.body, Heat::Plain, &mut calls);
        calls.sort_by_key(|&(_, heat)| std::cmp::Reverse(heat));
        let mut chosen = FxHashSet::default();
        for (call, heat) in calls {
            let Some((target, body)) = self.candidate(module, func, call) else { continue };
            let callee = *self.summaries.entry(target).or_insert_with(|| Summary::new(module, body));
            let frame = caller.frame.saturating_add(callee.frame);
            if callee.needs_own_frame || (callee.frame > 0 && frame > max_frame) {
                continue;
            }
            let is_free = callee.size <= TINY + func[call].args.len() || body.inlining == Inlining::Always;
            let is_only_call = self.graph.all_calls(target).is_some_and(|calls| calls.len() == 1);
            let has_room = callee.size <= SMALL || caller.size + callee.size <= MAX_CALLER;
            let copies = self.copies.get(&target).map_or(1, |copies| copies + 1);
            if is_free
                || (has_room
                    && copies <= MAX_COPIES
                    && (is_only_call || self.pay(callee, limit(func, call, heat, body, callee))))
            {
                caller.size += callee.size;
                caller.frame = frame;
                chosen.insert(call);
                if !is_free {
                    let longest = self.copies.entry(symbol).or_default();
                    *longest = copies.max(*longest);
                }
            }
        }
        chosen
    }

    fn candidate<'m>(
        &self,
        module: &'m Module,
        func: &Function,
        call: InstId,
    ) -> Option<(SymbolId, &'m Function)> {
        let target = func.callee(call).filter(|target| !self.recursive.contains(target))?;
        let body = module.final_body(target)?;
        let allowed =
            !func.returns_twice && body.inlining != Inlining::Never && body.strict_float == func.strict_float;
        (allowed && fits(func, call, body)).then_some((target, body))
    }

    fn pay(&mut self, callee: Summary, limit: usize) -> bool {
        let affordable =
            callee.size <= (limit / self.budget.thrift).max(limit.min(SMALL)).min(self.budget.growth);
        if affordable {
            self.budget.growth -= callee.size;
        }
        affordable
    }
}

/// The largest callee that this call is worth a copy of.
fn limit(func: &Function, call: InstId, heat: Heat, body: &Function, callee: Summary) -> usize {
    let passes_local = func[call].args.iter().any(|&arg| is_local(func, base_address(func, arg)));
    match heat {
        Heat::Cold => 0,
        Heat::Looped(_) => GENEROUS,
        Heat::Plain if callee.has_loop || passes_local => GENEROUS,
        Heat::Plain if callee.allocates || body.inlining == Inlining::Hinted => MODERATE,
        Heat::Plain => SMALL,
    }
}

fn find_calls(func: &Function, region: RegionId, heat: Heat, calls: &mut Vec<(InstId, Heat)>) {
    for &inst in &func[region].insts {
        if matches!(func[inst].op, Op::Call(_)) {
            calls.push((inst, heat));
        }
        for &inner in &func[inst].regions {
            let heat = match (&func[inst].op, heat) {
                (Op::Loop(_) | Op::For { .. }, Heat::Looped(depth)) => Heat::Looped(depth + 1),
                // Jumps that form no cycle have been made blocks.
                (Op::Loop(_) | Op::For { .. }, _) | (Op::Graph, Heat::Plain) => Heat::Looped(1),
                (Op::If | Op::Switch(_), _) if is_dead_end(func, inner) => Heat::Cold,
                _ => heat,
            };
            find_calls(func, inner, heat, calls);
        }
    }
}

/// Whether the region ends in a call that does not return.
fn is_dead_end(func: &Function, region: RegionId) -> bool {
    func[region].exit.target == Target::Unreachable
        && func[region].insts.last().is_some_and(|&last| func[last].regions.is_empty())
}
