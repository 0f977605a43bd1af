//! One piece's private copy of a stretch of memory.

use core::ops::Range;
use core::ptr::{self, with_exposed_provenance_mut};
use core::slice;

const MARKED: u8 = 0xff;
/// Marks are compared in blocks of this size, which the compiler turns into vector code.
const BLOCK: usize = 64;

/// Compiled code reads the first four fields.
#[repr(C)]
pub struct Window {
    /// The shared address for which the copy's first byte stands.
    pub origin: usize,
    pub size: usize,
    /// All marks in this range are set.
    pub covered: [usize; 2],
    pub copy: *mut u8,
    /// Scratch: a byte for each byte, set once the piece may read it. A slice: its contents before the piece.
    pub marks: *mut u8,
    pub contents: Contents,
    /// What has to be committed, and whether all of it does.
    pub changed: Range<usize>,
    pub is_dense: bool,
}

#[derive(Clone)]
pub enum Contents {
    /// Nothing until the piece writes it.
    Scratch,
    /// The same within this range. The loop writes nothing around it, so that is copied in.
    Padded(Range<usize>),
    /// The piece's own part of an array, all copied in.
    Slice,
}

impl Window {
    /// # Safety
    ///
    /// The copy and the marks are this window's alone. What is copied in can be read.
    pub unsafe fn open(&mut self) -> *mut u8 {
        let shared = with_exposed_provenance_mut::<u8>(self.origin);
        // SAFETY: the caller's promise; every range is within the size.
        unsafe {
            match self.contents.clone() {
                Contents::Scratch => self.marks.write_bytes(0, self.size),
                Contents::Padded(written) => {
                    self.marks.add(written.start).write_bytes(0, written.len());
                    for part in [0..written.start, written.end..self.size] {
                        self.marks.add(part.start).write_bytes(MARKED, part.len());
                        ptr::copy_nonoverlapping(
                            shared.add(part.start),
                            self.copy.add(part.start),
                            part.len(),
                        );
                    }
                }
                Contents::Slice if self.size == 0 => {}
                Contents::Slice => {
                    ptr::copy_nonoverlapping(shared, self.marks, self.size);
                    ptr::copy_nonoverlapping(self.marks, self.copy, self.size);
                }
            }
        }
        self.copy
    }

    /// Whether all marks from `from` up to `to` are set. It remembers the longest run that it has seen.
    ///
    /// # Safety
    ///
    /// The window is open.
    pub unsafe fn covers(&mut self, from: usize, to: usize) -> bool {
        if from > to || to > self.size {
            return false;
        }
        // SAFETY: the caller's promise.
        let marks = unsafe { slice::from_raw_parts(self.marks, self.size) };
        let [low, high] = self.covered;
        let joins =
            from <= high && (low <= from || low <= to && run(&marks[from..low], MARKED) == low - from);
        let (start, known) = if joins { (from.min(low), high) } else { (from, from) };
        let end = known + run(marks.get(known..to).unwrap_or_default(), MARKED);
        if end - start >= high - low {
            self.covered = [start, end];
        }
        end >= to
    }

    /// Finds what the piece has changed, while other pieces still run.
    ///
    /// # Safety
    ///
    /// The window is open.
    pub unsafe fn seal(&mut self) {
        let within = match self.contents.clone() {
            Contents::Scratch => 0..self.size,
            Contents::Padded(written) => written,
            Contents::Slice => return,
        };
        // SAFETY: the caller's promise.
        let marks = unsafe { slice::from_raw_parts(self.marks.add(within.start), within.len()) };
        let first = run(marks, 0);
        let unmarked =
            marks[first..].rchunks_exact(BLOCK).take_while(|block| is_all(block, 0)).count() * BLOCK;
        let last =
            marks[..marks.len() - unmarked].iter().rposition(|&mark| mark != 0).map_or(first, |at| at + 1);
        self.is_dense = run(&marks[first..last], MARKED) == last - first;
        self.changed = within.start + first..within.start + last;
    }

    /// Writes just the bytes that the piece has changed: the others may belong to another object.
    ///
    /// # Safety
    ///
    /// The window is sealed, and the piece did what the serial program would have done.
    pub unsafe fn commit(&self) {
        // SAFETY: the caller's promise.
        let [copy, marks] =
            [self.copy, self.marks].map(|start| unsafe { slice::from_raw_parts(start, self.size) });
        let shared = with_exposed_provenance_mut::<u8>(self.origin);
        if matches!(self.contents, Contents::Slice) {
            // SAFETY: the serial program writes the bytes that differ.
            return unsafe { merge(shared, copy, marks) };
        }
        let Range { start: mut at, end } = self.changed;
        while at < end {
            let count = if self.is_dense { end - at } else { run(&marks[at..end], MARKED) };
            // SAFETY: the serial program writes these bytes.
            unsafe { ptr::copy_nonoverlapping(copy[at..].as_ptr(), shared.add(at), count) };
            at += count + run(&marks[at + count..end], 0);
        }
    }
}

