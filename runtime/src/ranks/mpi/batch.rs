//! Messages that are posted together, and then awaited.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ptr;

use asterix_exchange::{Bytes, Order, Rank, Transfer, length};

use super::{Mpi, Request, Tag, Way};
use crate::os::futex::{self, Patience};
use crate::ranks::mirrors;

/// Longer ranges go in several messages, each of whose arrivals shows that waiting awake is worthwhile.
const MESSAGE_BYTES: usize = 4 << 20;
/// Shorter ranges for one peer are packed together.
const PACKED_BYTES: usize = 16 << 10;
/// A list of words starts with its length, in a message of at most this many.
const FIRST_WORDS: usize = 256;

/// MPI itself would spin for as long as rank 0 runs serial code, and take a core from it.
const AWAKE: Patience = Patience { spin: 50_000, yielding: 8_000_000 };
/// After that, in nanoseconds. Each nap is a little longer than the last.
const NAPS: [u64; 2] = [20_000, 1_000_000];

pub struct Batch<'m> {
    mpi: &'m Mpi,
    requests: Vec<Request>,
    /// What is being sent.
    lists: Vec<Vec<u64>>,
}

impl<'m> Batch<'m> {
    pub fn new(mpi: &'m Mpi) -> Self {
        Batch { mpi, requests: Vec::new(), lists: Vec::new() }
    }

    /// # Safety
    ///
    /// The bytes stay for the library's use until the next [`Batch::wait`] has returned.
    unsafe fn post(&mut self, way: Way, peer: Rank, tag: Tag, start: *mut u8, length: usize) {
        for skipped in (0..length).step_by(MESSAGE_BYTES) {
            let part = ptr::slice_from_raw_parts_mut(
                start.wrapping_add(skipped),
                MESSAGE_BYTES.min(length - skipped),
            );
            // SAFETY: the caller's promise.
            self.requests.push(unsafe { self.mpi.post(way, peer, tag, part) });
        }
    }

    fn wait(&mut self) {
        for request in self.requests.drain(..) {
            let (request, mut nap) = (core::cell::RefCell::new(request), NAPS[0]);
            let is_done = || self.mpi.is_done(&mut request.borrow_mut());
            if !futex::spin_until(AWAKE, is_done) {
                while !is_done() {
                    futex::wait_for(&0.into(), 0, nap);
                    nap = NAPS[1].min(nap + nap / 32);
                }
            }
        }
    }

    /// For [`Mpi::receive_words`].
    pub fn send_words(&mut self, peer: Rank, mut words: Vec<u64>) {
        words.insert(0, words.len() as u64);
        let cut = words.len().min(FIRST_WORDS);
        for part in [0..cut, cut..words.len()] {
            // SAFETY: the batch keeps the words, and waits before it drops them.
            unsafe {
                self.post(
                    Way::Send,
                    peer,
                    Tag::Command,
                    words.as_mut_ptr().add(part.start).cast(),
                    8 * part.len(),
                )
            };
        }
        self.lists.push(words);
    }

    /// Does the sends and receives of an order, and waits for the whole batch.
    ///
    /// # Safety
    ///
    /// This rank has the order's allocations, and nothing else uses them meanwhile.
    pub unsafe fn transfer(mut self, order: &Order) {
        let is_packed = |bytes: &Bytes| length(bytes) < PACKED_BYTES;
        let mut packs: [BTreeMap<Rank, Vec<u8>>; 2] = Default::default();
        // SAFETY: the caller's promise; an order's sends and receives are apart, and the packs outlast the wait.
        unsafe {
            for (way, transfers) in [(Way::Receive, &order.receives), (Way::Send, &order.sends)] {
                for Transfer { peer, bytes } in transfers {
                    let start = mirrors::at(bytes.start);
                    if is_packed(bytes) {
                        // For a receive this only makes room.
                        packs[way as usize]
                            .entry(*peer)
                            .or_default()
                            .extend_from_slice(core::slice::from_raw_parts(start, length(bytes)));
                    } else {
                        self.post(way, *peer, Tag::Data, start, length(bytes));
                    }
                }
                for (&peer, pack) in &mut packs[way as usize] {
                    self.post(way, peer, Tag::Data, pack.as_mut_ptr(), pack.len());
                }
            }
            self.wait();
            for Transfer { peer, bytes } in order.receives.iter().rev().filter(|it| is_packed(&it.bytes)) {
                let pack = packs[Way::Receive as usize].entry(*peer).or_default();
                let rest = pack.len() - length(bytes);
                mirrors::bytes(bytes).copy_from_slice(&pack[rest..]);
                pack.truncate(rest);
            }
        }
    }
}

impl Drop for Batch<'_> {
    fn drop(&mut self) {
        self.wait();
    }
}

impl Mpi {
    fn now(&self, way: Way, peer: Rank, tag: Tag, bytes: *mut [u8]) {
        // SAFETY: the callers have the bytes borrowed, and the batch waits when it is dropped.
        unsafe { Batch::new(self).post(way, peer, tag, bytes.cast(), bytes.len()) };
    }

    pub fn send(&self, peer: Rank, bytes: &[u8]) {
        self.now(Way::Send, peer, Tag::Data, ptr::from_ref(bytes).cast_mut());
    }

    pub fn receive(&self, peer: Rank, bytes: &mut [u8]) {
        self.now(Way::Receive, peer, Tag::Data, bytes);
    }

    pub fn receive_words(&self, peer: Rank) -> Vec<u64> {
        let receive = |words: &mut [u64]| {
            let bytes = ptr::slice_from_raw_parts_mut(words.as_mut_ptr().cast(), size_of_val(words));
            self.now(Way::Receive, peer, Tag::Command, bytes);
        };
        let mut words = alloc::vec![0; FIRST_WORDS];
        receive(&mut words);
        words.resize(words[0] as usize + 1, 0);
        receive(words.get_mut(FIRST_WORDS..).unwrap_or_default());
        words.remove(0);
        words
    }
}
