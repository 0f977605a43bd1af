//! The runtime that is linked into built programs.
