//! C to ASIF.
