//! ASIF to machine code.
