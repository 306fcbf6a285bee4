//! Topics as the leaves of a binary tree.

use polyad_tensor_core::{Matrix, Observer, record};

use crate::error::{check_model, check_parameter};
use crate::{Counts, Error, Reported, Result, Topics, TopicsParams};

const MAX_DEPTH: usize = 16;

/// A hierarchy of topics for documents of one topic each. Two topics are found from the moments in
/// closed form, and each document goes to the likelier of the two. Each side is then split in turn.
///
/// ```
/// use polyad_moments::{Counts, TopicTree, tensor_core::Random};
///
/// // Four topics of one word each, and a word that each pair of siblings shares.
/// let mut counts = Counts::new(6)?;
/// let mut random = Random::new(0);
/// for n in 0..400 {
///     counts.push((0..40).map(|_| {
///         (
///             if random.uniform() < 0.7 {
///                 4 + n % 4 / 2
///             } else {
///                 n % 4
///             },
///             1,
///         )
///     }))?;
/// }
/// let tree = TopicTree::params(2).fit(&counts)?;
/// let leaves = tree.leaves().predict(&counts)?;
/// let path = |n: usize| &tree.paths()[leaves[n] as usize];
/// assert!(path(0)[0] == path(1)[0] && path(0)[1] != path(1)[1] && path(0)[0] != path(2)[0]);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct TopicTree {
    leaves: Topics,
    paths: Vec<Vec<bool>>,
}

record!(
    TopicTree { leaves: Topics, paths: Vec<Vec<bool>> }
    => |leaves: Topics, paths: Vec<Vec<bool>>| {
        check_model(
            "a tree of topics",
            paths.len() == leaves.weights().len(),
            &[],
        )
        .map(|()| TopicTree { leaves, paths })
    }
);

/// The parameters of a tree of topics. Start from [`TopicTree::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct TopicTreeParams {
    depth: usize,
    max_steps: usize,
    seed: u64,
    observer: Observer,
}

impl TopicTree {
    /// The default parameters for this many levels of splits.
    pub fn params(depth: usize) -> TopicTreeParams {
        TopicTreeParams {
            depth,
            max_steps: 5,
            seed: 0,
            observer: Observer::default(),
        }
    }

    /// The leaves from left to right, as a model that predicts, transforms and scores documents.
    pub fn leaves(&self) -> &Topics {
        &self.leaves
    }

    /// The path from the root to each leaf. `true` is a turn to the right, which is the smaller
    /// side of a split.
    pub fn paths(&self) -> &[Vec<bool>] {
        &self.paths
    }
}

impl TopicTreeParams {
    /// The steps of EM that polish each split. Default: 5.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// The seed of the eigenvectors' start. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the progress, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Fits documents. A branch ends early if its documents show no second topic.
    ///
    /// # Errors
    /// A depth that is not from 1 to 16; no document with at least three tokens.
    pub fn fit(&self, counts: &Counts) -> Result<TopicTree> {
        Ok(self.fit_reported(counts)?.model)
    }

    /// Like [`fit`](Self::fit), but also reports the most steps of EM that a split took. The fit
    /// has converged if every split has.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_reported(&self, counts: &Counts) -> Result<Reported<TopicTree>> {
        check_parameter(
            "the depth",
            self.depth as f64,
            (1..=MAX_DEPTH).contains(&self.depth),
            "from 1 to 16",
        )?;
        let params = |topics, steps| {
            let params = Topics::params(topics)
                .concentration(0.0)
                .max_steps(steps)
                .seed(self.seed)
                .observer(self.observer.clone());
            TopicsParams {
                needs_moments: true,
                ..params
            }
        };
        let mut open = vec![(Vec::new(), std::borrow::Cow::Borrowed(counts))];
        let mut paths = Vec::new();
        let mut rows = Vec::new();
        let mut weights = Vec::new();
        let mut report = Reported::direct(());
        while let Some((path, documents)) = open.pop() {
            let sides = match (path.len() < self.depth)
                .then(|| params(2, self.max_steps).fit(&documents))
                .transpose()
            {
                Ok(None) | Err(Error::TooManyComponents { .. }) => None,
                Err(error) => return Err(error),
                Ok(Some(fit)) => {
                    report.include(fit.steps, fit.stop);
                    Some(fit.model.predict(&documents)?)
                }
            };
            let has_moments = |side: &Counts| {
                (0..side.len()).any(|index| side.length(index) >= 3 && side.weight(index) > 0.0)
            };
            match sides
                .map(|sides| [1, 0].map(|side| documents.filter(|index| sides[index] == side)))
                .filter(|halves| halves.iter().all(has_moments))
            {
                Some(halves) => {
                    open.extend([true, false].into_iter().zip(halves).map(|(turn, half)| {
                        ([&path[..], &[turn]].concat(), std::borrow::Cow::Owned(half))
                    }))
                }
                None => {
                    rows.extend(params(1, 1).fit(&documents)?.model.words.into_vec());
                    weights.push(
                        (0..documents.len())
                            .map(|index| documents.weight(index))
                            .sum(),
                    );
                    paths.push(path);
                }
            }
        }
        let words = Matrix::from_vec(paths.len(), counts.vocabulary_size(), rows)?
            .t()
            .to_matrix();
        let leaves = Topics {
            words,
            weights: crate::samples::normalized(weights),
            ..params(1, 0).fit(counts)?.model
        };
        let leaves = leaves.checked()?;
        Ok(report.map(|()| TopicTree { leaves, paths }))
    }
}
