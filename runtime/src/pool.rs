//! The worker threads: when they start, what they do, and when they stop.
//!
//! One job is shared at a time. A loop that finds the pool taken, because it is nested in another or runs on
//! another of the program's threads, stays on its own thread.

use core::ffi::c_void;
use core::ops::Range;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

use crate::board::{Board, Padded};
use crate::job::Job;
use crate::ledger::Ledger;
use crate::os::futex::Patience;
use crate::os::thread::{self, ExitHook, Thread};
use crate::os::{affinity, cycles, process_id};
use crate::placement::{self, CONGESTION, Watch};
use crate::settings::{MAX_THREADS, Settings};

/// Cycles that the caller loses by starting one worker.
const START_COST: u64 = 100_000;
/// What it is taken to cost to call the workers while other programs have their cores: several time slices.
const CONGESTED_COST: u64 = 20_000_000;

/// An idle worker stays awake over a short serial stretch, but lets any other thread have its core.
const IDLE: Patience = Patience { spin: 60_000, yielding: 1_500_000 };
/// The caller does not yield: it would lose a time slice to save a few microseconds.
const JOINING: Patience = Patience { spin: 400_000, yielding: 0 };
/// With more threads than cores, the thread that is awaited probably needs this core.
const CROWDED: Patience = Patience { spin: 2_000, yielding: 0 };

// The values of `STATE`. The thread that sets `STARTING` or `STOPPING` has `CREW` to itself.
const STOPPED: u8 = 0;
const STARTING: u8 = 1;
const RUNNING: u8 = 2;
const STOPPING: u8 = 3;

// SAFETY: a board is made of atomics, and empty when they are all zero.
static BOARD: Board<Job, MAX_THREADS> = unsafe { core::mem::zeroed() };
static TAKEN: Padded<AtomicBool> = Padded(AtomicBool::new(false));
/// The processor on which the last job was posted.
static CALLER_PLACE: Padded<AtomicU32> = Padded(AtomicU32::new(u32::MAX));
// SAFETY: a watch is made of atomic numbers.
static CALLER_WATCH: Padded<Watch> = unsafe { core::mem::zeroed() };
static LEDGER: Padded<Ledger> = Padded(Ledger::new());
static STATE: AtomicU8 = AtomicU8::new(STOPPED);
static CREW: Crew = Crew {
    size: AtomicU32::new(0),
    threads: [const { Thread::new() }; MAX_THREADS],
    process: AtomicU32::new(0),
    starter_exit: ExitHook::new(),
};

struct Crew {
    size: AtomicU32,
    threads: [Thread; MAX_THREADS],
    /// The process that has the threads; zero before the first start.
    process: AtomicU32,
    /// Stops the workers when the thread that started them ends, or they would keep the process alive.
    starter_exit: ExitHook,
}

/// What the caller itself did of a shared job.
pub struct Contribution {
    pub pieces: u32,
    pub cycles: u64,
}

/// Runs these positions of the job: with the workers, or else alone, with nothing to tell.
pub fn share(job: Job, positions: Range<u32>, settings: Settings) -> Option<Contribution> {
    if !take() {
        job.run_alone(positions);
        return None;
    }
    let own = job.as_caller(|| {
        prepare(settings);
        let (count, waking, posted) =
            (positions.end - positions.start, BOARD.bell().has_sleepers(), cycles());
        BOARD.post(&job, positions, CREW.size.load(Relaxed) + 1, placement::speed);
        let start = cycles();
        if waking {
            LEDGER.0.woke(start.saturating_sub(posted));
        }
        let pieces = run_all(&job, BOARD.claim(0, placement::gap));
        let own = Contribution { pieces, cycles: cycles().saturating_sub(start) };
        BOARD.join(pieces, if settings.crowded { CROWDED } else { JOINING });
        let delay = cycles().saturating_sub(start + own.cycles);
        let relief = (own.cycles * u64::from(count - pieces)).checked_div(pieces.into());
        LEDGER.0.shared(relief.unwrap_or(delay), delay);
        own
    });
    TAKEN.0.store(false, Release);
    Some(own)
}

/// Hands all of a job to the workers while the caller does something else, unless the pool is taken.
///
/// # Safety
///
/// If it gives `true`, the job stays where it is until this thread has called [`recall`].
pub unsafe fn lend(job: &Job, settings: Settings) -> bool {
    let is_ours = take();
    if is_ours {
        prepare(settings);
        BOARD.post(job, 0..job.count(), CREW.size.load(Relaxed) + 1, placement::speed);
    }
    is_ours
}

/// Runs what the workers have left of the job that this thread lent them, and waits for the rest.
pub fn recall(job: &Job, settings: Settings) {
    job.as_caller(|| {
        BOARD.join(
            run_all(job, BOARD.claim(0, placement::gap)),
            if settings.crowded { CROWDED } else { JOINING },
        )
    });
    TAKEN.0.store(false, Release);
}

