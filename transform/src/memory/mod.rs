//! Removing and moving loads and stores.
