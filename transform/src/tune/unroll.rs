//! Partial unrolling: several iterations of a short innermost loop for each test of its index.
//!
//! ```text
//! before: for i in s..e { body(i) }
//! after:  for i in s..m step 2 { body(i); body(i + 1) }  for i in m..e { body(i) }
//! ```
//!
//! The copies run in the order of the iterations that they stand for, so nothing moves.

use asterix_ir::{BinOp, Exit, Function, Op, Type, Values, Wrap};

use super::iterations::{constant_range, copyable_size, iteration, rewrite_loops, step};

/// A partly unrolled body grows to about this many instructions.
const PARTIAL_SIZE: usize = 20;
const MAX_FACTOR: usize = 4;
/// A scalar loop is unrolled only where it is known to run this long.
const LONG: i64 = 64;

pub fn unroll(func: &mut Function) {
    rewrite_loops(func, |b, for_loop| {
        let old = b.func[for_loop].clone();
        let (body, step) = (old.regions[0], step(b.func, for_loop));
        let size = copyable_size(b.func, body).filter(|_| b.func.regions_in(body).len() == 1)?;
        let long = constant_range(b.func, for_loop)
            .map_or(step > 1, |(_, trips)| trips.saturating_mul(step) >= LONG);
        let factor = (1 << (PARTIAL_SIZE / size.max(1)).clamp(1, MAX_FACTOR).ilog2()) as i64;
        let tag = old.op.loop_tag().filter(|tag| tag.lanes.is_none() && long && factor > 1)?.clone();
        let op = Op::For { tag, step: u32::try_from(step * factor).ok()? };

        let (start, end, stride) = (old.args[0], old.args[1], step * factor);
        let (stop, slack, whole) = (b.binary(BinOp::SMax, end, start), b.i64(step - 1), b.i64(stride));
        let length = b.binary(BinOp::Sub, stop, start);
        let padded = b.binary(BinOp::Add, length, slack);
        let groups = b.binary(BinOp::UDiv, padded, whole);
        let covered = b.binary(BinOp::Mul, groups, whole);
        let middle = b.binary(BinOp::Add, start, covered);
        let types = b.func.types(&b.func[body].params);
        let unrolled = b.region(&types, |b, params| {
            Exit::yields(&(0..factor).fold(Values::from(&params[1..]), |carried, copy| {
                let ahead = b.i64(copy * step);
                let index = b.value(Op::Binary(BinOp::Add, Wrap::Never), &[params[0], ahead], Type::I64);
                iteration(b, body, index, &carried)
            }))
        });
        let so_far = b.nest(op, &[&[start, middle], &old.args[2..]].concat(), &[unrolled], &types[1..]);
        Some(b.nest(old.op, &[&[middle, end], &so_far[..]].concat(), &[body], &types[1..]))
    });
}
