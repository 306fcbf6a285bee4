//! The protocol of every fit that is a sum over samples.
//!
//! A [`Plan`] says what to accumulate. Its [`Statistics`] are [updated](Update) with batches and
//! merged in any grouping, on one thread or on many machines. The plan then takes a [`Step`]: to
//! the model, or to another plan for one more pass over the data. Empty statistics carry all that
//! accumulating needs, so they are what is sent to a worker.
//!
//! ```
//! use polyad_tensor_core::passes::{self, Plan, Statistics, Step, Update};
//! use serde::{Deserialize, Serialize};
//!
//! /// The mean absolute deviation takes two passes: one for the mean, and one about it.
//! struct Deviation {
//!     mean: Option<f64>,
//! }
//! #[derive(Serialize, Deserialize)]
//! struct Sum {
//!     mean: Option<f64>,
//!     total: f64,
//!     count: f64,
//! }
//!
//! impl Statistics for Sum {
//!     type Error = std::convert::Infallible;
//!     fn merge(&mut self, other: &Self) -> Result<(), Self::Error> {
//!         (self.total, self.count) = (self.total + other.total, self.count + other.count);
//!         Ok(())
//!     }
//! }
//! impl Update<f64> for Sum {
//!     fn update(&mut self, x: f64) -> Result<(), Self::Error> {
//!         self.merge(&Sum {
//!             total: self.mean.map_or(x, |mean| (x - mean).abs()),
//!             count: 1.0,
//!             ..*self
//!         })
//!     }
//! }
//! impl Plan for Deviation {
//!     type Statistics = Sum;
//!     type Output = f64;
//!     fn start(&self) -> Sum {
//!         Sum {
//!             mean: self.mean,
//!             total: 0.0,
//!             count: 0.0,
//!         }
//!     }
//!     fn step(self, sum: Sum) -> Result<Step<Self, f64>, std::convert::Infallible> {
//!         let average = sum.total / sum.count;
//!         Ok(if self.mean.is_some() {
//!             Step::Done(average)
//!         } else {
//!             Step::Again(Self {
//!                 mean: Some(average),
//!             })
//!         })
//!     }
//! }
//!
//! assert_eq!(
//!     passes::run(Deviation { mean: None }, || [1.0, 2.0, 6.0]),
//!     Ok(2.0)
//! );
//! ```

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Sums over samples, whose size does not grow with the number of samples.
pub trait Statistics: Serialize + DeserializeOwned + Send {
    /// Why accumulating or fitting can fail.
    type Error;

    /// Adds the samples of `other`. Any order and grouping gives the same result, up to rounding.
    ///
    /// # Errors
    /// If the two were not started by the same plan, or saw samples of different shapes. `self` is
    /// then unchanged.
    fn merge(&mut self, other: &Self) -> Result<(), Self::Error>;
}

/// Statistics that take samples in the form `Batch`.
pub trait Update<Batch>: Statistics {
    /// Adds the samples of `batch`.
    ///
    /// # Errors
    /// If the batch is not valid. `self` is then unchanged.
    fn update(&mut self, batch: Batch) -> Result<(), Self::Error>;
}

/// One pass of a fit over its data.
pub trait Plan: Sized {
    /// What the pass accumulates.
    type Statistics: Statistics;
    /// What the last pass gives.
    type Output;

    /// The statistics of no samples.
    fn start(&self) -> Self::Statistics;

    /// Draws the conclusion from the statistics of all samples.
    ///
    /// # Errors
    /// If they do not determine a model.
    fn step(self, statistics: Self::Statistics) -> Result<Step<Self, Self::Output>, ErrorOf<Self>>;
}

/// The error of the plan `P`.
pub type ErrorOf<P> = <<P as Plan>::Statistics as Statistics>::Error;

/// What follows a pass.
#[derive(Debug, Clone)]
pub enum Step<P, Output> {
    /// Another pass over the same data.
    Again(P),
    /// The result.
    Done(Output),
}

/// Runs `plan` to its end on the calling thread, reading `batches()` anew for each pass.
///
/// # Errors
/// The first of any update or step.
pub fn run<P: Plan, Batches: IntoIterator>(
    mut plan: P,
    mut batches: impl FnMut() -> Batches,
) -> Result<P::Output, ErrorOf<P>>
where
    P::Statistics: Update<Batches::Item>,
{
    loop {
        let mut statistics = plan.start();
        batches()
            .into_iter()
            .try_for_each(|batch| statistics.update(batch))?;
        match plan.step(statistics)? {
            Step::Again(next) => plan = next,
            Step::Done(output) => return Ok(output),
        }
    }
}
