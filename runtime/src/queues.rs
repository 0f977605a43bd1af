//! The schedulers `rr`, `met` and `eft`: each thread gets a queue of a loop's pieces before any runs.
//!
//! A whole queue is one position on the board, so the caller still runs the queue of a worker that stays away.

use core::ffi::c_void;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

use asterix_machine::schedule::{Offer, Policy, Scheduler};

use crate::job::Job;
use crate::order::Order;
use crate::os::cycles;
use crate::settings::{MAX_THREADS, Settings};
use crate::{MAX_PIECES, pool};

/// The time of a piece on the fastest thread.
const FASTEST: u32 = 256;
/// Threads that differ by less are equals.
const STEP: u32 = FASTEST / 2;
const SLOWEST: u32 = 16 * FASTEST;

/// For each thread, how much longer than `FASTEST` its pieces have taken lately.
static LAG: [AtomicU32; MAX_THREADS] = [const { AtomicU32::new(0) }; MAX_THREADS];

struct Queues<'j> {
    job: &'j Job,
    owners: [u8; MAX_PIECES as usize],
    /// For each thread, the cycles of an average piece, or zero.
    times: [AtomicU64; MAX_THREADS],
}

/// Gives the cycles of an average piece on the fastest thread.
pub fn run(job: &Job, policy: Policy, settings: Settings) -> u64 {
    let threads = settings.threads.min(job.count()) as usize;
    let mut queues = Queues { job, owners: [0; _], times: [const { AtomicU64::new(0) }; _] };
    let (mut scheduler, mut free) = (Scheduler::new(policy), [0; MAX_THREADS]);
    for owner in queues.owners.iter_mut().take(job.count() as usize) {
        let offer = |thread: usize| {
            Some(Offer {
                start: free[thread],
                duration: (FASTEST + LAG[thread].load(Relaxed) / STEP * STEP).into(),
            })
        };
        if let Some((thread, offer)) = scheduler.assign(threads, offer) {
            (*owner, free[thread]) = (thread as u8, offer.start + offer.duration);
        }
    }
    let context = core::ptr::from_ref(&queues).cast_mut().cast();
    // SAFETY: the queues outlive the job, and they hand each piece to one position.
    let outer = unsafe { Job::new(run_queue, context, threads as u32, Order::Ascending) };
    job.as_caller(|| pool::share(outer, 0..threads as u32, settings));
    learn(&queues.times[..threads])
}

unsafe extern "C" fn run_queue(queues: *mut c_void, thread: i64) {
    // SAFETY: `run` passes its queues.
    let Queues { job, owners, times } = unsafe { &*queues.cast::<Queues>() };
    let (start, own) =
        (cycles(), (0..job.count()).filter(|&piece| i64::from(owners[piece as usize]) == thread));
    let done = own.map(|piece| job.run(piece)).count() as u64;
    times[thread as usize].store(cycles().wrapping_sub(start).checked_div(done).unwrap_or(0), Relaxed);
}

/// A thread that got nothing is forgiven by halves, so that it is tried again.
fn learn(times: &[AtomicU64]) -> u64 {
    let fastest = times.iter().map(|time| time.load(Relaxed)).filter(|&time| time > 0).min().unwrap_or(1);
    for (time, lag) in times.iter().zip(&LAG) {
        let seen = (time.load(Relaxed).saturating_mul(FASTEST.into()) / fastest).min(SLOWEST.into()) as u32;
        lag.store(lag.load(Relaxed).midpoint(seen.saturating_sub(FASTEST)), Relaxed);
    }
    fastest
}
