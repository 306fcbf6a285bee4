//! CP models of counts, by maximum likelihood.
//!
//! With columns that sum to 1, a Poisson CP model is a mixture: an event picks a component, and
//! then its index along each mode independently. So EM fits it, in one pass over the entries a step.

mod climb;
mod events;
mod evidence;
mod mixture;
mod rank;
mod scores;

use polyad_tensor_core::{Observer, Random, Real, SparseTensor, Stop, TensorRef, memory};

use self::climb::Climb;
use self::events::{Events, count_events};
use self::mixture::Mixture;
pub use self::rank::{PoissonRankCandidate, PoissonRankReport};
use crate::error::{check_parameter, check_shape, check_tolerance};
use crate::{Cp, Error, Result};

/// The steps that every start gets, after which the worse half drops out, and so on.
const ROUND: usize = 15;

/// The parameters of a CP model of counts. Start from [`Cp::poisson`].
#[derive(Debug, Clone)]
#[must_use]
pub struct PoissonParams {
    rank: usize,
    restarts: usize,
    prior: f64,
    max_steps: usize,
    tolerance: f64,
    seed: u64,
    observer: Observer,
}

/// A CP model of counts, and how its fit went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PoissonFit<T: Real = f64> {
    /// The expected counts, in [canonical](Cp::canonical) form. They sum to the number of events.
    pub model: Cp<T>,
    /// The model's [log-likelihood](Cp::log_likelihood) per event of the training counts.
    pub log_likelihood: f64,
    /// The model of independent modes, of rank 1, from the smoothed marginals of the training
    /// counts. Keep it to score later counts beside the model.
    pub baseline: Cp<T>,
    /// The baseline's log-likelihood per event of the training counts.
    pub baseline_log_likelihood: f64,
    /// The number of events: the sum of the counts.
    pub events: f64,
    /// The number of steps that led to the model.
    pub steps: usize,
    /// Why the fit stopped.
    pub stop: Stop,
}

impl Cp {
    /// The default parameters for `rank` non-negative components of a tensor of counts, each count
    /// a Poisson draw around the model's value.
    ///
    /// ```
    /// use polyad_decomp::Cp;
    /// use polyad_decomp::tensor_core::{Repeats, SparseTensor};
    ///
    /// // Who bought what: two people buy goods 0 and 1, and a third only good 2.
    /// let at = [0, 0, /**/ 0, 1, /**/ 1, 0, /**/ 1, 1, /**/ 2, 2];
    /// let sales = SparseTensor::new(&[3, 3], &at, &[9.0, 11.0, 10.0, 8.0, 30.0], Repeats::Sum)?;
    /// let fit = Cp::poisson(2).fit_sparse(&sales)?;
    /// assert!(fit.log_likelihood > fit.baseline_log_likelihood + 0.6);
    ///
    /// let surprise = SparseTensor::new(&[3, 3], &[2, 0], &[1.0], Repeats::Sum)?;
    /// let score = fit.model.log_likelihood(&surprise)?;
    /// assert!(score.is_finite() && score < fit.baseline.log_likelihood(&surprise)?);
    /// # Ok::<(), polyad_decomp::Error>(())
    /// ```
    pub fn poisson(rank: usize) -> PoissonParams {
        PoissonParams {
            rank,
            restarts: 7,
            prior: 0.01,
            max_steps: 1000,
            tolerance: 1e-5,
            seed: 0,
            observer: Observer::default(),
        }
    }
}

impl PoissonParams {
    /// How many further random starts to try. All starts take a few steps, the worse half drops
    /// out, and so on. Default: 7.
    pub fn restarts(self, restarts: usize) -> Self {
        Self { restarts, ..self }
    }

    /// The pseudo-counts that each component gets for each index in use, spread like the marginal
    /// of the mode. They keep the likelihood of any later event above 0. Default: 0.01.
    pub fn prior(self, prior: f64) -> Self {
        Self { prior, ..self }
    }

