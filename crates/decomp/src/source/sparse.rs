//! A sparse tensor as the data of a fit.

use std::borrow::Cow;

use polyad_tensor_core::{
    self as tensor_core, Matrix, MatrixRef, Real, Scaled, SparseMatrix, SparseTensor, TensorRef,
    vector,
};

use super::projected::shortest_mode;
use crate::{EmptySlice, Error, LinearOperator, ModeBasis, Result, TruncatedSvd};

/// A basis only starts a fit, so it is found roughly.
const OVERSAMPLING: usize = 8;
const POWER_ITERATIONS: usize = 1;
const POWER_ITERATIONS_WITH_GAPS: usize = 6;
/// A projection is cheap if it takes at most this many products an entry, or in all.
const CHEAP_PER_ENTRY: f64 = 1024.0;
const CHEAP_IN_ALL: f64 = 1e9;
/// It must also hold at most this many numbers.
const CHEAP_SIZE: f64 = 4e6;

/// A positive weight counts as at least this share of the mean, so that it can be divided by.
const LEAST_WEIGHT: f32 = 1e-30;

/// What an entry that is not stored stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Absent {
    Zero,
    Unknown,
}

/// The caller's tensor is `scale · x`.
#[derive(Clone, Copy)]
pub(crate) struct Sparse<'a, T: Real> {
    pub x: &'a SparseTensor<T>,
    /// The weight of each entry, with a mean of 1. `x` then holds the entries times their weights,
    /// and `norm` is the root of their weighted squares.
    pub weights: Option<&'a SparseTensor<f32>>,
    pub absent: Absent,
    pub norm: f64,
    pub scale: f64,
}

impl<T: Real> Sparse<'_, T> {
    /// Checks `x` and passes it to `fit`, at a safe scale.
    pub(crate) fn with<R>(
        x: &SparseTensor<T>,
        absent: Absent,
        fit: impl FnOnce(Sparse<'_, T>) -> Result<R>,
    ) -> Result<R> {
        if x.order() < 2 {
            return Err(Error::OrderTooSmall {
                order: x.order(),
                least: 2,
            });
        }
        let mut x = Cow::Borrowed(x);
        let mut scale = 1.0;
        if x.entry_count() > 0 {
            let values = Scaled::new(TensorRef::new(&[x.entry_count()], x.values())?)?;
            scale = values.scale();
            if scale != 1.0 {
                x = Cow::Owned(x.with_values(values.view().iter().collect())?);
            }
        }
        fit(Sparse {
            x: &x,
            weights: None,
            absent,
            norm: x.norm(),
            scale,
        })
    }

    /// As [`with`](Self::with), without the empty slices of `x`, so that a fit costs nothing for
    /// them. [`take_rows`] and [`spread_rows`] lead there and back.
    pub(crate) fn with_compact<R>(
        x: &SparseTensor<T>,
        absent: Absent,
        fit: impl FnOnce(Sparse<'_, T>) -> Result<R>,
    ) -> Result<R> {
        if (0..x.order()).all(|mode| x.used(mode).len() == x.shape()[mode]) {
            return Self::with(x, absent, fit);
        }
        Self::with(&x.compact(), absent, fit)
    }

    /// Passes to `fit` the same data with a positive weight for each entry.
    pub(crate) fn weighted<R>(
        &self,
        weights: &[f64],
        fit: impl FnOnce(Sparse<'_, T>) -> Result<R>,
    ) -> Result<R> {
        let largest = weights.iter().copied().fold(0.0, f64::max);
        let mean =
            weights.iter().map(|weight| weight / largest).sum::<f64>() / weights.len() as f64;
        let shares = weights
            .iter()
            .map(|weight| ((weight / largest / mean) as f32).max(LEAST_WEIGHT));
        let weights = self.x.with_values(shares.collect())?;
        let pairs = self.x.values().iter().zip(weights.values());
        let products =
            pairs.map(|(value, &weight)| T::from_f64(value.to_f64() * f64::from(weight)));
        fit(self.with_entries(&self.x.with_values(products.collect())?, Some(&weights)))
    }

    /// The same kind of data, with the entries `x`, which are at the same scale.
    pub(crate) fn with_entries<'b>(
        &self,
        x: &'b SparseTensor<T>,
        weights: Option<&'b SparseTensor<f32>>,
    ) -> Sparse<'b, T> {
        let weighted = |weights: &SparseTensor<f32>| {
            let pairs = x.values().iter().zip(weights.values());
            let squares =
                pairs.map(|(product, &weight)| product.to_f64().powi(2) / f64::from(weight));
            squares.sum::<f64>().sqrt()
        };
        Sparse {
            x,
            weights,
            absent: self.absent,
            norm: weights.map_or_else(|| x.norm(), weighted),
            scale: self.scale,
        }
    }

    /// The weight of the entry at `position`.
    #[inline]
    pub(crate) fn weight(&self, position: usize) -> f64 {
        self.weights
            .map_or(1.0, |weights| weights.values()[position].into())
    }

    pub(super) fn empty_slices(&self) -> Result<Vec<EmptySlice>> {
        match self.absent {
            Absent::Zero => Ok(Vec::new()),
            Absent::Unknown if self.x.entry_count() == 0 => {
                Err(Error::EmptySlice { mode: 0, index: 0 })
            }
            Absent::Unknown => Ok(crate::empty::unused_slices(self.x)),
        }
    }

    pub(super) fn slice_norm(&self, mode: usize, index: usize) -> Result<f64> {
        let entries = self.x.groups(mode)?.get(index);
        Ok(vector::norm(&Vec::from_iter(
            entries.map(|entry| entry.value),
        )))
    }

    /// An unfolding may have a column for each entry, so a block of its right vectors can be `rank`
    /// times as large as the tensor. Products with the Gram matrix need no such block.
    pub(super) fn basis(&self, mode: usize, rank: usize, seed: u64) -> Result<ModeBasis<T>> {
        let unfolding = self.x.unfold(mode)?;
        let rank = rank.min(unfolding.cols());
        let iterations = match self.absent {
            Absent::Zero => POWER_ITERATIONS,
            Absent::Unknown => POWER_ITERATIONS_WITH_GAPS,
        };
        let svd = TruncatedSvd::params(rank)
            .oversampling(OVERSAMPLING)
            .power_iterations(iterations)
            .seed(seed)
            .fit(&Gram::of(&unfolding, self.absent)?)?;
        let squares: f64 = svd.values.iter().sum();
        // Squares below the rounding of the largest are noise.
        let least = 100.0 * T::EPSILON * svd.values[0];
        let root = |&square: &f64| if square > least { square.sqrt() } else { 0.0 };
        Ok(ModeBasis {
            values: svd.values.iter().map(root).collect(),
            vectors: svd.u.into_cast(),
            discarded: (self.norm * self.norm - squares).max(0.0),
        })
    }

    pub(super) fn projects_cheaply(&self, rank: usize) -> bool {
        let width = (rank as f64).powi(self.x.order() as i32 - 1);
        let rows = self.x.shape()[shortest_mode(self.x.shape())].max(rank) as f64;
        let work = width * self.x.entry_count() as f64;
        rows * width <= CHEAP_SIZE && (width <= CHEAP_PER_ENTRY || work <= CHEAP_IN_ALL)
    }
}

