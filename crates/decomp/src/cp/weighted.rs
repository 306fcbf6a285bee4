//! CP in which each entry has a weight of its own.

use polyad_tensor_core::{Real, Repeats, SparseTensor, TensorRef, memory};

use super::solve;
use crate::source::{Absent, Source, Sparse};
use crate::{CpFit, CpParams, Error, RankReport, Result};

impl CpParams {
    /// Minimises `Σ w·(x − x̂)²`, for `weights` `w` of the shape of `x`. The right weight for an
    /// entry is one over the variance of its noise. Only the ratios of the weights count, and a
    /// weight of 0 is a gap.
    ///
    /// The fit's error is weighted in the same way. A sweep takes `order²·rank²` flops an entry.
    ///
    /// ```
    /// use polyad_decomp::{Cp, tensor_core::Tensor};
    ///
    /// let mut x = Tensor::from_fn(&[4, 4, 4], |i| ((1 + i[0]) * (1 + i[1])) as f64)?;
    /// let mut weights = Tensor::from_fn(&[4, 4, 4], |_| 1.0)?;
    /// x[[0, 0, 0]] = 100.0;
    /// weights[[0, 0, 0]] = 1e-6;
    /// let fit = Cp::params(1).fit_weighted(x.view(), weights.view())?;
    /// assert!((fit.model.reconstruct()?[[0, 0, 0]] - 1.0).abs() < 0.01);
    /// # Ok::<(), polyad_decomp::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`fit`](Self::fit); weights of another shape, or one that is negative or not finite.
    pub fn fit_weighted<T: Real>(
        &self,
        x: TensorRef<'_, T>,
        weights: TensorRef<'_, T>,
    ) -> Result<CpFit<T>> {
        self.check(x.shape())?;
        self.with_weights(x, weights, |source| solve::fit(self, source))
    }

    /// As [`choose_rank`](Self::choose_rank), for the data of [`fit_weighted`](Self::fit_weighted).
    ///
    /// # Errors
    /// As [`choose_rank`](Self::choose_rank) and [`fit_weighted`](Self::fit_weighted).
    pub fn choose_rank_weighted<T: Real>(
        &self,
        x: TensorRef<'_, T>,
        weights: TensorRef<'_, T>,
    ) -> Result<RankReport<T>> {
        self.check_choice(x.shape())?;
        self.with_weights(x, weights, |source| self.choose(source))
    }

    /// Passes to `fit` the list of the entries that have a weight.
    pub(super) fn with_weights<T: Real, R>(
        &self,
        x: TensorRef<'_, T>,
        weights: TensorRef<'_, T>,
        fit: impl FnOnce(Source<'_, T>) -> Result<R>,
    ) -> Result<R> {
        if weights.shape() != x.shape() {
            return Err(Error::WeightsShape {
                expected: x.shape().to_vec(),
                found: weights.shape().to_vec(),
            });
        }
        let mut positions = Vec::new();
        let mut values = Vec::new();
        let mut kept = Vec::new();
        memory::reserve(&mut positions, x.len())?;
        for (position, (value, weight)) in x.iter().zip(weights.iter().map(T::to_f64)).enumerate() {
            if weight == 0.0 || (self.missing && value.is_nan()) {
                continue;
            }
            if !(weight > 0.0 && weight.is_finite()) {
                let index = x.index_at(position);
                return Err(Error::BadWeight { index, weight });
            }
            positions.push(position);
            values.push(value);
            kept.push(weight);
        }
        let shape = x.shape();
        let strides =
            Vec::from_iter((1..=shape.len()).map(|next| shape[next..].iter().product::<usize>()));
        let index = |row: usize, mode: usize| positions[row] / strides[mode] % shape[mode];
        let entries = SparseTensor::from_fn(shape, &values, Repeats::Refuse, index)?;
        Sparse::with(&entries, Absent::Unknown, |data| {
            data.weighted(&kept, |data| fit(Source::Sparse(data)))
        })
    }
}
