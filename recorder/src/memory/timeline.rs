//! Cache misses over time, in windows that double as the run goes on, each with a sample of the call stack.

use alloc::vec::Vec;

use asterix_machine::cache::{Cache, EMPTY, LINE_BITS};

use crate::format::{CACHE_BYTES, Numbers};

const WAYS: usize = 8;
const MAX_WINDOWS: usize = 256;
const FIRST_SIZE: u64 = 256;
/// How many frames are looked at, and how many functions kept.
const MAX_FRAMES: usize = 1024;
const MAX_FUNCTIONS: usize = 48;

struct Window {
    accesses: u64,
    misses: u64,
    /// Up to its end.
    work: u64,
    /// The open functions, outermost first.
    stack: Vec<u32>,
}

pub struct Timeline {
    cache: Cache<[u64; CACHE_BYTES >> LINE_BITS]>,
    windows: Vec<Window>,
    size: u64,
    accesses_left: u64,
    misses: u64,
}

impl Timeline {
    pub fn new() -> Timeline {
        Timeline {
            cache: Cache { tags: [EMPTY; _] },
            windows: Vec::new(),
            size: FIRST_SIZE,
            accesses_left: FIRST_SIZE,
            misses: 0,
        }
    }

    /// Whether the next access fills the window.
    #[inline(always)]
    pub fn is_at_last(&self) -> bool {
        self.accesses_left == 1
    }

    /// True before a window's last access, and often enough in between to check the clock.
    #[inline(always)]
    pub fn is_at_mark(&self) -> bool {
        self.accesses_left as u16 == 1
    }

    #[inline(always)]
    pub fn count(&mut self, address: u64) {
        self.accesses_left -= 1;
        if self.cache.misses(WAYS, address >> LINE_BITS, 0) {
            self.misses += 1;
        }
    }

    pub fn end_window(&mut self, work: u64, functions: impl Iterator<Item = u32>) {
        let mut stack = Vec::new();
        for function in functions.take(MAX_FRAMES) {
            if stack.len() < MAX_FUNCTIONS && !stack.contains(&function) {
                stack.push(function);
            }
        }
        let (accesses, misses) = (self.size - self.accesses_left, core::mem::take(&mut self.misses));
        self.windows.extend((accesses > 0).then_some(Window { accesses, misses, work, stack }));
        if self.windows.len() == MAX_WINDOWS {
            let mut old = core::mem::take(&mut self.windows).into_iter();
            while let (Some(a), Some(b)) = (old.next(), old.next()) {
                self.windows.push(Window {
                    accesses: a.accesses + b.accesses,
                    misses: a.misses + b.misses,
                    work: b.work,
                    ..a
                });
            }
            self.size *= 2;
        }
        self.accesses_left = self.size;
    }

    pub fn write(&self, numbers: &mut Numbers) {
        numbers.put([self.windows.len() as u64]);
        for window in &self.windows {
            numbers.put([window.accesses, window.misses, window.work]);
            numbers.table(window.stack.iter().map(|&function| [function.into()]));
        }
    }
}
