//! A tensor that is given entry by entry, with named, labelled modes.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use polyad_decomp::slabs::Slabs;
use polyad_io::{ArrayFile, Mode, RowValue};
use polyad_tensor_core::{Observer, Precision, Real, Repeats, ShapeDisplay, SparseTensor};

use super::array::{Array, Entries};
use super::density::{FILL, TINY, cells, check_small};
use crate::in_precision;

/// A list of entries, in any order. Those with the same indices add up.
#[derive(Clone)]
pub struct SparseArray {
    /// What a message calls it.
    pub name: String,
    /// One for each mode.
    pub modes: Vec<Mode>,
    /// The scalar type that holds its values without rounding.
    pub precision: Precision,
    /// Whether an entry that is not listed is unknown, and not zero. So is a listed NaN then.
    pub absent_are_gaps: bool,
    /// What each row gave its entry, if it comes from a long table.
    pub row_value: Option<RowValue>,
    /// The number that its source gives to the first index of a mode.
    pub first_index: u32,
    /// Whether a listed NaN is known to be a gap.
    pub(crate) has_gaps: bool,
    /// Whether it comes from a text that counts from 0, against the custom of its format.
    pub(crate) counts_from_zero: bool,
    /// Whether its shape only reaches to its largest indices.
    pub(super) is_open: bool,
    pub(super) shape: Vec<usize>,
    pub(super) indices: Arc<Vec<u32>>,
    pub(super) values: Arc<Vec<f64>>,
}

/// A tensor in the form in which it came.
pub(crate) enum AnyTensor<'a> {
    Dense(Array<'a>),
    Sparse(SparseArray),
}

impl SparseArray {
    /// The tensor with these `values`, and for each of them in turn one index for each mode.
    pub fn new(shape: Vec<usize>, indices: Vec<u32>, values: Vec<f64>) -> Result<Self> {
        ensure!(
            !shape.is_empty() && !shape.contains(&0),
            "a tensor of shape {} has no entries",
            ShapeDisplay(&shape)
        );
        ensure!(
            indices.len() == values.len() * shape.len(),
            "the indices and the values differ in number"
        );
        let is_outside = |index: &[u32]| index.iter().zip(&shape).any(|(&i, &n)| i as usize >= n);
        let outside = indices.chunks(shape.len()).position(is_outside);
        if let Some(row) = outside {
            anyhow::bail!(
                "row {row} has the index {:?}, which is out of range for the shape {}",
                &indices[row * shape.len()..][..shape.len()],
                ShapeDisplay(&shape)
            );
        }
        Ok(Self {
            name: String::new(),
            modes: vec![Mode::default(); shape.len()],
            precision: Precision::Double,
            absent_are_gaps: false,
            row_value: None,
            first_index: 0,
            has_gaps: false,
            counts_from_zero: false,
            is_open: false,
            shape,
            indices: Arc::new(indices),
            values: Arc::new(values),
        })
    }

    /// A list of positions along these `modes`, whose values are yet to be found.
    pub fn positions(modes: Vec<Mode>, indices: Vec<u32>) -> Result<Self> {
        let order = modes.len();
        let size = |(place, mode): (usize, &Mode)| match &mode.labels {
            Some(labels) => labels.len(),
            None => {
                let along = indices.iter().skip(place).step_by(order);
                along.max().map_or(1, |&largest| largest as usize + 1)
            }
        };
        let shape = modes.iter().enumerate().map(size).collect();
        let values = vec![0.0; indices.len() / order.max(1)];
        Ok(Self {
            modes,
            is_open: true,
            ..Self::new(shape, indices, values)?
        })
    }

    /// The entries that `file` lists, if it is sparse.
    pub(super) fn of_file(file: &ArrayFile) -> Option<Result<Self>> {
        let listed = file.sparse()?;
        let plain = Self::new(
            listed.shape().to_vec(),
            listed.indices().to_vec(),
            listed.values().to_vec(),
        );
        Some(plain.map(|plain| Self {
            modes: file.modes().to_vec(),
            precision: file.precision(),
            absent_are_gaps: file.absent_are_gaps(),
            row_value: file.row_value().cloned(),
            first_index: u32::from(file.first_index() == 1 && !listed.counts_from_zero()),
            has_gaps: file.has_gaps(),
            counts_from_zero: listed.counts_from_zero(),
            is_open: listed.is_open(),
            ..plain
        }))
    }

    /// The readings of `array` if `absent_are_gaps`, and otherwise its entries that are not zero.
    pub fn of_dense(array: Array<'_>, absent_are_gaps: bool) -> Result<Self> {
        let precision = array.precision();
        let row_value = array.row_value.clone();
        let x = array.read::<f64>()?;
        let shape = x.view().shape().to_vec();
        let mut indices = Vec::new();
        let mut values = Vec::new();
        for (offset, &value) in x.as_slice().iter().enumerate() {
            let is_absent = if absent_are_gaps {
                value.is_nan()
            } else {
                value == 0.0
            };
            if !is_absent {
                indices.extend(x.view().index_at(offset).iter().map(|&i| i as u32));
                values.push(value);
            }
        }
        Ok(Self {
            modes: crate::schema::of_order(&x.modes, shape.len()),
            name: x.name,
            precision,
            absent_are_gaps,
            row_value,
            ..Self::new(shape, indices, values)?
        })
    }

