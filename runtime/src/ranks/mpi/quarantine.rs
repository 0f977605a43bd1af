//! Undoes what starting MPI does to the C library's state, which the program expects to find untouched.

use core::cell::UnsafeCell;
use core::ffi::{c_char, c_int, c_uint, c_void};
use core::ptr;

use crate::os::libc::{self, SIG_SETMASK};
use crate::os::{Errno, fenv};

/// `struct sigaction`.
type Action = [u64; 19];

const STANDARD_SIGNALS: usize = 31;
const FULLY_BUFFERED: c_int = 0;
const LINE_BUFFERED: c_int = 1;
const BUFFER_BYTES: usize = 4096;

unsafe extern "C" {
    static stdout: *mut c_void;
    fn __fbufsize(file: *mut c_void) -> usize;
    fn setvbuf(file: *mut c_void, buffer: *mut c_char, mode: c_int, size: usize) -> c_int;
    safe fn isatty(descriptor: c_int) -> c_int;
    safe fn sigaction(signal: c_int, new: Option<&Action>, old: Option<&mut Action>) -> c_int;
    fn initstate(seed: c_uint, state: *mut c_char, size: usize) -> *mut c_char;
    fn setstate(state: *mut c_char) -> *mut c_char;
    safe fn seed48(seed: &[u16; 3]) -> *mut u16;
}

struct Buffer(UnsafeCell<[c_char; BUFFER_BYTES]>);

// SAFETY: only the C library uses it, under the lock of its stream.
unsafe impl Sync for Buffer {}

static OUTPUT: Buffer = Buffer(UnsafeCell::new([0; _]));

/// No other thread may be running. Those that `start` makes get no signals.
pub fn within<T>(start: impl FnOnce() -> T) -> T {
    let (errno, mut mask) = (Errno::of_this_thread(), [0; 16]);
    let (error, mut actions, mut random) = (errno.get(), [[0; _]; STANDARD_SIGNALS], [0u32; 32]);
    (1..).zip(&mut actions).for_each(|(signal, action)| _ = sigaction(signal, None, Some(action)));
    libc::pthread_sigmask(SIG_SETMASK, &[u64::MAX; 16], Some(&mut mask));
    // SAFETY: the generator's state is ours until the former one is back, and `seed48` gives three words.
    let result = unsafe {
        let (former, former_48) = (
            initstate(1, random.as_mut_ptr().cast(), size_of_val(&random)),
            ptr::read(seed48(&[0; 3]).cast()),
        );
        let result = fenv::within(fenv::FloatState::INITIAL, start);
        setstate(former);
        seed48(&former_48);
        result
    };
    (1..).zip(&actions).for_each(|(signal, action)| _ = sigaction(signal, Some(action), None));
    libc::pthread_sigmask(SIG_SETMASK, &mask, None);
    // SAFETY: nothing has been written to the stream, and the buffer is static.
    unsafe {
        // MPICH makes every `putchar` a system call.
        if __fbufsize(stdout) == 1 {
            let mode = if isatty(1) == 1 { LINE_BUFFERED } else { FULLY_BUFFERED };
            setvbuf(stdout, OUTPUT.0.get().cast(), mode, BUFFER_BYTES);
        }
    }
    errno.set(error);
    result
}
