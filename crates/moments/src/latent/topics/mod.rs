//! Topic models.

mod counts;
mod infer;
mod params;
mod plan;
mod power;
mod terms;
mod tree;
mod words;

pub use counts::Counts;
pub use params::{TopicsFit, TopicsParams};
pub use plan::TopicsPlan;
use polyad_tensor_core::{Matrix, record, vector};
pub(super) use terms::terms;
pub use tree::{TopicTree, TopicTreeParams};

use self::counts::Term;
use self::infer::Inference;
use crate::error::{check_model, is_distribution};
use crate::{Error, Result, samples};

/// The share of the background that new documents see in every topic, so that no word is
/// impossible.
const BACKGROUND: f64 = 0.02;
/// The steps of EM on the proportions of a new document.
const STEPS: usize = 50;

/// Latent Dirichlet allocation: each document has its own proportions of the topics, which are
/// distributions over the words. At a concentration of 0, each document has a single topic.
///
/// ```
/// use polyad_moments::{Counts, Topics, tensor_core::Random};
///
/// // Each document draws on five words of its own topic.
/// let mut counts = Counts::new(15)?;
/// let mut random = Random::new(0);
/// for document in 0..600 {
///     counts.push((0..20).map(|_| ((5 * (document % 3) + random.below(5)) as u32, 1)))?;
/// }
/// let model = Topics::params(3).concentration(0.1).fit(&counts)?.model;
/// let mut words = model.top_words(model.predict(&counts)?[1] as usize, 5);
/// words.sort();
/// assert_eq!(words, [5, 6, 7, 8, 9]);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Topics {
    /// A column for each topic, so that a word's probabilities lie together.
    words: Matrix,
    weights: Vec<f64>,
    concentration: f64,
    background: Vec<f64>,
}

record!(
    Topics { words: Matrix, weights: Vec<f64>, concentration: f64, background: Vec<f64> }
    => |words, weights, concentration, background| {
        Topics {
            words,
            weights,
            concentration,
            background,
        }
        .checked()
    }
);

/// How well half of each document predicts its other half.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct TopicScore {
    /// The perplexity of the predicted tokens, `exp(mean(−ln p))`; lower is better.
    pub perplexity: f64,
    /// The perplexity of the baseline, which predicts each word by its frequency in training.
    pub baseline_perplexity: f64,
}

impl Topics {
    /// The model with a row of `topics` and a mean proportion in `weights` for each topic. The
    /// Dirichlet parameters are `concentration·weights`.
    ///
    /// # Errors
    /// Sizes that disagree; a topic or weights that are not a probability distribution; a negative
    /// concentration.
    pub fn new(topics: &Matrix, weights: Vec<f64>, concentration: f64) -> Result<Self> {
        check_model("a topic model", topics.rows() == weights.len(), &[])?;
        let background = samples::normalized(
            topics
                .t()
                .matvec(&weights)?
                .iter()
                .map(|share| share + 1e-9 / topics.cols() as f64)
                .collect(),
        );
        Self {
            words: topics.t().to_matrix(),
            weights,
            concentration,
            background,
        }
        .checked()
    }

    fn checked(self) -> Result<Self> {
        let sizes = self.words.shape() == [self.background.len(), self.weights.len()]
            && self.concentration >= 0.0;
        let topics = self.words.as_slice().iter().all(|&share| share >= 0.0)
            && samples::column_sums(&self.words)
                .iter()
                .all(|&sum| is_distribution(&[sum]));
        let valid = sizes
            && topics
            && is_distribution(&self.weights)
            && is_distribution(&self.background)
            && self.background.iter().all(|&share| share > 0.0);
        check_model("a topic model", valid, &[&[self.concentration]]).map(|()| self)
    }

