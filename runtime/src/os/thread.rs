//! POSIX threads. The pool lets one thread at a time use these values, so their atomics are relaxed.

use core::ffi::c_void;
use core::ptr;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicUsize};

use super::libc::{self, Handler, SIG_SETMASK, ThreadMain};

/// What stands in for an unlimited stack: the first that the system grants. Untouched pages cost nothing.
const LARGE_STACKS: [usize; 3] = [16 << 30, 2 << 30, 256 << 20];

pub struct Thread(AtomicUsize);

impl Thread {
    pub const fn new() -> Thread {
        Thread(AtomicUsize::new(0))
    }

    /// Tries to start a thread with the main thread's stack size, which no signal of the program can reach.
    pub fn spawn(&self, main: ThreadMain, argument: usize) -> bool {
        let mut mask = [0; 16];
        libc::pthread_sigmask(SIG_SETMASK, &[u64::MAX; 16], Some(&mut mask));
        let started = match super::stack_limit() {
            Some(size) => self.spawn_with_stack(main, argument, size),
            None => LARGE_STACKS.iter().any(|&size| self.spawn_with_stack(main, argument, size)),
        };
        libc::pthread_sigmask(SIG_SETMASK, &mask, None);
        started
    }

    fn spawn_with_stack(&self, main: ThreadMain, argument: usize, size: usize) -> bool {
        let (mut attributes, mut handle) = ([0; 7], 0);
        // SAFETY: the attributes are initialized first and destroyed last.
        let started = unsafe {
            libc::pthread_attr_init(&mut attributes);
            let started = libc::pthread_attr_setstacksize(&mut attributes, size) == 0
                && libc::pthread_create(
                    &mut handle,
                    &attributes,
                    main,
                    ptr::without_provenance_mut(argument),
                ) == 0;
            libc::pthread_attr_destroy(&mut attributes);
            started
        };
        self.0.store(if started { handle } else { 0 }, Relaxed);
        started
    }

    pub fn is_current(&self) -> bool {
        self.0.load(Relaxed) == libc::pthread_self()
    }

    pub fn join(&self) {
        let handle = self.0.swap(0, Relaxed);
        if handle != 0 {
            // SAFETY: the handle came from `pthread_create`, and is joined only here, once.
            unsafe { libc::pthread_join(handle, ptr::null_mut()) };
        }
    }
}

/// Calls a function when a thread ends without ending the process. Holds a key plus one, or zero.
pub struct ExitHook(AtomicU32);

impl ExitHook {
    pub const fn new() -> ExitHook {
        ExitHook(AtomicU32::new(0))
    }

    /// Tries to have `hook` called when this thread ends, and no longer when an earlier one does.
    pub fn arm(&self, hook: extern "C" fn(*mut c_void)) -> bool {
        self.remove();
        let mut key = 0;
        if libc::pthread_key_create(&mut key, hook) != 0 {
            return false;
        }
        self.0.store(key + 1, Relaxed);
        // SAFETY: the key is our own; the value only has to differ from null.
        unsafe { libc::pthread_setspecific(key, ptr::dangling()) == 0 }
    }

    pub fn remove(&self) {
        if let Some(key) = self.0.swap(0, Relaxed).checked_sub(1) {
            // SAFETY: the key is our own, and is now forgotten.
            unsafe { libc::pthread_key_delete(key) };
        }
    }
}

pub fn in_forked_child(handler: Handler) {
    libc::pthread_atfork(None, None, Some(handler));
}
