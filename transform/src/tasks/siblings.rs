//! Runs loops and calls of one region side by side, where none touches what another writes.
//!
//! ```text
//! before: a1; x; b1; a2; b2; y
//! after:  x; for[independent] i in 0..2 { if i == 0 { a1; a2 } else { b1; b2 } }; y
//! ```
//!
//! The instructions form a graph by their values and effects. Each heavy one that depends on no branch starts a
//! branch. One that depends on a single branch joins it, and one that depends on several waits for the join.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use asterix_analysis::loops::{independence, most_trips};
use asterix_analysis::memory::{Effects, Memory};
use asterix_ir::{
    Builder, Cmp, Function, InstId, Iterations, LoopTag, Module, Op, RegionId, Span, Substitution, SymbolId,
    Value, Values,
};
use asterix_oracle::Prices;
use rustc_hash::FxHashSet;

use super::group::{jumps_out, with_contents};
use crate::Parallel;
use crate::parallel::Record;

/// The guessed cycles of a heavy instruction. A counted loop needs fewer, since its count is checked at run time.
const HEAVY: f64 = 16_000.0;
const HEAVY_IF_COUNTED: f64 = 128.0;
/// The second branch has to take this part of the time of the first.
const MIN_BALANCE: f64 = 0.25;
const MAX_BRANCHES: usize = 16;
const MAX_STARTS: usize = 64;
/// An independent loop of more iterations keeps threads busy by itself, unless it is nested this deep in others.
const FEW_TRIPS: u64 = 64;
const DEEP: usize = 2;
const MAX_CALL_DEPTH: usize = 4;

pub(super) struct Fork {
    region: RegionId,
    before: Vec<InstId>,
    pub branches: Vec<Vec<InstId>>,
    /// That of each branch's first instruction.
    pub spans: Vec<Span>,
}

pub(super) struct Finder<'a> {
    pub module: &'a Module,
    pub memory: &'a Memory,
    pub prices: &'a Prices,
    /// Recursions that become tasks.
    pub forking: &'a BTreeSet<SymbolId>,
    pub parallel: Parallel,
    pub id: SymbolId,
}

struct Node {
    inst: InstId,
    cycles: f64,
    is_heavy: bool,
    /// Nothing moves across it.
    is_fence: bool,
    effects: Effects,
    uses: FxHashSet<Value>,
    has_threads: OnceCell<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Seat {
    Before,
    Branch(usize),
    After,
}

impl Finder<'_> {
    /// The outermost forks, in an order in which they can be made.
    pub fn region(&self, region: RegionId) -> Vec<Fork> {
        let func = &self.module.functions[&self.id];
        let mut forks = Vec::new();
        if func[region].insts.iter().filter(|&&inst| self.is_heavy(func, inst)).count() > 1 {
            let nodes: Vec<Node> = func[region].insts.iter().map(|&inst| self.node(func, inst)).collect();
            let mut rest: Vec<&Node> = nodes.iter().collect();
            for _ in 0..MAX_STARTS {
                let Some(start) = rest.iter().position(|node| node.is_heavy && !node.is_fence) else { break };
                rest.drain(..start);
                match self.fork(func, region, &rest) {
                    Some((fork, after)) => {
                        forks.push(fork);
                        rest = after;
                    }
                    None => drop(rest.remove(0)),
                }
            }
        }
        let taken: FxHashSet<InstId> = forks.iter().flat_map(|fork| fork.branches.concat()).collect();
        for &inst in
            func[region].insts.iter().filter(|&inst| !taken.contains(inst) && !func[*inst].op.is_parallel())
        {
            let inner: Vec<Fork> = func[inst].regions.iter().flat_map(|&inner| self.region(inner)).collect();
            if !inner.is_empty() && !self.is_independent(self.id, inst) {
                forks.extend(inner);
            }
        }
        forks
    }

    fn is_heavy(&self, func: &Function, inst: InstId) -> bool {
        let is_open =
            |inner: InstId| matches!(func[inner].op, Op::For { .. }) && most_trips(func, inner) > 1 << 20;
        let is_own = |inner: InstId| {
            func[inner].op.loop_tag().is_some()
                || func.callee(inner).is_some_and(|callee| self.module.functions.contains_key(&callee))
        };
        if func[inst].regions.is_empty() && !is_own(inst) {
            return false;
        }
        let (all, cycles) = (with_contents(func, &[inst]), self.prices.cycles(func, inst));
        match self.parallel {
            Parallel::Always => all.into_iter().any(is_own),
            _ => cycles >= HEAVY || cycles >= HEAVY_IF_COUNTED && all.into_iter().any(is_open),
        }
    }

