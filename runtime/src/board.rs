//! The protocol by which one caller shares the pieces of a job with workers.
//!
//! 1. The caller [posts](Board::post): it stores the job and the number of unfinished pieces, fills one share
//!    per thread, and rings the bell.
//! 2. Every thread [claims](Board::claim) pieces, each with one compare-and-swap on a share: from the front of
//!    its own, then from the back of the others, the nearest first.
//! 3. A thread that finds no more [reports](Board::report) how many it ran. The caller [joins](Board::join).
//!
//! **The job is alive while it is used.** A worker looks at the job only between a claim and its report, and
//! the caller cannot leave `join` in that time. A late worker may claim from a newer job than the one that
//! woke it; that is sound, since it learns which job it has only after the claim.
//!
//! **Memory is ordered.** Filling a share releases and claiming acquires, so a piece sees all that the caller
//! did before. Reporting releases and joining acquires, so the caller sees all that the pieces did.
//!
//! **No deadlock.** The caller claims whatever nobody else has, so it waits only for pieces that are running,
//! and those wait for nothing. Workers may be late, asleep or absent.
//!
//! **No lost wake-up.** A sleeper sets a bit in the very word that it waits on. Whoever changes the word
//! does so with a read-modify-write, and so sees the bit; or else came first, and the sleeper sees the change.
//!
//! Only atomics and `futex` connect this file to the machine, and loom stands in for both in `tests/board.rs`.

use core::ops::Range;
use core::ptr;

use asterix_machine::topology::nearest_first;

use crate::os::futex::{self, Patience};
use crate::os::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::os::sync::{AtomicPtr, AtomicU32, AtomicU64};

/// In a bell and `unfinished`: some thread sleeps on this word.
const SLEEPING: u32 = 1 << 31;

/// A value with cache lines to itself: two, because processors fetch them in pairs.
#[repr(align(128))]
pub struct Padded<T>(pub T);

/// All zeros is an empty board.
pub struct Board<J, const THREADS: usize> {
    notice: Padded<Notice<J>>,
    /// Pieces that have not been reported.
    unfinished: Padded<AtomicU32>,
    /// Unclaimed positions, by thread: the start in the lower half, and the end in the upper.
    shares: [Padded<AtomicU64>; THREADS],
}

/// What idle workers watch.
struct Notice<J> {
    bell: Bell,
    /// How many shares were filled. A stale value only makes a worker miss a piece.
    shares: AtomicU32,
    job: AtomicPtr<J>,
}

impl<J, const THREADS: usize> Default for Board<J, THREADS> {
    fn default() -> Self {
        let notice =
            Notice { bell: Bell::default(), shares: AtomicU32::new(0), job: AtomicPtr::new(ptr::null_mut()) };
        let shares = core::array::from_fn(|_| Padded(AtomicU64::new(0)));
        Board { notice: Padded(notice), unfinished: Padded(AtomicU32::new(0)), shares }
    }
}

impl<J, const THREADS: usize> Board<J, THREADS> {
    /// Offers the positions to `threads` threads, of which the caller is number 0, by their speeds. The last job must
    /// be joined.
    pub fn post(&self, job: &J, positions: Range<u32>, threads: u32, speed: impl Fn(u32) -> u32) {
        let count = positions.end - positions.start;
        let shares = threads.min(count);
        self.notice.0.job.store(ptr::from_ref(job).cast_mut(), Relaxed);
        self.notice.0.shares.store(shares, Relaxed);
        self.unfinished.0.store(count, Relaxed);
        // With a position or so for each thread, none may go without.
        let weight = |thread: u32| if count < 2 * shares { 1 } else { speed(thread) };
        let (total, mut weights, mut start) = ((0..shares).map(weight).sum::<u32>(), 0, positions.start);
        for (thread, share) in (0..shares).zip(&self.shares) {
            // Speeds may have changed since they were added up.
            weights = if thread + 1 == shares { total } else { total.min(weights + weight(thread)) };
            let end = positions.start + (weights * count).div_ceil(total);
            share.0.store(u64::from(end) << 32 | u64::from(start), Release);
            start = end;
        }
        self.bell().ring();
    }

