//! Full unrolling, which makes a small window or a channel loop straight-line code before planning.
//!
//! ```text
//! before: for i in 0..3 { body(i) }
//! after:  body(0); body(1); body(2)
//! ```
//!
//! The copies run in the order of the iterations that they stand for, so nothing moves.

use asterix_ir::{Function, Values};

use super::iterations::{constant_range, copyable_size, iteration, rewrite_loops, step};

/// A longer loop is better left to the vectorizer.
const MAX_FULL_TRIPS: i64 = 9;
/// Holds a 7 by 7 window.
const MAX_FULL_SIZE: usize = 640;

/// Replaces innermost loops of a few iterations by their iterations, and then those that this leaves innermost.
pub fn unroll_fully(func: &mut Function) {
    rewrite_loops(func, |b, for_loop| {
        let (start, trips) =
            constant_range(b.func, for_loop).filter(|&(_, trips)| trips <= MAX_FULL_TRIPS)?;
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
