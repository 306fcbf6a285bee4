//! The native half of the Python package.
//!
//! Every request is a name, parameters as JSON, and borrowed arrays. It runs without the
//! interpreter, and answers with a [`Value`](value::Value). The modules that serve requests know
//! nothing of Python.

mod automata;
mod bridge;
mod decomp;
mod latent;
mod object;
mod passes;
mod regression;
mod request;
mod stein;
mod structured;
mod tensors;
mod value;

use std::path::PathBuf;

use polyad_io::ModelFile;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::bridge::{raise, serve, to_python};
use crate::object::Object;

/// A fitted model, or the plan of a pass.
#[pyclass(frozen, module = "polyad._polyad")]
struct Native(Box<dyn Object>);

#[pymethods]
impl Native {
    fn call<'py>(
        &self,
        name: &str,
        params: &str,
        arrays: &Bound<'py, PyDict>,
        verbose: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        serve(params, arrays, verbose, |request| {
            self.0.call(name, request)
        })
    }

    /// The model file, with this `metadata` as JSON.
    fn to_bytes<'py>(&self, py: Python<'py>, metadata: &str) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(
            py,
            &py.detach(|| self.0.to_bytes(&serde_json::from_str(metadata)?))
                .map_err(raise)?,
        ))
    }

    fn save(&self, py: Python<'_>, path: PathBuf, metadata: &str) -> PyResult<()> {
        let write = || {
            let bytes = self.0.to_bytes(&serde_json::from_str(metadata)?)?;
            Ok(polyad_io::write_atomically(&path, |file| {
                file.write_all(&bytes)
            })?)
        };
        py.detach(write).map_err(raise)
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
        Ok((
            py.import("polyad._polyad")?.getattr("from_bytes")?,
            (self.to_bytes(py, "{}")?,),
        ))
    }
}

/// Fits a model, starts a plan, or computes a product.
#[pyfunction]
fn run<'py>(
    name: &str,
    params: &str,
    arrays: &Bound<'py, PyDict>,
    verbose: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let families = [
        tensors::run,
        decomp::run,
        regression::run,
        automata::run,
        structured::run,
        stein::run,
        latent::run,
        passes::run,
    ];
    serve(params, arrays, verbose, |request| {
        families
            .iter()
            .find_map(|family| family(name, request).transpose())
            .unwrap_or_else(|| Err(anyhow::anyhow!("there is no method {name}")))
    })
}

/// The model of a file, its kind, and its metadata.
#[pyfunction]
fn load(py: Python<'_>, path: PathBuf) -> PyResult<(Native, String, Bound<'_, PyAny>)> {
    let (model, file) = py
        .detach(|| {
            ModelFile::open(path)
                .map_err(anyhow::Error::from)
                .and_then(|file| Ok((object::load(&file)?, file)))
        })
        .map_err(raise)?;
    Ok((
        Native(model),
        file.kind().to_owned(),
        to_python(py, value::Value::Json(file.metadata().clone().into()))?,
    ))
}

#[pyfunction]
fn from_bytes(bytes: Vec<u8>) -> PyResult<Native> {
    ModelFile::from_bytes(bytes)
        .map_err(anyhow::Error::from)
        .and_then(|file| object::load(&file))
        .map(Native)
        .map_err(raise)
}

#[pymodule]
fn _polyad(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Native>()?;
    module.add_function(wrap_pyfunction!(run, module)?)?;
    module.add_function(wrap_pyfunction!(load, module)?)?;
    module.add_function(wrap_pyfunction!(from_bytes, module)?)
}
