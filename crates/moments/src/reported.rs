//! How an iteration went, for the estimators whose `fit` returns the model alone.

use polyad_tensor_core::Stop;

/// A model, with the steps that its fit took and why they stopped.
///
/// ```
/// use polyad_moments::{LinearClassifier, tensor_core::{Matrix, Stop}};
///
/// let x = Matrix::from_fn(90, 1, |i, _| i as f64)?;
/// let classes = Vec::from_iter((0..90).map(|i| i / 30));
/// let fit = LinearClassifier::params().max_steps(2).fit_reported(x.view(), &classes)?;
/// assert_eq!((fit.steps, fit.stop), (2, Stop::Limit));
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Reported<Model> {
    /// What `fit` returns.
    pub model: Model,
    /// The steps taken.
    pub steps: usize,
    /// Why the steps stopped.
    pub stop: Stop,
}

impl<Model> Reported<Model> {
    /// A model that took no iteration.
    pub(crate) fn direct(model: Model) -> Self {
        Self {
            model,
            steps: 0,
            stop: Stop::Direct,
        }
    }

    /// The same report, of what is made of the model.
    pub(crate) fn map<Other>(self, make: impl FnOnce(Model) -> Other) -> Reported<Other> {
        Reported {
            model: make(self.model),
            steps: self.steps,
            stop: self.stop,
        }
    }

    /// Counts in one of several separate iterations. The report is of the longest, and of the
    /// limit if any of them reached it.
    pub(crate) fn include(&mut self, steps: usize, stop: Stop) {
        self.steps = self.steps.max(steps);
        if self.stop == Stop::Direct || stop == Stop::Limit {
            self.stop = stop;
        }
    }
}