/// `A·Aᵀ`, for a sparse `A` whose columns are the rows of `fibres`.
///
/// If a share `p` of the entries is known, the diagonal shrinks by `p` and the rest by `p²`. The
/// diagonal would then hide the rest, so it is left out.
struct Gram<T> {
    fibres: SparseMatrix<T>,
    absent: Absent,
}

impl<T: Real> Gram<T> {
    fn of(unfolding: &SparseMatrix<T>, absent: Absent) -> Result<Self> {
        let transposed = (0..unfolding.rows()).flat_map(|row| {
            let entries = unfolding.row(row).iter();
            entries.map(move |&(column, value)| (column as usize, row as u32, value))
        });
        let fibres = SparseMatrix::from_entries(unfolding.cols(), unfolding.rows(), transposed)?;
        Ok(Self { fibres, absent })
    }
}

impl<T: Real> LinearOperator<T> for Gram<T> {
    fn shape(&self) -> [usize; 2] {
        [self.fibres.cols(); 2]
    }

    fn apply(&self, z: MatrixRef<'_, T>) -> tensor_core::Result<Matrix<T>> {
        let z = z.try_to_matrix()?;
        let mut image = Matrix::zeros(z.rows(), z.cols())?;
        let mut coordinates = vec![T::ZERO; z.cols()];
        for fibre in (0..self.fibres.rows()).map(|fibre| self.fibres.row(fibre)) {
            coordinates.fill(T::ZERO);
            for &(index, value) in fibre {
                vector::add_scaled(&mut coordinates, value, z.row(index as usize));
            }
            for &(index, value) in fibre {
                let row = image.row_mut(index as usize);
                vector::add_scaled(row, value, &coordinates);
                if self.absent == Absent::Unknown {
                    vector::add_scaled(row, -value * value, z.row(index as usize));
                }
            }
        }
        Ok(image)
    }

    fn apply_transpose(&self, z: MatrixRef<'_, T>) -> tensor_core::Result<Matrix<T>> {
        self.apply(z)
    }
}

/// The rows of `factor` at `indices`, or one row of zeros if there are none.
pub(crate) fn take_rows<T: Real>(factor: &Matrix<T>, indices: &[usize]) -> Result<Matrix<T>> {
    let mut taken = Matrix::zeros(indices.len().max(1), factor.cols())?;
    for (row, &index) in taken.iter_rows_mut().zip(indices) {
        row.copy_from_slice(factor.row(index));
    }
    Ok(taken)
}

/// A factor of `size` rows, which has those of `compact` at `indices` and zeros elsewhere.
pub(crate) fn spread_rows<T: Real>(
    compact: &Matrix<T>,
    indices: &[usize],
    size: usize,
) -> Result<Matrix<T>> {
    let mut factor = Matrix::zeros(size, compact.cols())?;
    for (place, row) in compact.iter_rows().enumerate() {
        // A tensor without entries keeps one slice in each mode, which is taken to be the first.
        let index = indices.get(place).copied().unwrap_or(0);
        factor.row_mut(index).copy_from_slice(row);
    }
    Ok(factor)
}
