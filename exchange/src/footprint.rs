//! What the iterations of a loop touch, and which rank runs which of them.

use alloc::vec::Vec;
use core::ops::Range;

use crate::Rank;
use crate::calls::{ACCESS_SHIFT, ANYWHERE, WRITES};

/// Where iterations differ in their work, each rank gets this many stripes, from all over the range.
const UNEVEN_STRIPES: usize = 16;

const NULL_PAGE: u64 = 4096;

/// `at + step * iteration`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    pub at: i64,
    pub step: i64,
}

/// What some iterations may do through one pointer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Touch {
    pub base: u64,
    pub iterations: Range<i64>,
    /// The first byte and the one past the last, from the base. Without them, any in its allocation.
    pub bounds: Option<[Line; 2]>,
    pub writes: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Footprint {
    pub(crate) touches: Vec<Touch>,
    /// For each access of the loop, where its last touch is.
    latest: Vec<Option<usize>>,
}

/// Parts of a loop that follow one another: iterations, or pieces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stripe {
    pub rank: Rank,
    pub parts: Range<i64>,
}

/// Deals out the parts, in ascending stripes that are not empty.
pub fn stripes(parts: Range<i64>, ranks: usize, is_uneven: bool) -> Vec<Stripe> {
    let length = i128::from(parts.end) - i128::from(parts.start);
    let rounds = if is_uneven { (length / ranks as i128).clamp(1, UNEVEN_STRIPES as i128) } else { 1 };
    let count = ranks * rounds as usize;
    let bound = |at: usize| (i128::from(parts.start) + length * at as i128 / count as i128) as i64;
    // There and back again, so that work which grows along the range evens out.
    let rank = |at: usize| if (at / ranks).is_multiple_of(2) { at % ranks } else { ranks - 1 - at % ranks };
    let all = (0..count).map(|at| Stripe { rank: rank(at), parts: bound(at)..bound(at + 1) });
    all.filter(|stripe| !stripe.parts.is_empty()).collect()
}

impl Line {
    fn of(self, iteration: i64) -> i128 {
        i128::from(self.at) + i128::from(self.step) * i128::from(iteration)
    }

    /// The line that goes on to `value` in the iteration after these, if they all lie on one.
    fn through(self, iterations: &Range<i64>, value: i128) -> Option<Line> {
        if iterations.start + 1 < iterations.end {
            return (self.of(iterations.end) == value).then_some(self);
        }
        let step = i64::try_from(value - self.of(iterations.start)).ok()?;
        let at = i64::try_from(value - i128::from(step) * i128::from(iterations.end)).ok()?;
        Some(Line { at, step })
    }
}

impl Touch {
    /// The addresses that some of its iterations may touch, of which there is at least one.
    pub(crate) fn hull(&self, iterations: &Range<i64>) -> Range<i128> {
        let Some([low, high]) = self.bounds else { return i128::MIN..i128::MAX };
        let (first, last, base) = (iterations.start, iterations.end - 1, i128::from(self.base));
        base + low.of(first).min(low.of(last))..base + high.of(first).max(high.of(last))
    }

    /// Takes in the touch of the next iteration, if it keeps to the pattern.
    fn extend(&mut self, next: &Touch) -> Option<()> {
        let at = self.iterations.end;
        (self.base == next.base && next.iterations == (at..at.checked_add(1)?)).then_some(())?;
        self.bounds = match (self.bounds, next.bounds) {
            (Some(own), Some(new)) => {
                let [low, high] = [0, 1].map(|end| own[end].through(&self.iterations, new[end].of(at)));
                Some([low?, high?])
            }
            (None, None) => None,
            _ => return None,
        };
        self.iterations.end += 1;
        Some(())
    }
}

impl Footprint {
    pub fn add(&mut self, touch: Touch) {
        // Nothing is reached through a null pointer.
        if touch.base >= NULL_PAGE && !touch.iterations.is_empty() {
            self.touches.push(touch);
        }
    }

    /// Adds a touch as compiled code reports it. A regular series of single iterations takes the room of one.
    pub fn report(&mut self, base: u64, flags: u64, iterations: Range<i64>, bounds: [Line; 2]) {
        let (bounds, writes) = ((flags & ANYWHERE == 0).then_some(bounds), flags & WRITES != 0);
        let (touch, access) = (Touch { base, iterations, bounds, writes }, (flags >> ACCESS_SHIFT) as usize);
        self.latest.resize(self.latest.len().max(access + 1), None);
        if self.latest[access].and_then(|at| self.touches[at].extend(&touch)).is_none() {
            let at = self.touches.len();
            self.add(touch);
            self.latest[access] = (at < self.touches.len()).then_some(at);
        }
    }
}
