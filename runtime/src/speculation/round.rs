//! One round of a speculative loop: its pieces, and the layout of their memory.

use core::ffi::c_int;
use core::mem::ManuallyDrop;
use core::ops::Range;
use core::ptr::{self, NonNull};
use core::slice;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{AcqRel, Relaxed};

use super::pace::{Ending, Site, Step};
use super::window::{Contents, Window};
use crate::order::Order;
use crate::os::mappings::{Mappings, TEXT_BYTES};
use crate::os::{Errno, cycles};
use crate::placement::CONGESTION;
use crate::pool;
use crate::scratch::Block;
use crate::settings::Settings;

// The flags of a round.
/// `--parallel always`.
const ALWAYS: u64 = 1;
/// The ordered part of an iteration uses a buffer, so each iteration is committed by itself.
const ONE_BY_ONE: u64 = 2;
const WATCHES_ERRNO: u64 = 4;

/// A window has this size at least, or a byte for every so many cycles of an iteration, until it proves too small.
const FIRST_WINDOW: usize = 32 << 10;
const CYCLES_PER_BYTE: u64 = 16;
const MAX_WINDOW: usize = 256 << 20;
const MAX_ARENA: usize = 2 << 30;
/// For one piece: its slices and records.
const MAX_STREAMED: usize = 512 << 10;
/// With at most so much scratch memory, a thread gets several pieces, to even out their times.
const SMALL_SCRATCH: usize = 128 << 10;
const PIECES_PER_THREAD: u64 = 4;
const LINE: usize = 64;
const ERRNO_UNSET: c_int = c_int::MIN;

/// The memory of the last round, for the next.
static PARKED: AtomicPtr<u8> = AtomicPtr::new(ptr::null_mut());

/// Sixteen words on the program's stack, with the buffers, the fences and the views after them. Compiled code
/// fills the first five, zeroes the others, and reads `length`.
#[repr(C)]
pub struct Round {
    flags: u64,
    record_bytes: usize,
    buffers: usize,
    fences: usize,
    views: usize,
    /// The iterations of each piece, or those to run as written.
    length: u64,
    pieces: usize,
    started: u64,
    fuel: u64,
    arena: *mut u8,
    records: *mut u8,
    unused: [u64; 5],
}

/// Memory that the loop writes. Iteration `i` has `stride` bytes at `origin + i * stride`; scratch has no stride.
#[repr(C)]
struct Buffer {
    origin: usize,
    stride: isize,
    /// Zero if it is not known.
    size: usize,
    /// Nonzero for a local or a variable, all of which can be read.
    is_variable: u64,
    /// The offsets between which the loop writes.
    written: [isize; 2],
}

/// Addresses that the pieces use in place, and that no window may include.
type Fence = [usize; 2];

/// Memory that a piece may read, whatever it has computed.
#[repr(C)]
struct View {
    hint: usize,
    start: usize,
    size: usize,
}

#[repr(align(64))]
struct Piece {
    ending: Ending,
    detail: usize,
    address: usize,
    errno: c_int,
}

struct Lists<'r> {
    buffers: &'r [Buffer],
    fences: &'r [Fence],
    views: &'r mut [View],
}

impl Round {
    /// Accounts for the step before, and plans the next.
    ///
    /// # Safety
    ///
    /// As for [`super::__asterix_round`].
    pub unsafe fn begin(round: *mut Round, site: &Site, next: i64, end: i64) -> u64 {
        // SAFETY: the caller's promise; the lists follow each other.
        let (round, mut lists) = unsafe {
            let buffers = slice::from_raw_parts(round.add(1).cast::<Buffer>(), (*round).buffers);
            let fences = slice::from_raw_parts(buffers.as_ptr_range().end.cast::<Fence>(), (*round).fences);
            let skipped = size_of::<Round>() + size_of_val(buffers) + size_of_val(fences);
            let views = slice::from_raw_parts_mut(round.byte_add(skipped).cast::<View>(), (*round).views);
            (&mut *round, Lists { buffers, fences, views })
        };
        let (settings, left) = (Settings::get(), end.wrapping_sub(next) as u64);
        let last = if round.pieces == 0 { round.length } else { 0 };
        // SAFETY: the pieces of the step before have ended.
        let stumbled = unsafe { round.account(site, &lists, left) };
        let is_forced = round.flags & ALWAYS != 0 || settings.shuffle_seed.is_some();
        let step = match () {
            _ if left == 0 => {
                release();
                return 0;
            }
            _ if stumbled => Step::AsWritten { length: round.length.min(left) },
            _ if is_forced => Step::Round { length: 1 + u64::from(forced_order(settings).index(0)) },
            _ if settings.threads == 1 || pool::is_taken() => Step::AsWritten { length: left },
            _ if CONGESTION.is_on() && site.rate() > 0 => site.bide(left),
            _ => site.step(left, last, pool::rousing_cost(settings)),
        };
        (round.pieces, round.started) = (0, cycles());
        match step {
            Step::AsWritten { length } => round.length = length,
            Step::Round { length } => {
                let threads = if is_forced { settings.threads.max(2) } else { settings.team(false) };
                if round.lay_out(site, &mut lists, next..end, length, threads.into()).is_none() {
                    (round.pieces, round.length) = (0, left);
                }
            }
        }
        round.pieces as u64
    }

