//! A loop or a product as ranks share it, and the running of one rank's stripes on its threads.

use alloc::vec::Vec;
use core::ffi::c_void;
use core::ops::Range;

use asterix_exchange::Product;

use super::mirrors;
use crate::job::{Job, LastError};
use crate::order::Order;
use crate::{MAX_PIECES, Piece, Site, product, trace};

/// The first words of a loop's context. Piece `n` starts after `n * share + (n * fraction >> 32)` granules.
#[repr(C)]
pub struct Header {
    start: i64,
    end: i64,
    share: u64,
    fraction: u64,
    /// Room for each piece's partial results.
    partials: *mut u8,
    granule: u64,
}

/// What compiled code passes for a product.
#[repr(C)]
#[derive(Clone)]
pub struct Matrices {
    pub shape: Product,
    scales: [u64; 3],
}

const PRODUCT_WORDS: usize = size_of::<Matrices>() / 8;
const _: () = assert!(size_of::<Matrices>() == size_of::<product::Product>());

/// Its parts are the pieces of a loop, or the rows of a product.
pub struct Task {
    /// Where a loop's proxy is from the runtime, which is the same on all ranks; zero for a product.
    code: u64,
    /// Of each piece's results.
    pub partial_bytes: usize,
    /// A loop's context; or the matrices, and a pointer into each.
    words: Vec<u64>,
}

struct Pieces<'t> {
    proxy: Piece,
    context: *mut c_void,
    indices: &'t [i64],
    last_error: &'t LastError,
}

fn anchor() -> u64 {
    (anchor as *const ()).expose_provenance() as u64
}

impl Task {
    /// # Safety
    ///
    /// As for [`super::__asterix_spread`].
    pub unsafe fn of_loop(
        proxy: Piece,
        context: *mut c_void,
        context_bytes: usize,
        partial_bytes: usize,
    ) -> Task {
        // SAFETY: the caller's promise.
        let words = unsafe { core::slice::from_raw_parts(context.cast::<u64>(), context_bytes / 8) }.to_vec();
        Task { code: (proxy as usize as u64).wrapping_sub(anchor()), partial_bytes, words }
    }

    /// # Safety
    ///
    /// As for [`super::__asterix_spread_product`].
    pub unsafe fn of_product(matrices: &Matrices, bases: [u64; 3]) -> Task {
        // SAFETY: the matrices are made of words.
        let words = unsafe { &*core::ptr::from_ref(matrices).cast::<[u64; PRODUCT_WORDS]>() };
        Task { code: 0, partial_bytes: 0, words: [&words[..], &bases].concat() }
    }

    pub fn write(&self, words: &mut Vec<u64>) {
        words.extend([self.code, self.partial_bytes as u64].iter().chain(&self.words));
    }

    /// # Safety
    ///
    /// The same program has written these words on rank 0.
    pub unsafe fn read(words: &[u64]) -> Option<Task> {
        let (&[code, partial_bytes], words) = words.split_first_chunk()?;
        Some(Task { code, partial_bytes: partial_bytes as usize, words: words.to_vec() })
    }

    fn header(&self) -> Option<&Header> {
        // SAFETY: promised to `of_loop`.
        (self.code != 0).then(|| unsafe { &*self.words.as_ptr().cast() })
    }

    pub fn iterations(&self, parts: &Range<i64>) -> Range<i64> {
        let Some(&Header { start, end, share, fraction, granule, .. }) = self.header() else {
            return parts.clone();
        };
        let first = |piece: i64| {
            let granules = piece as u64 * share + ((piece as u64 * fraction) >> 32);
            start.saturating_add_unsigned(granules.saturating_mul(granule)).min(end)
        };
        first(parts.start)..first(parts.end)
    }

    /// Has the pieces leave their results here.
    pub fn set_partials(&mut self, room: *mut u8) {
        if self.code != 0 {
            self.words[core::mem::offset_of!(Header, partials) / 8] = room.expose_provenance() as u64;
        }
    }

