//! Estimates the time of a loop, scalar or vector, as it will be once invariants are hoisted and addresses reduced.
//!
//! An iteration takes as long as its busiest execution unit or its longest recurrence, plus what it waits for cache
//! lines, mispredicted branches and inner loops.

use std::collections::BTreeMap;

use asterix_ir::{BinOp, Cast, Cmp, Function, InstId, Op, RegionId, Target, Type, Value};
use asterix_oracle::vector::{self as prices, Width, Work};
use rustc_hash::{FxHashMap, FxHashSet};

use super::address::{Address, Terms};

/// The share of runs that take an arm which leaves a loop, or which needs two integers to be equal.
const RARELY: f64 = 0.03;
/// The share of runs in which some lane takes an arm.
const MOSTLY: f64 = 0.9;

/// Cycles for one iteration of the `For` in a function that holds just one at its top level.
pub fn per_iteration(func: &Function, width: Width) -> Option<f64> {
    let for_loop = func[func.body].insts.iter().find(|&&inst| matches!(func[inst].op, Op::For { .. }))?;
    let mut estimate =
        Estimate { func, width, depths: FxHashMap::default(), data: data_values(func), loops: Vec::new() };
    Some(estimate.iteration(*for_loop))
}

pub fn constant_trips(func: &Function, inst: InstId) -> Option<u64> {
    let Op::For { step, .. } = func[inst].op else { return None };
    let (start, end) = (func.const_int(func[inst].args[0])?, func.const_int(func[inst].args[1])?);
    Some(end.max(start).abs_diff(start).div_ceil(step.into()))
}

/// The values that serve as more than a part of an address.
fn data_values(func: &Function) -> FxHashSet<Value> {
    let mut data = FxHashSet::default();
    for region in func.regions_in(func.body) {
        data.extend(&func[region].exit.args);
    }
    for inst in func.insts_in(func.body).into_iter().rev().map(|inst| &func[inst]) {
        match inst.op {
            Op::Index { .. } => {}
            Op::Binary(BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl, _)
            | Op::Cast(Cast::Narrow | Cast::SignExtend)
                if !data.contains(&inst.results[0]) => {}
            _ => data.extend(&inst.args),
        }
    }
    data
}

struct Estimate<'f> {
    func: &'f Function,
    width: Width,
    /// How many loops are around each value once it is hoisted.
    depths: FxHashMap<Value, usize>,
    data: FxHashSet<Value>,
    /// The loops around the current instruction, outermost first.
    loops: Vec<Iteration>,
}

/// What one iteration of a loop does, outside its inner loops.
#[derive(Default)]
struct Iteration {
    work: Work,
    /// The instructions that run in most iterations.
    usual: Vec<InstId>,
}

