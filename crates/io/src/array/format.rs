//! Telling a file's format from its first bytes.

use std::path::Path;

use crate::coordinates::Listing;
use crate::source::Source;
use crate::{ErrorKind, Result, idx, mat, model, npy, npz, text};

/// Formats that people may expect to work, so that the error can name them.
const FOREIGN: [(&[u8], &str); 6] = [
    (model::MAGIC, "a Polyad model"),
    (
        b"\xd0\xcf\x11\xe0",
        "an Excel workbook in the old .xls format",
    ),
    (b"\x80\x04\x95", "a Python pickle"),
    (b"\x80\x05\x95", "a Python pickle"),
    (b"\x89PNG", "a PNG image"),
    (b"%PDF-", "a PDF document"),
];

/// The first lines of a text, after its comments, lie within this many bytes.
const HEAD_LEN: u64 = 1 << 16;

#[derive(Clone, Copy)]
pub(crate) enum Format {
    Npy,
    Npz,
    Mat,
    Octave,
    NetCdf,
    Listing(Listing),
    Idx,
    Csv,
    Workbook,
    Parquet,
}

impl Format {
    pub(crate) fn detect(source: &mut Source, path: &Path) -> Result<Self> {
        let start = source.peek(mat::HEADER_LEN as u64)?;
        let foreign = FOREIGN.iter().find(|(magic, _)| start.starts_with(magic));
        let found = match foreign {
            Some(&(_, found)) => found,
            None if start.is_empty() => return Err(ErrorKind::NoData.into()),
            None if start.iter().zip(npy::MAGIC).all(|(a, b)| a == b) => return Ok(Self::Npy),
            None if start.starts_with(b"PAR1\x15") => return Ok(Self::Parquet),
            None if is_workbook(&start) => return Ok(Self::Workbook),
            None if npz::MAGIC.iter().any(|magic| start.starts_with(magic)) => {
                return Ok(Self::Npz);
            }
            None if idx::recognises(&start) => return Ok(Self::Idx),
            None if mat::recognises(&start) => return Ok(Self::Mat),
            None if is_netcdf(&source.peek(HEAD_LEN)?) => return Ok(Self::NetCdf),
            None if text::recognises(&start) => {
                return Ok(Self::of_text(&source.peek(HEAD_LEN)?, path));
            }
            None => "a binary file of an unknown kind",
        };
        Err(ErrorKind::UnknownFormat { found }.into())
    }

    fn of_text(head: &[u8], path: &Path) -> Self {
        // The marks of these formats are ASCII, so a character that is cut in two does no harm.
        let (text, ..) = encoding_rs::UTF_8.decode(head);
        if mat::octave::recognises(&text) {
            return Self::Octave;
        }
        Listing::detect(&text, path).map_or(Self::Csv, Self::Listing)
    }
}

/// Whether `head` begins a NetCDF or an HDF5 file, which may follow a block of its writer's own.
fn is_netcdf(head: &[u8]) -> bool {
    let has_signature = |at: usize| {
        head.get(at..)
            .is_some_and(|rest| rest.starts_with(b"\x89HDF"))
    };
    matches!(head, [b'C', b'D', b'F', 1 | 2 | 5, ..])
        || [0, 512, 1024, 2048, 4096].into_iter().any(has_signature)
}

/// Whether `start` is that of a zip file whose first member is one of a workbook's.
fn is_workbook(start: &[u8]) -> bool {
    let name = start
        .strip_prefix(b"PK\x03\x04")
        .and_then(|rest| rest.get(26..))
        .unwrap_or_default();
    ["[Content_Types]", "_rels/", "docProps/", "xl/"]
        .iter()
        .any(|known| name.starts_with(known.as_bytes()))
}
