//! Sums over the samples, from which a linear model follows without the samples themselves.

mod pass;
mod record;
mod stream;

use std::borrow::Cow;
use std::collections::HashMap;

use polyad_tensor_core::passes::{self, Plan, Step, Update};
use polyad_tensor_core::{MatrixRef, Real, Tensor, TensorRef, distance, mode_product, vector};
use serde::{Deserialize, Serialize};

pub use pass::Pass;
pub use stream::Stream;

use crate::fit::conclude;
use crate::reduction::Summable;
use crate::responses::Responses;
use crate::search::{self, DEFAULT_FOLDS, Scales, Survey, count_distinct};
use crate::sums::Sums;
use crate::training::Training;
use crate::{Error, Fit, Folds, Kernel, Params, Regressor, Result, samples};

/// Mergeable statistics of a linear regression, for data that comes in batches, lies in several
/// places, or is larger than memory. They take `d₀·(d₀ + D)` numbers for each fold, whatever the
/// number of samples.
///
/// So that cross-validation can choose the ranks or the ridge, each fold has its own sums. A
/// sample's fold follows from its content, so neither the batching nor the order of merging affects
/// the model, and copies of a sample share a fold. These are shuffled folds: for rows that may be
/// in time order, fill the statistics through a [`Pass`] or a [`Stream`].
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
/// let mut here = params.statistics();
/// let mut there = params.statistics();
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
    /// Whether any sample got its fold by its content. If none did, the folds count as blocks.
    shuffled: bool,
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
            Some(folds) => folds.parts().max(1),
            None => DEFAULT_FOLDS,
        };
        Statistics::empty(folds, self.settings.may_use_grams())
    }

    /// Fits the linear model of all samples in `statistics`. With ranks and ridge given, the model
    /// equals the one from [`fit`](Self::fit).
    ///
    /// # Errors
    /// A kernel that is not linear; no samples; parameters left to cross-validation when the
    /// statistics have only one fold, or other folds than these parameters ask for; the errors of
    /// `fit`.
    pub fn fit_statistics(&self, statistics: &Statistics) -> Result<Fit> {
        let total = statistics.total()?;
        let mut settings = self.settings.for_shape(total.responses.mean.shape());
        settings.check(total.responses.mean.shape())?;
        if settings.kernel != Kernel::Linear {
            return Err(Error::Unsupported(
                "statistics do not keep the samples that a kernel needs",
            ));
        }
        let summable = Summable::of_inputs(
            total.input_mean.len(),
            statistics.samples as usize,
            statistics.epsilon,
        );
        let (choice, search) = match settings.given() {
            Some(choice) => (choice, None),
            None if settings.splits.is_some() => {
                return Err(Error::Unsupported(
                    "statistics do not keep the samples that given folds name; fit the samples, \
                     or name a kind of folds",
                ));
            }
            None if statistics.parts.len() < 2 => {
                return Err(Error::Unsupported(
                    "these statistics have samples in only one fold, so they cannot \
                     cross-validate; give the ranks and the ridge",
                ));
            }
            None => {
                let folds = statistics.folds_for(settings.folds)?;
                let parts: Vec<&Sums> = statistics.parts.iter().map(|(_, sums)| sums).collect();
                let mut variances = total.input_gram.diagonal();
                vector::scale(&mut variances, total.weight.recip());
                samples::drop_rounding(&mut variances, &total.input_mean, statistics.epsilon);
                let count = statistics.samples as usize;
                let scales = Scales::new(count, total.input_mean.clone(), &variances);
                let search = scales.choose(&mut settings, |settings| {
                    search::explore(settings, 1.0, |_| {
                        search::of_parts(settings, &summable, &parts, folds.is_forward())
                    })
                })?;
                (search.choice(&settings), Some((search, folds)))
            }
        };
        let problem = summable.problem(&settings, total, choice.ridge)?;
        let fit = conclude(
            &settings,
            &choice,
            problem,
            Vec::new(),
            &statistics.input_shape,
        )?;
        Ok(fit.after(search))
    }
}

impl Statistics {
    fn empty(folds: usize, grams: bool) -> Self {
        Self {
            folds,
            grams,
            shuffled: false,
            samples: 0,
            epsilon: 0.0,
            input_shape: Vec::new(),
            parts: Vec::new(),
        }
    }

    /// The folds of a search, which must be those `asked` for.
    fn folds_for(&self, asked: Option<Folds>) -> Result<Folds> {
        let kept = self.split();
        match asked {
            None => Ok(kept),
            Some(asked) if asked == kept || asked == Folds::Automatic(self.folds) => Ok(kept),
            Some(asked) if asked.is_forward() && kept == Folds::Blocked(asked.parts()) => Ok(asked),
            Some(asked) => Err(Error::OtherFolds { asked, kept }),
        }
    }

