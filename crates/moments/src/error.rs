/// The result of an estimator.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an estimator refused its input or its parameters.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant and fields")]
pub enum Error {
    #[error(transparent)]
    Tensor(#[from] polyad_tensor_core::Error),

    #[error(transparent)]
    Decomposition(polyad_decomp::Error),

    #[error("there are no samples, or they have no entries")]
    NoSamples,

    #[error("there are {found} {what} for {expected} samples")]
    CountMismatch {
        what: &'static str,
        expected: usize,
        found: usize,
    },

    #[error("the {what} have {found} columns, but {expected} are expected")]
    DimensionMismatch {
        what: &'static str,
        expected: usize,
        found: usize,
    },

    #[error(
        "{samples} samples are too few for {dimensions} dimensions; bring more samples than \
         dimensions, or reduce the dimensions by PCA"
    )]
    TooFewSamples { samples: u64, dimensions: usize },

    #[error(
        "the covariance is singular: a column is constant, or depends on others; drop it, reduce \
         the dimensions by PCA, or add a ridge"
    )]
    SingularCovariance,

    #[error("the {what} never vary, so there is nothing to learn")]
    Constant { what: &'static str },

    #[error("all samples are of one class; at least two classes are needed")]
    OneClass,

    #[error("{asked} {what} were asked for, but the moments support at most {most}; {advice}")]
    TooManyComponents {
        what: &'static str,
        asked: usize,
        most: usize,
        advice: &'static str,
    },

    #[error(
        "the count of word {word} in document {document} is {value}; counts must be from 0 to \
         4294967295"
    )]
    NotACount {
        value: f64,
        document: usize,
        word: usize,
    },

    #[error("word {word} is outside the vocabulary, whose {vocabulary_size} words count from 0")]
    UnknownWord { word: u32, vocabulary_size: usize },

    #[error("the documents have a vocabulary of {found} words, but the model has {expected}")]
    VocabularyMismatch { expected: usize, found: usize },

    #[error("no document has the {least} tokens that this needs")]
    ShortDocuments { least: usize },

    #[error(
        "each sample has the shape {shape}, but patches need signals or images, with one or two \
         modes beside that of any channels"
    )]
    NotImages { shape: String },

    #[error(
        "a patch of {patch} does not fit a side of {length}; take a smaller one, or name the mode of the channels"
    )]
    PatchTooLarge { patch: usize, length: usize },

    #[error("each sample has the shape {found}, but the model was fitted on {expected}")]
    SampleShapeMismatch { expected: String, found: String },

    #[error("{name} is {value}, but must be {allowed}")]
    InvalidParameter {
        name: &'static str,
        value: f64,
        allowed: &'static str,
    },

    #[error("the parts do not form {what}: sizes disagree, or a number is out of range")]
    InvalidModel { what: &'static str },

    #[error("{0}")]
    Unsupported(&'static str),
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

pub(crate) fn check_positive(name: &'static str, count: usize) -> Result<()> {
    check_parameter(name, count as f64, count > 0, "at least 1")
}

pub(crate) fn check_not_negative(name: &'static str, value: f64) -> Result<()> {
    check_parameter(name, value, value >= 0.0, "finite and not negative")
}

pub(crate) fn check_order(order: usize, most: usize) -> Result<()> {
    check_parameter(
        "the order",
        order as f64,
        (1..=most).contains(&order),
        if most == 3 {
            "1, 2 or 3"
        } else {
            "from 1 to 4"
        },
    )
}

pub(crate) fn check_supported(
    what: &'static str,
    asked: usize,
    most: usize,
    advice: &'static str,
) -> Result<()> {
    if asked <= most {
        Ok(())
    } else {
        Err(Error::TooManyComponents {
            what,
            asked,
            most,
            advice,
        })
    }
}

/// Checks the invariants of a model: that its sizes are `valid`, and all its `numbers` finite.
pub(crate) fn check_model(what: &'static str, valid: bool, numbers: &[&[f64]]) -> Result<()> {
    if valid
        && numbers
            .iter()
            .copied()
            .flatten()
            .all(|number| number.is_finite())
    {
        Ok(())
    } else {
        Err(Error::InvalidModel { what })
    }
}

/// Whether `weights` are not negative and sum to 1.
pub(crate) fn is_distribution(weights: &[f64]) -> bool {
    weights.iter().all(|&weight| weight >= 0.0) && (weights.iter().sum::<f64>() - 1.0).abs() < 1e-6
}
