//! Cross-validation of every rank, ridge, kind of subspace and kernel width.

mod copies;
mod fold;
mod folds;
mod grid;
mod order;
mod scaling;
mod split;
mod splits;
mod survey;

use polyad_tensor_core::{Real, Tensor};
use rayon::prelude::*;

pub(crate) use copies::{Copies, count_distinct};
pub(crate) use fold::Fold;
pub(crate) use folds::DEFAULT_FOLDS;
pub use folds::Folds;
pub(crate) use grid::explore;
pub(crate) use scaling::Scales;
pub use split::Split;
pub(crate) use splits::Splits;
pub(crate) use survey::Survey;

use crate::inner_products::SampleGram;
use crate::params::{Choice, Settings};
use crate::reduction::Summable;
use crate::route::Route;
use crate::sums::Sums;
use crate::training::Training;
use crate::{Kernel, Result, Subspaces};

/// Mean squared errors closer than this share of the baseline's are rounding apart.
const TIE: f64 = 1e-13;

/// The validation errors of every rank at one setting of the other parameters.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Trial {
    /// The kernel, with its width.
    pub kernel: Kernel,
    /// The ridge.
    pub ridge: f64,
    /// Where HOLRR's subspaces came from. The other estimators have none, and ignore this.
    pub subspaces: Subspaces,
    /// The mean squared error over all held-out entries. Entry `[R₀ − 1, R₁ − 1, ..]` belongs to
    /// the ranks `(R₀, R₁, ..)`, so this has order 0 for ridge regression and 1 for RRR. With gaps,
    /// each trial measures its last entry only, and the others are NaN.
    pub errors: Tensor,
}

/// What cross-validation measured, and what it chose.
///
/// ```
/// use polyad_regression::{
///     Holrr,
///     tensor_core::{Random, Tensor},
/// };
///
/// let mut random = Random::new(0);
/// let x: Tensor = random.normal_tensor(&[80, 6])?;
/// let y = Tensor::from_fn(&[80, 5, 4], |i| {
///     x[[i[0], 0]] * (i[1] * i[2]) as f64 + random.normal()
/// })?;
///
/// let fit = Holrr::params().fit(x.view(), y.view())?;
/// let search = fit.search.unwrap();
/// assert!(search.rmse() < 0.3 * search.baseline_rmse());
/// // The planted ranks (1, 1, 1) beat the full ones.
/// assert!(search.best().errors[[0, 0, 0]] < search.best().errors[[5, 4, 3]]);
/// # Ok::<(), polyad_regression::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Search {
    trials: Vec<Trial>,
    best: usize,
    /// In the errors of the best trial.
    position: usize,
    baseline: f64,
}

impl Search {
    /// Picks the least error. Among ties it picks the lowest ranks and then the least ridge, so
    /// that rounding does not decide. If `ranks_given`, only each trial's last entry counts.
    pub(crate) fn new(trials: Vec<Trial>, baseline: f64, ranks_given: bool) -> Self {
        let entries = || {
            trials.iter().enumerate().flat_map(|(t, trial)| {
                let entries = trial.errors.as_slice().iter().enumerate();
                entries
                    .skip(if ranks_given {
                        trial.errors.len() - 1
                    } else {
                        0
                    })
                    .map(move |(position, &error)| (t, position, error))
            })
        };
        let least = entries()
            .map(|(.., error)| error)
            .fold(f64::INFINITY, f64::min);
        let size = |t: usize, position| {
            trials[t]
                .errors
                .view()
                .index_at(position)
                .iter()
                .sum::<usize>()
        };
        let tied = entries().filter(|&(.., error)| error <= least + TIE * baseline);
        let (best, position, _) = tied
            .min_by(
                |&(trial, position, error), &(rival, its_position, its_error)| {
                    size(trial, position)
                        .cmp(&size(rival, its_position))
                        .then(trials[trial].ridge.total_cmp(&trials[rival].ridge))
                        .then(error.total_cmp(&its_error))
                },
            )
            .unwrap_or_default();
        Self {
            trials,
            best,
            position,
            baseline,
        }
    }

    /// Every setting that was tried.
    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    /// The trial that was chosen.
    pub fn best(&self) -> &Trial {
        &self.trials[self.best]
    }

