//! Telling a file's format from its first bytes.

use crate::source::Source;
use crate::{ErrorKind, Result, idx, mat, model, npy, npz, text};

/// Formats that people may expect to work, so that the error can name them.
const FOREIGN: [(&[u8], &str); 10] = [
    (model::MAGIC, "a Polyad model"),
    (b"\x89HDF", "an HDF5 file"),
    (b"CDF\x01", "a NetCDF file"),
    (b"CDF\x02", "a NetCDF file"),
    (b"PAR1\x15", "a Parquet file"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (b"\x80\x04\x95", "a Python pickle"),
    (b"\x80\x05\x95", "a Python pickle"),
    (b"\x89PNG", "a PNG image"),
    (b"%PDF-", "a PDF document"),
];

#[derive(Clone, Copy)]
pub(super) enum Format {
    Npy,
    Npz,
    Mat,
    Idx,
    Csv,
}

impl Format {
    pub(super) fn detect(source: &mut Source) -> Result<Self> {
        let start = source.peek(mat::HEADER_LEN as u64)?;
        let foreign = FOREIGN.iter().find(|(magic, _)| start.starts_with(magic));
        let found = match foreign {
            Some(&(_, found)) => found,
            None if start.is_empty() => return Err(ErrorKind::NoData.into()),
            None if start.iter().zip(npy::MAGIC).all(|(a, b)| a == b) => return Ok(Self::Npy),
            None if npz::MAGIC.iter().any(|magic| start.starts_with(magic)) => {
                return Ok(Self::Npz);
            }
            None if idx::recognises(&start) => return Ok(Self::Idx),
            None if mat::recognises(&start) => return Ok(Self::Mat),
            None if text::recognises(&start) => return Ok(Self::Csv),
            None => "a binary file of an unknown kind",
        };
        Err(ErrorKind::UnknownFormat { found }.into())
    }
}
