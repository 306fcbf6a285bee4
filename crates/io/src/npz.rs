//! NumPy's `.npz` format: a zip archive of `.npy` files.

use std::io::{self, Read, Seek, SeekFrom, Write};

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use polyad_tensor_core::{Real, TensorRef};
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::array::choose_member;
use crate::source::{Inflating, MAX_INFLATION, ReadSeek, Source, read_all};
use crate::{Error, ErrorKind, Result, write_npy};

/// How every zip archive begins, with or without members.
pub(crate) const MAGIC: [&[u8]; 2] = [b"PK\x03\x04", b"PK\x05\x06"];

/// A zip archive whose list of members has been read.
pub(crate) struct Archive(ZipArchive<Box<dyn ReadSeek>>);

impl Archive {
    pub(crate) fn open(source: Source) -> Result<Self> {
        ZipArchive::new(source.into_seekable()?)
            .map(Self)
            .map_err(damaged)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.index_for_name(&format!("{name}.npy")).is_some()
    }

    /// The names of its arrays, in their order.
    pub(crate) fn names(&self) -> Vec<String> {
        let names =
            (0..self.0.len()).filter_map(|i| self.0.name_for_index(i)?.strip_suffix(".npy"));
        names.map(String::from).collect()
    }

    /// The `.npy` bytes of the array `name`.
    pub(crate) fn bytes(&mut self, name: &str) -> Result<Vec<u8>> {
        let member = self.0.by_name(&format!("{name}.npy")).map_err(damaged)?;
        let limit = member.size().saturating_add(1);
        read_all(Inflating(member), limit)
    }
}

/// The `.npy` bytes of the array `name`, or of the only one.
pub(crate) fn open_member(Archive(mut archive): Archive, name: Option<&str>) -> Result<Source> {
    let (indices, names): (Vec<usize>, Vec<String>) = (0..archive.len())
        .filter_map(|i| {
            Some((
                i,
                archive.name_for_index(i)?.strip_suffix(".npy")?.to_owned(),
            ))
        })
        .unzip();
    if names.is_empty() {
        let found = "a workbook or another zip archive without .npy members";
        return Err(ErrorKind::UnknownFormat { found }.into());
    }
    let index = indices[choose_member(names, name)?];

    // `zip`'s own reader borrows the archive, so it could not be kept between batches.
    let member = archive.by_index_raw(index).map_err(damaged)?;
    let start = member.data_start();
    let len = member.compressed_size();
    let size = member.size();
    let checksum = member.crc32();
    let method = (!member.encrypted()).then(|| member.compression());
    drop(member);

    let mut file = archive.into_inner();
    let len = len.min(file.seek(SeekFrom::End(0))?.saturating_sub(start));
    file.seek(SeekFrom::Start(start))?;
    let stored = file.take(len);
    let (reader, limit): (Box<dyn Read + Send>, u64) = match method {
        Some(CompressionMethod::Stored) => (Box::new(stored), len),
        Some(CompressionMethod::Deflated) => (
            Box::new(Inflating(DeflateDecoder::new(stored))),
            len.saturating_mul(MAX_INFLATION),
        ),
        _ => {
            let found = "a member that is encrypted, or neither stored nor deflated".to_owned();
            let remedy = "write the archive with `numpy.savez` or `numpy.savez_compressed`";
            return Err(ErrorKind::Unsupported { found, remedy }.into());
        }
    };
    let reader = CrcReader::new(reader);
    Ok(Source::stream(
        Checked { reader, checksum },
        limit.min(size),
    ))
}

/// A reader that fails at its end unless the bytes have the right CRC-32.
struct Checked<R> {
    reader: CrcReader<R>,
    checksum: u32,
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        if count == 0 && !buffer.is_empty() && self.reader.crc().sum() != self.checksum {
            let message = "the zip archive is damaged: a member does not match its checksum";
            return Err(io::Error::new(io::ErrorKind::InvalidData, message));
        }
        Ok(count)
    }
}

fn damaged(error: ZipError) -> Error {
    let part = "the zip archive";
    let cause = error.to_string();
    ErrorKind::Damaged { part, cause }.into()
}

/// Writes `arrays` uncompressed, as `numpy.savez` does.
pub(crate) fn write<T: Real>(
    writer: impl Write,
    arrays: &[(String, TensorRef<'_, T>)],
) -> io::Result<()> {
    let mut archive = ZipWriter::new_stream(writer);
    for (name, array) in arrays {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .large_file(array.len() >= (1 << 31) / size_of::<T>());
        archive.start_file(format!("{name}.npy"), options)?;
        write_npy(&mut archive, *array)?;
    }
    archive.finish()?.flush()
}
