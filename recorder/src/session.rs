//! The state of one run, from the program's start to the writing of its record.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::cell::UnsafeCell;
use core::slice;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, compiler_fence};

use crate::format::{self, Numbers, Record};
use crate::memory::{Shape, Tracker};
use crate::os;

const RECENT_TARGETS: usize = 256;

#[repr(C)]
pub struct Array<T>(*const T, usize);

/// What the compiler has laid out.
#[repr(C)]
pub struct Setup {
    /// The record with which the profile starts.
    program: Array<u8>,
    path: Array<u8>,
    counters: Array<AtomicU64>,
    /// The address of each function, or zero if it is never taken.
    functions: Array<usize>,
    origins: Array<u32>,
    scopes: usize,
    sites: usize,
    calls: usize,
    has_memory: usize,
}

struct Session {
    setup: &'static Setup,
    process: usize,
    /// Absolute, and terminated.
    path: Vec<u8>,
    targets: BTreeMap<(u32, usize), u64>,
    /// Counts that are not yet in `targets`.
    recent: [((u32, usize), u64); RECENT_TARGETS],
    tracker: Tracker,
}

struct Slot(UnsafeCell<Option<Session>>);

// SAFETY: only the thread that `OWNER` names uses the session, until `finish` takes it from that.
unsafe impl Sync for Slot {}

static SESSION: Slot = Slot(UnsafeCell::new(None));
/// The thread that started the program. Zero while that is in the recorder, so that a signal's handler stays out.
static OWNER: AtomicUsize = AtomicUsize::new(0);
static IS_OVER: AtomicBool = AtomicBool::new(true);

impl<T> Array<T> {
    fn get(&self) -> &[T] {
        // SAFETY: only a setup has arrays, and `start` has been promised that those are valid.
        unsafe { slice::from_raw_parts(self.0, self.1) }
    }
}

/// # Safety
///
/// The setup's arrays are valid, and nothing else has been called.
pub unsafe fn start(setup: &'static Setup) {
    let shape = Shape {
        functions: setup.functions.1,
        scopes: setup.scopes,
        sites: setup.sites,
        calls: setup.calls,
        origins: setup.origins.get(),
    };
    let session = Session {
        setup,
        process: os::process_id(),
        path: os::absolute(os::variable(c"ASTERIX_PROFILE").unwrap_or(setup.path.get())),
        targets: BTreeMap::new(),
        recent: [((0, 0), 0); RECENT_TARGETS],
        tracker: Tracker::new(shape),
    };
    // SAFETY: nothing uses the session while it has no owner.
    unsafe { *SESSION.0.get() = Some(session) };
    OWNER.store(os::thread_id(), SeqCst);
    IS_OVER.store(false, SeqCst);
    os::before_fatal_signals(on_signal);
}

#[inline(always)]
fn with_session<T>(work: impl FnOnce(&mut Session) -> T) -> Option<T> {
    if OWNER.load(Relaxed) != os::thread_id() || IS_OVER.load(Relaxed) {
        return None;
    }
    OWNER.store(0, Relaxed);
    compiler_fence(SeqCst);
    // SAFETY: this thread is the owner, and cannot come here again until it has left. There is no owner without a session.
    let result = work(unsafe { (*SESSION.0.get()).as_mut().unwrap_unchecked() });
    compiler_fence(SeqCst);
    OWNER.store(os::thread_id(), Relaxed);
    Some(result)
}

#[inline(always)]
pub fn track<T>(event: impl FnOnce(&mut Tracker) -> T) -> Option<T> {
    with_session(|session| event(&mut session.tracker))
}

pub fn count_target(call: u32, target: usize) {
    with_session(|session| {
        let (key, count) = &mut session.recent[(call as usize * 37 + (target >> 4)) % RECENT_TARGETS];
        if *key != (call, target) {
            *session.targets.entry(*key).or_default() += *count;
            (*key, *count) = ((call, target), 0);
        }
        *count += 1;
    });
}

extern "C" fn on_signal(signal: usize) {
    // The tracker may be in the middle of a change. Then the signal comes again a little later.
    if OWNER.load(SeqCst) == 0 && !IS_OVER.load(SeqCst) && os::retry_signal(signal) {
        return;
    }
    finish();
    os::die_of(signal)
}

pub fn finish() {
    if IS_OVER.swap(true, SeqCst) || !os::wait_until(|| OWNER.load(SeqCst) != 0) {
        return;
    }
    // SAFETY: the owner is outside the recorder, and stays out now that the run is over.
    let Some(session) = (unsafe { &mut *SESSION.0.get() }) else { return };
    // A child of `fork` would count again what its parent has done.
    if session.process == os::process_id() {
        let run = format::record(Record::Run, &session.numbers().0);
        if os::append(&session.path, session.setup.program.get(), &run).is_none() {
            let path = &session.path[..session.path.len() - 1];
            os::warn(
                &[b"asterix: cannot write the profile ", path, b", or that file is no profile\n"].concat(),
            );
        }
    }
}

impl Session {
    fn numbers(&mut self) -> Numbers {
        let mut numbers = Numbers::default();
        let counters: Vec<u64> =
            self.setup.counters.get().iter().map(|counter| counter.load(Relaxed)).collect();
        numbers.table(counters.iter().map(|&count| [count]));
        self.recent.iter().for_each(|&(key, count)| *self.targets.entry(key).or_default() += count);
        let functions: BTreeMap<usize, u64> = self.setup.functions.get().iter().copied().zip(0..).collect();
        let known = self.targets.iter().filter(|(_, count)| **count > 0);
        numbers
            .table(known.filter_map(|(&(call, target), &count)| {
                Some([call.into(), *functions.get(&target)?, count])
            }));
        numbers.put([self.setup.has_memory as u64]);
        if self.setup.has_memory != 0 {
            self.tracker.write(&mut numbers);
        }
        numbers
    }
}
