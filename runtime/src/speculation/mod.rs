//! Speculative loops: pieces run on private copies of memory, and are committed in order.
//!
//! A loop proceeds in [rounds](round). Its pieces write no memory that another reads, and are run as an ordinary
//! parallel loop, so there is no protocol here: all else happens on the caller's thread. `pace` decides what each round
//! tries, and `window` is one private copy.

mod pace;
mod round;
mod window;

use pace::Site;
use round::Round;
pub use round::release;
use window::Window;

/// One if a loop of this many iterations may be worth a round.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_worth(site: &Site, trips: u64) -> i64 {
    site.is_worth_a_look(trips).into()
}

/// Plans the iterations from `next` on. Gives the number of pieces, or zero if the next ones are to run as written.
///
/// # Safety
///
/// `round` describes the loop, and was given to no call before or only to those of this run of the loop.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_round(round: *mut Round, site: &Site, next: i64, end: i64) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { Round::begin(round, site, next, end) }
}

/// The memory in which the iterations of a round leave values for their ordered parts.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_records(round: &Round) -> *mut u8 {
    round.records()
}

/// Starts a piece, and gives how many turns its inner loops may take.
///
/// # Safety
///
/// Here and below, the round has this piece and this buffer, and one thread at a time works on a piece.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_enter(round: &Round, piece: usize) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { round.enter(piece) }
}

#[unsafe(no_mangle)]
pub extern "C" fn __asterix_window(round: &Round, piece: usize, buffer: usize) -> *mut Window {
    round.window(piece, buffer)
}

/// Prepares the window of a buffer, and gives its private copy. The compiler passes the buffer for its own analysis.
///
/// # Safety
///
/// [`__asterix_window`] gave the window.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_copy(window: &mut Window, _buffer: *const u8) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe { window.open() }
}

#[unsafe(no_mangle)]
pub extern "C" fn __asterix_marks(window: &Window) -> *mut u8 {
    window.marks
}

/// One if the piece may read these bytes of the window.
///
/// # Safety
///
/// The window is open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_covers(
    window: &mut Window,
    _marks: *const u8,
    from: usize,
    to: usize,
) -> i64 {
    // SAFETY: the caller's promise.
    unsafe { window.covers(from, to) }.into()
}

/// The size of a string with its zero, or else more than is left of the memory that it is in.
///
/// # Safety
///
/// The string is `offset` into `size` bytes that can be read, if the offset is less than that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_text(text: *const u8, offset: usize, size: usize) -> usize {
    let room = size.saturating_sub(offset);
    // SAFETY: the caller's promise.
    (0..room).find(|&at| unsafe { text.add(at).read() } == 0).unwrap_or(room) + 1
}

/// # Safety
///
/// The window is open, and the piece has made its last access to it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_seal(window: &mut Window, _copy: *const u8, _marks: *const u8) {
    // SAFETY: the caller's promise.
    unsafe { window.seal() }
}

/// Ends a piece. `ending` is a [`pace::Ending`]; `detail` names a buffer or a view, and `address` what was wanted.
///
/// # Safety
///
/// As for [`__asterix_enter`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_leave(
    round: &Round,
    piece: usize,
    ending: u64,
    detail: usize,
    address: usize,
) {
    // SAFETY: the caller's promise.
    unsafe { round.leave(piece, ending, detail, address) }
}

/// How many pieces, from the first on, are to be committed.
///
/// # Safety
///
/// All pieces have ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_kept(round: &Round) -> usize {
    // SAFETY: the caller's promise.
    unsafe { round.kept() }
}

/// # Safety
///
/// The piece is kept, and those before it are committed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_commit(round: &Round, piece: usize, buffer: usize, _shared: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe { (*round.window(piece, buffer)).commit() }
}

#[cfg(embedded)]
core::arch::global_asm!(
    ".hidden __asterix_worth, __asterix_round, __asterix_records, __asterix_enter, __asterix_window",
    ".hidden __asterix_copy, __asterix_marks, __asterix_covers, __asterix_seal, __asterix_leave",
    ".hidden __asterix_kept, __asterix_commit, __asterix_text"
);