/// Stores the bytes of `new` that differ from `old`. Another thread of the program may own the others.
///
/// # Safety
///
/// Those bytes can be written.
unsafe fn merge(to: *mut u8, new: &[u8], old: &[u8]) {
    use core::arch::x86_64::{_mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_storeu_si128};
    for (at, (new, old)) in (0..).step_by(16).zip(new.chunks(16).zip(old.chunks(16))) {
        // SAFETY: SSE2 is part of x86-64, whole chunks have sixteen bytes, and the caller vouches for the stores.
        unsafe {
            let mut differing = if new.len() == 16 {
                let [new, old] = [new, old].map(|chunk| _mm_loadu_si128(chunk.as_ptr().cast()));
                let same = _mm_movemask_epi8(_mm_cmpeq_epi8(new, old));
                if same == 0 {
                    _mm_storeu_si128(to.add(at).cast(), new);
                    continue;
                }
                !same & 0xffff
            } else {
                (0..new.len()).fold(0, |bits, byte| bits | i32::from(new[byte] != old[byte]) << byte)
            };
            while differing != 0 {
                let byte = differing.trailing_zeros() as usize;
                to.add(at + byte).write(new[byte]);
                differing &= differing - 1;
            }
        }
    }
}

fn is_all(block: &[u8], value: u8) -> bool {
    block.iter().fold(0, |others, &mark| others | (mark ^ value)) == 0
}

/// How many of the first marks have this value.
fn run(marks: &[u8], value: u8) -> usize {
    let whole = marks.chunks_exact(BLOCK).take_while(|block| is_all(block, value)).count() * BLOCK;
    whole + marks[whole..].iter().take_while(|&&mark| mark == value).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What 300 bytes of ones hold after a piece has stored twos in these ranges, and what it then could read.
    fn committed(
        contents: Contents,
        stores: &[Range<usize>],
        reads: &[Range<usize>],
    ) -> (Vec<usize>, Vec<bool>) {
        let (mut shared, mut copy, mut marks) = ([1u8; 300], [7u8; 300], [7u8; 300]);
        let is_slice = matches!(contents, Contents::Slice);
        let mut window = Window {
            origin: shared.as_mut_ptr().expose_provenance(),
            size: 300,
            covered: [0; 2],
            copy: copy.as_mut_ptr(),
            marks: marks.as_mut_ptr(),
            contents,
            changed: 0..0,
            is_dense: false,
        };
        // SAFETY: the three arrays outlive the window, and the ranges are within them.
        let readable = unsafe {
            window.open();
            for store in stores {
                window.copy.add(store.start).write_bytes(2, store.len());
                window.marks.add(store.start).write_bytes(MARKED, if is_slice { 0 } else { store.len() });
            }
            let readable = reads.iter().map(|read| window.covers(read.start, read.end)).collect();
            window.seal();
            window.commit();
            readable
        };
        assert!(shared.iter().all(|byte| [1, 2].contains(byte)));
        ((0..300).filter(|&at| shared[at] == 2).collect(), readable)
    }

    #[test]
    fn only_what_was_written_is_read_or_committed() {
        let reads = [5..100, 3..50, 2..50, 90..101, 200..203, 3..203, 290..301];
        let (changed, readable) = committed(Contents::Scratch, &[3..100, 200..203], &reads);
        assert!(changed.into_iter().eq((3..100).chain(200..203)));
        assert_eq!(readable, [true, true, false, false, true, false, false]);
    }

    #[test]
    fn padding_is_read_but_not_committed() {
        let (changed, readable) =
            committed(Contents::Padded(10..20), &[10..12, 12..15], &[0..15, 0..16, 20..300]);
        assert!(changed.into_iter().eq(10..15));
        assert_eq!(readable, [true, false, true]);
    }

    #[test]
    fn a_slice_gives_back_its_differences() {
        let (changed, _) = committed(Contents::Slice, &[1..70, 299..300], &[]);
        assert!(changed.into_iter().eq((1..70).chain([299])));
    }
}