    fn node(&self, func: &Function, inst: InstId) -> Node {
        let (mut effects, mut is_fence) = (Effects::default(), jumps_out(func, inst));
        for inner in with_contents(func, &[inst]).into_iter().filter(|&inner| !func[inner].op.is_pure()) {
            effects.union_with(&self.memory.view(self.id).effects(func, inner));
            is_fence |= matches!(func[inner].op, Op::Alloca | Op::VaStart | Op::VaArg | Op::VaRecord(_))
                || func[inner].op.loop_tag().is_some_and(|tag| tag.hints.serial)
                || func
                    .callee(inner)
                    .is_some_and(|callee| self.module.symbols[callee].name.starts_with("__asterix_"));
        }
        is_fence |= effects.barrier.is_some() || matches!(func[inst].op, Op::DynamicLocal { .. });
        let captures = func[inst].regions.iter().flat_map(|&region| func.captures(region));
        let (uses, cycles) =
            (captures.chain(func[inst].args.clone()).collect(), self.prices.cycles(func, inst));
        Node {
            inst,
            cycles,
            is_heavy: self.is_heavy(func, inst),
            is_fence,
            effects,
            uses,
            has_threads: OnceCell::new(),
        }
    }

    /// The fork that starts at the first node, and the nodes that come after it.
    fn fork<'n>(
        &self,
        func: &Function,
        region: RegionId,
        nodes: &[&'n Node],
    ) -> Option<(Fork, Vec<&'n Node>)> {
        let window = nodes.iter().position(|node| node.is_fence).unwrap_or(nodes.len());
        nodes[..window].iter().filter(|node| node.is_heavy).nth(1)?;
        let (mut seats, mut weights): (Vec<Seat>, Vec<f64>) = Default::default();
        for node in &nodes[..window] {
            let depends = |earlier: &Node| {
                let (own, theirs) = (&node.effects, &earlier.effects);
                func[earlier.inst].results.iter().any(|result| node.uses.contains(result))
                    || own.writes.intersects(&theirs.reads)
                    || own.writes.intersects(&theirs.writes)
                    || own.reads.intersects(&theirs.writes)
            };
            let awaited =
                seats.iter().zip(nodes).filter(|&(&seat, earlier)| seat != Seat::Before && depends(earlier));
            let awaited: BTreeSet<Seat> = awaited.map(|(&seat, _)| seat).collect();
            let has_threads = || {
                node.is_heavy && *node.has_threads.get_or_init(|| self.has_threads(self.id, node.inst, 0, 0))
            };
            let seat = match awaited.first() {
                None if !node.is_heavy || has_threads() => Seat::Before,
                None if weights.len() < MAX_BRANCHES => {
                    weights.push(0.0);
                    Seat::Branch(weights.len() - 1)
                }
                Some(&seat @ Seat::Branch(_)) if awaited.len() == 1 && !has_threads() => seat,
                _ => Seat::After,
            };
            if let Seat::Branch(number) = seat {
                weights[number] += node.cycles;
            }
            seats.push(seat);
        }
        let count = weights.len();
        weights.sort_by(|a, b| b.total_cmp(a));
        let is_balanced = *weights.get(1)? >= MIN_BALANCE * weights[0] || self.parallel == Parallel::Always;
        // The runtime keeps `errno` from the last branch that sets it.
        let errors =
            seats.iter().zip(nodes).filter(|(_, node)| node.effects.sets_errno).map(|(&seat, _)| seat);
        (is_balanced && errors.is_sorted()).then_some(())?;
        let seated = |wanted: Seat| {
            seats.iter().zip(nodes).filter(move |(seat, _)| **seat == wanted).map(|(_, &node)| node)
        };
        let insts = |wanted| seated(wanted).map(|node| node.inst).collect::<Vec<_>>();
        let branches: Vec<_> = (0..count).map(|number| insts(Seat::Branch(number))).collect();
        let spans = source_spans(func, &branches);
        let after = seated(Seat::After).chain(nodes[window..].iter().copied()).collect();
        Some((Fork { region, before: insts(Seat::Before), branches, spans }, after))
    }