    /// The positions that `thread` wins, one at each step. `gap` gives the distance from a thread to the next.
    pub fn claim(&self, thread: u32, gap: impl Fn(u32) -> u8) -> impl Iterator<Item = u32> {
        let shares = self.notice.0.shares.load(Relaxed);
        let first = thread.min(shares.saturating_sub(1));
        core::iter::once(first).chain(nearest_first(first, shares, gap)).flat_map(move |owner| {
            let share = &self.shares[owner as usize].0;
            core::iter::from_fn(move || take(share, owner == thread))
        })
    }

    /// The job of the positions that this thread has claimed; it dangles once they are reported.
    pub fn job(&self) -> *const J {
        self.notice.0.job.load(Relaxed)
    }

    pub fn report(&self, finished: u32) {
        if self.unfinished.0.fetch_sub(finished, Release) == SLEEPING | finished {
            futex::wake_all(&self.unfinished.0);
        }
    }

    /// Waits until all pieces are reported, but for the `own` ones that the caller ran.
    pub fn join(&self, own: u32, patience: Patience) {
        let unfinished = &self.unfinished.0;
        if futex::spin_until(patience, || unfinished.load(Acquire) == own) {
            return;
        }
        unfinished.fetch_sub(own, Relaxed);
        let mut seen = unfinished.fetch_or(SLEEPING, Acquire) | SLEEPING;
        while seen != SLEEPING {
            futex::wait(unfinished, seen);
            seen = unfinished.load(Acquire);
        }
    }

    pub fn bell(&self) -> &Bell {
        &self.notice.0.bell
    }

    /// Forgets a job whose threads are gone, after `fork`.
    pub fn clear(&self) {
        let filled = self.notice.0.shares.swap(0, Relaxed);
        self.shares.iter().take(filled as usize).for_each(|share| share.0.store(0, Relaxed));
    }
}

/// Counts its rings.
#[derive(Default)]
pub struct Bell(AtomicU32);

impl Bell {
    /// Makes every listener look up, and see what this thread did before.
    pub fn ring(&self) {
        let bell = &self.0;
        let rung = bell.fetch_update(AcqRel, Relaxed, |rings| Some(rings.wrapping_add(1) & !SLEEPING));
        if rung.is_ok_and(|rings| rings & SLEEPING != 0) {
            futex::wake_all(bell);
        }
    }

    pub fn rings(&self) -> u32 {
        self.0.load(Acquire) & !SLEEPING
    }

    /// Returns once the bell has rung again since [`Bell::rings`] gave `heard`.
    pub fn await_ring(&self, heard: u32, patience: Patience) {
        let bell = &self.0;
        if futex::spin_until(patience, || self.rings() != heard) {
            return;
        }
        // A failure means that another sleeper has set the bit, or that the bell has rung.
        let _ = bell.compare_exchange(heard, heard | SLEEPING, Relaxed, Relaxed);
        while self.rings() == heard {
            futex::wait(bell, heard | SLEEPING);
        }
    }

    pub fn has_sleepers(&self) -> bool {
        self.0.load(Relaxed) & SLEEPING != 0
    }
}

/// Owner and thieves take from opposite ends, so that each piece tends to stay with one thread.
pub fn take(share: &AtomicU64, from_front: bool) -> Option<u32> {
    let ends = |share: u64| (share as u32, (share >> 32) as u32);
    let shrink = |share: u64| {
        let (start, end) = ends(share);
        (start < end).then(|| if from_front { share + 1 } else { share - (1 << 32) })
    };
    let (start, end) = ends(share.fetch_update(Acquire, Relaxed, shrink).ok()?);
    Some(if from_front { start } else { end - 1 })
}