    /// Gives it these modes, if they fit its shape.
    #[must_use]
    pub fn with_modes(mut self, modes: Vec<Mode>) -> Self {
        if super::array::fit(&modes, &self.shape) {
            self.modes = modes;
        }
        self
    }

    /// The size of each mode.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The indices and the value of each listed entry.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[u32], f64)> {
        let indices = self.indices.chunks(self.shape.len());
        indices.zip(self.values.iter().copied())
    }

    /// The listed values as a vector.
    pub fn to_vector(&self) -> Array<'static> {
        in_precision!(self.precision, T => {
            Array::vector(polyad_tensor_core::vector::cast::<f64, T>(&self.values))
        })
    }

    /// Whether a dense tensor serves it better, or a small one can tell zeros from listed gaps.
    pub(crate) fn suits_dense(&self) -> bool {
        let has_both = || !self.absent_are_gaps && self.values.iter().any(|value| value.is_nan());
        cells(&self.shape) <= TINY.max(FILL * self.values.len() as f64)
            || (check_small(&self.shape, self.values.len()).is_ok() && has_both())
    }

    /// The dense array, if it is small.
    pub(crate) fn to_dense(&self) -> Result<Array<'static>> {
        check_small(&self.shape, self.values.len()).context(self.name.clone())?;
        let mut array: Array<'_> = in_precision!(self.precision, T => {
            let mut dense = polyad_tensor_core::Tensor::<T>::zeros(&self.shape)?;
            let entries = dense.as_mut_slice();
            let offset = |index: &[u32]| {
                let along = index.iter().zip(&self.shape);
                along.fold(0, |offset, (&i, size)| offset * size + i as usize)
            };
            if self.absent_are_gaps {
                entries.fill(T::NAN);
                self.iter().for_each(|(index, _)| entries[offset(index)] = 0.0);
            }
            for (index, value) in self.iter() {
                entries[offset(index)] += value as T;
            }
            dense.into()
        });
        array.has_gaps = self.has_gaps || self.absent_are_gaps;
        array.row_value.clone_from(&self.row_value);
        Ok(array.named(&self.name).with_modes(self.modes.clone()))
    }

    /// The tensor to compute with.
    pub(crate) fn tensor<T: Real>(&self) -> Result<SparseTensor<T>> {
        let is_known = |&row: &usize| !(self.absent_are_gaps && self.values[row].is_nan());
        let rows = Vec::from_iter((0..self.values.len()).filter(is_known));
        let values = Vec::from_iter(rows.iter().map(|&row| T::from_f64(self.values[row])));
        let order = self.shape.len();
        let index = |row: usize, mode| self.indices[rows[row] * order + mode] as usize;
        SparseTensor::from_fn(&self.shape, &values, Repeats::Sum, index).context(self.name.clone())
    }

    /// The same list with the values that `values_at` gives for the stored entries of its tensor.
    pub(crate) fn with_values_from(
        self,
        values_at: impl FnOnce(&SparseTensor) -> Result<Vec<f64>>,
    ) -> Result<Self> {
        let found = values_at(&self.tensor()?)?;
        // The tensor has each position once, in row-major order.
        let mut rows = Vec::from_iter(self.indices.chunks(self.shape.len()).zip(0..));
        rows.sort_unstable();
        let mut values = vec![0.0; rows.len()];
        for (same, value) in rows.chunk_by(|a, b| a.0 == b.0).zip(found) {
            same.iter().for_each(|&(_, row)| values[row] = value);
        }
        Ok(Self {
            values: Arc::new(values),
            ..self
        })
    }
}

impl<'a> AnyTensor<'a> {
    /// Its slabs, if it is dense and not to be read whole.
    pub(crate) fn slabs<T: Real>(&mut self, observer: &Observer) -> Option<Box<dyn Slabs<T> + '_>> {
        match self {
            Self::Dense(array) => array.slabs(observer),
            Self::Sparse(_) => None,
        }
    }

    pub(crate) fn shape(&self) -> &[usize] {
        match self {
            Self::Dense(array) => array.shape(),
            Self::Sparse(sparse) => sparse.shape(),
        }
    }

    /// The dense array, which a sparse tensor becomes only if it is small.
    pub(crate) fn into_dense(self) -> Result<Array<'a>> {
        match self {
            Self::Dense(array) => Ok(array),
            Self::Sparse(sparse) => sparse.to_dense(),
        }
    }

    /// The list of its entries. That of a dense tensor leaves out its NaNs if `absent_are_gaps`,
    /// and otherwise its zeros.
    pub(crate) fn into_sparse(self, absent_are_gaps: bool) -> Result<SparseArray> {
        match self {
            Self::Dense(array) => SparseArray::of_dense(array, absent_are_gaps),
            Self::Sparse(sparse) => Ok(sparse),
        }
    }
}

impl<'a> Array<'a> {
    /// The entries that its file lists, if that is sparse.
    pub(super) fn listed(&self) -> Result<Option<SparseArray>> {
        match &self.entries {
            Entries::File(file) => SparseArray::of_file(file).transpose(),
            _ => Ok(None),
        }
    }
}
