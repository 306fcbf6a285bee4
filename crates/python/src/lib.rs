//! The native half of the Python package: a thin layer over the catalog.
//!
//! A request is parameters as JSON, and inputs whose arrays are on loan. It runs without the
//! interpreter, and answers with a [`Value`].

mod bridge;
mod bytes;
mod crew;
mod datasets;
mod errors;
mod native;
mod parts;
mod passes;
mod remote;
mod structured;
mod tensors;
mod value;

use polyad_catalog::{Estimator, Fitted, Flag, Param, Type, in_precision, pair_rows, registry};
use polyad_io::{Labels, Mode};
use pyo3::prelude::*;
use serde_json::json;

use crate::bridge::{Parcel, serve};
use crate::value::Value;

/// The tables of all estimators, as JSON.
#[pyfunction]
fn estimators() -> String {
    let param = |param: &Param| {
        let kind = match param.kind {
            Type::Switch => "bool".to_owned(),
            Type::Count | Type::Positive => "int".to_owned(),
            Type::Number => "float".to_owned(),
            Type::Counts => "int or sequence of int".to_owned(),
            Type::Numbers => "sequence of float".to_owned(),
            Type::Mode => "int or str".to_owned(),
            Type::WordsByMode => "dict of str or of list of str".to_owned(),
            Type::Modes => "sequence of int or str".to_owned(),
            Type::Choice(choices) => format!("{{\"{}\"}}", choices.words().join("\", \"")),
            Type::Other(kind) => kind.to_owned(),
        };
        let flag = match param.flag {
            Flag::Own(flag) | Flag::Global(flag) => Some(flag),
            Flag::None => None,
        };
        json!({
            "name": param.name, "kind": kind, "flag": flag, "help": param.help,
            "default": param.signature_default(), "unset": param.unset,
        })
    };
    let table = |estimator: &&Estimator| {
        let params = Vec::from_iter(estimator.params().into_iter().map(param));
        let table = json!({
            "class": estimator.class, "command": estimator.command,
            "params": params, "attributes": estimator.attributes.concat(),
        });
        (estimator.name.to_owned(), table)
    };
    serde_json::Value::Object(registry::ESTIMATORS.iter().map(table).collect()).to_string()
}

/// Fits the estimator `name`, and gives the state of its model and a list of warnings.
#[pyfunction]
fn fit<'py>(
    py: Python<'py>,
    name: String,
    params: String,
    inputs: Vec<Parcel<'py>>,
    verbose: bool,
) -> PyResult<Bound<'py, PyAny>> {
    serve(py, inputs, verbose, move |inputs, observer| {
        let call = datasets::call(&params, inputs, observer)?;
        native::with_warnings(call, |call| {
            let (fitted, outputs) = Fitted::fit(registry::find(&name)?, call)?;
            native::state(fitted, outputs)
        })
    })
}

/// Computes a product of the `operands`, or makes a decomposition of them.
#[pyfunction]
fn compute<'py>(
    py: Python<'py>,
    name: String,
    operands: Parcel<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    serve(
        py,
        vec![operands],
        false,
        move |parts, _| -> anyhow::Result<Value> {
            in_precision!(parts[0].precision("x0"), T => tensors::compute::<T>(&name, &parts[0]))
        },
    )
}

/// For each sample of `X`, its row in `y`, unless they are paired by place. `samples` is the mode 0
/// of both, as JSON.
#[pyfunction]
fn pair(py: Python<'_>, samples: String) -> PyResult<Option<Vec<usize>>> {
    crew::run(py, move || {
        let [x, y]: [Mode; 2] = serde_json::from_str(&samples)?;
        pair_rows("X", x.labels.as_ref(), "y", y.labels.as_ref())
    })
}

/// The new place of each of the sorted `labels` of a long table's mode, and the labels with the few
/// that they skip. Labels come and go as JSON.
#[pyfunction]
fn add_skipped(py: Python<'_>, labels: String) -> PyResult<(Vec<usize>, String)> {
    crew::run(py, move || {
        let mut labels: Labels = serde_json::from_str(&labels)?;
        let places = labels.add_skipped();
        Ok((places, serde_json::to_string(&labels)?))
    })
}

/// The rows of a large array that a fit on a cluster fetches, to choose what was left open.
#[pyfunction]
fn search_rows(rows: usize, columns: usize, seed: u64) -> Vec<usize> {
    polyad_catalog::search_rows(rows, columns, seed)
}

#[pymodule]
fn _polyad(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<native::Native>()?;
    module.add_class::<passes::Plan>()?;
    let functions = [
        wrap_pyfunction!(estimators, module)?,
        wrap_pyfunction!(fit, module)?,
        wrap_pyfunction!(compute, module)?,
        wrap_pyfunction!(pair, module)?,
        wrap_pyfunction!(add_skipped, module)?,
        wrap_pyfunction!(search_rows, module)?,
        wrap_pyfunction!(native::load, module)?,
        wrap_pyfunction!(native::from_bytes, module)?,
        wrap_pyfunction!(passes::plan, module)?,
        wrap_pyfunction!(passes::update, module)?,
        wrap_pyfunction!(passes::merge, module)?,
        wrap_pyfunction!(passes::is_beyond_memory, module)?,
        wrap_pyfunction!(passes::answer_slab, module)?,
        wrap_pyfunction!(passes::merge_slabs, module)?,
    ];
    functions
        .into_iter()
        .try_for_each(|function| module.add_function(function))
}
