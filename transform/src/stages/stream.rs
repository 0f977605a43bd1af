//! Writes the stages of an open stream, and what follows them.

use asterix_analysis::streams::{Block, Exit as Way, Keeping, Stage};
use asterix_ir::{
    BinOp, Builder, Cmp, Copier, Exit, InstId, Iterations, LoopTag, Op, Target, Type, Value, Values, Wrap,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::choose::Plan;
use super::layout::{Home, Share};
use super::open::Entries;
use super::replay;
use super::slice::{Cell, ErrorLog, Leave, Slice, UNSET};
use crate::materialize::Materializer;

/// A block that has a ring.
#[derive(Clone, Copy)]
struct Ring {
    start: Value,
    size: Value,
    stride: Value,
}

impl Ring {
    fn at(self, b: &mut Builder, slot: Value) -> Value {
        let bytes = b.binary(BinOp::Mul, slot, self.stride);
        b.index(self.start, bytes, 1)
    }
}

/// One stage's turn at one iteration.
struct Iteration<'a> {
    stage: Stage,
    index: Value,
    slot: Value,
    /// The first slot of the window, and the iterations in it before this one.
    first: Value,
    step: Value,
    carried: &'a [Value],
    /// A break from this ends the firing.
    block: InstId,
}

/// An open stream.
pub(super) struct Stream<'a> {
    plan: &'a Plan,
    entries: &'a Entries,
    stream: Value,
    /// The first index.
    start: Value,
    values: FxHashMap<Value, Value>,
    blocks: Vec<Option<Ring>>,
    /// The ring of error logs, and `errno` after the iterations that have passed the last stage.
    errors: Option<(Value, Cell)>,
    /// Between the windows of their stages.
    carried: Vec<Cell>,
    /// The number of the exit that the source took or zero, and the slot of that iteration.
    taken: [Cell; 2],
    /// The first and last slots of the last window.
    latest: [Cell; 2],
}

impl<'a> Stream<'a> {
    pub fn new(
        b: &mut Builder,
        plan: &'a Plan,
        entries: &'a Entries,
        [stream, start]: [Value; 2],
        sizes: &[Value],
        strides: &[Value],
        carried: &[Value],
    ) -> Self {
        let ring = |b: &mut Builder, bytes: Value| b.call(entries.ring, &[stream, bytes], &[Type::PTR])[0];
        let values = FxHashMap::from_iter(plan.layout.passed.iter().map(|&value| {
            let bytes = b.i64(Cell::size(b.func.ty(value)));
            (value, ring(b, bytes))
        }));
        let blocks = Vec::from_iter(plan.layout.homes.iter().zip(sizes).zip(strides).map(
            |((home, &size), &stride)| {
                (*home != Home::Original).then(|| Ring { start: ring(b, stride), size, stride })
            },
        ));
        let errors = plan.layout.tracks_errno.then(|| {
            let (bytes, unset) = (b.i64(8), b.func.int(Type::I32, UNSET));
            let (logs, now) = (ring(b, bytes), b.call(entries.swap_errno, &[unset], &[Type::I32])[0]);
            (logs, Cell::holding(b, now))
        });
        let carried = carried.iter().map(|&value| Cell::holding(b, value)).collect();
        let [taken, latest] = [0, -1].map(|number| {
            let number = b.i64(number);
            [(); 2].map(|_| Cell::holding(b, number))
        });
        Stream { plan, entries, stream, start, values, blocks, errors, carried, taken, latest }
    }

