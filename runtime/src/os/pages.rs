//! Anonymous memory.

use core::ops::Range;
use core::ptr::NonNull;

use super::{Call, syscall};

const PAGE_BYTES: usize = 4096;
const READ_WRITE: usize = 3;
const PRIVATE_ANONYMOUS: usize = 0x22;

pub fn map(bytes: usize) -> Option<NonNull<u8>> {
    map_with(bytes, PRIVATE_ANONYMOUS)
}

/// For a mapping of which only a part may ever be touched.
pub fn reserve(bytes: usize) -> Option<NonNull<u8>> {
    const NO_RESERVE: usize = 0x4000;
    map_with(bytes, PRIVATE_ANONYMOUS | NO_RESERVE)
}

fn map_with(bytes: usize, flags: usize) -> Option<NonNull<u8>> {
    // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
    let start = unsafe { syscall(Call::Mmap, [0, bytes, READ_WRITE, flags, usize::MAX]) }?;
    NonNull::new(core::ptr::with_exposed_provenance_mut(start))
}

/// Has pages that are yet to be touched come from this node, while it has any.
pub fn prefer_node(pages: Range<usize>, node: u16) {
    const PREFERRED: usize = 1;
    const MAX_NODES: usize = 1024;
    let mut nodes = [0u64; MAX_NODES / 64];
    let Some(word) = nodes.get_mut(usize::from(node) / 64) else { return };
    *word = 1 << (node % 64);
    // SAFETY: the policy changes no contents, and the kernel reads only that many bits.
    unsafe {
        syscall(Call::Mbind, [pages.start, pages.len(), PREFERRED, nodes.as_ptr() as usize, MAX_NODES])
    };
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