    /// The most steps from one start. Default: 1000.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Stop once steps raise the log-posterior per event by less than this each; 0 runs all steps.
    /// Default: 1e-5.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The seed of the starts. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// An observer that sees each step, with the negative log-posterior per event as the error, and
    /// can cancel the fit.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Fits the dense counts `x`. The time of a step depends only on the counts that are not 0.
    ///
    /// # Errors
    /// As [`fit_sparse`](Self::fit_sparse); an entry that is not finite.
    pub fn fit<T: Real>(&self, x: TensorRef<'_, T>) -> Result<PoissonFit<T>> {
        self.fit_sparse(&SparseTensor::from_dense(x)?)
    }

    /// Fits the counts `x`, of at least two modes, whose absent entries are zeros.
    ///
    /// A step takes `3 · order · rank` flops an entry, in `f64` whatever `T` is.
    ///
    /// # Errors
    /// [`Error::NotACount`] for a negative or fractional entry; no events; a rank of 0.
    pub fn fit_sparse<T: Real>(&self, x: &SparseTensor<T>) -> Result<PoissonFit<T>> {
        self.check(x)?;
        let events = Events::new(x, self.prior)?;
        let mut best = self.best_start(&events)?;
        best.run(self.max_steps, self.tolerance, |step, loss| {
            self.observer
                .report("steps", step, self.max_steps, Some(loss))
        })?;
        let independent = Mixture::independent(&events)?;
        Ok(PoissonFit {
            model: best.mixture().to_cp(&events, x)?,
            log_likelihood: best.mixture().log_likelihood(&events)?,
            baseline: independent.to_cp(&events, x)?,
            baseline_log_likelihood: independent.log_likelihood(&events)?,
            events: events.total,
            steps: best.steps,
            stop: best.stop,
        })
    }

    /// Races the starts, and returns the one that is left.
    fn best_start<'a>(&self, events: &'a Events) -> Result<Climb<'a>> {
        let starts = if self.rank == 1 {
            1
        } else {
            self.restarts.saturating_add(1)
        };
        let mut climbs = Vec::new();
        for start in 0..starts {
            let mut random = Random::stream(self.seed, start as u64);
            climbs.push(Climb::new(
                events,
                Mixture::random(events, self.rank, &mut random)?,
            ));
        }
        let mut limit = 0;
        while climbs.len() > 1 {
            limit = self.max_steps.min(limit + ROUND);
            for climb in &mut climbs {
                climb.run(limit, self.tolerance, |step, loss| {
                    self.observer.report("starts", step, limit, Some(loss))
                })?;
            }
            climbs.sort_by(|a, b| b.height().total_cmp(&a.height()));
            climbs.truncate(climbs.len().div_ceil(2));
        }
        Ok(climbs.swap_remove(0))
    }

    fn check<T: Real>(&self, x: &SparseTensor<T>) -> Result<()> {
        if self.rank == 0 {
            return Err(Error::ZeroRank);
        }
        if x.order() < 2 {
            return Err(Error::OrderTooSmall {
                order: x.order(),
                least: 2,
            });
        }
        let rows = x
            .shape()
            .iter()
            .fold(0, |sum: usize, &size| sum.saturating_add(size));
        memory::checked_len::<f64>(&[rows, self.rank])?;
        check_tolerance(self.tolerance)?;
        check_parameter(
            "the prior",
            self.prior,
            self.prior > 0.0,
            "finite and positive",
        )
    }
}

impl<T: Real> Cp<T> {
    /// The log-likelihood per event of the counts `x`: the mean, over the events, of the natural
    /// logarithm of the share of the model's total that lies at the event's entry. Higher is
    /// better, and the number of events does not matter. It is `−∞` if the model is 0 at an event.
    ///
    /// # Errors
    /// A shape that differs from the model's; [`Error::NotACount`]; no events; a model that has a
    /// negative number, or is all zeros.
    pub fn log_likelihood<U: Real>(&self, x: &SparseTensor<U>) -> Result<f64> {
        check_shape(&self.shape(), x.shape(), None)?;
        let events = count_events(x)?;
        let mixture = Mixture::of_cp(self)?;
        let counts = x.with_values(polyad_tensor_core::vector::cast(x.values()))?;
        let factors = Vec::from_iter(mixture.factors.iter().map(|factor| factor.view()));
        Ok(mixture::log_sum(&counts, &mixture.weights, &factors)? / events)
    }
}
