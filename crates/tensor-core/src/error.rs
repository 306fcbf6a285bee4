use std::fmt;

use crate::MAX_ORDER;
use crate::memory::Shortfall;

/// The result of a tensor operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a tensor operation was refused.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant and fields")]
pub enum Error {
    #[error("mode {mode} of shape {} is empty; every mode needs at least one entry", ShapeDisplay(.shape))]
    EmptyMode { mode: usize, shape: Vec<usize> },

    #[error("a tensor of order {order} is beyond the limit of {MAX_ORDER} modes")]
    OrderTooLarge { order: usize },

    #[error("shape {} needs {expected} entries, but {found} were given", ShapeDisplay(.shape))]
    LengthMismatch {
        shape: Vec<usize>,
        expected: usize,
        found: usize,
    },

    #[error("strides {strides:?} for shape {} do not fit a buffer of {len} entries", ShapeDisplay(.shape))]
    BadStrides {
        shape: Vec<usize>,
        strides: Vec<usize>,
        len: usize,
    },

    #[error("there is no mode {mode} in a tensor of order {order}; modes count from 0")]
    NoSuchMode { mode: usize, order: usize },

    #[error("mode {mode} is named twice; each mode may appear once")]
    RepeatedMode { mode: usize },

    #[error("{modes:?} does not list each of the {order} modes once")]
    NotAPermutation { modes: Vec<usize>, order: usize },

    #[error("{start}..{end} is not a non-empty range within mode {mode}, which has size {size}")]
    OutOfRange {
        mode: usize,
        start: usize,
        end: usize,
        size: usize,
    },

    #[error("mode {mode} has size {size}, but the other operand expects {found}")]
    ModeMismatch {
        mode: usize,
        size: usize,
        found: usize,
    },

    #[error("shapes {} and {} do not fit {operation}", ShapeDisplay(.left), ShapeDisplay(.right))]
    ShapeMismatch {
        operation: &'static str,
        left: Vec<usize>,
        right: Vec<usize>,
    },

    #[error("{operation} needs at least one operand")]
    NoOperands { operation: &'static str },

    #[error("the view's memory layout does not allow this without a copy; copy it first")]
    NotContiguous,

    #[error("the entry at index {index:?} is {value}; only finite numbers are allowed")]
    NonFinite { index: Vec<usize>, value: f64 },

    #[error("row {row} has the index {index:?}, which is out of range for shape {}; rows and indices count from 0", ShapeDisplay(.shape))]
    EntryOutOfRange {
        row: usize,
        index: Vec<usize>,
        shape: Vec<usize>,
    },

    #[error(
        "row {row} repeats the index {index:?} of row {first}, counting from 0; only counts are summed, so give each entry once"
    )]
    RepeatedEntry {
        row: usize,
        first: usize,
        index: Vec<usize>,
    },

    #[error(
        "a sparse tensor holds at most {} entries, but {count} were given",
        u32::MAX
    )]
    TooManyEntries { count: usize },

    #[error("{found} factors were given for a tensor of order {order}; each mode needs one")]
    FactorCount { order: usize, found: usize },

    #[error("the result is beyond the range of {precision}; rescale the data")]
    Overflow { precision: crate::Precision },

    #[error("work on an array of shape {} needs {}", ShapeDisplay(.shape), Shortfall(*.bytes))]
    TooLarge { shape: Vec<usize>, bytes: f64 },

    #[error("index {index} of the network {reason}")]
    BadIndex { index: usize, reason: &'static str },

    #[error("the network has {expected} operands, but {found} were given")]
    OperandCount { expected: usize, found: usize },

    #[error("operand {operand} has shape {}, but its indices need {}", ShapeDisplay(.found), ShapeDisplay(.expected))]
    OperandShape {
        operand: usize,
        expected: Vec<usize>,
        found: Vec<usize>,
    },

    #[error("the contraction is too wide: the best order found makes a tensor of 2^{log2_width:.1} entries and needs {}", Shortfall(*.bytes))]
    TooWide { log2_width: f64, bytes: f64 },

    #[error("the matrix is not positive definite")]
    NotPositiveDefinite,

    #[error("the {factorization} did not converge")]
    NoConvergence { factorization: &'static str },

    #[error("cancelled")]
    Cancelled,
}

/// Displays a shape as `3x4x5`, the way every Polyad message writes it.
#[derive(Debug, Clone, Copy)]
pub struct ShapeDisplay<'a>(pub &'a [usize]);

impl fmt::Display for ShapeDisplay<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((first, rest)) = self.0.split_first() else {
            return f.write_str("()");
        };
        write!(f, "{first}")?;
        rest.iter().try_for_each(|size| write!(f, "x{size}"))
    }
}
