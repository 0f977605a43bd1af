//! How a thread keeps to its seat, and finds that the seat has become a bad one.
//!
//! Now and then it asks the kernel how long it has waited for its core, and times a fixed chain of instructions. If the
//! core is busy or slow, the thread takes smaller shares of loops, and for a while lets the kernel place it.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

use asterix_machine::topology::FULL_SPEED;

use super::{CONGESTION, SEATS, Seat};
use crate::os::{self, affinity, cycles};
use crate::settings::Settings;

/// The cycles between reviews.
const PERIOD: u64 = 30_000_000;
/// A thread that wanted its core for fewer nanoseconds than this has learnt nothing.
const LEAST_DEMAND: u64 = 2_000_000;
/// The reviews that a thread stays away from a bad seat: at first, and at most.
const ABSENCES: [u32; 2] = [8, 512];
const CHAIN: u32 = 1000;

/// The least that the chain has taken on any core.
static QUICKEST: AtomicU64 = AtomicU64::new(u64::MAX);

/// Only one thread at a time uses it. All zeros is that of a thread which has yet to take its seat.
#[derive(Default)]
pub struct Watch {
    reviewed: AtomicU64,
    /// The nanoseconds that it had run and waited by then.
    times: [AtomicU64; 2],
    /// The reviews until it goes back to its seat, and how many those were when it left.
    absence: AtomicU32,
    last_absence: AtomicU32,
}

impl Watch {
    /// Whether the mapping says where this thread runs.
    pub fn is_seated(&self, thread: u32) -> bool {
        SEATS[thread as usize].is_bound.load(Relaxed) && self.absence.load(Relaxed) == 0
    }

    /// With more threads than cores, waiting says nothing about a seat.
    #[inline]
    pub fn keep(&self, thread: u32, is_crowded: bool) {
        let now = cycles();
        if now.wrapping_sub(self.reviewed.load(Relaxed)) > PERIOD {
            self.review(thread, self.reviewed.swap(now, Relaxed) == 0, is_crowded);
        }
    }

    #[cold]
    fn review(&self, thread: u32, is_first: bool, is_crowded: bool) {
        let (seat, was_seated) = (&SEATS[thread as usize], self.is_seated(thread));
        let rated = u32::from(FULL_SPEED - seat.rated_lack.load(Relaxed));
        if is_first {
            self.advance();
        } else if let Some(found) = (!is_crowded).then(|| self.measure(thread, rated)).flatten() {
            // One bad period is not enough, and small differences must not move data between threads.
            let speed = super::speed(thread).midpoint(found);
            let is_bad = 4 * speed < 3 * rated;
            let speed = if is_bad || 4 * found < 3 * rated { speed } else { rated };
            seat.lack.store(FULL_SPEED - speed.max(1) as u16, Relaxed);
            self.leave_if(is_bad && was_seated);
        }
        let is_seated = self.is_seated(thread);
        if thread == 0 && is_seated && !seat.has(affinity::current()) {
            affinity::visit(|processor| seat.has(processor));
        } else if thread != 0 && (is_seated != was_seated || is_first && is_seated) {
            bind(seat, is_seated);
        }
    }

    fn leave_if(&self, is_bad: bool) {
        let mut absence = self.absence.load(Relaxed).saturating_sub(1);
        if is_bad {
            absence = (2 * self.last_absence.load(Relaxed)).clamp(ABSENCES[0], ABSENCES[1]);
            self.last_absence.store(absence, Relaxed);
        }
        self.absence.store(absence, Relaxed);
    }

    /// The nanoseconds that this thread has run and waited since the last review.
    fn advance(&self) -> Option<[u64; 2]> {
        let times = os::scheduling_times()?;
        Some([0, 1].map(|at| times[at].saturating_sub(self.times[at].swap(times[at], Relaxed))))
    }

    /// This thread's speed since the last review.
    fn measure(&self, thread: u32, rated: u32) -> Option<u32> {
        let [ran, waited] = self.advance()?;
        let own = time_chain().min(time_chain()).max(1);
        let clock = u64::from(FULL_SPEED) * QUICKEST.fetch_min(own, Relaxed).min(own) / own;
        (ran + waited >= LEAST_DEMAND).then_some(())?;
        CONGESTION.note(thread, ran, waited);
        if thread == 0 {
            CONGESTION.judge(Settings::get().threads, cycles());
        }
        Some((clock.min(rated.into()) * ran / (ran + waited)) as u32)
    }
}

fn bind(seat: &Seat, is_seated: bool) {
    affinity::keep_to(|processor| !is_seated || seat.has(processor));
}

fn time_chain() -> u64 {
    let start = cycles();
    let end = (0..CHAIN).fold(core::hint::black_box(start), |value, _| value.wrapping_mul(value) | 1);
    core::hint::black_box(end);
    cycles().wrapping_sub(start)
}
