//! Whether a run of a loop goes to the ranks.
//!
//! Moving a stencil's arrays costs more than one step gains, and pays only if they stay. So a loop that stays at home
//! saves up what it forgoes, and *gambles* on a move once that covers it. If the next run does not pay, the next gamble
//! has to be covered four times over, which bounds the loss. Going home is decided the same way.

use crate::Volume;

/// Booking and packing one transfer.
const TRANSFER_CYCLES: u64 = 400;
const MARKUP: u32 = 4;
/// A loop that is about to be repeated is given this part of what it will gain in advance.
const ADVANCE: u64 = 4;
/// The most runs that stay at home without a look at their footprint.
const MAX_PAUSE: u32 = 63;

/// In cycles.
#[derive(Clone, Copy, Debug)]
pub struct Network {
    pub round_trip: u64,
    pub per_kib: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Account {
    forgone: u64,
    /// By runs that went to the ranks only because their data was there.
    lost: u64,
    failures: u32,
    is_gambling: bool,
    has_run: bool,
    pause: u32,
    paused: u32,
}

impl Network {
    /// Of a run that sends no data: an order to each rank, an exchange, and the answers.
    pub fn overhead(&self, ranks: usize) -> u64 {
        self.round_trip * (8 + ranks as u64) / 4
    }

    pub fn cycles(&self, bytes: u64) -> u64 {
        bytes.saturating_mul(self.per_kib) >> 10
    }

    pub fn cost(&self, volume: &Volume, ranks: usize) -> u64 {
        self.overhead(ranks) + self.cycles(volume.busiest) + volume.transfers * TRANSFER_CYCLES
    }
}

impl Account {
    /// Whether this run stays at home unexamined, as the last ones did after a look.
    pub fn pauses(&mut self) -> bool {
        let pauses = self.paused < self.pause;
        self.paused += u32::from(pauses);
        pauses
    }

    /// For a run that takes one rank `cycles`, in a loop around it with this many `repeats`.
    pub fn goes(
        &mut self,
        cycles: u64,
        repeats: u64,
        volume: &Volume,
        network: &Network,
        ranks: usize,
    ) -> bool {
        let (gain, cost) = (cycles - cycles / ranks as u64, network.cost(volume, ranks));
        let runs = match core::mem::replace(&mut self.has_run, true) {
            true => 1 + u64::from(core::mem::take(&mut self.paused)),
            false => repeats / ADVANCE,
        };
        let (loss, was_gambling) = (cost.saturating_sub(gain), core::mem::take(&mut self.is_gambling));
        self.lost = if loss == 0 { 0 } else { self.lost.saturating_add(loss) };
        if self.lost <= network.cycles(volume.homing) {
            (self.forgone, self.pause) = (0, 0);
            return true;
        }
        self.failures += u32::from(was_gambling);
        self.lost = 0;
        self.forgone =
            self.forgone.saturating_add(gain.saturating_sub(network.overhead(ranks)).saturating_mul(runs));
        self.is_gambling =
            self.forgone >= cost.saturating_mul(u64::from(MARKUP).saturating_pow(self.failures));
        (self.forgone, self.pause) =
            if self.is_gambling { (0, 0) } else { (self.forgone, (2 * self.pause + 1).min(MAX_PAUSE)) };
        self.is_gambling
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NETWORK: Network = Network { round_trip: 1000, per_kib: 1024 };

    /// Which of 1,000 runs of a million cycles go to two ranks, if a move takes ten million and `stays` or not.
    fn runs_on_ranks(repeats: u64, stays: bool) -> Vec<u32> {
        let (mut account, mut is_there) = (Account::default(), false);
        let goes = |_: &u32| {
            let volume = Volume { busiest: if is_there { 100 } else { 10_000_000 }, ..Volume::default() };
            let goes = !account.pauses() && account.goes(1_000_000, repeats, &volume, &NETWORK, 2);
            is_there = goes && stays;
            goes
        };
        (0..1000).filter(goes).collect()
    }

    #[test]
    fn data_that_stays_is_moved_once_that_is_paid_for() {
        assert_eq!(runs_on_ranks(1, true), Vec::from_iter(30..1000));
        assert_eq!(runs_on_ranks(1000, true).len(), 1000);
    }

    #[test]
    fn data_that_comes_back_each_time_is_moved_ever_less_often() {
        assert_eq!(runs_on_ranks(1, false), [30, 157, 540]);
    }

    #[test]
    fn a_small_loop_follows_its_data_until_fetching_would_have_been_cheaper() {
        let (mut account, volume) = (Account::default(), Volume { homing: 10_000, ..Volume::default() });
        assert_eq!((0..99).take_while(|_| account.goes(0, 1, &volume, &NETWORK, 2)).count(), 4);
    }
}
