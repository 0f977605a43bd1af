//! One block of `c`, on one thread.
//!
//! A slab of `b` is packed into panels that stay in the second-level cache. A few rows of `a` at a time are packed to
//! stay in the first, and meet each panel in a tile of `c` that is held in registers.

use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use core::ops::Range;

use super::domain::{Domain, I, J, K};
use super::lanes::{Element, Vector};
use super::matrix::Matrix;
use crate::scratch::Block;

/// The values of `k` in a slab.
const DEPTH: usize = 256;
/// Keeps the packed rows of `a` in different sets of the cache.
const ROW_STRIDE: usize = DEPTH + 8;
const MAX_ROWS: usize = 8;
/// A block is at most this many of the widest panels wide, each of three 64-byte vectors.
pub const PANELS: i64 = 8;
pub const COLUMN_BYTES: i64 = PANELS * 3 * 64;
const SLAB_BYTES: usize = DEPTH * COLUMN_BYTES as usize;
pub const BUFFER_BYTES: usize = SLAB_BYTES + MAX_ROWS * ROW_STRIDE * size_of::<f64>();

pub struct Operands<T> {
    pub domain: Domain,
    /// `c`, `a` and `b`.
    pub matrices: [Matrix; 3],
    /// For `a` and `b`.
    pub scales: [Option<T>; 2],
    /// Subtracting a product is adding that of the negated `a`.
    pub negates: bool,
    pub rounding: Rounding<T>,
}

/// How a product joins the sum.
#[derive(Clone, Copy)]
pub enum Rounding<T> {
    Separate,
    Fused,
    /// It is multiplied by this first.
    Scaled(T),
    ScaledFused(T),
}

impl<T: Element> Operands<T> {
    /// Has `a` and `b` read from copies, which live in the blocks that it gives.
    ///
    /// # Safety
    ///
    /// Their elements in the domain can be read.
    pub unsafe fn copy_factors(&mut self) -> Option<[Block; 2]> {
        let [a, b] = [(1, [I, K]), (2, [K, J])].map(|(at, indices): (usize, [usize; 2])| {
            let ([xs, ys], length) =
                (indices.map(|index| self.domain.range(index)), self.domain.length(indices[1]));
            let count = usize::try_from(self.domain.length(indices[0]).checked_mul(length)?).ok()?;
            let block = Block::borrow(count.checked_mul(size_of::<T>())?)?;
            let copy = block.start().cast::<T>();
            // SAFETY: the caller's promise, and the block has room for both ranges.
            unsafe {
                let put = |x, y, value| copy.add(x * length as usize + y).write(value);
                self.matrices[at].read(&self.domain, indices, [&xs, &ys], put);
            }
            self.matrices[at] = Matrix::dense(copy, length, [xs.start, ys.start]);
            Some(block)
        });
        Some([a?, b?])
    }
}

#[inline(always)]
fn pieces(whole: Range<i64>, size: usize) -> impl Iterator<Item = Range<i64>> {
    let end = whole.end;
    whole.step_by(size).map(move |start| start..end.min(start + size as i64))
}

