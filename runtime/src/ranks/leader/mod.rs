//! Rank 0: it keeps the directory, decides where each loop runs, and gives the orders.

mod dispatch;
mod lock;

use alloc::vec::Vec;
use core::ops::Range;

use asterix_exchange::{Account, Bytes, Classes, Directory, Footprint, Needs, Network, Stripe, stripes};

use super::mirrors;
use super::mpi::Mpi;
use super::task::{Matrices, Task};
use crate::job::LastError;
use crate::order::Order;
use crate::os::fenv::FloatState;
use crate::settings::Settings;
use crate::site::{DOUBT, EXACT};
use crate::{ALWAYS, pool};
pub use dispatch::Traffic;

const PIECES_PER_THREAD: i64 = 32;
/// A loop has to take this many cycles for each touch that it reports.
const CYCLES_PER_REPORT: u64 = 300;

pub struct Leader {
    mpi: &'static Mpi,
    ranks: usize,
    network: Network,
    pub directory: Directory,
    /// The loop that is being described.
    offer: Offer,
    pub footprint: Footprint,
    /// By the numbers of the loops.
    pasts: Vec<Past>,
    pub traffic: Traffic,
}

#[derive(Clone, Copy, Default)]
pub struct Offer {
    pub number: usize,
    /// The compiler's estimate, in cycles on one thread.
    pub work: u64,
    pub repeats: u64,
    pub classes: Classes,
    pub is_uneven: bool,
}

#[derive(Clone, Copy, Default)]
struct Past {
    account: Account,
    /// The cycles of this rank's threads for each estimated one, times `EXACT`; zero before the first measurement.
    rate: u64,
}

impl Offer {
    /// Tests have loops go to the ranks whatever that costs.
    fn is_forced(&self) -> bool {
        self.work == ALWAYS as u64 || Settings::get().shuffle_seed.is_some()
    }
}

impl Leader {
    pub fn new(mpi: &'static Mpi, ranks: usize, network: Network) -> Leader {
        let (offer, footprint, pasts, traffic) = Default::default();
        Leader { mpi, ranks, network, directory: Directory::new(ranks), offer, footprint, pasts, traffic }
    }

    pub fn claim(&mut self, bytes: &Bytes, writes: bool) {
        let fetches = self.directory.claim(bytes, writes);
        self.fetch(fetches);
    }

    pub fn claim_classes(&mut self, read: Classes, written: Classes) {
        let fetches = self.directory.claim_classes(read, written);
        self.fetch(fetches);
    }

    pub fn peek(&mut self, address: u64, size: u64) -> u64 {
        let (mut word, bytes) = ([0; 8], address..address.saturating_add(size));
        if let Some(block) = self.directory.around(address).filter(|block| bytes.end <= block.end) {
            // Its neighbours are likely to be next.
            if self.directory.is_away(Classes::MAX, false) {
                self.claim(&((address & !0xfff).max(block.start)..(bytes.end | 0xfff).min(block.end)), false);
            }
            // SAFETY: the bytes are in a live allocation, and no piece is running.
            unsafe { word.as_mut_ptr().copy_from(mirrors::at(address), size.min(8) as usize) };
        }
        u64::from_le_bytes(word)
    }

    pub fn pieces(&self) -> i64 {
        self.ranks as i64 * i64::from(Settings::get().threads) * PIECES_PER_THREAD
    }

    fn past(&mut self) -> &mut Past {
        self.pasts.resize(self.pasts.len().max(self.offer.number + 1), Past::default());
        &mut self.pasts[self.offer.number]
    }

    fn predicted(&mut self) -> Option<u64> {
        let rate = self.past().rate;
        (rate != 0).then(|| self.offer.work.saturating_mul(rate) / EXACT)
    }

    /// Whether the loop is worth a description of this many reports.
    pub fn consider(&mut self, offer: Offer, reports: u64) -> bool {
        (self.offer, self.footprint) = (offer, Footprint::default());
        // A trap has to reach the program's handler.
        if pool::is_taken() || FloatState::current().has_traps() {
            return false;
        }
        if offer.is_forced() {
            // Taking turns at random tries every way in which data can move.
            return Settings::get().shuffle_seed.is_none_or(|seed| Order::shuffled(seed, 4).index(0) != 0);
        }
        let cycles = self.predicted().unwrap_or(offer.work.saturating_mul(DOUBT));
        let is_large = cycles >= 2 * self.network.overhead(self.ranks);
        cycles / CYCLES_PER_REPORT >= reports
            && (self.directory.is_away(offer.classes, false) || is_large && !self.past().account.pauses())
    }

