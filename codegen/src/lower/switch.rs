//! `Switch`: a binary search, down to jump tables where the cases are dense.

use asterix_ir::{Case, InstId, Target};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64, I128};
use cranelift_codegen::ir::{Block, InstBuilder, Opcode, Value};

use super::Lowering;
use super::control::Destination;
use crate::emit::{Emitter, Test};

/// Fewer cases than this are tested one by one.
const MIN_TABLE_CASES: usize = 5;
const MAX_ENTRIES_PER_CASE: u64 = 10;

impl Lowering<'_, '_> {
    pub(super) fn switch(&mut self, id: InstId, cases: &[Case], done: Destination) {
        let inst = &self.func[id];
        let arms: Vec<Block> = inst.regions.iter().map(|_| self.emit.block(&[])).collect();
        let mut key = self.scalar(inst.args[0]);
        match self.emit.type_of(key) {
            I128 => {
                let ((low, high), zero) = (self.emit.ins().isplit(key), self.emit.int(I64, 0));
                self.emit.leave_if(&Test::Int(IntCC::NotEqual, high, zero), arms[0]);
                key = low;
            }
            I64 => {}
            _ => key = self.emit.resize(key, I32, false),
        }
        let default = &self.func[inst.regions[0]];
        let is_complete = default.insts.is_empty() && default.exit.target == Target::Unreachable;
        Search { emit: self.emit, key, arms: &arms, is_complete }.dispatch(cases);
        for (&block, &region) in arms.iter().zip(&inst.regions) {
            self.arm(block, region, done);
        }
    }
}

struct Search<'a, 'f> {
    emit: &'a mut Emitter<'f>,
    /// Of 32 or 64 bits.
    key: Value,
    arms: &'a [Block],
    /// The key always has a case, as in a computed `goto`.
    is_complete: bool,
}

impl Search<'_, '_> {
    fn dispatch(&mut self, cases: &[Case]) {
        if cases.len() < MIN_TABLE_CASES {
            for case in cases {
                let test = self.within(case.low, case.high);
                self.emit.leave_if(&test, self.arms[case.region as usize]);
            }
            self.emit.jump(self.arms[0], &[]);
            return;
        }
        let (low, high) = (cases[0].low, cases[cases.len() - 1].high);
        if high - low < cases.len() as u64 * MAX_ENTRIES_PER_CASE {
            return self.table(cases, low, high);
        }
        let (below, above) = cases.split_at(split_point(cases));
        let (upper, pivot) = (self.emit.block(&[]), self.number(above[0].low));
        self.emit.leave_if(&Test::Int(IntCC::UnsignedGreaterThanOrEqual, self.key, pivot), upper);
        self.dispatch(below);
        self.emit.enter(upper);
        self.dispatch(above);
    }

    fn table(&mut self, cases: &[Case], low: u64, high: u64) {
        // A few more entries save the subtraction.
        let low = if low <= MAX_ENTRIES_PER_CASE { 0 } else { low };
        if self.emit.type_of(self.key) == I64 && !self.is_complete {
            let outside = self.within(low, high).negated();
            self.emit.leave_if(&outside, self.arms[0]);
        }
        let index = self.distance_from(low);
        let index = self.emit.resize(index, I32, false);
        let mut regions = vec![0; (high - low + 1) as usize];
        for case in cases {
            regions[(case.low - low) as usize..=(case.high - low) as usize].fill(case.region as usize);
        }
        let targets: Vec<Block> = regions.iter().map(|&region| self.arms[region]).collect();
        self.emit.jump_by_table(index, &targets, self.arms[0]);
    }

    fn within(&mut self, low: u64, high: u64) -> Test {
        if low == high {
            return Test::Int(IntCC::Equal, self.key, self.number(low));
        }
        Test::Int(IntCC::UnsignedLessThanOrEqual, self.distance_from(low), self.number(high - low))
    }

    fn distance_from(&mut self, low: u64) -> Value {
        if low == 0 { self.key } else { self.emit.op_with(Opcode::Iadd, self.key, low.wrapping_neg() as i64) }
    }

    fn number(&mut self, bits: u64) -> Value {
        self.emit.constant(self.emit.type_of(self.key), bits.into())
    }
}

/// The widest gap in the middle half, which keeps dense runs together and the search shallow.
fn split_point(cases: &[Case]) -> usize {
    let margin = cases.len().div_ceil(4);
    let gap = |&at: &usize| cases[at].low - cases[at - 1].high;
    (margin..=cases.len() - margin).max_by_key(gap).unwrap_or(margin)
}
