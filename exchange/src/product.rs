//! The footprint of a matrix product `c(i, j) += a(i, k) * b(k, j)`, which ranks share by rows of `c` in memory.

use core::ops::Range;

use crate::{Footprint, Line, Touch};

const SINGLE: i64 = 1;
const IN_PLACE: i64 = 16;
/// A bound on a difference of indices that is below this cuts the box.
const UNBOUNDED: u64 = 1 << 60;
const POINTER_BYTES: i64 = 8;
/// Of `c`, `a` and `b`, among `i`, `j` and `k`.
const INDICES: [[usize; 2]; 3] = [[0, 1], [0, 2], [2, 1]];

/// The words that compiled code passes to the runtime's kernel, but for the scales at their end.
#[repr(C)]
#[derive(Clone, Debug)]
pub struct Product {
    pub flags: i64,
    /// Of `i`, `j` and `k`, with both ends included.
    pub ranges: [[i64; 2]; 3],
    pub differences: [[i64; 2]; 3],
    pub layouts: [Layout; 3],
}

/// Element `(x, y)` is at `start + x * steps[0] + y * steps[1]`. If `table_steps` are not both zero, that counts
/// from the pointer at `table + x * table_steps[0] + y * table_steps[1]`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub start: i64,
    pub steps: [i64; 2],
    pub table: i64,
    pub table_steps: [i64; 2],
}

impl Product {
    pub fn from_words(word: impl Fn(usize) -> i64) -> Product {
        let pair = |at: usize| [word(at), word(at + 1)];
        let layout = |at| Layout {
            start: word(at),
            steps: pair(at + 1),
            table: word(at + 3),
            table_steps: pair(at + 4),
        };
        let (ranges, differences) = ([1, 3, 5].map(pair), [7, 9, 11].map(pair));
        Product { flags: word(0), ranges, differences, layouts: [13, 19, 25].map(layout) }
    }

    pub fn range(&self, index: usize) -> Range<i64> {
        self.ranges[index][0]..self.ranges[index][1] + 1
    }

    /// The index that ranks share: `i` or `j`.
    pub fn shared_index(&self) -> usize {
        let Layout { steps, table_steps, .. } = self.layouts[0];
        let distance = |side: usize| (table_steps[side] != 0, steps[side].unsigned_abs());
        usize::from(distance(1) > distance(0))
    }

    pub fn is_uneven(&self) -> bool {
        self.differences.as_flattened().iter().any(|bound| bound.unsigned_abs() < UNBOUNDED)
    }

    /// For a matrix with a table of rows: the index that picks the row, and its step in the table.
    pub fn row_index(&self, matrix: usize) -> Option<(usize, i64)> {
        INDICES[matrix].into_iter().zip(self.layouts[matrix].table_steps).find(|&(_, step)| step != 0)
    }

    /// `bases` are pointers into the matrices or their tables, and `peek` reads a pointer from a table.
    pub fn footprint(&self, bases: [u64; 3], mut peek: impl FnMut(u64) -> u64) -> Option<Footprint> {
        (self.flags & IN_PLACE == 0).then_some(())?;
        let (mut footprint, size) = (Footprint::default(), if self.flags & SINGLE != 0 { 4 } else { 8 });
        for (matrix, (layout, base)) in self.layouts.iter().zip(bases).enumerate() {
            let (indices, writes) = (INDICES[matrix], matrix == 0);
            let from_base = |address: i64| address.wrapping_sub(base as i64);
            let Some((index, step)) = self.row_index(matrix) else {
                footprint.add(self.touch(
                    base,
                    from_base(layout.start),
                    (indices, layout.steps),
                    size,
                    writes,
                )?);
                continue;
            };
            layout.table_steps.contains(&0).then_some(())?;
            let table = (indices, layout.table_steps);
            footprint.add(self.touch(base, from_base(layout.table), table, POINTER_BYTES, false)?);
            for value in self.range(index) {
                let mut one_row = self.clone();
                one_row.ranges[index] = [value; 2];
                let row = peek(layout.table.wrapping_add(value.wrapping_mul(step)) as u64);
                footprint.add(one_row.touch(row, layout.start, (indices, layout.steps), size, writes)?);
            }
        }
        Some(footprint)
    }

    fn touch(
        &self,
        base: u64,
        start: i64,
        (indices, steps): ([usize; 2], [i64; 2]),
        size: i64,
        writes: bool,
    ) -> Option<Touch> {
        let shared = self.shared_index();
        let mut bounds = [start, start.checked_add(size)?].map(|at| Line { at, step: 0 });
        for (index, step) in indices.into_iter().zip(steps) {
            if index == shared {
                bounds.iter_mut().for_each(|line| line.step = step);
            } else {
                let [first, last] = self.ranges[index].map(|end| end.checked_mul(step));
                bounds[0].at = bounds[0].at.checked_add(first?.min(last?))?;
                bounds[1].at = bounds[1].at.checked_add(first?.max(last?))?;
            }
        }
        Some(Touch { base, iterations: self.range(shared), bounds: Some(bounds), writes })
    }
}
