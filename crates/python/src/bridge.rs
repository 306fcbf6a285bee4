//! Between Python and a request: arrays in, values and errors out, and Ctrl-C and progress
//! meanwhile.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use anyhow::Result;
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use polyad_tensor_core::{Observer, Progress};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};

use crate::Native;
use crate::request::{Array, Entries, Request, WrongType};
use crate::value::Value;

/// How often the waiting thread looks for a signal and for progress.
const POLL: Duration = Duration::from_millis(50);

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
            Ok(Array { shape, entries })
        } else {
            Err(PyTypeError::new_err("the array is not in C order"))
        }
    }
}

/// Runs `work` on another thread, without the interpreter's lock. Only the calling thread can see
/// signals, so it waits and watches.
pub(crate) fn serve<'py>(
    params: &str,
    arrays: &Bound<'py, PyDict>,
    verbose: bool,
    work: impl FnOnce(&Request<'_>) -> Result<Value> + Send,
) -> PyResult<Bound<'py, PyAny>> {
    let held = arrays
        .iter()
        .map(|(name, array)| Ok((name.extract::<String>()?, array.extract::<Held<'py>>()?)))
        .collect::<PyResult<Vec<_>>>()?;
    let lent = held
        .iter()
        .map(|(name, array)| Ok((name.as_str(), array.lend()?)))
        .collect::<PyResult<_>>()?;
    let (is_cancelled, latest) = (
        Arc::new(AtomicBool::new(false)),
        Arc::new(Mutex::new(None::<Progress>)),
    );
    let (flag, slot) = (is_cancelled.clone(), latest.clone());
    let observer = Observer::new(move |progress| {
        if let Some(mut slot) = verbose.then(|| slot.try_lock().ok()).flatten() {
            *slot = Some(*progress);
        }
        if flag.load(Ordering::Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    let request = Request::new(params, lent, observer).map_err(raise)?;
    let attend = |py: Python<'_>| {
        let progress = latest.lock().ok().and_then(|mut slot| slot.take());
        py.check_signals()
            .and_then(|()| progress.map_or(Ok(()), |progress| show(py, &progress)))
    };
    let (result, interruption) = arrays.py().detach(|| {
        std::thread::scope(|scope| {
            let ((alive, ended), mut interruption) = (mpsc::channel::<()>(), None);
            let worker = scope.spawn(|| {
                let _alive = alive;
                work(&request)
            });
            while interruption.is_none()
                && ended.recv_timeout(POLL) == Err(mpsc::RecvTimeoutError::Timeout)
            {
                interruption = Python::attach(attend).err();
            }
            is_cancelled.store(interruption.is_some(), Ordering::Relaxed);
            (
                worker
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                interruption,
            )
        })
    });
    interruption.map_or_else(|| attend(arrays.py()), Err)?;
    to_python(arrays.py(), result.map_err(raise)?)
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

pub(crate) fn to_python(py: Python<'_>, value: Value) -> PyResult<Bound<'_, PyAny>> {
    Ok(match value {
        Value::Json(json) => py
            .import("json")?
            .call_method1("loads", (json.to_string(),))?,
        Value::Number(number) => number.into_pyobject(py)?.into_any(),
        Value::Double(shape, entries) => PyArray1::from_vec(py, entries).reshape(shape)?.into_any(),
        Value::Single(shape, entries) => PyArray1::from_vec(py, entries).reshape(shape)?.into_any(),
        Value::Whole(entries) => PyArray1::from_vec(py, entries).into_any(),
        Value::Bytes(bytes) => PyBytes::new(py, &bytes).into_any(),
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
        Value::Object(object) => Bound::new(py, Native(object))?.into_any(),
    })
}
