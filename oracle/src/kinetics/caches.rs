//! The levels of cache, the memory behind them, and what skipped code does to them.

use asterix_machine::cache::{Cache, EMPTY, LINE_BYTES};
use asterix_machine::{MAX_CACHES, Machine};

use super::pipeline::later;

/// The cycles by which a prefetcher runs ahead.
const LOOKAHEAD: f64 = 300.0;

pub(super) struct Caches {
    pub levels: Vec<Level>,
    /// For a line that comes from each level, or else from memory: its latency, and its turn on the bus.
    sources: Vec<(f64, f64)>,
    /// When the bus is free.
    supply: f64,
}

pub(super) struct Level {
    cache: Cache<Vec<u64>>,
    ways: usize,
    /// A new one begins when skipped code has fetched as many lines as the level holds.
    pub era: u64,
    skipped_lines: f64,
}

impl Caches {
    pub fn of(machine: &Machine) -> Caches {
        let line = LINE_BYTES as f64;
        let levels = machine.caches.iter().take(MAX_CACHES).map(|level| {
            let ways = level.ways as usize;
            let sets = (level.kib as usize * 1024 / LINE_BYTES as usize / ways).max(1);
            Level { cache: Cache { tags: vec![EMPTY; sets * ways] }, ways, era: 0, skipped_lines: 0.0 }
        });
        let memory =
            (machine.cycles(machine.memory.latency_ns), machine.cycles(line / machine.memory.core_gb_per_s));
        let sources = machine.caches.iter().map(|level| (level.latency, line / level.bytes_per_cycle));
        Caches { levels: levels.collect(), sources: sources.chain([memory]).collect(), supply: 0.0 }
    }

    /// How many levels miss the line. `was_fetched` says whether skipped code would have left it in a level.
    #[inline]
    pub fn misses(&mut self, line: u64, was_fetched: impl Fn(usize, u64) -> bool) -> usize {
        let has_it = |(at, level): (usize, &mut Level)| {
            !level.cache.misses(level.ways, line, level.era) || was_fetched(at, level.era)
        };
        let count = self.levels.len();
        self.levels.iter_mut().enumerate().position(has_it).unwrap_or(count)
    }

    /// When the data of an access arrives. A foreseen one waits only for the bus.
    #[inline]
    pub fn arrival(&mut self, start: f64, misses: usize, is_foreseen: bool) -> f64 {
        if misses == 0 {
            return start + self.sources[0].0;
        }
        let (latency, turn) = self.sources[misses];
        self.supply = later(self.supply, start - LOOKAHEAD) + turn;
        later(self.supply, start + if is_foreseen { self.sources[0].0 } else { latency })
    }
}

impl Level {
    pub fn skip(&mut self, lines: f64) {
        self.skipped_lines += lines;
        if self.skipped_lines >= self.cache.tags.len() as f64 {
            (self.era, self.skipped_lines) = (self.era + 1, 0.0);
        }
    }
}
