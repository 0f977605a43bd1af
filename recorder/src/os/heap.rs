//! Memory from the kernel. Small blocks are kept in lists by size. One thread at a time is in the recorder.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::Cell;
use core::ptr;

use super::syscall;

const MMAP: usize = 9;
const MUNMAP: usize = 11;
const READ_WRITE: usize = 3;
/// `MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE`
const ANONYMOUS: usize = 0x4022;
const GRAIN: usize = 64;
const MAX_SMALL: usize = 64 << 10;
const CHUNK: usize = 4 << 20;

pub struct Heap {
    free: [Cell<*mut u8>; MAX_SMALL / GRAIN + 1],
    /// What is left of the latest chunk.
    rest: Cell<(*mut u8, usize)>,
}

// SAFETY: the session lets one thread at a time allocate.
unsafe impl Sync for Heap {}

impl Heap {
    pub const fn new() -> Heap {
        Heap { free: [const { Cell::new(ptr::null_mut()) }; _], rest: Cell::new((ptr::null_mut(), 0)) }
    }
}

fn map(bytes: usize) -> *mut u8 {
    // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
    ptr::with_exposed_provenance_mut(
        unsafe { syscall(MMAP, [0, bytes, READ_WRITE, ANONYMOUS, usize::MAX]) }.unwrap_or(0),
    )
}

// SAFETY: blocks are apart, and aligned to the grain, which no type of the recorder exceeds.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let bytes = layout.size().next_multiple_of(GRAIN);
        let Some(list) = self.free.get(bytes / GRAIN) else { return map(bytes) };
        if !list.get().is_null() {
            // SAFETY: a free block starts with the address of the next.
            return list.replace(unsafe { list.get().cast::<*mut u8>().read() });
        }
        let (start, left) =
            Some(self.rest.get()).filter(|rest| rest.1 >= bytes).unwrap_or_else(|| (map(CHUNK), CHUNK));
        if !start.is_null() {
            self.rest.set((start.wrapping_add(bytes), left - bytes));
        }
        start
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        let block = unsafe { self.alloc(layout) };
        if layout.size() <= MAX_SMALL && !block.is_null() {
            // SAFETY: the block has this size. A large one is zero already, and costs nothing until it is used.
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block is ours, and no longer used.
        unsafe {
            match self.free.get(layout.size().div_ceil(GRAIN)) {
                Some(list) => block.cast::<*mut u8>().write(list.replace(block)),
                None => drop(syscall(MUNMAP, [block as usize, layout.size()])),
            }
        }
    }
}
