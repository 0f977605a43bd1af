//! Recursive calls as tasks: nested fork and join.
//!
//! The outermost fork of a recursion starts a *session*, of which there is one at a time. The caller begins alone,
//! and calls the workers once the clock or the site's past says that it pays; they then steal until the session
//! ends. `forks` is the protocol, and `site` sets the level from which tasks are serial leaves. `tree` inspects
//! linked nodes before a recursion that writes them.

mod forks;
mod site;
mod tree;

use core::ffi::c_void;
use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};

use asterix_machine::topology::nearest_first;

use crate::board::Padded;
use crate::job::{Job, LastError};
use crate::order::Order;
use crate::os::{cycles, fenv::FloatState};
use crate::settings::{MAX_THREADS, Settings};
use crate::{placement, pool, trace};
use forks::{Forks, Place};
use site::{Leaves, RecursionSite, levels_for};

/// Compiled code that makes one call of a fork. It hands `handle` to its own forks, or makes none if that is zero.
pub type Task = unsafe extern "C" fn(context: *mut c_void, index: i64, handle: usize);

const LEVELS: u32 = 64;
/// The cycles that a task adds to a call, which must not make a small recursion look large.
const TASK_COST: u64 = 400;
/// A theft shows that threads are idle, so a stolen task may fork this far beyond the limit.
const LEVELS_FOR_THIEVES: u32 = 3;
/// The limit under `--parallel always` and `shuffle`.
const LEVELS_IN_TESTS: u32 = 10;

// SAFETY: it is made of atomics, and has no forks when they are all zero.
static FORKS: Forks<Fork, MAX_THREADS, { LEVELS as usize }> = unsafe { core::mem::zeroed() };
// SAFETY: they are made of atomic numbers.
static LEAVES: [Padded<Leaves>; MAX_THREADS] = unsafe { core::mem::zeroed() };
static SESSION: AtomicPtr<Session> = AtomicPtr::new(ptr::null_mut());

struct Session {
    site: &'static RecursionSite,
    settings: Settings,
    /// Every legal fork is made, whatever it costs.
    is_test: bool,
    /// A piece for each worker, which steals until the session is over.
    thieves: Job,
    /// When the first thread calls the workers; `u64::MAX` once it has, or cannot.
    deadline: AtomicU64,
    is_shared: AtomicBool,
    is_over: AtomicBool,
    /// The tasks that the first thread has run.
    own_tasks: AtomicU64,
}

struct Fork {
    task: Task,
    context: *mut c_void,
    order: Order,
    /// That of its tasks.
    level: u32,
    last_error: LastError,
}

/// Calls `task(context, index, handle)` once for each index below `count`, and returns when all calls have.
/// `errno` ends as if they were made here in order, and so do the floating-point flags after the outermost fork.
///
/// # Safety
///
/// Those calls must be safe in any order, on any threads, at once. `parent` is the handle of the task that this
/// thread is running, or else the address of a static [`RecursionSite`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __asterix_fork(parent: usize, task: Task, context: *mut c_void, count: i64) {
    let count = count.max(0) as u32;
    if parent & 1 == 1 {
        let at = Place { thread: (parent >> 8) as u32, level: (parent as u32 & 0xff) >> 1 };
        // SAFETY: a session outlives its tasks.
        return unsafe { &*SESSION.load(Relaxed) }.fork(at, task, context, count);
    }
    // SAFETY: the caller's promise.
    let site: &RecursionSite = unsafe { &*ptr::with_exposed_provenance(parent) };
    if count == 0 || !run_session(site, task, context, count) {
        site.back_off();
        // SAFETY: the caller's promise.
        (0..count).for_each(|index| unsafe { task(context, index.into(), 0) });
    }
}

