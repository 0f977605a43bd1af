//! Describes a function as blocks, and counts those whose counts do not follow from the others'.
//!
//! No counter stands ahead of a loop's test or on its way out, so that the loop can still be counted and vectorized.

use asterix_ir::{
    BinOp, Builder, Def, Function, InstId, Module, Op, RegionId, Span, SymbolId, Target, Type, Value,
};
use asterix_profile::program::{
    Block, BlockId, Call, CallId, Count, FunctionId, Loop, LoopId, Program, Recurrence,
};
use rustc_hash::FxHashMap;

use super::callees::Callees;
use super::edits::{Edits, Point};
use super::survey::Findings;
use super::{Numbering, name, number, position, record};

/// After these no destructor runs. A signal's handler sees to `abort`.
const SUDDEN_ENDS: [&str; 11] = [
    "_exit",
    "_Exit",
    "quick_exit",
    "execl",
    "execle",
    "execlp",
    "execv",
    "execve",
    "execvp",
    "execvpe",
    "fexecve",
];

/// The first counter is a rough clock of operations, which tells how the work of a function divides among its callers.
pub(super) const CLOCK: u32 = 0;

pub(super) struct Counting<'a> {
    pub callees: &'a Callees,
    pub findings: &'a Findings,
    pub counters: SymbolId,
}

struct Describer<'a> {
    counting: &'a Counting<'a>,
    module: &'a mut Module,
    func: &'a mut Function,
    id: FunctionId,
    program: &'a mut Program,
    numbering: &'a mut Numbering,
    edits: &'a mut Edits,
    within: Option<LoopId>,
    /// The blocks that lead out of each open instruction, and the first of each region of an open graph.
    arrivals: FxHashMap<InstId, Vec<BlockId>>,
    labels: FxHashMap<RegionId, BlockId>,
    /// The block with the code of each place, unless several have some.
    places: FxHashMap<Span, Option<BlockId>>,
}

impl Counting<'_> {
    pub fn describe(
        &self,
        module: &mut Module,
        (symbol, func): (SymbolId, &mut Function),
        program: &mut Program,
        numbering: &mut Numbering,
        edits: &mut Edits,
    ) {
        let (id, body, span) = (self.callees.ids[&symbol], func.body, func.span);
        let (arrivals, labels, places) = Default::default();
        let mut describer = Describer {
            counting: self,
            module,
            func,
            id,
            program,
            numbering,
            edits,
            within: None,
            arrivals,
            labels,
            places,
        };
        let entry = describer.counted(Point::Start(body), span);
        describer.program.functions[id].entry = Some(entry);
        if self.callees.is_scope(symbol) || self.callees.address_taken.contains(&symbol) {
            describer.tick(Point::Start(body), body);
        }
        describer.region(body, entry);
    }
}

