use polyad_tensor_core::{self as tensor_core, ShapeDisplay};

use crate::Folds;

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

    #[error("weight {index} is {value}, but must be 0, or from 1e-30 to 1e30")]
    InvalidWeight { index: usize, value: f64 },

    #[error("there are no samples, or all weights are zero")]
    NoSamples,

    #[error("the response at index {index:?} is never observed, so nothing can be learnt of it")]
    NeverObserved { index: Vec<usize> },

    #[error(
        "these folds need at least {parts} samples, but there are {samples} distinct ones; use \
         fewer folds, or give the ranks and the ridge"
    )]
    TooManyFolds { parts: usize, samples: usize },

    #[error("all samples are of one class, but a classifier needs at least two")]
    OneClass,

    #[error("class {class} has no sample; number the classes from 0, without gaps")]
    EmptyClass { class: usize },

    #[error("fold {fold} {reason}")]
    InvalidSplit { fold: usize, reason: String },

    #[error(
        "{} {} folds were asked for, but the statistics keep {} {} ones; leave the folds out, or \
         sum the samples up again in those that are wanted",
        .asked.count(), .asked.name(), .kept.count(), .kept.name()
    )]
    OtherFolds { asked: Folds, kept: Folds },

    #[error("a precomputed kernel matrix must be square, samples by samples, but has shape {}", ShapeDisplay(.shape))]
    KernelNotSquare { shape: Vec<usize> },

    #[error("a kernel matrix must be symmetric and positive semi-definite, but this one {reason}")]
    KernelNotPositive { reason: &'static str },

    #[error(
        "the kernel matrix of {samples} samples takes {}, and this machine cannot hold the several that a fit needs; use the Nystrom approximation",
        polyad_tensor_core::memory::Bytes((*.samples as f64).powi(2) * 8.0)
    )]
    KernelTooLarge { samples: usize },

    #[error("the series has {steps} steps, but its window or period needs at least {needed}")]
    ShortSeries { steps: usize, needed: usize },

    #[error(
        "the model found a season of {period} steps, and the values of this series do not tell at \
         which of them it begins; give its dates or its start, or more steps"
    )]
    UnknownPhase { period: usize },

    #[error("{0}")]
    Unsupported(&'static str),

    #[error("the parts do not form {what}: {reason}")]
    InvalidModel {
        what: &'static str,
        reason: &'static str,
    },
}

impl Error {
    /// The same error, for a batch that starts at sample `first` of a larger array: an index in the
    /// batch becomes one in the array.
    #[doc(hidden)]
    #[must_use]
    pub fn offset_by(mut self, first: usize) -> Self {
        match &mut self {
            Self::NonFinite { index, .. } => {
                index.iter_mut().take(1).for_each(|sample| *sample += first)
            }
            Self::InvalidWeight { index, .. } => *index += first,
            _ => {}
        }
        self
    }
}

impl From<polyad_decomp::Error> for Error {
    fn from(error: polyad_decomp::Error) -> Self {
        match error {
            polyad_decomp::Error::Tensor(error) => Self::Tensor(error),
            error => Self::Decomposition(error),
        }
    }
}

polyad_tensor_core::define_check_parameter!(Error);
