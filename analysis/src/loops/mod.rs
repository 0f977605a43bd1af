//! Loops, their subscripts and their dependences.
