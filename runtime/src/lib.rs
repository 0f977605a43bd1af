//! The runtime that is linked into built programs: Concerto, in the papers.
//!
//! Compiled code asks [`__asterix_pieces`] how finely to cut a loop, and hands the pieces to [`__asterix_run`].
//! `site` decides whether sharing pays, `board` is the protocol between caller and workers, and `pool` keeps
//! the threads, which `placement` lays on the machine. `queues` has the schedulers that assign pieces in advance, and
//! `trace` records what ran where.
//!
//! With `--cfg=distributed` it has `ranks` too, which alone may allocate.
//!
//! Restructured nests also use `tiles`, the matrix `product`, `scratch` memory, and `apart` to inspect row pointers.
//!
//! The program must not notice any of it. So the runtime never calls `malloc`, does no floating-point arithmetic
//! but the program's own, leaves `errno` alone, and starts no thread before the first loop.

#![cfg_attr(not(test), no_std)]
#![cfg_attr(all(embedded, not(distributed)), allow(dead_code, reason = "some of it is only for `ranks`"))]

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
compile_error!("Asterix builds programs for x86-64 Linux only");

#[cfg(any(distributed, not(embedded)))]
extern crate alloc;

mod apart;
mod board;
mod job;
mod ledger;
mod order;
mod os;
mod placement;
mod pool;
mod product;
mod queues;
#[cfg(any(distributed, not(embedded)))]
mod ranks;
mod scratch;
mod settings;
mod site;
mod speculation;
mod stream;
mod tasks;
mod tiles;
mod trace;

use core::ffi::c_void;

use job::Job;
pub use job::Piece;
use order::Order;
use os::{cycles, fenv::FloatState};
use settings::Settings;
pub use site::Site;

/// The most pieces that a loop is cut into.
pub const MAX_PIECES: i64 = 1024;

/// The `work` of `--parallel always`: cut finely and share, however small the loop is.
pub const ALWAYS: i64 = i64::MAX;

/// How many pieces, from 1 to `max_pieces`, to cut a loop into that the compiler prices at `work` cycles.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_pieces(site: &Site, work: i64, max_pieces: i64) -> i64 {
    let settings = Settings::get();
    let limit = max_pieces.clamp(1, MAX_PIECES);
    if work == ALWAYS || settings.shuffle_seed.is_some() {
        return limit;
    }
    if limit == 1 || settings.threads == 1 || pool::is_taken() {
        return 1;
    }
    site.cut(work.max(1) as u64, limit as u32, settings.team(false), pool::rousing_cost(settings)).into()
}

/// Calls `piece(context, index)` once for each index below `pieces`, and returns when all calls have.
/// `errno` and the floating-point flags end as if the calls were made here, in order.
///
/// # Safety
///
/// Those calls must be safe in any order, on any threads, at once. There are at most [`MAX_PIECES`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_run(site: &Site, piece: Piece, context: *mut c_void, pieces: i64) {
    if pieces == 1 {
        // SAFETY: the caller's promise.
        return unsafe { piece(context, 0) };
    }
    let count = pieces.max(0) as u32;
    // SAFETY: the caller's promise.
    schedule(site, unsafe { Job::new(piece, context, count, Order::Ascending) }.traced());
}

/// Runs a job of at most [`MAX_PIECES`] as the chosen scheduler has it.
fn schedule(site: &Site, job: Job) {
    let (settings, count) = (Settings::get(), job.count());
    let job =
        job.in_order(settings.shuffle_seed.map_or(Order::Ascending, |seed| Order::shuffled(seed, count)));
    if FloatState::current().has_traps() {
        // A trap has to reach the program's handler, from the first iteration that raises it.
        job.in_order(Order::Ascending).run_alone(0..count);
    } else if settings.threads == 1 {
        job.run_alone(0..count);
    } else if let Some(policy) = settings.policy.filter(|_| count > 0 && !site.is_on_trial()) {
        // SAFETY: a job's pieces may run on any threads at once.
        let deal =
            || unsafe { queues::run(count, &site.profile, policy, settings, &|_, piece| job.run(piece)) };
        site.record(job.as_caller(deal), count, count);
    } else {
        run_measured(site, job, settings);
    }
}

/// Shares the job, or what is left of it once a trial has shown that it is large, and tells the site its cost.
fn run_measured(site: &Site, job: Job, settings: Settings) {
    let count = job.count();
    let mut next = 0;
    if site.is_on_trial() {
        let (start, rousing_cost) = (cycles(), pool::rousing_cost(settings));
        let mut spent = 0;
        while next < count && !site::rest_is_worth_sharing(spent, next, count, rousing_cost) {
            job.run_alone(next..next + 1);
            next += 1;
            spent = cycles().saturating_sub(start);
        }
        site.record(spent, next, count);
    }
    if next < count
        && let Some(own) = pool::share(job, next..count, settings)
    {
        site.record(own.cycles, own.pieces, count);
    }
}

/// The size of a tiling's tiles in one dimension, which has `length` values.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_tile_size(
    tiling: usize,
    dimension: usize,
    proposed: u64,
    flags: i64,
    length: u64,
) -> u64 {
    tiles::size(tiling, dimension, proposed, flags, length.max(1))
}

/// Calls `tile(context, row, column)` for each tile of a grid, after those that are in no later row and column.
///
/// # Safety
///
/// Those calls must be safe in any such order, on any threads. The grid is not empty, and has at most 64 rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_tiles(tile: tiles::Tile, context: *mut c_void, rows: u64, columns: u64) {
    // SAFETY: the caller's promise.
    unsafe { tiles::run(tile, context, rows as u32, columns) }
}

/// Runs a matrix product and gives one, or gives zero and leaves it to the program's own loops.
///
/// # Safety
///
/// The elements within the product's domain can be accessed, and those that it writes are distinct.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_product(product: &product::Product) -> i64 {
    // SAFETY: the caller's promise, and the processor has these vectors.
    unsafe { product.run(product::widest()) }.is_some().into()
}

/// One if no written span overlaps another, nor itself in another row. Zero if one does, or in doubt.
///
/// # Safety
///
/// There are `count` spans, and their rows can be read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_apart(spans: *const apart::Span, count: usize) -> i64 {
    // SAFETY: the caller's promise.
    unsafe { apart::are_apart(core::slice::from_raw_parts(spans, count)) }.unwrap_or(false).into()
}

/// Temporary memory, or null.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_borrow(bytes: usize) -> *mut u8 {
    scratch::Block::borrow(bytes)
        .map_or(core::ptr::null_mut(), |block| core::mem::ManuallyDrop::new(block).start())
}

/// # Safety
///
/// [`__asterix_borrow`] gave this address, and it is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_return(start: *mut u8) {
    // SAFETY: the caller's promise.
    drop(unsafe { scratch::Block::from_start(start) });
}

/// Asks for huge pages under an array of the program.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_prefer_huge(start: usize, bytes: usize) {
    // Up to where glibc's block ends: advice for a part would split the mapping, which `realloc` could then not move.
    os::pages::prefer_huge(start, (bytes.wrapping_add(23) & !15).wrapping_sub(8));
}

// Each executable and shared library keeps its own runtime to itself.
#[cfg(embedded)]
core::arch::global_asm!(
    ".hidden __asterix_pieces, __asterix_run, __asterix_tile_size, __asterix_tiles",
    ".hidden __asterix_apart, __asterix_borrow, __asterix_return, __asterix_product, __asterix_prefer_huge"
);

#[cfg(embedded)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    os::warn(b"asterix: internal error in the runtime\n");
    os::libc::abort()
}
