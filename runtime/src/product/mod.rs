//! The matrix product `c(i, j) += a(i, k) * b(k, j)`, packed, threaded, and in the widest vectors of the processor.
//!
//! Vectors and threads divide `i` and `j` only. Each element takes its terms in the order of `k`, rounded as the
//! source rounds them, so the result is that of the loops to the last bit.

mod block;
mod choice;
mod domain;
mod lanes;
mod matrix;
#[cfg(test)]
mod tests;

use core::ffi::c_void;
use core::ops::Range;
use core::sync::atomic::AtomicI64;
use core::sync::atomic::Ordering::Relaxed;

use asterix_machine::schedule::Policy;

use crate::board::Padded;
use crate::job::Job;
use crate::order::Order;
use crate::os::{cycles, fenv::FloatState};
use crate::scratch::Block;
use crate::settings::{MAX_THREADS, Settings};
use crate::{MAX_PIECES, pool, queues, trace};
use block::{BUFFER_BYTES, COLUMN_BYTES, Operands, Rounding};
use choice::Choice;
use domain::{Domain, I, J, K};
use lanes::{Element, Width};
use matrix::Matrix;

// The flags of a product.
const SINGLE: i64 = 1;
const SUBTRACTS: i64 = 2;
const SERIAL: i64 = 4;
/// However small it is.
const ALWAYS: i64 = 8;
/// `a` or `b` overlaps `c`, and is to be read as it was before.
const IN_PLACE: i64 = 16;
/// Shifted left by the position of a scale.
const SCALED: i64 = 32;
/// Each term is added with a fused multiply-add.
const FUSED: i64 = 256;

/// Smaller products are left to the program's own loops: in each index, and in multiply-adds.
const MIN_LENGTHS: [i64; 3] = [8, 8, 4];
const MIN_TERMS: i64 = 4096;
const TERMS_PER_CYCLE: u64 = 8;
/// The cycles that a task should take at least.
const GRAIN: u64 = 25_000;
const TASKS_PER_THREAD: u64 = 6;
/// A task's rows are a multiple of this, which suits every kernel.
const ROW_GRANULE: i64 = 24;

/// What compiled code passes.
#[repr(C)]
#[derive(Clone)]
pub struct Product {
    flags: i64,
    /// Of `i`, `j` and `k`, with both ends included.
    ranges: [[i64; 2]; 3],
    /// Of `j - i`, `k - i` and `k - j`.
    differences: [[i64; 2]; 3],
    /// `c`, `a` and `b`.
    matrices: [Matrix; 3],
    /// The bits of the factors for `a`, for `b`, and for each product of the two.
    scales: [u64; 3],
}

/// Blocks of `c`, which threads take in turn.
struct Tasks<T> {
    operands: Operands<T>,
    width: Width,
    /// The rows and columns of a block, and how many blocks there are each way.
    sizes: [i64; 2],
    counts: [i64; 2],
    next: AtomicI64,
    buffers: Block,
}

impl Product {
    /// Gives `None`, having changed nothing, if the program's own loops have to do it.
    ///
    /// # Safety
    ///
    /// The elements within the domain can be accessed, and those of `c` are distinct.
    pub unsafe fn run(&self, width: Width) -> Option<()> {
        // SAFETY: the caller's promise.
        unsafe { if self.has(SINGLE) { self.run_as::<f32>(width) } else { self.run_as::<f64>(width) } }
    }

    /// Its cycles on one thread, or [`crate::ALWAYS`].
    pub fn work(&self) -> u64 {
        let terms = self
            .ranges
            .iter()
            .fold(1u64, |terms, [first, last]| terms.saturating_mul(last.abs_diff(*first) + 1));
        if self.has(ALWAYS) { crate::ALWAYS as u64 } else { terms / TERMS_PER_CYCLE }
    }

    pub fn may_run_in_parts(&self) -> bool {
        self.is_possible(widest()) && !self.has(SERIAL)
    }

