//! Reading a list of positions from a file of any format.

use std::path::Path;

use super::format::Format;
use super::member::split_member;
use crate::coordinates::Listing;
use crate::limits::read_text;
use crate::source::Source;
use crate::{
    ArrayFile, Error, ErrorKind, Mode, Positions, ReadOptions, Result, coordinates, sparse, table,
    text,
};

impl Positions {
    /// Reads positions in a tensor of this `order`: the lines of a `.tns` file, with or without
    /// values; the labels in the columns of a table that `options` name as modes; or else the rows
    /// of an array of indices, which count from 0 unless the file is MATLAB's.
    ///
    /// # Errors
    /// As [`ArrayFile::open`]; a row without a label; a number that is no index.
    pub fn read(path: impl AsRef<Path>, order: usize, options: &ReadOptions) -> Result<Self> {
        let path = path.as_ref();
        Self::read_any(path, order, options).map_err(|error| error.in_file(path))
    }

    fn read_any(path: &Path, order: usize, options: &ReadOptions) -> Result<Self> {
        let mut options = options.clone();
        if options.modes.is_empty() {
            options.modes.clone_from(&options.earlier_modes);
        }
        let (file, member) = split_member(path);
        let mut source = Source::open(file)?.decompress()?;
        let found = match Format::detect(&mut source, file)? {
            Format::Listing(Listing::Tns) => {
                let text = text::decode(read_text(source)?)?;
                coordinates::positions(&text, order, options.from_zero)?
            }
            format @ (Format::Csv | Format::Workbook | Format::Parquet)
                if !options.modes.is_empty() =>
            {
                table::positions(source, format, member, &options)?
            }
            format => {
                let options = options.long(false).index_columns(0);
                Self::of_array(ArrayFile::from_source(
                    source, format, file, member, &options,
                )?)?
            }
        };
        if found.modes.len() != order {
            let cause = format!(
                "a position has {order} indices, but the rows have {}",
                found.modes.len()
            );
            return Err(ErrorKind::BadLabels { cause }.into());
        }
        Ok(found)
    }

    fn of_array(file: ArrayFile) -> Result<Self> {
        let (&[_, order], None) = (file.shape(), file.sparse()) else {
            let remedy =
                "give a table of labels, a .tns file, or a matrix with a row of indices each";
            return Err(Error::unsupported(
                "this array as a list of positions",
                remedy,
            ));
        };
        let first_index = file.first_index() as u32;
        let notes = file.notes().to_vec();
        let index = |(at, &value): (usize, &f64)| {
            sparse::index(value - f64::from(first_index)).map_err(|_| {
                let row = at / order + 1;
                let cause = format!("{value} in row {row} is not an index from {first_index}");
                Error::from(ErrorKind::BadLabels { cause })
            })
        };
        let numbers = file.read::<f64>()?;
        let indices = numbers.as_slice().iter().enumerate().map(index);
        Ok(Self {
            modes: vec![Mode::default(); order],
            indices: indices.collect::<Result<_>>()?,
            first_index,
            notes,
        })
    }
}
