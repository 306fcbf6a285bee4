//! NumPy's `.npy` format.

mod write;

pub use write::write_npy;

/// How every `.npy` file begins.
pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";
