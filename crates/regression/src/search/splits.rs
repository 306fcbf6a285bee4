//! Dealing the samples into the folds of a cross-validation.

use polyad_tensor_core::{Random, Real};

use super::folds::{DEFAULT_FOLDS, Folds};
use super::{Copies, Split, Survey, count_distinct};
use crate::gaps::Gaps;
use crate::params::Settings;
use crate::training::Training;
use crate::{Error, Kernel, Result};

/// The samples of each part.
pub(crate) struct Splits {
    pub parts: Vec<Vec<usize>>,
    /// In place of parts, the caller's folds, unless each is predicted from all the others.
    pub irregular: Option<Vec<Split>>,
    /// Never automatic.
    pub folds: Folds,
}

impl Splits {
    pub(crate) fn new<T: Real>(
        settings: &Settings,
        training: &Training<'_, T>,
        gaps: Option<&Gaps<T>>,
        count: usize,
    ) -> Result<Self> {
        let rows = training.rows();
        if let Some(given) = &settings.splits {
            return Self::given(given, rows, count);
        }
        let is_many = rows.len() > Copies::limit(training.inputs());
        let fingerprints = match gaps {
            _ if is_many && settings.kernel == Kernel::Linear => None,
            Some(gaps) => Some(gaps.fingerprints(training)?),
            None => Some(training.fingerprints()?),
        };
        let is_distinct = |hashes: &Vec<u64>| count_distinct(hashes) == rows.len();
        let is_plain = gaps.is_none()
            && fingerprints.as_ref().is_some_and(is_distinct)
            && !Survey::finds_drift(training)?;
        let survey = if is_plain {
            Survey::default()
        } else {
            Survey::of(training)?
        };
        let copies = fingerprints.and_then(|hashes| Copies::find(&hashes, &survey));
        let kinds = copies.as_ref().map_or(rows.len(), |copies| copies.kinds);
        let default = Folds::Automatic(kinds.clamp(2, DEFAULT_FOLDS));
        let folds = match settings.folds.unwrap_or(default) {
            Folds::Automatic(count) if !settings.is_series && survey.is_sorted() => {
                Folds::Shuffled(count)
            }
            Folds::Automatic(count) => Folds::Blocked(count),
            Folds::Given(_) => {
                return Err(Error::Unsupported(
                    "given folds need their samples; list them with `splits`",
                ));
            }
            given => given,
        };
        if folds.parts() > kinds {
            return Err(Error::TooManyFolds {
                parts: folds.parts(),
                samples: kinds,
            });
        }
        let mut part_of: Vec<usize> = (0..kinds)
            .map(|kind| Folds::block(kind, kinds, folds.parts()))
            .collect();
        if let Folds::Shuffled(_) = folds {
            let mut order = Vec::from_iter(0..kinds);
            Random::new(settings.seed).shuffle(&mut order);
            for (kind, part) in order.into_iter().zip(part_of.clone()) {
                part_of[kind] = part;
            }
        }
        let mut parts = vec![Vec::new(); folds.parts()];
        for (sample, &row) in rows.iter().enumerate() {
            let kind = copies
                .as_ref()
                .map_or(sample, |copies| copies.kind_of[sample]);
            parts[part_of[kind]].push(row);
        }
        Ok(Self {
            parts,
            irregular: None,
            folds,
        })
    }

    /// The caller's folds of `count` samples, of which only `rows` have any weight.
    fn given(given: &[Split], rows: &[usize], count: usize) -> Result<Self> {
        let checked = |(fold, split): (usize, &Split)| split.within(rows, count, fold);
        let splits = given
            .iter()
            .enumerate()
            .map(checked)
            .collect::<Result<Vec<_>>>()?;
        let mut this = Self {
            parts: splits.iter().map(|split| split.test.clone()).collect(),
            irregular: None,
            folds: Folds::Given(splits.len()),
        };
        // Where the parts say it all, each sample is summed once instead of once for each fold.
        if !this.of_parts().eq(splits.iter().cloned()) {
            this.parts.clear();
            this.irregular = Some(splits);
        }
        Ok(this)
    }

    /// The folds, each with its samples rising.
    pub(crate) fn iter(&self) -> impl Iterator<Item = Split> {
        self.of_parts()
            .chain(self.irregular.iter().flatten().cloned())
    }

    fn of_parts(&self) -> impl Iterator<Item = Split> {
        (usize::from(self.folds.is_forward())..self.parts.len()).map(|held_out| {
            let after = if self.folds.is_forward() {
                &[]
            } else {
                &self.parts[held_out + 1..]
            };
            let mut train = [self.parts[..held_out].concat(), after.concat()].concat();
            train.sort_unstable();
            Split {
                train,
                test: self.parts[held_out].clone(),
            }
        })
    }
}