/// Adds all terms to a block of `c`, with tiles of `ROWS` by `VECTORS` registers.
///
/// # Safety
///
/// The processor has the vectors. The block is within the domain's ranges, and at most [`COLUMN_BYTES`] wide. The
/// buffer has [`BUFFER_BYTES`], aligned to 64. Elements of the domain can be accessed, and no other thread has these.
#[inline(always)]
pub unsafe fn multiply<V: Vector, const ROWS: usize, const VECTORS: usize>(
    operands: &Operands<V::Lane>,
    rows: Range<i64>,
    columns: Range<i64>,
    buffer: *mut V::Lane,
) {
    let (domain, [_, a, b], width) = (&operands.domain, &operands.matrices, VECTORS * V::LANES);
    let rows = domain.beside(I, J, &columns, &rows);
    let columns = domain.beside(J, I, &rows, &columns);
    let terms = domain.beside(K, I, &rows, &domain.beside(K, J, &columns, &domain.range(K)));
    let scaled = |at: usize, value: V::Lane| operands.scales[at].map_or(value, |scale| scale * value);
    if rows.is_empty() || columns.is_empty() {
        return;
    }
    for ks in pieces(terms, DEPTH) {
        let panel = |number: usize| buffer.wrapping_add(number * DEPTH * width);
        let packed = buffer.wrapping_byte_add(SLAB_BYTES);
        // SAFETY: the caller's promises. A panel has `DEPTH` rows of `width`, and `packed` has `ROWS` of `ROW_STRIDE`.
        unsafe {
            for (number, js) in pieces(columns.clone(), width).enumerate() {
                // Stale values could be subnormal, and slow.
                if !is_whole(domain, [K, J], [&ks, &js]) || js.end - js.start < width as i64 {
                    panel(number).write_bytes(0, (ks.end - ks.start) as usize * width);
                }
                b.read(domain, [K, J], [&ks, &js], |k, j, value| {
                    panel(number).add(k * width + j).write(scaled(1, value))
                });
            }
            for is in pieces(rows.clone(), ROWS).filter(|is| !domain.beside(K, I, is, &ks).is_empty()) {
                if !is_whole(domain, [I, K], [&is, &ks]) || is.end - is.start < ROWS as i64 {
                    packed.write_bytes(0, ROWS * ROW_STRIDE);
                }
                a.read(domain, [I, K], [&is, &ks], |i, k, value| {
                    let value = scaled(0, value);
                    packed.add(i * ROW_STRIDE + k).write(if operands.negates { -value } else { value });
                });
                for (number, js) in pieces(columns.clone(), width).enumerate() {
                    let tile = Tile::<V, ROWS, VECTORS> {
                        operands,
                        a: packed,
                        b: panel(number).cast(),
                        is: &is,
                        js: &js,
                        ks: &ks,
                    };
                    tile.update();
                }
            }
        }
    }
}

#[inline(always)]
fn is_whole(domain: &Domain, [first, second]: [usize; 2], [xs, ys]: [&Range<i64>; 2]) -> bool {
    domain.beside_all(second, first, xs, ys) == *ys
}

/// A part of `c`, with the packed `a` and `b` for a range of `k`.
struct Tile<'a, V: Vector, const ROWS: usize, const VECTORS: usize> {
    operands: &'a Operands<V::Lane>,
    a: *const V::Lane,
    b: *const [V; VECTORS],
    is: &'a Range<i64>,
    js: &'a Range<i64>,
    ks: &'a Range<i64>,
}