    /// Whether the instruction can keep threads busy by itself, within so many loops and calls.
    fn has_threads(&self, id: SymbolId, inst: InstId, loops: usize, calls: usize) -> bool {
        let func = &self.module.functions[&id];
        let tag = func[inst].op.loop_tag();
        if func[inst].op.is_parallel() || tag.is_some_and(|tag| tag.iterations == Iterations::Independent) {
            return true;
        }
        if let Some((callee, body)) =
            func.callee(inst).and_then(|callee| Some((callee, self.module.functions.get(&callee)?)))
        {
            let inside = |&inner: &InstId| self.has_threads(callee, inner, loops, calls + 1);
            return self.forking.contains(&callee)
                || callee != id && calls < MAX_CALL_DEPTH && body[body.body].insts.iter().any(inside);
        }
        let is_long = || self.parallel == Parallel::Always || most_trips(func, inst) > FEW_TRIPS;
        let mut inside = func[inst].regions.iter().flat_map(|&region| &func[region].insts);
        loops < DEEP && matches!(func[inst].op, Op::For { .. }) && is_long() && self.is_independent(id, inst)
            || inside.any(|&inner| self.has_threads(id, inner, loops + usize::from(tag.is_some()), calls))
    }

    fn is_independent(&self, id: SymbolId, inst: InstId) -> bool {
        let func = &self.module.functions[&id];
        matches!(func[inst].op, Op::For { step: 1, .. })
            && independence(func, &self.memory.view(id), inst).is_ok()
    }
}

/// Where the user sees the branches part: at the outermost of their inlined calls that they do not all share.
fn source_spans(func: &Function, branches: &[Vec<InstId>]) -> Vec<Span> {
    let trail = |branch: &Vec<InstId>| -> Vec<Span> {
        let first =
            with_contents(func, &branch[..1]).into_iter().find(|&inner| func[inner].op.loop_tag().is_some());
        let first = &func[first.unwrap_or(branch[0])];
        first
            .op
            .loop_tag()
            .iter()
            .flat_map(|tag| tag.inlined_at.iter().rev().copied())
            .chain([first.span])
            .collect()
    };
    let trails: Vec<Vec<Span>> = branches.iter().map(trail).collect();
    let is_shared = |&depth: &usize| {
        trails.iter().all(|trail| depth + 1 < trail.len() && trail[depth] == trails[0][depth])
    };
    let depth = (0..).take_while(is_shared).count();
    trails.iter().map(|trail| trail[depth]).collect()
}

impl Fork {
    /// Takes the place of its first instruction. Those that wait for it are the ones left behind.
    pub fn apply(&self, func: &mut Function) {
        let moved: FxHashSet<InstId> = self.branches.iter().flatten().chain(&self.before).copied().collect();
        let mut old = std::mem::take(&mut func[self.region].insts);
        let place = old.iter().position(|inst| moved.contains(inst)).unwrap_or(0);
        old.retain(|inst| !moved.contains(inst));
        func[self.region].insts = old;
        let mut used = FxHashSet::default();
        func.walk_uses(self.region, &mut |value| used.extend([value]));
        let outputs = self.branches.iter().map(|branch| {
            branch
                .iter()
                .flat_map(|&inst| func[inst].results.clone())
                .filter(|result| used.contains(result))
                .collect()
        });
        let outputs: Vec<Vec<Value>> = outputs.collect();

        let mut b = Builder::new(func, self.spans[0]);
        b.insts.extend(&self.before);
        let records: Vec<Record> = outputs.iter().map(|values| Record::of(b.func.types(values))).collect();
        let cells: Vec<Value> = records.iter().map(|record| b.local(record.size.max(8) as u64, 8)).collect();
        let range = [b.i64(0), b.i64(self.branches.len() as i64)];
        let tag = LoopTag { iterations: Iterations::Independent, ..LoopTag::default() };
        b.for_loop(tag, range, &[], |b, index, _| {
            for (number, branch) in self.branches.iter().enumerate() {
                let own = b.i64(number as i64);
                let is_own = b.compare(Cmp::Eq, index, own);
                let run = |b: &mut Builder| {
                    b.insts.extend(branch);
                    records[number].store(b, cells[number], &outputs[number]);
                    Values::new()
                };
                b.if_else(is_own, run, |_| Values::new());
            }
            Values::new()
        });
        let mut replaced = Substitution::default();
        for ((record, &cell), values) in records.iter().zip(&cells).zip(&outputs) {
            replaced.insert_all(values, &record.load(&mut b, cell));
        }
        let new = b.finish();
        replaced.apply(func, self.region);
        func[self.region].insts.splice(place..place, new);
    }
}
