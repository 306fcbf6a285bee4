//! The files of MATLAB and Octave.
//!
//! Each version (`v4`, `v5`, `v73` and `octave`'s text) lists its variables as `value`s, which are
//! read only when asked. `choose` finds the one that is meant, `stack` reads it, and `labels` names
//! its modes.

mod choose;
mod labels;
pub(crate) mod octave;
mod stack;
mod v4;
mod v5;
#[cfg(feature = "hdf5")]
mod v73;
mod value;

use std::path::Path;

use crate::array::Loaded;
use crate::binary::ByteOrder;
use crate::source::Source;
use crate::{Error, ErrorKind, Result};

/// The bytes before the first variable, from version 5 on.
pub(crate) const HEADER_LEN: usize = 128;

/// Whether a file that begins with `start` is MATLAB's. The opening text is free, so the version
/// and the byte-order mark after it also count.
pub(crate) fn recognises(start: &[u8]) -> bool {
    start.starts_with(b"MATLAB 5.0 MAT-file")
        || matches!(
            start.get(124..HEADER_LEN),
            Some([0, 1 | 2, b'I', b'M'] | [1 | 2, 0, b'M', b'I'])
        )
        || v4::recognises(start)
}

/// The array that `name` stands for in the file at `path`, or else the one that the file is about.
#[cfg_attr(not(feature = "hdf5"), expect(unused_variables))]
pub(crate) fn read(mut source: Source, path: &Path, name: Option<&str>) -> Result<Loaded> {
    let start = source.peek(HEADER_LEN as u64)?;
    let variables = match start.get(124..) {
        _ if v4::recognises(&start) => v4::variables(source.into_bytes()?.into())?,
        Some([0, 1, b'I', b'M']) => v5::variables(source.into_bytes()?.into(), ByteOrder::Little)?,
        Some([1, 0, b'M', b'I']) => v5::variables(source.into_bytes()?.into(), ByteOrder::Big)?,
        #[cfg(feature = "hdf5")]
        Some([0, 2, b'I', b'M'] | [2, 0, b'M', b'I']) => return v73::read(source, path, name),
        #[cfg(not(feature = "hdf5"))]
        Some([0, 2, b'I', b'M'] | [2, 0, b'M', b'I']) => {
            let remedy = "save it with '-v7', or turn on the feature `hdf5` of polyad-io";
            return Err(unsupported("a MATLAB v7.3 file", remedy));
        }
        Some([_, _, _, _]) => return Err(damaged("its header has no known version")),
        _ => {
            let part = "the MATLAB header";
            return Err(ErrorKind::Truncated { part }.into());
        }
    };
    choose::read(variables, name)
}

fn damaged(cause: impl Into<String>) -> Error {
    let part = "the MATLAB file";
    let cause = cause.into();
    ErrorKind::Damaged { part, cause }.into()
}

fn unsupported(found: impl Into<String>, remedy: &'static str) -> Error {
    let found = found.into();
    ErrorKind::Unsupported { found, remedy }.into()
}
