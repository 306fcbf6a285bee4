//! What a failed command prints, and its exit code: 1 for bad data, 2 for bad usage.

use std::io::{self, Write};
use std::process::{self, ExitCode};

use polyad_catalog::is_usage;
use polyad_tensor_core::memory::Shortfall;

use crate::terminal::printable;

pub(crate) fn exit(error: &anyhow::Error) -> ExitCode {
    // The reader of a pipe has all that it wanted.
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {}", printable(&format!("{error:#}"), &['\n']));
    ExitCode::from(if is_usage(error) { 2 } else { 1 })
}

/// Ends the command when an allocation that has no error to return is refused.
pub(crate) fn out_of_memory(bytes: usize) -> bool {
    // The lock is never released, so that one thread speaks.
    let mut stderr = io::stderr().lock();
    let _ = writeln!(stderr, "error: a step needs {}", Shortfall(bytes as f64));
    process::exit(1)
}