    /// A row for each topic: its distribution over the words.
    pub fn topics(&self) -> polyad_tensor_core::MatrixRef<'_> {
        self.words.t()
    }

    /// The mean proportion of each topic. A fit sorts them, the largest first.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// `α₀`, the sum of the Dirichlet parameters.
    pub fn concentration(&self) -> f64 {
        self.concentration
    }

    /// The frequency of each word in the training documents, slightly smoothed.
    pub fn background(&self) -> &[f64] {
        &self.background
    }

    /// The `count` likeliest words of a `topic`. Panics if there is no such topic.
    pub fn top_words(&self, topic: usize, count: usize) -> Vec<u32> {
        samples::falling(&self.words.view().column(topic))
            .into_iter()
            .take(count)
            .map(|word| word as u32)
            .collect()
    }

    /// The model with a `share` of the background in every topic.
    fn blurred(&self, share: f64) -> Self {
        let mut words = samples::mapped(self.words.clone(), |own| (1.0 - share) * own);
        words
            .iter_rows_mut()
            .zip(&self.background)
            .for_each(|(row, background)| {
                row.iter_mut()
                    .for_each(|entry| *entry += share * background)
            });
        Self {
            words,
            weights: self.weights.clone(),
            concentration: self.concentration,
            background: self.background.clone(),
        }
    }

    fn reordered(&self, order: &[usize]) -> Result<Self> {
        let words = Matrix::from_fn(self.words.rows(), order.len(), |word, topic| {
            self.words[[word, order[topic]]]
        })?;
        Self {
            words,
            weights: order.iter().map(|&topic| self.weights[topic]).collect(),
            concentration: self.concentration,
            background: self.background.clone(),
        }
        .checked()
    }

    /// The proportions of the topics in each document. At a concentration of 0, they are the
    /// posterior of the document's single topic. An empty document gets the mean proportions.
    ///
    /// # Errors
    /// A vocabulary whose size is not the model's.
    pub fn transform(&self, counts: &Counts) -> Result<Matrix> {
        counts.check_vocabulary(self.words.rows())?;
        let model = self.blurred(BACKGROUND);
        samples::map(counts.len(), self.weights.len(), |documents| {
            let mut inference = Inference::new(&model);
            Ok(Matrix::from_vec(
                documents.len(),
                self.weights.len(),
                documents
                    .flat_map(|index| inference.run(counts.terms(index), STEPS).to_vec())
                    .collect(),
            )?)
        })
    }

    /// The main topic of each document.
    ///
    /// # Errors
    /// As [`transform`](Self::transform).
    pub fn predict(&self, counts: &Counts) -> Result<Vec<u32>> {
        Ok(self
            .transform(counts)?
            .iter_rows()
            .map(|row| samples::arg_max(row) as u32)
            .collect())
    }

    /// The perplexity of held-out tokens. Each document's tokens are sorted by word; every second
    /// token is used to infer the document's proportions, and the remaining tokens are scored.
    ///
    /// # Errors
    /// A vocabulary whose size is not the model's; no document with at least two tokens.
    pub fn score(&self, counts: &Counts) -> Result<TopicScore> {
        counts.check_vocabulary(self.words.rows())?;
        let model = self.blurred(BACKGROUND);
        let [sums] = samples::sum(counts.len(), [[1, 3]], |documents, [sums]| {
            let mut inference = Inference::new(&model);
            for index in documents {
                let halve = |tokens_before: &mut u64, term: Term| {
                    let is_odd = *tokens_before % 2 == 1;
                    *tokens_before += u64::from(term.tokens);
                    let tokens = if is_odd {
                        term.tokens / 2
                    } else {
                        term.tokens.div_ceil(2)
                    };
                    Some(Term { tokens, ..term })
                };
                let seen = Vec::from_iter(counts.terms(index).scan(0, halve));
                let proportions = inference.run(seen.iter().copied(), STEPS);
                for (term, seen) in counts.terms(index).zip(&seen) {
                    let terms = [
                        1.0,
                        vector::dot(model.words.row(term.word), proportions).ln(),
                        self.background[term.word].ln(),
                    ];
                    vector::add_scaled(
                        sums.as_mut_slice(),
                        counts.weight(index) * (term.amount() - seen.amount()),
                        &terms,
                    );
                }
            }
            Ok::<_, Error>(())
        })?;
        if sums[[0, 0]] == 0.0 {
            return Err(Error::ShortDocuments { least: 2 });
        }
        Ok(TopicScore {
            perplexity: (-sums[[0, 1]] / sums[[0, 0]]).exp(),
            baseline_perplexity: (-sums[[0, 2]] / sums[[0, 0]]).exp(),
        })
    }
}