    /// Adds a batch of samples.
    ///
    /// # Errors
    /// Shapes that differ from earlier batches; those of [`Params::fit`] about the arrays.
    pub fn update<T: Real>(&mut self, x: TensorRef<'_, T>, y: TensorRef<'_, T>) -> Result<()> {
        self.update_with(x, y, None, None)
    }

    /// Adds a batch with `weights`, if given. If `fold` is given, the whole batch goes to that
    /// fold, as it should where neighbouring samples resemble each other.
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
        let batch = self.batch(x, y, weights)?;
        match fold {
            Some(fold) if fold >= self.folds => Err(Error::InvalidParameter {
                name: "the fold",
                value: fold as f64,
                allowed: "below the number of folds",
            }),
            Some(fold) => self.add(&batch, &vec![fold; batch.rows().len()]),
            None => self.deal(&batch),
        }
    }

    /// Checks a batch, also against the earlier ones.
    fn batch<'a, T: Real>(
        &self,
        x: TensorRef<'a, T>,
        y: TensorRef<'a, T>,
        weights: Option<&'a [f64]>,
    ) -> Result<Training<'a, T>> {
        let batch = Training::new(x, y, weights)?;
        self.check_shapes(batch.input_shape(), batch.response_shape())?;
        Ok(batch)
    }

    /// Adds each sample to the fold that follows from its content.
    fn deal<T: Real>(&mut self, batch: &Training<'_, T>) -> Result<()> {
        let count = batch.rows().len();
        let mut hashes = match self.folds {
            1 => vec![0; count],
            _ => batch.fingerprints()?,
        };
        let kinds = count_distinct(&hashes);
        if self.folds > 1 && kinds < count && Survey::of(batch)?.repeats_by_chance(kinds, count) {
            // These are no copies, and are dealt out in turn.
            let mut repeats: HashMap<u64, u64> = HashMap::new();
            for hash in &mut hashes {
                let earlier = repeats.entry(*hash).and_modify(|n| *n += 1).or_default();
                *hash = hash.wrapping_add(*earlier);
            }
        }
        let fold = |hash: u64| (hash % self.folds as u64) as usize;
        self.add(batch, &Vec::from_iter(hashes.into_iter().map(fold)))?;
        self.shuffled |= count > 0;
        Ok(())
    }

    /// Adds each sample to its one of `folds`.
    fn add<T: Real>(&mut self, training: &Training<'_, T>, folds: &[usize]) -> Result<()> {
        let rows = training.rows().iter().copied();
        let mut assigned = Vec::from_iter(folds.iter().copied().zip(rows));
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
        )?;
        self.shuffled |= other.shuffled;
        Ok(())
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

    /// The kind and number of the folds: shuffled if any sample got its fold by its content, and
    /// otherwise blocked.
    pub fn split(&self) -> Folds {
        if self.shuffled {
            Folds::Shuffled(self.folds)
        } else {
            Folds::Blocked(self.folds)
        }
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

    /// The weighted RMSE on these samples of the linear `model`, and then of always predicting its
    /// mean training response. Both come from differences of squares, so a value below `1e-8` of
    /// the responses' spread is rounding noise.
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

impl Sums {
    /// The RMSE of a linear `model`, and that of its mean training response.
    pub(crate) fn rmse(&self, model: &Regressor) -> Result<(f64, f64)> {
        if model.kernel() != Kernel::Linear {
            return Err(Error::Unsupported(
                "statistics do not keep the samples that a kernel needs",
            ));
        }
        let coefficients = model.coefficients()?;
        let Responses { mean, squares, .. } = &self.responses;
        let mut slope = mode_product(coefficients.view(), self.input_gram.view(), 0)?;
        vector::add_scaled(slope.as_mut_slice(), -2.0, self.cross.as_slice());
        let at_mean = model
            .predict_rows::<f64>(MatrixRef::from_row(&self.input_mean).to_matrix())?
            .reshape(mean.shape())?;
        let rmse = |spread: f64, level: &Tensor| -> Result<f64> {
            Ok(
                ((spread.max(0.0) / self.weight + distance(level.view(), mean.view())?.powi(2))
                    / mean.len() as f64)
                    .sqrt(),
            )
        };
        Ok((
            rmse(
                squares + vector::dot(slope.as_slice(), coefficients.as_slice()),
                &at_mean,
            )?,
            rmse(*squares, &model.mean)?,
        ))
    }
}
