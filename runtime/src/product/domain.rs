//! The points `(i, j, k)` of a product: a box, cut by bounds on the differences of the indices.

use core::ops::Range;

/// Stands for the number zero, so that a range is a difference too.
const ORIGIN: usize = 0;
pub const I: usize = 1;
pub const J: usize = 2;
pub const K: usize = 3;

/// `most[a][b]` is the greatest `a - b` of any point. So the bounds on two indices say exactly which pairs occur.
#[derive(Clone, Copy)]
pub struct Domain {
    most: [[i64; 4]; 4],
}

impl Domain {
    /// `None` if there is no point.
    pub fn new(ranges: [[i64; 2]; 3], differences: [[i64; 2]; 3]) -> Option<Domain> {
        let mut most = [[0; 4]; 4];
        let pairs = [(I, ORIGIN), (J, ORIGIN), (K, ORIGIN), (J, I), (K, I), (K, J)];
        for ((a, b), [low, high]) in pairs.into_iter().zip(ranges.into_iter().chain(differences)) {
            (most[a][b], most[b][a]) = (high, -low);
        }
        for via in 0..4 {
            for (a, b) in (0..16).map(|pair| (pair / 4, pair % 4)) {
                most[a][b] = most[a][b].min(most[a][via].saturating_add(most[via][b]));
            }
        }
        (0..4).all(|a| most[a][a] == 0).then_some(Domain { most })
    }

    /// With `i` and `j` exchanged.
    pub fn transposed(mut self) -> Domain {
        self.most.swap(I, J);
        self.most.iter_mut().for_each(|row| row.swap(I, J));
        self
    }

    pub fn range(&self, index: usize) -> Range<i64> {
        self.beside(index, ORIGIN, &(0..1), &(i64::MIN..i64::MAX))
    }

    pub fn length(&self, index: usize) -> i64 {
        self.most[index][ORIGIN] + self.most[ORIGIN][index] + 1
    }

    /// The values among `within` that an index has beside some of these values of another.
    #[inline(always)]
    pub fn beside(&self, index: usize, other: usize, values: &Range<i64>, within: &Range<i64>) -> Range<i64> {
        within.start.max(values.start - self.most[other][index])
            ..within.end.min(values.end + self.most[index][other])
    }

    /// The values among `within` that an index has beside all of these values of another.
    #[inline(always)]
    pub fn beside_all(
        &self,
        index: usize,
        other: usize,
        values: &Range<i64>,
        within: &Range<i64>,
    ) -> Range<i64> {
        self.beside(index, other, &(values.end - 1..values.start + 1), within)
    }
}
