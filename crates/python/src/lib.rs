//! The native half of the Python package.
//!
//! Every request is a name, parameters as JSON, and borrowed arrays. It runs without the
//! interpreter, and answers with a [`Value`]. The modules that serve requests know
//! nothing of Python.

mod automata;
mod bridge;
mod crew;
mod decomp;
mod latent;
mod mixture;
mod object;
mod passes;
mod patches;
mod regression;
mod request;
mod stein;
mod structured;
mod tensors;
mod value;

use std::path::PathBuf;
use std::sync::Arc;

use polyad_io::ModelFile;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict};

use crate::bridge::{raise, serve, to_bytes, to_python};
use crate::object::Object;
use crate::value::Value;

/// A fitted model, or the plan of a pass.
#[pyclass(frozen, module = "polyad._polyad")]
struct Native(Arc<dyn Object>);

impl Native {
    fn encode(&self, py: Python<'_>, metadata: &str) -> PyResult<Vec<u8>> {
        let object = self.0.clone();
        let metadata = metadata.to_owned();
        crew::run(py, move || {
            object.to_bytes(&serde_json::from_str(&metadata)?)
        })
    }
}

#[pymethods]
impl Native {
    fn call<'py>(
        &self,
        name: String,
        params: String,
        arrays: &Bound<'py, PyDict>,
        verbose: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let object = self.0.clone();
        serve(params, arrays, verbose, move |request| {
            object.call(&name, request)
        })
    }

    /// The model file, with this `metadata` as JSON.
    fn to_bytes<'py>(&self, py: Python<'py>, metadata: &str) -> PyResult<Bound<'py, PyBytes>> {
        to_bytes(py, &self.encode(py, metadata)?)
    }

    fn save(&self, py: Python<'_>, path: PathBuf, metadata: &str) -> PyResult<()> {
        let bytes = self.encode(py, metadata)?;
        // Not by a crew, which could be left behind and replace the file after the call has failed.
        py.detach(|| polyad_io::write_atomically(&path, |file| file.write_all(&bytes)))
            .map_err(|error| raise(error.into()))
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
    name: String,
    params: String,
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
        patches::run,
        latent::run,
        passes::run,
    ];
    serve(params, arrays, verbose, move |request| {
        families
            .iter()
            .find_map(|family| family(&name, request).transpose())
            .unwrap_or_else(|| Err(anyhow::anyhow!("there is no method {name}")))
    })
}

/// The model of a file, its kind, and its metadata.
#[pyfunction]
fn load(py: Python<'_>, path: PathBuf) -> PyResult<(Native, String, Bound<'_, PyAny>)> {
    let (model, kind, metadata) = crew::run(py, move || {
        let file = ModelFile::open(path)?;
        Ok((
            object::load(&file)?,
            file.kind().to_owned(),
            Value::json(file.metadata()),
        ))
    })?;
    Ok((Native(model.into()), kind, to_python(py, metadata)?))
}

#[pyfunction]
fn from_bytes(py: Python<'_>, bytes: PyBackedBytes) -> PyResult<Native> {
    let model = crew::run(py, move || {
        object::load(&ModelFile::from_bytes(bytes.to_vec())?)
    })?;
    Ok(Native(model.into()))
}

#[pymodule]
fn _polyad(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Native>()?;
    module.add_function(wrap_pyfunction!(run, module)?)?;
    module.add_function(wrap_pyfunction!(load, module)?)?;
    module.add_function(wrap_pyfunction!(from_bytes, module)?)
}
