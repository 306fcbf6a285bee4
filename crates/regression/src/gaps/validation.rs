//! Cross-validation around gaps.
//!
//! The table of all ranks needs complete folds, and on folds that a model has completed it flatters
//! that model. So it only proposes. Every proposal, and then the neighbours of the best, is judged
//! by real fits on the observed held-out entries.

use polyad_tensor_core::{Matrix, Real, Tensor};
use rayon::prelude::*;

use super::Gaps;
use super::imputation::{ROUGH, impute};
use crate::params::{Choice, Settings};
use crate::search::{self, Fold, Split, Splits};
use crate::training::Training;
use crate::{Result, Search, Trial};

/// The most proposals, and the most steps in one direction from the best of them.
const ROUNDS: usize = 5;
const STEPS: usize = 12;
/// A step must lower the error by this share.
const GAIN: f64 = 1e-3;

impl<T: Real> Gaps<T> {
    pub(crate) fn search(
        &self,
        settings: &Settings,
        training: &Training<'_, T>,
        splits: &Splits,
    ) -> Result<Search> {
        let splits = splits.iter().collect();
        let mut validation = Validation {
            gaps: self,
            settings,
            training,
            splits,
            measured: Vec::new(),
        };
        let (baseline, mut folds) = validation.complete(None)?;
        for _ in 0..ROUNDS {
            let choice = validation.propose(&folds)?;
            let Some(completed) = validation.measure(choice)? else {
                break;
            };
            folds = completed;
        }
        if settings.ridge.is_none() && settings.ridge_grid.is_none() {
            for factor in [10.0, 0.1, 3.0, 1.0 / 3.0] {
                validation.walk(|choice| choice.ridge *= factor)?;
            }
        }
        if settings.ranks.is_none() {
            for mode in 0..validation.best().0.ranks.len() {
                validation
                    .walk(|choice| choice.ranks[mode] = (choice.ranks[mode] * 4 / 5).max(1))?;
            }
        }
        let trial = |(
            Choice {
                ranks,
                ridge,
                subspaces,
                kernel,
            },
            error,
        ): (Choice, f64)| {
            let is_last =
                |index: &[usize]| index.iter().zip(&ranks).all(|(i, rank)| i + 1 == *rank);
            Ok(Trial {
                kernel,
                ridge,
                subspaces,
                errors: Tensor::from_fn(
                    &ranks,
                    |index| if is_last(index) { error } else { f64::NAN },
                )?,
            })
        };
        Ok(Search::new(
            validation
                .measured
                .into_iter()
                .map(trial)
                .collect::<Result<_>>()?,
            baseline,
            true,
        ))
    }
}

struct Validation<'a, T: Real> {
    gaps: &'a Gaps<T>,
    settings: &'a Settings,
    training: &'a Training<'a, T>,
    splits: Vec<Split>,
    /// Each choice so far, with its mean squared error.
    measured: Vec<(Choice, f64)>,
}

/// One fold's responses without gaps.
///
/// A model that sees only the training rows fills their gaps, and predicts `B` for the held-out
/// rows. Those become `B + (Y − B)/p` where observed, with `p` the observed share, and `B`
/// elsewhere. Up to a constant, the squared error of any model on them estimates its error on `Y`
/// without bias.
struct Completed<T: Real> {
    y: Tensor<T>,
    /// The squared error of `B` on the observed held-out entries, and their weight.
    squares: f64,
    weight: f64,
}

impl<T: Real> Validation<'_, T> {
    fn best(&self) -> &(Choice, f64) {
        self.measured
            .iter()
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .expect("the first proposal is always measured")
    }

    /// Measures `choice` and returns the folds that it completes, unless it was measured before.
    fn measure(&mut self, choice: Choice) -> Result<Option<Vec<Completed<T>>>> {
        if self.measured.iter().any(|(known, _)| *known == choice) {
            return Ok(None);
        }
        let (error, folds) = self.complete(Some(&choice))?;
        self.measured.push((choice, error));
        Ok(Some(folds))
    }

    /// Applies `step` to the best choice for as long as that pays.
    fn walk(&mut self, step: impl Fn(&mut Choice)) -> Result<()> {
        for _ in 0..STEPS {
            let (mut choice, before) = self.best().clone();
            step(&mut choice);
            if self.measure(choice)?.is_none() || self.best().1 > (1.0 - GAIN) * before {
                break;
            }
        }
        Ok(())
    }

    fn propose(&self, completed: &[Completed<T>]) -> Result<Choice> {
        let search = search::explore(
            self.settings,
            search::width_unit(self.settings, self.training)?,
            |kernel| {
                let fold = |(split, completed): (&Split, &Completed<T>)| {
                    let training = self.training.with_responses(completed.y.view());
                    Fold::of_samples(
                        self.settings,
                        kernel,
                        &training.subset(&split.train),
                        &training.subset(&split.test),
                    )
                };
                self.splits.par_iter().zip(completed).map(fold).collect()
            },
        )?;
        Ok(search.choice(self.settings))
    }

    /// The mean squared error of `choice`, or of the training means, and the folds that it
    /// completes.
    fn complete(&self, choice: Option<&Choice>) -> Result<(f64, Vec<Completed<T>>)> {
        let folds = self
            .splits
            .par_iter()
            .map(|split| self.complete_fold(choice, split))
            .collect::<Result<Vec<_>>>()?;
        let (squares, weight) = folds.iter().fold((0.0, 0.0), |(squares, weight), fold| {
            (squares + fold.squares, weight + fold.weight)
        });
        Ok((squares / f64::max(weight, f64::MIN_POSITIVE), folds))
    }

    fn complete_fold(&self, choice: Option<&Choice>, split: &Split) -> Result<Completed<T>> {
        let gaps = self.gaps;
        let rows = [&split.train[..], &split.test].concat();
        let mut y = gaps.filled_from(&split.train);
        let width = gaps.width();
        let predictions = match choice {
            Some(choice) => {
                let train = self.training.with_responses(y.view()).subset(&split.train);
                let model = impute(gaps, self.settings, choice, &train, ROUGH)?.model;
                model
                    .predict_rows(self.training.input_rows(&rows)?)?
                    .into_matrix()
            }
            None => {
                let levels = gaps.levels(&split.train);
                Matrix::from_fn(rows.len(), width, |_, j| levels[j])?
            }
        };
        let weights = self.training.weights_of(&split.test);
        let seen = |row: usize| gaps.mask(row).iter().filter(|&&seen| seen).count() as f64;
        let weight: f64 = split
            .test
            .iter()
            .zip(&weights)
            .map(|(&row, weight)| weight * seen(row))
            .sum();
        let boost = if weight > 0.0 {
            weights.iter().sum::<f64>() * width as f64 / weight
        } else {
            1.0
        };
        let mut squares = 0.0;
        for (k, (&row, predicted)) in rows.iter().zip(predictions.iter_rows()).enumerate() {
            let (boost, weight) = k
                .checked_sub(split.train.len())
                .map_or((1.0, 0.0), |held_out| (boost, weights[held_out]));
            for ((entry, predicted), &seen) in y.as_mut_slice()[row * width..]
                .iter_mut()
                .zip(predicted)
                .zip(gaps.mask(row))
            {
                let residual = if seen {
                    entry.to_f64() - predicted
                } else {
                    0.0
                };
                squares += weight * residual * residual;
                *entry = T::from_f64(predicted + boost * residual);
            }
        }
        Ok(Completed { y, squares, weight })
    }
}
