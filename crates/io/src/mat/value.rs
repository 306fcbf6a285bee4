//! A MATLAB value, whichever version of the format holds it.

use std::rc::Rc;

use polyad_tensor_core::{Precision, Tensor};

use crate::{Result, Sparse};

/// How deep cells and structs may lie within each other.
pub(super) const MAX_DEPTH: usize = 8;

/// A part of a file that is read when it is called for.
pub(super) type Lazy<T> = Rc<dyn Fn() -> Result<T>>;

/// The variables of a file, or the fields of a struct.
pub(super) type Fields = Vec<(String, Value)>;

#[derive(Clone)]
pub(super) struct Value {
    pub shape: Vec<usize>,
    pub class: Class,
}

#[derive(Clone)]
pub(super) enum Class {
    Numeric(Precision, Lazy<Tensor>),
    Sparse(Lazy<Sparse>),
    /// The rows of a matrix of characters.
    Text(Lazy<Vec<String>>),
    /// The cells, first index fastest.
    Cell(Lazy<Vec<Value>>),
    /// A struct or an object. In an array of several, each field is a cell array.
    Struct(Lazy<Fields>),
    Complex,
    /// A function handle, or a table, a string or another object of MATLAB's newer kind.
    Opaque,
}

impl Value {
    pub(super) fn empty() -> Self {
        Self {
            shape: vec![0, 0],
            class: Class::Cell(ready(Vec::new())),
        }
    }

    pub(super) fn opaque() -> Self {
        Self {
            shape: Vec::new(),
            class: Class::Opaque,
        }
    }

    /// The number of entries or cells, saturating.
    pub(super) fn len(&self) -> usize {
        self.shape.iter().fold(1, |len, &n| len.saturating_mul(n))
    }

    pub(super) fn is_vector(&self) -> bool {
        self.shape.contains(&self.len())
    }
}

pub(super) fn ready<T: Clone + 'static>(value: T) -> Lazy<T> {
    Rc::new(move || Ok(value.clone()))
}

pub(super) fn field<'a>(fields: &'a Fields, name: &str) -> Option<&'a Value> {
    let found = fields.iter().find(|(other, _)| other == name);
    found.map(|(_, value)| value)
}

/// The rows of a matrix of `shape`, whose UTF-16 `units` are listed by columns.
pub(super) fn text_rows(shape: &[usize], units: &[u16]) -> Vec<String> {
    let rows = shape.first().map_or(0, |&rows| rows.min(units.len()));
    let row = |row: usize| {
        let units = Vec::from_iter(units[row..].iter().copied().step_by(rows));
        String::from_utf16_lossy(&units)
    };
    (0..rows).map(row).collect()
}