impl Describer<'_> {
    fn block(&mut self, count: Count, span: Span) -> BlockId {
        let (function, within) = (self.id, self.within);
        self.program.blocks.push(Block {
            function,
            position: position(span),
            work: 0,
            count,
            next: Vec::new(),
            within,
        });
        BlockId::at(self.program.blocks.len() - 1)
    }

    fn counter(&mut self) -> u32 {
        self.program.counters += 1;
        self.program.counters - 1
    }

    fn counted(&mut self, point: Point, span: Span) -> BlockId {
        let (counter, counters) = (self.counter(), self.counting.counters);
        self.edits.add(self.func, point, |b| {
            let one = b.i64(1);
            update(b, counters, counter, BinOp::Add, one);
        });
        self.block(Count::Counter(counter), span)
    }

    fn tick(&mut self, point: Point, region: RegionId) {
        let (work, counters) = (self.counting.callees.work(self.func, region), self.counting.counters);
        self.edits.add(self.func, point, |b| {
            let work = b.i64(i64::from(work) + 1);
            update(b, counters, CLOCK, BinOp::Add, work);
        });
    }

    /// Gives the counter that sums the time on the clock within the call.
    fn time(&mut self, call: InstId) -> u32 {
        let (counter, counters) = (self.counter(), self.counting.counters);
        let start = self.edits.add(self.func, Point::Before(call), |b| read(b, counters, CLOCK).1);
        self.edits.add(self.func, Point::After(call), |b| {
            let end = read(b, counters, CLOCK).1;
            let spent = b.binary(BinOp::Sub, end, start);
            update(b, counters, counter, BinOp::Add, spent);
        });
        counter
    }

    fn link(&mut self, from: BlockId, to: BlockId) -> BlockId {
        self.program.blocks[from].next.push(to);
        to
    }

    fn first_span(&self, region: RegionId, otherwise: Span) -> Span {
        self.func[region]
            .insts
            .iter()
            .map(|&inst| self.func[inst].span)
            .find(|span| span.is_known())
            .unwrap_or(otherwise)
    }

    /// Gives the region's last block, if that yields.
    fn region(&mut self, region: RegionId, mut block: BlockId) -> Option<BlockId> {
        for inst in self.func[region].insts.clone() {
            self.program.blocks[block].work += self.counting.callees.own_work(self.func, inst);
            let known = self.places.entry(self.func[inst].span).or_insert(Some(block));
            *known = known.filter(|&known| known == block);
            if matches!(self.func[inst].op, Op::Call(_)) {
                block = self.call(inst, block);
            } else if !self.func[inst].regions.is_empty() {
                block = self.holder(inst, block);
            }
        }
        match self.func[region].exit.target {
            Target::Yield => return Some(block),
            Target::Break(inst) => self.arrivals.entry(inst).or_default().push(block),
            Target::Goto(to) => _ = self.link(block, self.labels[&to]),
            Target::Return | Target::Unreachable => {}
        }
        None
    }

    fn call(&mut self, inst: InstId, block: BlockId) -> BlockId {
        let (callees, callee, span) = (self.counting.callees, self.func.callee(inst), self.func[inst].span);
        let id = CallId::at(self.program.calls.len());
        let given = self.func[inst].args[1..]
            .iter()
            .filter(|_| callee.is_some_and(|callee| !callees.is_defined(callee)));
        let callbacks = given.filter_map(|&arg| match self.func.def(arg) {
            Def::Symbol(symbol) if callees.is_defined(symbol) => Some(callees.ids[&symbol]),
            _ => None,
        });
        let callbacks: Vec<FunctionId> = callbacks.collect();
        let varies = callee.is_none_or(|callee| callees.is_scope(callee) && callees.ids[&callee] != self.id);
        let spent = ((varies || !callbacks.is_empty()) && !self.func.returns_twice).then(|| self.time(inst));
        self.program.calls.push(Call {
            block,
            position: position(span),
            callee: callee.map(|id| callees.ids[&id]),
            callbacks,
            spent,
        });
        self.numbering.calls.insert(inst, id);
        if callee.is_none() {
            self.edits.add(self.func, Point::Before(inst), |b| {
                let args = [number(b, id.0), b.func[inst].args[0]];
                record(self.module, b, "target", &args, &[]);
            });
        } else if SUDDEN_ENDS.contains(&name(self.module, callee)) {
            self.edits.add(self.func, Point::Before(inst), |b| record(self.module, b, "finish", &[], &[]));
        }
        if !callees.may_leave(self.func, inst) {
            return block;
        }
        let after = self.counted(Point::After(inst), span);
        self.link(block, after)
    }

    /// Gives the block that follows.
    fn holder(&mut self, inst: InstId, before: BlockId) -> BlockId {
        let (regions, span) = (self.func[inst].regions.clone(), self.func[inst].span);
        let mut ends = Vec::new();
        if self.func[inst].op.loop_tag().is_some() {
            ends.extend(self.looping(inst, before));
        } else {
            let starts = self.starts(inst, before);
            regions.iter().zip(starts).for_each(|(&region, start)| ends.extend(self.region(region, start)));
        }
        ends.extend(self.arrivals.remove(&inst).unwrap_or_default());
        let after = self.block(Count::Sum(ends.clone()), span);
        ends.into_iter().for_each(|end| _ = self.link(end, after));
        after
    }

    /// The first block of each region.
    fn starts(&mut self, inst: InstId, before: BlockId) -> Vec<BlockId> {
        let (regions, span) = (self.func[inst].regions.clone(), self.func[inst].span);
        let start = |own: &mut Self, region| own.counted(Point::Start(region), own.first_span(region, span));
        let starts = match self.func[inst].op {
            Op::If => {
                let yields = |arm: usize| self.func[regions[arm]].exit.target == Target::Yield;
                let (counted, other) = if !yields(0) && yields(1) { (1, 0) } else { (0, 1) };
                let is_test =
                    !yields(other) && yields(counted) && self.func[regions[counted]].insts.is_empty();
                let taken = if is_test {
                    self.counted(Point::After(inst), span)
                } else {
                    start(self, regions[counted])
                };
                let rest =
                    self.block(Count::Difference(before, taken), self.first_span(regions[other], span));
                if counted == 0 { vec![taken, rest] } else { vec![rest, taken] }
            }
            Op::Switch(_) => regions.iter().map(|&arm| start(self, arm)).collect(),
            _ => {
                let labels: Vec<BlockId> = regions[1..].iter().map(|&region| start(self, region)).collect();
                regions[1..].iter().for_each(|&region| self.tick(Point::Start(region), region));
                self.labels.extend(regions[1..].iter().copied().zip(labels.iter().copied()));
                return [before].into_iter().chain(labels).collect();
            }
        };
        starts.into_iter().map(|start| self.link(before, start)).collect()
    }

    /// Gives the block through which a `For` ends.
    fn looping(&mut self, inst: InstId, entry: BlockId) -> Option<BlockId> {
        let (body, span, id) =
            (self.func[inst].regions[0], self.func[inst].span, LoopId::at(self.program.loops.len()));
        let source = self.func[inst].op.loop_tag().and_then(|tag| tag.source);
        let found =
            source.and_then(|source| self.counting.findings.get(&source)).cloned().unwrap_or_default();
        let leaves = |&inst: &InstId| {
            self.func[inst].regions.iter().any(|&arm| self.func[arm].exit.target != Target::Yield)
        };
        let is_counted = matches!(self.func[inst].op, Op::For { .. });
        let tests_last = !is_counted && self.func[body].insts.last().is_some_and(leaves);
        let outer = self.within.replace(id);
        let (header, longest) = (self.block(Count::Sum(vec![entry]), span), self.counter());
        let position = position(source.map_or(span, |source| self.module.loops[source].span));
        self.program.loops.push(Loop {
            position,
            twins: found.twins,
            outer,
            entry,
            header,
            latch: None,
            longest,
            tests_last,
            recurrences: Vec::new(),
            is_product: found.is_product,
        });
        self.numbering.loops.insert(inst, id);
        self.link(entry, header);
        let first = if is_counted { self.counted(Point::Start(body), span) } else { header };
        if let Some(last) = self.region(body, first) {
            let latch = self.counted(Point::End(body), span);
            self.tick(Point::End(body), body);
            self.link(last, latch);
            self.link(latch, header);
            (self.program.blocks[header].count, self.program.loops[id].latch) =
                (Count::Sum(vec![entry, latch]), Some(latch));
        }
        let recurrences = found.recurrences.into_iter().map(|(site, change)| Recurrence {
            site,
            changed_in: change.and_then(|span| *self.places.get(&span)?),
        });
        (self.program.loops[id].recurrences, self.within) = (recurrences.collect(), outer);
        let end = is_counted.then(|| self.block(Count::Difference(header, first), span))?;
        self.link(header, first);
        Some(self.link(header, end))
    }
}

