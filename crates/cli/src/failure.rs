//! What a failed command prints, and its exit code: 1 for bad data, 2 for bad usage.

use std::io::{self, Write};
use std::process::{self, ExitCode};

use polyad_io::ErrorKind;
use polyad_tensor_core::memory::Shortfall;

use crate::terminal::printable;

/// A command line that could not work on any data.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Usage(pub String);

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

fn is_usage(error: &anyhow::Error) -> bool {
    use polyad_automata::Error as Automata;
    use polyad_decomp::Error as Decomp;
    use polyad_moments::Error as Moments;
    use polyad_regression::Error as Regression;
    error.is::<Usage>()
        || matches!(
            error.downcast_ref().map(polyad_io::Error::kind),
            Some(ErrorKind::RepeatedOutput)
        )
        || matches!(error.downcast_ref(), Some(Moments::InvalidParameter { .. }))
        || matches!(
            error.downcast_ref(),
            Some(Regression::InvalidParameter { .. } | Regression::ZeroRank { .. })
        )
        || matches!(
            error.downcast_ref(),
            Some(Decomp::InvalidParameter { .. } | Decomp::ZeroRank)
        )
        || matches!(
            error.downcast_ref(),
            Some(Automata::InvalidParameter { .. })
        )
}
