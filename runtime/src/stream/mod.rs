//! Pipelines: the stages of a loop at work on different windows of its iterations.
//!
//! Compiled code opens a stream, takes a ring for each value or block that its stages pass on, runs the stream, and
//! closes it. An iteration has the same slot in every ring. `flow` is the protocol, `pace` sizes the windows, and
//! `files` guards reading ahead.

mod files;
mod flow;
mod pace;

use core::cell::Cell;
use core::ffi::{c_int, c_void};
use core::mem::ManuallyDrop;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use crate::job::Job;
use crate::order::Order;
use crate::os::fenv::FloatState;
use crate::os::futex::Patience;
use crate::os::{Errno, cycles};
use crate::placement::CONGESTION;
use crate::scratch::Block;
use crate::settings::Settings;
use crate::tiles::Tile;
use crate::{ALWAYS, pool, trace};
use flow::{Firing, Flow, Lead};
use pace::Pace;

const MAX_DEPTH: usize = 256;
/// The windows under way for each thread: enough that it has work while the lead is busy with a long one.
const DEPTH_PER_THREAD: u64 = 4;
/// A window has at most this many iterations, and this many bytes unless one iteration has more.
const MAX_WINDOW: u64 = 4096;
const MAX_WINDOW_BYTES: u64 = 256 << 10;
const WINDOW_IN_TESTS: u64 = 3;
const MAX_BYTES: u64 = 256 << 20;
const RING_ALIGNMENT: u64 = 64;

/// The lead runs alone for this many cycles, and for longer if the workers are asleep.
const TRIAL: u64 = 60_000;
/// Unless the estimate for one iteration is this large.
const PLAINLY_LARGE: u64 = 400_000;
/// If threads still would not pay after this many cycles, the plain loop takes over.
const GIVE_UP: u64 = 20_000_000;
const IDLE: Patience = Patience { spin: 40_000, yielding: 1_000_000 };
const CROWDED: Patience = Patience { spin: 2_000, yielding: 0 };

/// The start of a borrowed block, whose rest holds the rings. Only the calling thread uses it.
pub struct Stream {
    depth: u64,
    /// The slots of one window.
    longest: u64,
    estimate: u64,
    /// The bytes of the block that are given out.
    taken: Cell<u64>,
    /// How many iterations of its window the first stage completed before the loop ended.
    ended_after: Cell<Option<u64>>,
    completed: Cell<u64>,
}

/// A stream with `rings` rings that take `slot_bytes` for each iteration, of at least `least_depth` windows. Null if
/// the plain loop should run. `estimate` is in cycles for one iteration, or [`ALWAYS`].
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_stream_open(
    rings: u64,
    slot_bytes: u64,
    least_depth: u64,
    estimate: i64,
) -> *mut Stream {
    let (settings, slot_bytes) = (Settings::get(), slot_bytes.max(1));
    let is_test = estimate == ALWAYS || settings.shuffle_seed.is_some();
    let longest =
        (MAX_WINDOW_BYTES / slot_bytes).clamp(1, if is_test { WINDOW_IN_TESTS } else { MAX_WINDOW });
    let wanted = (DEPTH_PER_THREAD * u64::from(settings.team(is_test))).max(least_depth);
    let depth = wanted.min(MAX_DEPTH as u64).min(MAX_BYTES / (longest * slot_bytes));
    let is_alone = settings.threads == 1 || pool::is_taken();
    // A second window lets the stages overlap, and keeps the last one's blocks while the loop ends in the next.
    if depth < least_depth.max(2) || is_alone && !is_test || FloatState::current().has_traps() {
        return core::ptr::null_mut();
    }
    let header = (size_of::<Stream>() as u64).next_multiple_of(RING_ALIGNMENT);
    let bytes = header + rings * RING_ALIGNMENT + depth * longest * slot_bytes;
    Block::borrow(bytes as usize).map_or(core::ptr::null_mut(), |block| {
        let stream = ManuallyDrop::new(block).start().cast::<Stream>();
        let (taken, ended_after, completed) = (header.into(), None.into(), 0.into());
        // SAFETY: the block is aligned, and has room for the header.
        unsafe {
            stream.write(Stream { depth, longest, estimate: estimate as u64, taken, ended_after, completed })
        };
        stream
    })
}

