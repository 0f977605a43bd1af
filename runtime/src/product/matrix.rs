//! Where the elements of a matrix are.

use core::ops::Range;

use super::domain::Domain;

/// Element `(x, y)` is at `start + x * steps[0] + y * steps[1]`. If `table_steps` are not both zero, that counts
/// from the pointer at `table + x * table_steps[0] + y * table_steps[1]`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Matrix {
    pub start: i64,
    pub steps: [i64; 2],
    pub table: i64,
    pub table_steps: [i64; 2],
}

fn displaced(start: i64, steps: [i64; 2], x: i64, y: i64) -> usize {
    start.wrapping_add(x.wrapping_mul(steps[0])).wrapping_add(y.wrapping_mul(steps[1])) as usize
}

impl Matrix {
    /// Rows of `length` elements, where the one at `start` is `(x, y)`.
    pub fn dense<T>(start: *mut T, length: i64, [x, y]: [i64; 2]) -> Matrix {
        let steps = [length * size_of::<T>() as i64, size_of::<T>() as i64];
        let start = displaced(start.expose_provenance() as i64, steps, -x, -y) as i64;
        Matrix { start, steps, table: 0, table_steps: [0; 2] }
    }

    pub fn transposed(mut self) -> Matrix {
        self.steps.reverse();
        self.table_steps.reverse();
        self
    }

    /// Whether the second index steps from one element to the next in memory.
    #[inline(always)]
    pub fn is_along_rows<T>(&self) -> bool {
        self.steps[1] == size_of::<T>() as i64 && self.table_steps[1] == 0
    }

    /// # Safety
    ///
    /// The element is one that the program uses, so that the pointer to its row can be read.
    #[inline(always)]
    pub unsafe fn at<T>(&self, x: i64, y: i64) -> *mut T {
        let entry =
            core::ptr::with_exposed_provenance::<usize>(displaced(self.table, self.table_steps, x, y));
        // SAFETY: the caller's promise.
        let row = if self.table_steps == [0; 2] { 0 } else { unsafe { entry.read_unaligned() } };
        core::ptr::with_exposed_provenance_mut(row.wrapping_add(displaced(self.start, self.steps, x, y)))
    }

    /// Gives `put` each element of a block that is in the domain, with its place in the block. It goes the way that
    /// the elements lie.
    ///
    /// # Safety
    ///
    /// The block is within the ranges of these two indices, and the elements in the domain can be read.
    #[inline(always)]
    pub unsafe fn read<T: Copy>(
        &self,
        domain: &Domain,
        [first, second]: [usize; 2],
        [xs, ys]: [&Range<i64>; 2],
        mut put: impl FnMut(usize, usize, T),
    ) {
        let flipped = self.transposed();
        // SAFETY: the caller's promise.
        unsafe {
            if flipped.is_along_rows::<T>() && !self.is_along_rows::<T>() {
                flipped.read_rows(domain, [second, first], [ys, xs], |y, x, value| put(x, y, value));
            } else {
                self.read_rows(domain, [first, second], [xs, ys], put);
            }
        }
    }

    #[inline(always)]
    unsafe fn read_rows<T: Copy>(
        &self,
        domain: &Domain,
        [first, second]: [usize; 2],
        [xs, ys]: [&Range<i64>; 2],
        mut put: impl FnMut(usize, usize, T),
    ) {
        for x in xs.clone() {
            let (used, row) = (domain.beside(second, first, &(x..x + 1), ys), (x - xs.start) as usize);
            // SAFETY: these are elements of the domain.
            unsafe {
                if !used.is_empty() && self.is_along_rows::<T>() {
                    let (start, skipped) = (self.at::<T>(x, used.start), (used.start - ys.start) as usize);
                    (0..(used.end - used.start) as usize)
                        .for_each(|at| put(row, skipped + at, start.add(at).read_unaligned()));
                } else {
                    used.for_each(|y| put(row, (y - ys.start) as usize, self.at::<T>(x, y).read_unaligned()));
                }
            }
        }
    }
}
