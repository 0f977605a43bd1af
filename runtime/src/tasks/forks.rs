//! The protocol of nested forks, whose tasks idle threads steal.
//!
//! Each thread has one slot for each level of nesting. It [opens](Forks::open) a fork in a slot,
//! [claims](Forks::claim) tasks from the front, and [helps](Forks::help_until) others until the thieves, who claim
//! from the back, have finished theirs. As on the board, a claim is one compare-and-swap, the fork is looked at only
//! between a claim and its report, and memory is ordered by opening and claiming, reporting and joining.
//!
//! **No deadlock.** The owner claims whatever nobody else has, so it waits only for tasks that are running. A task
//! forks at a deeper level than it came from, and a thread that waits takes no task from a shallower level than
//! its own. So the deepest fork that is waited for has only tasks that wait for nothing.
//!
//! **Bounded stack.** For the same reason, the forks on a thread's stack have different levels.
//!
//! **No lost wake-up.** A helper reads the bell before it looks around, and whoever makes news rings afterwards.

use core::{array, ptr};

use crate::board::{Bell, Padded, take};
use crate::os::futex::Patience;
use crate::os::sync::Ordering::{Acquire, Relaxed, Release};
use crate::os::sync::{AtomicPtr, AtomicU32, AtomicU64};

/// All zeros is the state without forks. There are at most 64 levels.
pub struct Forks<F, const THREADS: usize, const LEVELS: usize> {
    bell: Padded<Bell>,
    stalls: [Padded<Stall<F, LEVELS>>; THREADS],
}

struct Stall<F, const LEVELS: usize> {
    /// A bit for each level that may have unclaimed tasks. Only the owner writes it.
    open: AtomicU64,
    slots: [Slot<F>; LEVELS],
}

struct Slot<F> {
    /// The first unclaimed position in the lower half, and their end in the upper.
    unclaimed: AtomicU64,
    /// The tasks that no thief has reported.
    unreported: AtomicU32,
    fork: AtomicPtr<F>,
}

/// A slot, by its thread and level.
#[derive(Clone, Copy)]
pub struct Place {
    pub thread: u32,
    pub level: u32,
}

impl<F, const THREADS: usize, const LEVELS: usize> Default for Forks<F, THREADS, LEVELS> {
    fn default() -> Self {
        let slot =
            |_| Slot { unclaimed: 0.into(), unreported: 0.into(), fork: AtomicPtr::new(ptr::null_mut()) };
        let stalls = array::from_fn(|_| Padded(Stall { open: 0.into(), slots: array::from_fn(slot) }));
        Forks { bell: Padded(Bell::default()), stalls }
    }
}

impl<F, const THREADS: usize, const LEVELS: usize> Forks<F, THREADS, LEVELS> {
    /// Offers all positions below `count` but the first, which is the owner's. The slot's last fork must be joined.
    pub fn open(&self, at: Place, fork: &F, count: u32) {
        let (open, slot) = (&self.stalls[at.thread as usize].0.open, self.slot(at));
        slot.fork.store(ptr::from_ref(fork).cast_mut(), Relaxed);
        slot.unreported.store(count, Relaxed);
        slot.unclaimed.store(u64::from(count) << 32 | 1, Release);
        open.store(open.load(Relaxed) | 1 << at.level, Relaxed);
        self.ring();
    }

    /// The owner's next position.
    pub fn claim(&self, at: Place) -> Option<u32> {
        let position = take(&self.slot(at).unclaimed, true);
        if position.is_none() {
            let open = &self.stalls[at.thread as usize].0.open;
            open.store(open.load(Relaxed) & !(1 << at.level), Relaxed);
        }
        position
    }

    /// Whether all tasks have ended but the `own` ones that the owner ran.
    pub fn is_joined(&self, at: Place, own: u32) -> bool {
        self.slot(at).unreported.load(Acquire) == own
    }

    /// Runs tasks of the `victims`, from this level or deeper, until `is_done` holds. Whoever makes that true, other
    /// than by ending a task, has to [ring](Forks::ring). The fork dangles once `run` returns.
    pub fn help_until<V: Iterator<Item = u32>>(
        &self,
        at: Place,
        victims: impl Fn() -> V,
        patience: Patience,
        is_done: impl Fn() -> bool,
        run: impl Fn(*const F, u32),
    ) {
        loop {
            let heard = self.bell.0.rings();
            if is_done() {
                return;
            }
            let Some((slot, position)) = self.steal(at, victims()) else {
                self.bell.0.await_ring(heard, patience);
                continue;
            };
            run(slot.fork.load(Relaxed), position);
            slot.unreported.fetch_sub(1, Release);
            self.ring();
        }
    }

    pub fn ring(&self) {
        self.bell.0.ring();
    }

    /// Takes from a victim's shallowest fork, whose tasks are likely to be its largest.
    fn steal(&self, thief: Place, mut victims: impl Iterator<Item = u32>) -> Option<(&Slot<F>, u32)> {
        victims.find_map(|victim| {
            let stall = &self.stalls[victim as usize].0;
            let mut open = stall.open.load(Relaxed) & u64::MAX << thief.level;
            while open != 0 {
                let slot = &stall.slots[open.trailing_zeros() as usize];
                if let Some(position) = take(&slot.unclaimed, false) {
                    return Some((slot, position));
                }
                open &= open - 1;
            }
            None
        })
    }

    fn slot(&self, at: Place) -> &Slot<F> {
        &self.stalls[at.thread as usize].0.slots[at.level as usize]
    }
}
