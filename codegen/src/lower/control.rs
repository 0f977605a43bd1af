//! Regions, their exits, and conditionals.
//!
//! A `Bool` result that only decides the next branch is never computed: each place that would give it jumps
//! to the right arm at once. That turns `a && b`, and an inlined predicate, into plain branches.

use asterix_ir::{BinOp, Exit, InstId, Op, RegionId, Target, Type, Value};
use cranelift_codegen::ir::Block;
use cranelift_codegen::ir::types::I64;

use super::usage::tests_for_nan;
use super::{Lowering, Place};
use crate::emit::Next;

/// What becomes of the values that an exit takes along.
#[derive(Clone, Copy)]
pub enum Destination {
    /// They are the block's arguments.
    Block(Block),
    /// The one `Bool` chooses the first block if true.
    Fork(Block, Block),
    /// No exit leads here.
    Nowhere,
}

/// The target of a break or goto.
#[derive(Clone, Copy)]
pub struct Label {
    destination: Destination,
    /// How many dynamic locals are live there.
    live_buffers: usize,
}

impl Lowering<'_, '_> {
    /// Lowers a region whose parameters are defined, and ends the current block.
    pub(super) fn region(&mut self, region: RegionId, yields_to: Destination) {
        self.scoped(|this, live_buffers| {
            let (region, yields_to) = (&this.func[region], Label { destination: yields_to, live_buffers });
            this.insts(&region.insts, this.decides(&region.exit, yields_to));
            this.leave(&region.exit, yields_to);
        });
    }

    /// Runs `lower` with the number of dynamic locals that are live, then forgets the locals that it made.
    pub(super) fn scoped(&mut self, lower: impl FnOnce(&mut Self, usize)) {
        let (mark, live_buffers) = (self.emit.frame_mark(), self.stack.live_buffers());
        lower(self, live_buffers);
        self.stack.forget_buffers(live_buffers);
        if !self.func.returns_twice {
            self.emit.release_frame(mark);
        }
    }

    /// `decisive` is a `Bool` on which control forks right after these instructions.
    pub(super) fn insts(&mut self, insts: &[InstId], decisive: Option<Value>) {
        for (index, &id) in insts.iter().enumerate() {
            let inst = &self.func[id];
            self.emit.locate(inst.span);
            if inst.regions.is_empty() {
                self.inst(id);
            } else if self.only_decides_branch(id, &insts[index + 1..], decisive) {
                let (then, otherwise) = (self.emit.block(&[]), self.emit.block(&[]));
                self.nest(id, Destination::Fork(then, otherwise));
                self.places[inst.results[0]] = Place::Fork(then, otherwise);
            } else {
                let join = self.block_for(&inst.results);
                self.nest(id, Destination::Block(join));
                self.enter_with(join, &inst.results);
            }
        }
    }

    fn only_decides_branch(&self, id: InstId, following: &[InstId], decisive: Option<Value>) -> bool {
        let inst = &self.func[id];
        let &[mut flag] = &inst.results[..] else { return false };
        if self.func.ty(flag) != Type::BOOL || self.func.returns_twice || matches!(inst.op, Op::For { .. }) {
            return false;
        }
        for user in following.iter().map(|&user| &self.func[user]) {
            if self.usage.count(flag) != 1 || !user.args.contains(&flag) {
                return false;
            }
            match user.op {
                Op::If => return true,
                Op::Binary(BinOp::And | BinOp::Or | BinOp::Xor, _) => flag = user.results[0],
                _ => return false,
            }
        }
        self.usage.count(flag) == 1 && decisive == Some(flag)
    }

    /// Applies a logical operation to a fork, by testing the other operand in the arms where it matters.
    pub(super) fn extend_fork(
        &mut self,
        op: BinOp,
        (then, otherwise): (Block, Block),
        other: Value,
    ) -> Place {
        if op == BinOp::Xor && self.func.const_bits(other) == Some(1) {
            return Place::Fork(otherwise, then);
        }
        let (yes, no) = (self.emit.block(&[]), self.emit.block(&[]));
        for (arm, truth) in [(then, true), (otherwise, false)] {
            self.emit.enter(arm);
            match (op, truth) {
                (BinOp::And, false) => drop(self.emit.jump(no, &[])),
                (BinOp::Or, true) => drop(self.emit.jump(yes, &[])),
                (BinOp::Xor, true) => self.branch_on(other, no, yes, Next::Else),
                _ => self.branch_on(other, yes, no, Next::Then),
            }
        }
        Place::Fork(yes, no)
    }

