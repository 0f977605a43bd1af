//! Reassociates the floating-point sums and products of a loop, in a way that the trip count alone fixes.
//!
//! ```text
//! before: total = for i in s..e (t = t0) { yield t + a[i] }
//! after:  total = for k in 0..blocks (t = t0) { yield t + for i in block k (part = -0.0) { yield part + a[i] } }
//! ```
//!
//! [`in_order`] writes just that. [`shared`] computes the blocks in a prune, and adds them up afterwards in the
//! same order. So the result is the same whichever of the two runs, on however many threads. Within a
//! block, a small body is [interleaved](super::interleave).

use asterix_analysis::loops::identity;
use asterix_ir::{BinOp, Builder, Cmp, Copier, Exit, Function, InstId, LoopTag, Op, Type, Value, Values};

use super::interleave::{Interleaving, SHORT};
use super::prune::Piece;
use super::record::Record;

/// A change to either of these changes what programs print.
const MAX_BLOCKS: i64 = 256;
/// For a body without loops and calls, so that it pays for its block.
const MIN_LIGHT_BLOCK: i64 = 512;

/// How a loop's range is cut.
struct Blocks {
    start: Value,
    end: Value,
    length: Value,
    count: Value,
}

impl Blocks {
    fn of(b: &mut Builder, for_loop: InstId) -> Blocks {
        let (start, end) = (b.func[for_loop].args[0], b.func[for_loop].args[1]);
        let shortest = b.i64(if is_light(b.func, for_loop) { MIN_LIGHT_BLOCK } else { 1 });
        let (zero, one, most) = (b.i64(0), b.i64(1), b.i64(MAX_BLOCKS));
        let trips = b.binary(BinOp::Sub, end, start);
        let last = b.binary(BinOp::Sub, trips, one);
        let rounded_up = |b: &mut Builder, divisor| {
            let quotient = b.binary(BinOp::UDiv, last, divisor);
            b.binary(BinOp::Add, quotient, one)
        };
        let even = rounded_up(b, most);
        let length = b.binary(BinOp::UMax, even, shortest);
        let (runs, count) = (b.compare(Cmp::SLt, start, end), rounded_up(b, length));
        Blocks { start, end, length, count: b.select(runs, count, zero) }
    }

    /// Emits the loop, for the iterations of one block.
    fn run(&self, b: &mut Builder, for_loop: InstId, how: &Interleaving, block: Value) -> Values {
        let skipped = b.binary(BinOp::Mul, block, self.length);
        let low = b.binary(BinOp::Add, self.start, skipped);
        let left = b.binary(BinOp::Sub, self.end, low);
        let length = b.binary(BinOp::UMin, self.length, left);
        let high = b.binary(BinOp::Add, low, length);
        b.func[for_loop].args[..2].copy_from_slice(&[low, high]);
        spend_licence(b.func, for_loop);
        how.run_ahead(b, for_loop);
        b.insts.push(for_loop);
        b.func[for_loop].results.clone()
    }
}

/// Emits the loop in blocks, which threads share if there is an estimate of its `cycles`.
pub(super) fn reassociate(
    b: &mut Builder,
    for_loop: InstId,
    how: &Interleaving,
    cycles: Option<Value>,
) -> Values {
    let in_blocks = |b: &mut Builder| match cycles {
        Some(cycles) => shared(b, for_loop, how, cycles),
        None => in_order(b, for_loop, how),
    };
    if how.ways == 1 {
        return in_blocks(b);
    }
    // A few iterations would not pay for blocks and accumulators.
    let short = Copier::within().inst(b.func, for_loop);
    spend_licence(b.func, short);
    b.func[short].op.loop_tag_mut().into_iter().for_each(|tag| tag.lanes = None);
    let (start, end) = (b.func[for_loop].args[0], b.func[for_loop].args[1]);
    let (trips, least) = (b.binary(BinOp::Sub, end, start), b.i64(SHORT as i64));
    let is_long = b.compare(Cmp::SLe, least, trips);
    b.if_else(is_long, in_blocks, |b| {
        b.insts.push(short);
        b.func[short].results.clone()
    })
}

/// A later pass that used it too might treat two copies differently.
fn spend_licence(func: &mut Function, for_loop: InstId) {
    if let Some(tag) = func[for_loop].op.loop_tag_mut() {
        (tag.hints.reassociate, tag.hints.associative) = (false, false);
    }
}

pub fn is_light(func: &Function, for_loop: InstId) -> bool {
    let is_heavy =
        |&inst: &InstId| matches!(func[inst].op, Op::Call(_)) || func[inst].op.loop_tag().is_some();
    !func.insts_in(func[for_loop].regions[0]).iter().any(is_heavy)
}

/// Emits the blocks one after another. The iterations keep their order, so this needs no proof about memory.
fn in_order(b: &mut Builder, for_loop: InstId, how: &Interleaving) -> Values {
    let (blocks, zero) = (Blocks::of(b, for_loop), b.i64(0));
    let initial = Values::from(&b.func[for_loop].args[2..]);
    b.for_loop(LoopTag::default(), [zero, blocks.count], &initial, |b, block, so_far| {
        for (position, (&value, op)) in so_far.iter().zip(&how.operations).enumerate() {
            let ty = b.func.ty(value);
            b.func[for_loop].args[position + 2] =
                op.map_or(value, |op| b.func.constant(ty, identity(op, ty)));
        }
        let parts = blocks.run(b, for_loop, how, block);
        let carried = so_far.iter().zip(parts).zip(&how.operations);
        carried.map(|((&old, part), op)| op.map_or(part, |op| b.binary(op, old, part))).collect()
    })
}

/// Emits a prune over the blocks, each of which leaves its results in memory, and then their combination.
fn shared(b: &mut Builder, for_loop: InstId, how: &Interleaving, cycles: Value) -> Values {
    let (blocks, zero) = (Blocks::of(b, for_loop), b.i64(0));
    let piece = Piece::prepare(b.func, for_loop);
    let record = Record::of(b.func.types(&b.func[for_loop].results));
    let table = b.local((record.size * MAX_BLOCKS) as u64, 16);
    let work = b.region(&[Type::I64; 2], |b, range| {
        b.for_loop(LoopTag::default(), [range[0], range[1]], &[], |b, block, _| {
            let parts = blocks.run(b, for_loop, how, block);
            let address = b.index(table, block, record.size);
            record.store(b, address, &parts);
            Values::new()
        });
        Exit::yields(&[])
    });
    let join = b.region(&[], |_, _| Exit::yields(&[]));
    let tag = b.func[for_loop].op.loop_tag().cloned().unwrap_or_default();
    b.nest(Op::Prune { granule: 1, tag }, &[zero, blocks.count, cycles], &[work, join], &[]);
    b.for_loop(LoopTag::default(), [zero, blocks.count], &piece.initial, |b, block, so_far| {
        let address = b.index(table, block, record.size);
        let parts = record.load(b, address);
        piece.combine(b, so_far, &parts)
    })
}
