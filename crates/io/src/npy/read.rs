use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use polyad_tensor_core::{Real, memory};

use super::header::Header;
use crate::binary::{CHUNK, count_entries, overflow, read_column_major};
use crate::source::{ReadSeek, Source, fill, grow};
use crate::{Error, ErrorKind, Result};

const PART: &str = "the entries";

/// A `.npy` or IDX file whose header has been read.
pub(crate) struct NpyReader {
    pub(crate) header: Header,
    body: Body,
}

enum Body {
    RowMajor(Source),
    ColumnMajor {
        reader: Box<dyn ReadSeek>,
        start: u64,
    },
}

impl NpyReader {
    pub(crate) fn open(mut source: Source) -> Result<Self> {
        let (header, start) = Header::read(&mut source)?;
        Self::after_header(source, header, start)
    }

    /// The reader of the entries that follow the first `start` bytes, which `source` has given up.
    pub(crate) fn after_header(source: Source, header: Header, start: u64) -> Result<Self> {
        let available = source.limit().saturating_sub(start);
        let needed = check_backed(&header, available);
        let needed = needed.map_err(|error| match (error.kind(), source.packed_len()) {
            (ErrorKind::MissingEntries { shape, needed, .. }, Some(_)) => {
                let shape = polyad_tensor_core::ShapeDisplay(shape);
                let found = format!(
                    "shape {shape}, which needs {needed} bytes, where a compressed file of this size holds at most {available}"
                );
                let remedy = "the file is cut short or damaged, or else unpack it first";
                ErrorKind::Unsupported { found, remedy }.into()
            }
            _ => error,
        })?;
        if matches!(source, Source::Seekable { .. }) && available > needed {
            return Err(trailing_bytes());
        }

        let long_modes = header.shape.iter().filter(|&&size| size > 1).count();
        let body = if header.fortran_order && long_modes > 1 {
            let mut reader = source.into_seekable()?;
            let start = reader.stream_position()?;
            let available = reader.seek(SeekFrom::End(0))?.saturating_sub(start);
            if available > check_backed(&header, available)? {
                return Err(trailing_bytes());
            }
            Body::ColumnMajor { reader, start }
        } else {
            Body::RowMajor(source)
        };
        Ok(Self { header, body })
    }

    /// The reader of the array as it lies in the file, and the permutation of that array's modes
    /// which gives this one's. Any run of its entries can be [read](Self::read) next.
    pub(crate) fn in_stored_order(mut self) -> Result<(Self, Vec<usize>)> {
        let mut modes = Vec::from_iter(0..self.header.shape.len());
        if let Body::ColumnMajor { mut reader, start } = self.body {
            let len = reader.seek(SeekFrom::End(0))?;
            reader.seek(SeekFrom::Start(start))?;
            self.body = Body::RowMajor(Source::Seekable { reader, len });
            self.header.shape.reverse();
            modes.reverse();
        }
        Ok((self, modes))
    }

    /// The entries at the row-major `positions`: whole slices along mode 0, following those of
    /// the last call.
    pub(crate) fn read<T: Real>(&mut self, positions: Range<usize>) -> Result<Vec<T>> {
        let Header { element, shape, .. } = &self.header;
        match &mut self.body {
            Body::RowMajor(source) => read_row_major(source, &self.header, positions),
            Body::ColumnMajor { reader, start } => {
                let first = positions.start / shape.iter().skip(1).product::<usize>();
                let mut out = memory::zeros(&[positions.len()])?;
                read_column_major(&mut **reader, *start, *element, shape, first, &mut out)?;
                Ok(out)
            }
        }
    }
}

/// The bytes that the entries take, if that many are `available`.
fn check_backed(header: &Header, available: u64) -> Result<u64> {
    let len = count_entries(&header.shape)? as u64;
    let needed = len.saturating_mul(header.element.size() as u64);
    // No file is longer than this, whatever a pipe may promise.
    let available = available.min(isize::MAX as u64);
    if needed > available {
        let shape = header.shape.clone();
        let missing = ErrorKind::MissingEntries {
            shape,
            needed,
            available,
        };
        return Err(missing.into());
    }
    Ok(needed)
}

fn read_row_major<T: Real>(
    source: &mut Source,
    header: &Header,
    positions: Range<usize>,
) -> Result<Vec<T>> {
    let mut out = Vec::new();
    if let Source::Seekable { .. } = source {
        out = memory::zeros(&[positions.len()])?;
        convert(source, header, positions.start, &mut out)?;
    }
    // A stream may end early, so its entries get memory only as they arrive.
    while out.len() < positions.len() {
        let done = out.len();
        let room = grow(&mut out, positions.len())?;
        out.resize(done + room, T::ZERO);
        convert(source, header, positions.start + done, &mut out[done..])?;
    }
    // Reaching the end also makes a decompressor compare its checksum.
    if positions.end == count_entries(&header.shape)? && source.read(&mut [0])? > 0 {
        return Err(trailing_bytes());
    }
    Ok(out)
}

/// Fills `out` with the next entries, the first of which is at position `first`.
fn convert<T: Real>(
    source: &mut Source,
    header: &Header,
    first: usize,
    out: &mut [T],
) -> Result<()> {
    let element = header.element;
    if element.is::<T>() {
        return fill(source, bytemuck::cast_slice_mut(out), PART);
    }
    let step = CHUNK / element.size();
    let mut bytes = Vec::new();
    for (first, out) in (first..).step_by(step).zip(out.chunks_mut(step)) {
        bytes.resize(out.len() * element.size(), 0);
        fill(&mut *source, &mut bytes, PART)?;
        element
            .decode(&bytes, out)
            .map_err(|i| overflow::<T>(&header.shape, first + i))?;
    }
    Ok(())
}

fn trailing_bytes() -> Error {
    let found = "a file with more bytes than its shape needs".to_owned();
    let remedy = "save one array to a file, or several with `numpy.savez`";
    ErrorKind::Unsupported { found, remedy }.into()
}
