//! Has the pages of a fresh array come from the nodes of the workers whose shares they are.
//!
//! A page goes to the node of the thread that touches it first. Where a parallel loop fills the array that is its
//! owner, but serial code would put all of it on one node. A preference says the same without claiming any memory.

use core::ops::Range;
use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::Relaxed;

use asterix_machine::topology::has_several_nodes;

use super::{SEATS, plan, speed};
use crate::os::{self, pages};
use crate::settings::Settings;

const HUGE_PAGE: usize = 2 << 20;

/// Compiled code calls this for a large block from the allocator that some parallel loop uses.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_place_pages(start: usize, bytes: usize) {
    /// Zero until it is known.
    static NODES: AtomicU8 = AtomicU8::new(0);
    if NODES.load(Relaxed) == 0 {
        NODES.store(1 + u8::from(has_several_nodes(os::read_file)), Relaxed);
    }
    if NODES.load(Relaxed) > 1 {
        let settings = Settings::get();
        plan(settings);
        let seats = (0..settings.threads).zip(&SEATS).filter(|(_, seat)| seat.is_bound.load(Relaxed));
        let owners = seats.map(|(thread, seat)| (seat.node.load(Relaxed), speed(thread)));
        divide(start..start + bytes, owners, pages::prefer_node);
    }
}

/// Gives `place` each node's part, in whole huge pages, unless one node would have it all.
fn divide(
    array: Range<usize>,
    owners: impl Iterator<Item = (u16, u32)> + Clone,
    mut place: impl FnMut(Range<usize>, u16),
) {
    let total: usize = owners.clone().map(|(_, weight)| weight as usize).sum();
    let (mut owners, mut weights, mut from) = (owners.peekable(), 0, array.start.next_multiple_of(HUGE_PAGE));
    let mut is_divided = false;
    while let Some((node, weight)) = owners.next() {
        weights += weight as usize;
        let next = owners.peek().map(|next| next.0);
        is_divided |= next.is_some_and(|next| next != node);
        let to = (array.start + array.len() / total * weights) / HUGE_PAGE * HUGE_PAGE;
        if is_divided && next != Some(node) && from < to {
            place(from..to, node);
            from = to;
        }
    }
}

#[cfg(embedded)]
core::arch::global_asm!(".hidden __asterix_place_pages");

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(owners: &[(u16, u32)]) -> Vec<(Range<usize>, u16)> {
        let mut parts = Vec::new();
        let place =
            |part: Range<usize>, node| parts.push((part.start / HUGE_PAGE..part.end / HUGE_PAGE, node));
        divide(HUGE_PAGE + 16..41 * HUGE_PAGE + 16, owners.iter().copied(), place);
        parts
    }

    #[test]
    fn nodes_get_the_shares_of_their_workers() {
        assert_eq!(parts(&[(1, 256), (1, 256), (1, 256), (0, 256)]), [(2..31, 1), (31..41, 0)]);
        assert_eq!(parts(&[(1, 256), (1, 256)]), []);
    }
}
