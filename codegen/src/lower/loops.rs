//! Loops. They are tested at the top here, and `layout` repeats the test at the bottom.

use asterix_ir::{InstId, Op, Region, Target};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, Block, Opcode};
use rustc_hash::FxHashMap;

use super::control::Destination;
use super::{Lowering, Place};
use crate::emit::{Test, Values};

impl Lowering<'_, '_> {
    /// Lowers a loop over its own copies of the values that it takes from outside. The register allocator
    /// tends to leave a value that lives long, or across a call, in memory even through the hottest loop.
    /// A copy lives only as long as the loop.
    pub(super) fn with_own_copies(&mut self, id: InstId, lower: impl FnOnce(&mut Self)) {
        let (inst, contents) = (&self.func[id], self.usage.contents(id));
        // The outermost loop without calls gets copies, and so does each innermost one.
        if contents.calls || (self.in_nest && contents.loops) {
            return lower(self);
        }
        let was_in_nest = std::mem::replace(&mut self.in_nest, true);
        let mut captures = self.func.captures(inst.regions[0]);
        if matches!(inst.op, Op::For { .. }) && !captures.contains(&inst.args[1]) {
            captures.push(inst.args[1]);
        }
        let originals: Vec<Place> = captures.iter().map(|&value| self.places[value].clone()).collect();
        let mut copies = FxHashMap::default();
        for &value in &captures {
            let registers = match &mut self.places[value] {
                Place::Registers(parts) => &mut parts[..],
                Place::Splat { register, .. } => std::slice::from_mut(register),
                _ => continue,
            };
            for register in registers {
                *register = self.emit.fresh_copy(*register, &mut copies);
            }
        }
        lower(self);
        self.in_nest = was_in_nest;
        for (value, original) in captures.into_iter().zip(originals) {
            self.places[value] = original;
        }
    }

    pub(super) fn counted_loop(&mut self, id: InstId, step: u32, done: Block) {
        let inst = &self.func[id];
        let region = &self.func[inst.regions[0]];
        let mut initial = self.all_parts(&inst.args[2..]);
        initial.insert(0, self.scalar(inst.args[0]));
        let (head, params) = self.begin_loop(id, region, &initial);

        let (finished, end) = (self.emit.block(&[]), self.scalar(inst.args[1]));
        self.emit.leave_if(&Test::Int(IntCC::SignedGreaterThanOrEqual, params[0], end), finished);
        self.body(region, |this| {
            this.emit.locate(inst.span);
            let mut next = this.all_parts(&region.exit.args);
            let index = this.scalar(region.params[0]);
            next.insert(0, this.emit.op_with(Opcode::Iadd, index, step.into()));
            this.emit.jump(head, &next);
        });
        self.emit.enter(finished);
        self.emit.jump(done, &params[1..]);
    }

    pub(super) fn endless_loop(&mut self, id: InstId) {
        let inst = &self.func[id];
        let region = &self.func[inst.regions[0]];
        let initial = self.all_parts(&inst.args);
        let (head, _) = self.begin_loop(id, region, &initial);
        self.body(region, |this| {
            let next = this.all_parts(&region.exit.args);
            this.emit.jump(head, &next);
        });
    }

    fn begin_loop(&mut self, id: InstId, region: &Region, initial: &[clif::Value]) -> (Block, Values) {
        let head = self.block_for(&region.params);
        let contents = self.usage.contents(id);
        self.emit.begin_loop(head, initial, !contents.calls && !contents.loops && !self.func.returns_twice);
        let params = self.emit.enter(head);
        self.define_all(&region.params, &params);
        (head, params)
    }

    /// Lowers the instructions and exit of a loop's region. `repeat` stands for its yield.
    fn body(&mut self, region: &Region, repeat: impl FnOnce(&mut Self)) {
        self.scoped(|this, live_buffers| {
            this.insts(&region.insts, None);
            if region.exit.target == Target::Yield {
                this.stack.free_buffers(this.emit, live_buffers);
                repeat(this);
            } else {
                this.leave(&region.exit, this.label(Destination::Nowhere));
            }
        });
        self.emit.end_loop();
    }
}
