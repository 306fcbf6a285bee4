//! Robust PCA: a low-rank part and sparse outliers.

mod cauchy;
mod clean;
mod entries;
mod reject;

use polyad_tensor_core::{Observer, Real, Stop, Tensor, TensorRef};

use self::cauchy::{Cauchy, Descent, orthogonalized};
use self::entries::{Entries, MEDIAN_TO_DEVIATION, quantile};
use self::reject::Trimmed;
use crate::data::{Mask, with_data};
use crate::error::check_tolerance;
use crate::rank::Gains;
use crate::{Cp, EmptySlice, Error, RankReport, Result};

/// The most sweeps at each rank on the way up, and with a spare component.
const GROWING_SWEEPS: usize = 10;
const SPARE_SWEEPS: usize = 20;
/// A reweighted fit of a component of noise gains up to this multiple of what least squares would.
const NOISE_MARGIN: f64 = 2.0;

/// Splits a matrix or a tensor into a part of low rank, sparse outliers of any size, and dense
/// noise.
///
/// The fit adds one component at a time under the Cauchy loss, on which a gross error has no pull.
/// Then it sets aside the entries that lie clear of the noise, and fits the rest by least squares.
/// With no outliers the result is therefore a plain [`Cp`] fit.
///
/// ```
/// use polyad_decomp::{RobustPca, tensor_core::Tensor};
///
/// let mut x = Tensor::from_fn(&[30, 20], |i| {
///     (1.0 + i[0] as f64).sqrt() * (2.0 + (i[1] as f64).sin())
/// })?;
/// x[[3, 4]] += 1000.0;
/// let fit = RobustPca::params(1).fit(x.view())?;
/// assert!((fit.outliers[[3, 4]] - 1000.0).abs() < 1e-6 && fit.outlier_count == 1);
/// # Ok::<(), polyad_decomp::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct RobustPca {
    rank: usize,
    missing: bool,
    max_steps: usize,
    tolerance: f64,
    seed: u64,
    observer: Observer,
}

/// The parts of a tensor, and how their fit went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RobustPcaFit<T: Real = f64> {
    /// The low-rank part. For a matrix, it is in the form of an SVD.
    pub model: Cp<T>,
    /// The residuals that count as outliers, and 0 elsewhere and at gaps.
    pub outliers: Tensor<T>,
    /// The number of outliers.
    pub outlier_count: usize,
    /// The standard deviation of the noise, estimated from the median magnitude of the residuals
    /// that are not outliers.
    pub noise: f64,
    /// The relative error of the low-rank part on the entries that are neither outliers nor gaps.
    pub error: f64,
    /// The number of sweeps at the full rank that led to the model.
    pub steps: usize,
    /// Why the fit stopped.
    pub stop: Stop,
    /// The slices in which every entry is a gap or an outlier. Each got the mean row of its factor.
    pub empty_slices: Vec<EmptySlice>,
}

/// A robust fit whose rank was chosen.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RobustRankReport<T: Real = f64> {
    /// The fit at the chosen rank, which is what [`RobustPca::fit`] gives at that rank.
    pub fit: RobustPcaFit<T>,
    /// The evidence for each rank, from fits to the entries that are not outliers.
    pub evidence: RankReport,
}

impl RobustPca {
    /// The default parameters for this `rank`, which for a tensor is its CP rank.
    pub fn params(rank: usize) -> Self {
        Self {
            rank,
            missing: false,
            max_steps: 500,
            tolerance: 1e-10,
            seed: 0,
            observer: Observer::default(),
        }
    }

    /// Whether NaN marks a gap, instead of being an error. Default: false.
    pub fn missing(self, missing: bool) -> Self {
        Self { missing, ..self }
    }

