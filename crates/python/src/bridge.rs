//! Between Python and a request: arrays in, values out, and progress meanwhile.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use polyad_catalog::Pass;
use polyad_tensor_core::{Observer, Progress};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};

use crate::bytes::to_bytes;
use crate::crew::Crew;
use crate::parts::{Array, Entries, Parts};
use crate::remote::Attendant;
use crate::value::Value;

/// An array that NumPy will not change while it is held.
#[derive(FromPyObject)]
enum Held<'py> {
    Double(PyReadonlyArrayDyn<'py, f64>),
    Single(PyReadonlyArrayDyn<'py, f32>),
    Whole(PyReadonlyArrayDyn<'py, i64>),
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

/// The fields of one input as JSON, and its arrays.
pub(crate) type Parcel<'py> = (String, Bound<'py, PyDict>);

/// Arrays that a thread can read after the call that lent them has returned.
struct Loan {
    fields: String,
    arrays: HashMap<String, Array<'static>>,
    /// The objects that own the entries.
    lenders: Py<PyList>,
    pass: Option<Pass>,
}

impl Loan {
    #[allow(unsafe_code, reason = "no lifetime says that Python counts references")]
    fn new<'py>(
        (fields, arrays): Parcel<'py>,
        attendants: &mut Vec<Attendant<'py>>,
    ) -> PyResult<Self> {
        let mut lent = HashMap::new();
        let mut pass = None;
        for (name, array) in &arrays {
            if array.is_callable() {
                let (attendant, own) = Attendant::new(array);
                attendants.push(attendant);
                pass = Some(own);
                continue;
            }
            let held = array.extract::<Held<'_>>()?;
            // SAFETY: `lenders` refers to the array, and NumPy neither frees nor moves the entries
            // of an array that is referred to. They leave the loan only within `with_all`.
            let array = unsafe { std::mem::transmute::<Array<'_>, Array<'static>>(held.lend()?) };
            lent.insert(name.extract()?, array);
        }
        Ok(Self {
            fields,
            arrays: lent,
            lenders: arrays.values().unbind(),
            pass,
        })
    }

    fn with_all<R>(loans: Vec<Self>, read: impl FnOnce(&[Parts<'_>]) -> Result<R>) -> Result<R> {
        let mut lenders = Vec::new();
        let mut parts = Vec::new();
        for loan in loans {
            lenders.push(loan.lenders);
            let mut lent = Parts::new(&loan.fields, loan.arrays)?;
            lent.pass = loan.pass;
            parts.push(lent);
        }
        read(&parts)
    }
}

/// Has a [`Crew`] do `work` on the `parcels`, and shows its progress if it is to be `verbose`.
pub(crate) fn serve<'py>(
    py: Python<'py>,
    parcels: Vec<Parcel<'py>>,
    verbose: bool,
    work: impl FnOnce(&[Parts<'_>], Observer) -> Result<Value> + Send + 'static,
) -> PyResult<Bound<'py, PyAny>> {
    let mut attendants = Vec::new();
    let loans = parcels
        .into_iter()
        .map(|parcel| Loan::new(parcel, &mut attendants))
        .collect::<PyResult<Vec<_>>>()?;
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
    let attend = || {
        attendants.iter().try_for_each(Attendant::attend)?;
        let progress = latest.lock().ok().and_then(|mut slot| slot.take());
        progress.map_or(Ok(()), |progress| show(py, &progress))
    };
    let answer = move || Loan::with_all(loans, |parts| work(parts, observer));
    to_python(py, crew.run(py, attend, answer)?)
}

fn show(py: Python<'_>, progress: &Progress) -> PyResult<()> {
    py.import("polyad._calls")?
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

pub(crate) fn to_python(py: Python<'_>, value: Value) -> PyResult<Bound<'_, PyAny>> {
    Ok(match value {
        Value::Json(text) => py
            .import("json")?
            .call_method1("loads", (to_bytes(py, text.as_bytes())?,))?,
        Value::Double(shape, entries) => PyArray1::from_vec(py, entries).reshape(shape)?.into_any(),
        Value::Single(shape, entries) => PyArray1::from_vec(py, entries).reshape(shape)?.into_any(),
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
        Value::Object(make) => make(py)?,
    })
}