/// Runs the outermost fork, unless it has to stay in order on this thread.
fn run_session(site: &'static RecursionSite, task: Task, context: *mut c_void, count: u32) -> bool {
    let settings = Settings::get();
    let is_alone = settings.threads == 1 || pool::is_taken();
    // A trap has to reach the program's handler, from the first call that raises it.
    if is_alone && settings.shuffle_seed.is_none() || FloatState::current().has_traps() {
        return false;
    }
    let is_test = site.is_forced() || settings.shuffle_seed.is_some();
    let settings = Settings { threads: settings.team(is_test), ..settings };
    let session = Session {
        site,
        settings,
        is_test,
        // SAFETY: each piece has its own slots, and runs only while the session is there.
        thieves: unsafe { Job::new(steal, ptr::null_mut(), settings.threads - 1, Order::Ascending) },
        deadline: u64::MAX.into(),
        is_shared: false.into(),
        is_over: false.into(),
        own_tasks: 0.into(),
    };
    if SESSION
        .compare_exchange(ptr::null_mut(), ptr::from_ref(&session).cast_mut(), Acquire, Relaxed)
        .is_err()
    {
        return false;
    }
    if !is_alone {
        let delay =
            if session.is_test { 0 } else { site.begin(settings.threads, pool::rousing_cost(settings)) };
        session.deadline.store(cycles().saturating_add(delay), Relaxed);
    }
    let start = cycles();
    session.fork(Place { thread: 0, level: 0 }, task, context, count);
    let spent = cycles().saturating_sub(start).saturating_sub(TASK_COST * session.own_tasks.load(Relaxed));
    let is_shared = session.is_shared.load(Relaxed);
    if is_shared {
        session.is_over.store(true, Relaxed);
        FORKS.ring();
        pool::recall(&session.thieves, settings);
    }
    SESSION.store(ptr::null_mut(), Release);
    if !session.is_test {
        site.end(spent, if is_shared { settings.threads } else { 1 });
    }
    true
}

unsafe extern "C" fn steal(_: *mut c_void, index: i64) {
    // SAFETY: the session recalls this job before it ends.
    let session = unsafe { &*SESSION.load(Relaxed) };
    session.help_until(Place { thread: index as u32 + 1, level: 0 }, || session.is_over.load(Relaxed));
}

impl Session {
    fn fork(&self, at: Place, task: Task, context: *mut c_void, count: u32) {
        if count == 0 {
            return;
        }
        let order = self.settings.shuffle_seed.map_or(Order::Ascending, |seed| Order::shuffled(seed, count));
        let level = at.level + levels_for(count).max(1);
        let fork = Fork { task, context, order, level, last_error: LastError::default() };
        fork.last_error.gather(|| {
            FORKS.open(at, &fork, count);
            let (mut own, mut next) = (0, Some(0));
            while let Some(position) = next {
                if at.thread == 0 {
                    self.own_tasks.store(self.own_tasks.load(Relaxed) + 1, Relaxed);
                    self.rouse_if_due();
                }
                self.run(&fork, position, at.thread, 0);
                (own, next) = (own + 1, FORKS.claim(at));
            }
            trace::within(trace::IDLE, || self.help_until(at, || FORKS.is_joined(at, own)));
        });
    }

    fn help_until(&self, at: Place, is_done: impl Fn() -> bool) {
        FORKS.help_until(
            at,
            || nearest_first(at.thread, self.settings.threads, placement::gap),
            pool::patience(self.settings),
            is_done,
            |fork, position| {
                // SAFETY: this thread holds a claim, so the owner keeps the fork alive.
                self.run(unsafe { &*fork }, position, at.thread, LEVELS_FOR_THIEVES)
            },
        );
    }

    fn run(&self, fork: &Fork, position: u32, thread: u32, more_levels: u32) {
        let index = fork.order.index(position);
        let call = |handle| {
            // SAFETY: promised to `__asterix_fork`; each position is handed out once, and the order is a permutation.
            let task = || unsafe { (fork.task)(fork.context, index.into(), handle) };
            trace::within(fork.task as usize, || fork.last_error.watch(index, task))
        };
        let limit = if self.is_test { LEVELS_IN_TESTS } else { self.site.limit() };
        if fork.level < LEVELS.min(limit + more_levels) {
            return call((thread << 8 | fork.level << 1 | 1) as usize);
        }
        let start = cycles();
        call(0);
        let spent = cycles().saturating_sub(start);
        self.site.record_leaf(&LEAVES[thread as usize].0, fork.level, spent, self.settings.threads);
    }

    fn rouse_if_due(&self) {
        let deadline = self.deadline.load(Relaxed);
        if deadline != u64::MAX && cycles() >= deadline {
            self.deadline.store(u64::MAX, Relaxed);
            // SAFETY: `run_session` recalls the job on this thread.
            self.is_shared.store(unsafe { pool::lend(&self.thieves, self.settings) }, Relaxed);
        }
    }
}

#[cfg(embedded)]
core::arch::global_asm!(".hidden __asterix_fork");
