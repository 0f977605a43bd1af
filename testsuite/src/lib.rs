//! Test programs, generators and the benchmark.
