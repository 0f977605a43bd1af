//! The inspection of linked nodes: whether they make a tree, so that calls on different children never meet.
//!
//! It follows every link, also those that the program would not, which may hold anything. So it reads only what the
//! kernel lists as readable.

use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use core::ops::Range;
use core::ptr::{NonNull, with_exposed_provenance};

use super::site::RecursionSite;
use crate::os::mappings::{Mappings, TEXT_BYTES};
use crate::os::{cycles, pages};
use crate::pool;
use crate::scratch::Block;
use crate::settings::Settings;

/// Nodes that share so many bytes count as overlapping.
const GRAIN: usize = 8;
const MAX_AREAS: usize = 64;
const MAX_PENDING: usize = 1 << 16;
/// How many nodes are on their way to the cache at once.
const AHEAD: usize = 8;

struct Shape {
    extent: Range<isize>,
    first_link: isize,
    /// A bit for each word from the first link.
    links: u64,
}

/// A stretch of readable memory, with a bit for each grain that a node has taken.
struct Area {
    range: Range<usize>,
    bits: NonNull<u8>,
}

struct Areas<'t> {
    mappings: Mappings<'t>,
    known: [Option<Area>; MAX_AREAS],
}

/// Nonzero if a fork at this site is worth an inspection, and the nodes that the root leads to make a tree.
/// A node is the bytes from `start` up to `end`, which hold its links.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_is_tree(
    site: &RecursionSite,
    root: usize,
    start: isize,
    end: isize,
    first_link: isize,
    links: u64,
) -> u64 {
    let (settings, began) = (Settings::get(), cycles());
    let is_test = site.is_forced() || settings.shuffle_seed.is_some();
    if !is_test && (settings.threads == 1 || pool::is_taken()) {
        site.back_off();
        return 0;
    }
    let holds = inspect(root, &Shape { extent: start..end, first_link, links }).is_some();
    if !is_test {
        site.inspected(holds, cycles().saturating_sub(began));
    }
    holds.into()
}

#[cfg(embedded)]
core::arch::global_asm!(".hidden __asterix_is_tree");

fn inspect(root: usize, shape: &Shape) -> Option<()> {
    let block = Block::borrow(MAX_PENDING * size_of::<usize>() + TEXT_BYTES)?;
    // SAFETY: the two parts make up the block, and mapped memory is never uninitialized.
    let (pending, text) = unsafe {
        let pending = block.start().cast::<usize>();
        (
            core::slice::from_raw_parts_mut(pending, MAX_PENDING),
            core::slice::from_raw_parts_mut(pending.add(MAX_PENDING).cast::<u8>(), TEXT_BYTES),
        )
    };
    let mut areas = Areas { mappings: Mappings::read(text)?, known: [const { None }; MAX_AREAS] };
    pending[0] = root;
    let mut count = usize::from(root != 0);
    while count > 0 {
        let (mut batch, taken) = ([0; AHEAD], count.min(AHEAD));
        count -= taken;
        batch[..taken].copy_from_slice(&pending[count..][..taken]);
        for &node in &batch[..taken] {
            areas.take(
                node.checked_add_signed(shape.extent.start)?..node.checked_add_signed(shape.extent.end)?,
            )?;
            let (table, mut links) = (node.wrapping_add_signed(shape.first_link), shape.links);
            while links != 0 {
                let link =
                    with_exposed_provenance::<usize>(table).wrapping_add(links.trailing_zeros() as usize);
                // SAFETY: the link is in the node's extent, which was found readable.
                let child = unsafe { link.read_unaligned() };
                // SAFETY: SSE is part of x86-64, and a prefetch never faults.
                unsafe {
                    _mm_prefetch(
                        with_exposed_provenance(child.wrapping_add_signed(shape.first_link)),
                        _MM_HINT_T0,
                    )
                };
                *pending.get_mut(count)? = child;
                count += usize::from(child != 0);
                links &= links - 1;
            }
        }
    }
    Some(())
}

impl Areas<'_> {
    /// Fails if the bytes cannot be read, or some of them are taken.
    fn take(&mut self, bytes: Range<usize>) -> Option<()> {
        let mut known = self.known.iter_mut();
        let slot = known.find(|slot| slot.as_ref().is_none_or(|area| area.range.contains(&bytes.start)))?;
        if slot.is_none() {
            let range = self.mappings.around(bytes.start);
            *slot = Some(Area { bits: pages::map(bitmap_bytes(&range))?, range });
        }
        let area =
            slot.as_ref().filter(|area| area.range.contains(&bytes.start) && bytes.end <= area.range.end)?;
        let (mut at, end) =
            ((bytes.start - area.range.start) / GRAIN, (bytes.end - area.range.start).div_ceil(GRAIN));
        while at < end {
            let count = (end - at).min(64 - at % 64);
            let mask = u64::MAX >> (64 - count) << (at % 64);
            // SAFETY: the bitmap has a word for each 64 grains of the area, and is this inspection's alone.
            let word = unsafe { area.bits.cast::<u64>().add(at / 64).as_mut() };
            (*word & mask == 0).then_some(())?;
            *word |= mask;
            at += count;
        }
        Some(())
    }
}

fn bitmap_bytes(range: &Range<usize>) -> usize {
    (range.len() / (64 * GRAIN) + 1) * size_of::<u64>()
}

impl Drop for Area {
    fn drop(&mut self) {
        // SAFETY: the area is the only owner of its bitmap.
        unsafe { pages::unmap(self.bits, bitmap_bytes(&self.range)) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nodes of three words, of which the last two are links: each the number of a word, or else an address.
    fn is_tree(links: &[[usize; 2]]) -> bool {
        let mut words = vec![0; 3 * links.len()];
        let root = words.as_ptr().expose_provenance();
        for (node, links) in words.chunks_mut(3).zip(links) {
            node[1..]
                .copy_from_slice(&links.map(|to| if (1..99).contains(&to) { root + 8 * to } else { to }));
        }
        inspect(
            core::hint::black_box(&words).as_ptr().addr(),
            &Shape { extent: 0..24, first_link: 8, links: 3 },
        )
        .is_some()
    }

    #[test]
    fn shared_overlapping_and_unreadable_nodes_make_no_tree() {
        assert!(is_tree(&[[3, 6], [0, 9], [0, 0], [0, 0]]));
        assert!(!is_tree(&[[3, 6], [0, 9], [9, 0], [0, 0]]));
        assert!(!is_tree(&[[3, 0], [0, 6], [3, 0]]));
        assert!(!is_tree(&[[3, 5], [0, 0], [0, 0]]));
        assert!(!is_tree(&[[3, 4096], [0, 0]]));
        assert!(!is_tree(&[[3, usize::MAX - 3], [0, 0]]));
    }
}