/// Memory of `bytes` for each slot.
///
/// # Safety
///
/// The stream is open, and was opened for this ring.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_stream_ring(stream: *mut Stream, bytes: u64) -> *mut u8 {
    // SAFETY: the caller's promise.
    let Stream { taken, depth, longest, .. } = unsafe { &*stream };
    let start = taken.replace(taken.get() + (depth * longest * bytes).next_multiple_of(RING_ALIGNMENT));
    stream.cast::<u8>().wrapping_add(start as usize)
}

/// From the first stage: the loop ends, after this many whole iterations of the window.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_stream_end(stream: &Stream, iterations: u64) {
    stream.ended_after.set(Some(iterations));
}

/// Takes windows of at most `iterations` in all through the stages. It may stop after any window. Each firing is
/// `tile(context, stage | length << 8 | first slot << 32, iterations before it)`.
///
/// # Safety
///
/// The calls of the odd stages must be safe on any threads, beside each other and beside those for other windows.
/// There are 3, 5 or 7 stages.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_stream_run(
    tile: Tile,
    context: *mut c_void,
    stages: usize,
    iterations: u64,
    stream: &Stream,
) {
    let settings = Settings::get();
    let is_test = stream.estimate == ALWAYS as u64 || settings.shuffle_seed.is_some();
    let shared = Shared {
        tile,
        context,
        flow: Flow::new(stages, stream.depth as usize),
        windows: [const { [AtomicU64::new(0), AtomicU64::new(0)] }; MAX_DEPTH],
        longest: stream.longest,
        patience: if settings.team(is_test) > settings.cores { CROWDED } else { IDLE },
    };
    let pace = Pace::new(stream.estimate, stream.longest);
    let mut leader = Leader { shared: &shared, stream, stages, iterations, pace, is_test };
    let mut lead = Lead::default();
    match settings.shuffle_seed {
        Some(seed) if settings.threads == 1 || pool::is_taken() => leader.shuffle(&mut lead, seed),
        None if stream.estimate < PLAINLY_LARGE => leader.try_alone(&mut lead, settings),
        _ => {}
    }
    if !lead.is_dry {
        share(&mut leader, &mut lead, settings);
    }
}

/// Frees the rings, and gives the number of whole iterations that have run.
///
/// # Safety
///
/// The stream is open, and neither it nor its rings are used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_stream_close(stream: *mut Stream) -> u64 {
    // SAFETY: the caller's promise; the stream is the start of its block.
    unsafe {
        let completed = (*stream).completed.get();
        drop(Block::from_start(stream.cast()));
        completed
    }
}

/// Sets `errno`, and gives what it was.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_swap_errno(new: c_int) -> c_int {
    let errno = Errno::of_this_thread();
    let old = errno.get();
    errno.set(new);
    old
}

/// The descriptor of a `FILE`, or a negative number.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_descriptor(file: *mut c_void) -> c_int {
    files::descriptor(file)
}

/// One if reads of one descriptor and writes to the other may change places unseen.
#[unsafe(no_mangle)]
pub extern "C" fn __asterix_unrelated(input: c_int, output: c_int) -> i64 {
    files::are_unrelated(input, output).into()
}

#[cfg(embedded)]
core::arch::global_asm!(
    ".hidden __asterix_stream_open, __asterix_stream_ring, __asterix_stream_end, __asterix_stream_run",
    ".hidden __asterix_stream_close, __asterix_swap_errno, __asterix_descriptor, __asterix_unrelated"
);

/// What all threads use.
struct Shared {
    tile: Tile,
    context: *mut c_void,
    flow: Flow<MAX_DEPTH>,
    /// For each place: the iterations before its window, and those in it. The flow orders the accesses.
    windows: [[AtomicU64; 2]; MAX_DEPTH],
    longest: u64,
    patience: Patience,
}

impl Shared {
    /// Gives the length of the window.
    fn run(&self, Firing { stage, window }: Firing) -> u64 {
        let place = self.flow.place(window);
        let [before, length] = self.windows[place].each_ref().map(|word| word.load(Relaxed));
        let packed = stage as u64 | length << 8 | (place as u64 * self.longest) << 32;
        if length > 0 {
            // SAFETY: promised to `__asterix_stream_run`; the flow hands out each firing once, when it is ready.
            trace::within(self.tile as usize, || unsafe {
                (self.tile)(self.context, packed as i64, before as i64)
            });
        }
        length
    }
}

