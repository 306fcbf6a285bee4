//! Statistics of a known number of samples that can be read twice.

use polyad_tensor_core::passes::Step;
use polyad_tensor_core::{Real, TensorRef};
use serde::{Deserialize, Serialize};

use crate::search::{Copies, Survey};
use crate::training::Training;
use crate::{Error, Folds, Params, Result, Statistics};

/// One pass over samples that lie in files or on a cluster, into [`Statistics`] whose folds are
/// chosen as [`Params::fit`] chooses them.
///
/// The first pass sums up consecutive blocks, and keeps an excerpt of the samples. Only if the
/// samples turn out to be sorted or to have copies does [`finish`](Self::finish) ask for a second
/// pass.
///
/// ```
/// use polyad_regression::tensor_core::{Tensor, passes::Step};
/// use polyad_regression::{Folds, Ridge};
///
/// let x = Tensor::from_fn(&[100], |i| i[0] as f64)?;
/// let params = Ridge::params();
/// let mut pass = params.pass(100);
/// let statistics = loop {
///     for first in [50, 0] {
///         let batch = x.view().slice(0, first..first + 50)?;
///         pass.update(first, batch, batch, None)?;
///     }
///     match pass.finish() {
///         Step::Again(next) => pass = next,
///         Step::Done(statistics) => break statistics,
///     }
/// };
/// let fit = params.fit_statistics(&statistics)?;
/// assert_eq!(fit.folds, Some(Folds::Shuffled(5)));
/// # Ok::<(), polyad_regression::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pass {
    statistics: Statistics,
    count: usize,
    placement: Placement,
    review: Option<Review>,
}

/// How a sample finds its fold.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Placement {
    Content,
    Blocks,
    /// The fold of each position.
    Listed(Vec<usize>),
}

/// What tells whether plain blocks were right.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Review {
    may_shuffle: bool,
    survey: Survey,
    /// The position and the fingerprint of each sample, unless there are too many for copies to
    /// matter.
    fingerprints: Vec<(usize, u64)>,
}

impl<E> Params<E> {
    /// The first pass over `count` samples.
    pub fn pass(&self, count: usize) -> Pass {
        let statistics = self.statistics();
        let folds = self.settings.folds;
        let is_blocked = statistics.folds > 1 && !matches!(folds, Some(Folds::Shuffled(_)));
        Pass {
            statistics,
            count,
            placement: if is_blocked {
                Placement::Blocks
            } else {
                Placement::Content
            },
            review: is_blocked.then(|| Review {
                may_shuffle: matches!(folds, None | Some(Folds::Automatic(_))),
                survey: Survey::default(),
                fingerprints: Vec::new(),
            }),
        }
    }
}

impl Pass {
    /// Adds the batch that begins at sample `first`. Batches may come in any order.
    ///
    /// # Errors
    /// A batch that ends after the last sample; those of [`Statistics::update_with`].
    pub fn update<T: Real>(
        &mut self,
        first: usize,
        x: TensorRef<'_, T>,
        y: TensorRef<'_, T>,
        weights: Option<&[f64]>,
    ) -> Result<()> {
        let batch = self.statistics.batch(x, y, weights)?;
        let count = match &self.placement {
            Placement::Listed(folds) => folds.len(),
            _ => self.count,
        };
        if first.saturating_add(x.shape()[0]) > count {
            return Err(Error::Unsupported(
                "the batch ends after the last sample of the pass",
            ));
        }
        let positions = batch.rows().iter().map(|row| first + row);
        let folds: Vec<usize> = match &self.placement {
            Placement::Content => return self.statistics.deal(&batch),
            Placement::Blocks => {
                let block = |position| Folds::block(position, count, self.statistics.folds);
                positions.map(block).collect()
            }
            Placement::Listed(folds) => positions.map(|position| folds[position]).collect(),
        };
        self.statistics.add(&batch, &folds)?;
        match &mut self.review {
            Some(review) => review.update(&batch, first, count),
            None => Ok(()),
        }
    }

    /// Adds the batches of `other`, which must have been cloned from this pass before any batch was
    /// added.
    ///
    /// # Errors
    /// An `other` that belongs to a different pass; the errors of [`Statistics::merge`].
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if self.count != other.count || self.placement != other.placement {
            return Err(Error::Unsupported("the sums are of different passes"));
        }
        self.statistics.merge(&other.statistics)?;
        if let (Some(review), Some(more)) = (&mut self.review, &other.review) {
            review.survey.merge(&more.survey);
            review.fingerprints.extend(&more.fingerprints);
        }
        Ok(())
    }

    /// Ends the pass. Returns the statistics or, if the folds must be redrawn, an empty pass that
    /// must see all batches again.
    pub fn finish(self) -> Step<Self, Statistics> {
        let folds = self.statistics.folds;
        match self
            .review
            .and_then(|review| review.correction(self.count, folds))
        {
            Some(placement) => Step::Again(Self {
                statistics: Statistics::empty(folds, self.statistics.grams),
                count: self.count,
                placement,
                review: None,
            }),
            None => Step::Done(self.statistics),
        }
    }
}

impl Review {
    fn update<T: Real>(
        &mut self,
        batch: &Training<'_, T>,
        first: usize,
        count: usize,
    ) -> Result<()> {
        if count <= Copies::limit(batch.inputs()) {
            let positions = batch.rows().iter().map(|row| first + row);
            self.fingerprints
                .extend(positions.zip(batch.fingerprints()?));
        }
        self.survey.update(batch, first, count)
    }

    /// The placement that `count` samples need instead of plain blocks, if any.
    fn correction(mut self, count: usize, folds: usize) -> Option<Placement> {
        if self.may_shuffle && self.survey.is_sorted() {
            return Some(Placement::Content);
        }
        self.fingerprints.sort_unstable();
        let (positions, fingerprints): (Vec<usize>, Vec<u64>) =
            self.fingerprints.into_iter().unzip();
        let copies = Copies::find(&fingerprints, &self.survey)?;
        let mut listed = vec![0; count];
        for (position, kind) in positions.into_iter().zip(copies.kind_of) {
            *listed.get_mut(position)? = Folds::block(kind, copies.kinds, folds);
        }
        Some(Placement::Listed(listed))
    }
}