    /// Runs however small it is. `None` without memory.
    ///
    /// # Safety
    ///
    /// As for [`Product::run`].
    pub unsafe fn run_part(&self) -> Option<()> {
        let is_empty = Domain::new(self.ranges, self.differences).is_none();
        // SAFETY: the caller's promise.
        is_empty
            .then_some(())
            .or_else(|| unsafe { Product { flags: self.flags | ALWAYS, ..*self }.run(widest()) })
    }

    /// Lanes outside the domain compute too, and could trap.
    fn is_possible(&self, width: Width) -> bool {
        !FloatState::current().has_traps() && (!self.has(FUSED) || width != Width::Sse)
    }

    fn has(&self, flag: i64) -> bool {
        self.flags & flag != 0
    }

    unsafe fn run_as<T: Element>(&self, width: Width) -> Option<()> {
        let mut operands = self.operands::<T>()?;
        let lengths = [I, J, K].map(|index| operands.domain.length(index));
        let terms = lengths.iter().fold(1i64, |product, &length| product.saturating_mul(length));
        let is_large =
            terms >= MIN_TERMS && lengths.iter().zip(MIN_LENGTHS).all(|(&length, least)| length >= least);
        ((is_large || self.has(ALWAYS)) && self.is_possible(width)).then_some(())?;
        // SAFETY: the caller's promise.
        let _copies = if self.has(IN_PLACE) { Some(unsafe { operands.copy_factors() }?) } else { None };

        let settings = Settings::get();
        let threads = settings.team(self.has(ALWAYS));
        let cycles = terms as u64 / TERMS_PER_CYCLE;
        let wanted = match () {
            _ if self.has(SERIAL) || settings.threads == 1 || pool::is_taken() => 1,
            _ if self.has(ALWAYS) => u64::MAX,
            _ => cycles.saturating_sub(2 * pool::rousing_cost(settings)) / GRAIN,
        };
        let wanted = wanted.clamp(1, TASKS_PER_THREAD * u64::from(threads)) as i64;
        let (sizes, counts) = cut(lengths[0], lengths[1], COLUMN_BYTES / size_of::<T>() as i64, wanted);
        let workers = wanted.min(counts[0] * counts[1]).min(threads.into()) as u32;
        let buffers = Block::borrow(workers as usize * BUFFER_BYTES)?;
        let tasks = Tasks { operands, width, sizes, counts, next: 0.into(), buffers };
        if let Some(policy) = settings.policy.filter(|_| !self.has(SERIAL)) {
            tasks.deal(policy, self.has(FUSED), Settings { cores: settings.cores.min(workers), ..settings });
            return Some(());
        }
        let context = core::ptr::from_ref(&tasks).cast_mut().cast();
        // SAFETY: the tasks outlive the job, their blocks are disjoint, and each piece has its own buffer.
        let job = unsafe { Job::new(work::<T>, context, workers, Order::Ascending) };
        if workers == 1 {
            job.run_alone(0..1);
        } else {
            pool::share(job, 0..workers, settings);
        };
        Some(())
    }

    /// With `j` along the rows of `c`, if either index is.
    fn operands<T: Element>(&self) -> Option<Operands<T>> {
        let scale = |at: usize| self.has(SCALED << at).then(|| T::from_bits(self.scales[at]));
        let mut operands = Operands {
            domain: Domain::new(self.ranges, self.differences)?,
            matrices: self.matrices,
            scales: [scale(0), scale(1)],
            negates: self.has(SUBTRACTS),
            rounding: match scale(2) {
                Some(scale) if self.has(FUSED) => Rounding::ScaledFused(scale),
                Some(scale) => Rounding::Scaled(scale),
                None if self.has(FUSED) => Rounding::Fused,
                None => Rounding::Separate,
            },
        };
        let [c, a, b] = self.matrices.map(Matrix::transposed);
        if c.is_along_rows::<T>() && !self.matrices[0].is_along_rows::<T>() {
            (operands.domain, operands.matrices) = (operands.domain.transposed(), [c, b, a]);
            operands.scales.reverse();
        }
        Some(operands)
    }
}

