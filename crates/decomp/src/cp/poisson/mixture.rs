//! A Poisson CP model as a mixture of independent modes, and its EM step.

use polyad_tensor_core::parallel::vectorize;
use polyad_tensor_core::{Matrix, MatrixRef, Random, Real, SparseTensor, vector};

use super::events::Events;
use crate::{Cp, Error, Result};

/// The least weight of a component, which keeps quotients of weights finite.
const LEAST_WEIGHT: f64 = 1e-30;

/// Weights that sum to 1, and factors whose columns do.
pub(super) struct Mixture {
    pub weights: Vec<f64>,
    pub factors: Vec<Matrix>,
}

impl Mixture {
    /// Scales the weights, and each column, to a sum of 1.
    fn normalized(mut weights: Vec<f64>, mut factors: Vec<Matrix>) -> Self {
        let total: f64 = weights.iter().sum();
        for weight in &mut weights {
            *weight = (*weight / total).max(LEAST_WEIGHT);
        }
        factors
            .iter_mut()
            .for_each(|factor| drop(normalize(factor)));
        Self { weights, factors }
    }

    /// The product of the marginals.
    pub(super) fn independent(events: &Events) -> Result<Self> {
        let marginals = events.modes.iter().map(|mode| mode.marginal.clone());
        let factors = marginals.map(|marginal| Matrix::from_vec(marginal.len(), 1, marginal));
        Ok(Self {
            weights: vec![1.0],
            factors: factors.collect::<Result<_, _>>()?,
        })
    }

    /// Columns that are the marginals times exponential noise.
    pub(super) fn random(events: &Events, rank: usize, random: &mut Random) -> Result<Self> {
        let mut factors = Vec::new();
        for mode in &events.modes {
            let draw = |i: usize, _| mode.marginal[i] * (1e-3 - (1.0 - random.uniform()).ln());
            factors.push(Matrix::from_fn(mode.marginal.len(), rank, draw)?);
        }
        Ok(Self::normalized(vec![1.0; rank], factors))
    }

    /// The distribution that is proportional to `model`.
    pub(super) fn of_cp<T: Real>(model: &Cp<T>) -> Result<Self> {
        let mut weights: Vec<f64> = vector::cast(model.weights());
        let mut factors: Vec<Matrix> = model.factors().iter().map(Matrix::cast).collect();
        let is_negative = factors
            .iter()
            .flat_map(Matrix::as_slice)
            .any(|&entry| entry < 0.0);
        for factor in &mut factors {
            let sums = normalize(factor);
            weights
                .iter_mut()
                .zip(sums)
                .for_each(|(weight, sum)| *weight *= sum);
        }
        let total: f64 = weights.iter().sum();
        if is_negative || !total.is_normal() {
            return Err(Error::Unsupported(
                "only a model without negative numbers, and not all zero, gives counts a likelihood",
            ));
        }
        vector::scale(&mut weights, 1.0 / total);
        Ok(Self { weights, factors })
    }

    /// The expected counts of a tensor like `x`, whose `events` these are.
    pub(super) fn to_cp<T: Real>(&self, events: &Events, x: &SparseTensor<T>) -> Result<Cp<T>> {
        let mut factors = Vec::new();
        for (mode, compact) in self.factors.iter().enumerate() {
            let size = x.shape()[mode];
            let used = x.used(mode);
            let others = compact.row(used.len());
            let share = 1.0 / (size - used.len()).max(1) as f64;
            let mut factor = Matrix::from_fn(size, compact.cols(), |_, r| share * others[r])?;
            for (&index, row) in used.iter().zip(compact.iter_rows()) {
                factor.row_mut(index).copy_from_slice(row);
            }
            factors.push(factor);
        }
        let weights = self.weights.iter().map(|weight| weight * events.total);
        let mut model = Cp::from_columns(weights.collect(), factors)?;
        model.forms.fill(crate::cp::Form::Nonnegative);
        Ok(model.canonical())
    }

