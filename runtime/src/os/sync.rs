//! The atomics of the protocols. The models in `runtime/tests/` compile the same files with loom's instead.
//!
//! Those have no `const` constructors, and work only within a model, so a protocol's file holds no unit tests.

pub use core::sync::atomic::*;
