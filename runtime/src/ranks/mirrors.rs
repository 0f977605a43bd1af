//! A server's copies of rank 0's allocations. Pages of them that no loop touches cost nothing.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::cell::UnsafeCell;
use core::ptr::{self, NonNull};

use asterix_exchange::{Bytes, Order, length};

use crate::os::pages;

/// A copy lies in its cache lines as the original does, and vector code may read a little around it.
const LINE_BYTES: usize = 64;
const MIN_MAPPED: usize = 128 << 10;
const MIN_HUGE: usize = 4 << 20;

struct Mirror {
    end: u64,
    start: *mut u8,
    storage: Storage,
}

enum Storage {
    Small(#[expect(dead_code, reason = "it is kept for its memory")] Vec<u8>),
    Mapped(NonNull<u8>, usize),
}

/// By their starts on rank 0, where this is empty.
struct Mirrors(UnsafeCell<BTreeMap<u64, Mirror>>);

// SAFETY: they change only in `update`, while no other thread looks.
unsafe impl Sync for Mirrors {}

static MIRRORS: Mirrors = Mirrors(UnsafeCell::new(BTreeMap::new()));

/// An address outside all copies is one that no piece follows.
pub fn at(address: u64) -> *mut u8 {
    // SAFETY: see `Mirrors`.
    match unsafe { &*MIRRORS.0.get() }.range(..=address).next_back() {
        Some((&start, mirror)) if address < mirror.end => {
            mirror.start.wrapping_add((address - start) as usize)
        }
        _ => ptr::with_exposed_provenance_mut(address as usize),
    }
}

/// Drops and makes the copies that an order lists. `None` without memory.
///
/// # Safety
///
/// No piece is running.
pub unsafe fn update(order: &Order) -> Option<()> {
    // SAFETY: the caller's promise.
    let mirrors = unsafe { &mut *MIRRORS.0.get() };
    order.released.iter().for_each(|start| drop(mirrors.remove(start)));
    for bytes in &order.mirrored {
        mirrors.insert(bytes.start, Mirror::of(bytes)?);
    }
    Some(())
}

impl Mirror {
    fn of(bytes: &Bytes) -> Option<Mirror> {
        let size = length(bytes) + 3 * LINE_BYTES;
        let (first, storage) = if size < MIN_MAPPED {
            let mut zeros = alloc::vec![0; size];
            (zeros.as_mut_ptr(), Storage::Small(zeros))
        } else {
            let mapping = pages::reserve(size)?;
            if size >= MIN_HUGE {
                pages::prefer_huge(mapping.as_ptr() as usize, size);
            }
            (mapping.as_ptr(), Storage::Mapped(mapping, size))
        };
        let skew = (bytes.start as usize).wrapping_sub(first.expose_provenance()) % LINE_BYTES;
        Some(Mirror { end: bytes.end, start: first.wrapping_add(LINE_BYTES + skew), storage })
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        if let Storage::Mapped(start, size) = self.storage {
            // SAFETY: the mirror owns its mapping.
            unsafe { pages::unmap(start, size) };
        }
    }
}

/// This rank's bytes at these addresses of rank 0.
///
/// # Safety
///
/// They are within one allocation of the directory, which this rank has, and nothing else uses them meanwhile.
pub unsafe fn bytes<'m>(bytes: &Bytes) -> &'m mut [u8] {
    // SAFETY: the caller's promise.
    unsafe { core::slice::from_raw_parts_mut(at(bytes.start), length(bytes)) }
}
