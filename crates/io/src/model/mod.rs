//! The `.polyad` container, which holds any fitted model or mergeable statistic.
//!
//! ```
//! use polyad_io::model::{self, Metadata, ModelFile};
//! use polyad_tensor_core::Tensor;
//!
//! let x = Tensor::from_vec(&[2], vec![1.5, 2.5])?;
//! let metadata = Metadata::from_iter([("unit".to_owned(), "mm".into())]);
//!
//! let file = ModelFile::from_bytes(model::to_bytes(&x, &metadata)?)?;
//! assert_eq!(file.kind(), "tensor");
//! assert_eq!(file.metadata()["unit"], "mm");
//! assert_eq!(file.load::<Tensor<f64>>()?, x);
//! # Ok::<(), polyad_io::Error>(())
//! ```

mod container;
mod file;
mod kinds;
mod payload;

use std::path::Path;

use polyad_tensor_core::Precision;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use container::MAGIC;
pub use file::ModelFile;

use crate::{Result, write_atomically};

/// Names and other facts that are kept beside a model, as JSON.
pub type Metadata = serde_json::Map<String, serde_json::Value>;

/// A type that a model file can hold.
///
/// Its serialised form should be an enum with a variant for each version so far, so that old files
/// still load, and deserialising it should check every invariant of the type.
pub trait Stored: Serialize + DeserializeOwned {
    /// The name of the type in files. It never changes.
    const KIND: &'static str;
    /// The version of the serialised form that is written, and the newest that is read.
    const VERSION: u32;
    /// The scalar type of the model's numbers.
    const PRECISION: Precision;
}

/// Saves `model` at `path`.
///
/// # Errors
/// As [`to_bytes`] and [`write_atomically`].
pub fn save<M: Stored>(path: impl AsRef<Path>, model: &M, metadata: &Metadata) -> Result<()> {
    let bytes = to_bytes(model, metadata).map_err(|error| error.in_file(path.as_ref()))?;
    write_atomically(path, |writer| writer.write_all(&bytes))
}

/// The bytes that [`save`] writes.
///
/// # Errors
/// [`ErrorKind::Encoding`](crate::ErrorKind::Encoding) if `model` refuses to be serialised.
pub fn to_bytes<M: Stored>(model: &M, metadata: &Metadata) -> Result<Vec<u8>> {
    let label = container::Label {
        kind: M::KIND.to_owned(),
        version: M::VERSION,
        precision: M::PRECISION,
        metadata: metadata.clone(),
    };
    container::pack(label, |bytes| payload::encode(model, bytes))
}