/// The sizes and counts of about `wanted` blocks. Tall ones pack `b` least often.
fn cut(rows: i64, columns: i64, most_columns: i64, wanted: i64) -> ([i64; 2], [i64; 2]) {
    let parts = |length: i64, size: i64| (length + size - 1) / size;
    let granule = most_columns / block::PANELS;
    let width = parts(parts(columns, parts(columns, most_columns)), granule) * granule;
    let height = parts(parts(rows, parts(wanted, parts(columns, width))), ROW_GRANULE) * ROW_GRANULE;
    ([height, width], [parts(rows, height), parts(columns, width)])
}

unsafe extern "C" fn work<T: Element>(tasks: *mut c_void, worker: i64) {
    // SAFETY: `run_as` passes its tasks.
    let tasks = unsafe { &*tasks.cast::<Tasks<T>>() };
    let taken = core::iter::repeat_with(|| tasks.next.fetch_add(1, Relaxed));
    for [rows, columns] in taken.take_while(|&task| task < tasks.count()).map(|task| tasks.block(task)) {
        // SAFETY: each block is taken once, and each piece has a number of its own.
        unsafe { tasks.multiply(tasks.width, worker as usize, rows, columns) };
    }
}

impl<T: Element> Tasks<T> {
    fn count(&self) -> i64 {
        self.counts[0] * self.counts[1]
    }

    /// The rows and columns of a task.
    fn block(&self, task: i64) -> [Range<i64>; 2] {
        [(I, 0, task % self.counts[0]), (J, 1, task / self.counts[0])].map(|(index, at, number)| {
            let whole = self.operands.domain.range(index);
            whole.start + number * self.sizes[at]..whole.end.min(whole.start + (number + 1) * self.sizes[at])
        })
    }

    /// # Safety
    ///
    /// The processor has the width. This part of a block, and the buffer of this number, are this thread's alone.
    unsafe fn multiply(&self, width: Width, buffer: usize, rows: Range<i64>, columns: Range<i64>) {
        let buffer = self.buffers.start().wrapping_add(buffer * BUFFER_BYTES).cast();
        // SAFETY: the caller's promise, and that to `Product::run`.
        trace::within(trace::PRODUCT, || unsafe {
            T::multiply(width, &self.operands, rows, columns, buffer)
        });
    }

    /// Has a policy choose the thread and the width for each task. There is a buffer for each core of the settings.
    fn deal(&self, policy: Policy, is_fused: bool, settings: Settings) {
        // SAFETY: they are made of atomic numbers.
        static CHOICES: [Padded<Choice>; MAX_THREADS] = unsafe { core::mem::zeroed() };
        let (widths, pieces) =
            (&Width::ALL[usize::from(is_fused)..self.width as usize], self.count().min(MAX_PIECES));
        let run = |queue: u32, piece: u32| {
            for [rows, columns] in
                (piece.into()..self.count()).step_by(pieces as usize).map(|task| self.block(task))
            {
                CHOICES[pool::own_number()].0.run(policy, widths, rows, |width, rows| {
                    let terms = (rows.end - rows.start)
                        * (columns.end - columns.start)
                        * self.operands.domain.length(K);
                    let start = cycles();
                    // SAFETY: no width exceeds the product's. Each task is in one piece, and each queue has a buffer.
                    unsafe { self.multiply(width, queue as usize, rows, columns.clone()) };
                    (cycles().saturating_sub(start).saturating_mul(1024) / terms as u64)
                        .clamp(1, u32::MAX.into()) as u32
                });
            }
        };
        if settings.cores == 1 {
            return (0..pieces as u32).for_each(|piece| run(0, piece));
        }
        // SAFETY: as above.
        unsafe { queues::run(pieces as u32, &queues::Profile::default(), policy, settings, &run) };
    }
}

/// The widest vectors that the processor and the kernel support.
pub fn widest() -> Width {
    Width::detect()
}
