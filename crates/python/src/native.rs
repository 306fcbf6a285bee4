//! A fitted model, as Python holds it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use anyhow::Result;
use polyad_catalog::{Array, Call, Fitted, Note, Verb};
use polyad_io::{Metadata, ModelFile};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::bridge::{Parcel, serve};
use crate::bytes::to_bytes;
use crate::errors::raise;
use crate::value::Value;
use crate::{crew, datasets};

#[pyclass(frozen, module = "polyad._polyad")]
pub(crate) struct Native(Arc<Fitted>);

/// All that an estimator takes over: the model, its schema, its report, and the arrays of its
/// attributes with the further `outputs` of its fit.
pub(crate) fn state(fitted: Fitted, outputs: Vec<Array<'static>>) -> Result<Value> {
    let mut arrays = fitted.attributes()?;
    arrays.extend(outputs);
    Ok(Value::Map(vec![
        ("schema", Value::json(fitted.schema())?),
        ("report", Value::json(fitted.report())?),
        ("details", Value::json(fitted.details())?),
        ("arrays", Value::arrays(arrays)?),
        ("model", Value::object(Native(Arc::new(fitted)))),
    ]))
}

/// Not by a crew, which could be left behind and replace the file after the call has failed.
fn write(py: Python<'_>, path: &Path, bytes: &[u8]) -> PyResult<()> {
    py.detach(|| polyad_io::write_atomically(path, |file| file.write_all(bytes)))
        .map_err(|error| raise(error.into()))
}

impl Native {
    fn encode(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let fitted = self.0.clone();
        crew::run(py, move || fitted.to_bytes())
    }
}

/// What `work` makes of `call`, and the list of the warnings that it gave.
pub(crate) fn with_warnings<'a>(
    mut call: Call<'a>,
    work: impl FnOnce(Call<'a>) -> anyhow::Result<Value>,
) -> anyhow::Result<Value> {
    let (sender, notes) = mpsc::channel();
    call.listener = Arc::new(move |note| drop(sender.send(note)));
    let result = work(call)?;
    let warnings = notes.try_iter().filter_map(|note| match note {
        Note::Warning(text) => Some(text),
        Note::Info(_) => None,
    });
    Ok(Value::List(vec![
        result,
        Value::json(Vec::from_iter(warnings))?,
    ]))
}

#[pymethods]
impl Native {
    /// The answer to a `verb` with these `options`, as JSON, and a list of warnings about it.
    fn answer<'py>(
        &self,
        py: Python<'py>,
        verb: String,
        options: String,
        inputs: Vec<Parcel<'py>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let fitted = self.0.clone();
        serve(py, inputs, false, move |inputs, observer| {
            let call = datasets::call(&options, inputs, observer)?;
            with_warnings(call, |call| match serde_json::from_value(verb.into())? {
                Verb::Score => Value::json(fitted.score(call)?),
                verb => datasets::answer(fitted.answer(verb, call)?),
            })
        })
    }

    /// What `export` writes.
    fn arrays<'py>(&self, py: Python<'py>, dense: bool) -> PyResult<Bound<'py, PyAny>> {
        let fitted = self.0.clone();
        serve(py, Vec::new(), false, move |_, _| {
            Value::arrays(fitted.arrays(dense)?)
        })
    }

    /// What `inspect --plot` draws.
    fn charts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let fitted = self.0.clone();
        serve(py, Vec::new(), false, move |_, _| {
            Value::json(fitted.charts()?)
        })
    }

    /// Writes the page of `inspect --plot`.
    fn save_page(&self, py: Python<'_>, path: PathBuf, name: String) -> PyResult<()> {
        let fitted = self.0.clone();
        let page = crew::run(py, move || fitted.page(&name))?;
        write(py, &path, page.as_bytes())
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        to_bytes(py, &self.encode(py)?)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        write(py, &path, &self.encode(py)?)
    }

    /// The state of this model under the `metadata` that release 1 pickled apart from it.
    fn under<'py>(&self, py: Python<'py>, metadata: String) -> PyResult<Bound<'py, PyAny>> {
        let fitted = self.0.clone();
        serve(py, Vec::new(), false, move |_, _| {
            let metadata: Metadata = serde_json::from_str(&metadata)?;
            state(fitted.under(&metadata)?, Vec::new())
        })
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
        let restore = py.import("polyad._polyad")?.getattr("from_bytes")?;
        Ok((restore, (self.to_bytes(py)?,)))
    }
}

/// The state of the model in the file at `path`.
#[pyfunction]
pub(crate) fn load(py: Python<'_>, path: PathBuf) -> PyResult<Bound<'_, PyAny>> {
    serve(py, Vec::new(), false, move |_, _| {
        let fitted = Fitted::load(&ModelFile::open(path)?)?;
        let has_class = fitted
            .estimator()
            .is_some_and(|estimator| !estimator.class.is_empty());
        anyhow::ensure!(
            has_class,
            "the file holds {}, for which there is no estimator",
            fitted.report()["method"]
        );
        state(fitted, Vec::new())
    })
}

#[pyfunction]
pub(crate) fn from_bytes(py: Python<'_>, bytes: PyBackedBytes) -> PyResult<Native> {
    let fitted = crew::run(py, move || {
        Fitted::load(&ModelFile::from_bytes(bytes.to_vec())?)
    })?;
    Ok(Native(Arc::new(fitted)))
}
