//! Shaping loops and branches for the processor: if-conversion, unrolling, strength reduction.
