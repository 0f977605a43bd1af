//! What a piece will take on a thread: the weight of its place in the loop, times the thread's pace.
//!
//! Both are learnt from each run. Races between the program's threads can only spoil a prediction.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU32};

use asterix_machine::schedule::{Offer, Policy, Scheduler};
use asterix_machine::topology::FULL_SPEED;

use crate::settings::MAX_THREADS;

/// The pace of the fastest thread.
const FASTEST: u64 = 256;
const SLOWEST: u64 = 16 * FASTEST;
const BUCKETS: usize = 32;
/// The weight of an average piece.
const AVERAGE: u64 = 32;

/// The weights of equal parts of one loop's range; zero before the first run.
#[derive(Default)]
pub struct Profile([AtomicU8; BUCKETS]);

/// For each thread, the time that it takes over a piece; zero until it has run one.
pub struct Paces([AtomicU32; MAX_THREADS]);

pub struct Timing {
    pub thread: usize,
    pub cycles: u64,
}

impl Profile {
    fn weight(&self, piece: usize, pieces: usize) -> u64 {
        match self.0[piece * BUCKETS / pieces].load(Relaxed) {
            0 => AVERAGE,
            weight => weight.into(),
        }
    }

    fn learn(&self, pieces: usize, work: impl Fn(usize) -> u64) {
        let mean = ((0..pieces).map(&work).sum::<u64>() / pieces as u64).max(1);
        for (bucket, weight) in self.0.iter().enumerate() {
            let own = (bucket * pieces).div_ceil(BUCKETS)..((bucket + 1) * pieces).div_ceil(BUCKETS);
            if let Some(work) = own.clone().map(&work).sum::<u64>().checked_div(own.len() as u64) {
                let (old, seen) =
                    (weight.load(Relaxed), (work * AVERAGE / mean).clamp(1, u8::MAX.into()) as u8);
                weight.store(if old == 0 { seen } else { old.midpoint(seen) }, Relaxed);
            }
        }
    }
}

impl Paces {
    pub const fn new() -> Paces {
        Paces([const { AtomicU32::new(0) }; _])
    }

    fn of(&self, thread: usize, speed: fn(u32) -> u32) -> u64 {
        match self.0[thread].load(Relaxed) {
            0 => expected(thread, speed),
            pace => pace.into(),
        }
    }

    /// Gives each piece one of the first `threads` as its owner. `speed` is what the topology says of them.
    pub fn deal(
        &self,
        policy: Policy,
        profile: &Profile,
        threads: usize,
        speed: fn(u32) -> u32,
        owners: &mut [u8],
    ) {
        // Threads that differ by less are equals, or noise would give `met` a single one.
        let step = if policy == Policy::MinimumExecution { FASTEST / 2 } else { FASTEST / 8 };
        let (mut scheduler, mut free, pieces) = (Scheduler::new(policy), [0; MAX_THREADS], owners.len());
        for (piece, owner) in owners.iter_mut().enumerate() {
            let weight = profile.weight(piece, pieces);
            let offer = |thread| {
                Some(Offer { start: free[thread], duration: weight * (self.of(thread, speed) / step) })
            };
            if let Some((thread, offer)) = scheduler.assign(threads, offer) {
                (*owner, free[thread]) = (thread as u8, offer.start + offer.duration);
            }
        }
    }

    /// A thread that got nothing drifts back to what is expected of it, so that it is tried again.
    pub fn learn(
        &self,
        profile: &Profile,
        threads: usize,
        speed: fn(u32) -> u32,
        pieces: usize,
        timing: impl Fn(usize) -> Timing,
    ) {
        let mut sums = [(0, 0); MAX_THREADS];
        for (piece, Timing { thread, cycles }) in (0..pieces).map(&timing).enumerate() {
            sums[thread] = (sums[thread].0 + cycles, sums[thread].1 + profile.weight(piece, pieces));
        }
        let rate = |thread: usize| (sums[thread].0 * AVERAGE).checked_div(sums[thread].1);
        let fastest = (0..threads).filter_map(rate).min().unwrap_or(0).max(1);
        for (thread, pace) in self.0.iter().enumerate().take(threads) {
            let seen = rate(thread).map_or(expected(thread, speed), |rate| rate * FASTEST / fastest);
            pace.store(self.of(thread, speed).midpoint(seen.clamp(FASTEST, SLOWEST)) as u32, Relaxed);
        }
        profile.learn(pieces, |piece| {
            let Timing { thread, cycles } = timing(piece);
            cycles * FASTEST / rate(thread).map_or(FASTEST, |rate| rate * FASTEST / fastest).max(1)
        });
    }
}

fn expected(thread: usize, speed: fn(u32) -> u32) -> u64 {
    FASTEST * u64::from(FULL_SPEED) / u64::from(speed(thread as u32))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time of each thread in the last of some runs of 32 pieces, on cores that look alike but have these paces.
    fn loads(policy: Policy, real: [u64; 3], work: fn(usize) -> u64) -> [u64; 3] {
        let (paces, profile, mut owners) = (Paces::new(), Profile::default(), [0; 32]);
        let mut loads = [0; 3];
        for _ in 0..10 {
            paces.deal(policy, &profile, 3, |_| 256, &mut owners);
            let timing = |piece: usize| {
                let thread = usize::from(owners[piece]);
                Timing { thread, cycles: 1000 * work(piece) * real[thread] }
            };
            paces.learn(&profile, 3, |_| 256, 32, timing);
            loads = [0, 1, 2].map(|own| {
                (0..32).map(timing).filter(|it| it.thread == own).map(|it| it.cycles / 1000).sum()
            });
        }
        loads
    }

    #[test]
    fn a_slow_core_is_found_out() {
        assert_eq!(loads(Policy::RoundRobin, [1, 4, 1], |_| 1), [11, 44, 10]);
        assert_eq!(loads(Policy::EarliestFinish, [1, 4, 1], |_| 1), [15, 12, 14]);
    }

    #[test]
    fn met_keeps_to_the_cores_that_the_topology_calls_fast() {
        let mut owners = [0; 6];
        let speed = |thread| [128, 256, 256][thread as usize];
        Paces::new().deal(Policy::MinimumExecution, &Profile::default(), 3, speed, &mut owners);
        assert_eq!(owners, [1, 2, 1, 2, 1, 2]);
    }

    #[test]
    fn heavy_pieces_are_found_out() {
        let work = |piece| if piece % 3 == 0 && piece < 18 { 8 } else { 1 };
        let [rr, eft] =
            [Policy::RoundRobin, Policy::EarliestFinish].map(|policy| loads(policy, [1; 3], work));
        assert_eq!(rr, [53, 11, 10]);
        assert!(eft.iter().all(|&load| load <= 30), "{eft:?}");
    }
}