    pub fn run(&self, b: &mut Builder, before: &mut Materializer, trips: Value) -> Values {
        let pipeline = &self.plan.pipeline;
        let firing = b.region(&[Type::I64; 2], |b, params| {
            let [stage, length, first] = [(0, 8), (8, 24), (32, 31)].map(|(shift, bits)| {
                let (shift, mask) = (b.i64(shift), b.i64((1 << bits) - 1));
                let shifted = b.binary(BinOp::UShr, params[0], shift);
                b.binary(BinOp::And, shifted, mask)
            });
            let index = b.binary(BinOp::Add, self.start, params[1]);
            for own in 0..=pipeline.last().0 {
                let number = b.i64(own as i64);
                let is_own = b.compare(Cmp::Eq, stage, number);
                b.if_else(is_own, |b| self.stage(b, Stage(own), [index, first, length]), |_| Values::new());
            }
            Exit::yields(&[])
        });
        let (stages, zero) = (b.i64(pipeline.cycles.len() as i64), b.i64(0));
        b.nest(Op::Tiles(LoopTag::default()), &[stages, trips, self.stream], &[firing], &[]);

        self.keep_last_contents(b, before);
        let carried = Values::from_iter(self.carried.iter().map(|cell| cell.get(b)));
        if !pipeline.body.exits.is_empty() {
            let taken = self.taken[0].get(b);
            let has_left = b.compare(Cmp::Ne, taken, zero);
            let arms = [
                b.region(&[], |b, _| self.finish(b, taken, &carried)),
                b.region(&[], |_, _| Exit::yields(&[])),
            ];
            b.nest(Op::If, &[has_left], &arms, &[]);
        }
        let code = self.errors.map(|(_, errno)| errno.get(b));
        self.swap_errno(b, code);
        b.call(self.entries.close, &[self.stream], &[Type::I64]).into_iter().chain(carried).collect()
    }

    /// One stage at work on a window.
    fn stage(&self, b: &mut Builder, stage: Stage, [index, first, length]: [Value; 3]) -> Values {
        let (pipeline, share, zero) = (&self.plan.pipeline, &self.plan.layout.stages[stage.0], b.i64(0));
        let initial = Values::from_iter(share.carried.iter().map(|&at| self.carried[at].get(b)));
        self.swap_errno(b, None);
        // Saying so lets vectors take a plain pure stage.
        let is_plain = stage.is_pure()
            && self.errors.is_none()
            && !share.units.iter().any(|&unit| pipeline.has_effects(unit));
        let iterations = if is_plain { Iterations::Independent } else { Iterations::Ordered };
        let (tag, block) = (LoopTag { iterations, ..LoopTag::default() }, b.emit(Op::Block, &[], &[]));
        let region = b.region(&[], |b, _| {
            let last = b.for_loop(tag, [zero, length], &initial, |b, step, carried| {
                let [index, slot] = [index, first]
                    .map(|base| b.value(Op::Binary(BinOp::Add, Wrap::Never), &[base, step], Type::I64));
                self.iteration(b, &Iteration { stage, index, slot, first, step, carried, block })
            });
            self.keep_carried(b, stage, &last);
            Exit::yields(&[])
        });
        b.func[block].regions.push(region);
        if stage == pipeline.last() {
            let (end, one) = (b.binary(BinOp::Add, first, length), b.i64(1));
            let last = b.binary(BinOp::Sub, end, one);
            self.latest.iter().zip([first, last]).for_each(|(cell, slot)| cell.set(b, slot));
        }
        Values::new()
    }

