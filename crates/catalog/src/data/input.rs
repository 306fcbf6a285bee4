//! One input of a call: a file that is still to be read, or data in memory.
//!
//! An adapter asks an input for the kind of data that it takes, and never sees a path.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context as _, Result, bail, ensure};
use polyad_io::{ArrayFile, ModelFile, Order, Positions, ReadOptions, read_text_column};

use super::align::pair;
use super::array::Array;
use super::classes::Classified;
use super::dataset::Dataset;
use super::note::{Listener, Note};
use super::sparse::{AnyTensor, SparseArray};
use crate::error::WrongType;

/// How files are to be read.
#[derive(Debug, Clone, Default)]
pub struct Reading {
    /// What settles a doubtful table.
    pub options: ReadOptions,
    /// The value that `options` read as a gap, which a fitted model remembers.
    pub missing_value: Option<f64>,
    /// The shape of each row of a table of responses, a series, or a tensor to decompose.
    pub row_shape: Option<Vec<usize>>,
    /// The order in which a row lists the entries of that shape, if not that of its file's format.
    pub order: Option<Order>,
}

/// Data, and the port of the estimator at which it arrives.
pub struct Input<'a> {
    /// The name of the [`Port`](crate::Port), such as `X`.
    pub port: String,
    /// What tells it from the others at a port that takes `KEY=FILE`.
    pub key: Option<String>,
    pub(crate) listener: Listener,
    pub(super) source: Source<'a>,
    /// What stands for a gap in an array that is read from a file, unless its reading names a value.
    pub(crate) usual_missing_value: Option<f64>,
    was_opened: AtomicBool,
}

pub(super) enum Source<'a> {
    File(PathBuf, Reading),
    Memory(Dataset<'a>),
}

impl<'a> Input<'a> {
    fn new(port: &str, source: Source<'a>) -> Self {
        Self {
            port: port.to_owned(),
            key: None,
            listener: Arc::new(drop),
            source,
            usual_missing_value: None,
            was_opened: AtomicBool::new(false),
        }
    }

    /// The file at `path`.
    pub fn file(port: &str, path: &Path, reading: &Reading) -> Self {
        Self::new(port, Source::File(path.to_owned(), reading.clone()))
    }

    /// Data in memory.
    pub fn memory(port: &str, dataset: impl Into<Dataset<'a>>) -> Self {
        Self::new(port, Source::Memory(dataset.into()))
    }

    /// What a message calls it.
    pub(crate) fn name(&self) -> String {
        match &self.source {
            Source::File(path, _) => path.display().to_string(),
            Source::Memory(_) => self.port.clone(),
        }
    }

    pub(crate) fn is_file(&self) -> bool {
        matches!(self.source, Source::File(..))
    }

    /// The value that stands for a gap, if it is a file and has one.
    pub(crate) fn missing_value(&self) -> Option<f64> {
        match &self.source {
            Source::File(_, reading) => reading.missing_value.or(self.usual_missing_value),
            Source::Memory(_) => None,
        }
    }

    /// Whether it is a file that can be read in batches, and more than once, as a pipe cannot.
    pub(crate) fn can_stream(&self) -> bool {
        let is_pipe = |path: &Path| path.metadata().is_ok_and(|file| !file.is_file());
        matches!(&self.source, Source::File(path, _) if !is_pipe(path))
    }

