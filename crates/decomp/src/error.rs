use polyad_tensor_core::{Precision, ShapeDisplay};

/// The result of a decomposition.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a decomposition was refused.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant and fields")]
pub enum Error {
    #[error(transparent)]
    Tensor(#[from] polyad_tensor_core::Error),

    #[error("{found} ranks were given, but a tensor of shape {} needs {expected}", ShapeDisplay(.shape))]
    RankCount {
        shape: Vec<usize>,
        expected: usize,
        found: usize,
    },

    #[error("a rank of 0 was given; every rank must be at least 1")]
    ZeroRank,

    #[error("rank {rank} is too large for mode {mode}, which has size {size}")]
    RankTooLarge {
        mode: usize,
        rank: usize,
        size: usize,
    },

    #[error("the tensor has order {order}, but this method needs at least {least} modes")]
    OrderTooSmall { order: usize, least: usize },

    #[error("{name} is {value}, but must be {allowed}")]
    InvalidParameter {
        name: &'static str,
        value: f64,
        allowed: &'static str,
    },

    #[error("an error of {max_error:e} cannot be reached in {precision}; allow more{}", if *.precision == Precision::Single { ", or work in f64" } else { "" })]
    Unreachable {
        max_error: f64,
        precision: Precision,
    },

    #[error("the mask has {found} entries, but the tensor has {entries}")]
    MaskLength { entries: usize, found: usize },

    #[error(
        "nothing is observed at index {index} of mode {mode}, nor in any other slice that could stand in for it"
    )]
    EmptySlice { mode: usize, index: usize },

    #[error("the model has shape {} and the tensor {}; they must agree{}", ShapeDisplay(.model), ShapeDisplay(.found), .free.map_or(String::new(), |mode| format!(" outside mode {mode}")))]
    ShapeMismatch {
        model: Vec<usize>,
        found: Vec<usize>,
        free: Option<usize>,
    },

    #[error("the fixed factor of mode {mode} has shape {}, but must be {}", ShapeDisplay(.found), ShapeDisplay(.expected))]
    FactorShape {
        mode: usize,
        expected: [usize; 2],
        found: [usize; 2],
    },

    #[error("a symmetric tensor has modes of one size, but this has shape {}", ShapeDisplay(.shape))]
    NotCubic { shape: Vec<usize> },

    #[error(
        "the tensor is not symmetric: permuting its modes changes it by {asymmetry:.1e} of its norm; symmetrize it first"
    )]
    NotSymmetric { asymmetry: f64 },

    #[error(
        "the entry at index {index:?} is {value}, which is not a count; a Poisson model needs whole numbers from 0 to 2^53"
    )]
    NotACount { index: Vec<usize>, value: f64 },

    #[error("mode {mode} cannot be {constraint}: {reason}")]
    Constraint {
        mode: usize,
        constraint: crate::Constraint,
        reason: String,
    },

    #[error("mode {mode} needs {size} positions, all finite and different")]
    Positions { mode: usize, size: usize },

    #[error("the weights have shape {}, but the tensor {}; each entry needs one", ShapeDisplay(.found), ShapeDisplay(.expected))]
    WeightsShape {
        expected: Vec<usize>,
        found: Vec<usize>,
    },

    #[error("the weight at index {index:?} is {weight}, but must be finite and not negative")]
    BadWeight { index: Vec<usize>, weight: f64 },

    #[error("no number of components stands out in this data, so a rank must be given")]
    NoClearRank,

    #[error("slice {slice} {reason}")]
    BadSlice { slice: usize, reason: String },

    #[error("{0}")]
    Slabs(String),

    #[error("{0}")]
    Unsupported(&'static str),

    #[error("the parts do not form a {model}: {reason}")]
    InvalidModel { model: &'static str, reason: String },
}

impl Error {
    /// For the optimiser's callbacks, in which only tensor operations can fail.
    pub(crate) fn into_tensor_error(self) -> polyad_tensor_core::Error {
        match self {
            Self::Tensor(error) => error,
            _ => polyad_tensor_core::Error::NoConvergence {
                factorization: "decomposition",
            },
        }
    }
}

/// Checks a rank against the size of its mode.
pub(crate) fn check_rank(mode: usize, rank: usize, size: usize) -> Result<()> {
    match rank {
        0 => Err(Error::ZeroRank),
        _ if rank > size => Err(Error::RankTooLarge { mode, rank, size }),
        _ => Ok(()),
    }
}

polyad_tensor_core::define_check_parameter!(Error);

pub(crate) fn check_tolerance(tolerance: f64) -> Result<()> {
    check_parameter(
        "the tolerance",
        tolerance,
        tolerance >= 0.0,
        "finite and not negative",
    )
}

pub(crate) fn check_mode(mode: usize, order: usize) -> Result<()> {
    if mode < order {
        return Ok(());
    }
    Err(polyad_tensor_core::Error::NoSuchMode { mode, order }.into())
}

/// Checks that a tensor has the shape of a model, but for the size of the mode `free`.
pub(crate) fn check_shape(model: &[usize], found: &[usize], free: Option<usize>) -> Result<()> {
    free.map_or(Ok(()), |mode| check_mode(mode, model.len()))?;
    if model.len() != found.len()
        || (0..model.len()).any(|mode| Some(mode) != free && model[mode] != found[mode])
    {
        return Err(Error::ShapeMismatch {
            model: model.to_vec(),
            found: found.to_vec(),
            free,
        });
    }
    Ok(())
}
