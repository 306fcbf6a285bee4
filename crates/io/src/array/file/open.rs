//! Opening an array, by the reader that its format needs.

use std::path::Path;

use polyad_tensor_core::{Precision, Tensor};

use super::{ArrayFile, Entries, blank};
use crate::array::folder;
use crate::array::format::Format;
use crate::array::loaded::{Content, Loaded};
use crate::array::member::split_member;
use crate::coordinates::Values;
use crate::limits::read_text;
use crate::npy::NpyReader;
use crate::source::Source;
use crate::sparse::scipy;
use crate::{
    Calendar, ErrorKind, Labels, Mode, ReadOptions, Result, idx, in_date_order, mat, npz, table,
    text,
};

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

    pub(super) fn open_any(path: &Path, options: &ReadOptions) -> Result<Self> {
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
            modes: table.modes,
            notes: table.notes,
            ..Loaded::new(table.content, Precision::Double)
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
            axes: loaded.axes,
            notes,
            ..Self::new(path, format, shape, loaded.precision, entries)
        })
    }

    pub(super) fn new(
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
            axes: Vec::new(),
            columns: None,
            row_value: None,
            notes: Vec::new(),
            missing_value: None,
            marks_gaps: matches!(format, Format::NetCdf),
            entries,
            next_row: 0,
        }
    }
}