    /// Gives the next of the stage's carried values.
    fn iteration(&self, b: &mut Builder, iteration: &Iteration) -> Values {
        let (Plan { pipeline, layout, .. }, &Iteration { stage, slot, carried, .. }) = (self.plan, iteration);
        let (body, share, zero) = (&pipeline.body, &layout.stages[stage.0], b.i64(0));
        let entered = || {
            let mut copier = Copier::within();
            copier.bind(body.index.as_slice(), &[iteration.index]);
            copier.bind(&Values::from_iter(share.carried.iter().map(|&at| body.carried[at])), carried);
            copier
        };
        let leave = |b: &mut Builder, _: &mut Copier, number: usize, _: &Way| {
            self.keep_carried(b, stage, carried);
            let number = b.i64(number as i64);
            self.taken.iter().zip([number, slot]).for_each(|(cell, value)| cell.set(b, value));
            b.call(self.entries.end, &[self.stream, iteration.step], &[]);
            Exit::new(Target::Break(iteration.block), &[])
        };
        let mut slice = self.slice(b, share, entered(), slot, &leave);
        let is_made_here = |value: &&Value| {
            body.maker(**value).map_or(stage == Stage::SOURCE, |unit| share.units.contains(&unit))
        };
        slice.exports = layout
            .passed
            .iter()
            .filter(is_made_here)
            .map(|&value| (value, self.cell(b, value, slot)))
            .collect();
        for (block, home, ring) in self.rings() {
            if !matches!(home, Home::CopiedAfter(writer) if stage <= writer) {
                let copy = ring.at(b, if home == Home::Window { iteration.first } else { slot });
                self.move_block(b, &mut slice, block.base, copy);
            }
        }
        if let Some(log) = slice.errors.filter(|_| stage == Stage::SOURCE) {
            log.cell.set(b, zero);
        }
        slice.write(b);
        for (block, _, ring) in self.rings().filter(|&(_, home, _)| home == Home::CopiedAfter(stage)) {
            let copy = ring.at(b, slot);
            b.emit(Op::Copy, &[copy, block.base, ring.size], &[]);
        }
        if let Some((log, (_, errno))) = slice.errors.zip(self.errors).filter(|_| stage == pipeline.last()) {
            let before = errno.get(b);
            let after = log.after(b, before);
            errno.set(b, after);
        }
        let replayed =
            if stage == Stage::SOURCE { replay::advance(b, pipeline, entered()) } else { Values::new() };
        let next = |&at: &usize| match pipeline.replay.carried.iter().position(|&other| other == at) {
            Some(position) => replayed[position],
            None => {
                let next = b.func[body.region].exit.args[at];
                slice.copier.value(b.func, next)
            }
        };
        share.carried.iter().map(next).collect()
    }

    fn keep_carried(&self, b: &mut Builder, stage: Stage, values: &[Value]) {
        let own = &self.plan.layout.stages[stage.0].carried;
        own.iter().zip(values).for_each(|(&at, &value)| self.carried[at].set(b, value));
    }

    /// Where `errno` is tracked: sets it, or marks it as unset.
    fn swap_errno(&self, b: &mut Builder, code: Option<Value>) {
        if self.errors.is_some() {
            let code = code.unwrap_or_else(|| b.func.int(Type::I32, UNSET));
            b.call(self.entries.swap_errno, &[code], &[Type::I32]);
        }
    }

    fn rings(&self) -> impl Iterator<Item = (&Block, Home, Ring)> {
        let blocks = self.plan.pipeline.blocks.iter().zip(&self.plan.layout.homes).zip(&self.blocks);
        blocks.filter_map(|((block, home), ring)| Some((block, *home, (*ring)?)))
    }

    fn cell(&self, b: &mut Builder, value: Value, slot: Value) -> Cell {
        let ty = b.func.ty(value);
        Cell { address: b.index(self.values[&value], slot, Cell::size(ty)), ty }
    }

