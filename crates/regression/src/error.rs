use polyad_tensor_core::{self as tensor_core, ShapeDisplay};

/// The result of a regression.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a regression was refused.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant and fields")]
pub enum Error {
    #[error(transparent)]
    Tensor(#[from] tensor_core::Error),

    #[error(transparent)]
    Decomposition(polyad_decomp::Error),

    #[error("the {what} are a single number; they need a mode 0 that runs over the samples")]
    NoSampleMode { what: &'static str },

    #[error(
        "the inputs have {inputs} samples but the {what} have {found}; samples lie along mode 0"
    )]
    SampleCount {
        what: &'static str,
        inputs: usize,
        found: usize,
    },

    #[error("each sample of the {what} must have shape {}, but has shape {}", ShapeDisplay(.expected), ShapeDisplay(.found))]
    SampleShape {
        what: &'static str,
        expected: Vec<usize>,
        found: Vec<usize>,
    },

    #[error("the {what} hold {value} at index {index:?}; only finite numbers are allowed")]
    NonFinite {
        what: &'static str,
        index: Vec<usize>,
        value: f64,
    },

    #[error("the {what} have a magnitude of {size:.0e}, too extreme to be squared; rescale them")]
    ExtremeScale { what: &'static str, size: f64 },

    #[error(
        "{found} ranks were given, but responses of shape {} need {}: one for the inputs, then one for each response mode",
        ShapeDisplay(.response_shape), .response_shape.len() + 1
    )]
    RankCount {
        response_shape: Vec<usize>,
        found: usize,
    },

    #[error("the rank of mode {mode} is 0; every rank must be at least 1")]
    ZeroRank { mode: usize },

    #[error("rank {rank} is too large for mode {mode} of the responses, which has size {size}")]
    RankTooLarge {
        mode: usize,
        rank: usize,
        size: usize,
    },

    #[error("{name} is {value}, but must be {allowed}")]
    InvalidParameter {
        name: &'static str,
        value: f64,
        allowed: &'static str,
    },

    #[error("the parts do not form {what}: {reason}")]
    InvalidModel {
        what: &'static str,
        reason: &'static str,
    },
}

impl From<polyad_decomp::Error> for Error {
    fn from(error: polyad_decomp::Error) -> Self {
        match error {
            polyad_decomp::Error::Tensor(error) => Self::Tensor(error),
            error => Self::Decomposition(error),
        }
    }
}

/// Checks that a parameter is finite and meets its condition.
pub(crate) fn check_parameter(
    name: &'static str,
    value: f64,
    valid: bool,
    allowed: &'static str,
) -> Result<()> {
    if valid && value.is_finite() {
        Ok(())
    } else {
        Err(Error::InvalidParameter {
            name,
            value,
            allowed,
        })
    }
}
