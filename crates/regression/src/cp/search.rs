//! Cross-validation of the rank and the ridge. For each rank, every fold follows one path.

use std::collections::HashSet;

use polyad_tensor_core::Observer;
use rayon::prelude::*;

use super::data::Inputs;
use super::loss::Targets;
use super::objective::Objective;
use super::path::{Effort, FALL, LEAST_RIDGE, Path, ladder};
use crate::params::Settings;
use crate::search::Splits;
use crate::{Error, Folds, Result, Split};

/// The ranks that are tried, as long as they gain.
const RANKS: [usize; 12] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64];
/// A loss must fall by this share to count as lower.
const GAIN: f64 = 0.01;
/// A higher rank must also gain this share of the baseline's loss.
const NEGLIGIBLE: f64 = 1e-5;
/// A rank whose loss is this many times the least ends the search.
const HOPELESS: f64 = 1.5;
/// The ranks or ridges in a row that may gain nothing before a search ends.
const PATIENCE: usize = 2;
/// A fit whose own loss is below this share of the held-out loss has little left to learn.
const OVERFITTED: f64 = 0.25;
/// The fall of the ridge after one that changed nothing. Weak directions of the inputs may still
/// enter much later.
const LEAP: f64 = 0.02;
/// So many held-out samples judge well enough, and default folds beyond them are skipped.
const ENOUGH: usize = 4000;

/// The held-out loss at one rank and ridge.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct CpTrial {
    /// The largest number of components that the fit was allowed.
    pub rank: usize,
    /// The ridge.
    pub ridge: f64,
    /// The mean squared error of responses that have unit variance, or the mean cross-entropy.
    pub loss: f64,
}

/// What cross-validation measured, and what it chose.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CpSearch {
    /// Every rank and ridge that was tried, on inputs that were scaled as the model's are.
    pub trials: Vec<CpTrial>,
    /// The chosen trial. Its loss is the least of many, and so a little optimistic.
    pub best: CpTrial,
    /// The held-out loss of always predicting the mean response, or the shares of the classes.
    pub baseline_loss: f64,
    /// The folds that were used. [`Folds::Automatic`] is replaced by the kind that it chose.
    pub folds: Folds,
}

/// The best point of the paths of one rank.
struct Candidate {
    trial: CpTrial,
    /// The ridges that lead to it.
    ridges: Vec<f64>,
    /// The loss of each held-out sample.
    losses: Vec<f64>,
    /// Whether the rank held any fold back.
    is_full: bool,
}

/// The folds, and what is not chosen.
pub(super) struct Validation<'a> {
    targets: &'a Targets<'a>,
    splits: Vec<Split>,
    folds: Folds,
    ridge: Option<f64>,
    seed: u64,
    observer: &'a Observer,
}

impl<'a> Validation<'a> {
    pub(super) fn new(
        targets: &'a Targets<'a>,
        given: &Splits,
        settings: &'a Settings,
    ) -> Result<Self> {
        let mut splits = Vec::new();
        let mut held_out = 0;
        for mut split in given.iter() {
            // No rank or ridge can predict a class that was never seen.
            let seen = split.train.iter().map(|&row| targets.class(row));
            let seen = HashSet::<_>::from_iter(seen);
            split.test.retain(|&row| seen.contains(&targets.class(row)));
            if !split.test.is_empty() && (held_out < ENOUGH || settings.folds.is_some()) {
                held_out += split.test.len();
                splits.push(split);
            }
        }
        if splits.is_empty() {
            return Err(Error::Unsupported(
                "no class has samples on both sides of a fold, so nothing can be cross-validated; \
                 give the rank and the ridge",
            ));
        }
        Ok(Self {
            targets,
            splits,
            folds: given.folds,
            ridge: settings.ridge,
            seed: settings.seed,
            observer: &settings.observer,
        })
    }

