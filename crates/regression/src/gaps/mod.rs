//! Responses with gaps: where they are, and how to cross-validate around them.

mod imputation;

use polyad_tensor_core::{Matrix, Real, Tensor, TensorRef};
use rayon::prelude::*;

use self::imputation::{FINAL, ROUGH, impute};
use crate::params::{Choice, Settings};
use crate::search::{self, Fold, Split};
use crate::training::Training;
use crate::{Error, Fit, Folds, Result, Search, Subspaces, samples};

/// The most times that the folds are filled in anew under the latest choice.
const ROUNDS: usize = 6;

pub(crate) struct Gaps<T: Real> {
    observed: Vec<bool>,
    /// The responses, with the mean of each in its gaps.
    filled: Tensor<T>,
}

impl<T: Real> Gaps<T> {
    /// The NaNs of `y`, if it has any.
    pub(crate) fn find(y: TensorRef<'_, T>) -> Result<Option<Self>> {
        let observed: Vec<bool> = y.iter().map(|value| !value.is_nan()).collect();
        if !observed.contains(&false) {
            return Ok(None);
        }
        let mut filled = y.to_tensor()?;
        filled
            .as_mut_slice()
            .iter_mut()
            .filter(|value| value.is_nan())
            .for_each(|value| *value = T::ZERO);
        samples::check_magnitude("responses", filled.view())?;
        let mut gaps = Self { observed, filled };
        let all: Vec<usize> = (0..y.shape()[0]).collect();
        if let Some(position) = gaps.means(&all).iter().position(Option::is_none) {
            return Err(Error::NeverObserved {
                index: y.select(0, 0)?.index_at(position),
            });
        }
        gaps.filled = gaps.filled_from(&all);
        Ok(Some(gaps))
    }

