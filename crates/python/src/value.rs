//! What a request answers.

use polyad_tensor_core::{Matrix, Precision, Real, Stop, Tensor};

use crate::object::Object;

pub(crate) enum Value {
    /// The text, which is written by the thread that works.
    Json(String),
    /// Apart from JSON, which has no infinity.
    Number(f64),
    Double(Vec<usize>, Vec<f64>),
    Single(Vec<usize>, Vec<f32>),
    Whole(Vec<i64>),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Map(Vec<(&'static str, Value)>),
    Object(Box<dyn Object>),
}

/// A [`Value::Map`] of anything that converts.
macro_rules! map {
    ($($key:literal => $value:expr),* $(,)?) => { $crate::value::Value::Map(vec![$(($key, $value.into())),*]) };
}
pub(crate) use map;

/// The answer of a fit: its `model`, and what it `found`.
pub(crate) fn fitted(model: impl Object + 'static, found: Value) -> Value {
    map!("model" => Value::Object(Box::new(model)), "found" => found)
}

impl Value {
    pub(crate) fn list(items: impl IntoIterator<Item: Into<Self>>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    pub(crate) fn json(value: impl serde::Serialize) -> Self {
        Self::Json(serde_json::to_string(&value).unwrap_or_else(|_| "null".to_owned()))
    }

    pub(crate) fn vector<T: Real>(entries: &[T]) -> Self {
        Self::array(&[entries.len()], entries.to_vec())
    }

    fn array<T: Real>(shape: &[usize], entries: Vec<T>) -> Self {
        let row = Matrix::from_vec(1, entries.len(), entries).expect("any entries make one row");
        match T::PRECISION {
            Precision::Single => Self::Single(shape.to_vec(), row.into_cast().into_vec()),
            Precision::Double => Self::Double(shape.to_vec(), row.into_cast().into_vec()),
        }
    }
}

macro_rules! conversions {
    ($($(@[$($generic:tt)*])? $from:ty: $value:ident => $body:expr;)+) => {
        $(impl$(<$($generic)*>)? From<$from> for Value { fn from($value: $from) -> Self { $body } })+
    };
}

conversions! {
    @[T: Real] Tensor<T>: tensor => { let shape = tensor.shape().to_vec(); Self::array(&shape, tensor.into_vec()) };
    @[T: Real] Matrix<T>: matrix => Self::array(&matrix.shape(), matrix.into_vec());
    @[T: Real] &Tensor<T>: tensor => tensor.clone().into();
    @[T: Real] &Matrix<T>: matrix => matrix.clone().into();
    @[T: Into<Value>] Option<T>: option => option.map_or_else(|| Self::json(()), Into::into);
    Vec<f64>: entries => Self::Double(vec![entries.len()], entries);
    &[f64]: entries => Self::vector(entries);
    Vec<u32>: indices => Self::Whole(indices.into_iter().map(i64::from).collect());
    &[usize]: sizes => Self::json(sizes);
    f64: number => Self::Number(number);
    usize: count => Self::json(count);
    bool: flag => Self::json(flag);
    Stop: stop => Self::json(stop.to_string());
}