/// How long a thread without work stays awake.
pub fn patience(settings: Settings) -> Patience {
    if settings.crowded { CROWDED } else { IDLE }
}

fn take() -> bool {
    !is_taken() && !TAKEN.0.swap(true, Acquire)
}

fn prepare(settings: Settings) {
    let is_stopped = STATE.load(Relaxed) == STOPPED;
    if is_stopped {
        placement::plan(Settings::get());
    }
    CALLER_WATCH.0.keep(0, settings.crowded);
    let place = affinity::current();
    if CALLER_PLACE.0.load(Relaxed) != place {
        CALLER_PLACE.0.store(place, Relaxed);
    }
    if is_stopped {
        start(Settings::get().threads - 1);
    }
}

/// Of the worker that calls this; zero for any of the program's threads.
pub fn own_number() -> usize {
    let mut workers = CREW.threads.iter().take(CREW.size.load(Relaxed) as usize);
    workers.position(Thread::is_current).map_or(0, |position| position + 1)
}

pub fn is_taken() -> bool {
    TAKEN.0.load(Relaxed)
}

/// The cycles that it would now take to get the workers' attention.
pub fn rousing_cost(settings: Settings) -> u64 {
    match STATE.load(Relaxed) {
        RUNNING if CONGESTION.is_on() => CONGESTED_COST,
        RUNNING if BOARD.bell().has_sleepers() => LEDGER.0.price_of_waking(),
        RUNNING => 0,
        _ => START_COST * u64::from(settings.threads - 1),
    }
}

fn run_all(job: &Job, positions: impl Iterator<Item = u32>) -> u32 {
    positions.fold(0, |count, position| {
        job.run(position);
        count + 1
    })
}

extern "C" fn work(number: *mut c_void) -> *mut c_void {
    let settings = Settings::get();
    let (crowded, patience) = (settings.crowded, patience(settings));
    let (number, watch) = (number.addr() as u32, Watch::default());
    loop {
        let heard = BOARD.bell().rings();
        if STATE.load(Relaxed) == STOPPING {
            return core::ptr::null_mut();
        }
        watch.keep(number, crowded);
        // A kernel may wake a worker on the caller's own core, time after time, while another stands idle.
        let taken = CALLER_PLACE.0.load(Relaxed);
        if !crowded && !watch.is_seated(number) && affinity::current() == taken {
            affinity::keep_to(|processor| processor != taken);
        }
        let mut claims =
            BOARD.claim(number, placement::gap).inspect(|_| watch.keep(number, crowded)).peekable();
        if claims.peek().is_some() {
            // SAFETY: this thread holds a claim, so the caller keeps the job alive until the report.
            let job = unsafe { &*BOARD.job() };
            let finished = job.as_worker(|| run_all(job, claims));
            BOARD.report(finished);
        }
        BOARD.bell().await_ring(heard, patience);
    }
}

/// Starts as many of the workers as the system allows, which may be none.
#[cold]
fn start(workers: u32) {
    if STATE.compare_exchange(STOPPED, STARTING, Acquire, Relaxed).is_err() {
        return;
    }
    if CREW.process.swap(process_id(), Relaxed) == 0 {
        thread::in_forked_child(forget_workers);
    }
    let mut size = 0;
    if CREW.starter_exit.arm(starter_exits) {
        while size < workers && CREW.threads[size as usize].spawn(work, size as usize + 1) {
            size += 1;
        }
    }
    CREW.size.store(size, Relaxed);
    STATE.store(RUNNING, Release);
}

/// Ends the workers. Another thread's job may be under way: its caller runs what they leave.
fn stop() {
    // A child made without `fork` has been through no handler, and has no workers to wait for.
    let ours = STATE.load(Acquire) == RUNNING && CREW.process.load(Relaxed) == process_id();
    if !ours || STATE.compare_exchange(RUNNING, STOPPING, Acquire, Relaxed).is_err() {
        return;
    }
    BOARD.bell().ring();
    CREW.threads.iter().take(CREW.size.swap(0, Relaxed) as usize).for_each(Thread::join);
    STATE.store(STOPPED, Release);
}

extern "C" fn starter_exits(_: *mut c_void) {
    stop();
}

/// Only the forking thread lives on in a child, so the next loop there starts new workers.
extern "C" fn forget_workers() {
    BOARD.clear();
    CREW.size.store(0, Relaxed);
    STATE.store(STOPPED, Relaxed);
    TAKEN.0.store(false, Relaxed);
}

/// No thread may be left in this code when `dlclose` unmaps it. Priority 0 runs after all other destructors.
#[used]
#[unsafe(link_section = ".fini_array.00000")]
static UNLOAD: extern "C" fn() = unload;

extern "C" fn unload() {
    // With a job under way this is `exit`, which must not wait for the loop.
    if !is_taken() {
        stop();
        CREW.starter_exit.remove();
        crate::scratch::release();
    }
}
