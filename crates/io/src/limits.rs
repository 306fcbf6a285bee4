//! How much is taken in. `docs/formats.md` lists every limit.

use std::io::Read;

use polyad_tensor_core::{ShapeDisplay, memory};

use crate::binary::count_entries;
use crate::source::{Source, grow};
use crate::{Error, ErrorKind, Result};

const MAX_LINE: usize = 64 << 20;
/// Compressed text may unpack to this size, or to so many times its own.
pub(crate) const FREE_INFLATION: usize = 256 << 20;
const TEXT_INFLATION: usize = 200;
/// Parsing takes several times the size of the text.
const MEMORY_SHARE: usize = 8;

/// A file that does not store every entry may stand for this many, and for so many more by each
/// entry or byte that it has.
const FREE_ENTRIES: usize = 1 << 26;
const ENTRIES_PER_STORED: usize = 10_000;

/// Refuses to fill an array of `shape` from a file of far fewer `stored` entries or bytes.
pub(crate) fn check_unlisted(shape: &[usize], stored: usize) -> Result<()> {
    let limit = stored
        .saturating_mul(ENTRIES_PER_STORED)
        .saturating_add(FREE_ENTRIES);
    if count_entries(shape)? <= limit {
        return Ok(());
    }
    let found = format!(
        "an array of shape {} in full from a file that stores so few of its entries",
        ShapeDisplay(shape)
    );
    let remedy = "check its sizes and its largest indices, or leave out the empty slices";
    Err(ErrorKind::Unsupported { found, remedy }.into())
}

/// All of a text, refused as soon as it passes a limit.
pub(crate) fn read_text(mut source: Source) -> Result<Vec<u8>> {
    let affordable = memory::limit() / MEMORY_SHARE;
    let too_large = || {
        beyond(
            "text",
            affordable,
            "it must fit an eighth of the memory, so split it or save numbers as .npy",
        )
    };
    if matches!(source, Source::Seekable { len, .. } if len > affordable as u64) {
        return Err(too_large());
    }
    let unpacked = source.packed_len().map_or(usize::MAX, |len| {
        usize::try_from(len)
            .unwrap_or(usize::MAX)
            .saturating_mul(TEXT_INFLATION)
            .max(FREE_INFLATION)
    });
    let mut bytes = Vec::new();
    let mut line_start = 0;
    loop {
        let done = bytes.len();
        if done == bytes.capacity() {
            grow(&mut bytes, usize::MAX)?;
        }
        let room = (bytes.capacity() - done).min(1 << 20);
        if (&mut source).take(room as u64).read_to_end(&mut bytes)? == 0 {
            return Ok(bytes);
        }
        let is_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
        let new = &bytes[done..];
        if done + new.iter().position(is_end).unwrap_or(new.len()) - line_start > MAX_LINE {
            return Err(beyond(
                "a line",
                MAX_LINE,
                "check that the file is text, with line ends",
            ));
        }
        line_start = new
            .iter()
            .rposition(is_end)
            .map_or(line_start, |end| done + end + 1);
        if bytes.len() > unpacked {
            return Err(beyond(
                "compressed text",
                unpacked,
                "if it is meant to be so large, unpack it first",
            ));
        }
        if bytes.len() > affordable {
            return Err(too_large());
        }
    }
}

/// Refuses `what`, a file of `packed` bytes, if it has unpacked to more than gzipped text may.
#[cfg(any(feature = "parquet", feature = "xlsx"))]
pub(crate) fn check_unpacked(what: &str, unpacked: usize, packed: usize) -> Result<()> {
    let most = packed.saturating_mul(TEXT_INFLATION).max(FREE_INFLATION);
    let most = most.min(memory::limit() / MEMORY_SHARE);
    if unpacked <= most {
        return Ok(());
    }
    let found = format!("{what} that unpacks to more than {} MiB", most >> 20);
    let remedy = "split it, or save the numbers as .npy";
    Err(ErrorKind::Unsupported { found, remedy }.into())
}

fn beyond(what: &'static str, bytes: usize, remedy: &'static str) -> Error {
    let found = format!("{what} of more than {} MiB", bytes >> 20);
    ErrorKind::Unsupported { found, remedy }.into()
}