    fn nest(&mut self, id: InstId, done: Destination) {
        let inst = &self.func[id];
        self.breaks.insert(id, self.label(done));
        match (&inst.op, done) {
            (Op::If, _) => self.conditional(id, done),
            (Op::Switch(cases), _) => self.switch(id, cases, done),
            (Op::Block, _) => self.region(inst.regions[0], done),
            (Op::Graph, _) => self.graph(&inst.regions, done),
            (Op::Loop(_), _) => self.with_own_copies(id, |this| this.endless_loop(id)),
            (&Op::For { step, .. }, Destination::Block(done)) => {
                self.with_own_copies(id, |this| this.counted_loop(id, step, done))
            }
            (op, _) => unreachable!("{op:?} holds no regions"),
        }
    }

    pub(super) fn label(&self, destination: Destination) -> Label {
        Label { destination, live_buffers: self.stack.live_buffers() }
    }

    fn conditional(&mut self, id: InstId, done: Destination) {
        let inst = &self.func[id];
        let (then, otherwise) = match self.places[inst.args[0]] {
            Place::Fork(then, otherwise) => (then, otherwise),
            _ => {
                let (then, otherwise) = (self.emit.block(&[]), self.emit.block(&[]));
                if tests_for_nan(self.func, inst.args[0]) {
                    self.emit.mark_cold(then);
                }
                let then_first = self.claim_to_fall_through(inst.regions[0])
                    >= self.claim_to_fall_through(inst.regions[1]);
                self.branch_on(
                    inst.args[0],
                    then,
                    otherwise,
                    if then_first { Next::Then } else { Next::Else },
                );
                (then, otherwise)
            }
        };
        self.arm(then, inst.regions[0], done);
        self.arm(otherwise, inst.regions[1], done);
    }

    /// An arm that stays is laid out before one that leaves, and one with work before an empty one.
    fn claim_to_fall_through(&self, arm: RegionId) -> (bool, bool) {
        (self.func[arm].exit.target == Target::Yield, !self.func[arm].insts.is_empty())
    }

    pub(super) fn arm(&mut self, block: Block, arm: RegionId, done: Destination) {
        self.emit.enter(block);
        let region = &self.func[arm];
        if region.exit.target == Target::Unreachable
            && region.insts.iter().all(|&id| self.func[id].regions.is_empty())
        {
            self.emit.mark_cold(block);
        }
        self.region(arm, done);
    }

    fn graph(&mut self, regions: &[RegionId], done: Destination) {
        let func = self.func;
        let blocks: Vec<Block> =
            regions[1..].iter().map(|&region| self.block_for(&func[region].params)).collect();
        for (&region, &block) in regions[1..].iter().zip(&blocks) {
            self.gotos.insert(region, self.label(Destination::Block(block)));
        }
        self.region(regions[0], done);
        for (&region, &block) in regions[1..].iter().zip(&blocks) {
            self.enter_with(block, &func[region].params);
            self.region(region, done);
        }
    }

    fn target(&self, exit: &Exit, yields_to: Label) -> Option<Label> {
        match exit.target {
            Target::Yield => Some(yields_to),
            Target::Break(inst) => Some(self.breaks[&inst]),
            Target::Goto(region) => Some(self.gotos[&region]),
            Target::Return | Target::Unreachable => None,
        }
    }

    /// The `Bool` on which an exit forks, if it does.
    fn decides(&self, exit: &Exit, yields_to: Label) -> Option<Value> {
        matches!(self.target(exit, yields_to)?.destination, Destination::Fork(..)).then(|| exit.args[0])
    }

    pub(super) fn leave(&mut self, exit: &Exit, yields_to: Label) {
        let Some(Label { destination, live_buffers }) = self.target(exit, yields_to) else {
            return if exit.target == Target::Return {
                self.return_with(&exit.args)
            } else {
                self.emit.trap()
            };
        };
        match destination {
            Destination::Block(block) => {
                self.stack.free_buffers(self.emit, live_buffers);
                let args = self.all_parts(&exit.args);
                self.emit.jump(block, &args);
            }
            Destination::Fork(then, otherwise) => {
                let Place::Fork(from_then, from_otherwise) = self.places[exit.args[0]] else {
                    self.stack.free_buffers(self.emit, live_buffers);
                    return self.branch_on(exit.args[0], then, otherwise, Next::Then);
                };
                for (from, to) in [(from_then, then), (from_otherwise, otherwise)] {
                    self.emit.enter(from);
                    self.stack.free_buffers(self.emit, live_buffers);
                    self.emit.jump(to, &[]);
                }
            }
            Destination::Nowhere => self.emit.trap(),
        }
    }

    fn return_with(&mut self, values: &[Value]) {
        if let Some(slot) = self.saved_result {
            self.entry.result_address = Some(self.emit.reload(slot, I64));
        }
        let values = self.all_parts(values);
        self.emit.return_from(&self.entry, &values);
    }

    fn branch_on(&mut self, flag: Value, then: Block, otherwise: Block, next: Next) {
        let test = self.test(flag);
        self.emit.branch(&test, then, otherwise, next);
    }
}
