//! Microbenchmarks that refine a description. Each figure is the median of a few short runs.

use std::hint::{black_box, spin_loop};
use std::io::{self, Read, Seek, Write};
use std::sync::Barrier;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread;
use std::time::Instant;

use super::Machine;
use crate::cache::LINE_BYTES;

const RUNS: usize = 5;
const STEPS: u64 = 1_000_000;
const PAGE_BYTES: usize = 4096;
/// More than the C library keeps for reuse, so that each such block has fresh pages.
const FRESH_BYTES: usize = 40 << 20;
/// Bounds the memory that the threads take together.
const MAX_THREADS: u32 = 32;
const FILE_BYTES: usize = 8 << 20;

impl Machine {
    /// Times this machine for a few seconds. Nothing else should run meanwhile.
    pub fn calibrate(&mut self) -> io::Result<()> {
        // A product and an exclusive or, one after the other.
        self.gigahertz = (self.costs.multiply + 1.0) / each(STEPS, chain);
        self.time_instructions();
        self.time_caches();
        self.time_threads();
        self.storage.gb_per_s = storage_rate()?;
        self.round();
        Ok(())
    }

    fn latency(&self, step: impl Fn(f64) -> f64) -> f64 {
        self.cycles(each(STEPS, || (0..STEPS).fold(black_box(1.5), |x, _| step(x))))
    }

    fn time_instructions(&mut self) {
        let float = self.latency(|x| x * 1.000_000_1);
        let (float_divide, square_root) =
            (self.latency(|x| 1.7 / x), self.latency(|x| x.sqrt() + 1.0) - float);
        let calls =
            each(STEPS / 4, || (0..STEPS / 4).map(|at| black_box(at as f64 * 1e-4).sin()).sum::<f64>());
        // Half of the random branches go astray.
        let misprediction = 2.0 * (each(STEPS, || branches(1 << 63)) - each(STEPS, || branches(0)));
        self.costs.math_call = self.cycles(calls);
        self.costs.misprediction = self.cycles(misprediction).max(1.0);
        (self.costs.float, self.costs.float_divide, self.costs.square_root) =
            (float, float_divide, square_root.max(1.0));
    }

    fn time_caches(&mut self) {
        let mut below = 0;
        for at in 0..self.caches.len() {
            let bytes = self.caches[at].kib as usize * 1024;
            // Other programs take their part of a large cache.
            let filled = if at == 0 { bytes / 2 } else { (4 * below).min(bytes * 3 / 4) };
            let mut words = vec![1; filled / 8];
            self.caches[at].latency = self.cycles(chase(filled));
            self.caches[at].bytes_per_cycle = sweep_rate(&mut words) / self.gigahertz;
            below = bytes;
        }
        let bytes = (4 * below).clamp(FRESH_BYTES, 256 << 20);
        self.memory.latency_ns = chase(bytes);
        self.memory.core_gb_per_s = sweep_rate(&mut vec![1; bytes / 8]);
        let threads = self.cores.min(MAX_THREADS);
        let part = (2 * bytes / threads as usize).max(FRESH_BYTES);
        let total = on_all(threads, || vec![1; part / 8], |words| sweep_rate(words)) * f64::from(threads);
        self.memory.total_gb_per_s = total.max(self.memory.core_gb_per_s);
    }

    fn time_threads(&mut self) {
        let threads = self.cores.min(MAX_THREADS);
        let faults = || each((FRESH_BYTES / PAGE_BYTES) as u64, touch_fresh_pages);
        self.memory.page_fault_ns = faults();
        let speedup = f64::from(threads) * self.memory.page_fault_ns / on_all(threads, || (), |()| faults());
        self.memory.page_fault_speedup = speedup.clamp(1.0, threads.into());
        let busy = || each(STEPS, dense_arithmetic);
        self.threads.efficiency = (busy() / on_all(threads, || (), |()| busy())).clamp(0.1, 1.0);
        self.threads.start_ns = each(1, || thread::spawn(|| ()).join().is_ok());
        if threads > 1 {
            self.threads.fork_ns = round_trip();
        }
    }

    /// To three digits: the fourth is noise.
    fn round(&mut self) {
        let Machine { gigahertz, caches, memory, storage, threads, costs, .. } = self;
        let figures = [
            gigahertz,
            &mut memory.latency_ns,
            &mut memory.core_gb_per_s,
            &mut memory.total_gb_per_s,
            &mut memory.page_fault_ns,
            &mut memory.page_fault_speedup,
            &mut storage.gb_per_s,
            &mut threads.fork_ns,
            &mut threads.start_ns,
            &mut threads.efficiency,
            &mut costs.float,
            &mut costs.float_divide,
            &mut costs.square_root,
            &mut costs.misprediction,
            &mut costs.math_call,
        ];
        let of_caches = caches.iter_mut().flat_map(|cache| [&mut cache.latency, &mut cache.bytes_per_cycle]);
        for figure in figures.into_iter().chain(of_caches) {
            *figure = format!("{figure:.2e}").parse().unwrap_or(*figure);
        }
    }
}

