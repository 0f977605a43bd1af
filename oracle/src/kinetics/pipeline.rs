//! The clock of an out-of-order core: an instruction waits for its operands, for room in the window, and after a
//! mispredicted branch.

use asterix_machine::Machine;

const PREDICTOR_BITS: u32 = 14;
const HISTORY_BITS: u32 = 12;
const STORES: usize = 256;
/// Branches in a row that a predictor can count.
const LONGEST_COUNTED: u64 = 64;

pub(super) struct Pipeline {
    /// When the next instruction enters.
    front: f64,
    /// When all instructions so far have ended.
    retired: f64,
    /// The same for each instruction in the window.
    window: Vec<f64>,
    oldest: usize,
    counters: Vec<u8>,
    history: usize,
    /// For each site, the last trip count of its loop.
    trips: Vec<u64>,
    /// Recent addresses, and when their data is ready.
    stores: [(u64, f64); STORES],
    misprediction: f64,
}

impl Pipeline {
    pub fn of(machine: &Machine, sites: usize) -> Pipeline {
        Pipeline {
            front: 0.0,
            retired: 0.0,
            window: vec![0.0; machine.costs.window as usize],
            oldest: 0,
            counters: vec![1; 1 << PREDICTOR_BITS],
            history: 0,
            trips: vec![0; sites],
            stores: [(0, 0.0); STORES],
            misprediction: machine.costs.misprediction,
        }
    }

    pub fn now(&self) -> f64 {
        later(self.front, self.retired)
    }

    /// Lets in an instruction that takes `gap` cycles of the core's width, and says when it can start.
    #[inline]
    pub fn issue(&mut self, gap: f64, operands: f64) -> f64 {
        self.front = later(self.front + gap, self.window[self.oldest]);
        later(self.front, operands)
    }

    #[inline]
    pub fn retire(&mut self, done: f64) {
        self.retired = later(self.retired, done);
        self.window[self.oldest] = self.retired;
        self.oldest = if self.oldest + 1 == self.window.len() { 0 } else { self.oldest + 1 };
    }

    /// Code that is not simulated keeps the core busy.
    pub fn occupy(&mut self, cycles: f64) {
        self.front += cycles;
    }

    pub fn branch(&mut self, site: usize, is_taken: bool, decided: f64) {
        let at = (site.wrapping_mul(0x9e37_79b9) >> 8 ^ self.history) % (1 << PREDICTOR_BITS);
        let counter = self.counters[at];
        self.counters[at] = if is_taken { (counter + 1).min(3) } else { counter.saturating_sub(1) };
        self.history = (self.history << 1 | usize::from(is_taken)) % (1 << HISTORY_BITS);
        if (counter >= 2) != is_taken {
            self.go_astray(decided);
        }
    }

    /// For a choice among many ways, and for the end of a counted loop: the guess is what happened last time.
    pub fn choose(&mut self, site: usize, way: u64, decided: f64) {
        if std::mem::replace(&mut self.trips[site], way) != way || way > LONGEST_COUNTED {
            self.go_astray(decided);
        }
    }

    fn go_astray(&mut self, decided: f64) {
        self.front = later(self.front, decided) + self.misprediction;
    }

    pub fn store(&mut self, address: u64, ready: f64) {
        self.stores[address as usize / 4 % STORES] = (address, ready);
    }

    /// When the data of a recent store to this address is ready.
    pub fn stored(&self, address: u64) -> f64 {
        let (known, ready) = self.stores[address as usize / 4 % STORES];
        if known == address { ready } else { 0.0 }
    }
}

/// `f64::max`, without its care for NaN.
#[inline]
pub(super) fn later(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}
