//! What the environment asks for. It is read once, at the first loop.

pub mod tiles;

use core::ffi::CStr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

use asterix_machine::schedule::Policy;
pub use asterix_machine::topology::MAX_THREADS;
use asterix_machine::topology::{Mapping, quota};

use crate::os;

#[derive(Clone, Copy)]
pub struct Settings {
    /// The caller included.
    pub threads: u32,
    /// What affinity and the cgroup quota allow.
    pub cores: u32,
    /// There are more threads than cores.
    pub crowded: bool,
    /// Present under the `shuffle` scheduler.
    pub shuffle_seed: Option<u64>,
    pub policy: Option<Policy>,
}

/// Zero until the other values are stored.
static THREADS: AtomicU32 = AtomicU32::new(0);
static CORES: AtomicU32 = AtomicU32::new(0);
static SHUFFLE: AtomicBool = AtomicBool::new(false);
static SEED: AtomicU64 = AtomicU64::new(0);
/// A position in [`Policy::ALL`], or else none.
static POLICY: AtomicUsize = AtomicUsize::new(usize::MAX);
/// A position in [`Mapping::ALL`].
static MAPPING: AtomicUsize = AtomicUsize::new(0);
/// This process's position among the ranks that have the same processors, and their number.
static SHARE: [AtomicUsize; 2] = [AtomicUsize::new(0), AtomicUsize::new(1)];

static RANKS: AtomicUsize = AtomicUsize::new(1);

/// Among which this process shares its loops.
pub fn ranks() -> usize {
    RANKS.load(Relaxed)
}

pub fn set_ranks(ranks: usize) {
    RANKS.store(ranks, Relaxed);
}

/// Known once the [`Settings`] are.
pub fn mapping() -> Mapping {
    Mapping::ALL[MAPPING.load(Relaxed)]
}

pub fn share_of_machine() -> (usize, usize) {
    (SHARE[0].load(Relaxed), SHARE[1].load(Relaxed))
}

/// Has effect only before the first loop.
pub fn share_machine(position: usize, sharers: usize) {
    SHARE.iter().zip([position, sharers]).for_each(|(place, number)| place.store(number, Relaxed));
}

impl Settings {
    #[inline]
    pub fn get() -> Settings {
        match THREADS.load(Acquire) {
            0 => Settings::initialize(),
            threads => Settings {
                threads,
                cores: CORES.load(Relaxed),
                crowded: threads > CORES.load(Relaxed),
                shuffle_seed: SHUFFLE.load(Relaxed).then(|| SEED.load(Relaxed)),
                policy: Policy::ALL.get(POLICY.load(Relaxed)).copied(),
            },
        }
    }

    /// The threads that work is cut up for. More than the cores would add copies and waits, and only take turns.
    pub fn team(&self, is_test: bool) -> u32 {
        if is_test || self.shuffle_seed.is_some() {
            self.threads
        } else {
            self.threads.min(self.cores.max(2))
        }
    }

    /// A thread that finds another one reading goes on serially: waiting could hang a signal handler.
    #[cold]
    fn initialize() -> Settings {
        static BEGUN: AtomicBool = AtomicBool::new(false);
        if BEGUN.swap(true, Relaxed) {
            return Settings { threads: 1, cores: 1, crowded: false, shuffle_seed: None, policy: None };
        }
        let settings = Settings::read();
        CORES.store(settings.cores, Relaxed);
        SHUFFLE.store(settings.shuffle_seed.is_some(), Relaxed);
        SEED.store(settings.shuffle_seed.unwrap_or(0), Relaxed);
        let policy = Policy::ALL.iter().position(|&policy| Some(policy) == settings.policy);
        POLICY.store(policy.unwrap_or(usize::MAX), Relaxed);
        THREADS.store(settings.threads, Release);
        settings
    }

    fn read() -> Settings {
        tiles::read();
        let allowed = os::affinity::Mask::of_this_thread().map_or(1, |mask| mask.members().count() as u64);
        let cores =
            (allowed.min(quota(os::read_file).unwrap_or(allowed)) / share_of_machine().1 as u64).max(1);
        let mapping = variable(c"ASTERIX_MAP", "auto, close, compact, scatter or none", Mapping::named);
        MAPPING.store(Mapping::ALL.iter().position(|&known| Some(known) == mapping).unwrap_or(0), Relaxed);
        let threads = variable(c"ASTERIX_THREADS", "a positive number", positive)
            // OpenMP allows a list, with one number for each level of nesting.
            .or_else(|| variable(c"OMP_NUM_THREADS", "a positive number", |list| positive(first_item(list))))
            .unwrap_or(cores)
            .min(MAX_THREADS as u64);
        let scheduler = variable(c"ASTERIX_SCHEDULER", "steal, shuffle, rr, met or eft", |name| match name {
            b"steal" => Some((false, None)),
            b"shuffle" => Some((true, None)),
            _ => Some((false, Some(Policy::named(name)?))),
        });
        let (shuffle, policy) = scheduler.unwrap_or_default();
        let seed = || variable(c"ASTERIX_SEED", "a number", number).unwrap_or(0);
        Settings {
            threads: threads as u32,
            cores: cores as u32,
            crowded: threads > cores,
            shuffle_seed: shuffle.then(seed),
            policy,
        }
    }
}

/// The value of an environment variable. An empty one counts as unset; a bad one too, after a warning.
pub fn variable<T>(name: &CStr, expected: &str, parse: fn(&[u8]) -> Option<T>) -> Option<T> {
    os::with_variable(name, |text| {
        let value = parse(text.trim_ascii());
        if value.is_none() && !text.is_empty() {
            let parts = [
                b"asterix: ignoring ",
                name.to_bytes(),
                b"=",
                text,
                b": expected ",
                expected.as_bytes(),
                b"\n",
            ];
            parts.into_iter().for_each(os::warn);
        }
        value
    })
}

fn first_item(list: &[u8]) -> &[u8] {
    list.split(|&byte| byte == b',').next().unwrap_or(list)
}

pub fn number(text: &[u8]) -> Option<u64> {
    str::from_utf8(text.trim_ascii()).ok()?.parse().ok()
}

pub fn positive(text: &[u8]) -> Option<u64> {
    number(text).filter(|&number| number > 0)
}