    /// Whether a piece has failed in a way that it would again.
    unsafe fn account(&mut self, site: &Site, lists: &Lists, left: u64) -> bool {
        let spent = cycles().saturating_sub(self.started);
        if self.pieces == 0 {
            if self.started != 0 {
                site.ran_as_written(self.length, spent, left == 0);
            }
            return false;
        }
        // SAFETY: the caller's promise.
        let kept = unsafe { self.kept() };
        // SAFETY: the same, and the round has that piece.
        let taught = kept < self.pieces && unsafe { self.learn(site, lists, kept) };
        site.ran_round(kept as u64 * self.length, spent, kept < self.pieces, taught);
        drop(park(self.arena));
        kept < self.pieces && !(taught && kept > 0)
    }

    /// Whether the next round may do better than this piece did.
    unsafe fn learn(&self, site: &Site, lists: &Lists, piece: usize) -> bool {
        // SAFETY: the caller's promise.
        let Piece { ending, detail, address, .. } = unsafe { self.piece(piece).read() };
        match ending {
            Ending::Stale => site.pads.swap(1, Relaxed) == 0,
            Ending::OutsideWindow => {
                let scratch = lists.buffers.iter().filter(|buffer| buffer.stride == 0);
                let wanted =
                    scratch.map(|buffer| address.wrapping_sub(buffer.origin)).min().unwrap_or(usize::MAX);
                let size = wanted.saturating_mul(4).min(MAX_WINDOW);
                wanted < MAX_WINDOW && site.window_bytes.fetch_max(size, Relaxed) < size
            }
            Ending::OutsideView => {
                site.hints.get(detail).is_some_and(|hint| hint.swap(address, Relaxed) != address)
            }
            Ending::OutOfFuel => {
                site.ran_out_of_fuel();
                true
            }
            Ending::Done | Ending::Refused => false,
        }
    }

    fn lay_out(
        &mut self,
        site: &Site,
        lists: &mut Lists,
        range: Range<i64>,
        length: u64,
        threads: u64,
    ) -> Option<()> {
        let most = site.window_bytes.load(Relaxed).max((site.rate() / CYCLES_PER_BYTE) as usize);
        let most = most.clamp(FIRST_WINDOW, MAX_WINDOW);
        let scratch_size = |buffer: &Buffer| if buffer.size == 0 { most } else { buffer.size.min(most) };
        let (mut scratch, mut streamed) = (0, self.record_bytes);
        for buffer in lists.buffers {
            match usize::try_from(buffer.stride).ok().filter(|&stride| stride <= MAX_WINDOW)? {
                0 => scratch += scratch_size(buffer),
                stride => streamed += stride,
            }
        }
        let left = range.end.wrapping_sub(range.start) as u64;
        let several = match () {
            _ if self.flags & ONE_BY_ONE != 0 => {
                length.min((MAX_STREAMED / (scratch + streamed).max(1)) as u64).max(1)
            }
            _ if scratch <= SMALL_SCRATCH && left / length >= PIECES_PER_THREAD * threads => {
                PIECES_PER_THREAD
            }
            _ => 1,
        };
        let pieces = (threads * several).min(left).min(crate::MAX_PIECES as u64);
        let most_streamed = if self.flags & ONE_BY_ONE == 0 { MAX_STREAMED / streamed.max(1) } else { 1 };
        self.length = length.min(left / pieces).min(most_streamed as u64).max(1);
        let length = self.length as usize;
        let size_of_window = |buffer: &Buffer| {
            if buffer.stride == 0 { scratch_size(buffer) } else { buffer.stride as usize * length }
        };
        // An odd number of lines keeps copies and marks in different sets of the cache.
        let room = |buffer: &Buffer| ((size_of_window(buffer) / LINE + 2) | 1) * LINE;
        let headers = (size_of::<Piece>() + self.buffers * WINDOW_STRIDE).next_multiple_of(LINE);
        let per_piece =
            headers + self.record_bytes * length + lists.buffers.iter().map(|b| 2 * room(b)).sum::<usize>();
        let pieces = Some((pieces as usize).min(MAX_ARENA / per_piece)).filter(|&pieces| pieces > 0)?;

        let pads = site.pads.load(Relaxed) != 0;
        let copies_in =
            |buffer: &Buffer| buffer.stride != 0 || pads && buffer.written[0] <= buffer.written[1];
        let may_fault = |buffer: &Buffer| copies_in(buffer) && buffer.is_variable == 0;
        let needs_mappings = self.views > 0 || lists.buffers.iter().any(may_fault);
        // Nothing may be unmapped once the list is read, so it has no block of its own.
        let bytes = pieces * per_piece + if needs_mappings { TEXT_BYTES } else { 0 };
        let parked = park(ptr::null_mut()).filter(|block| block.capacity() >= bytes);
        let arena = parked.or_else(|| Block::borrow(bytes))?;
        // SAFETY: the end of the arena, which is ours.
        let text = unsafe {
            slice::from_raw_parts_mut(arena.start().add(pieces * per_piece), bytes - pieces * per_piece)
        };
        let mappings = if needs_mappings { Some(Mappings::read(text)?) } else { None };
        let readable = |address: usize| mappings.as_ref().map_or(0..0, |mappings| mappings.around(address));
        for (view, hint) in lists.views.iter_mut().zip(&site.hints) {
            let range = readable(if view.hint == 0 { hint.load(Relaxed) } else { view.hint });
            (view.start, view.size) = (range.start, range.len());
        }

        (self.pieces, self.fuel, self.arena) =
            (pieces, site.fuel(self.length), ManuallyDrop::new(arena).start());
        let mut free = self.arena.wrapping_add(pieces * headers);
        let origin_of = |buffer: &Buffer| {
            buffer.origin.wrapping_add_signed(buffer.stride.wrapping_mul(range.start as isize))
        };
        for (number, buffer) in lists.buffers.iter().enumerate() {
            // No byte has two copies in a piece, and none that is used in place has one.
            let start = origin_of(buffer);
            let others = lists.buffers.iter().enumerate().filter(|&(other, _)| other != number);
            let neighbours = others.map(|(_, other)| origin_of(other)).filter(|&origin| origin >= start);
            let fences =
                lists.fences.iter().filter(|&&[low, high]| low < high && start < high).map(|fence| fence[0]);
            let end = neighbours.chain(fences).chain(may_fault(buffer).then(|| readable(start).end)).min();
            for piece in 0..pieces {
                let origin = start.wrapping_add(buffer.stride as usize * length * piece);
                let size = size_of_window(buffer).min(end.unwrap_or(usize::MAX).saturating_sub(origin));
                let [low, high] = buffer.written.map(|offset| (offset.max(0) as usize).min(size));
                let contents = match buffer.stride {
                    0 if copies_in(buffer) => Contents::Padded(low..high),
                    0 => Contents::Scratch,
                    _ => Contents::Slice,
                };
                let [copy, marks] = [0, 1].map(|part| free.wrapping_add(part * room(buffer) + origin % LINE));
                let window = Window {
                    origin,
                    size,
                    covered: [0; 2],
                    copy,
                    marks,
                    contents,
                    changed: 0..0,
                    is_dense: true,
                };
                // SAFETY: the headers are at the start of the arena, and aligned.
                unsafe { self.window(piece, number).write(window) };
                free = free.wrapping_add(2 * room(buffer));
            }
        }
        self.records = free;
        Some(())
    }

