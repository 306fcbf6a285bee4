use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use polyad_tensor_core::Precision;

use super::container::{self, Label, MAGIC};
use super::{Metadata, Stored, payload};
use crate::source::Source;
use crate::{ErrorKind, Result};

/// A model file whose checksum is right. Ask for its [`kind`](Self::kind) and
/// [`precision`](Self::precision), then [`load`](Self::load) it as the matching type.
#[derive(Clone)]
pub struct ModelFile {
    path: Option<PathBuf>,
    label: Label,
    bytes: Vec<u8>,
    payload: Range<usize>,
}

impl ModelFile {
    /// Reads the file at `path`, which may be gzipped.
    ///
    /// # Errors
    /// Those of the system, or as [`from_bytes`](Self::from_bytes).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = read(path).and_then(Self::from_bytes);
        let mut file = file.map_err(|error| error.in_file(path))?;
        file.path = Some(path.to_owned());
        Ok(file)
    }

    /// Takes `bytes` as a model file.
    ///
    /// # Errors
    /// [`ErrorKind::NotAModel`], [`ErrorKind::NewerVersion`], [`ErrorKind::Truncated`] or
    /// [`ErrorKind::Damaged`].
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        let (label, payload) = container::unpack(&bytes)?;
        Ok(Self {
            path: None,
            label,
            bytes,
            payload,
        })
    }

    /// The [`Stored::KIND`] of the model.
    pub fn kind(&self) -> &str {
        &self.label.kind
    }

    /// The [`Stored::VERSION`] that the model was saved with.
    pub fn version(&self) -> u32 {
        self.label.version
    }

    /// The scalar type of the model.
    pub fn precision(&self) -> Precision {
        self.label.precision
    }

    /// What was saved beside the model.
    pub fn metadata(&self) -> &Metadata {
        &self.label.metadata
    }

    /// The model.
    ///
    /// # Errors
    /// [`ErrorKind::WrongKind`], [`ErrorKind::WrongPrecision`], [`ErrorKind::NewerVersion`], or
    /// [`ErrorKind::Damaged`] if the payload is not exactly one valid `M`.
    pub fn load<M: Stored>(&self) -> Result<M> {
        self.decode().map_err(|error| match &self.path {
            Some(path) => error.in_file(path),
            None => error,
        })
    }

    fn decode<M: Stored>(&self) -> Result<M> {
        if self.kind() != M::KIND {
            let found = self.kind().to_owned();
            let expected = M::KIND;
            return Err(ErrorKind::WrongKind { found, expected }.into());
        }
        if self.precision() != M::PRECISION {
            let found = self.precision();
            let expected = M::PRECISION;
            return Err(ErrorKind::WrongPrecision { found, expected }.into());
        }
        container::check_version(M::KIND, self.version(), M::VERSION)?;
        payload::decode(&self.bytes[self.payload.clone()]).map_err(container::damaged)
    }
}

/// Looks at the start first, so that a large data file given by mistake is not loaded.
fn read(path: &Path) -> Result<Vec<u8>> {
    let mut source = Source::open(path)?.decompress()?;
    if source.peek(MAGIC.len() as u64)? != MAGIC {
        return Err(ErrorKind::NotAModel.into());
    }
    source.into_bytes()
}

impl fmt::Debug for ModelFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelFile")
            .field("path", &self.path)
            .field("label", &self.label)
            .finish_non_exhaustive()
    }
}
