//! A CP fit under the Cauchy loss `ln(1 + (e / 2.385·s)²)`, by reweighted least squares.
//!
//! The scale `s` follows the median residual, so the loss sharpens only as the model improves, and
//! a weak component is never taken for outliers. Huber's loss would be convex, but it is biased
//! when all outliers point one way.

use polyad_tensor_core::parallel::{for_rows, grain};
use polyad_tensor_core::{Matrix, Observer, Random, Stop, Tensor, linalg, vector};

use super::entries::{Entries, quantile};
use crate::cp::{mttkrp, weighted_sweep};
use crate::{Cp, Result};

/// With this width, the fit is 95% as efficient as least squares on Gaussian noise.
const WIDTH: f64 = 2.385;
/// A new component is fitted to the residuals clipped at this many deviations, by this many steps
/// of the power method.
const CLIP: f64 = 2.5;
const POWER_STEPS: usize = 10;
/// A descent ends once a sweep moves the model by less than this share of the residuals' scale.
const SETTLED: f64 = 0.01;
/// A scale that starts wide narrows by this factor a sweep.
const NARROWING: f64 = 0.6;
/// The wide start clips this share of the entries.
const CLIPPED_SHARE: f64 = 0.05;
/// A fit is clearly better if it gains this many variances for each parameter of a component.
const CLEAR_GAIN: f64 = 6.0;
/// The deviation of a Gaussian over the lower quartile of its magnitudes.
const QUARTILE_TO_DEVIATION: f64 = 3.138;

/// A model on the way down.
#[derive(Clone)]
pub(super) struct Descent {
    /// None at rank 0.
    pub factors: Vec<Matrix>,
    /// The magnitudes of the sampled residuals.
    pub residuals: Vec<f64>,
    pub sweeps: usize,
    pub stop: Stop,
}

pub(super) struct Cauchy<'a> {
    pub entries: &'a Entries<'a>,
    pub observer: &'a Observer,
    pub seed: u64,
}

impl Descent {
    pub(super) fn rank(&self) -> usize {
        self.factors.first().map_or(0, Matrix::cols)
    }

    /// The mean squared residual in units of `scale`, where none counts as more than three.
    pub(super) fn bounded_loss(&self, scale: f64) -> f64 {
        let terms = self
            .residuals
            .iter()
            .map(|size| (size / scale).min(3.0).powi(2));
        terms.sum::<f64>() / self.residuals.len() as f64
    }
}