    /// The most steps. Default: 500.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// A residual counts as zero if it is within ten times this share of a typical entry. Default:
    /// 1e-10.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The seed of the start. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// An observer that sees the progress, and can cancel the fit.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Splits `x`, which has at least two modes. A step takes about `order·rank²` flops an entry,
    /// and the fit needs memory for five copies of `x` in `f64`.
    ///
    /// # Errors
    /// A rank of 0 or, for a matrix, one that is not below both its sizes, since it would fit the
    /// outliers too; an entry that is not finite; no observed entry.
    pub fn fit<T: Real>(&self, x: TensorRef<'_, T>) -> Result<RobustPcaFit<T>> {
        self.with_loss(x, self.rank, |cauchy| self.split(cauchy, self.rank))
    }

    /// Chooses the rank, up to that of these parameters, and splits `x` at it.
    ///
    /// A first robust fit grows until further components gain nothing. Its outliers then count as
    /// gaps, and the rank is chosen as by [`CpParams::choose_rank`](crate::CpParams::choose_rank).
    ///
    /// ```
    /// use polyad_decomp::{RobustPca, tensor_core::Tensor};
    ///
    /// let wave = |i: &[usize]| (0.3 * i[0] as f64 + 0.7 * i[1] as f64).sin();
    /// let mut x = Tensor::from_fn(&[40, 30], wave)?;
    /// x[[3, 4]] = 1000.0;
    /// let fit = RobustPca::params(10).choose_rank(x.view())?.fit;
    /// assert_eq!((fit.model.rank(), fit.outlier_count), (2, 1));
    /// # Ok::<(), polyad_decomp::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn choose_rank<T: Real>(&self, x: TensorRef<'_, T>) -> Result<RobustRankReport<T>> {
        let max_rank = match *x.shape() {
            [rows, cols] => self.rank.min((rows.min(cols) - 1).max(1)),
            _ => self.rank,
        };
        self.with_loss(x, max_rank, |cauchy| {
            let entries = cauchy.entries;
            let ample = self.descend(cauchy, ample_rank(cauchy, max_rank)?)?;
            let is_kept = reject::kept(cauchy, &entries.expand(&ample.factors)?);
            let params = Cp::params(max_rank)
                .seed(self.seed)
                .observer(self.observer.clone());
            let mut evidence = params.survey(entries.x.view(), &is_kept, entries.floor)?;
            for candidate in &mut evidence.candidates {
                candidate.fit.model = candidate.fit.model.rescaled(entries.unit)?;
            }
            let fit = self.split(cauchy, evidence.rank)?;
            Ok(RobustRankReport { fit, evidence })
        })
    }

    /// Checks `x` for a fit of `rank`, and passes the loss on it to `fit`.
    fn with_loss<T: Real, R>(
        &self,
        x: TensorRef<'_, T>,
        rank: usize,
        fit: impl FnOnce(&Cauchy<'_>) -> Result<R>,
    ) -> Result<R> {
        check_tolerance(self.tolerance)?;
        if matches!(*x.shape(), [rows, cols] if rank >= rows.min(cols)) {
            return Err(Error::Unsupported(
                "at this rank a matrix fits its outliers too; the rank must be well below its rows and columns",
            ));
        }
        let params = Cp::params(rank);
        params.check(x.shape())?;
        params.check_size(x.shape())?;
        let mask = Mask {
            observed: None,
            missing: self.missing,
        };
        // In `f32`, scaling by a fill value near the largest number would flush the data to zero.
        let x = x.to_tensor()?.into_cast::<f64>();
        with_data(x.view(), mask, |data| {
            data.check_observed()?;
            fit(&Cauchy {
                entries: &Entries::new::<T>(data, self.tolerance, self.seed)?,
                observer: &self.observer,
                seed: self.seed,
            })
        })
    }

    fn split<T: Real>(&self, cauchy: &Cauchy<'_>, rank: usize) -> Result<RobustPcaFit<T>> {
        let trimmed = reject::trim(cauchy, self.descend(cauchy, rank)?, self.max_steps)?;
        conclude(cauchy.entries, trimmed)
    }

    /// The best of three descents under the Cauchy loss, unless the data is plainly clean.
    fn descend(&self, cauchy: &Cauchy<'_>, rank: usize) -> Result<Descent> {
        if let Some(clean) = clean::least_squares(cauchy, rank)? {
            return Ok(clean);
        }
        let sweeps = self.max_steps.div_ceil(2);
        let mut grown = cauchy.at(Vec::new())?;
        while grown.rank() < rank {
            if grown.rank() > 0 {
                grown = cauchy.descend(grown, GROWING_SWEEPS, 0.0)?;
            }
            for _ in 0..(grown.rank() / 4).clamp(1, rank - grown.rank()) {
                grown = cauchy.grown(&grown)?;
            }
        }
        let grown = cauchy.descend(grown, sweeps, 0.0)?;
        let best = cauchy.better(grown, cauchy.descend_from_wide(rank, sweeps)?);
        if cauchy.scale(&best.residuals) <= cauchy.entries.floor {
            return Ok(best);
        }
        // A component may have settled on outliers. A spare one then finds what it missed.
        let spare = cauchy.descend(cauchy.grown(&best)?, SPARE_SWEEPS, 0.0)?;
        let swapped = cauchy.descend(cauchy.pruned(spare)?, sweeps, 0.0)?;
        Ok(cauchy.better(best, swapped))
    }
}

