//! Bytes for Python, without an abort if memory is short.

use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// A copy of `bytes`, or a `MemoryError`.
pub(crate) fn to_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, bytes.len(), |copy| {
        copy.copy_from_slice(bytes);
        Ok(())
    })
}