impl Cauchy<'_> {
    /// The point `factors`, with no sweeps behind it.
    pub(super) fn at(&self, factors: Vec<Matrix>) -> Result<Descent> {
        Ok(Descent {
            residuals: self.entries.residuals(&self.entries.expand(&factors)?),
            factors,
            sweeps: 0,
            stop: Stop::Direct,
        })
    }

    /// The deviation of the noise, from the median of `residuals`. Where half the entries are
    /// outliers the median is one of them, so twice the lower quartile's estimate bounds it.
    pub(super) fn scale(&self, residuals: &[f64]) -> f64 {
        let by_quartile = QUARTILE_TO_DEVIATION * quantile(&mut residuals.to_vec(), 0.25);
        let bound = (2.0 * by_quartile).max(self.entries.floor);
        self.entries.deviation(residuals).min(bound)
    }

    /// `first`, unless `second` leaves clearly less on the scale of the sharper. A component can
    /// always gain a little, by fitting as many outliers as it has parameters.
    pub(super) fn better(&self, first: Descent, second: Descent) -> Descent {
        let scale = self
            .scale(&first.residuals)
            .min(self.scale(&second.residuals));
        let x = &self.entries.x;
        let rows: usize = x.shape().iter().sum();
        let margin = (CLEAR_GAIN * rows as f64 / x.len() as f64).min(1.0);
        if second.bounded_loss(scale) + margin < first.bounded_loss(scale) {
            second
        } else {
            first
        }
    }

    /// Sweeps until the model settles or `sweeps` more are done. The scale starts at `widest` if
    /// that is above the noise.
    pub(super) fn descend(
        &self,
        start: Descent,
        sweeps: usize,
        mut widest: f64,
    ) -> Result<Descent> {
        let entries = self.entries;
        let mut descent = start;
        let mut weighted = Tensor::zeros(entries.x.shape())?;
        let mut model = entries.expand(&descent.factors)?;
        descent.stop = Stop::Limit;
        for sweep in 0..sweeps {
            let noise = self.scale(&descent.residuals);
            self.observer
                .report("robust PCA", sweep, sweeps, Some(noise * entries.unit))?;
            let before = entries.sampled(&model);
            let weights = self.weigh(model, noise.max(widest), &mut weighted);
            weighted_sweep(weights.view(), weighted.view(), &mut descent.factors)?;
            drop(weights);
            model = entries.expand(&descent.factors)?;
            descent.residuals = entries.residuals(&model);
            descent.sweeps += 1;

            let mut moves = entries.sampled(&model);
            vector::add_scaled(&mut moves, -1.0, &before);
            let moved = vector::norm(&moves) / (moves.len() as f64).sqrt();
            if widest <= noise && moved < SETTLED * noise {
                descent.stop = Stop::Converged;
                break;
            }
            widest *= NARROWING;
        }
        Ok(descent)
    }

    /// The weight of each entry, in the place of `model`. `weighted` gets the entries times them.
    fn weigh(&self, mut model: Tensor, scale: f64, weighted: &mut Tensor) -> Tensor {
        let x = self.entries.x.as_slice();
        let sharpness = (WIDTH * scale).recip();
        for_rows(model.as_mut_slice(), 1, grain(8), |range, run| {
            for (value, entry) in run.iter_mut().zip(&x[range.clone()]) {
                *value = 1.0 / (1.0 + ((entry - *value) * sharpness).powi(2));
            }
            if let Some(observed) = self.entries.observed {
                for (weight, &is_seen) in run.iter_mut().zip(&observed[range]) {
                    *weight *= f64::from(is_seen);
                }
            }
        });
        for_rows(weighted.as_mut_slice(), 1, grain(4), |range, run| {
            let pairs = x[range.clone()].iter().zip(&model.as_slice()[range]);
            for (product, (entry, weight)) in run.iter_mut().zip(pairs) {
                *product = entry * weight;
            }
        });
        model
    }

    /// The model with one component more: the best of rank one for the clipped residuals.
    pub(super) fn grown(&self, descent: &Descent) -> Result<Descent> {
        self.observer.report("robust PCA", 0, 1, None)?;
        let bound = CLIP * self.entries.deviation(&descent.residuals);
        let mut residual = self.entries.expand(&descent.factors)?;
        let pairs = residual
            .as_mut_slice()
            .iter_mut()
            .zip(self.entries.x.as_slice());
        for (position, (value, entry)) in pairs.enumerate() {
            *value =
                (entry - *value).clamp(-bound, bound) * f64::from(self.entries.is_seen(position));
        }
        let rank = descent.rank();
        let mut random = Random::stream(self.seed, rank as u64);
        let columns = residual
            .shape()
            .iter()
            .map(|&size| random.normal_matrix(size, 1));
        let mut columns = columns.collect::<Result<Vec<Matrix>, _>>()?;
        let mut weight = 0.0;
        for mode in (0..columns.len()).cycle().take(POWER_STEPS * columns.len()) {
            columns[mode] = mttkrp(residual.view(), &mut columns, mode)?;
            weight = vector::normalize(columns[mode].as_mut_slice());
        }
        vector::scale(columns[0].as_mut_slice(), weight);
        let widened = columns.iter().enumerate().map(|(mode, column)| {
            Matrix::from_fn(column.rows(), rank + 1, |i, r| {
                if r < rank {
                    descent.factors[mode][[i, r]]
                } else {
                    column[[i, 0]]
                }
            })
        });
        self.at(widened.collect::<Result<_, _>>()?)
    }

    /// The model without its lightest component.
    pub(super) fn pruned(&self, descent: Descent) -> Result<Descent> {
        let rank = descent.rank();
        let model = orthogonalized(Cp::from_columns(vec![1.0; rank], descent.factors)?)?;
        let factors = weighted_factors(&model);
        let leading = factors
            .iter()
            .map(|factor| factor.view().columns(0..rank - 1).to_matrix());
        self.at(leading.collect())
    }

    /// The descent from the least-squares fit to the clipped entries, under a loss that starts
    /// wide. It finds components that live on a minority of the entries, as peaks in spectra do.
    pub(super) fn descend_from_wide(&self, rank: usize, sweeps: usize) -> Result<Descent> {
        let mut sizes = self.entries.sampled(&self.entries.x);
        sizes.iter_mut().for_each(|size| *size = size.abs());
        let bound = quantile(&mut sizes, 1.0 - CLIPPED_SHARE).max(1.0);
        let mut clipped = self.entries.x.clone();
        for entry in clipped.as_mut_slice() {
            *entry = entry.clamp(-bound, bound);
        }
        let params = Cp::params(rank)
            .seed(self.seed)
            .observer(self.observer.clone());
        let params = params
            .brief::<f64>(rank, None)
            .max_sweeps(50)
            .tolerance(1e-3);
        let fit = match self.entries.observed {
            Some(observed) => params.fit_masked(clipped.view(), observed)?,
            None => params.fit(clipped.view())?,
        };
        drop(clipped);
        self.descend(self.at(weighted_factors(&fit.model))?, sweeps, bound)
    }
}

/// The factors of `model`, with its weights in the first.
pub(super) fn weighted_factors(model: &Cp) -> Vec<Matrix> {
    let mut factors = model.factors().to_vec();
    factors[0].scale_columns(model.weights());
    factors
}

/// The canonical form of `model`, which for a matrix is its SVD.
pub(super) fn orthogonalized(model: Cp) -> Result<Cp> {
    let [left, right] = model.factors() else {
        return Ok(model.canonical());
    };
    let mut left = linalg::qr(left.view())?;
    let right = linalg::qr(right.view())?;
    left.r.scale_columns(model.weights());
    let svd = linalg::svd(left.r.view().matmul(right.r.t())?.view())?;
    let factors = vec![
        left.q.view().matmul(svd.u.view())?,
        right.q.view().matmul(svd.v.view())?,
    ];
    Ok(Cp::new(svd.values, factors)?.canonical())
}
