//! The iterations of a loop that were expanded, and sums over all of its iterations.

use super::{Count, Scope};

#[derive(Debug, Default)]
pub struct Samples {
    pub scopes: Vec<Scope>,
    /// The number of the iteration that each scope holds, ascending.
    pub iterations: Vec<u64>,
    pub gaps: Vec<Gap>,
}

/// Two or three consecutive samples, which stand for all iterations from the first to the last.
pub type Gap = std::ops::Range<usize>;

impl Samples {
    /// Sums a quantity that is given per sample. In a gap it follows the line or parabola through the samples.
    /// The parabola is exact for nests whose bounds are linear in up to two outer counters.
    pub fn sum(&self, values: &[Count]) -> Count {
        let skipped = self.gaps.iter().map(|gap| {
            let (values, iterations) = (&values[gap.clone()], &self.iterations[gap.clone()]);
            let at = |sample: usize| (iterations[sample] - iterations[0]) as f64;
            let (second, last) = (at(1), at(gap.len() - 1));
            let slope = (values[1] - values[0]) / second;
            let bend =
                values.get(2).map_or(0.0, |third| ((third - values[1]) / (last - second) - slope) / last);
            // The sums of x and of x (x - second) over 0..=last.
            let linear = last * (last + 1.0) / 2.0;
            let square = linear * ((2.0 * last + 1.0) / 3.0 - second);
            let all = values[0] * (last + 1.0) + slope * linear + bend * square;
            (all - values.iter().sum::<Count>()).round().max(0.0)
        });
        (values.iter().sum::<Count>() + skipped.sum::<Count>()).min(u128::MAX as Count)
    }
}
