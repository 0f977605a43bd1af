//! Runs loops on private copies of their scratch memory, with checks in place of a proof.
//!
//! `rounds` writes the loop that takes turns between speculation and the original, `piece` one thread's part of a
//! round, `checks` what stands before each access in it, and `versions` the copies of inner loops that need none.
//! [`asterix_analysis::scratch`] says why that is safe.

mod checks;
mod piece;
mod rounds;
#[cfg(test)]
mod tests;
mod versions;
mod words;

use asterix_analysis::loops::independence;
use asterix_analysis::memory::{Memory, MemoryView};
use asterix_analysis::scratch::{Costs, Part, Speculation, speculation};
use asterix_analysis::streams::{CLOCKS, Program};
use asterix_ir::{Builder, Function, InstId, Iterations, Module, Op, RegionId, SymbolId, Type, Value};
use asterix_oracle::Prices;
use asterix_oracle::forecast::Division;
use rayon::prelude::*;

use crate::plan::{Findings, Remark, Says};
use crate::{Parallel, Verdict};

/// The cycles that the head of an iteration takes at least, and how many times the tail that has to be.
const MIN_CYCLES: f64 = 150.0;
const MIN_RATIO: f64 = 2.0;
/// For the whole loop, by an estimate that may be far too low.
const MIN_TOTAL: f64 = 30_000.0;
const MIN_TRIPS: u64 = 4;
/// The head is copied several times. Both are numbers of instructions: for one loop, and for the program.
const MAX_BODY: usize = 4000;
const BUDGET: usize = 12_000;
/// With this share of an iteration in independent nests, a distributed build shares those instead.
const LEFT_TO_RANKS: f64 = 0.9;

struct Candidate {
    function: SymbolId,
    for_loop: InstId,
    plan: Speculation,
    cycles: f64,
}

pub(crate) fn speculate(module: &mut Module, memory: &Memory, parallel: Parallel) -> Findings {
    run(module, memory, parallel, false)
}

/// Leaves out the loops whose work is in independent nests, which ranks can share as well as threads.
pub(crate) fn speculate_beside_ranks(module: &mut Module, memory: &Memory, parallel: Parallel) -> Findings {
    run(module, memory, parallel, true)
}

fn run(module: &mut Module, memory: &Memory, parallel: Parallel, has_ranks: bool) -> Findings {
    let (prices, whole) = (Prices::of(module), &*module);
    let functions = module.functions.par_iter().filter(|(_, func)| !func.returns_twice && !func.strict_float);
    let mut found: Vec<Candidate> = functions
        .flat_map_iter(|(&id, func)| {
            Finder { module: whole, id, func, memory: &memory.view(id), prices: &prices, parallel, has_ranks }
                .region(func.body)
        })
        .collect();
    found.sort_by(|a, b| b.cycles.total_cmp(&a.cycles));
    let watches_errno = !found.is_empty() && Program::of(module, memory).reads_errno;
    let (mut findings, mut budget, mut changed) = (Findings::default(), BUDGET, Vec::new());
    for Candidate { function, for_loop, plan, .. } in found {
        let Some(mut func) = module.functions.remove(&function) else { continue };
        if let Some(left) = budget.checked_sub(func.insts_in(func[for_loop].regions[0]).len()) {
            let source = func[for_loop].op.loop_tag().and_then(|tag| tag.source);
            let (says, words) = (
                Says::Shared("speculation", Verdict::Guarded),
                words::describe(module, &func, for_loop, &plan),
            );
            findings.remarks.extend(source.map(|source| Remark { source, says, words }));
            let mut division = division(&func, for_loop, &plan, &prices);
            let options = rounds::Options { always: parallel == Parallel::Always, watches_errno };
            division.checked = rounds::emit(module, &mut func, for_loop, &plan, options);
            findings.divisions.extend(source.map(|source| (source, division)));
            changed.push(function);
            budget = left;
        }
        module.functions.insert(function, func);
    }
    module
        .functions
        .par_iter_mut()
        .filter(|(id, _)| changed.contains(id))
        .for_each(|(_, func)| crate::scalar::tidy(func));
    Findings { changed: !changed.is_empty(), ..findings }
}

fn division(func: &Function, for_loop: InstId, plan: &Speculation, prices: &Prices) -> Division {
    let (body, cycles) = (func[for_loop].regions[0], |&inst: &InstId| prices.cycles(func, inst));
    let parts = func[body].insts.iter().zip(&plan.parts).map(|(inst, part)| {
        let within = func[*inst].regions.iter().flat_map(|&region| func.insts_in(region));
        (*part == Part::Tail, cycles(inst), within.chain([*inst]).collect())
    });
    let mut division = Division::of(func, parts);
    let replayed = func[body]
        .insts
        .iter()
        .filter(|inst| plan.replayed.contains(inst) && func[**inst].regions.is_empty());
    division.replayed =
        replayed.map(cycles).sum::<f64>() / func[body].insts.iter().map(cycles).sum::<f64>().max(1.0);
    division.is_stepwise = plan.one_by_one;
    division
}

