//! The bytes of a file, a pipe or a compressed stream, with a bound on how many there are.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;

use polyad_tensor_core::memory;

use crate::{ErrorKind, Result, ledger};

/// Deflate cannot expand its input by more than this.
pub(crate) const MAX_INFLATION: u64 = 1032;

pub(crate) trait ReadSeek: Read + Seek + Send {}
impl<R: Read + Seek + Send> ReadSeek for R {}

pub(crate) enum Source {
    /// Exactly `len` bytes.
    Seekable { reader: Box<dyn ReadSeek>, len: u64 },
    /// At most `limit` bytes, which can be read once.
    Stream {
        reader: Box<dyn Read + Send>,
        limit: u64,
        /// The size of the compressed file that they come from.
        packed_len: Option<u64>,
    },
}

impl Source {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        ledger::note_input(path)?;
        let metadata = file.metadata()?;
        let reader = Box::new(BufReader::new(file));
        Ok(if metadata.is_file() {
            let len = metadata.len();
            Self::Seekable { reader, len }
        } else {
            Self::stream(reader, u64::MAX)
        })
    }

    pub(crate) fn stream(reader: impl Read + Send + 'static, limit: u64) -> Self {
        let reader = Box::new(reader);
        Self::Stream {
            reader,
            limit,
            packed_len: None,
        }
    }

    /// No more bytes than this can be read, counting from the start.
    pub(crate) fn limit(&self) -> u64 {
        match *self {
            Self::Seekable { len, .. } => len,
            Self::Stream { limit, .. } => limit,
        }
    }

    /// Up to `count` of the first bytes, which are still to be read afterwards.
    pub(crate) fn peek(&mut self, count: u64) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        self.take(count).read_to_end(&mut start)?;
        match self {
            Self::Seekable { reader, .. } => reader.rewind()?,
            Self::Stream { reader, .. } => {
                let rest = std::mem::replace(reader, Box::new(io::empty()));
                *reader = Box::new(Cursor::new(start.clone()).chain(rest));
            }
        }
        Ok(start)
    }

    pub(crate) fn packed_len(&self) -> Option<u64> {
        match *self {
            Self::Seekable { .. } => None,
            Self::Stream { packed_len, .. } => packed_len,
        }
    }

    /// All the bytes that are left.
    pub(crate) fn into_bytes(self) -> Result<Vec<u8>> {
        let limit = self.limit();
        read_all(self, limit)
    }

    /// The same bytes with random access, for which a stream is loaded whole.
    pub(crate) fn into_seekable(self) -> Result<Box<dyn ReadSeek>> {
        match self {
            Self::Seekable { reader, .. } => Ok(reader),
            Self::Stream { .. } => Ok(Box::new(Cursor::new(self.into_bytes()?))),
        }
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Seekable { reader, .. } => reader.read(buffer),
            Self::Stream { reader, .. } => reader.read(buffer),
        }
    }
}

/// A decompressor whose errors say that the file is at fault.
pub(crate) struct Inflating<R>(pub(crate) R);

impl<R: Read> Read for Inflating<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| {
            let message = format!("the compressed data is cut short or damaged ({error})");
            match error.raw_os_error() {
                Some(_) => error,
                None => io::Error::new(io::ErrorKind::InvalidData, message),
            }
        })
    }
}

/// Fills `buffer`, and blames `part` of the file if the bytes run out.
pub(crate) fn fill(mut reader: impl Read, buffer: &mut [u8], part: &'static str) -> Result<()> {
    reader
        .read_exact(buffer)
        .map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => ErrorKind::Truncated { part }.into(),
            _ => error.into(),
        })
}

/// Reads up to `limit` bytes, and stops with an error before they outgrow the machine.
pub(crate) fn read_all(mut reader: impl Read, limit: u64) -> Result<Vec<u8>> {
    let limit = usize::try_from(limit).unwrap_or(usize::MAX);
    let mut bytes = Vec::new();
    loop {
        let room = grow(&mut bytes, limit)?;
        let count = (&mut reader).take(room as u64).read_to_end(&mut bytes)?;
        if count == 0 || count < room {
            return Ok(bytes);
        }
    }
}

/// Makes room for more entries, up to `limit` in all, and returns how many more.
///
/// The step is in proportion to what `buffer` holds, so memory follows the data that has arrived.
pub(crate) fn grow<T>(buffer: &mut Vec<T>, limit: usize) -> Result<usize> {
    let room = (buffer.len() / 4).max(1 << 16).min(limit - buffer.len());
    memory::reserve(buffer, room)?;
    Ok(room)
}
