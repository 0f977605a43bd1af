//! The inspection of row pointers: whether what a nest writes is apart from all else that it touches.

mod copies;
mod sweep;

use crate::scratch::Block;

/// More spans than this are not compared in pairs.
const MAX_PAIRED: usize = 32;

/// The bytes from `start` up to `end`, counted from `base`, or else from each of the `rows` pointers there.
#[repr(C)]
pub struct Span {
    base: *const usize,
    rows: usize,
    start: isize,
    end: isize,
    is_written: usize,
}

/// # Safety
///
/// The rows of each span can be read.
pub unsafe fn are_apart(spans: &[Span]) -> Option<bool> {
    if spans.len() > MAX_PAIRED && spans.iter().all(|span| span.rows == 0) {
        return sweep::are_apart(spans);
    }
    let count = spans.iter().try_fold(0usize, |sum, span| sum.checked_add(span.rows.max(1)))?;
    let block = Block::borrow(count.checked_mul(size_of::<usize>())?)?;
    // SAFETY: the block has this size, and mapped memory is never uninitialized.
    let starts = unsafe { core::slice::from_raw_parts_mut(block.start().cast::<usize>(), count) };
    let mut rest = &mut *starts;
    for span in spans {
        let own;
        (own, rest) = rest.split_at_mut_checked(span.rows.max(1))?;
        for (row, start) in own.iter_mut().enumerate() {
            let pointer = if span.rows == 0 {
                span.base.addr()
            } else {
                // SAFETY: the caller's promise.
                unsafe { span.base.add(row).read_unaligned() }
            };
            *start = pointer
                .checked_add_signed(span.start)
                .filter(|_| pointer.checked_add_signed(span.end).is_some())?;
        }
        own.sort_unstable();
    }
    let lists = || {
        spans.iter().scan(&*starts, |rest, span| {
            let own = rest.split_off(..span.rows.max(1))?;
            Some((own, span.end.abs_diff(span.start), span.is_written != 0))
        })
    };
    Some(lists().enumerate().all(|(at, (own, length, is_written))| {
        let rows_meet = is_written && own.windows(2).any(|pair| pair[1] - pair[0] < length);
        let meets = |(others, their_length, they_write)| {
            (is_written || they_write) && meet((own, length), (others, their_length))
        };
        !rows_meet && !lists().take(at).any(meets)
    }))
}

/// Whether two sorted lists of ranges, each of one length, share a byte.
fn meet((mut a, a_length): (&[usize], usize), (mut b, b_length): (&[usize], usize)) -> bool {
    while let ([x, later_a @ ..], [y, later_b @ ..]) = (a, b) {
        if x + a_length <= *y {
            a = later_a;
        } else if y + b_length <= *x {
            b = later_b;
        } else {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apart(rows: &[usize], is_written: bool, plain: usize, plain_is_written: bool) -> bool {
        let table =
            Span { base: rows.as_ptr(), rows: rows.len(), start: 8, end: 24, is_written: is_written.into() };
        let base = core::ptr::without_provenance(plain);
        // SAFETY: only the table is read.
        unsafe {
            are_apart(&[table, Span { base, rows: 0, start: 0, end: 8, is_written: plain_is_written.into() }])
        }
        .unwrap()
    }

    #[test]
    fn written_rows_may_touch_but_not_overlap() {
        assert!(apart(&[132, 100, 116], true, 100, false));
        assert!(!apart(&[131, 100, 116], true, 100, false));
        assert!(!apart(&[100, 200, 100], true, 900, false));
        assert!(apart(&[100, 200, 100], false, 900, true));
    }

    #[test]
    fn another_array_may_lie_between_the_rows() {
        assert!(apart(&[200, 100], false, 124, true));
        assert!(!apart(&[200, 100], false, 123, true));
        assert!(!apart(&[200, 100], true, 201, false));
        assert!(apart(&[200, 100], false, 201, false));
    }
}
