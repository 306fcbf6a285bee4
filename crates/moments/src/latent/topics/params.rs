use polyad_tensor_core::{Observer, Stop};

use crate::latent::run;
use crate::{Counts, Result, Start, Topics};

/// The parameters of a topic model's fit. Start from [`Topics::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct TopicsParams {
    pub(super) topics: usize,
    pub(super) concentration: f64,
    pub(super) start: Start,
    pub(super) max_steps: usize,
    /// Whether to refuse more topics than the moments show, instead of starting the rest at random.
    pub(super) needs_moments: bool,
    pub(super) seed: u64,
    pub(super) observer: Observer,
}

/// A topic model, and what its fit found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TopicsFit {
    /// The model.
    pub model: Topics,
    /// The leading eigenvalues of the scaled second moment, about ten more than there are topics.
    /// One stands out for each topic. Empty after a random start.
    pub spectrum: Vec<f64>,
    /// How many topics were started from the moments. The moments of a small corpus may show fewer
    /// topics than were asked for, and the other topics then start at random.
    pub from_moments: usize,
    /// The steps of EM.
    pub steps: usize,
    /// Why EM stopped. The default number of steps only polishes the start, and seldom reaches
    /// convergence.
    pub stop: Stop,
}

impl Topics {
    /// The default parameters for this many `topics`.
    pub fn params(topics: usize) -> TopicsParams {
        TopicsParams {
            topics,
            concentration: 1.0,
            start: Start::Moments,
            max_steps: 10,
            needs_moments: false,
            seed: 0,
            observer: Observer::default(),
        }
    }
}

impl TopicsParams {
    /// `α₀`: about how many topics a document has, and 0 for exactly one. Default: 1.
    pub fn concentration(self, concentration: f64) -> Self {
        Self {
            concentration,
            ..self
        }
    }

    /// Where EM begins. Default: at the moments.
    pub fn start(self, start: Start) -> Self {
        Self { start, ..self }
    }

    /// The most steps of EM. With 0, the result is the start. Default: 10.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// The seed of the start. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the progress, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Fits documents. The time is linear in their non-zero counts, and the memory is a few hundred
    /// numbers for each word of the vocabulary. Documents of fewer than three tokens take no part
    /// in the moments.
    ///
    /// # Errors
    /// No document with at least three tokens; more topics than words or, without EM, than the
    /// moments show; a parameter out of range.
    pub fn fit(&self, counts: &Counts) -> Result<TopicsFit> {
        run(self.plan()?, counts, &self.observer)
    }
}
