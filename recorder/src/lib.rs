//! The recorder that is linked into instrumented programs, in place of the runtime.
//!
//! The program counts its own blocks. It reports its scopes (calls and loops) and its accesses to the `entries`, which
//! hand them to the tracker in `memory`. At the end, `session` adds a run to the profile, in the [`format`].
//!
//! The program must not notice: the recorder has a heap of its own, and leaves `errno` alone.

#![cfg_attr(not(test), no_std)]

extern crate alloc;

mod entries;
pub mod format;
mod memory;
mod os;
mod session;

#[cfg(embedded)]
#[global_allocator]
static HEAP: os::Heap = os::Heap::new();

#[cfg(embedded)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    os::warn(b"asterix: the recorder has failed, perhaps for lack of memory; try --control-only\n");
    os::exit(70)
}
