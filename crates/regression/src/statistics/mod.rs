//! Sums over the samples, from which a linear model follows without the samples themselves.

mod record;
mod responses;
mod sums;

use std::borrow::Cow;
use std::collections::HashMap;

use polyad_tensor_core::passes::{self, Plan, Step, Update};
use polyad_tensor_core::{Real, TensorRef};
use serde::{Deserialize, Serialize};

pub(crate) use responses::{Responses, mean_and_sums, weighted_sums};
pub(crate) use sums::Sums;

use crate::fit::conclude;
use crate::reduction::Summable;
use crate::search::{self, DEFAULT_FOLDS};
use crate::training::Training;
use crate::{Error, Fit, Folds, Kernel, Params, Regressor, Result, samples};

/// Mergeable statistics of a linear regression, for data that comes in batches, lies in several
/// places, or is larger than memory. They take `d₀·(d₀ + D)` numbers for each fold, whatever the
/// number of samples.
///
/// To leave ranks or the ridge to cross-validation, they keep the folds apart. A sample's fold
/// follows from its content, so neither the batching nor the order of merging affects the model,
/// unless samples repeat.
///
/// ```
/// use polyad_regression::{
///     Holrr,
///     tensor_core::{Random, Tensor, distance},
/// };
///
/// let x: Tensor = Random::new(0).normal_tensor(&[50, 4])?;
/// let y: Tensor = Random::new(1).normal_tensor(&[50, 3, 3])?;
/// let params = Holrr::params().ranks([2, 2, 2]).ridge(0.1);
///
/// let (mut here, mut there) = (params.statistics(), params.statistics());
/// here.update(x.view().slice(0, 0..20)?, y.view().slice(0, 0..20)?)?;
/// there.update(x.view().slice(0, 20..50)?, y.view().slice(0, 20..50)?)?;
/// here.merge(&there)?;
///
/// let (streamed, whole) = (
///     params.fit_statistics(&here)?.model,
///     params.fit(x.view(), y.view())?.model,
/// );
/// assert!(
///     distance(
///         streamed.coefficients()?.view(),
///         whole.coefficients()?.view()
///     )? < 1e-12
/// );
/// # Ok::<(), polyad_regression::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "record::Record", into = "record::Record")]
pub struct Statistics {
    folds: usize,
    /// Whether the Gram matrices of the response modes are kept.
    grams: bool,
    samples: u64,
    /// Of the coarsest data so far.
    epsilon: f64,
    input_shape: Vec<usize>,
    /// The folds that have samples, rising.
    parts: Vec<(usize, Sums)>,
}

impl<E> Params<E> {
    /// Empty statistics that hold what a fit with these parameters needs: one fold if nothing is
    /// left to choose, and otherwise as many as [`folds`](Self::folds) says.
    pub fn statistics(&self) -> Statistics {
        let folds = match self.settings.folds {
            _ if self.settings.given().is_some() => 1,
            Some(Folds::Blocked(count) | Folds::Shuffled(count) | Folds::Forward(count)) => {
                count.max(1)
            }
            None => DEFAULT_FOLDS,
        };
        Statistics {
            folds,
            grams: self.settings.may_use_grams(),
            samples: 0,
            epsilon: 0.0,
            input_shape: Vec::new(),
            parts: Vec::new(),
        }
    }

    /// The linear model of all samples in `statistics`. With ranks and ridge given, it equals that
    /// of [`fit`](Self::fit).
    ///
    /// # Errors
    /// A kernel, or forward folds; no samples; parameters to choose but only one fold; those of
    /// `fit`.
    pub fn fit_statistics(&self, statistics: &Statistics) -> Result<Fit> {
        let total = statistics.total()?;
        let settings = &self.settings.for_shape(total.responses.mean.shape());
        settings.check(total.responses.mean.shape())?;
        if settings.kernel != Kernel::Linear || matches!(settings.folds, Some(Folds::Forward(_))) {
            return Err(Error::Unsupported(
                "statistics do not keep the samples that a kernel or forward folds need",
            ));
        }
        let summable = Summable::of_inputs(
            total.input_mean.len(),
            statistics.samples as usize,
            statistics.epsilon,
        );
        let (choice, search) = match settings.given() {
            Some(choice) => (choice, None),
            None if statistics.parts.len() < 2 => {
                return Err(Error::Unsupported(
                    "these statistics have samples in only one fold, so they cannot \
                     cross-validate; give the ranks and the ridge",
                ));
            }
            None => {
                let parts: Vec<&Sums> = statistics.parts.iter().map(|(_, sums)| sums).collect();
                let search = search::explore(settings, 1.0, |_| {
                    search::of_parts(settings, &summable, &parts, false)
                })?;
                (search.choice(settings), Some(search))
            }
        };
        conclude(
            settings,
            &choice,
            summable.problem(settings, total, choice.ridge)?,
            Vec::new(),
            search,
            &statistics.input_shape,
        )
    }
}

impl Statistics {
    /// Adds a batch of samples.
    ///
    /// # Errors
    /// Shapes that differ from earlier batches; those of [`Params::fit`] about the arrays.
    pub fn update<T: Real>(&mut self, x: TensorRef<'_, T>, y: TensorRef<'_, T>) -> Result<()> {
        self.update_with(x, y, None, None)
    }

