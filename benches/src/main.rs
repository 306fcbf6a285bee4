//! Times one job.
fn main() {}