    /// Whether it has run the product. If not, this rank has all that it touches.
    ///
    /// # Safety
    ///
    /// As for [`super::__asterix_spread_product`].
    pub unsafe fn product(&mut self, offer: Offer, matrices: &Matrices, bases: [u64; 3]) -> bool {
        let is_taken = matrices.kernel().may_run_in_parts() && self.consider(offer, 0);
        let footprint = is_taken.then(|| matrices.shape.footprint(bases, |address| self.peek(address, 8)));
        let Some(footprint) = footprint.flatten() else {
            self.claim_classes(offer.classes, offer.classes);
            return false;
        };
        self.footprint = footprint;
        // The kernel's speed is known, and it is slow on a few rows.
        if self.past().rate == 0 {
            self.past().rate = EXACT / u64::from(Settings::get().threads);
        }
        // SAFETY: the caller's promise.
        let task = unsafe { Task::of_product(matrices, bases) };
        self.spread(&task, matrices.shape.range(matrices.shape.shared_index()), &LastError::default());
        true
    }

    /// Runs the loop that was offered, here or on all ranks. The first time, growing batches of its pieces run here
    /// against the clock, until two in a row show that the rest is large enough: one may have been preempted.
    pub fn spread(&mut self, task: &Task, all: Range<i64>, last_error: &LastError) {
        let length = |parts: &Range<i64>| (parts.end - parts.start) as u64;
        let (mut rest, mut predicted, mut is_judged) = (all.clone(), self.predicted(), false);
        let (is_forced, is_first) = (self.offer.is_forced(), predicted.is_none());
        let (mut batch, mut latest) = (i64::from(Settings::get().threads), None);
        while !rest.is_empty() {
            let mut dealt = stripes(rest.clone(), self.ranks, self.offer.is_uneven);
            let mut needs = (is_forced || predicted.is_some()).then(|| self.needs(task, &dealt)).flatten();
            if let (Some(whole), false) = (predicted, is_forced) {
                let cycles = whole / length(&all) * length(&rest);
                needs =
                    needs.filter(|needs| self.pays(cycles, needs, core::mem::replace(&mut is_judged, true)));
            }
            if needs.is_none() {
                let end = if is_first && !is_forced { rest.end.min(rest.start + batch) } else { rest.end };
                dealt = alloc::vec![Stripe { rank: 0, parts: rest.start..end }];
                needs = self.needs(task, &dealt);
                batch *= if latest.is_some() { 2 } else { 1 };
            }
            rest.start = dealt.last().map_or(rest.end, |last| last.parts.end);
            let spent = self.dispatch(task, &dealt, needs.as_ref(), last_error);
            let own: u64 =
                dealt.iter().filter(|stripe| stripe.rank == 0).map(|stripe| length(&stripe.parts)).sum();
            let seen = spent.saturating_mul(length(&all)).checked_div(own).or(predicted);
            let before = core::mem::replace(&mut latest, seen);
            predicted = if rest.is_empty() { seen } else { seen.min(before) };
        }
        let seen = predicted.unwrap_or(0).saturating_mul(EXACT) / self.offer.work.max(1);
        let rate = &mut self.past().rate;
        *rate = if is_first { seen } else { rate.midpoint(seen.min(rate.saturating_mul(3))) }.max(1);
    }

    fn needs(&self, task: &Task, dealt: &[Stripe]) -> Option<Needs> {
        let iterations =
            |Stripe { rank, parts }: &Stripe| Stripe { rank: *rank, parts: task.iterations(parts) };
        Needs::of(&self.footprint, &Vec::from_iter(dealt.iter().map(iterations)), &self.directory)
    }

    /// The account has a say once in each run.
    fn pays(&mut self, cycles: u64, needs: &Needs, is_judged: bool) -> bool {
        let (volume, network, ranks, repeats) =
            (self.directory.volume(needs), self.network, self.ranks, self.offer.repeats);
        let mut blank = Account::default();
        let (account, repeats) =
            if is_judged { (&mut blank, 1) } else { (&mut self.past().account, repeats) };
        account.goes(cycles, repeats, &volume, &network, ranks)
    }
}
