//! What the environment asks for. It is read once, at the first loop.

mod cores;
pub mod tiles;

use core::ffi::CStr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

use asterix_machine::schedule::Policy;

use crate::os;

pub const MAX_THREADS: usize = 256;

#[derive(Clone, Copy)]
pub struct Settings {
    /// The caller included.
    pub threads: u32,
    /// There are more threads than cores.
    pub crowded: bool,
    /// Present under the `shuffle` scheduler.
    pub shuffle_seed: Option<u64>,
    pub policy: Option<Policy>,
}

/// Zero until the other values are stored.
static THREADS: AtomicU32 = AtomicU32::new(0);
static CROWDED: AtomicBool = AtomicBool::new(false);
static SHUFFLE: AtomicBool = AtomicBool::new(false);
static SEED: AtomicU64 = AtomicU64::new(0);
/// A position in [`Policy::ALL`], or else none.
static POLICY: AtomicUsize = AtomicUsize::new(usize::MAX);

impl Settings {
    #[inline]
    pub fn get() -> Settings {
        match THREADS.load(Acquire) {
            0 => Settings::initialize(),
            threads => Settings {
                threads,
                crowded: CROWDED.load(Relaxed),
                shuffle_seed: SHUFFLE.load(Relaxed).then(|| SEED.load(Relaxed)),
                policy: Policy::ALL.get(POLICY.load(Relaxed)).copied(),
            },
        }
    }

    /// A thread that finds another one reading goes on serially: waiting could hang a signal handler.
    #[cold]
    fn initialize() -> Settings {
        static BEGUN: AtomicBool = AtomicBool::new(false);
        if BEGUN.swap(true, Relaxed) {
            return Settings { threads: 1, crowded: false, shuffle_seed: None, policy: None };
        }
        let settings = Settings::read();
        CROWDED.store(settings.crowded, Relaxed);
        SHUFFLE.store(settings.shuffle_seed.is_some(), Relaxed);
        SEED.store(settings.shuffle_seed.unwrap_or(0), Relaxed);
        let policy = Policy::ALL.iter().position(|&policy| Some(policy) == settings.policy);
        POLICY.store(policy.unwrap_or(usize::MAX), Relaxed);
        THREADS.store(settings.threads, Release);
        settings
    }

    fn read() -> Settings {
        tiles::read();
        let cores = cores::available();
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
            crowded: threads > cores,
            shuffle_seed: shuffle.then(seed),
            policy,
        }
    }
}

/// The value of an environment variable. An empty one counts as unset; a bad one too, after a warning.
fn variable<T>(name: &CStr, expected: &str, parse: fn(&[u8]) -> Option<T>) -> Option<T> {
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

fn number(text: &[u8]) -> Option<u64> {
    str::from_utf8(text.trim_ascii()).ok()?.parse().ok()
}

fn positive(text: &[u8]) -> Option<u64> {
    number(text).filter(|&number| number > 0)
}
