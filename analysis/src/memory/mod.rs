//! What pointers point to, and what calls do.
