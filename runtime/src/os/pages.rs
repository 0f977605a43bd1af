//! Anonymous memory.

use core::arch::asm;
use core::ptr::NonNull;

use super::{Call, syscall};

const PAGE_BYTES: usize = 4096;
const READ_WRITE: usize = 3;
const PRIVATE_ANONYMOUS: usize = 0x22;

pub fn map(bytes: usize) -> Option<NonNull<u8>> {
    let result: isize;
    // SAFETY: the kernel's calling convention. A new mapping at an address of its choice disturbs nothing.
    unsafe {
        asm!("syscall", inlateout("rax") Call::Mmap as isize => result, in("rdi") 0, in("rsi") bytes,
            in("rdx") READ_WRITE, in("r10") PRIVATE_ANONYMOUS, in("r8") -1isize, in("r9") 0,
            lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    NonNull::new(core::ptr::with_exposed_provenance_mut(result.try_into().ok()?))
}

/// Asks for huge pages, which save a large mapping most of its faults and TLB misses.
pub fn prefer_huge(start: usize, bytes: usize) {
    const HUGE_PAGES: usize = 14;
    let skew = start % PAGE_BYTES;
    // SAFETY: the advice changes no contents.
    unsafe { syscall(Call::Madvise, [start - skew, bytes.wrapping_add(skew), HUGE_PAGES, 0]) };
}

/// # Safety
///
/// These are the start and size of a mapping that is not used again.
pub unsafe fn unmap(start: NonNull<u8>, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe { syscall(Call::Munmap, [start.as_ptr() as usize, bytes, 0, 0]) };
}
