//! Clean-ups that need no knowledge of memory: SSA, inlining, constants, value numbering, dead code.
