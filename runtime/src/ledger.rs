//! What it costs to wake the workers, and whether that has been paying.
//!
//! A wake-up takes a microsecond on one machine and a hundred on another, and on a busy host the worker may
//! come too late to help at all. So the price is measured, and raised while wake-ups lose more than they win.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI64, AtomicU64};

/// Cycles, until there is a measurement.
const FIRST_GUESS: u64 = 25_000;
/// At this markup, useless wake-ups take a hundredth of the time.
const MAX_MARKUP: u64 = 16;

/// Only the thread that has taken the pool writes to it, so all accesses are relaxed.
pub struct Ledger {
    wake_cycles: AtomicU64,
    markup: AtomicU64,
    /// Cycles won by sharing since the last wake-up, less those that it took.
    balance: AtomicI64,
}

impl Ledger {
    pub const fn new() -> Ledger {
        Ledger {
            wake_cycles: AtomicU64::new(FIRST_GUESS),
            markup: AtomicU64::new(1),
            balance: AtomicI64::new(0),
        }
    }

    pub fn price_of_waking(&self) -> u64 {
        self.wake_cycles.load(Relaxed) * self.markup.load(Relaxed)
    }

    /// Settles the last wake-up, and opens the account of one that took `cycles`.
    pub fn woke(&self, cycles: u64) {
        let markup = self.markup.load(Relaxed);
        let paid = self.balance.load(Relaxed) >= 0;
        self.markup.store(if paid { markup.div_ceil(2) } else { (markup * 2).min(MAX_MARKUP) }, Relaxed);
        self.balance.store(-(cycles as i64), Relaxed);
        // Preemption only ever adds time, so a rise is believed slowly.
        let old = self.wake_cycles.load(Relaxed);
        self.wake_cycles.store(old.midpoint(cycles.min(old * 3)).max(1), Relaxed);
    }

    /// Books a job in which the workers did `relief` cycles of the caller's work, and made it wait `delay`.
    pub fn shared(&self, relief: u64, delay: u64) {
        let won = relief as i64 - delay as i64;
        self.balance.store(self.balance.load(Relaxed).saturating_add(won), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn price_after(ledger: &Ledger, wake_ups: u32, relief: u64) -> u64 {
        for _ in 0..wake_ups {
            ledger.woke(FIRST_GUESS);
            ledger.shared(relief, 0);
        }
        ledger.price_of_waking()
    }

    #[test]
    fn useless_wake_ups_grow_dear_and_useful_ones_cheap_again() {
        let ledger = Ledger::new();
        assert_eq!(price_after(&ledger, 10, 0), FIRST_GUESS * MAX_MARKUP);
        assert_eq!(price_after(&ledger, 10, 2 * FIRST_GUESS), FIRST_GUESS);
    }
}
