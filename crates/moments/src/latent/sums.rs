//! The mergeable sums of one pass of a latent model.

use polyad_tensor_core::passes::{Statistics, Update};
use polyad_tensor_core::{Matrix, MatrixRef, record};
use serde::{Deserialize, Serialize};

use super::mixture::{Draw, Pass, Reservoir};
use super::{ica, topics};
use crate::error::{check_model, check_not_negative};
use crate::{Counts, Error, Moments, Projection, Result, Topics, samples};

/// The mergeable sums of one pass of a [`MixturePlan`](crate::MixturePlan) or an
/// [`IcaPlan`](crate::IcaPlan), which take rows, or of a [`TopicsPlan`](crate::TopicsPlan), which
/// takes [`Counts`].
#[derive(Debug, Clone, PartialEq)]
pub struct LatentSums {
    pub(super) task: Task,
    /// Of [`Task::Covariance`].
    pub(super) moments: Moments,
    /// Of [`Task::Sample`].
    pub(super) reservoir: Reservoir,
    /// Of the others. Empty without samples; the first is their number, or their weight.
    sums: Vec<f64>,
}

/// What a pass adds up.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Task {
    Covariance,
    Sample(Draw),
    Mixture(Box<Pass>),
    /// The present sources, and whether the contrast is `log cosh` rather than the fourth power.
    Sources(Projection, bool),
    Words,
    /// The vectors to multiply the pairs of words by.
    WordPairs(Matrix),
    /// The whitening.
    WordTriples(Matrix),
    /// The model, and how often each word counts in one document at most.
    TopicsEm(Topics, Vec<f64>),
}

record!(
    LatentSums { task: Task, moments: Moments, reservoir: Reservoir, sums: Vec<f64> }
    => |task, moments, reservoir, sums: Vec<f64>| {
        check_model("the sums of a pass", true, &[&sums]).map(|()| LatentSums {
            task,
            moments,
            reservoir,
            sums,
        })
    }
);

impl LatentSums {
    pub(super) fn new(task: Task) -> Self {
        Self {
            task,
            moments: Moments::new(2).expect("2 is an order"),
            reservoir: Reservoir::default(),
            sums: Vec::new(),
        }
    }

    pub(super) fn stage(&self) -> &'static str {
        match &self.task {
            Task::Sample(_) => "sample",
            Task::Mixture(pass) => pass.stage(),
            Task::TopicsEm(..) => "EM",
            Task::Sources(..) => "sources",
            _ => "moments",
        }
    }

    /// Adds the rows of `x`.
    ///
    /// # Errors
    /// No rows; a wrong number of columns; an entry that is not finite; sums that belong to a topic
    /// model.
    pub fn update(&mut self, x: MatrixRef<'_>) -> Result<()> {
        let terms = match &self.task {
            Task::Covariance => return self.moments.update(x),
            Task::Sample(_) | Task::Mixture(_) => return self.update_mixture(x, None),
            Task::Sources(projection, robust) => ica::terms(projection, *robust, x)?,
            _ => {
                return Err(Error::Unsupported(
                    "this pass takes counts of words, not rows",
                ));
            }
        };
        self.add([vec![x.rows() as f64], terms].concat())
    }

    /// Adds the rows of `x` to a pass of a mixture, each as many times as its weight says.
    ///
    /// # Errors
    /// As [`update`](Self::update); not one weight for each row; a negative weight; sums that do
    /// not belong to a mixture.
    pub fn update_weighted(&mut self, x: MatrixRef<'_>, weights: &[f64]) -> Result<()> {
        samples::check_count("weights", x.rows(), weights.len())?;
        for &weight in weights {
            check_not_negative("the weight of a sample", weight)?;
        }
        self.update_mixture(x, Some(weights))
    }

    fn update_mixture(&mut self, x: MatrixRef<'_>, weights: Option<&[f64]>) -> Result<()> {
        match &self.task {
            Task::Sample(draw) => self.reservoir.merge(draw.of(x, weights)?, draw),
            Task::Mixture(pass) => self.add(pass.terms(x, weights)?),
            _ => Err(Error::Unsupported("only a mixture takes weighted rows")),
        }
    }

    /// Adds documents.
    ///
    /// # Errors
    /// A vocabulary of the wrong size; sums that do not belong to a topic model.
    pub fn update_counts(&mut self, counts: &Counts) -> Result<()> {
        let terms = topics::terms(&self.task, counts)?;
        if matches!(self.task, Task::Words)
            && !self.sums.is_empty()
            && terms.len() != self.sums.len()
        {
            return Err(Error::VocabularyMismatch {
                expected: (self.sums.len() - 1) / 3,
                found: counts.vocabulary_size(),
            });
        }
        self.add(terms)
    }

    fn add(&mut self, mut terms: Vec<f64>) -> Result<()> {
        if !self.sums.is_empty() {
            samples::check_columns("sums", self.sums.len(), terms.len())?;
            polyad_tensor_core::vector::add_scaled(&mut terms, 1.0, &self.sums);
        }
        samples::check_range(&terms)?;
        self.sums = terms;
        Ok(())
    }

    /// Adds the samples of `other`.
    ///
    /// # Errors
    /// Sums that another plan or pass started, or of another size.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        other.check_task(&self.task)?;
        if let Task::Sample(draw) = &self.task {
            return self.reservoir.merge(other.reservoir.clone(), draw);
        }
        self.moments.merge(&other.moments)?;
        if other.sums.is_empty() {
            Ok(())
        } else {
            self.add(other.sums.clone())
        }
    }

    pub(super) fn check_task(&self, task: &Task) -> Result<()> {
        if self.task == *task {
            Ok(())
        } else {
            Err(Error::Unsupported(
                "the sums are of different plans or passes",
            ))
        }
    }

    /// The number of samples, or their weight.
    pub(super) fn total(&self) -> f64 {
        self.sums.first().copied().unwrap_or(0.0)
    }

    pub(super) fn len(&self) -> usize {
        self.sums.len().saturating_sub(1)
    }

    /// The means of the terms, cut into these `shapes`.
    pub(super) fn means<const N: usize>(&self, shapes: [[usize; 2]; N]) -> Result<[Matrix; N]> {
        if self.total() <= 0.0 {
            return Err(Error::NoSamples);
        }
        samples::check_columns(
            "sums",
            shapes.iter().map(|[rows, cols]| rows * cols).sum(),
            self.len(),
        )?;
        let mut means = self.sums[1..].iter().map(|sum| sum / self.total());
        Ok(shapes.map(|[rows, cols]| {
            Matrix::from_vec(rows, cols, means.by_ref().take(rows * cols).collect())
                .expect("the lengths were checked")
        }))
    }
}

impl Statistics for LatentSums {
    type Error = Error;

    fn merge(&mut self, other: &Self) -> Result<()> {
        Self::merge(self, other)
    }
}

impl Update<MatrixRef<'_>> for LatentSums {
    fn update(&mut self, x: MatrixRef<'_>) -> Result<()> {
        Self::update(self, x)
    }
}

/// Rows, and a weight for each.
impl Update<(MatrixRef<'_>, &[f64])> for LatentSums {
    fn update(&mut self, (x, weights): (MatrixRef<'_>, &[f64])) -> Result<()> {
        self.update_weighted(x, weights)
    }
}

impl Update<&Counts> for LatentSums {
    fn update(&mut self, counts: &Counts) -> Result<()> {
        self.update_counts(counts)
    }
}
