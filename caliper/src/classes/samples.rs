//! The iterations of a loop that were expanded, and sums over all of its iterations.

use super::{Count, Scope};

#[derive(Debug, Default)]
pub struct Samples {
    pub scopes: Vec<Scope>,
    /// The number of the iteration that each scope holds, ascending.
    pub iterations: Vec<u64>,
    pub gaps: Vec<Gap>,
}

/// The samples `first`, `first + 1` and `first + 2` stand for all iterations from the first to the last.
#[derive(Clone, Copy, Debug)]
pub struct Gap {
    pub first: usize,
}

impl Samples {
    /// Sums a quantity that is given per sample. In a gap it follows the parabola through the three samples,
    /// which is exact for nests whose bounds are linear in up to two outer counters.
    pub fn sum(&self, values: &[Count]) -> Count {
        let skipped = self.gaps.iter().map(|gap| {
            let at =
                |sample: usize| (self.iterations[gap.first + sample] - self.iterations[gap.first]) as f64;
            let [a, b, c] = [0, 1, 2].map(|sample| values[gap.first + sample]);
            let (middle, last) = (at(1), at(2));
            let slope = (b - a) / middle;
            let bend = ((c - b) / (last - middle) - slope) / last;
            // The sums of x and of x (x - middle) over 0..=last.
            let linear = last * (last + 1.0) / 2.0;
            let square = linear * ((2.0 * last + 1.0) / 3.0 - middle);
            (a * (last + 1.0) + slope * linear + bend * square - (a + b + c)).round().max(0.0)
        });
        (values.iter().sum::<Count>() + skipped.sum::<Count>()).min(u128::MAX as Count)
    }
}
