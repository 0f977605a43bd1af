//! Bounds the start and the end of MPI, which wait for all ranks while there is no pulse.

use core::ffi::c_void;
use core::ptr;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use super::warn;
use crate::os::thread::Thread;
use crate::os::{self, futex};

const NAPS_PER_SECOND: u64 = 4;

struct Deadline {
    seconds: u64,
    is_met: AtomicU32,
}

/// Ends this process with a failure if `work` takes longer.
pub fn within<T>(seconds: u64, work: impl FnOnce() -> T) -> T {
    let (deadline, thread) = (Deadline { seconds, is_met: 0.into() }, Thread::new());
    thread.spawn(watch, ptr::from_ref(&deadline).expose_provenance());
    let result = work();
    deadline.is_met.store(1, Relaxed);
    futex::wake_all(&deadline.is_met);
    thread.join();
    result
}

/// Time is counted in naps, so a job that is suspended as a whole does not end.
extern "C" fn watch(deadline: *mut c_void) -> *mut c_void {
    // SAFETY: `within` passes its deadline, and joins this thread.
    let Deadline { seconds, is_met } = unsafe { &*ptr::with_exposed_provenance::<Deadline>(deadline.addr()) };
    for _ in 0..seconds.saturating_mul(NAPS_PER_SECOND) {
        futex::wait_for(is_met, 0, 1_000_000_000 / NAPS_PER_SECOND);
        if is_met.load(Relaxed) != 0 {
            return ptr::null_mut();
        }
    }
    warn(format_args!(
        "some rank has been silent for {seconds} s (ASTERIX_TIMEOUT), while MPI starts or ends"
    ));
    os::exit(1)
}
