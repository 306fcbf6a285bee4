//! The errors that a face treats apart from bad data.

/// A request that could not work on any data. The command exits with 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// A parameter or an input of the wrong type. Python raises a `TypeError`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongType(pub String);

/// Whether `error` is the fault of the request, and not of the data.
pub fn is_usage(error: &anyhow::Error) -> bool {
    use polyad_automata::Error as Automata;
    use polyad_decomp::Error as Decomp;
    use polyad_moments::Error as Moments;
    use polyad_regression::Error as Regression;
    error.is::<Usage>()
        || error.is::<WrongType>()
        || matches!(
            error.downcast_ref().map(polyad_io::Error::kind),
            Some(polyad_io::ErrorKind::RepeatedOutput)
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
