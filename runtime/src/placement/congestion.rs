//! Notices when other programs leave all threads together not much more than one core.
//!
//! Threads then gain nothing, and still cost their checks and their waits for each other. So for a while it is made dear
//! to call the workers, and only long runs do. That lasts four times as long each time that the finding is the same.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU64};

use crate::os::cycles;
use crate::settings::MAX_THREADS;

/// The whole of a core.
const WHOLE: u64 = 100;
/// With less than this among them, threads do not pay.
const ENOUGH: u64 = 160;
/// The cycles of a retreat: at first, and at most.
const RETREATS: [u64; 2] = [75_000_000, 2_400_000_000];

pub static CONGESTION: Congestion = Congestion::new();

pub struct Congestion {
    /// The part of its time in which each thread lately waited for a core.
    waiting: [AtomicU8; MAX_THREADS],
    /// The length of the last retreat, and its end. Both are zero while there are cores enough.
    length: AtomicU64,
    until: AtomicU64,
}

impl Congestion {
    const fn new() -> Congestion {
        Congestion {
            waiting: [const { AtomicU8::new(0) }; _],
            length: AtomicU64::new(0),
            until: AtomicU64::new(0),
        }
    }

    pub fn note(&self, thread: u32, ran: u64, waited: u64) {
        self.waiting[thread as usize].store((WHOLE * waited / (ran + waited)) as u8, Relaxed);
    }

    /// For the program's own thread, after its note.
    pub fn judge(&self, threads: u32, now: u64) {
        if now < self.until.load(Relaxed) {
            return;
        }
        let waiting = &self.waiting[..threads as usize];
        let obtained: u64 = waiting.iter().map(|part| WHOLE - u64::from(part.load(Relaxed))).sum();
        let is_short = obtained < ENOUGH;
        // The first note after a retreat is of the retreat itself.
        let was_away = self.until.swap(0, Relaxed) != 0;
        if is_short {
            let length = (4 * self.length.load(Relaxed)).clamp(RETREATS[0], RETREATS[1]);
            self.length.store(length, Relaxed);
            self.until.store(now + length, Relaxed);
        } else if !was_away {
            self.length.store(0, Relaxed);
        }
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        let until = self.until.load(Relaxed);
        until != 0 && cycles() < until
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The length of the retreat that follows if the threads have each had these percentages of a core.
    fn retreat(congestion: &Congestion, percentages: &[u64]) -> u64 {
        (0..).zip(percentages).for_each(|(thread, &ran)| congestion.note(thread, ran, 100 - ran));
        let now = congestion.until.load(Relaxed);
        congestion.judge(percentages.len() as u32, now);
        congestion.until.load(Relaxed).saturating_sub(now)
    }

    #[test]
    fn only_a_lack_of_cores_for_all_threads_counts() {
        assert_eq!(retreat(&Congestion::new(), &[100, 70]), 0);
        assert_eq!(retreat(&Congestion::new(), &[50; 8]), 0);
        assert_eq!(retreat(&Congestion::new(), &[15; 8]), RETREATS[0]);
    }

    #[test]
    fn retreats_grow_while_it_lasts() {
        let (congestion, [busy, free]) = (Congestion::new(), [[50, 50], [100, 100]]);
        let lengths =
            [busy, free, busy, free, free, busy].map(|cores| retreat(&congestion, &cores) / RETREATS[0]);
        assert_eq!(lengths, [1, 0, 4, 0, 0, 1]);
    }
}