/// The functions need what [`multiply`] does.
impl<V: Vector, const ROWS: usize, const VECTORS: usize> Tile<'_, V, ROWS, VECTORS> {
    /// The columns of a row that have this range of terms, or some of it.
    #[inline(always)]
    fn columns(&self, i: i64, ks: &Range<i64>) -> Range<i64> {
        let (domain, row) = (&self.operands.domain, i..i + 1);
        let ks = domain.beside(K, I, &row, ks);
        if ks.is_empty() { 0..0 } else { domain.beside(J, K, &ks, &domain.beside(J, I, &row, self.js)) }
    }

    #[inline(always)]
    unsafe fn update(&self) {
        let (domain, c, is, js) = (&self.operands.domain, &self.operands.matrices[0], self.is, self.js);
        let some = domain.beside(K, I, is, &domain.beside(K, J, js, self.ks));
        let all = domain.beside_all(K, I, is, &domain.beside_all(K, J, js, self.ks));
        if some.is_empty() || domain.beside(J, I, is, js).is_empty() {
            return;
        }
        let is_full = is.end - is.start == ROWS as i64 && js.end - js.start == (VECTORS * V::LANES) as i64;
        // SAFETY: only elements of `c` that are in the domain are accessed, and `sums` has one lane for each in the tile.
        unsafe {
            let mut sums = [[V::splat(V::Lane::default()); VECTORS]; ROWS];
            let is_direct =
                is_full && all == some && is_whole(domain, [I, J], [is, js]) && c.is_along_rows::<V::Lane>();
            let lane = |sums: *mut [[V; VECTORS]; ROWS], i: i64, j: i64| {
                sums.cast::<[V; VECTORS]>()
                    .add((i - is.start) as usize)
                    .cast::<V::Lane>()
                    .add((j - js.start) as usize)
            };
            if is_direct {
                let places: [*mut [V; VECTORS]; ROWS] =
                    core::array::from_fn(|row| c.at(is.start + row as i64, js.start));
                for place in places {
                    (0..VECTORS).for_each(|at| {
                        _mm_prefetch::<_MM_HINT_T0>(place.wrapping_add(1).cast::<V>().wrapping_add(at).cast())
                    });
                }
                return self.add_terms(places, &all);
            }
            for i in is.clone() {
                self.columns(i, &some)
                    .for_each(|j| lane(&raw mut sums, i, j).write(c.at::<V::Lane>(i, j).read_unaligned()));
            }
            // Terms that only some elements have come before and after those that all have.
            let (head, tail) = if all.is_empty() {
                (some.clone(), 0..0)
            } else {
                (some.start..all.start, all.end..some.end)
            };
            for (ragged, common) in [(head, all), (tail, 0..0)] {
                for k in ragged {
                    let mut next = sums;
                    self.add_terms(next.each_mut().map(|row| &raw mut *row), &(k..k + 1));
                    for i in is.clone() {
                        self.columns(i, &(k..k + 1))
                            .for_each(|j| lane(&raw mut sums, i, j).write(lane(&raw mut next, i, j).read()));
                    }
                }
                if !common.is_empty() {
                    self.add_terms(sums.each_mut().map(|row| &raw mut *row), &common);
                }
            }
            for i in is.clone() {
                self.columns(i, &some)
                    .for_each(|j| c.at::<V::Lane>(i, j).write_unaligned(lane(&raw mut sums, i, j).read()));
            }
        }
    }

    #[inline(always)]
    unsafe fn add_terms(&self, places: [*mut [V; VECTORS]; ROWS], ks: &Range<i64>) {
        let terms = (ks.start - self.ks.start) as usize..(ks.end - self.ks.start) as usize;
        // SAFETY: the caller's promise. A fused product is not run without FMA.
        unsafe {
            match self.operands.rounding {
                Rounding::Separate => self.sum::<false, false>(places, terms, V::Lane::default()),
                Rounding::Scaled(scale) => self.sum::<true, false>(places, terms, scale),
                Rounding::Fused => self.sum::<false, true>(places, terms, V::Lane::default()),
                Rounding::ScaledFused(scale) => self.sum::<true, true>(places, terms, scale),
            }
        }
    }

    #[inline(always)]
    unsafe fn sum<const SCALED: bool, const FUSED: bool>(
        &self,
        places: [*mut [V; VECTORS]; ROWS],
        terms: Range<usize>,
        scale: V::Lane,
    ) {
        // SAFETY: the caller's promise; the terms are among those that were packed.
        unsafe {
            let (mut sums, scale) = ([[V::splat(scale); VECTORS]; ROWS], V::splat(scale));
            for row in 0..ROWS {
                sums[row] = places[row].read_unaligned();
            }
            for k in terms {
                let b = self.b.add(k).read();
                for (row, sums) in sums.iter_mut().enumerate() {
                    let a = V::splat(self.a.add(row * ROW_STRIDE + k).read());
                    for (sum, b) in sums.iter_mut().zip(b) {
                        let (x, y) = if SCALED { (scale, a.mul(b)) } else { (a, b) };
                        *sum = if FUSED { x.fused(y, *sum) } else { sum.add(x.mul(y)) };
                    }
                }
            }
            for row in 0..ROWS {
                places[row].write_unaligned(sums[row]);
            }
        }
    }
}
