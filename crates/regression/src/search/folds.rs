use polyad_tensor_core::Random;

use crate::error::check_parameter;
use crate::params::Settings;
use crate::{Error, Result};

pub(crate) const DEFAULT_FOLDS: usize = 5;

/// How cross-validation splits the samples, and into how many folds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Folds {
    /// Consecutive blocks: of `n` samples, number `j` is in fold `⌊k·j/n⌋`. Right for samples that
    /// resemble their neighbours, and as good as any for independent ones.
    Blocked(usize),
    /// Random parts of equal size. Right for samples that are sorted by something that matters.
    Shuffled(usize),
    /// One more block than folds; each but the first is predicted from those before it, as a
    /// forecast would be.
    Forward(usize),
}

/// The samples of each part.
pub(crate) struct Splits {
    pub parts: Vec<Vec<usize>>,
    pub forward: bool,
}

/// The samples of one fold, rising.
pub(crate) struct Split {
    pub train: Vec<usize>,
    pub test: Vec<usize>,
}

impl Folds {
    fn parts(self) -> usize {
        match self {
            Self::Blocked(count) | Self::Shuffled(count) => count,
            Self::Forward(count) => count.saturating_add(1),
        }
    }

    pub(crate) fn check(self) -> Result<()> {
        let (Self::Blocked(count) | Self::Shuffled(count) | Self::Forward(count)) = self;
        check_parameter(
            "the number of folds",
            count as f64,
            self.parts() >= 2,
            "at least 2, or 1 forward in time",
        )
    }

    pub(crate) fn split(settings: &Settings, rows: &[usize]) -> Result<Splits> {
        let folds = settings
            .folds
            .unwrap_or(Self::Blocked(rows.len().clamp(2, DEFAULT_FOLDS)));
        if folds.parts() > rows.len() {
            return Err(Error::TooManyFolds {
                parts: folds.parts(),
                samples: rows.len(),
            });
        }
        let (mut rows, mut parts) = (rows.to_vec(), vec![Vec::new(); folds.parts()]);
        if let Self::Shuffled(_) = folds {
            Random::new(settings.seed).shuffle(&mut rows);
        }
        rows.iter()
            .enumerate()
            .for_each(|(j, &row)| parts[folds.parts() * j / rows.len()].push(row));
        parts.iter_mut().for_each(|part| part.sort_unstable());
        Ok(Splits {
            parts,
            forward: matches!(folds, Self::Forward(_)),
        })
    }
}

impl Splits {
    pub(crate) fn iter(&self) -> impl Iterator<Item = Split> {
        (usize::from(self.forward)..self.parts.len()).map(|held_out| {
            let after = if self.forward {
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
