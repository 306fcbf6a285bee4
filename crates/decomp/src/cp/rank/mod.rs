//! Choosing the rank of a CP model.

mod halves;
mod hidden;

use polyad_tensor_core::{Real, TensorRef};

use self::hidden::Blind;
use super::solve;
use crate::data::{Mask, with_data};
use crate::rank::{Choice, Gains};
use crate::source::Source;
use crate::{Constraint, Cp, CpFit, CpParams, CpSolver, Error, RankReason, Result};

/// The gain of a component of white noise stays below this multiple of its expectation.
const NOISE_MARGIN: f64 = 1.1;
/// A brief fit with this error is exact.
const EXACT: f64 = 1e-10;
/// Errors on hidden entries within this share of each other are a tie.
const TIE: f64 = 0.02;
/// Ranks are compared by brief fits: from the last rank's model and from a few random starts.
const BRIEF_RESTARTS: usize = 2;
const BRIEF_SWEEPS: usize = 200;
const BRIEF_TOLERANCE: f64 = 1e-5;

/// The evidence for one rank.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RankCandidate<T: Real = f64> {
    /// The fit to all observed entries. It is the full fit at the chosen rank, and a brief one by
    /// plain least squares at the others.
    pub fit: CpFit<T>,
    /// `ln(e²[r − 1] / e²[r])` for the errors `e` of the brief fits: roughly the share of the
    /// squared error at rank `r − 1` that component `r` explains.
    pub gain: f64,
    /// The relative error on held-out entries, of a brief fit that never saw them. The rank at
    /// which this error is least fills gaps best. A random tenth of the entries is held out, up to
    /// 10,000; in a sparse tensor, only stored entries are.
    pub hidden_error: f64,
    /// The fit's [core consistency](crate::CpEvidence::core_consistency).
    pub core_consistency: Option<f64>,
}

/// The evidence for each of several ranks.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RankReport<T: Real = f64> {
    /// The candidates for ranks 1, 2 and so on, in that order.
    pub candidates: Vec<RankCandidate<T>>,
    /// The number of components that the data supports.
    pub rank: usize,
    /// Why this rank was chosen.
    pub reason: RankReason,
}

impl<T: Real> RankReport<T> {
    /// The fit at the chosen rank, which is what [`CpParams::fit`] gives at that rank.
    pub fn fit(&self) -> &CpFit<T> {
        &self.candidates[self.rank - 1].fit
    }
}

impl CpParams {
    /// Chooses the number of components, up to the rank of these parameters, and fits them.
    ///
    /// Components are added one at a time. The chosen rank is the one that fits exactly or leaves
    /// white noise; or else the last whose component gains far more than the next two; or else the
    /// highest at which fits to two halves of the data agree. With gaps or sparse data, the last
    /// resort is instead the rank that predicts held-out entries best.
    ///
    /// ```
    /// use polyad_decomp::tensor_core::{Random, Tensor};
    /// use polyad_decomp::{Cp, RankReason};
    ///
    /// let mut random = Random::new(0);
    /// let wave = |i: &[usize]| {
    ///     (0.7 * i[0] as f64).sin() * (i[1] as f64) + (i[2] as f64).cos() * (i[0] as f64)
    /// };
    /// let x = Tensor::from_fn(&[8, 8, 8], |i| wave(i) + 0.05 * random.normal())?;
    /// let report = Cp::params(6).choose_rank(x.view())?;
    /// assert_eq!((report.rank, report.reason), (2, RankReason::WhiteNoise));
    /// assert!(report.fit().error < 0.02);
    /// # Ok::<(), polyad_decomp::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`fit`](Self::fit); fixed factors or a warm start.
    pub fn choose_rank<T: Real>(&self, x: TensorRef<'_, T>) -> Result<RankReport<T>> {
        self.choose_with(x, None)
    }

    /// As [`choose_rank`](Self::choose_rank), over the entries where `observed`, in row-major
    /// order, is true.
    ///
    /// # Errors
    /// As [`choose_rank`](Self::choose_rank) and [`fit_masked`](Self::fit_masked).
    pub fn choose_rank_masked<T: Real>(
        &self,
        x: TensorRef<'_, T>,
        observed: &[bool],
    ) -> Result<RankReport<T>> {
        self.choose_with(x, Some(observed))
    }

    fn choose_with<T: Real>(
        &self,
        x: TensorRef<'_, T>,
        observed: Option<&[bool]>,
    ) -> Result<RankReport<T>> {
        self.check_choice(x.shape())?;
        let mask = Mask {
            observed,
            missing: self.missing,
        };
        with_data(x, mask, |data| self.choose(Source::Dense(data)))
    }

