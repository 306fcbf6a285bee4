//! Errors as Python's exceptions.

use polyad_catalog::WrongType;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

pub(crate) fn raise(error: anyhow::Error) -> PyErr {
    match error
        .downcast_ref::<polyad_io::Error>()
        .map(polyad_io::Error::kind)
    {
        Some(polyad_io::ErrorKind::Io(cause)) => {
            std::io::Error::new(cause.kind(), error.to_string()).into()
        }
        _ if error.is::<WrongType>() => PyTypeError::new_err(format!("{error:#}")),
        _ => PyValueError::new_err(format!("{error:#}")),
    }
}

pub(crate) fn out_of_memory(py: Python<'_>, error: anyhow::Error) -> PyErr {
    py.import("polyad._calls")
        .and_then(|base| base.call_method1("NotEnoughMemory", (format!("{error:#}"),)))
        .map_or_else(|failure| failure, PyErr::from_value)
}
