//! The figures by which a fitted model is judged on its data.

use polyad_tensor_core::{Real, SparseTensor, TensorRef};

use super::SplitHalf;
use crate::data::{Mask, with_data};
use crate::error::check_shape;
use crate::source::{Source, Sparse};
use crate::{Cp, CpParams, Result};

/// Diagnostics of a CP model against the data it was fitted to. Samples lie along mode 0. Their
/// [leverage](Cp::leverage) needs no data, and so is a method of the model.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CpEvidence {
    /// Each component's own sum of squares divided by the tensor's, both on the observed entries
    /// and under their weights. Components overlap, so these shares add up to `1 − error²` only if
    /// the components are orthogonal. It is `None` for counts, and for a tensor of zeros.
    pub explained_variance: Option<Vec<f64>>,
    /// The [core consistency](Cp::core_consistency). With gaps or weights, the core's distance from
    /// the diagonal is that of the weighted residual, divided by the share of the entries that are
    /// observed, so that gaps do not flatter the model. It is also `None` for counts, and if the
    /// core of a sparse tensor would cost far more than a fit.
    pub core_consistency: Option<f64>,
    /// The [factor match](Cp::factor_match), in all modes but the first, of fits to two random
    /// halves of the samples. Both fits have the model's constraints, and are independent of the
    /// model and of each other.
    ///
    /// It is `None` if it was not asked for, if a half would have fewer samples than components or
    /// than 2, if a factor is fixed, and for a matrix without constraints, which has no unique
    /// components.
    pub split_half: Option<f64>,
    /// Each sample's sum of squared residuals over its observed entries, under weights that have a
    /// mean of 1; for counts, its Poisson deviance. It is NaN for a sample without a reading.
    pub residuals: Vec<f64>,
}

impl CpParams {
    /// Computes the diagnostics of a `model` that [`fit`](Self::fit) found for `x`. `halves` sets
    /// the effort of the split-half analysis; the rest takes about two passes over the tensor.
    ///
    /// ```
    /// use polyad_decomp::tensor_core::Random;
    /// use polyad_decomp::{Cp, SplitHalf, unusual_samples};
    ///
    /// let mut random = Random::new(1);
    /// let factors = [30, 8, 7].map(|size| random.normal_matrix::<f64>(size, 2).unwrap());
    /// let mut x = Cp::new(vec![1.0, 1.0], factors.to_vec())?.reconstruct()?;
    /// x.as_mut_slice().iter_mut().for_each(|entry| *entry += 0.05 * random.normal());
    /// x[[12, 3, 4]] += 3.0;
    ///
    /// let params = Cp::params(2);
    /// let model = params.fit(x.view())?.model;
    /// let evidence = params.evidence(&model, x.view(), SplitHalf::Full)?;
    /// assert!(evidence.core_consistency > Some(99.0) && evidence.split_half > Some(0.99));
    /// assert_eq!(unusual_samples(&model.leverage()?, &evidence.residuals)[0].index, 12);
    /// # Ok::<(), polyad_decomp::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`fit`](Self::fit); a shape that differs from the model's.
    pub fn evidence<T: Real>(
        &self,
        model: &Cp<T>,
        x: TensorRef<'_, T>,
        halves: SplitHalf,
    ) -> Result<CpEvidence> {
        let mask = Mask {
            observed: None,
            missing: self.missing,
        };
        with_data(x, mask, |data| {
            self.evidence_on(model, Source::Dense(data), halves)
        })
    }

    /// As [`evidence`](Self::evidence), for the data of [`fit_sparse`](Self::fit_sparse).
    ///
    /// # Errors
    /// As [`evidence`](Self::evidence) and [`fit_sparse`](Self::fit_sparse).
    pub fn evidence_sparse<T: Real>(
        &self,
        model: &Cp<T>,
        x: &SparseTensor<T>,
        halves: SplitHalf,
    ) -> Result<CpEvidence> {
        let absent = self.absent();
        // As in the fit, empty slices cost the halves nothing unless a constraint needs them.
        if matches!(halves, SplitHalf::Skip | SplitHalf::IfCheap) || self.has_shaped_mode() {
            return Sparse::with(x, absent, |data| {
                self.evidence_on(model, Source::Sparse(data), halves)
            });
        }
        let evidence = self.evidence_sparse(model, x, SplitHalf::Skip)?;
        let split_half = Sparse::with_compact(x, absent, |data| {
            self.split_half(model.rank(), Source::Sparse(data), halves)
        })?;
        Ok(CpEvidence {
            split_half,
            ..evidence
        })
    }

    /// As [`evidence`](Self::evidence), for the data of [`fit_weighted`](Self::fit_weighted).
    ///
    /// # Errors
    /// As [`evidence`](Self::evidence) and [`fit_weighted`](Self::fit_weighted).
    pub fn evidence_weighted<T: Real>(
        &self,
        model: &Cp<T>,
        x: TensorRef<'_, T>,
        weights: TensorRef<'_, T>,
        halves: SplitHalf,
    ) -> Result<CpEvidence> {
        self.with_weights(x, weights, |source| self.evidence_on(model, source, halves))
    }

    fn evidence_on<T: Real>(
        &self,
        model: &Cp<T>,
        source: Source<'_, T>,
        halves: SplitHalf,
    ) -> Result<CpEvidence> {
        check_shape(&model.shape(), source.shape(), None)?;
        let params = self.at_rank(model.rank());
        params.check(source.shape())?;
        Ok(CpEvidence {
            explained_variance: model.explained_variance(source)?,
            core_consistency: model.consistency_with(source)?,
            split_half: self.split_half(model.rank(), source, halves)?,
            residuals: model.residuals(source)?,
        })
    }
}