/// A counter's address and value.
fn read(b: &mut Builder, counters: SymbolId, counter: u32) -> (Value, Value) {
    let counters = b.func.symbol(counters);
    let address = b.offset(counters, 8 * i64::from(counter));
    (address, b.load(Type::I64, address))
}

fn update(b: &mut Builder, counters: SymbolId, counter: u32, op: BinOp, operand: Value) {
    let (address, old) = read(b, counters, counter);
    let new = b.binary(op, old, operand);
    b.store(address, new);
}

/// Whether the loop may end without coming to what follows it.
fn has_other_exits(func: &Function, looping: InstId, callees: &Callees) -> bool {
    let body = func[looping].regions[0];
    let (regions, insts) = (func.regions_in(body), func.insts_in(body));
    let leaves = |&region: &RegionId| match func[region].exit.target {
        Target::Yield => false,
        Target::Break(inst) => inst != looping && !insts.contains(&inst),
        Target::Goto(label) => !regions.contains(&label),
        Target::Return | Target::Unreachable => true,
    };
    regions.iter().any(leaves)
        || insts.iter().any(|&inst| matches!(func[inst].op, Op::Call(_)) && callees.may_leave(func, inst))
}

/// Has each loop count its own iterations, and keep the most.
pub(super) fn measure_loops(
    func: &mut Function,
    program: &Program,
    numbering: &Numbering,
    callees: &Callees,
    counters: SymbolId,
) {
    // Values do not survive a second return.
    if func.returns_twice {
        return;
    }
    let (mut edits, mut trips) = (Edits::default(), FxHashMap::default());
    for inst in func.insts_in(func.body) {
        let Some(&id) = numbering.loops.get(&inst).filter(|_| matches!(func[inst].op, Op::Loop(_))) else {
            continue;
        };
        let (body, zero, one) = (func[inst].regions[0], func.int(Type::I64, 0), func.int(Type::I64, 1));
        let (so_far, all) = (func.add_param(body, Type::I64), func.add_result(inst, Type::I64));
        func[inst].args.push(zero);
        let (mut point, mut count) = (Point::After(inst), all);
        if func[body].exit.target == Target::Yield {
            let next = edits.add(func, Point::End(body), |b| b.binary(BinOp::Add, so_far, one));
            func[body].exit.args.push(next);
            if has_other_exits(func, inst, callees) {
                (point, count) = (Point::End(body), next);
            }
        }
        edits.add(func, point, |b| update(b, counters, program.loops[id].longest, BinOp::SMax, count));
        trips.insert(inst, so_far);
    }
    for region in func.regions_in(func.body) {
        if let Target::Break(inst) = func[region].exit.target {
            func[region].exit.args.extend(trips.get(&inst).copied());
        }
    }
    edits.apply(func);
}
