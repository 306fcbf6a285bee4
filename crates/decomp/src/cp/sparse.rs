//! CP of a sparse tensor, whose absent entries are zeros or unknown.

use polyad_tensor_core::{Matrix, Real, SparseTensor, vector};

use super::solve;
use crate::empty::{give_mean_row, indices, unused_slices};
use crate::error::check_shape;
use crate::source::{Absent, Source, Sparse, spread_rows, take_rows};
use crate::{Cp, CpFit, CpParams, RankReport, Result};

impl CpParams {
    /// Decomposes a sparse tensor, and forms nothing dense.
    ///
    /// Absent entries are zeros, and an empty slice gets a row of zeros. A sweep then takes
    /// `order²·rank` flops for each stored entry.
    ///
    /// With [`missing`](Self::missing), absent entries are unknown instead, as with ratings. The
    /// result is then the same as from [`fit_masked`](Self::fit_masked), at `order²·rank²` flops
    /// for each stored entry.
    ///
    /// ```
    /// use polyad_decomp::Cp;
    /// use polyad_decomp::tensor_core::{Repeats, SparseTensor};
    ///
    /// // Eight of the nine entries of a multiplication table, and the place of the ninth.
    /// let places = [0, 0, 0, 1, 0, 2, 1, 0, 1, 1, 1, 2, 2, 0, 2, 1];
    /// let values = [1.0, 2.0, 3.0, 2.0, 4.0, 6.0, 3.0, 6.0];
    /// let known = SparseTensor::new(&[3, 3], &places, &values, Repeats::Refuse)?;
    /// let asked = SparseTensor::new(&[3, 3], &[2, 2], &[0.0], Repeats::Refuse)?;
    ///
    /// let fit = Cp::params(1).missing(true).fit_sparse(&known)?;
    /// let value: f64 = fit.model.values_at(&asked)?[0];
    /// assert!((value - 9.0).abs() < 1e-3);
    /// # Ok::<(), polyad_decomp::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`fit`](Self::fit); with `missing`, a tensor without entries.
    pub fn fit_sparse<T: Real>(&self, x: &SparseTensor<T>) -> Result<CpFit<T>> {
        self.check(x.shape())?;
        let absent = self.absent();
        // A fixed factor puts weight on empty slices too, and a constraint may.
        if !self.fixed.is_empty() || self.has_shaped_mode() {
            return Sparse::with(x, absent, |data| solve::fit(self, Source::Sparse(data)));
        }
        let mut params = self.clone();
        if let Some(model) = &mut params.warm_start {
            for (mode, factor) in model.factors.iter_mut().enumerate() {
                *factor = take_rows(factor, x.used(mode))?;
            }
        }
        let mut fit =
            Sparse::with_compact(x, absent, |data| solve::fit(&params, Source::Sparse(data)))?;
        spread(&mut fit, x, absent)?;
        Ok(fit)
    }

    /// As [`choose_rank`](Self::choose_rank), for the data of [`fit_sparse`](Self::fit_sparse).
    ///
    /// # Errors
    /// As [`choose_rank`](Self::choose_rank) and [`fit_sparse`](Self::fit_sparse).
    pub fn choose_rank_sparse<T: Real>(&self, x: &SparseTensor<T>) -> Result<RankReport<T>> {
        self.check_choice(x.shape())?;
        let absent = self.absent();
        if self.has_shaped_mode() {
            return Sparse::with(x, absent, |data| self.choose(Source::Sparse(data)));
        }
        let mut report = Sparse::with_compact(x, absent, |data| self.choose(Source::Sparse(data)))?;
        for candidate in &mut report.candidates {
            spread(&mut candidate.fit, x, absent)?;
        }
        Ok(report)
    }

    pub(super) fn absent(&self) -> Absent {
        if self.missing {
            Absent::Unknown
        } else {
            Absent::Zero
        }
    }
}

