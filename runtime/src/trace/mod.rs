//! What each thread does over time, for `ASTERIX_TRACE`. `file` writes it when the program ends.
//!
//! A thread is always in one piece of compiled code, or in none. A stretch that closely follows a short one of the
//! same code extends that, by a measure that grows with the run, so a long run takes few more events than a short one.

mod file;

use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

use crate::board::Padded;
use crate::os::{self, affinity, cycles, libc, pages};
use crate::settings::MAX_THREADS;

/// In the place of an address of code.
pub const IDLE: usize = 0;
pub const PRODUCT: usize = 1;

const MAX_EVENTS: usize = 1 << 19;
/// An event grows to this share of the run so far, over gaps up to the second share; both as shifts.
const LONGEST: u32 = 9;
const LONGEST_GAP: u32 = 14;

/// Null unless the run is traced.
static TRACE: AtomicPtr<Trace> = AtomicPtr::new(ptr::null_mut());

/// All zeros is an empty one. Only `exit` reads what another thread writes, and then a stale word does no harm.
struct Trace {
    origin: file::Origin,
    threads: [Padded<Thread>; 2 * MAX_THREADS],
    /// Those past the end were dropped.
    count: AtomicUsize,
    events: [Event; MAX_EVENTS],
}

struct Thread {
    /// The address of its `errno`.
    identity: AtomicUsize,
    code: AtomicUsize,
    since: AtomicU64,
    /// One more than the position of its latest event.
    latest: AtomicUsize,
}

struct Event {
    code: AtomicUsize,
    /// The thread in the upper half, and the core in the lower.
    place: AtomicU64,
    start: AtomicU64,
    end: AtomicU64,
    /// The cycles between those, without the gaps.
    busy: AtomicU64,
}

/// Notes that this thread is in `code` while it does `work`.
#[inline]
pub fn within<T>(code: usize, work: impl FnOnce() -> T) -> T {
    // SAFETY: a trace is never unmapped.
    let trace = unsafe { TRACE.load(Acquire).as_ref() };
    let outer = trace.map(|trace| trace.switch(code));
    let result = work();
    if let Some((trace, outer)) = trace.zip(outer) {
        trace.switch(outer);
    }
    result
}

impl Trace {
    fn thread(&self) -> Option<(usize, &Thread)> {
        let own = libc::__errno_location().addr();
        let is_own = |(_, thread): &(usize, &Thread)| match thread.identity.load(Relaxed) {
            0 => thread.identity.compare_exchange(0, own, Relaxed, Relaxed).is_ok(),
            identity => identity == own,
        };
        self.threads.iter().map(|thread| &thread.0).enumerate().find(is_own)
    }

    /// Gives the code that the thread was in.
    #[cold]
    fn switch(&self, code: usize) -> usize {
        let Some((number, thread)) = self.thread() else { return IDLE };
        let now = cycles();
        let (old, since) = (thread.code.swap(code, Relaxed), thread.since.swap(now, Relaxed));
        if old == IDLE {
            return old;
        }
        let (place, age) =
            ((number as u64) << 32 | u64::from(affinity::current()), now.saturating_sub(self.origin.cycles));
        let goes_on = |event: &&Event| {
            (event.code.load(Relaxed), event.place.load(Relaxed)) == (old, place)
                && since.saturating_sub(event.end.load(Relaxed)) < age >> LONGEST_GAP
                && since.saturating_sub(event.start.load(Relaxed)) < age >> LONGEST
        };
        let fresh = || {
            let at = self.count.fetch_add(1, Relaxed);
            let event = self.events.get(at)?;
            thread.latest.store(at + 1, Relaxed);
            event.code.store(old, Relaxed);
            event.place.store(place, Relaxed);
            event.start.store(since, Relaxed);
            Some(event)
        };
        if let Some(event) =
            self.events.get(thread.latest.load(Relaxed).wrapping_sub(1)).filter(goes_on).or_else(fresh)
        {
            event.end.store(now, Relaxed);
            event.busy.store(event.busy.load(Relaxed) + now.saturating_sub(since), Relaxed);
        }
        old
    }
}

/// Priority 0 runs before all other constructors, and after all other destructors.
#[used]
#[unsafe(link_section = ".init_array.00000")]
static START: extern "C" fn() = start;
#[used]
#[unsafe(link_section = ".fini_array.00000")]
static FINISH: extern "C" fn() = finish;

extern "C" fn start() {
    os::with_variable(c"ASTERIX_TRACE", |path| {
        let trace = (!path.is_empty()).then(|| pages::map(size_of::<Trace>()))??.cast::<Trace>().as_ptr();
        // SAFETY: fresh pages are zero, which is a valid trace, and nobody else has them yet.
        let trace = unsafe { &mut *trace };
        trace.origin.set(path);
        trace.thread();
        TRACE.store(trace, Release);
        Some(())
    });
}

extern "C" fn finish() {
    // SAFETY: a trace is never unmapped.
    if let Some(trace) = unsafe { TRACE.swap(ptr::null_mut(), Acquire).as_ref() } {
        file::write(trace);
    }
}
