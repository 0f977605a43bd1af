//! Loops. They are tested at the top here, and `layout` repeats the test at the bottom.

use asterix_ir::{InstId, Region, Target};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, Block, Opcode};

use super::Lowering;
use super::control::Destination;
use crate::emit::{Test, Values};

impl Lowering<'_, '_> {
    pub(super) fn counted_loop(&mut self, id: InstId, step: u32, done: Block) {
        let inst = &self.func[id];
        let region = &self.func[inst.regions[0]];
        let mut initial = self.all_parts(&inst.args[2..]);
        initial.insert(0, self.scalar(inst.args[0]));
        let (head, params) = self.begin_loop(id, region, &initial);

        let (finished, end) = (self.emit.block(&[]), self.scalar(inst.args[1]));
        self.emit.leave_if(&Test::Int(IntCC::SignedGreaterThanOrEqual, params[0], end), finished);
        self.body(region, |this| {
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
        self.emit.begin_loop(head, initial, self.usage.is_tight(id) && !self.func.returns_twice);
        let params = self.emit.enter(head);
        self.define_all(&region.params, &params);
        (head, params)
    }

    /// Lowers the instructions and exit of a loop's region. `repeat` stands for its yield.
    fn body(&mut self, region: &Region, repeat: impl FnOnce(&mut Self)) {
        self.scoped(|this, live_buffers| {
            this.insts(&region.insts, None);
            if region.exit.target == Target::Yield {
                this.heap.free_buffers(this.emit, live_buffers);
                repeat(this);
            } else {
                this.leave(&region.exit, this.label(Destination::Nowhere));
            }
        });
        self.emit.end_loop();
    }
}
