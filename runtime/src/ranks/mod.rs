//! Loops across the ranks of an MPI job. Only programs built with `--distributed` have this part.
//!
//! Rank 0 runs `main`, as the `leader`; the others never leave [`__asterix_launch`], and are `server`s. Compiled code
//! tells the leader of allocations, says what serial code needs before it runs, and describes each loop before it
//! hands it over. Without a launcher there is no leader, and all of that does nothing.
//!
//! | File | Job |
//! |---|---|
//! | `launch` | Finds the launcher, starts MPI, and ends it. |
//! | `leader`, `server` | The two ends of the protocol, whose messages are in `command`. |
//! | `task` | Runs a rank's part of a loop or a product on its threads. |
//! | `mirrors`, `contest` | A server's copies of memory, and the merging of bytes that several ranks may write. |
//! | `mpi` | The binding, messages, and the pulse by which a dead rank is noticed. |

mod command;
mod contest;
#[cfg(embedded)]
mod heap;
mod launch;
mod leader;
mod mirrors;
mod mpi;
mod server;
mod task;

use core::ffi::c_void;

use asterix_exchange::calls::{ANYWHERE, INSPECTED_SHIFT, UNEVEN, WRITES};
use asterix_exchange::{Classes, Line};

use crate::job::LastError;
use crate::{Piece, Site};
use leader::{Leader, Offer};
use task::{Matrices, Task};

/// Runs before all of the program's own code. `digest` tells builds apart. Unless the flags say that there is work
/// for other ranks, they end here.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_launch(digest: u64, flags: u64) {
    launch::launch(digest, flags);
}

/// One unless other ranks may take loops.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_alone() -> i64 {
    (!Leader::exists()).into()
}

/// # Safety
///
/// The bytes can be read and written, as far as loops do that, until [`__asterix_released`] is called with their start.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_allocated(start: u64, size: u64, classes: Classes, is_blank: u64) {
    // Other threads do not announce their writes.
    let is_blank = is_blank != 0 && Leader::is_at_hand();
    Leader::with_any_thread(|leader| {
        leader.directory.add(start..start.saturating_add(size), classes, is_blank)
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn __asterix_released(start: u64) {
    Leader::with_any_thread(|leader| leader.directory.remove(start));
}

/// Serial code is about to touch the bytes from `base + low` up to `base + high`.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_need(base: u64, low: i64, high: i64, classes: Classes, flags: u64) {
    let writes = flags & WRITES != 0;
    if flags & ANYWHERE != 0 {
        return __asterix_need_all(classes, if writes { classes } else { 0 });
    }
    Leader::with(|leader| {
        if leader.directory.is_away(classes, writes) {
            leader.claim(&(base.saturating_add_signed(low)..base.saturating_add_signed(high)), writes);
        }
    });
}

/// Serial code is about to touch any memory of these classes.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_need_all(read: Classes, written: Classes) {
    Leader::with(|leader| leader.claim_classes(read, written));
}

/// One if the loop of this number is to be described by touches, and then given to [`__asterix_spread`].
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_offer(
    number: usize,
    trips: u64,
    work: u64,
    repeats: i64,
    classes: Classes,
    flags: u64,
) -> i64 {
    let offer =
        Offer { number, work, repeats: repeats.max(1) as u64, classes, is_uneven: flags & UNEVEN != 0 };
    let reports = trips.saturating_mul(flags >> INSPECTED_SHIFT);
    Leader::with(|leader| leader.consider(offer, reports)).unwrap_or(false).into()
}

/// Each iteration `i` from `first` up to `end` may touch from `base + low + i * low_step` up to the like for `high`.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_touch(
    base: u64,
    flags: u64,
    first: i64,
    end: i64,
    low: i64,
    low_step: i64,
    high: i64,
    high_step: i64,
) {
    let bounds = [Line { at: low, step: low_step }, Line { at: high, step: high_step }];
    Leader::with(|leader| leader.footprint.report(base, flags, first..end, bounds));
}

/// Up to eight bytes that a description depends on, or zero if they are in no known allocation.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_peek(address: u64, size: u64) -> u64 {
    Leader::with(|leader| leader.peek(address, size)).unwrap_or(0)
}

/// Where this rank has what rank 0 has at the address.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_at(address: u64) -> *mut u8 {
    mirrors::at(address)
}

/// As [`crate::__asterix_pieces`], for the loop that was offered.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_spread_pieces(_: &Site, _: i64, max_pieces: i64) -> i64 {
    Leader::with(|leader| leader.pieces()).unwrap_or(1).min(max_pieces)
}

/// As [`crate::__asterix_run`], for the loop that was offered.
///
/// # Safety
///
/// As there. The context has this size and starts with a [`task::Header`], and the touches cover all that the pieces
/// reach, which they do through [`__asterix_at`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_spread(
    _: &Site,
    piece: Piece,
    context: *mut c_void,
    pieces: i64,
    context_bytes: usize,
    partial_bytes: usize,
) {
    // SAFETY: the caller's promise.
    let task = unsafe { Task::of_loop(piece, context, context_bytes, partial_bytes) };
    let last_error = LastError::default();
    last_error
        .gather(|| Leader::with(|leader| leader.spread(&task, 0..pieces, &last_error)))
        .expect("the offer was taken");
}

/// As [`crate::__asterix_product`], with pointers into the three matrices or their tables.
///
/// # Safety
///
/// As there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_spread_product(
    product: &Matrices,
    c: u64,
    a: u64,
    b: u64,
    number: usize,
    repeats: i64,
    classes: Classes,
) -> i64 {
    let (repeats, is_uneven) = (repeats.max(1) as u64, product.shape.is_uneven());
    let offer = Offer { number, work: product.kernel().work(), repeats, classes, is_uneven };
    // SAFETY: the caller's promise.
    unsafe {
        let is_done = Leader::with(|leader| leader.product(offer, product, [c, a, b]));
        if is_done == Some(true) { 1 } else { crate::__asterix_product(product.kernel()) }
    }
}

#[cfg(embedded)]
core::arch::global_asm!(
    ".hidden __asterix_launch, __asterix_alone, __asterix_allocated, __asterix_released, __asterix_need",
    ".hidden __asterix_need_all, __asterix_offer, __asterix_touch, __asterix_peek, __asterix_at",
    ".hidden __asterix_spread_pieces, __asterix_spread, __asterix_spread_product"
);