/// A rank, at most `max_rank`, beyond which components no longer lower the bulk of the residuals.
fn ample_rank(cauchy: &Cauchy<'_>, max_rank: usize) -> Result<usize> {
    let entries = cauchy.entries;
    let mut gains = Gains::new(
        entries.x.shape(),
        entries.readings as f64,
        max_rank,
        NOISE_MARGIN,
        0.0,
    );
    let mut last = cauchy.at(Vec::new())?;
    let mut error = 1.0;
    while gains.next_rank().is_some() && cauchy.scale(&last.residuals) > entries.floor {
        let next = cauchy.descend(cauchy.grown(&last)?, 2 * SPARE_SWEEPS, 0.0)?;
        let scale = cauchy.scale(&next.residuals);
        let gain = last.bounded_loss(scale) - next.bounded_loss(scale);
        error *= (-gain.clamp(0.0, 1.0) / 2.0).exp();
        gains.push(error);
        last = next;
    }
    Ok(gains.last_real().min(max_rank))
}

/// The parts of the tensor, in its own units and precision.
fn conclude<T: Real>(entries: &Entries<'_>, trimmed: Trimmed) -> Result<RobustPcaFit<T>> {
    let Trimmed { fit, is_kept } = trimmed;
    let mut outliers = fit.model.reconstruct()?;
    let mut outlier_count = 0;
    let mut kept_sizes = Vec::new();
    let mut kept_squares = 0.0;
    let pairs = outliers.as_mut_slice().iter_mut().zip(entries.x.as_slice());
    for (position, (value, entry)) in pairs.enumerate() {
        let residual: f64 = entry - std::mem::take(value);
        if is_kept[position] {
            kept_sizes.push(residual.abs());
            kept_squares += entry * entry;
        } else if entries.is_seen(position) {
            *value = residual * entries.unit;
            outlier_count += 1;
        }
    }
    let misfit: f64 = kept_sizes.iter().map(|size| size * size).sum();
    Ok(RobustPcaFit {
        model: orthogonalized(fit.model)?.rescaled(entries.unit)?.cast()?,
        outliers: outliers.into_cast().into_finite()?,
        outlier_count,
        noise: MEDIAN_TO_DEVIATION * quantile(&mut kept_sizes, 0.5) * entries.unit,
        error: (misfit / f64::max(kept_squares, f64::MIN_POSITIVE)).sqrt(),
        steps: fit.sweeps,
        stop: fit.stop,
        empty_slices: fit.empty_slices,
    })
}
