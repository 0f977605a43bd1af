//! Temporary memory. It comes from the kernel, so that the program's allocator and `errno` never notice.

use core::ptr::{self, NonNull};
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{AcqRel, Acquire};

use crate::os::pages;

/// Holds the size of the mapping, and keeps what follows aligned to a cache line.
const HEADER: usize = 64;
/// Blocks up to this size are kept for the next borrower, which saves their page faults.
const MAX_KEPT: usize = 64 << 20;
const KEPT_BLOCKS: usize = 4;
const MIN_HUGE: usize = 4 << 20;

static KEPT: [AtomicPtr<usize>; KEPT_BLOCKS] = [const { AtomicPtr::new(ptr::null_mut()) }; KEPT_BLOCKS];

/// Memory with arbitrary contents, aligned to 64 bytes.
pub struct Block(NonNull<usize>);

impl Block {
    pub fn borrow(bytes: usize) -> Option<Block> {
        let size = bytes.checked_add(HEADER)?;
        if let Some(kept) =
            KEPT.iter().find_map(|slot| NonNull::new(slot.swap(ptr::null_mut(), Acquire))).map(Block)
        {
            if kept.size() >= size {
                return Some(kept);
            }
            kept.unmap();
        }
        let mapping = pages::map(size)?.cast::<usize>();
        if size >= MIN_HUGE {
            pages::prefer_huge(mapping.as_ptr() as usize, size);
        }
        // SAFETY: the mapping is fresh, aligned, and at least as large as the header.
        unsafe { mapping.write(size) };
        Some(Block(mapping))
    }

    pub fn start(&self) -> *mut u8 {
        self.0.as_ptr().cast::<u8>().wrapping_add(HEADER)
    }

    /// # Safety
    ///
    /// `start` is that of a block that was forgotten.
    pub unsafe fn from_start(start: *mut u8) -> Block {
        // SAFETY: the caller's promise.
        Block(unsafe { NonNull::new_unchecked(start.sub(HEADER).cast()) })
    }

    pub fn capacity(&self) -> usize {
        self.size() - HEADER
    }

    fn size(&self) -> usize {
        // SAFETY: the header was written when the block was mapped.
        unsafe { self.0.read() }
    }

    fn unmap(self) {
        // SAFETY: the block is the only owner of its mapping, and is forgotten.
        unsafe { pages::unmap(self.0.cast(), self.size()) };
        core::mem::forget(self);
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let keep = |slot: &AtomicPtr<usize>| {
            slot.compare_exchange(ptr::null_mut(), self.0.as_ptr(), AcqRel, Acquire).is_ok()
        };
        if self.size() > MAX_KEPT || !KEPT.iter().any(keep) {
            Block(self.0).unmap();
        }
    }
}

/// Gives the kept blocks back, before the runtime is unloaded.
pub fn release() {
    crate::speculation::release();
    KEPT.iter()
        .filter_map(|slot| NonNull::new(slot.swap(ptr::null_mut(), Acquire)))
        .map(Block)
        .for_each(Block::unmap);
}
