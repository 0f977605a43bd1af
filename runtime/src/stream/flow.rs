//! Which firings of a pipeline are ready.
//!
//! A firing is one stage at work on one window. Even stages are serial, and the last is one of them: the thread that
//! owns the [`Lead`] runs their windows in order. Odd stages are pure, and any thread may [claim](Flow::claim) their
//! next window. A window keeps its place in the rings from the first stage to the last, so the first stage is ready
//! only while fewer than `depth` windows are under way. That is the back-pressure.
//!
//! **Memory is ordered.** Ending a firing releases a counter, and the next stage acquires it. The last stage and the
//! first run on one thread, which orders the reuse of a place.
//!
//! **No deadlock.** The oldest window under way has a firing that is ready or running, and a running one waits for
//! nothing. With none under way the first stage is ready, or all is done. So the lead alone can finish.
//!
//! **No lost wake-up.** Whoever makes a firing ready for another thread then changes `events` with a read-modify-write, and so sees the bit of a
//! sleeper; or else came first, and the sleeper sees the change.

use crate::board::Padded;
use crate::os::futex::{self, Patience};
use crate::os::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::os::sync::{AtomicU32, AtomicU64};

pub const MAX_STAGES: usize = 7;

// The bits of `events`, below its count.
const SLEEPING: u32 = 1;
const CLOSED: u32 = 2;
const EVENT: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Firing {
    pub stage: usize,
    pub window: u64,
}

impl Firing {
    /// Not zero, and different for each firing.
    fn mark(self) -> u64 {
        self.window * (MAX_STAGES as u64 + 1) + self.stage as u64 + 1
    }
}

pub struct Flow<const MAX_DEPTH: usize> {
    stages: usize,
    depth: u64,
    /// For each pure stage: the windows that it has been offered, and those that are claimed.
    queues: [Padded<(AtomicU64, AtomicU64)>; MAX_STAGES / 2],
    /// For each place in the rings: the mark of the last pure firing that has ended there.
    marks: [AtomicU64; MAX_DEPTH],
    events: Padded<AtomicU32>,
}

/// What only the thread of the serial stages knows.
#[derive(Default)]
pub struct Lead {
    /// How many windows each serial stage has ended.
    ended: [u64; MAX_STAGES],
    /// The first stage makes no more windows.
    pub is_dry: bool,
}

impl<const MAX_DEPTH: usize> Flow<MAX_DEPTH> {
    pub fn new(stages: usize, depth: usize) -> Self {
        assert!(stages % 2 == 1 && (3..=MAX_STAGES).contains(&stages) && (1..=MAX_DEPTH).contains(&depth));
        Flow {
            stages,
            depth: depth as u64,
            queues: core::array::from_fn(|_| Padded((AtomicU64::new(0), AtomicU64::new(0)))),
            marks: core::array::from_fn(|_| AtomicU64::new(0)),
            events: Padded(AtomicU32::new(0)),
        }
    }

    /// Where in the rings the window lies.
    pub fn place(&self, window: u64) -> usize {
        (window % self.depth) as usize
    }

    pub fn under_way(&self, lead: &Lead) -> u64 {
        lead.ended[0] - lead.ended[self.stages - 1]
    }

    /// The next firing of a serial stage, if it is ready.
    pub fn serial(&self, lead: &Lead, stage: usize) -> Option<Firing> {
        let window = lead.ended[stage];
        let is_ready = match stage.checked_sub(1) {
            None => !lead.is_dry && self.under_way(lead) < self.depth,
            Some(stage) => self.marks[self.place(window)].load(Acquire) == Firing { stage, window }.mark(),
        };
        is_ready.then_some(Firing { stage, window })
    }

    /// A ready firing of a pure stage, which is then the caller's to run. Later stages go first, to make room.
    pub fn claim(&self) -> Option<Firing> {
        (0..self.stages / 2).rev().find_map(|queue| {
            let (offered, claimed) = &self.queues[queue].0;
            let mut window = claimed.load(Relaxed);
            while window < offered.load(Acquire) {
                match claimed.compare_exchange(window, window + 1, Relaxed, Relaxed) {
                    Ok(_) => return Some(Firing { stage: 2 * queue + 1, window }),
                    Err(later) => window = later,
                }
            }
            None
        })
    }

    pub fn end_serial(&self, lead: &mut Lead, Firing { stage, window }: Firing) {
        lead.ended[stage] = window + 1;
        if stage + 1 < self.stages {
            self.queues[stage / 2].0.0.store(window + 1, Release);
        }
    }

    pub fn end_pure(&self, firing: Firing) {
        self.marks[self.place(firing.window)].store(firing.mark(), Release);
    }

    /// Runs firings until the first stage is dry and all windows have passed. `run` says whether it is dry.
    pub fn lead(&self, lead: &mut Lead, patience: Patience, mut run: impl FnMut(Firing) -> bool) {
        while !lead.is_dry || self.under_way(lead) > 0 {
            let heard = self.events.0.load(Acquire);
            // Filling the rings comes first, since it gives the other threads work.
            if let Some(firing) = (0..self.stages).step_by(2).find_map(|stage| self.serial(lead, stage)) {
                lead.is_dry |= run(firing);
                self.end_serial(lead, firing);
                if firing.stage + 1 < self.stages {
                    self.announce(EVENT);
                }
            } else if let Some(firing) = self.claim() {
                run(firing);
                self.end_pure(firing);
            } else {
                self.await_event(heard, patience);
            }
        }
        self.announce(CLOSED);
    }

    /// Runs pure firings until the lead is done.
    pub fn help(&self, patience: Patience, run: impl Fn(Firing)) {
        loop {
            let heard = self.events.0.load(Acquire);
            if heard & CLOSED != 0 {
                return;
            } else if let Some(firing) = self.claim() {
                run(firing);
                self.end_pure(firing);
                self.announce(EVENT);
            } else {
                self.await_event(heard, patience);
            }
        }
    }

    fn announce(&self, change: u32) {
        let events = &self.events.0;
        if events.fetch_add(change, AcqRel) & SLEEPING != 0 {
            events.fetch_and(!SLEEPING, Relaxed);
            futex::wake_all(events);
        }
    }

    /// May return early.
    fn await_event(&self, heard: u32, patience: Patience) {
        let (events, asleep) = (&self.events.0, heard | SLEEPING);
        if !futex::spin_until(patience, || events.load(Relaxed) | SLEEPING != asleep)
            && events.fetch_or(SLEEPING, Relaxed) | SLEEPING == asleep
        {
            futex::wait(events, asleep);
        }
    }
}