    /// The factors without the rows that stand for the indices not in use.
    fn rows_in_use(&self) -> Vec<MatrixRef<'_>> {
        let factors = self.factors.iter().map(Matrix::view);
        factors
            .map(|factor| factor.row_range(0..factor.rows() - 1))
            .collect()
    }

    /// The mean log-probability of the events.
    pub(super) fn log_likelihood(&self, events: &Events) -> Result<f64> {
        Ok(log_sum(&events.counts, &self.weights, &self.rows_in_use())? / events.total)
    }

    /// The mixture after a step of EM, and the log-posterior per event of this one, which that of
    /// the new one is not below.
    pub(super) fn step(&self, events: &Events) -> Result<(Self, f64)> {
        let rank = self.weights.len();
        let allotment = events.counts.allot(&self.weights, &self.rows_in_use())?;
        let shortest = allotment.counts.iter().min_by_key(|counts| counts.rows());
        let weights = column_sums(shortest.expect("a model has modes"));
        let mut log_posterior = allotment.log_sum;
        let mut factors = Vec::new();
        for ((counts, mode), old) in allotment
            .counts
            .into_iter()
            .zip(&events.modes)
            .zip(&self.factors)
        {
            let mut counts = counts.into_vec();
            counts.resize(old.rows() * rank, 0.0);
            let mut factor = Matrix::from_vec(old.rows(), rank, counts)?;
            for (i, &share) in mode
                .marginal
                .iter()
                .enumerate()
                .filter(|&(_, &share)| share > 0.0)
            {
                let made_up = mode.prior * share;
                factor
                    .row_mut(i)
                    .iter_mut()
                    .for_each(|count| *count += made_up);
                log_posterior += made_up * sum_of_log_ratios(old.row(i), share);
            }
            factors.push(factor);
        }
        Ok((
            Self::normalized(weights, factors),
            log_posterior / events.total,
        ))
    }

    /// Goes on from `earlier` through this mixture, by `momentum` times that way. A number that has
    /// fallen is divided, and so stays positive.
    pub(super) fn beyond(&self, mut earlier: Self, momentum: f64) -> Self {
        let extend = |old: &mut [f64], new: &[f64]| {
            vectorize(
                #[inline(always)]
                || {
                    for (old, &new) in old.iter_mut().zip(new) {
                        let low = old.min(new).max(f64::MIN_POSITIVE);
                        let change = (momentum * (new - *old).abs() / low).min(1.0);
                        *old = if new > *old {
                            new * (1.0 + change)
                        } else {
                            new / (1.0 + change)
                        };
                    }
                },
            );
        };
        extend(&mut earlier.weights, &self.weights);
        for (old, new) in earlier.factors.iter_mut().zip(&self.factors) {
            extend(old.as_mut_slice(), new.as_slice());
        }
        Self::normalized(earlier.weights, earlier.factors)
    }
}

/// `Σ count · ln(model)` over the entries of `counts`.
pub(super) fn log_sum(
    counts: &SparseTensor,
    weights: &[f64],
    factors: &[MatrixRef<'_>],
) -> Result<f64> {
    let values = counts.cp_values(weights, factors)?;
    let events = counts
        .values()
        .iter()
        .zip(values)
        .filter(|&(&count, _)| count > 0.0);
    Ok(events.map(|(count, value)| count * value.ln()).sum())
}

/// `Σ ln(entry / share)`, with one logarithm for several entries where their product allows it.
fn sum_of_log_ratios(row: &[f64], share: f64) -> f64 {
    let scale = share.recip();
    let part = |entries: &[f64]| match entries.iter().map(|entry| entry * scale).product::<f64>() {
        product if product.is_normal() => product.ln(),
        _ => entries.iter().map(|entry| (entry * scale).ln()).sum(),
    };
    row.chunks(16).map(part).sum()
}

fn column_sums(matrix: &Matrix) -> Vec<f64> {
    let mut sums = vec![0.0; matrix.cols()];
    for row in matrix.iter_rows() {
        sums.iter_mut()
            .zip(row)
            .for_each(|(sum, entry)| *sum += entry);
    }
    sums
}

/// Scales each column to a sum of 1, and returns the sums that they had.
fn normalize(factor: &mut Matrix) -> Vec<f64> {
    let sums = column_sums(factor);
    factor.scale_columns(&Vec::from_iter(sums.iter().map(|sum| sum.recip())));
    sums
}
