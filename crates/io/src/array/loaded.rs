//! An array that a reader has taken in whole, with what its file says of it.

use polyad_tensor_core::{Precision, Tensor};

use crate::{Labels, Mode, Sparse};

pub(crate) struct Loaded {
    pub content: Content,
    pub precision: Precision,
    pub modes: Vec<Mode>,
    /// Axes that lie beside the array, by which the modes of a fold of its rows are labelled.
    pub axes: Vec<Mode>,
    pub notes: Vec<String>,
}

pub(crate) enum Content {
    Dense(Tensor<f64>),
    Sparse(Sparse),
}

impl Loaded {
    pub(crate) fn new(content: Content, precision: Precision) -> Self {
        Self {
            modes: vec![Mode::default(); content.shape().len()],
            content,
            precision,
            axes: Vec::new(),
            notes: Vec::new(),
        }
    }
}

/// The one of `axes` that has `size` labels, unless another axis or a second mode of `shape` has
/// that size too.
pub(crate) fn only_axis(axes: &[Mode], shape: &[usize], size: usize) -> Option<Mode> {
    let has_size = |axis: &&Mode| axis.labels.as_ref().map(Labels::len) == Some(size);
    let mut fitting = axes.iter().filter(has_size);
    let is_only_mode = shape.iter().filter(|&&other| other == size).count() == 1;
    let axis = fitting.next()?;
    (is_only_mode && fitting.next().is_none()).then(|| axis.clone())
}

impl Content {
    pub(crate) fn shape(&self) -> &[usize] {
        match self {
            Self::Dense(x) => x.shape(),
            Self::Sparse(x) => x.shape(),
        }
    }
}

/// The labels that are `values`, unless one is not finite. A single-precision value stands for the
/// shortest decimal that rounds to it, so that 0.1 labels the same index in either precision.
pub(crate) fn numeric_labels(values: &[f64], precision: Precision) -> Option<Labels> {
    let is_whole = |value: &f64| value.fract() == 0.0 && value.abs() < 2f64.powi(53);
    if values.iter().all(is_whole) {
        let integers = values.iter().map(|&value| value as i64);
        return Some(Labels::Integers(integers.collect()));
    }
    let decimal = |&value: &f64| match precision {
        _ if !value.is_finite() => None,
        Precision::Single => (value as f32).to_string().parse().ok(),
        Precision::Double => Some(value),
    };
    let numbers: Option<_> = values.iter().map(decimal).collect();
    numbers.map(Labels::Numbers)
}
