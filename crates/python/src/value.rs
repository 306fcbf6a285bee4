//! What a request answers, made by the thread that works and without the interpreter.

use anyhow::Result;
use polyad_catalog::Array;
use polyad_tensor_core::Precision;
use pyo3::PyClass;
use pyo3::prelude::*;

/// Makes an instance of one of this module's classes, once the interpreter is at hand.
type Maker = Box<dyn for<'py> FnOnce(Python<'py>) -> PyResult<Bound<'py, PyAny>> + Send>;

pub(crate) enum Value {
    Json(String),
    Double(Vec<usize>, Vec<f64>),
    Single(Vec<usize>, Vec<f32>),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Map(Vec<(&'static str, Value)>),
    Object(Maker),
}

impl Value {
    pub(crate) fn json(value: impl serde::Serialize) -> Result<Self> {
        Ok(Self::Json(serde_json::to_string(&value)?))
    }

    pub(crate) fn object<C: PyClass + Into<PyClassInitializer<C>> + Send>(object: C) -> Self {
        Self::Object(Box::new(|py| Ok(Bound::new(py, object)?.into_any())))
    }

    /// An array as its `name`, its `modes` and its `values`.
    pub(crate) fn array(array: Array<'_>) -> Result<Self> {
        let name = Self::json(&array.name)?;
        let modes = Self::json(&array.modes)?;
        let shape = array.shape().to_vec();
        let values = match array.precision() {
            Precision::Single => Self::Single(shape, array.read()?.into_vec()),
            Precision::Double => Self::Double(shape, array.read()?.into_vec()),
        };
        Ok(Self::Map(vec![
            ("name", name),
            ("modes", modes),
            ("values", values),
        ]))
    }

    pub(crate) fn arrays(arrays: Vec<Array<'_>>) -> Result<Self> {
        Ok(Self::List(
            arrays.into_iter().map(Self::array).collect::<Result<_>>()?,
        ))
    }
}
