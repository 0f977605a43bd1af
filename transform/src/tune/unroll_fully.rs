//! Full unrolling, which makes a small window or a channel loop straight-line code before planning.
//!
//! ```text
//! before: for i in 0..3 { body(i) }          for i in 0..(n & 3) { body(i) }
//! after:  body(0); body(1); body(2)          if 0 < n & 3 { body(0); if 1 < n & 3 { body(1); ... } }
//! ```
//!
//! The copies run in the order of the iterations that they stand for, so nothing moves.

use asterix_analysis::loops::most_trips;
use asterix_ir::{Builder, Cmp, Function, InstId, Op, Value, Values};

use super::iterations::{constant_range, copyable_size, iteration, rewrite_loops, step};

/// A longer loop is better left to the vectorizer.
const MAX_FULL_TRIPS: i64 = 9;
/// One that carries a float has little use for lanes, and its loads may then leave the loop around it.
const MAX_CHAINED_TRIPS: i64 = 16;
/// Holds a 7 by 7 window.
const MAX_FULL_SIZE: usize = 640;
/// For a loop whose length only has a bound.
const MAX_BOUNDED_SIZE: usize = 80;

/// Replaces innermost loops of a few iterations by their iterations, and then those that this leaves innermost.
pub fn unroll_fully(func: &mut Function) {
    rewrite_loops(func, |b, for_loop| {
        let is_chained = b.func[for_loop].results.iter().any(|&result| b.func.ty(result).is_float());
        let most = if is_chained { MAX_CHAINED_TRIPS } else { MAX_FULL_TRIPS };
        let (start, trips) = constant_range(b.func, for_loop).filter(|&(_, trips)| trips <= most)?;
        let body = b.func[for_loop].regions[0];
        copyable_size(b.func, body).filter(|size| size * trips as usize <= MAX_FULL_SIZE)?;
        let (step, mut carried) = (step(b.func, for_loop), Values::from(&b.func[for_loop].args[2..]));
        for trip in 0..trips {
            let index = b.i64(start + trip * step);
            carried = iteration(b, body, index, &carried);
        }
        Some(carried)
    });
}

/// Unrolls the loops that cannot be long, with a test ahead of each iteration. Each test is predicted on its own.
pub fn unroll_bounded(func: &mut Function) {
    rewrite_loops(func, |b, for_loop| {
        let old = b.func[for_loop].clone();
        let Op::For { step: 1, tag } = &old.op else { return None };
        let (start, most) = (b.func.const_int(old.args[0])?, most_trips(b.func, for_loop));
        let is_short = tag.lanes.is_none() && most <= MAX_FULL_TRIPS as u64;
        copyable_size(b.func, old.regions[0])
            .filter(|size| is_short && size * most as usize <= MAX_BOUNDED_SIZE)?;
        Some(remaining(b, for_loop, start..start + most as i64, &old.args[2..]))
    });
}

fn remaining(
    b: &mut Builder,
    for_loop: InstId,
    mut indices: std::ops::Range<i64>,
    carried: &[Value],
) -> Values {
    let Some(index) = indices.next().map(|index| b.i64(index)) else { return carried.into() };
    let goes_on = b.compare(Cmp::SLt, index, b.func[for_loop].args[1]);
    let run = |b: &mut Builder| {
        let next = iteration(b, b.func[for_loop].regions[0], index, carried);
        remaining(b, for_loop, indices, &next)
    };
    b.if_else(goes_on, run, |_| carried.into())
}