    /// Adds a batch with `weights`, if given. If `fold` is given, the whole batch goes to that one,
    /// as it should where neighbouring samples resemble each other.
    ///
    /// # Errors
    /// As [`update`](Self::update); invalid weights; a fold that does not exist.
    pub fn update_with<T: Real>(
        &mut self,
        x: TensorRef<'_, T>,
        y: TensorRef<'_, T>,
        weights: Option<&[f64]>,
        fold: Option<usize>,
    ) -> Result<()> {
        let training = Training::new(x, y, weights)?;
        if let Some(fold) = fold.filter(|&fold| fold >= self.folds) {
            return Err(Error::InvalidParameter {
                name: "the fold",
                value: fold as f64,
                allowed: "below the number of folds",
            });
        }
        self.check_shapes(training.input_shape(), training.response_shape())?;
        let mut copies: HashMap<u64, u64> = HashMap::new();
        let fold_of = |row| match fold.or((self.folds == 1).then_some(0)) {
            Some(fold) => Ok((fold, row)),
            // Equal samples are dealt out in turn; in one fold, nothing could predict them.
            None => training.fingerprint(row).map(|hash| {
                let copy = *copies
                    .entry(hash)
                    .and_modify(|copy| *copy += 1)
                    .or_default();
                ((hash.wrapping_add(copy) % self.folds as u64) as usize, row)
            }),
        };
        let mut assigned = training
            .rows()
            .iter()
            .copied()
            .map(fold_of)
            .collect::<Result<Vec<_>>>()?;
        assigned.sort_unstable();
        let grams = vec![self.grams; training.response_shape().len()];
        let part = |run: &[(usize, usize)]| {
            let rows: Vec<usize> = run.iter().map(|&(_, row)| row).collect();
            Ok((
                run[0].0,
                training.subset(&rows).sums(&grams, training.inputs(), Ok)?,
            ))
        };
        let parts = assigned
            .chunk_by(|a, b| a.0 == b.0)
            .map(part)
            .collect::<Result<Vec<_>>>()?;
        self.absorb(
            parts
                .into_iter()
                .map(|(fold, sums)| (fold, Cow::Owned(sums))),
            assigned.len() as u64,
            T::EPSILON,
            training.input_shape(),
        )
    }

    /// Adds the samples of `other`.
    ///
    /// # Errors
    /// Samples of different shapes; statistics that were started by different parameters.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if let Some(response_shape) = other.response_shape() {
            self.check_shapes(&other.input_shape, response_shape)?;
        }
        if (self.folds, self.grams) != (other.folds, other.grams) {
            return Err(Error::Unsupported(
                "the statistics were accumulated for different methods or numbers of folds",
            ));
        }
        self.absorb(
            other
                .parts
                .iter()
                .map(|(fold, sums)| (*fold, Cow::Borrowed(sums))),
            other.samples,
            other.epsilon,
            &other.input_shape,
        )
    }

    fn absorb<'a>(
        &mut self,
        parts: impl Iterator<Item = (usize, Cow<'a, Sums>)>,
        samples: u64,
        epsilon: f64,
        input_shape: &[usize],
    ) -> Result<()> {
        for (fold, sums) in parts {
            match self.parts.binary_search_by_key(&fold, |part| part.0) {
                Ok(i) => self.parts[i].1.merge(&sums)?,
                Err(i) => self.parts.insert(i, (fold, sums.into_owned())),
            }
            self.input_shape = input_shape.to_vec();
        }
        (self.samples, self.epsilon) = (
            self.samples.saturating_add(samples),
            self.epsilon.max(epsilon),
        );
        Ok(())
    }

    fn check_shapes(&self, input_shape: &[usize], response_shape: &[usize]) -> Result<()> {
        let Some(known) = self.response_shape() else {
            return Ok(());
        };
        samples::check_same_shape("inputs", &self.input_shape, input_shape)?;
        samples::check_same_shape("responses", known, response_shape)
    }

    /// The number of samples so far.
    pub fn samples(&self) -> u64 {
        self.samples
    }

    /// The number of folds that are kept apart.
    pub fn folds(&self) -> usize {
        self.folds
    }

    /// The shape of one input, once there are samples.
    pub fn input_shape(&self) -> Option<&[usize]> {
        self.parts.first().map(|_| &self.input_shape[..])
    }

    /// The shape of one response, once there are samples.
    pub fn response_shape(&self) -> Option<&[usize]> {
        self.parts
            .first()
            .map(|(_, sums)| sums.responses.mean.shape())
    }

    /// The weighted RMSE of the linear `model` on these samples, and that of its mean training
    /// response. They come from differences of squares, so below `1e-8` of the spread they are
    /// noise.
    ///
    /// # Errors
    /// No samples; a model with a kernel, or of other shapes.
    pub fn rmse(&self, model: &Regressor) -> Result<(f64, f64)> {
        self.check_shapes(model.input_shape(), model.response_shape())?;
        self.total()?.rmse(model)
    }

    fn total(&self) -> Result<Sums> {
        Sums::total(self.parts.iter().map(|(_, sums)| sums))
    }
}

impl passes::Statistics for Statistics {
    type Error = Error;

    fn merge(&mut self, other: &Self) -> Result<()> {
        Self::merge(self, other)
    }
}

/// A batch is the inputs and the responses.
impl<T: Real> Update<(TensorRef<'_, T>, TensorRef<'_, T>)> for Statistics {
    fn update(&mut self, (x, y): (TensorRef<'_, T>, TensorRef<'_, T>)) -> Result<()> {
        Self::update(self, x, y)
    }
}

/// A regression takes one pass.
impl<E> Plan for Params<E> {
    type Statistics = Statistics;
    type Output = Fit;

    fn start(&self) -> Statistics {
        self.statistics()
    }

    fn step(self, statistics: Statistics) -> Result<Step<Self, Fit>> {
        self.fit_statistics(&statistics).map(Step::Done)
    }
}
