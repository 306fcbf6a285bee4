//! An array that has been opened, and what is known of it before its entries are read.

mod open;
mod read;
mod slabs;

use std::fmt;
use std::path::PathBuf;

use polyad_tensor_core::{Precision, Real};

use super::format::Format;
use super::rows::{Fold, Order};
use super::{only_axis, summary};
use crate::binary::count_entries;
use crate::npy::NpyReader;
use crate::{Error, ErrorKind, Mode, Result, RowValue, Sparse};

/// An array in a NumPy, MATLAB, Octave, NetCDF, HDF5, Matrix Market, `.tns`, IDX, CSV, Excel or
/// Parquet file, compressed or not, or in a folder or a glob of one such file a sample.
///
/// Read it whole with [`read`](Self::read), or along mode 0 with [`next_batch`](Self::next_batch).
/// NaN and infinity are passed through.
pub struct ArrayFile {
    path: PathBuf,
    /// The shape in the file, before any fold.
    shape: Vec<usize>,
    fold: Option<Fold>,
    format: Format,
    precision: Precision,
    modes: Vec<Mode>,
    /// The axes beside the array, which may label the modes of a fold.
    axes: Vec<Mode>,
    columns: Option<Vec<String>>,
    row_value: Option<RowValue>,
    notes: Vec<String>,
    /// The entry that stands for a gap.
    missing_value: Option<f64>,
    /// Whether its format has a way of its own to say that an entry is absent.
    marks_gaps: bool,
    entries: Entries,
    next_row: usize,
}

enum Entries {
    OnDisk(NpyReader),
    Loaded(Vec<f64>),
    Sparse {
        listed: Sparse,
        absent: f64,
    },
    /// A failed read leaves a stream at an unknown place.
    Lost,
}

impl ArrayFile {
    /// The size of each mode. A CSV file is rows by columns, unless it is in long format.
    pub fn shape(&self) -> &[usize] {
        self.fold.as_ref().map_or(&self.shape, |fold| &fold.shape)
    }

    /// `Single` for a file of 32-bit or 16-bit floats, and `Double` for any other.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// The bytes that an entry takes in a NumPy or IDX file.
    pub fn entry_bytes(&self) -> Option<usize> {
        match &self.entries {
            Entries::OnDisk(reader) => Some(reader.header.element.size()),
            _ => None,
        }
    }

    /// Whether a NaN is known to be a gap: an entry that a long table or a sparse file does not
    /// list, a NetCDF fill value, or the [missing value](crate::ReadOptions::missing_value).
    pub fn has_gaps(&self) -> bool {
        let is_marked = match &self.entries {
            Entries::Loaded(values) => self.marks_gaps && values.iter().any(|value| value.is_nan()),
            Entries::Sparse { absent, .. } => absent.is_nan(),
            _ => false,
        };
        is_marked || self.missing_value.is_some()
    }

    /// The names in a CSV header, one for each column that is read, even if the rows are folded.
    pub fn columns(&self) -> Option<&[String]> {
        self.columns.as_deref()
    }

    /// The name and the labels of each mode, as far as the file gives them.
    pub fn modes(&self) -> &[Mode] {
        &self.modes
    }

    /// What was skipped or assumed, in words for the user.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The entries that a sparse file lists, unless its rows have been rearranged.
    ///
    /// They take memory only for their number, where [`read`](Self::read) needs it for the shape.
    pub fn sparse(&self) -> Option<&Sparse> {
        match (&self.entries, &self.fold) {
            (Entries::Sparse { listed, .. }, None) => Some(listed),
            _ => None,
        }
    }

    /// Whether the entries that a [sparse](Self::sparse) file does not list are gaps, and not zeros.
    pub fn absent_are_gaps(&self) -> bool {
        matches!(self.entries, Entries::Sparse { absent, .. } if absent.is_nan())
    }

    /// What each row gives its entry, if the file is a long table.
    pub fn row_value(&self) -> Option<&RowValue> {
        self.row_value.as_ref()
    }

    /// The number that the file's format gives to the first index of a mode: 1 for MATLAB, Matrix
    /// Market and `.tns`, and 0 for the others.
    pub fn first_index(&self) -> usize {
        usize::from(matches!(
            self.format,
            Format::Mat | Format::Octave | Format::Listing(_)
        ))
    }

    #[cfg(feature = "moments")]
    pub(crate) fn is_table(&self) -> bool {
        matches!(self.format, Format::Csv)
    }

    /// What was read, in one line: the shape, the modes, and the gaps of a file that is loaded whole.
    pub fn summary(&self) -> String {
        let gaps = match &self.entries {
            Entries::Loaded(values) => Some(values.iter().filter(|value| value.is_nan()).count()),
            _ => None,
        };
        let line = summary::describe(self.shape(), &self.modes, gaps);
        match self.sparse() {
            Some(listed) => format!("{line}, {} listed", listed.values().len()),
            None => line,
        }
    }

    /// Gives each row of the file the shape `shape`, whether it is read whole or in batches. Only
    /// mode 0 keeps its name and labels.
    ///
    /// Without an `order`, the rows of a MATLAB file fold as its `reshape` folds them, and all others
    /// as NumPy's does.
    ///
    /// ```
    /// use polyad_io::{ArrayFile, Order, ReadOptions};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("unfolded.csv");
    /// std::fs::write(&path, "a,b,c,d\n1.5,2.5,3.5,4.5\n")?;
    /// let file = ArrayFile::open(&path, &ReadOptions::default())?;
    /// let x = file.fold_rows(&[2, 2], Some(Order::ColumnMajor))?.read::<f64>()?;
    /// assert_eq!(x.shape(), [1, 2, 2]);
    /// assert_eq!(x.as_slice(), [1.5, 3.5, 2.5, 4.5]);
    /// # Ok::<(), polyad_io::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::WrongRowShape`] unless `shape` has as many entries as a row.
    pub fn fold_rows(mut self, shape: &[usize], order: Option<Order>) -> Result<Self> {
        let rows = self.shape.first().copied().unwrap_or(1);
        let width = count_entries(self.shape.get(1..).unwrap_or_default())?;
        if count_entries(shape).map_err(|error| error.in_file(&self.path))? != width {
            let shape = shape.to_vec();
            return Err(Error::from(ErrorKind::WrongRowShape { width, shape }).in_file(&self.path));
        }
        self.modes.truncate(1);
        let folded = [&[rows], shape].concat();
        let label = |&size: &usize| only_axis(&self.axes, &folded, size).unwrap_or_default();
        self.modes.extend(shape.iter().map(label));
        self.fold = Some(Fold {
            shape: folded,
            order: order.unwrap_or(match self.format {
                Format::Mat | Format::Octave => Order::ColumnMajor,
                _ => Order::RowMajor,
            }),
        });
        Ok(self)
    }
}

/// Writes NaN for `missing`, as a file of this precision stores it.
fn blank<T: Real>(values: &mut [T], missing: Option<f64>, precision: Precision) {
    let missing = match (missing, precision) {
        (None, _) => return,
        (Some(value), Precision::Single) => T::from_f64(f64::from(value as f32)),
        (Some(value), Precision::Double) => T::from_f64(value),
    };
    let gaps = values.iter_mut().filter(|value| **value == missing);
    gaps.for_each(|value| *value = T::from_f64(f64::NAN));
}

impl fmt::Debug for ArrayFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ArrayFile")
            .field("path", &self.path)
            .field("shape", &self.shape())
            .field("precision", &self.precision)
            .finish_non_exhaustive()
    }
}
