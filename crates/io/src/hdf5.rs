//! What the readers of NetCDF, HDF5 and MATLAB v7.3 files share around their library.

use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Arc;

use hdf5_reader::storage::DynStorage;
use hdf5_reader::{BytesStorage, FileStorage};
use polyad_tensor_core::memory;

use crate::limits::check_unlisted;
use crate::source::Source;
use crate::{Error, ErrorKind, Result};

/// A file that is read in pieces, so that its other variables cost nothing.
pub(crate) struct Storage(DynStorage);

impl Storage {
    /// The bytes of `source`, which was opened from `path`.
    pub(crate) fn open(source: Source, path: &Path) -> Result<Self> {
        Ok(Self(match source {
            Source::Seekable { .. } => {
                let file = FileStorage::open(path);
                Arc::new(file.map_err(|error| unreadable("the file", error))?)
            }
            Source::Stream { .. } => Arc::new(BytesStorage::new(source.into_bytes()?)),
        }))
    }

    pub(crate) fn shared(&self) -> DynStorage {
        self.0.clone()
    }

    /// Refuses a `shape` that the memory cannot hold, or that is far beyond the size of the file.
    /// Chunks that were never written take no room, so a small file can declare any.
    pub(crate) fn check_backed(&self, shape: &[usize]) -> Result<()> {
        check_unlisted(shape, usize::try_from(self.0.len()).unwrap_or(usize::MAX))?;
        memory::checked_len::<f64>(shape)?;
        Ok(())
    }
}

pub(crate) fn unreadable(part: &'static str, cause: impl Display) -> Error {
    let cause = cause.to_string();
    ErrorKind::Unreadable { part, cause }.into()
}

/// The result of `read`, or an error about `part` if a library panics within it.
pub(crate) fn guarded<T>(part: &'static str, read: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        match message.or(payload.downcast_ref::<&str>().copied()) {
            Some(message) => Err(unreadable(part, message)),
            // An interruption or a lack of memory, on its way to the caller.
            None => panic::resume_unwind(payload),
        }
    })
}
