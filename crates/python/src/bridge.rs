//! Between Python and a request: arrays in, values and errors out, and progress meanwhile.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use polyad_tensor_core::{Observer, Progress};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};

use crate::Native;
use crate::crew::Crew;
use crate::request::{Array, Entries, Request, WrongType};
use crate::value::Value;

/// An array that NumPy will not change while it is held.
#[derive(FromPyObject)]
enum Held<'py> {
    Double(PyReadonlyArrayDyn<'py, f64>),
    Single(PyReadonlyArrayDyn<'py, f32>),
    Whole(PyReadonlyArrayDyn<'py, i64>),
    Flags(PyReadonlyArrayDyn<'py, bool>),
    Bytes(Bound<'py, PyBytes>),
}

impl Held<'_> {
    fn lend(&self) -> PyResult<Array<'_>> {
        let (shape, is_row_major, entries) = match self {
            Self::Double(array) => (
                array.shape(),
                array.is_c_contiguous(),
                Entries::Double(array.as_slice()?),
            ),
            Self::Single(array) => (
                array.shape(),
                array.is_c_contiguous(),
                Entries::Single(array.as_slice()?),
            ),
            Self::Whole(array) => (
                array.shape(),
                array.is_c_contiguous(),
                Entries::Whole(array.as_slice()?),
            ),
            Self::Flags(array) => (
                array.shape(),
                array.is_c_contiguous(),
                Entries::Flags(array.as_slice()?),
            ),
            Self::Bytes(bytes) => (&[][..], true, Entries::Bytes(bytes.as_bytes())),
        };
        if is_row_major {
            Ok(Array {
                shape: shape.to_vec(),
                entries,
            })
        } else {
            Err(PyTypeError::new_err("the array is not in C order"))
        }
    }
}

/// Arrays that a thread can read after the call that lent them has returned.
struct Loan {
    arrays: HashMap<String, Array<'static>>,
    /// The objects that own the entries.
    lenders: Py<PyList>,
}

impl Loan {
    #[allow(unsafe_code, reason = "no lifetime says that Python counts references")]
    fn new(arrays: &Bound<'_, PyDict>) -> PyResult<Self> {
        let mut lent = HashMap::new();
        for (name, array) in arrays {
            let held = array.extract::<Held<'_>>()?;
            // SAFETY: `lenders` refers to the array, and NumPy neither frees nor moves the entries
            // of an array that is referred to. They leave the loan only within `with`.
            let array = unsafe { std::mem::transmute::<Array<'_>, Array<'static>>(held.lend()?) };
            lent.insert(name.extract()?, array);
        }
        Ok(Self {
            arrays: lent,
            lenders: arrays.values().unbind(),
        })
    }

    fn with<R>(self, read: impl FnOnce(HashMap<String, Array<'_>>) -> R) -> R {
        let result = read(self.arrays);
        drop(self.lenders);
        result
    }
}

/// Has a [`Crew`] answer the request of these `params` and `arrays`.
pub(crate) fn serve<'py>(
    params: String,
    arrays: &Bound<'py, PyDict>,
    verbose: bool,
    work: impl FnOnce(&Request<'_>) -> Result<Value> + Send + 'static,
) -> PyResult<Bound<'py, PyAny>> {
    let py = arrays.py();
    let loan = Loan::new(arrays)?;
    let crew = Crew::hire(py)?;
    let supervisor = crew.supervisor();
    let latest = Arc::new(Mutex::new(None::<Progress>));
    let slot = latest.clone();
    let observer = Observer::new(move |progress| {
        if let Some(mut slot) = verbose.then(|| slot.try_lock().ok()).flatten() {
            *slot = Some(*progress);
        }
        if supervisor.is_cancelled() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    let show_latest = || {
        let progress = latest.lock().ok().and_then(|mut slot| slot.take());
        progress.map_or(Ok(()), |progress| show(py, &progress))
    };
    let answer = move || loan.with(|arrays| work(&Request::new(&params, arrays, observer)?));
    to_python(py, crew.run(py, show_latest, answer)?)
}

fn show(py: Python<'_>, progress: &Progress) -> PyResult<()> {
    py.import("polyad._base")?
        .call_method1(
            "show_progress",
            (
                progress.stage,
                progress.step,
                progress.total,
                progress.error,
            ),
        )
        .map(drop)
}

pub(crate) fn raise(error: anyhow::Error) -> PyErr {
    match error
        .downcast_ref::<polyad_io::Error>()
        .map(polyad_io::Error::kind)
    {
        Some(polyad_io::ErrorKind::Io(cause)) => {
            std::io::Error::new(cause.kind(), error.to_string()).into()
        }
        _ if error.is::<WrongType>() => PyTypeError::new_err(error.to_string()),
        _ => PyValueError::new_err(format!("{error:#}")),
    }
}

pub(crate) fn out_of_memory(py: Python<'_>, error: anyhow::Error) -> PyErr {
    py.import("polyad._base")
        .and_then(|base| base.call_method1("NotEnoughMemory", (format!("{error:#}"),)))
        .map_or_else(|failure| failure, PyErr::from_value)
}

/// A copy of `bytes`, or a `MemoryError`.
pub(crate) fn to_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, bytes.len(), |copy| {
        copy.copy_from_slice(bytes);
        Ok(())
    })
}

pub(crate) fn to_python(py: Python<'_>, value: Value) -> PyResult<Bound<'_, PyAny>> {
    Ok(match value {
        Value::Json(text) => py
            .import("json")?
            .call_method1("loads", (to_bytes(py, text.as_bytes())?,))?,
        Value::Number(number) => number.into_pyobject(py)?.into_any(),
        Value::Double(shape, entries) => PyArray1::from_vec(py, entries).reshape(shape)?.into_any(),
        Value::Single(shape, entries) => PyArray1::from_vec(py, entries).reshape(shape)?.into_any(),
        Value::Whole(entries) => PyArray1::from_vec(py, entries).into_any(),
        Value::Bytes(bytes) => to_bytes(py, &bytes)?.into_any(),
        Value::List(items) => PyList::new(
            py,
            items
                .into_iter()
                .map(|item| to_python(py, item))
                .collect::<PyResult<Vec<_>>>()?,
        )?
        .into_any(),
        Value::Map(fields) => {
            let dict = PyDict::new(py);
            fields
                .into_iter()
                .try_for_each(|(key, value)| dict.set_item(key, to_python(py, value)?))?;
            dict.into_any()
        }
        Value::Object(object) => Bound::new(py, Native(object.into()))?.into_any(),
    })
}