    pub fn records(&self) -> *mut u8 {
        self.records
    }

    fn piece(&self, piece: usize) -> *mut Piece {
        self.arena.cast::<Piece>().wrapping_add(piece)
    }

    pub fn window(&self, piece: usize, buffer: usize) -> *mut Window {
        self.piece(self.pieces).wrapping_byte_add((piece * self.buffers + buffer) * WINDOW_STRIDE).cast()
    }

    /// # Safety
    ///
    /// As for [`super::__asterix_enter`].
    pub unsafe fn enter(&self, piece: usize) -> u64 {
        let errno = Errno::of_this_thread();
        // SAFETY: the caller's promise.
        unsafe {
            self.piece(piece).write(Piece {
                ending: Ending::Refused,
                detail: 0,
                address: 0,
                errno: errno.get(),
            })
        };
        errno.set(ERRNO_UNSET);
        // Even the first piece may run past an exit that a tail will take.
        self.fuel
    }

    /// # Safety
    ///
    /// As for [`super::__asterix_enter`].
    pub unsafe fn leave(&self, piece: usize, ending: u64, detail: usize, address: usize) {
        // SAFETY: the caller's promise.
        let (piece, errno) = (unsafe { &mut *self.piece(piece) }, Errno::of_this_thread());
        let has_set_errno = self.flags & WATCHES_ERRNO != 0 && errno.get() != ERRNO_UNSET;
        let ending = if has_set_errno { Ending::Refused } else { Ending::of(ending) };
        *piece = Piece { ending, detail, address, ..*piece };
        errno.set(piece.errno);
    }

    /// # Safety
    ///
    /// All pieces have ended.
    pub unsafe fn kept(&self) -> usize {
        // SAFETY: the caller's promise.
        (0..self.pieces).take_while(|&piece| unsafe { (*self.piece(piece)).ending } == Ending::Done).count()
    }
}

const WINDOW_STRIDE: usize = size_of::<Window>().next_multiple_of(LINE);
const _: () = assert!(size_of::<Round>() == 128);

/// Draws the length of a round that a test forces.
fn forced_order(settings: Settings) -> Order {
    Order::shuffled(settings.shuffle_seed.unwrap_or(0), 4)
}

/// Leaves an arena, or none, for the next round, and gives the one that was there.
fn park(arena: *mut u8) -> Option<Block> {
    // SAFETY: only forgotten blocks are parked, and the swap hands each to one thread.
    NonNull::new(PARKED.swap(arena, AcqRel)).map(|start| unsafe { Block::from_start(start.as_ptr()) })
}

pub fn release() {
    drop(park(ptr::null_mut()));
}