    pub(crate) fn filled(&self) -> TensorRef<'_, T> {
        self.filled.view()
    }

    fn width(&self) -> usize {
        self.filled.len() / self.filled.shape()[0]
    }

    /// Which responses of sample `row` are observed.
    fn mask(&self, row: usize) -> &[bool] {
        &self.observed[row * self.width()..][..self.width()]
    }

    /// The mean of each response over the `rows` that observe it.
    fn means(&self, rows: &[usize]) -> Vec<Option<f64>> {
        let mut sums = vec![(0.0, 0.0); self.width()];
        for &row in rows {
            let entries = self.filled.as_slice()[row * self.width()..]
                .iter()
                .zip(self.mask(row))
                .zip(&mut sums);
            entries
                .filter(|((_, observed), _)| **observed)
                .for_each(|((value, _), sum)| *sum = (sum.0 + value.to_f64(), sum.1 + 1.0));
        }
        sums.into_iter()
            .map(|(sum, count)| (count > 0.0).then(|| sum / count))
            .collect()
    }

    /// The means of `rows`; for a response that these never observe, the mean of the others'.
    fn levels(&self, rows: &[usize]) -> Vec<f64> {
        let means = self.means(rows);
        let level =
            means.iter().flatten().sum::<f64>() / means.iter().flatten().count().max(1) as f64;
        means
            .into_iter()
            .map(|mean| mean.unwrap_or(level))
            .collect()
    }

    /// The responses with the levels of `rows` in all gaps.
    fn filled_from(&self, rows: &[usize]) -> Tensor<T> {
        let (levels, mut filled) = (self.levels(rows), self.filled.clone());
        let entries = filled
            .as_mut_slice()
            .iter_mut()
            .zip(levels.iter().cycle())
            .zip(&self.observed);
        entries
            .filter(|(_, observed)| !**observed)
            .for_each(|((entry, &level), _)| *entry = T::from_f64(level));
        filled
    }

    pub(crate) fn fit(&self, settings: &Settings, training: &Training<'_, T>) -> Result<Fit> {
        // Sweeps optimise the subspaces themselves, so where these start does not matter.
        let settings = &Settings {
            subspaces: Some(Subspaces::Fitted),
            ..settings.clone()
        };
        let (choice, search) = match settings.given() {
            Some(choice) => (choice, None),
            None => self
                .search(settings, training)
                .map(|search| (search.choice(), Some(search)))?,
        };
        Ok(Fit {
            search,
            ..impute(self, settings, &choice, training, FINAL)?
        })
    }

    /// Cross-validates on completed folds, completes them again under the choice, and so on until that repeats.
    fn search(&self, settings: &Settings, training: &Training<'_, T>) -> Result<Search> {
        let (splits, unit) = (
            Folds::split(settings, training.rows())?,
            search::width_unit(settings, training)?,
        );
        let splits: Vec<Split> = splits.iter().collect();
        let mut choices: Vec<Choice> = Vec::new();
        loop {
            let complete = |split| self.complete(settings, choices.last(), training, split);
            let completed = splits
                .par_iter()
                .map(complete)
                .collect::<Result<Vec<_>>>()?;
            let search = search::explore(settings, unit, |kernel| {
                let fold = |(split, (y, excess)): (&Split, &(Tensor<T>, f64))| {
                    let training = training.with_responses(y.view());
                    let mut fold = Fold::of_samples(
                        settings,
                        kernel,
                        &training.subset(&split.train),
                        &training.subset(&split.test),
                    )?;
                    fold.held_out.responses.squares -= excess;
                    Ok(fold)
                };
                splits.par_iter().zip(&completed).map(fold).collect()
            })?;
            if choices.contains(&search.choice()) || choices.len() == ROUNDS {
                return Ok(search);
            }
            choices.push(search.choice());
        }
    }

    /// Responses without gaps for one fold, and by how much they inflate its squared errors.
    ///
    /// A model that sees only the training rows fills their gaps, and predicts `B` for the held-out
    /// rows. Those become `B + (Y − B)/p` where observed, with `p` the observed share, and `B`
    /// elsewhere. Up to a constant, the squared error of any model on them is then an unbiased
    /// estimate of its error on `Y`, and exact for `B` itself.
    fn complete(
        &self,
        settings: &Settings,
        choice: Option<&Choice>,
        training: &Training<'_, T>,
        split: &Split,
    ) -> Result<(Tensor<T>, f64)> {
        let (mut y, width) = (self.filled_from(&split.train), self.width());
        let rows = [&split.train[..], &split.test].concat();
        let predictions = match choice {
            Some(choice) => {
                let train = training.with_responses(y.view()).subset(&split.train);
                impute(self, settings, choice, &train, ROUGH)?
                    .model
                    .predict_rows(training.input_rows(&rows)?)?
                    .into_matrix()
            }
            None => {
                let levels = self.levels(&split.train);
                Matrix::from_fn(rows.len(), width, |_, j| levels[j])?
            }
        };
        let weights = training.weights_of(&rows);
        let held_out = || rows.iter().zip(&weights).skip(split.train.len());
        let seen: f64 = held_out()
            .map(|(&row, weight)| {
                weight * self.mask(row).iter().filter(|&&seen| seen).count() as f64
            })
            .sum();
        let boost = if seen > 0.0 {
            held_out()
                .map(|(_, weight)| weight * width as f64)
                .sum::<f64>()
                / seen
        } else {
            1.0
        };
        let mut excess = 0.0;
        for (k, (&row, predicted)) in rows.iter().zip(predictions.iter_rows()).enumerate() {
            let boost = if k < split.train.len() { 1.0 } else { boost };
            for ((entry, predicted), &seen) in y.as_mut_slice()[row * width..]
                .iter_mut()
                .zip(predicted)
                .zip(self.mask(row))
            {
                let residual = if seen {
                    entry.to_f64() - predicted
                } else {
                    0.0
                };
                excess += weights[k] * (boost * boost - boost) * residual * residual;
                *entry = T::from_f64(predicted + boost * residual);
            }
        }
        Ok((y, excess))
    }
}
