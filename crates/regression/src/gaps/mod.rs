//! Responses with gaps.

mod imputation;
mod validation;

use std::collections::HashMap;

use polyad_tensor_core::{Real, Tensor, TensorRef};

use crate::training::Training;
use crate::{Error, Result, samples};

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
            entries.filter(|((_, observed), _)| **observed).for_each(
                |((value, _), (sum, count))| {
                    *sum += value.to_f64();
                    *count += 1.0;
                },
            );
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
        let levels = self.levels(rows);
        let mut filled = self.filled.clone();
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

    /// A hash of each sample, which copies share even if their gaps differ.
    pub(crate) fn fingerprints(&self, training: &Training<'_, T>) -> Result<Vec<u64>> {
        let rows = training.rows();
        let mut fingerprints = training.fingerprints()?;
        let mut first_with = HashMap::new();
        for (sample, inputs) in training.input_fingerprints()?.into_iter().enumerate() {
            let first = *first_with.entry(inputs).or_insert(sample);
            if first < sample && self.agree(rows[first], rows[sample]) {
                fingerprints[sample] = fingerprints[first];
            }
        }
        Ok(fingerprints)
    }

    /// Whether two samples observe some of the same responses, and agree on all those.
    fn agree(&self, a: usize, b: usize) -> bool {
        let value = |row: usize, j: usize| self.filled.as_slice()[row * self.width() + j];
        let mut shared = (0..self.width())
            .filter(|&j| self.mask(a)[j] && self.mask(b)[j])
            .peekable();
        shared.peek().is_some() && shared.all(|j| value(a, j) == value(b, j))
    }
}