    fn starts<'p>(&'p self, inputs: &'p Inputs, rank: usize) -> Result<Vec<Path<'p>>> {
        let start = |split: &'p Split| {
            Ok(Path::new(
                inputs,
                self.targets,
                &split.train,
                rank,
                self.seed,
            )?)
        };
        self.splits.iter().map(start).collect()
    }

    fn held_out(&self, inputs: &Inputs, path: &Path<'_>, split: &Split) -> Result<Vec<f64>> {
        let objective = Objective {
            inputs,
            targets: self.targets,
            rows: &split.test,
        };
        Ok(objective.residuals(&path.point)?.losses)
    }

    /// The model without weights, which is what the ridge `entry` gives.
    fn baseline(&self, inputs: &Inputs, rank: usize, entry: f64) -> Result<Candidate> {
        let mut losses = Vec::new();
        for (path, split) in self.starts(inputs, rank)?.iter().zip(&self.splits) {
            losses.extend(self.held_out(inputs, path, split)?);
        }
        Ok(Candidate {
            trial: CpTrial {
                rank,
                ridge: self.ridge.unwrap_or(entry),
                loss: self.targets.reported(mean(&losses)),
            },
            ridges: Vec::new(),
            losses,
            is_full: false,
        })
    }

    /// Lowers the ridge from `entry` at one `rank`, and adds what it measures to `trials`.
    fn along_ridges(
        &self,
        inputs: &Inputs,
        rank: usize,
        entry: f64,
        trials: &mut Vec<CpTrial>,
    ) -> Result<Candidate> {
        let mut best = self.baseline(inputs, rank, entry)?;
        let mut paths = self.starts(inputs, rank)?;
        let mut fixed = self.ridge.map(|ridge| ladder(entry, ridge).into_iter());
        let most = ladder(entry, self.ridge.unwrap_or(0.0)).len();
        let mut ridges = Vec::new();
        let mut next = FALL * entry;
        let mut last_fitted = f64::INFINITY;
        let mut idle = 0;
        while let Some(ridge) = match &mut fixed {
            Some(fixed) => fixed.next(),
            None => (next > LEAST_RIDGE * entry).then_some(next),
        } {
            self.observer.report(
                "cross-validation",
                ridges.len(),
                most,
                Some(best.trial.loss),
            )?;
            ridges.push(ridge);
            let step = |(path, split): (&mut Path<'_>, &Split)| {
                path.lower(ridge, Effort::PASSING)?;
                self.held_out(inputs, path, split)
            };
            let folds = paths.par_iter_mut().zip(&self.splits);
            let losses = folds.map(step).collect::<Result<Vec<_>>>()?.concat();
            if fixed.as_ref().is_some_and(|fixed| fixed.len() > 0) {
                continue;
            }
            let loss = self.targets.reported(mean(&losses));
            let trial = CpTrial { rank, ridge, loss };
            trials.push(trial);
            let gains = loss < (1.0 - GAIN) * best.trial.loss;
            idle = if gains { 0 } else { idle + 1 };
            if loss < best.trial.loss || fixed.is_some() {
                best = Candidate {
                    trial,
                    ridges: ridges.clone(),
                    losses,
                    is_full: paths.iter().any(Path::is_full),
                };
            }
            let fitted = Vec::from_iter(paths.iter().map(|path| path.residuals.mean_loss()));
            let fitted = self.targets.reported(mean(&fitted));
            if idle >= PATIENCE && fitted < OVERFITTED * loss {
                break;
            }
            let has_stalled = !gains && fitted > (1.0 - GAIN) * last_fitted;
            next = ridge * if has_stalled { LEAP } else { FALL };
            last_fitted = fitted;
        }
        Ok(best)
    }

    /// Tries the `ranks` in turn. It returns the search, and the ridges that lead to its choice.
    pub(super) fn run(
        &self,
        inputs: &Inputs,
        ranks: &[usize],
        entry: f64,
    ) -> Result<(CpSearch, Vec<f64>)> {
        let baseline = self.baseline(inputs, ranks[0], entry)?;
        let mut trials = Vec::new();
        let mut best = self.along_ridges(inputs, ranks[0], entry, &mut trials)?;
        let mut idle = 0;
        for &rank in &ranks[1..] {
            let candidate = self.along_ridges(inputs, rank, entry, &mut trials)?;
            let has_room = !candidate.is_full && !candidate.ridges.is_empty();
            idle += 1;
            let ratio = candidate.trial.loss / best.trial.loss;
            let gain = best.trial.loss - candidate.trial.loss;
            if ratio < 1.0 - GAIN
                && gain > NEGLIGIBLE * baseline.trial.loss
                && is_clearly_lower(&candidate.losses, &best.losses)
            {
                best = candidate;
                idle = 0;
            }
            if idle == PATIENCE || has_room || ratio > HOPELESS {
                break;
            }
        }
        let baseline_loss = baseline.trial.loss;
        if self.ridge.is_none() && !is_clearly_lower(&best.losses, &baseline.losses) {
            best = baseline;
        }
        let search = CpSearch {
            trials,
            best: best.trial,
            baseline_loss,
            folds: self.folds,
        };
        Ok((search, best.ridges))
    }
}

/// The ranks to try, if no weights need more than `full`.
pub(super) fn ranks_up_to(full: usize) -> Vec<usize> {
    let mut ranks = Vec::from(RANKS.map(|rank| rank.min(full)));
    ranks.dedup();
    ranks
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Whether `losses` are lower than `others` on the same samples by more than a standard error.
fn is_clearly_lower(losses: &[f64], others: &[f64]) -> bool {
    let gains = Vec::from_iter(others.iter().zip(losses).map(|(other, loss)| other - loss));
    let gain = mean(&gains);
    let squares: f64 = gains.iter().map(|each| (each - gain).powi(2)).sum();
    gain > squares.sqrt() / gains.len() as f64
}
