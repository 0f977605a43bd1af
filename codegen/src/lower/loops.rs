//! Loops, with their test at the bottom, so that an iteration takes one branch.

use asterix_ir::{Inst, InstId, Op, Region, RegionId, Target, Value};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, Block, Opcode};

use super::Lowering;
use super::control::Destination;
use crate::emit::{Next, Test, Values};

/// How many instructions may be lowered twice to bring a loop's test to the bottom.
const MAX_HEADER_INSTS: usize = 16;

/// The start of a `Loop`'s region, up to its first exit test.
struct Header<'a> {
    insts: &'a [InstId],
    condition: Value,
    stays_if: bool,
    exit_arm: RegionId,
    rest: &'a [InstId],
    /// The parameters and results that the rest of the region uses.
    live: Vec<Value>,
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn counted_loop(&mut self, id: InstId, step: u32, done: Block) {
        let (inst, func) = (&self.func[id], self.func);
        let region = &func[inst.regions[0]];
        let [start, end] = self.scalars(&inst.args);
        let skipped = self.emit.block(&[]);
        if !matches!((self.emit.known_int(start), self.emit.known_int(end)), (Some(start), Some(end)) if start < end)
        {
            self.emit.leave_if(&Test::Int(IntCC::SignedGreaterThanOrEqual, start, end), skipped);
        }
        let mut initial = self.all_parts(&inst.args[2..]);
        initial.insert(0, start);
        let head = self.begin_loop(id, &region.params, &initial);
        self.body(region, &region.insts, |this| {
            let mut carried = this.all_parts(&region.exit.args);
            let (index, end) = (this.scalar(region.params[0]), this.scalar(inst.args[1]));
            let next = this.emit.op_with(Opcode::Iadd, index, step.into());
            let finished = this.emit.block(&[]);
            carried.insert(0, next);
            this.emit.branch_with(&Test::Int(IntCC::SignedLessThan, next, end), head, &carried, finished);
            this.emit.enter(finished);
            this.emit.jump(done, &carried[1..]);
        });
        self.emit.enter(skipped);
        let initial = self.all_parts(&inst.args[2..]);
        self.emit.jump(done, &initial);
    }

    /// ```text
    /// loop { header; if !c { exit }; rest }    header; if !c { exit }; do { rest; header } while c; exit
    /// ```
    pub(super) fn endless_loop(&mut self, id: InstId) {
        let (inst, func) = (&self.func[id], self.func);
        let region = &func[inst.regions[0]];
        let initial = self.all_parts(&inst.args);
        let Some(header) = self.header(region) else {
            let head = self.begin_loop(id, &region.params, &initial);
            return self.body(region, &region.insts, |this| {
                let next = this.all_parts(&region.exit.args);
                this.emit.jump(head, &next);
            });
        };
        let live = self.pass_header(&header, region, &initial);
        let head = self.begin_loop(id, &header.live, &live);
        self.body(region, header.rest, |this| {
            let next = this.all_parts(&region.exit.args);
            let live = this.pass_header(&header, region, &next);
            this.emit.jump(head, &live);
        });
    }

    fn begin_loop(&mut self, id: InstId, params: &[Value], initial: &[clif::Value]) -> Block {
        let head = self.block_for(params);
        self.emit.begin_loop(head, initial, self.usage.is_tight(id) && !self.func.returns_twice);
        self.enter_with(head, params);
        head
    }

    /// Lowers the instructions and exit of a loop's region. `repeat` stands for its yield.
    fn body(&mut self, region: &Region, insts: &[InstId], repeat: impl FnOnce(&mut Self)) {
        self.scoped(|this, live_buffers| {
            this.insts(insts, None);
            if region.exit.target == Target::Yield {
                this.heap.free_buffers(this.emit, live_buffers);
                repeat(this);
            } else {
                this.leave(&region.exit, this.label(Destination::Nowhere));
            }
        });
        self.emit.end_loop();
    }

    /// Lowers one copy of the header, and goes on where the loop does, with the header's live values.
    fn pass_header(&mut self, header: &Header, region: &Region, params: &[clif::Value]) -> Values {
        self.define_all(&region.params, params);
        self.insts(header.insts, None);
        let test = self.test(header.condition);
        let (stay, exit) = (self.emit.block(&[]), self.emit.block(&[]));
        self.emit.branch(&if header.stays_if { test } else { test.negated() }, stay, exit, Next::Then);
        self.arm(exit, header.exit_arm, Destination::Nowhere);
        self.emit.enter(stay);
        self.all_parts(&header.live)
    }

    fn header(&self, region: &'a Region) -> Option<Header<'a>> {
        let func = self.func;
        let is_plain = |&id: &InstId| func[id].op.is_pure() || matches!(func[id].op, Op::Load(_));
        let length = region.insts.iter().take(MAX_HEADER_INSTS).take_while(|id| is_plain(id)).count();
        let (insts, [test, rest @ ..]) = region.insts.split_at(length) else { return None };
        let (stays_if, exit_arm) = self.exit_test(&func[*test])?;
        let tests_last = region.insts.last().is_some_and(|&last| self.exit_test(&func[last]).is_some());
        let exit = &func[exit_arm];
        if tests_last
            || func.returns_twice
            || exit.insts.len() > MAX_HEADER_INSTS
            || !exit.insts.iter().all(is_plain)
        {
            return None;
        }
        let copied = insts.iter().chain([test]).chain(&exit.insts);
        let own_uses: Vec<Value> =
            copied.flat_map(|&id| &func[id].args).chain(&exit.exit.args).copied().collect();
        let is_live = |value: &Value| {
            self.usage.count(*value) as usize > own_uses.iter().filter(|&used| used == value).count()
        };
        let defined = region.params.iter().chain(insts.iter().flat_map(|&id| &func[id].results));
        let live = defined.copied().filter(is_live).collect();
        Some(Header { insts, condition: func[*test].args[0], stays_if, exit_arm, rest, live })
    }

    /// For an `If` that either does nothing or leaves: when it stays, and the arm that leaves.
    fn exit_test(&self, inst: &Inst) -> Option<(bool, RegionId)> {
        let (Op::If, &[then, otherwise], []) = (&inst.op, &inst.regions[..], &inst.results[..]) else {
            return None;
        };
        let yields = |arm: RegionId| self.func[arm].exit.target == Target::Yield;
        let sides = [(true, then, otherwise), (false, otherwise, then)];
        let is_test =
            |&(_, stay, exit): &_| yields(stay) && self.func[stay].insts.is_empty() && !yields(exit);
        sides.into_iter().find(is_test).map(|(stays_if, _, exit)| (stays_if, exit))
    }
}