    /// The input as an array.
    pub(crate) fn array(&self) -> Result<Array<'_>> {
        self.array_with(|options| options, false)
    }

    /// The input as the array that a shape for the rows applies to.
    pub(crate) fn shaped_array(&self) -> Result<Array<'_>> {
        self.array_with(|options| options, true)
    }

    /// The input as an array, read under options that are first adjusted.
    pub(crate) fn array_with(
        &self,
        adjust: impl FnOnce(ReadOptions) -> ReadOptions,
        is_shaped: bool,
    ) -> Result<Array<'_>> {
        let array = match &self.source {
            Source::File(path, reading) => {
                let mut options = adjust(reading.options.clone());
                if let Some(value) = self.missing_value() {
                    options = options.missing_value(value);
                }
                let file = ArrayFile::open(path, &options)?;
                if !self.was_opened.swap(true, Ordering::Relaxed) {
                    // Of a NumPy file there is nothing to say that its user does not know.
                    if file.entry_bytes().is_none() {
                        self.note(&file.summary());
                    }
                    file.notes().iter().for_each(|note| self.note(note));
                }
                Some(match reading.row_shape.as_deref().filter(|_| is_shaped) {
                    Some(shape) => fold(file, shape, reading.order)?,
                    None => file.into(),
                })
            }
            Source::Memory(Dataset::Array(array)) => array.reborrow(),
            Source::Memory(_) => None,
        };
        let mut array = array.ok_or_else(|| self.is_not("an array"))?;
        array.listener = self.listener.clone();
        Ok(array.named(self.name()))
    }

    /// The input as a tensor to decompose, which stays sparse if it is. With `absent_are_gaps`, the
    /// entries that it does not list are unknown.
    pub(crate) fn any_tensor(
        &self,
        adjust: impl FnOnce(ReadOptions) -> ReadOptions,
        absent_are_gaps: bool,
    ) -> Result<AnyTensor<'_>> {
        let mut sparse = if let Source::Memory(Dataset::Sparse(sparse)) = &self.source {
            sparse.clone()
        } else {
            let adjust = |options| adjust(options).absent_as_gaps(absent_are_gaps);
            let array = self.array_with(adjust, true)?;
            match array.listed()? {
                Some(sparse) => sparse,
                None => return Ok(AnyTensor::Dense(array)),
            }
        };
        sparse.name = self.name();
        sparse.absent_are_gaps |= absent_are_gaps;
        Ok(AnyTensor::Sparse(sparse))
    }

    /// The input as a list of positions in a tensor of this `order`.
    pub(crate) fn positions(
        &self,
        order: usize,
        adjust: impl FnOnce(ReadOptions) -> ReadOptions,
    ) -> Result<SparseArray> {
        let mut positions = match &self.source {
            Source::File(path, reading) => {
                let read = Positions::read(path, order, &adjust(reading.options.clone()))?;
                read.notes.iter().for_each(|note| self.note(note));
                let mut positions = SparseArray::positions(read.modes, read.indices)?;
                positions.first_index = read.first_index;
                positions
            }
            Source::Memory(Dataset::Sparse(positions)) => positions.clone(),
            Source::Memory(_) => bail!(self.is_not("a list of positions")),
        };
        positions.name = self.name();
        Ok(positions)
    }

    /// The input as responses or weights, with its rows in the order of the samples of `x`.
    pub(crate) fn paired_with(&self, x: &Array<'_>, is_shaped: bool) -> Result<Array<'_>> {
        let mut array = self.array_with(|options| options, is_shaped)?;
        // Two columns that label the samples and one of values look like a long table.
        if array.rows() != x.rows()
            && self.can_stream()
            && let Ok(wide) = self.array_with(|options| options.long(false), is_shaped)
            && wide.rows() == x.rows()
            && x.modes
                .first()
                .is_some_and(|samples| samples.labels.is_some())
        {
            self.note(&format!(
                "read by rows after all, since those are the samples of {}",
                x.name
            ));
            array = wide;
        }
        pair(x, array)
    }

    /// Whether it says that it holds classes, as a file cannot.
    pub(crate) fn is_classes(&self) -> bool {
        matches!(self.source, Source::Memory(Dataset::Classes(_)))
    }

    /// Whether it is a file with a name for each sample, which can only be a class.
    pub(crate) fn holds_names(&self) -> Result<bool> {
        Ok(match &self.source {
            Source::File(path, reading) if self.can_stream() => {
                read_text_column(path, &reading.options)?.is_some()
            }
            _ => false,
        })
    }

    /// The input as one class for each sample. Those of an array are whole numbers.
    pub(crate) fn classes(&self) -> Result<Classified> {
        if let Source::Memory(Dataset::Classes(classified)) = &self.source {
            return Ok(classified.clone());
        }
        // A pipe can be read only once, and is taken for an array.
        if let Source::File(path, reading) = &self.source
            && self.can_stream()
            && let Some(column) = read_text_column(path, &reading.options)?
        {
            if let Some(header) = &column.modes[1].labels {
                self.note(&format!("the header is {:?}", header.to_strings().concat()));
            }
            return Ok(Classified::of_names(column));
        }
        let array = self.array()?;
        let name = self.name();
        let columns = array.width();
        ensure!(
            columns == 1,
            "{name} has {columns} columns, but each label is one class"
        );
        let labels = array.read::<f64>()?.finite()?;
        let mut classified = Classified::of_numbers(labels.as_slice()).context(name)?;
        classified.modes = labels.modes;
        Ok(classified)
    }

    /// The input as a model file.
    pub(crate) fn model(&self) -> Result<ModelFile> {
        match &self.source {
            Source::File(path, _) => Ok(ModelFile::open(path)?),
            Source::Memory(Dataset::Model(file)) => Ok(file.clone()),
            Source::Memory(_) => bail!(self.is_not("a fitted model")),
        }
    }

    /// The error for data in memory that is not of the `expected` kind.
    pub(super) fn is_not(&self, expected: &str) -> WrongType {
        WrongType(format!("{} must be {expected}", self.name()))
    }

    /// Tells the user something about this input.
    pub(crate) fn note(&self, text: &str) {
        (self.listener)(Note::Info(format!("{}: {text}", self.name())));
    }
}

/// Gives each row of `file` this `shape`. A table keeps its header, by which later tables are
/// matched to it, as long as its entries keep their order.
fn fold(file: ArrayFile, shape: &[usize], order: Option<Order>) -> Result<Array<'static>> {
    let table = file.modes().to_vec();
    let has_header = matches!(&table[..], [_, columns] if columns.labels.is_some());
    let array = Array::from(file.fold_rows(shape, order)?);
    let keeps_header = has_header && order != Some(Order::ColumnMajor);
    Ok(if keeps_header {
        array.with_modes(table)
    } else {
        array
    })
}