impl Estimate<'_> {
    fn iteration(&mut self, inst: InstId) -> f64 {
        let body = self.func[inst].regions[0];
        self.loops.push(Iteration::default());
        self.define(&self.func[body].params, self.loops.len());
        self.region(body, 1.0);
        let Iteration { work, usual } = self.loops.pop().unwrap_or_default();
        let streams = self.streams(inst, &usual);
        let lines: f64 = streams.values().map(Stream::cycles).sum();
        let overlapping = (prices::WINDOW / work.vector).max(1.0);
        let latency = self.recurrence(body, &usual, &streams).max(self.longest_path(&usual) / overlapping);
        let pointers = prices::SPILL * streams.len().saturating_sub(prices::POINTER_REGISTERS) as f64;
        (work + Work::INTEGER + pointers + self.spills(body, &usual) + Work::STALL * lines).cycles(latency)
    }

    /// Adds the work of a region that runs in the given share of the iterations.
    fn region(&mut self, region: RegionId, share: f64) {
        let func = self.func;
        let here = self.loops.len();
        for &id in &func[region].insts {
            let inst = &func[id];
            let operands = inst.args.iter().map(|&arg| self.depth(arg)).max().unwrap_or(0);
            let depth = if func.is_pure(id) { operands } else { here };
            self.define(&inst.results, depth);
            let is_address = func.is_pure(id) && !self.data.contains(&inst.results[0]);
            let mut work = if is_address { Work::NONE } else { prices::price_at(self.width, func, inst).0 };
            match inst.op {
                Op::Loop(_) | Op::For { .. } => {
                    let trips = constant_trips(func, id).map_or(prices::GUESSED_TRIPS, |trips| trips as f64);
                    work += Work::STALL * (trips * self.iteration(id));
                }
                Op::If => {
                    let taken = self.share_taken(id);
                    if taken == 0.5 && operands == here {
                        work += Work::STALL * prices::MISPREDICTION;
                    }
                    self.region(inst.regions[0], share * taken);
                    self.region(inst.regions[1], share * (1.0 - taken));
                }
                _ => inst.regions.iter().for_each(|&arm| self.region(arm, share / inst.regions.len() as f64)),
            }
            if let Some(iteration) = depth.checked_sub(1).map(|at| &mut self.loops[at]) {
                iteration.work += work * share;
                iteration.usual.extend((depth == here && share > 2.0 * RARELY).then_some(id));
            }
        }
    }

    fn define(&mut self, values: &[Value], depth: usize) {
        self.depths.extend(values.iter().map(|&value| (value, depth)));
    }

    fn depth(&self, value: Value) -> usize {
        self.depths.get(&value).copied().unwrap_or(0)
    }

    /// How often an `If` takes its first arm.
    fn share_taken(&self, id: InstId) -> f64 {
        let func = self.func;
        let leaves = |arm: usize| {
            func.escapes(func[id].regions[arm]).into_iter().any(|from| match func[from].exit.target {
                Target::Break(target) => matches!(func[target].op, Op::Loop(_)),
                _ => true,
            })
        };
        let condition = func.producer(func[id].args[0]);
        let is_index = || condition.is_some_and(|inst| !inst.args.iter().any(|&arg| self.is_loaded(arg)));
        // The only calls in a kernel are those of recoveries.
        let calls = |&inst: &InstId| matches!(func[inst].op, Op::Call(_));
        let recovers = || {
            func[func[id].regions[0]].insts.iter().any(|inst| {
                calls(inst) || func[*inst].regions.iter().any(|&arm| func[arm].insts.iter().any(calls))
            })
        };
        match (leaves(0) || recovers(), leaves(1), condition.map(|inst| &inst.op)) {
            (true, false, _) => RARELY,
            (false, true, _) => 1.0 - RARELY,
            (_, _, Some(Op::Any)) => MOSTLY,
            (_, _, Some(Op::Compare(Cmp::Eq))) if is_index() => RARELY,
            (_, _, Some(Op::Compare(Cmp::Ne))) if is_index() => 1.0 - RARELY,
            _ => 0.5,
        }
    }

    fn is_loaded(&self, value: Value) -> bool {
        let sum = Address::of(self.func, value);
        sum.terms
            .keys()
            .any(|&term| self.func.producer(term).is_some_and(|inst| matches!(inst.op, Op::Load(_))))
    }

    /// The accesses of a loop that has just been walked, by the part of their address that is not constant.
    fn streams(&self, inst: InstId, usual: &[InstId]) -> BTreeMap<Terms, Stream> {
        let func = self.func;
        let params = &func[func[inst].regions[0]].params;
        let step = if let Op::For { step, .. } = func[inst].op { step.into() } else { 1 };
        let mut streams: BTreeMap<Terms, Stream> = BTreeMap::new();
        for &id in usual.iter().filter(|&&id| matches!(func[id].op, Op::Load(_) | Op::Store(_))) {
            let Address { terms, offset } = Address::of(func, func[id].args[0]);
            let mut moving = terms.iter().filter(|(term, _)| self.depth(**term) > self.loops.len());
            let pace = moving.try_fold(0i64, |pace, (term, factor)| {
                params.contains(term).then_some(pace.saturating_add(factor.saturating_mul(step)))
            });
            let is_lookup = pace.is_none() && self.is_lookup(&terms);
            let size =
                func[id].results.iter().chain(&func[id].args[1..]).map(|&value| func.ty(value).size()).sum();
            let stream = streams.entry(terms).or_insert(Stream { pace, is_lookup, accesses: Vec::new() });
            stream.accesses.push((offset, size, id));
        }
        streams
    }

    /// Whether an address moves by anything but a product, which is how a walk down a column looks.
    fn is_lookup(&self, terms: &Terms) -> bool {
        let moving = terms.keys().filter(|&&term| self.depth(term) > self.loops.len());
        let producers = moving.filter_map(|&term| Some((term, self.func.producer(term)?)));
        let mut others = producers.filter(|(term, _)| self.func.ty(*term) != Type::PTR);
        others.any(|(_, inst)| !matches!(inst.op, Op::Binary(BinOp::Mul, _)))
    }

    /// The latency of the longest chain that leads from one iteration to the next, in registers or in memory.
    fn recurrence(&self, body: RegionId, usual: &[InstId], streams: &BTreeMap<Terms, Stream>) -> f64 {
        let (func, region) = (self.func, &self.func[body]);
        let carried = region.params.iter().rev().zip(region.exit.args.iter().rev());
        let mut longest = carried.map(|(&param, &next)| self.chain(usual, param, next)).fold(0.0, f64::max);
        for stream in streams.values() {
            let Some(pace) = stream.pace else { continue };
            let of_kind = |stores: bool| {
                stream
                    .accesses
                    .iter()
                    .filter(move |(_, _, id)| matches!(func[*id].op, Op::Store(_)) == stores)
            };
            for &(written, _, store) in of_kind(true) {
                if let Some(&(_, _, load)) =
                    of_kind(false).find(|(read, ..)| read.wrapping_add(pace) == written)
                {
                    let chain = self.chain(usual, func.result(load), func[store].args[1]);
                    longest = longest.max(chain + prices::FORWARDING);
                }
            }
        }
        longest
    }

    /// The latency of the longest chain within one iteration.
    fn longest_path(&self, usual: &[InstId]) -> f64 {
        let mut ready: FxHashMap<Value, f64> = FxHashMap::default();
        for inst in usual.iter().map(|&id| &self.func[id]) {
            let start = inst.args.iter().filter_map(|arg| ready.get(arg).copied()).fold(0.0, f64::max);
            ready.extend(
                inst.results
                    .iter()
                    .map(|&result| (result, start + prices::price_at(self.width, self.func, inst).1)),
            );
        }
        ready.into_values().fold(0.0, f64::max)
    }

    /// The latency from one value to another, or zero if the second does not depend on the first.
    fn chain(&self, usual: &[InstId], from: Value, to: Value) -> f64 {
        let func = self.func;
        let mut ready: FxHashMap<Value, f64> = [(from, 0.0)].into_iter().collect();
        // A holder follows its contents in `usual`.
        for inst in usual.iter().map(|&id| &func[id]) {
            for (at, &result) in inst.results.iter().enumerate() {
                let yielded = inst.regions.iter().filter_map(|&arm| func[arm].exit.args.get(at));
                let operands = inst.args.iter().filter(|_| inst.regions.is_empty()).chain(yielded);
                if let Some(start) = operands.filter_map(|arg| ready.get(arg).copied()).reduce(f64::max) {
                    ready.insert(result, start + prices::price_at(self.width, func, inst).1);
                }
            }
        }
        ready.get(&to).copied().unwrap_or(0.0)
    }

    /// The traffic for values that find no vector register: invariants are reloaded, and the rest stored too.
    fn spills(&self, body: RegionId, usual: &[InstId]) -> Work {
        let used: FxHashSet<Value> = usual.iter().flat_map(|&id| &self.func[id].args).copied().collect();
        let invariants = used.into_iter().filter(|&value| self.depth(value) <= self.loops.len());
        let invariants: f64 = invariants.map(|value| self.registers(value)).sum();
        let live = self.most_live(body, usual);
        // An invariant needs a register while it is being used.
        let spilled = (live + invariants.min(2.0) - prices::REGISTERS).max(0.0);
        let reloaded = (live + invariants - prices::REGISTERS).clamp(0.0, invariants);
        prices::SPILL * spilled + Work::LOAD * reloaded
    }

    /// The most registers that the values of an iteration fill at one time.
    fn most_live(&self, body: RegionId, usual: &[InstId]) -> f64 {
        let func = self.func;
        let (mut live, mut now, mut most) = (FxHashSet::default(), 0.0, 0.0f64);
        let steps = usual.iter().rev().map(|&id| (&func[id].results[..], &func[id].args));
        for (results, operands) in [(&[][..], &func[body].exit.args)].into_iter().chain(steps) {
            now -= results
                .iter()
                .filter(|result| live.remove(*result))
                .map(|&dead| self.registers(dead))
                .sum::<f64>();
            let born = operands
                .iter()
                .filter(|&&operand| self.depth(operand) > self.loops.len() && live.insert(operand));
            now += born.map(|&operand| self.registers(operand)).sum::<f64>();
            most = most.max(now);
        }
        most
    }

    fn registers(&self, value: Value) -> f64 {
        match self.func.producer(value).map(|inst| &inst.op) {
            Some(Op::Splat) => 1.0,
            // Most become a memory operand of their user.
            Some(Op::Load(_)) if self.depth(value) > self.loops.len() => 0.0,
            _ => self.width.registers(self.func.ty(value)),
        }
    }
}

/// Accesses that lie a constant distance apart.
struct Stream {
    /// The bytes by which they advance in one iteration, if that is constant.
    pace: Option<i64>,
    /// They go wherever data says, most likely into a table that stays in the cache.
    is_lookup: bool,
    /// The offset, the size and the instruction of each.
    accesses: Vec<(i64, u64, InstId)>,
}

impl Stream {
    /// The wait for cache lines in one iteration.
    fn cycles(&self) -> f64 {
        let line = prices::LINE_BYTES;
        let lowest = self.accesses.iter().map(|&(offset, ..)| offset).min().unwrap_or(0);
        let lines: FxHashSet<i64> = (self.accesses.iter())
            .flat_map(|&(offset, size, _)| {
                let start = offset.wrapping_sub(lowest);
                start / line..=start.saturating_add(size as i64 - 1) / line
            })
            .collect();
        let lines = lines.len() as f64;
        match self.pace.map(|pace| pace.unsigned_abs() as f64 / line as f64) {
            _ if self.is_lookup => 0.0,
            Some(pace) if pace <= 2.0 * lines => pace * prices::NEXT_LINE,
            _ => prices::FAR_LINE + (lines - 1.0) * prices::FAR_LINE / 2.0,
        }
    }
}
