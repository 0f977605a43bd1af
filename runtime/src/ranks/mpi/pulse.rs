//! Notices a rank that has died where the launcher lets the others live on, as `srun` does by default.
//!
//! A thread on each rank exchanges beats: rank 0 with all, and the others with rank 0. Silence is counted in this
//! thread's own naps, so a job that is suspended as a whole does not end. Each side closes with a last beat, after which
//! no message is left for `MPI_Finalize` to complain of.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ffi::c_void;
use core::ptr;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use asterix_exchange::Rank;

use super::{Mpi, Request, Tag, Way};
use crate::os::futex;
use crate::os::thread::Thread;

const SECOND: u64 = 1_000_000_000;
/// In nanoseconds: between beats, and between looks while closing.
const NAPS: [u64; 2] = [SECOND / 4, 100_000];
/// An ordinary beat, and the last.
static BEATS: [u8; 2] = [0, 1];

pub struct Pulse {
    mpi: &'static Mpi,
    is_closing: AtomicU32,
    thread: Thread,
}

struct Peer {
    rank: Rank,
    inbox: Box<u8>,
    /// `None` after its last beat.
    receive: Option<Request>,
    send: Option<Request>,
    is_told: bool,
    silence: u64,
}

impl Pulse {
    pub fn start(mpi: &'static Mpi) -> &'static Pulse {
        let pulse = &*Box::leak(Box::new(Pulse { mpi, is_closing: 0.into(), thread: Thread::new() }));
        if !pulse.thread.spawn(beat, ptr::from_ref(pulse).expose_provenance()) {
            mpi.fail(format_args!("it cannot start a thread"));
        }
        pulse
    }

    /// Returns once the peers have closed too.
    pub fn close(&self) {
        self.is_closing.store(1, Relaxed);
        futex::wake_all(&self.is_closing);
        self.thread.join();
    }
}

extern "C" fn beat(pulse: *mut c_void) -> *mut c_void {
    // SAFETY: `start` passes a pulse that is never freed.
    let Pulse { mpi, is_closing, .. } = unsafe { &*ptr::with_exposed_provenance::<Pulse>(pulse.addr()) };
    let ranks = if mpi.rank == 0 { 1..mpi.size } else { 0..1 };
    let mut peers = Vec::from_iter(ranks.map(|rank| Peer::new(mpi, rank)));
    while !peers.is_empty() {
        let closing = is_closing.load(Relaxed);
        let nap = NAPS[closing as usize];
        peers.retain_mut(|peer| peer.exchange(mpi, closing != 0));
        for peer in peers.iter_mut().filter(|peer| peer.receive.is_some()) {
            peer.silence += nap;
            if peer.silence / SECOND >= mpi.timeout {
                mpi.fail(format_args!(
                    "rank {} has been silent for {} s (ASTERIX_TIMEOUT)",
                    peer.rank, mpi.timeout
                ));
            }
        }
        futex::wait_for(is_closing, closing, nap);
    }
    ptr::null_mut()
}

impl Peer {
    fn new(mpi: &Mpi, rank: Rank) -> Peer {
        let mut peer =
            Peer { rank, inbox: Box::new(0), receive: None, send: None, is_told: false, silence: 0 };
        peer.listen(mpi);
        peer
    }

    fn listen(&mut self, mpi: &Mpi) {
        let inbox = ptr::slice_from_raw_parts_mut(&raw mut *self.inbox, 1);
        // SAFETY: a peer is dropped only once its requests are done.
        self.receive = Some(unsafe { mpi.post(Way::Receive, self.rank, Tag::Pulse, inbox) });
    }

    /// Whether there is more to do.
    fn exchange(&mut self, mpi: &Mpi, is_closing: bool) -> bool {
        while self.receive.take_if(|request| mpi.is_done(request)).is_some() {
            self.silence = 0;
            if *self.inbox == BEATS[0] {
                self.listen(mpi);
            }
        }
        self.send.take_if(|request| mpi.is_done(request));
        if self.send.is_none() && !self.is_told {
            let beat = ptr::from_ref(&BEATS[usize::from(is_closing)..][..1]).cast_mut();
            // SAFETY: the beats are static, and only read.
            self.send = Some(unsafe { mpi.post(Way::Send, self.rank, Tag::Pulse, beat) });
            self.is_told = is_closing;
        }
        self.receive.is_some() || self.send.is_some() || !self.is_told
    }
}