    /// A slice that has read its imports.
    fn slice<'s>(
        &'s self,
        b: &mut Builder,
        share: &'s Share,
        mut copier: Copier<'static>,
        slot: Value,
        leave: Leave<'s>,
    ) -> Slice<'s> {
        for &value in &share.imports {
            let imported = self.cell(b, value, slot).get(b);
            copier.bind(&[value], &[imported]);
        }
        let errors = self.errors.map(|(logs, _)| ErrorLog {
            swap: self.entries.swap_errno,
            cell: Cell { address: b.index(logs, slot, 8), ty: Type::I64 },
        });
        Slice {
            plan: self.plan,
            share,
            copier,
            moved: FxHashSet::default(),
            exports: Vec::new(),
            errors,
            taken: None,
            leave,
        }
    }

    /// Has the slice use a copy of a block, also through the addresses in it that were computed before the loop.
    fn move_block(&self, b: &mut Builder, slice: &mut Slice, base: Value, copy: Value) {
        slice.moved.insert(base);
        slice.copier.bind(&[base], &[copy]);
        for capture in b.func.captures(self.plan.pipeline.body.region) {
            let (mut steps, mut address) = (Vec::new(), capture);
            while let Some(step) = b
                .func
                .producer(address)
                .filter(|inst| matches!(inst.op, Op::Index { .. } | Op::Offset { .. }))
            {
                address = step.args[0];
                steps.push(step.clone());
            }
            if address == base {
                let moved = steps.into_iter().rfold(copy, |from, step| {
                    b.value(step.op, &[&[from], &step.args[1..]].concat(), Type::PTR)
                });
                slice.copier.bind(&[capture], &[moved]);
            }
        }
    }

    /// Gives the blocks that the program looks at later what the last whole iteration wrote.
    fn keep_last_contents(&self, b: &mut Builder, before: &mut Materializer) {
        for (block, home, ring) in self.rings() {
            let Keeping::Renamed { last: Some(bytes) } = &block.keeping else { continue };
            let (slot, zero) = (self.latest[usize::from(home == Home::Slot)].get(b), b.i64(0));
            let [low, high] = bytes.each_ref().map(|end| before.poly(b, end, Wrap::Wraps));
            let (has_run, has_bytes) = (b.compare(Cmp::SLe, zero, slot), b.compare(Cmp::SLt, low, high));
            let copy = |b: &mut Builder| {
                let (copy, length) = (ring.at(b, slot), b.binary(BinOp::Sub, high, low));
                let [to, from] = [block.base, copy].map(|base| b.index(base, low, 1));
                b.emit(Op::Copy, &[to, from, length], &[]);
                Values::new()
            };
            let is_needed = b.binary(BinOp::And, has_run, has_bytes);
            b.if_else(is_needed, copy, |_| Values::new());
        }
    }

    /// Closes the stream, runs what the later stages have of the last iteration before its exit, and takes that.
    fn finish(&self, b: &mut Builder, taken: Value, carried: &[Value]) -> Exit {
        let (pipeline, slot) = (&self.plan.pipeline, self.taken[1].get(b));
        let log = self.errors.map(|(logs, errno)| {
            let place = b.index(logs, slot, 8);
            let noted = b.load(Type::I64, place);
            (ErrorLog { swap: self.entries.swap_errno, cell: Cell::holding(b, noted) }, errno.get(b))
        });
        self.swap_errno(b, None);
        let leave = |b: &mut Builder, copier: &mut Copier, _: usize, exit: &Way| {
            let code = log.map(|(log, before)| log.after(b, before));
            self.swap_errno(b, code);
            let (insts, exit) = copier.contents(b.func, exit.arm);
            b.insts.extend(insts);
            exit
        };
        let mut slice = self.slice(b, &self.plan.layout.rest, Copier::within(), slot, &leave);
        (slice.taken, slice.errors) = (Some(taken), log.map(|log| log.0));
        for (block, _, ring) in
            self.rings().filter(|&(block, home, _)| home == Home::Slot && pipeline.is_written_at_exit(block))
        {
            let mut place = block.base;
            if let (Keeping::Local, Some(local)) = (&block.keeping, b.func.producer(block.base)) {
                place = b.value(local.op.clone(), &[], Type::PTR);
                self.move_block(b, &mut slice, block.base, place);
            }
            let copy = ring.at(b, slot);
            b.emit(Op::Copy, &[place, copy, ring.size], &[]);
        }
        let whole = b.call(self.entries.close, &[self.stream], &[Type::I64])[0];
        let index = b.binary(BinOp::Add, self.start, whole);
        slice.copier.bind(pipeline.body.index.as_slice(), &[index]);
        slice.copier.bind(&pipeline.body.carried, carried);
        slice.write(b);
        Exit::unreachable()
    }
}
