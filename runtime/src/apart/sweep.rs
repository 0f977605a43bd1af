//! The inspection of many single ranges, such as one for each iteration of a loop.

use super::Span;
use crate::scratch::Block;

/// The spans have no rows.
pub fn are_apart(spans: &[Span]) -> Option<bool> {
    let block = Block::borrow(spans.len().checked_mul(size_of::<[usize; 3]>())?)?;
    // SAFETY: the block has this size, and mapped memory is never uninitialized.
    let ranges = unsafe { core::slice::from_raw_parts_mut(block.start().cast::<[usize; 3]>(), spans.len()) };
    for (range, span) in ranges.iter_mut().zip(spans) {
        let at = |offset: isize| span.base.addr().checked_add_signed(offset);
        *range = [at(span.start)?, at(span.end)?, span.is_written];
    }
    ranges.sort_unstable_by_key(|range| range[0]);
    let (mut touched, mut written) = (0, 0);
    Some(ranges.iter().all(|&[start, end, is_written]| {
        let is_free = start >= if is_written != 0 { touched } else { written };
        touched = touched.max(end);
        written = written.max(if is_written != 0 { end } else { 0 });
        is_free
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apart(ranges: &[(usize, isize, bool)]) -> bool {
        let span = |&(start, length, is_written): &(usize, isize, bool)| Span {
            base: core::ptr::without_provenance(start),
            rows: 0,
            start: 0,
            end: length,
            is_written: is_written.into(),
        };
        are_apart(&Vec::from_iter(ranges.iter().map(span))).unwrap()
    }

    #[test]
    fn only_reads_may_overlap() {
        assert!(apart(&[(150, 8, true), (100, 50, false), (110, 8, false), (92, 8, true)]));
        assert!(!apart(&[(149, 8, true), (100, 50, false), (110, 8, false)]));
        assert!(!apart(&[(100, 8, false), (93, 8, true)]));
        assert!(!apart(&[(100, 8, true), (200, 8, true), (100, 8, true)]));
    }
}