    pub(super) fn check_choice(&self, shape: &[usize]) -> Result<()> {
        if !self.fixed.is_empty() || self.warm_start.is_some() {
            return Err(Error::Unsupported(
                "fixed factors and warm starts have a rank already",
            ));
        }
        self.at_rank(self.rank.min(1)).check(shape)
    }

    pub(super) fn choose<T: Real>(&self, source: Source<'_, T>) -> Result<RankReport<T>> {
        let orthogonal = (0..source.order()).filter(|&mode| self.has(mode, Constraint::Orthogonal));
        let most = orthogonal.fold(self.rank, |most, mode| most.min(source.shape()[mode]));
        let mut report =
            self.at_rank(most)
                .compare(source, EXACT.max(10.0 * T::EPSILON), source.has_gaps())?;
        let chosen = &mut report.candidates[report.rank - 1];
        chosen.fit = solve::fit(&self.at_rank(report.rank), source)?;
        chosen.core_consistency = chosen.fit.model.consistency_with(source)?;
        Ok(report)
    }

    /// The evidence alone, from brief fits to the entries that are `observed` and no outliers.
    /// An error of `exact` or less is rounding.
    pub(crate) fn survey(
        &self,
        x: TensorRef<'_>,
        observed: &[bool],
        exact: f64,
    ) -> Result<RankReport> {
        let mask = Mask {
            observed: Some(observed),
            missing: false,
        };
        with_data(x, mask, |data| {
            self.compare(Source::Dense(data), exact, false)
        })
    }

    /// Where no rank is clear, a fit that `fills_gaps` takes the rank that predicts best.
    fn compare<T: Real>(
        &self,
        source: Source<'_, T>,
        exact: f64,
        fills_gaps: bool,
    ) -> Result<RankReport<T>> {
        let mut gains = Gains::new(
            source.shape(),
            source.readings(),
            self.rank,
            NOISE_MARGIN,
            exact,
        );
        let mut blind = Blind::new(source, self.seed)?;
        let mut candidates: Vec<RankCandidate<T>> = Vec::new();
        while let Some(rank) = gains.next_rank() {
            self.observer.report("ranks", rank, self.rank, None)?;
            let last = candidates.last().map(|candidate| &candidate.fit.model);
            let params = self.brief(rank, last);
            let (fit, hidden_error) = rayon::join(
                || solve::fit(&params, source),
                || blind.error_at(self, rank),
            );
            let fit = fit?;
            candidates.push(RankCandidate {
                gain: gains.push(fit.error),
                hidden_error: hidden_error?,
                core_consistency: fit.model.consistency_with(source)?,
                fit,
            });
        }
        let Choice { rank, reason } = match gains.choice() {
            Some(choice) => choice,
            // The halves of sparse counts are too noisy to agree, even on real components.
            None if fills_gaps || matches!(source, Source::Sparse(_)) => Choice {
                rank: best_predictor(&candidates[..candidates.len().min(self.rank)]),
                reason: RankReason::HiddenEntries,
            },
            None => gains.within_limit(Choice {
                rank: halves::agreeing_rank(self, source, &candidates)?,
                reason: RankReason::HalvesAgree,
            }),
        };
        candidates.truncate(self.rank);
        Ok(RankReport {
            candidates,
            rank,
            reason,
        })
    }

    pub(super) fn at_rank(&self, rank: usize) -> Self {
        Self {
            rank,
            ..self.clone()
        }
    }

    /// The parameters of a brief fit by least squares, which starts from `last` among others.
    pub(crate) fn brief<T: Real>(&self, rank: usize, last: Option<&Cp<T>>) -> Self {
        let params = Self {
            rank,
            solver: CpSolver::Auto,
            is_brief: true,
            restarts: Some(BRIEF_RESTARTS),
            max_sweeps: BRIEF_SWEEPS,
            tolerance: BRIEF_TOLERANCE,
            ..self.relaxed()
        };
        match last {
            Some(model) => params.warm_start(model),
            None => params,
        }
    }
}

/// The lowest rank whose error on hidden entries ties with the least.
fn best_predictor<T: Real>(candidates: &[RankCandidate<T>]) -> usize {
    let errors = || candidates.iter().map(|candidate| candidate.hidden_error);
    let good = (1.0 + TIE) * errors().fold(f64::INFINITY, f64::min);
    1 + errors().position(|error| error <= good).unwrap_or(0)
}