/// The nanoseconds of each of the `count` steps that `work` makes.
fn each<T>(count: u64, mut work: impl FnMut() -> T) -> f64 {
    let mut times = [(); RUNS].map(|()| {
        let start = Instant::now();
        black_box(work());
        start.elapsed()
    });
    times.sort();
    times[RUNS / 2].as_nanos().max(1) as f64 / count as f64
}

/// The mean of what threads measure at once.
fn on_all<T>(threads: u32, prepare: impl Fn() -> T + Sync, measure: impl Fn(&mut T) -> f64 + Sync) -> f64 {
    let start = Barrier::new(threads as usize);
    let one = || {
        let mut own = prepare();
        start.wait();
        measure(&mut own)
    };
    thread::scope(|scope| {
        let running: Vec<_> = (0..threads).map(|_| scope.spawn(one)).collect();
        running.into_iter().filter_map(|thread| thread.join().ok()).sum::<f64>() / f64::from(threads)
    })
}

fn next_random(state: u64) -> u64 {
    state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1)
}

fn chain() -> u64 {
    let factor = black_box(0x9e37_79b9_7f4a_7c15_u64);
    (0..STEPS).fold(1, |x: u64, _| x.wrapping_mul(factor) ^ factor)
}

fn dense_arithmetic() -> [f64; 16] {
    let (factor, term) = black_box((0.999, 0.5));
    (0..STEPS).fold(black_box([1.0; 16]), |sums, _| sums.map(|x| x * factor + term))
}

fn branches(mask: u64) {
    let (mask, mut state) = (black_box(mask), 1);
    for _ in 0..STEPS {
        state = next_random(state);
        if state & mask != 0 {
            black_box(state);
        }
    }
}

/// The nanoseconds of a load whose address is the one before, in a random cycle through the lines.
fn chase(bytes: usize) -> f64 {
    const WORDS: usize = LINE_BYTES as usize / size_of::<usize>();
    let (mut next, mut state): (Vec<usize>, u64) = ((0..bytes / size_of::<usize>()).collect(), 1);
    for line in (1..next.len() / WORDS).rev() {
        state = next_random(state);
        next.swap(line * WORDS, (state >> 32) as usize % line * WORDS);
    }
    let mut at = 0;
    each(STEPS / 8, || {
        at = (0..STEPS / 8).fold(at, |at, _| next[at]);
        at
    })
}

/// In bytes for each nanosecond.
fn sweep_rate(words: &mut [u64]) -> f64 {
    let sweeps = (16 << 20) / size_of_val(words) + 1;
    let bytes = (sweeps * size_of_val(words)) as u64;
    1.0 / each(bytes, || {
        (0..sweeps).for_each(|_| black_box(&mut *words).iter_mut().for_each(|word| *word ^= 1))
    })
}

fn touch_fresh_pages() -> Vec<u8> {
    let mut bytes = black_box(vec![0; FRESH_BYTES]);
    bytes.iter_mut().step_by(PAGE_BYTES).for_each(|byte| *byte = 1);
    bytes
}

/// The nanoseconds in which a word goes to another core and back.
fn round_trip() -> f64 {
    const TRIPS: u64 = 2000;
    let ball = AtomicU64::new(0);
    let play = |turn: u64| {
        // Yielding keeps two threads on one core from spinning away their time slices.
        for spins in (1_u64..).take_while(|_| ball.load(Acquire) != turn) {
            if spins % 4096 == 0 { thread::yield_now() } else { spin_loop() }
        }
        ball.store(turn + 1, Release);
    };
    thread::scope(|scope| {
        scope.spawn(|| (0..RUNS as u64 * TRIPS).for_each(|trip| play(2 * trip + 1)));
        let mut trips = 0..;
        each(TRIPS, || trips.by_ref().take(TRIPS as usize).for_each(|trip| play(2 * trip)))
    })
}

/// Through the system's file cache, as a program's recent input and its output go.
fn storage_rate() -> io::Result<f64> {
    let (mut bytes, mut outcome) = (vec![1; FILE_BYTES], Ok(()));
    let mut both_ways = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(&bytes)?;
        file.rewind()?;
        file.read_exact(&mut bytes)
    };
    let time = each(2 * FILE_BYTES as u64, || both_ways().unwrap_or_else(|error| outcome = Err(error)));
    outcome.map(|()| 1.0 / time)
}
