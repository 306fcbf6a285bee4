//! Fits in passes, whose sums travel as bytes: `plan`, then `start`, `update`, `merge` and `step`
//! until the fit is done.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use polyad_catalog::passes::{self, Passes};
use polyad_catalog::{Estimator, Fitted, registry};
use polyad_tensor_core::passes::Step;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::bridge::{Parcel, serve};
use crate::value::Value;
use crate::{datasets, native};

/// The plan of one pass.
#[pyclass(frozen, module = "polyad._polyad")]
#[derive(Clone)]
pub(crate) struct Plan {
    plan: Arc<dyn passes::Plan>,
    estimator: &'static Estimator,
    params: String,
}

fn passes_of(name: &str) -> Result<&'static dyn Passes> {
    registry::passes(registry::find(name)?)
        .with_context(|| format!("{name} is not a sum over samples"))
}

#[pymethods]
impl Plan {
    /// The sums of no samples.
    fn start<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let plan = self.plan.clone();
        serve(py, Vec::new(), false, move |_, _| {
            plan.start().map(Value::Bytes)
        })
    }

    /// The plan of the next pass, or the state of the fitted model.
    fn step<'py>(
        &self,
        py: Python<'py>,
        sums: PyBackedBytes,
        inputs: Vec<Parcel<'py>>,
        verbose: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let this = self.clone();
        serve(py, inputs, verbose, move |inputs, observer| {
            let mut call = datasets::call(&this.params, inputs, observer)?;
            this.estimator.settle(&mut call)?;
            match this.plan.step(&sums, &call)? {
                Step::Again(next) => Ok(Value::object(Self {
                    plan: next.into(),
                    ..this
                })),
                Step::Done(fit) => {
                    let (fitted, outputs) = Fitted::conclude(this.estimator, fit, &call);
                    native::state(fitted, outputs)
                }
            }
        })
    }
}

/// The plan of the first pass. `params` and what is `known` of all the data are JSON.
#[pyfunction]
pub(crate) fn plan(
    py: Python<'_>,
    name: String,
    params: String,
    known: String,
) -> PyResult<Bound<'_, PyAny>> {
    serve(py, Vec::new(), false, move |_, observer| {
        let estimator = registry::find(&name)?;
        let mut call = datasets::call(&params, &[], observer)?;
        estimator.settle(&mut call)?;
        let plan = passes_of(&name)?
            .plan(&call, &serde_json::from_str(&known)?)?
            .into();
        Ok(Value::object(Plan {
            plan,
            estimator,
            params,
        }))
    })
}

/// `sums` with a batch added, whose first row is sample `first` of all. What is `known` is JSON.
#[pyfunction]
#[pyo3(signature = (name, sums, batch, first, known = "{}".to_owned()))]
pub(crate) fn update<'py>(
    py: Python<'py>,
    name: String,
    sums: PyBackedBytes,
    batch: Vec<Parcel<'py>>,
    first: usize,
    known: String,
) -> PyResult<Bound<'py, PyAny>> {
    serve(py, batch, false, move |batch, observer| {
        let batch = datasets::call(&known, batch, observer)?;
        passes_of(&name)?
            .update(&sums, &batch, first)
            .map(Value::Bytes)
    })
}

#[pyfunction]
pub(crate) fn merge(
    py: Python<'_>,
    name: String,
    sums: PyBackedBytes,
    others: Vec<PyBackedBytes>,
) -> PyResult<Bound<'_, PyAny>> {
    serve(py, Vec::new(), false, move |_, _| {
        let others = Vec::from_iter(others.iter().map(|other| &other[..]));
        passes_of(&name)?.merge(&sums, &others).map(Value::Bytes)
    })
}

/// Whether an array of so many `bytes` is better read in slabs.
#[pyfunction]
pub(crate) fn is_beyond_memory(bytes: f64, has_gaps: bool) -> bool {
    polyad_catalog::is_beyond_memory(bytes, has_gaps)
}

/// The answer to `request` of the `chunk` whose first entry has the index `start`.
#[pyfunction]
pub(crate) fn answer_slab<'py>(
    py: Python<'py>,
    request: PyBackedBytes,
    chunk: Vec<Parcel<'py>>,
    start: Vec<usize>,
) -> PyResult<Bound<'py, PyAny>> {
    serve(py, chunk, false, move |chunk, _| {
        let chunk = datasets::chunk(chunk.first().context("there is no chunk")?)?;
        passes::answer_slab(&request, chunk, &start).map(Value::Bytes)
    })
}

#[pyfunction]
pub(crate) fn merge_slabs(
    py: Python<'_>,
    answers: Vec<PyBackedBytes>,
) -> PyResult<Bound<'_, PyAny>> {
    serve(py, Vec::new(), false, move |_, _| {
        let answers = Vec::from_iter(answers.iter().map(|answer| &answer[..]));
        passes::merge_slabs(&answers).map(Value::Bytes)
    })
}
