//! What a protocol's file needs of the runtime, made of loom's parts.
//!
//! A model declares `mod machine;`, imports `machine::{board, os}` at its root, and takes the protocol's file in
//! with `#[path]`.

// Each model uses only some of it.
#![allow(dead_code)]

/// Explores the interleavings with at most this many preemptions, and what weak memory allows in them.
pub fn explore(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(model);
}

pub mod board {
    pub struct Padded<T>(pub T);
}

pub mod os {
    pub use loom::sync::atomic as sync;

    pub mod futex {
        use loom::sync::atomic::{AtomicU32, Ordering::Relaxed};
        use loom::sync::{Condvar, Mutex};

        loom::lazy_static! {
            static ref KERNEL: (Mutex<()>, Condvar) = Default::default();
        }

        #[derive(Clone, Copy)]
        pub struct Patience {
            pub spin: u64,
            pub yielding: u64,
        }

        /// One look, so that the models reach the code that sleeps.
        pub fn spin_until(_: Patience, ready: impl Fn() -> bool) -> bool {
            ready()
        }

        /// A lost wake-up shows as a deadlock. All words share one queue, which only adds early returns.
        pub fn wait(word: &AtomicU32, expected: u32) {
            let lock = KERNEL.0.lock().unwrap();
            // The kernel sees the latest value, as only a read-modify-write does here.
            if word.fetch_add(0, Relaxed) == expected {
                drop(KERNEL.1.wait(lock).unwrap());
            }
        }

        pub fn wake_all(_: &AtomicU32) {
            let _lock = KERNEL.0.lock().unwrap();
            KERNEL.1.notify_all();
        }
    }
}
