//! All that the runtime needs of the C library.

use core::ffi::{c_char, c_int, c_uint, c_void};

/// `pthread_attr_t`.
pub type Attributes = [u64; 7];
/// `sigset_t`.
pub type SignalSet = [u64; 16];
pub type ThreadMain = extern "C" fn(*mut c_void) -> *mut c_void;
pub type Handler = extern "C" fn();

pub const SIG_SETMASK: c_int = 2;

unsafe extern "C" {
    pub safe fn __errno_location() -> *mut c_int;
    #[cfg(embedded)]
    pub safe fn abort() -> !;
    pub fn fileno(file: *mut c_void) -> c_int;
    pub fn secure_getenv(name: *const c_char) -> *const c_char;
    pub safe fn sched_getcpu() -> c_int;

    pub safe fn pthread_atfork(
        prepare: Option<Handler>,
        parent: Option<Handler>,
        child: Option<Handler>,
    ) -> c_int;
    pub safe fn pthread_sigmask(how: c_int, set: &SignalSet, old: Option<&mut SignalSet>) -> c_int;

    pub fn pthread_attr_init(attributes: &mut Attributes) -> c_int;
    pub fn pthread_attr_setstacksize(attributes: &mut Attributes, size: usize) -> c_int;
    pub fn pthread_attr_destroy(attributes: &mut Attributes) -> c_int;
    pub fn pthread_create(
        thread: &mut usize,
        attributes: &Attributes,
        main: ThreadMain,
        argument: *mut c_void,
    ) -> c_int;
    pub safe fn pthread_self() -> usize;
    pub fn pthread_join(thread: usize, result: *mut *mut c_void) -> c_int;

    pub safe fn pthread_key_create(key: &mut c_uint, destructor: extern "C" fn(*mut c_void)) -> c_int;
    pub fn pthread_key_delete(key: c_uint) -> c_int;
    pub fn pthread_setspecific(key: c_uint, value: *const c_void) -> c_int;
}