struct Finder<'a> {
    module: &'a Module,
    id: SymbolId,
    func: &'a Function,
    memory: &'a MemoryView<'a>,
    prices: &'a Prices,
    parallel: Parallel,
    has_ranks: bool,
}

impl Finder<'_> {
    /// The outermost loops that may gain. What is within an independent loop has threads already.
    fn region(&self, region: RegionId) -> Vec<Candidate> {
        let (func, mut found) = (self.func, Vec::new());
        for &inst in func[region].insts.iter().filter(|&&inst| !func[inst].op.is_parallel()) {
            let is_counted = matches!(func[inst].op, Op::For { step: 1, .. });
            let here = is_counted.then(|| self.candidate(inst)).flatten().map(|candidate| vec![candidate]);
            let best = here
                .unwrap_or_else(|| func[inst].regions.iter().flat_map(|&inner| self.region(inner)).collect());
            if !(best.is_empty() || is_counted && independence(func, self.memory, inst).is_ok()) {
                found.extend(best);
            }
        }
        found
    }

    fn cycles_in_independent_nests(&self, region: RegionId) -> f64 {
        let func = self.func;
        let of = |&inst: &InstId| match func[inst].op {
            Op::For { .. } => {
                let is_nest = func
                    .insts_in(func[inst].regions[0])
                    .iter()
                    .any(|&inner| func[inner].op.loop_tag().is_some());
                if is_nest && independence(func, self.memory, inst).is_ok() {
                    self.prices.cycles(func, inst)
                } else {
                    0.0
                }
            }
            Op::If | Op::Block => {
                let inner = func[inst].regions.iter().map(|&inner| self.cycles_in_independent_nests(inner));
                inner.sum::<f64>() * Prices::frequency(func, inst)
            }
            _ => 0.0,
        };
        func[region].insts.iter().map(of).sum()
    }

    fn candidate(&self, for_loop: InstId) -> Option<Candidate> {
        let (func, body) = (self.func, self.func[for_loop].regions[0]);
        let (tag, trips) = (func[for_loop].op.loop_tag()?, Prices::usual_limit(func, for_loop));
        let cycles = |inst: InstId| self.prices.cycles(func, inst);
        let each: f64 = func[body].insts.iter().map(|&inst| cycles(inst)).sum();
        let pays = each >= MIN_CYCLES && each * trips as f64 >= MIN_TOTAL && trips >= MIN_TRIPS;
        let is_free = !tag.hints.serial && tag.iterations == Iterations::Unknown && tag.source.is_some();
        (is_free && (pays || self.parallel == Parallel::Always)).then_some(())?;
        (!self.has_ranks || self.cycles_in_independent_nests(body) < LEFT_TO_RANKS * each).then_some(())?;
        let insts = func.insts_in(body);
        // A clock has to stay beside the work that it times, and checks would change how a hinted sum rounds.
        let is_fixed = |&inst: &InstId| {
            func.callee(inst).is_some_and(|callee| CLOCKS.contains(&&*self.module.symbols[callee].name))
                || func[inst].op.loop_tag().is_some_and(|tag| tag.hints.reassociate)
        };
        (insts.len() <= MAX_BODY && !tag.hints.reassociate && !insts.iter().any(is_fixed)).then_some(())?;
        let costs = Costs { cycles: &cycles, frequency: &|inst| Prices::frequency(func, inst) };
        let plan = speculation(self.module, func, self.memory, for_loop, &costs)?;
        let in_tail = func[body].insts.iter().zip(&plan.parts).filter(|(_, part)| **part == Part::Tail);
        let tail: f64 = in_tail.map(|(&inst, _)| cycles(inst)).sum();
        (each - tail >= MIN_RATIO * tail || self.parallel == Parallel::Always).then_some(())?;
        let is_hopeless = |(&inst, part): (&InstId, &Part)| {
            let flows = func.observed(for_loop).map_or(&[][..], |seen| &seen.flows);
            let within = func[inst].regions.iter().flat_map(|&region| func.insts_in(region));
            let is_flow =
                |inst: InstId| matches!(func[inst].op, Op::Load(_)) && flows.contains(&func[inst].span.line);
            *part != Part::Tail && !flows.is_empty() && within.chain([inst]).any(is_flow)
        };
        (self.parallel == Parallel::Always || !func[body].insts.iter().zip(&plan.parts).any(is_hopeless))
            .then_some(())?;
        Some(Candidate { function: self.id, for_loop, plan, cycles: each * trips.min(1000) as f64 })
    }
}

/// Reads the word at this position of one of the runtime's structs.
fn word(b: &mut Builder, start: Value, position: usize) -> Value {
    let address = b.offset(start, 8 * position as i64);
    b.load(Type::I64, address)
}