/// The calling thread.
struct Leader<'s> {
    shared: &'s Shared,
    stream: &'s Stream,
    stages: usize,
    iterations: u64,
    pace: Pace,
    is_test: bool,
}

impl Leader<'_> {
    /// Gives whether this was the first stage's last window.
    fn run(&mut self, firing: Firing) -> bool {
        let (stream, [before, length]) =
            (self.stream, &self.shared.windows[self.shared.flow.place(firing.window)]);
        if firing.stage == 0 {
            let wanted = if self.is_test { stream.longest } else { self.pace.next() };
            before.store(stream.completed.get(), Relaxed);
            length.store(wanted.min(self.iterations - stream.completed.get()), Relaxed);
        }
        let start = cycles();
        let ran = self.shared.run(firing);
        self.pace.record(firing.stage, cycles().saturating_sub(start), ran);
        if firing.stage != 0 {
            return false;
        }
        let whole = stream.ended_after.get().unwrap_or(ran);
        length.store(whole, Relaxed);
        stream.completed.set(stream.completed.get() + whole);
        stream.ended_after.get().is_some() || stream.completed.get() == self.iterations
    }

    /// Runs a serial stage's next firing, if it is ready.
    fn fire_serial(&mut self, lead: &mut Lead, stage: usize) {
        if let Some(firing) = self.shared.flow.serial(lead, stage) {
            lead.is_dry |= self.run(firing);
            self.shared.flow.end_serial(lead, firing);
        }
    }

    fn fire_pure(&mut self, claimed: Option<Firing>) {
        if let Some(firing) = claimed {
            self.run(firing);
            self.shared.flow.end_pure(firing);
        }
    }

    /// Takes one window at a time through all stages, until threads prove worth calling or never will.
    fn try_alone(&mut self, lead: &mut Lead, settings: Settings) {
        let (start, trial) = (cycles(), TRIAL + 4 * pool::rousing_cost(settings));
        while !lead.is_dry {
            for stage in (0..self.stages).step_by(2) {
                self.fire_serial(lead, stage);
                self.fire_pure(self.shared.flow.claim());
            }
            let spent = cycles().wrapping_sub(start);
            if spent > trial && self.pace.is_worth_sharing() {
                return;
            }
            let rest = self.pace.cycles_of(self.iterations - self.stream.completed.get());
            lead.is_dry |= spent > trial + GIVE_UP || spent > TRIAL && rest < trial && CONGESTION.is_on();
        }
    }

    /// Runs all firings on this thread, in a random legal order.
    fn shuffle(&mut self, lead: &mut Lead, seed: u64) {
        let flow = &self.shared.flow;
        while !lead.is_dry || flow.under_way(lead) > 0 {
            // The first stage has most of the chances, so that it gets ahead.
            match Order::shuffled(seed, 2 * self.stages as u32).index(0) as usize {
                stage if stage >= self.stages => self.fire_serial(lead, 0),
                stage if stage % 2 == 0 => self.fire_serial(lead, stage),
                _ => [flow.claim(), flow.claim()].into_iter().rev().for_each(|firing| self.fire_pure(firing)),
            }
        }
    }
}

/// Leads on this thread, with the help of as many workers as come.
fn share(leader: &mut Leader, lead: &mut Lead, settings: Settings) {
    let (shared, errno) = (leader.shared, Errno::of_this_thread());
    let (context, before) = (core::ptr::from_ref(shared).cast_mut().cast(), errno.get());
    // SAFETY: what is shared outlives the job, and any number of threads may help.
    let helpers = unsafe { Job::new(help, context, settings.team(leader.is_test) - 1, Order::Ascending) };
    // SAFETY: the job is recalled below.
    let is_lent = helpers.count() > 0 && unsafe { pool::lend(&helpers, settings) };
    errno.set(before);
    trace::within(trace::IDLE, || shared.flow.lead(lead, shared.patience, |firing| leader.run(firing)));
    if is_lent {
        let after = errno.get();
        pool::recall(&helpers, settings);
        errno.set(after);
    }
}

unsafe extern "C" fn help(shared: *mut c_void, _: i64) {
    // SAFETY: `share` passes this.
    let shared = unsafe { &*shared.cast::<Shared>() };
    shared.flow.help(shared.patience, |firing| _ = shared.run(firing));
}
