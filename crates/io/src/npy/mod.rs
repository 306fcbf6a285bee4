//! NumPy's `.npy` format.

mod dtype;
mod header;
mod read;
mod write;

pub(crate) use header::Header;
pub(crate) use read::NpyReader;
pub use write::write_npy;

/// How every `.npy` file begins.
pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";
