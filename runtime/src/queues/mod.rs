//! The schedulers `rr`, `met` and `eft`: each thread gets a queue of a job's pieces before any runs.
//!
//! A whole queue is one position on the board, so the caller still runs the queue of a worker that stays away.
//! `costs` learns what the policies go by.

mod costs;

use core::ffi::c_void;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU64};

use asterix_machine::schedule::Policy;

use crate::job::Job;
use crate::order::Order;
use crate::os::cycles;
use crate::settings::{MAX_THREADS, Settings};
use crate::{MAX_PIECES, placement, pool};
pub use costs::Profile;
use costs::{Paces, Timing};

static PACES: Paces = Paces::new();

struct Queues<'r> {
    run: &'r dyn Fn(u32, u32),
    owners: &'r [u8],
    /// The cycles of each piece, and the thread that ran each queue.
    times: [AtomicU64; MAX_PIECES as usize],
    runners: [AtomicU8; MAX_THREADS],
}

/// How many queues a job of this many pieces gets. More than there are cores would only wait for each other.
fn count(pieces: u32, settings: Settings) -> u32 {
    pieces.min(settings.threads).min(settings.cores)
}

/// Calls `run(queue, piece)` for each piece, and gives the cycles of them all.
///
/// # Safety
///
/// Those calls must be safe on any threads at once, if their queues differ. There are 1 to [`MAX_PIECES`].
pub unsafe fn run(
    pieces: u32,
    profile: &Profile,
    policy: Policy,
    settings: Settings,
    run: &dyn Fn(u32, u32),
) -> u64 {
    let (count, mut owners) = (count(pieces, settings), [0; MAX_PIECES as usize]);
    let owners = &mut owners[..pieces as usize];
    PACES.deal(policy, profile, count as usize, placement::speed, owners);
    let queues = Queues {
        run,
        owners,
        times: [const { AtomicU64::new(0) }; _],
        runners: [const { AtomicU8::new(0) }; _],
    };
    let context = core::ptr::from_ref(&queues).cast_mut().cast();
    // SAFETY: the queues outlive the job, and they hand each piece to one position.
    pool::share(unsafe { Job::new(run_queue, context, count, Order::Ascending) }, 0..count, settings);
    let timing = |piece: usize| Timing {
        thread: queues.runners[usize::from(owners[piece])].load(Relaxed).into(),
        cycles: queues.times[piece].load(Relaxed),
    };
    PACES.learn(profile, settings.threads as usize, placement::speed, owners.len(), timing);
    (0..owners.len()).map(|piece| timing(piece).cycles).sum()
}

unsafe extern "C" fn run_queue(queues: *mut c_void, queue: i64) {
    // SAFETY: `run` passes its queues.
    let Queues { run, owners, times, runners } = unsafe { &*queues.cast::<Queues>() };
    runners[queue as usize].store(pool::own_number() as u8, Relaxed);
    for (piece, _) in owners.iter().enumerate().filter(|&(_, &owner)| i64::from(owner) == queue) {
        let start = cycles();
        run(queue as u32, piece as u32);
        times[piece].store(cycles().saturating_sub(start), Relaxed);
    }
}