/// Gives a `fit` to `x` without its empty slices a row for each of those.
fn spread<T: Real>(fit: &mut CpFit<T>, x: &SparseTensor<T>, absent: Absent) -> Result<()> {
    let model = &mut fit.model;
    if model.shape() == x.shape() {
        return Ok(());
    }
    for (mode, factor) in model.factors.iter_mut().enumerate() {
        *factor = spread_rows(factor, x.used(mode), x.shape()[mode])?;
    }
    if absent == Absent::Zero {
        return Ok(());
    }
    fit.empty_slices = unused_slices(x);
    let mut factors = Vec::from_iter(model.factors.iter().map(Matrix::cast::<f64>));
    for (mode, factor) in factors.iter_mut().enumerate() {
        let empty = indices(&fit.empty_slices, mode);
        give_mean_row(factor.as_mut_slice(), model.rank(), &empty);
    }
    let filled = Cp {
        forms: model.forms.clone(),
        ..Cp::from_columns(vector::cast(&model.weights), factors)?
    };
    *model = filled.canonical();
    fit.divergence = model.divergence();
    Ok(())
}

impl<T: Real> Cp<T> {
    /// The model's values at the stored entries of `x`, in the order that `x` stores them.
    ///
    /// # Errors
    /// A shape that differs from the model's.
    pub fn values_at(&self, x: &SparseTensor<T>) -> Result<Vec<T>> {
        check_shape(&self.shape(), x.shape(), None)?;
        let factors = Vec::from_iter(self.factors.iter().map(Matrix::view));
        Ok(x.cp_values(&self.weights, &factors)?)
    }

    /// `‖X − X̂‖/‖X‖`, where absent entries are zeros. It is infinite if only `X` is zero.
    ///
    /// # Errors
    /// A shape that differs from the model's.
    pub fn error_sparse(&self, x: &SparseTensor<T>) -> Result<f64> {
        self.error_against(x, Absent::Zero)
    }

    /// `‖X − X̂‖/‖X‖` over the stored entries. It is infinite if only `X` is zero there.
    ///
    /// # Errors
    /// A shape that differs from the model's.
    pub fn error_at(&self, x: &SparseTensor<T>) -> Result<f64> {
        self.error_against(x, Absent::Unknown)
    }

    fn error_against(&self, x: &SparseTensor<T>, absent: Absent) -> Result<f64> {
        check_shape(&self.shape(), x.shape(), None)?;
        Sparse::with(x, absent, |data| {
            let mut factors = Vec::from_iter(self.factors.iter().map(Matrix::cast::<f64>));
            let weights = self.weights.iter();
            factors[0].scale_columns(&Vec::from_iter(weights.map(|w| w.to_f64() / data.scale)));
            let distance = solve::squares(data, &factors)?.sqrt();
            Ok(if distance > 0.0 {
                distance / data.norm
            } else {
                0.0
            })
        })
    }

    /// As [`transform`](Self::transform), for new slices whose absent entries are zeros.
    ///
    /// # Errors
    /// A size that differs from the model's in another mode.
    pub fn transform_sparse(&self, x: &SparseTensor<T>, mode: usize) -> Result<Matrix<T>> {
        self.scores_of(x, Absent::Zero, mode)
    }

    /// As [`transform_masked`](Self::transform_masked), for new slices of which only the stored
    /// entries are known.
    ///
    /// # Errors
    /// A size that differs from the model's in another mode.
    pub fn transform_readings(&self, x: &SparseTensor<T>, mode: usize) -> Result<Matrix<T>> {
        self.scores_of(x, Absent::Unknown, mode)
    }

    fn scores_of(&self, x: &SparseTensor<T>, absent: Absent, mode: usize) -> Result<Matrix<T>> {
        check_shape(&self.shape(), x.shape(), Some(mode))?;
        Sparse::with(x, absent, |data| {
            // Slices of zeros have no scale, so any will do.
            let norm = if data.norm > 0.0 { data.norm } else { 1.0 };
            solve::scores(self, Source::Sparse(Sparse { norm, ..data }), mode)
        })
    }
}
