//! Who may use the leader.
//!
//! Only the thread that runs `main` moves data. Code that runs on any other has had all that it touches fetched
//! beforehand, and only reports what it allocates and frees. Within a loop that ranks share, nothing is asked of the leader at all.

use core::cell::UnsafeCell;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicUsize};

use super::Leader;
use crate::os::futex::{self, Patience};
use crate::os::{Errno, libc};
use crate::pool;

const WAITING: Patience = Patience { spin: 2_000, yielding: 1 << 62 };

struct Place(UnsafeCell<Option<Leader>>);

// SAFETY: only the holder looks.
unsafe impl Sync for Place {}

static LEADER: Place = Place(UnsafeCell::new(None));
/// Each is a thread or zero: the one that runs `main` while there is a leader, and the one that is using it.
static MAIN: AtomicUsize = AtomicUsize::new(0);
static HOLDER: AtomicUsize = AtomicUsize::new(0);
static IS_SHARING: AtomicBool = AtomicBool::new(false);

/// `None` if this thread is within another call: from a piece, or from a signal's handler.
fn hold<T>(work: impl FnOnce(&mut Option<Leader>) -> Option<T>) -> Option<T> {
    let own = libc::pthread_self();
    if HOLDER.load(Relaxed) == own || IS_SHARING.load(Relaxed) && pool::own_number() != 0 {
        return None;
    }
    let take = || HOLDER.compare_exchange(0, own, Acquire, Relaxed).is_ok();
    let _ = take() || futex::spin_until(WAITING, take);
    // SAFETY: this thread is the holder.
    let result = work(unsafe { &mut *LEADER.0.get() });
    HOLDER.store(0, Release);
    result
}

impl Leader {
    pub fn install(self) {
        hold(|place| place.replace(self));
        MAIN.store(libc::pthread_self(), Relaxed);
    }

    pub fn dismiss() -> Option<Leader> {
        (MAIN.swap(0, Relaxed) != 0).then(|| hold(Option::take))?
    }

    /// A child process has no ranks.
    pub extern "C" fn forget() {
        MAIN.store(0, Relaxed);
    }

    pub fn exists() -> bool {
        MAIN.load(Relaxed) != 0
    }

    pub fn is_at_hand() -> bool {
        Leader::exists() && MAIN.load(Relaxed) == libc::pthread_self()
    }

    /// Leaves `errno` as it was.
    #[inline]
    pub fn with<T>(work: impl FnOnce(&mut Leader) -> T) -> Option<T> {
        Leader::is_at_hand().then(|| Leader::with_any_thread(work))?
    }

    #[inline]
    pub fn with_any_thread<T>(work: impl FnOnce(&mut Leader) -> T) -> Option<T> {
        Leader::exists().then_some(())?;
        let errno = Errno::of_this_thread();
        let before = errno.get();
        let result = hold(|place| place.as_mut().map(work));
        errno.set(before);
        result
    }

    /// Runs pieces, whose allocations are their own.
    pub(super) fn sharing<T>(work: impl FnOnce() -> T) -> T {
        IS_SHARING.store(true, Relaxed);
        let result = work();
        IS_SHARING.store(false, Relaxed);
        result
    }
}