    /// # Safety
    ///
    /// There is room for these parts' results, which no piece is writing.
    pub unsafe fn partials<'r>(&self, parts: &Range<i64>) -> &'r mut [u8] {
        let Some(header) = self.header().filter(|_| self.partial_bytes > 0) else { return &mut [] };
        let [skipped, length] =
            [parts.start, parts.end - parts.start].map(|count| count as usize * self.partial_bytes);
        // SAFETY: the caller's promise.
        unsafe { core::slice::from_raw_parts_mut(header.partials.add(skipped), length) }
    }

    /// `None` without memory.
    ///
    /// # Safety
    ///
    /// This rank has all that the parts touch, and they run nowhere else.
    pub unsafe fn run(&self, stripes: &[Range<i64>], last_error: &LastError) -> Option<()> {
        if self.code == 0 {
            // SAFETY: the caller's promise.
            return unsafe { self.multiply(stripes) };
        }
        let address = core::ptr::with_exposed_provenance::<()>(self.code.wrapping_add(anchor()) as usize);
        // SAFETY: this is how the code was derived from the proxy.
        let proxy = unsafe { core::mem::transmute::<*const (), Piece>(address) };
        for indices in Vec::from_iter(stripes.iter().cloned().flatten()).chunks(MAX_PIECES as usize) {
            let mut pieces =
                Pieces { proxy, context: self.words.as_ptr().cast_mut().cast(), indices, last_error };
            // SAFETY: the pieces outlive the job, and the rest is the caller's promise.
            let job = unsafe {
                Job::new(run_piece, (&raw mut pieces).cast(), indices.len() as u32, Order::Ascending)
            };
            crate::schedule(&Site::default(), job);
        }
        Some(())
    }

    unsafe fn multiply(&self, stripes: &[Range<i64>]) -> Option<()> {
        // SAFETY: `of_product` has put the matrices first.
        let mut matrices = unsafe { &*self.words.as_ptr().cast::<Matrices>() }.clone();
        let shared = matrices.shape.shared_index();
        let mut tables = Vec::new();
        for (matrix, &base) in self.words[PRODUCT_WORDS..].iter().enumerate() {
            let shift = (mirrors::at(base) as i64).wrapping_sub(base as i64);
            let Some((index, step)) = matrices.shape.row_index(matrix) else {
                let start = &mut matrices.shape.layouts[matrix].start;
                *start = start.wrapping_add(shift);
                continue;
            };
            // The kernel follows the pointers to the rows, so it gets a table of this rank's.
            let (all, layout) = (matrices.shape.range(index), &mut matrices.shape.layouts[matrix]);
            let mut rows = alloc::vec![core::ptr::null_mut(); (all.end - all.start) as usize];
            for value in
                if index == shared { stripes } else { core::slice::from_ref(&all) }.iter().cloned().flatten()
            {
                let entry = layout.table.wrapping_add(shift).wrapping_add(value.wrapping_mul(step));
                // SAFETY: the entry is in the footprint of these stripes.
                let row =
                    unsafe { core::ptr::with_exposed_provenance::<u64>(entry as usize).read_unaligned() };
                rows[(value - all.start) as usize] = mirrors::at(row);
            }
            layout.table = (rows.as_ptr().expose_provenance() as i64).wrapping_sub(all.start.wrapping_mul(8));
            layout.table_steps = layout.table_steps.map(|step| if step == 0 { 0 } else { 8 });
            tables.push(rows);
        }
        stripes.iter().try_for_each(|rows| {
            matrices.shape.ranges[shared] = [rows.start, rows.end - 1];
            // SAFETY: the caller's promise.
            unsafe { matrices.kernel().run_part() }
        })
    }
}

impl Matrices {
    pub fn kernel(&self) -> &product::Product {
        // SAFETY: both types describe the same words.
        unsafe { &*core::ptr::from_ref(self).cast() }
    }
}

unsafe extern "C" fn run_piece(pieces: *mut c_void, position: i64) {
    // SAFETY: `Task::run` passes its pieces.
    let &Pieces { proxy, context, indices, last_error } = unsafe { &*pieces.cast::<Pieces>() };
    let index = indices[position as usize];
    // SAFETY: promised to `Task::run`.
    trace::within(proxy as usize, || last_error.watch(index as u32, || unsafe { proxy(context, index) }));
}
