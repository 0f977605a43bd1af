//! Waiting for a word to change: by spinning, and by sleeping in the kernel.

use core::sync::atomic::AtomicU32;

use super::{Call, cycles, syscall};

const WAIT_PRIVATE: usize = 128;
const WAKE_PRIVATE: usize = 129;

/// How long a thread stays awake for something, in cycles.
#[derive(Clone, Copy)]
pub struct Patience {
    pub spin: u64,
    /// After `spin`: it offers its core to other threads between looks.
    pub yielding: u64,
}

/// Whether `ready` came true before the patience ran out.
pub fn spin_until(patience: Patience, ready: impl Fn() -> bool) -> bool {
    let start = cycles();
    while !ready() {
        let waited = cycles().wrapping_sub(start);
        if waited > patience.spin + patience.yielding {
            return false;
        } else if waited > patience.spin {
            // SAFETY: takes no arguments.
            unsafe { syscall(Call::SchedYield, [0; 4]) };
        } else {
            core::hint::spin_loop();
        }
    }
    true
}

/// Sleeps if the word holds `expected`. It may return early.
pub fn wait(word: &AtomicU32, expected: u32) {
    // SAFETY: the word is alive, and there is no timeout to read.
    unsafe { syscall(Call::Futex, [word.as_ptr() as usize, WAIT_PRIVATE, expected as usize, 0]) };
}

/// As [`wait`], for at most this many nanoseconds, which are less than a second.
pub fn wait_for(word: &AtomicU32, expected: u32, nanoseconds: u64) {
    let timeout = [0, nanoseconds];
    // SAFETY: the word is alive, and a `struct timespec` is two words.
    unsafe {
        syscall(
            Call::Futex,
            [word.as_ptr() as usize, WAIT_PRIVATE, expected as usize, timeout.as_ptr() as usize],
        )
    };
}

pub fn wake_all(word: &AtomicU32) {
    // SAFETY: the word is alive.
    unsafe { syscall(Call::Futex, [word.as_ptr() as usize, WAKE_PRIVATE, i32::MAX as usize, 0]) };
}
