mod slabs;

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use polyad_tensor_core::{Precision, Real, Tensor, memory};

use super::format::Format;
use super::loaded::{Content, Loaded};
use super::member::split_member;
use super::rows::{Fold, Order, folded};
use super::{folder, summary};
use crate::binary::{count_entries, narrow, overflow};
use crate::coordinates::Values;
use crate::limits::{check_unlisted, read_text};
use crate::npy::NpyReader;
use crate::source::Source;
use crate::sparse::scipy;
use crate::{
    Calendar, Error, ErrorKind, Labels, Mode, ReadOptions, Result, RowValue, Sparse, idx,
    in_date_order, mat, npz, table, text,
};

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
    /// Opens the array at `path`, whose format is told by its content.
    ///
    /// `data.npz:name`, `data.nc:name` and `data.mat:name.field` choose one array of several. Of a
    /// NumPy or IDX file only the header is read here, unless it is in Fortran order and cannot be
    /// read by seeking.
    ///
    /// # Errors
    /// A missing, foreign, damaged or ambiguous file, or entries that are not real numbers.
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let path = path.as_ref();
        let file = Self::open_any(path, options).and_then(|file| file.with_gaps(options));
        // An error in one file of a folder already names that file.
        file.map_err(|error| match error.path() {
            Some(_) => error,
            None => error.in_file(path),
        })
    }

    /// Makes gaps of the missing value, and of the dates that a series skips.
    fn with_gaps(mut self, options: &ReadOptions) -> Result<Self> {
        self.missing_value = options.missing_value;
        if let Entries::Sparse { listed, absent } = &mut self.entries {
            blank(listed.values_mut(), self.missing_value, self.precision);
            blank(
                std::slice::from_mut(absent),
                self.missing_value,
                self.precision,
            );
        }
        let Entries::Loaded(values) = &mut self.entries else {
            return Ok(self);
        };
        blank(values, self.missing_value, self.precision);
        if options.series
            && let Some(time) = self.modes.first_mut()
        {
            let x = Tensor::from_vec(&self.shape, std::mem::take(values))?;
            let x = in_date_order(x, time, options.date_order)?;
            self.shape = x.shape().to_vec();
            *values = x.into_vec();
            if let Some(dates @ Labels::Dates(_)) = &time.labels
                && dates.len() > 1
                && Calendar::new(dates).is_none()
            {
                self.notes
                    .push("the dates have no even step, so each row is one step".into());
            }
        }
        Ok(self)
    }

    fn open_any(path: &Path, options: &ReadOptions) -> Result<Self> {
        let (file, member) = split_member(path);
        if let Some(files) = folder::list(file)? {
            return Self::from_table(folder::stack(&files, options)?, path, options);
        }
        let mut source = Source::open(file)?.decompress()?;
        let format = Format::detect(&mut source, file)?;
        let mut opened = Self::from_source(source, format, file, member, options)?;
        opened.path = path.to_owned();
        Ok(opened)
    }

    /// The array `member` in `source`, which is the content of the file at `path`.
    pub(crate) fn from_source(
        source: Source,
        format: Format,
        path: &Path,
        member: Option<&str>,
        options: &ReadOptions,
    ) -> Result<Self> {
        let on_disk = |reader: NpyReader| {
            let shape = reader.header.shape.clone();
            let precision = reader.header.element.precision();
            Self::new(path, format, shape, precision, Entries::OnDisk(reader))
        };
        let text = |source| text::decode(read_text(source)?);
        let loaded = match (format, member) {
            (Format::Npz, _) => {
                let mut archive = npz::Archive::open(source)?;
                if member.is_some() || !scipy::recognises(&archive) {
                    return NpyReader::open(npz::open_member(archive, member)?).map(on_disk);
                }
                scipy::read(&mut archive)?
            }
            (Format::Mat, _) => mat::read(source, path, member)?,
            (Format::Octave, _) => mat::octave::read(&text(source)?, member)?,
            #[cfg(feature = "hdf5")]
            (Format::NetCdf, _) => crate::netcdf::read(source, path, member)?,
            #[cfg(not(feature = "hdf5"))]
            (Format::NetCdf, _) => {
                let found = "a NetCDF or HDF5 file".into();
                let remedy = "turn on the feature `hdf5` of polyad-io";
                return Err(ErrorKind::Unsupported { found, remedy }.into());
            }
            (Format::Csv | Format::Workbook | Format::Parquet, _) => {
                return Self::from_table(
                    table::read(source, format, member, options)?,
                    path,
                    options,
                );
            }
            (_, Some(name)) => return Err(ErrorKind::NotAnArchive { name: name.into() }.into()),
            (Format::Npy, None) => return NpyReader::open(source).map(on_disk),
            (Format::Idx, None) => return idx::open(source).map(on_disk),
            (Format::Listing(listing), None) => {
                listing.read(&text(source)?, Values::Any, options.from_zero)?
            }
        };
        Self::from_loaded(loaded, format, path, options)
    }

    fn from_table(table: table::Table, path: &Path, options: &ReadOptions) -> Result<Self> {
        let loaded = Loaded {
            content: table.content,
            precision: Precision::Double,
            modes: table.modes,
            notes: table.notes,
        };
        let mut options = options.clone();
        options.absent_as_gaps |= table.marks_gaps;
        Ok(Self {
            columns: table.columns,
            marks_gaps: table.marks_gaps,
            row_value: table.row_value,
            ..Self::from_loaded(loaded, Format::Csv, path, &options)?
        })
    }

    pub(crate) fn from_loaded(
        loaded: Loaded,
        format: Format,
        path: &Path,
        options: &ReadOptions,
    ) -> Result<Self> {
        let shape = loaded.content.shape().to_vec();
        let mut notes = loaded.notes;
        let entries = match loaded.content {
            Content::Dense(x) => Entries::Loaded(x.into_vec()),
            Content::Sparse(listed) => {
                if let Some(repeats) = &listed.repeats {
                    // In a binary file they add up by the convention of the program that wrote it.
                    if options.absent_as_gaps || (repeats.has_lines && !repeats.are_counts) {
                        return Err(repeats.error());
                    }
                    let count = repeats.count;
                    notes.push(format!(
                        "added up {count} entries that have the indices of earlier ones"
                    ));
                }
                let absent = if options.absent_as_gaps {
                    f64::NAN
                } else {
                    0.0
                };
                Entries::Sparse { listed, absent }
            }
        };
        Ok(Self {
            modes: loaded.modes,
            notes,
            ..Self::new(path, format, shape, loaded.precision, entries)
        })
    }

    fn new(
        path: &Path,
        format: Format,
        shape: Vec<usize>,
        precision: Precision,
        entries: Entries,
    ) -> Self {
        Self {
            path: path.to_owned(),
            modes: vec![Mode::default(); shape.len()],
            shape,
            fold: None,
            format,
            precision,
            columns: None,
            row_value: None,
            notes: Vec::new(),
            missing_value: None,
            marks_gaps: matches!(format, Format::NetCdf),
            entries,
            next_row: 0,
        }
    }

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
    /// list, a NetCDF fill value, or the [missing value](ReadOptions::missing_value).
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
        self.modes.resize(1 + shape.len(), Mode::default());
        self.fold = Some(Fold {
            shape: [&[rows], shape].concat(),
            order: order.unwrap_or(match self.format {
                Format::Mat | Format::Octave => Order::ColumnMajor,
                _ => Order::RowMajor,
            }),
        });
        Ok(self)
    }

    /// The array, less any rows that were already taken as batches.
    ///
    /// # Errors
    /// [`ErrorKind::Overflow`] for a finite entry beyond `T`; a damaged file; too little memory.
    pub fn read<T: Real>(mut self) -> Result<Tensor<T>> {
        let as_loaded = T::PRECISION == Precision::Double && self.next_row == 0;
        if as_loaded && let Entries::Loaded(values) = self.entries {
            let stored = Tensor::from_vec(&self.shape, bytemuck::cast_vec(values))?;
            return folded(stored, self.fold.as_ref());
        }
        let rest = self.next_batch(usize::MAX)?;
        rest.ok_or_else(|| Error::from(ErrorKind::Exhausted).in_file(&self.path))
    }

    /// The next `rows` slices along mode 0, fewer at the end, and then `None`.
    ///
    /// Memory stays near the size of a batch for any IDX or C-order NumPy file, and for a
    /// Fortran-order `.npy` that is not gzipped. The checksum of a gzip or zip file is compared at
    /// the last batch.
    ///
    /// # Errors
    /// As [`read`](Self::read); [`ErrorKind::EmptyBatch`] if `rows` is 0.
    pub fn next_batch<T: Real>(&mut self, rows: usize) -> Result<Option<Tensor<T>>> {
        self.take_rows(rows)
            .map_err(|error| error.in_file(&self.path))
    }

    fn take_rows<T: Real>(&mut self, rows: usize) -> Result<Option<Tensor<T>>> {
        if rows == 0 {
            return Err(ErrorKind::EmptyBatch.into());
        }
        let rows = rows.min(self.shape.first().unwrap_or(&1) - self.next_row);
        if rows == 0 {
            return Ok(None);
        }
        let mut shape = self.shape.clone();
        if let Some(size) = shape.first_mut() {
            *size = rows;
        }
        if let Entries::Sparse { listed, .. } = &self.entries {
            check_unlisted(listed.shape(), listed.values().len())?;
        }
        let len = memory::checked_len::<T>(&shape)?;
        let start = self.next_row * (len / rows);
        let values = self.entries.read(&self.shape, start..start + len);
        let mut values = values.inspect_err(|_| self.entries = Entries::Lost)?;
        blank(&mut values, self.missing_value, self.precision);
        self.next_row += rows;
        let stored = Tensor::from_vec(&shape, values)?;
        folded(stored, self.fold.as_ref()).map(Some)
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

impl Entries {
    fn read<T: Real>(&mut self, shape: &[usize], positions: Range<usize>) -> Result<Vec<T>> {
        match self {
            Self::OnDisk(reader) => reader.read(positions),
            Self::Loaded(values) => {
                let mut out = memory::zeros(&[positions.len()])?;
                for (entry, position) in out.iter_mut().zip(positions) {
                    *entry =
                        narrow(values[position]).ok_or_else(|| overflow::<T>(shape, position))?;
                }
                Ok(out)
            }
            Self::Sparse { listed, absent } => listed.dense(positions, *absent),
            Self::Lost => Err(ErrorKind::Exhausted.into()),
        }
    }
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