    /// The ranks that were chosen: none for ridge regression, one for RRR.
    pub fn ranks(&self) -> Vec<usize> {
        self.best()
            .errors
            .view()
            .index_at(self.position)
            .iter()
            .map(|index| index + 1)
            .collect()
    }

    /// The held-out RMSE of the chosen setting and ranks. Being the least of many, it is a little
    /// optimistic.
    pub fn rmse(&self) -> f64 {
        self.best().errors.as_slice()[self.position].sqrt()
    }

    /// The held-out RMSE of always predicting the training mean, or zero without an intercept.
    pub fn baseline_rmse(&self) -> f64 {
        self.baseline.sqrt()
    }

    /// Given ranks stay as they are, though the folds may have had to lower them.
    pub(crate) fn choice(&self, settings: &Settings) -> Choice {
        let Trial {
            kernel,
            ridge,
            subspaces,
            ..
        } = *self.best();
        Choice {
            ranks: settings.ranks.clone().unwrap_or(self.ranks()),
            ridge,
            subspaces,
            kernel,
        }
    }
}

/// Searches on samples without gaps.
pub(crate) fn of_samples<T: Real>(
    settings: &Settings,
    training: &Training<'_, T>,
    splits: &Splits,
) -> Result<Search> {
    explore(
        settings,
        width_unit(settings, training)?,
        |kernel| match Route::new(settings, kernel, training)? {
            Route::Sums(summable) => {
                let grams = settings.needed_grams(training.response_shape());
                let sums = |rows: &[usize]| summable.sums(&training.subset(rows), &grams);
                if let Some(irregular) = &splits.irregular {
                    let fold = |Split { train, test }: &Split| {
                        Fold::of_sums(settings, &summable, sums(train)?, &sums(test)?)
                    };
                    return irregular.par_iter().map(fold).collect();
                }
                let parts = splits
                    .parts
                    .iter()
                    .map(|rows| sums(rows))
                    .collect::<Result<Vec<_>>>()?;
                of_parts(
                    settings,
                    &summable,
                    &parts.iter().collect::<Vec<_>>(),
                    splits.folds.is_forward(),
                )
            }
            Route::FewSamples => {
                let shared = SampleGram::shared(settings, training)?;
                let fold = |split| Fold::of_few_samples(settings, training, shared, &split);
                Vec::from_iter(splits.iter())
                    .into_par_iter()
                    .map(fold)
                    .collect()
            }
            Route::Kernel(_) => {
                let fold = |Split { train, test }| {
                    Fold::of_samples(
                        settings,
                        kernel,
                        &training.subset(&train),
                        &training.subset(&test),
                    )
                };
                splits
                    .iter()
                    .collect::<Vec<_>>()
                    .into_par_iter()
                    .map(fold)
                    .collect()
            }
        },
    )
}

/// The folds in which each of `parts` is predicted from the others, or if `forward` from those
/// before it.
pub(crate) fn of_parts(
    settings: &Settings,
    summable: &Summable,
    parts: &[&Sums],
    forward: bool,
) -> Result<Vec<Fold>> {
    let fold = |held_out: usize| {
        let others = parts
            .iter()
            .enumerate()
            .filter(|&(i, _)| i < held_out || (i > held_out && !forward));
        Fold::of_sums(
            settings,
            summable,
            Sums::total(others.map(|(_, &part)| part))?,
            parts[held_out],
        )
    };
    (usize::from(forward)..parts.len())
        .into_par_iter()
        .map(fold)
        .collect()
}

/// One over the total variance of the inputs: the scale of a useful RBF `gamma`.
pub(crate) fn width_unit<T: Real>(settings: &Settings, training: &Training<'_, T>) -> Result<f64> {
    if settings.kernel != (Kernel::Rbf { gamma: None }) {
        return Ok(1.0);
    }
    let spread = |&variance: &f64| {
        if settings.standardize {
            f64::from(variance > 0.0)
        } else {
            variance
        }
    };
    let total: f64 = training.input_moments()?.1.iter().map(spread).sum();
    Ok(if total > 0.0 { total.recip() } else { 1.0 })
}
