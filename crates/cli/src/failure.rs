//! What a failed command prints, and its exit code: 1 for bad data, 2 for bad usage.

use std::io;
use std::process::ExitCode;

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
    eprintln!("error: {error:#}");
    ExitCode::from(if is_usage(error) { 2 } else { 1 })
}

fn is_usage(error: &anyhow::Error) -> bool {
    use polyad_automata::Error as Automata;
    use polyad_decomp::Error as Decomp;
    use polyad_moments::Error as Moments;
    use polyad_regression::Error as Regression;
    error.is::<Usage>()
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
