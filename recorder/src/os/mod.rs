//! Linux on x86-64, by system calls, which leave `errno` alone.

mod file;
#[cfg(embedded)]
mod heap;
mod signals;

use core::arch::asm;
use core::ffi::{CStr, c_char};

pub use file::{absolute, append};
#[cfg(embedded)]
pub use heap::Heap;
pub use signals::{before_fatal_signals, die_of, retry_signal};

const WRITE: usize = 1;
const NANOSLEEP: usize = 35;
const GETPID: usize = 39;
const EXIT_GROUP: usize = 231;

unsafe extern "C" {
    fn getenv(name: *const c_char) -> *const c_char;
}

/// # Safety
///
/// The arguments must be valid for the call.
unsafe fn syscall<const N: usize>(number: usize, args: [usize; N]) -> Option<usize> {
    let at = |at: usize| args.get(at).copied().unwrap_or(0);
    let mut result = number as isize;
    // SAFETY: the kernel's calling convention; the caller vouches for the arguments.
    unsafe {
        asm!("syscall", inlateout("rax") result, in("rdi") at(0), in("rsi") at(1), in("rdx") at(2), in("r10") at(3),
            in("r8") at(4), in("r9") at(5), lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    result.try_into().ok()
}

#[inline(always)]
pub fn thread_id() -> usize {
    let block: usize;
    // SAFETY: by the ABI, this word is the address of the thread's control block.
    unsafe { asm!("mov {}, fs:0", out(reg) block, options(nostack, pure, nomem, preserves_flags)) };
    block
}

pub fn process_id() -> usize {
    // SAFETY: takes no arguments.
    unsafe { syscall(GETPID, []) }.unwrap_or(0)
}

/// Gives up after a second.
pub fn wait_until(is_so: impl Fn() -> bool) -> bool {
    let millisecond = [0usize, 1_000_000];
    (0..1000).any(|_| {
        // SAFETY: a `struct timespec` is two words.
        is_so() || unsafe { syscall(NANOSLEEP, [millisecond.as_ptr() as usize, 0]) }.is_some_and(|_| is_so())
    })
}

pub fn variable(name: &CStr) -> Option<&'static [u8]> {
    // SAFETY: the name is terminated.
    let value = unsafe { getenv(name.as_ptr()) };
    // SAFETY: `getenv` gives null or a terminated string.
    (!value.is_null()).then(|| unsafe { CStr::from_ptr(value) }.to_bytes()).filter(|value| !value.is_empty())
}

/// Writes to standard error, past the program's buffers.
pub fn warn(text: &[u8]) {
    // SAFETY: the kernel reads only the slice.
    unsafe { syscall(WRITE, [2, text.as_ptr() as usize, text.len()]) };
}

pub fn exit(status: usize) -> ! {
    loop {
        // SAFETY: takes a number.
        unsafe { syscall(EXIT_GROUP, [status]) };
    }
}
