use std::path::{Path, PathBuf};
use std::{fmt, io};

use polyad_tensor_core::{Precision, ShapeDisplay};

/// The result of reading or writing a file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and in which file.
#[derive(Debug, thiserror::Error)]
pub struct Error {
    path: Option<PathBuf>,
    kind: Box<ErrorKind>,
}

impl Error {
    /// The file, unless the bytes came from memory.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.kind
    }

    pub(crate) fn damaged(part: &'static str, cause: impl ToString) -> Self {
        let cause = cause.to_string();
        ErrorKind::Damaged { part, cause }.into()
    }

    pub(crate) fn unsupported(found: impl Into<String>, remedy: &'static str) -> Self {
        let found = found.into();
        ErrorKind::Unsupported { found, remedy }.into()
    }

    pub(crate) fn bad_line(line: usize, cause: impl ToString) -> Self {
        let cause = cause.to_string();
        ErrorKind::BadLine { line, cause }.into()
    }

    pub(crate) fn in_file(mut self, path: &Path) -> Self {
        self.path = Some(path.to_owned());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path {
            Some(path) => write!(f, "{}: {}", path.display(), self.kind),
            None => self.kind.fmt(f),
        }
    }
}

impl<K: Into<ErrorKind>> From<K> for Error {
    fn from(kind: K) -> Self {
        Self {
            path: None,
            kind: Box::new(kind.into()),
        }
    }
}

/// Why a file was refused. Lines and columns of text count from 1, indices of arrays from 0.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant and fields")]
pub enum ErrorKind {
    #[error(transparent)]
    Io(#[from] io::Error),

    #[error(transparent)]
    Tensor(#[from] polyad_tensor_core::Error),

    #[cfg(feature = "automata")]
    #[error(transparent)]
    Automata(#[from] polyad_automata::Error),

    #[cfg(feature = "moments")]
    #[error(transparent)]
    Moments(#[from] polyad_moments::Error),

    #[error(
        "this is {found}; arrays are read from NumPy, MATLAB, NetCDF, HDF5, Matrix Market, .tns, IDX, CSV, .xlsx and Parquet files"
    )]
    UnknownFormat { found: &'static str },

    #[error("the name does not say which format to write; end it in {expected}")]
    UnknownExtension { expected: &'static str },

    #[error("this is an input of this command, and writing to it would lose it")]
    OutputIsInput,

    #[error("two outputs of this command name the same file")]
    RepeatedOutput,

    #[error("the file ends inside {part}; it is cut short or damaged")]
    Truncated { part: &'static str },

    #[error("shape {} needs {needed} bytes, but the file holds at most {available}; it is cut short or damaged", ShapeDisplay(.shape))]
    MissingEntries {
        shape: Vec<usize>,
        needed: u64,
        available: u64,
    },

    #[error("{part} is damaged: {cause}")]
    Damaged { part: &'static str, cause: String },

    #[error("{part} is damaged, or uses a feature that cannot be read: {cause}")]
    Unreadable { part: &'static str, cause: String },

    #[error("cannot read {found}; {remedy}")]
    Unsupported { found: String, remedy: &'static str },

    #[error("the entry at index {index:?} is beyond the range of {precision}; rescale the data")]
    Overflow {
        index: Vec<usize>,
        precision: Precision,
    },

    #[error("there are several arrays: {}; choose one by adding `:NAME` to the file's name", .names.join(", "))]
    SeveralArrays { names: Vec<String> },

    #[error("there is no array {name:?}; the file holds {}", .names.join(", "))]
    NoSuchArray { name: String, names: Vec<String> },

    #[error("this format holds no named arrays; leave out `:{name}`")]
    NotAnArchive { name: String },

    #[error("the name {name:?} is used twice; each array and metadata key needs its own")]
    RepeatedName { name: String },

    #[error("the file holds no numbers")]
    NoData,

    #[error("its rows have {width} entries, which --shape {} does not", ShapeDisplay(.shape))]
    WrongRowShape { width: usize, shape: Vec<usize> },

    #[error("a batch needs at least one row")]
    EmptyBatch,

    #[error("no rows are left: they were read in batches, or reading them failed")]
    Exhausted,

    #[error("line {line}, column {column}: {text:?} is not a number; {remedy}")]
    BadCell {
        line: usize,
        column: usize,
        text: String,
        remedy: &'static str,
    },

    #[error("line {line}, column {}: the table has {expected} columns, but the row has {found}; write a missing value as NA, and check the quotes and --delimiter", .found.min(.expected) + 1)]
    RaggedRow {
        line: usize,
        found: usize,
        expected: usize,
    },

    #[error("line {line}: {doubt}; settle it with {flags}")]
    Ambiguous {
        line: usize,
        doubt: String,
        flags: &'static str,
    },

    #[error("{cause}")]
    BadLabels { cause: String },

    #[error("line {line}: {cause}")]
    BadLine { line: usize, cause: String },

    #[error("line {line}, column {column}: {cause}")]
    BadTree {
        line: usize,
        column: usize,
        cause: String,
    },

    #[error("the file holds no sequences")]
    NoSequences,

    #[error("the file holds no words")]
    NoWords,

    #[error(
        "no word is left: {common} are in nearly every document and {rare} in too few; widen the \
         limits on their share and their number of documents"
    )]
    NoWordsLeft { common: usize, rare: usize },

    #[error("this is not a Polyad model file")]
    NotAModel,

    #[error("the file holds a model of kind {found:?}, but {expected:?} is needed")]
    WrongKind {
        found: String,
        expected: &'static str,
    },

    #[error("the model is stored in {found}, but {expected} is needed")]
    WrongPrecision {
        found: Precision,
        expected: Precision,
    },

    #[error(
        "the {what} format has version {found}, but this build reads up to {newest}; upgrade Polyad"
    )]
    NewerVersion {
        what: &'static str,
        found: u32,
        newest: u32,
    },

    #[error("cannot encode the {what}: {cause}")]
    Encoding { what: &'static str, cause: String },
}
