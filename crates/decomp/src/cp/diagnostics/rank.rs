use polyad_tensor_core::{Random, Real, Tensor, TensorRef};

use crate::data::empty_slice;
use crate::{CpFit, CpParams, CpSolver, Error, Result};

/// The share of the observed entries that is hidden.
const HIDDEN: f64 = 0.1;
/// Errors on hidden entries within this share of each other are a tie, which the lower rank wins.
const TIE: f64 = 0.02;
/// The search ends after this many ranks in a row that bring nothing.
const PATIENCE: usize = 2;

/// The evidence for one rank.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RankCandidate<T: Real = f64> {
    /// The fit to all observed entries, with its error and the agreement between its starts.
    pub fit: CpFit<T>,
    /// The relative error on a random tenth of the entries, of a fit that never saw them.
    pub hidden_error: f64,
    /// The fit's [core consistency](crate::Cp::core_consistency), with any gaps filled from the
    /// model.
    pub core_consistency: Option<f64>,
}

/// The evidence for each of several ranks.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RankReport<T: Real = f64> {
    /// Ranks 1, 2 and so on.
    pub candidates: Vec<RankCandidate<T>>,
    /// The lowest rank whose error on hidden entries is within 2% of the least. It is the rank that
    /// predicts best; to interpret components, weigh the other evidence too.
    pub rank: usize,
}

impl CpParams {
    /// Fits every rank from 1 up to that of these parameters, and reports the evidence for each.
    /// It stops early once two ranks in a row predict hidden entries no better.
    ///
    /// ```
    /// use polyad_decomp::{
    ///     Cp,
    ///     tensor_core::{Random, Tensor},
    /// };
    ///
    /// let mut random = Random::new(0);
    /// let wave = |i: &[usize]| {
    ///     (0.7 * i[0] as f64).sin() * (i[1] as f64) + (i[2] as f64).cos() * (i[0] as f64)
    /// };
    /// let x = Tensor::from_fn(&[8, 8, 8], |i| wave(i) + 0.05 * random.normal())?;
    /// assert_eq!(Cp::params(6).choose_rank(x.view())?.rank, 2);
    /// # Ok::<(), polyad_decomp::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`fit`](Self::fit); fixed factors or a warm start; a tensor too small to hide entries of.
    pub fn choose_rank<T: Real>(&self, x: TensorRef<'_, T>) -> Result<RankReport<T>> {
        if !self.fixed.is_empty() || self.warm_start.is_some() {
            return Err(Error::Unsupported(
                "fixed factors and warm starts have a rank already",
            ));
        }
        let observed: Vec<bool> = x.iter().map(|value| !value.is_nan()).collect();
        let mut shown = None;
        let mut report = RankReport {
            candidates: Vec::new(),
            rank: self.rank.min(1),
        };
        for rank in report.rank..=self.rank {
            let params = Self {
                rank,
                ..self.clone()
            };
            let fit = params.fit(x)?;
            let shown: &Vec<bool> = match &mut shown {
                Some(shown) => shown,
                empty => empty.insert(hide(x.shape(), &observed, self.seed)?),
            };
            // Hidden entries are gaps, which Levenberg-Marquardt cannot take.
            let params = if self.solver == CpSolver::LevenbergMarquardt {
                params.solver(CpSolver::Auto)
            } else {
                params
            };
            let blind = params
                .tolerance(self.tolerance.max(1e-6))
                .fit_masked(x, shown)?
                .model
                .reconstruct()?;
            let is_hidden = |position: usize| observed[position] && !shown[position];
            let hidden_error = relative_error(x, &blind, is_hidden)?;

            let mut filled = fit.model.reconstruct()?;
            filled
                .as_mut_slice()
                .iter_mut()
                .zip(x.iter())
                .filter(|(_, value)| !value.is_nan())
                .for_each(|(entry, value)| *entry = value);
            report.candidates.push(RankCandidate {
                core_consistency: fit.model.core_consistency(filled.view())?,
                fit,
                hidden_error,
            });

            let errors = || {
                report
                    .candidates
                    .iter()
                    .map(|candidate| candidate.hidden_error)
            };
            let good = (1.0 + TIE) * errors().fold(f64::INFINITY, f64::min) + T::EPSILON.sqrt();
            report.rank = 1 + errors().position(|error| error <= good).unwrap_or(0);
            if rank >= report.rank + PATIENCE {
                break;
            }
        }
        Ok(report)
    }
}

/// A mask without a random share of the observed entries, in which every slice keeps some.
fn hide(shape: &[usize], observed: &[bool], seed: u64) -> Result<Vec<bool>> {
    let mut random = Random::stream(seed, u64::MAX);
    for attempt in 0..40 {
        let share = HIDDEN * 0.8f64.powi(attempt / 2);
        let shown: Vec<bool> = observed
            .iter()
            .map(|&observed| random.uniform() >= share && observed)
            .collect();
        if shown != observed && empty_slice(shape, &shown, 0..shape.len()).is_none() {
            return Ok(shown);
        }
    }
    Err(Error::Unsupported(
        "too few entries are observed to hide some and choose a rank; give the rank",
    ))
}

/// `‖x − model‖/‖x‖` over the positions that are `counted`.
fn relative_error<T: Real>(
    x: TensorRef<'_, T>,
    model: &Tensor<T>,
    counted: impl Fn(usize) -> bool,
) -> Result<f64> {
    let pairs = x
        .iter()
        .zip(model.as_slice())
        .enumerate()
        .filter(|(position, _)| counted(*position));
    let (actual, predicted): (Vec<T>, Vec<T>) = pairs
        .map(|(_, (actual, &predicted))| (actual, predicted))
        .unzip();
    let (actual, predicted) = (
        TensorRef::new(&[actual.len()], &actual)?,
        TensorRef::new(&[predicted.len()], &predicted)?,
    );
    Ok(polyad_tensor_core::distance(actual, predicted)? / actual.norm().max(f64::MIN_POSITIVE))
}
