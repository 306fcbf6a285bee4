//! The parameters of a CP regression, and the fit that they start.

use std::collections::BTreeSet;
use std::marker::PhantomData;

use polyad_tensor_core::{Observer, Real, Stop, Tensor, TensorRef, vector};

use super::data::{Inputs, Moments};
use super::loss::{Targets, class_sizes};
use super::models::check_class_count;
use super::path::{Effort, Path, ladder};
use super::search::{CpSearch, CpTrial, Validation, ranks_up_to};
use super::{CpClassifier, CpRegressor, CpWeights};
use crate::error::check_parameter;
use crate::params::Settings;
use crate::search::Splits;
use crate::training::Training;
use crate::{Error, Folds, Method, Result, Split, samples};

/// The rank at which the two scalings of the inputs are compared, unless one is given.
const PILOT_RANK: usize = 3;

/// The parameters of a [`CpRegressor`] or a [`CpClassifier`].
///
/// The fit minimises the mean loss plus `ridge · Σᵣ λᵣ`, where `λᵣ` is the norm of component `r`.
/// For a matrix of weights that is a ridge on both factors. The loss is half the squared error, or
/// the cross-entropy. Inputs are first centred and brought to a mean variance of 1, and each
/// response to a variance of 1, so the ridge has no unit. The fit keeps those scaled inputs in
/// `f32`, whatever the precision of the data.
#[derive(Debug, Clone)]
#[must_use]
pub struct CpParams<Model> {
    rank: Option<usize>,
    standardize: Option<bool>,
    effort: Effort,
    /// The ridge, the folds, the seed and the observer.
    settings: Settings,
    model: PhantomData<Model>,
}

/// A fitted [`CpRegressor`] or [`CpClassifier`], and what the fit found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CpFit<Model> {
    /// The fitted model, whose weights hold the rank and the ridge that were used.
    pub model: Model,
    /// The results of cross-validation, or `None` if both the rank and the ridge were given.
    pub search: Option<CpSearch>,
    /// Whether the slices of each mode of the inputs were scaled to equal variance.
    pub standardized: bool,
    /// The number of steps in the final fit to all samples. That fit follows a path of falling
    /// ridges down to the model's, and the steps at all of them count.
    pub steps: usize,
    /// Why the fit stopped at the last ridge of its path: [`Stop::Direct`] if the weights are zero.
    pub stop: Stop,
}

/// What the fit to all samples is to do.
struct Choice {
    rank: usize,
    ridge: f64,
    /// The path to that ridge, which is empty if it leaves no weights.
    ridges: Vec<f64>,
}

impl<Model> CpFit<Model> {
    fn map<Other>(self, wrap: impl FnOnce(Model) -> Result<Other>) -> Result<CpFit<Other>> {
        Ok(CpFit {
            model: wrap(self.model)?,
            search: self.search,
            standardized: self.standardized,
            steps: self.steps,
            stop: self.stop,
        })
    }
}

impl<Model> CpParams<Model> {
    pub(super) fn new() -> Self {
        Self {
            rank: None,
            standardize: None,
            effort: Effort {
                tolerance: 1e-6,
                max_steps: 1000,
            },
            settings: Settings::new(Method::Ridge),
            model: PhantomData,
        }
    }

    /// The number of components, of which the ridge may leave some at zero. A higher rank than any
    /// weight tensor of this shape needs is lowered. Default: cross-validated.
    pub fn rank(mut self, rank: usize) -> Self {
        self.rank = Some(rank);
        self
    }

    /// The weight of the penalty. A value below 1e-8 times the smallest ridge that makes all
    /// weights zero acts as that bound. Default: cross-validated.
    pub fn ridge(mut self, ridge: f64) -> Self {
        self.settings.ridge = Some(ridge);
        self
    }

    /// Whether to scale the slices of each mode of the inputs to equal variance, which suits slices
    /// in different units. Default: cross-validated where their variances differ widely, unless a
    /// ridge is given.
    pub fn standardize(mut self, standardize: bool) -> Self {
        self.standardize = Some(standardize);
        self
    }

    /// How cross-validation splits the samples. Default: five [automatic](Folds::Automatic) folds,
    /// of which the rest are skipped once 4000 samples have been held out.
    pub fn folds(mut self, folds: Folds) -> Self {
        self.settings.folds = Some(folds);
        self.settings.splits = None;
        self
    }

    /// Cross-validates on exactly these splits, in place of [`folds`](Self::folds).
    pub fn splits(mut self, splits: impl IntoIterator<Item = Split>) -> Self {
        let splits = Vec::from_iter(splits);
        self = self.folds(Folds::Given(splits.len()));
        self.settings.splits = Some(splits.into());
        self
    }

    /// The most steps of one descent at the final ridge. The fit reaches that ridge along a path of
    /// larger ones, which take only a few steps each. Default: 1000.
    pub fn max_steps(mut self, max_steps: usize) -> Self {
        self.effort.max_steps = max_steps;
        self
    }

    /// Stop once two steps in a row lower the objective by less than this share. Default: 1e-6.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.effort.tolerance = tolerance;
        self
    }

    /// The seed of shuffled folds and of the power method. Default: 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// An observer that sees each ridge tried, in cross-validation and in the final fit, and can
    /// cancel.
    pub fn observer(mut self, observer: Observer) -> Self {
        self.settings.observer = observer;
        self
    }

    fn check(&self) -> Result<()> {
        let tolerance = self.effort.tolerance;
        check_parameter("the rank", 0.0, self.rank != Some(0), "at least 1")?;
        check_parameter(
            "the tolerance",
            tolerance,
            tolerance >= 0.0,
            "finite and not negative",
        )?;
        self.settings.check(&[])
    }

    /// Fits `targets`, whose outputs are in these `units` about these `origins`.
    fn solve<T: Real>(
        &self,
        training: &Training<'_, T>,
        targets: &Targets<'_>,
        origins: &[f64],
        units: &[f64],
    ) -> Result<CpFit<CpWeights>> {
        self.check()?;
        let settings = &self.settings;
        let rows = training.rows();
        let moments = Moments::of(training)?;
        let mut standardized = self.standardize.unwrap_or(false);
        let mut inputs = Inputs::new(training, &moments, standardized)?;
        let entry_of =
            |inputs: &Inputs| Path::new(inputs, targets, rows, 1, settings.seed)?.entry_ridge();
        let longest = inputs.shape.iter().copied().fold(units.len(), usize::max);
        let full_rank = training.inputs().saturating_mul(units.len()) / longest;
        let given_rank = self.rank.map(|rank| rank.min(full_rank));

        let mut search = None;
        let choice = if let Some((rank, ridge)) = given_rank.zip(settings.ridge) {
            Choice {
                rank,
                ridge,
                ridges: ladder(entry_of(&inputs)?, ridge),
            }
        } else {
            let splits = Splits::new(settings, training, None, rows.len())?;
            let validation = Validation::new(targets, &splits, settings)?;
            if self.standardize.is_none() && settings.ridge.is_none() && moments.differ_widely() {
                let pilot = [given_rank.unwrap_or(PILOT_RANK.min(full_rank))];
                let loss = |inputs: &Inputs| -> Result<f64> {
                    let (search, _) = validation.run(inputs, &pilot, entry_of(inputs)?)?;
                    Ok(search.best.loss)
                };
                let scaled = Inputs::new(training, &moments, true)?;
                standardized = loss(&scaled)? < 0.95 * loss(&inputs)?;
                if standardized {
                    inputs = scaled;
                }
            }
            let ranks = given_rank.map_or_else(|| ranks_up_to(full_rank), |rank| vec![rank]);
            let (found, ridges) = validation.run(&inputs, &ranks, entry_of(&inputs)?)?;
            let CpTrial { rank, ridge, .. } = search.insert(found).best;
            Choice {
                rank,
                ridge,
                ridges,
            }
        };

        let Choice {
            rank,
            ridge,
            ridges,
        } = choice;
        let mut path = Path::new(&inputs, targets, rows, rank, settings.seed)?;
        for (step, &ridge) in ridges.iter().enumerate() {
            let loss = targets.reported(path.residuals.mean_loss());
            settings
                .observer
                .report("ridges", step, ridges.len(), Some(loss))?;
            let is_last = step + 1 == ridges.len();
            path.lower(
                ridge,
                if is_last {
                    self.effort
                } else {
                    Effort::PASSING
                },
            )?;
        }
        let components = &path.point.components;
        let rank = given_rank.unwrap_or(components.len().max(1));
        let weights = inputs.restore(components, units, rank)?;
        let offset = |k: usize| origins[k] + units[k] * path.point.intercepts[k];
        let offsets = (0..units.len()).map(offset).collect();
        Ok(CpFit {
            model: CpWeights::new(weights, moments.means, offsets, ridge)?,
            search,
            standardized,
            steps: path.steps,
            stop: path.stop,
        })
    }
}

impl CpParams<CpRegressor> {
    /// Fits responses `y` to inputs `x`. Both have their samples along mode 0, and any order.
    ///
    /// # Errors
    /// Sample counts that differ; numbers that are not finite; an invalid parameter; too few
    /// samples for the folds; cancellation.
    pub fn fit<T: Real>(
        &self,
        x: TensorRef<'_, T>,
        y: TensorRef<'_, T>,
    ) -> Result<CpFit<CpRegressor>> {
        let training = Training::new(x, y, None)?;
        let count = training.rows().len();
        let mut numbers = samples::rows(y, 0..count)?;
        let means = samples::center(&mut numbers, &vec![1.0; count])?;
        let mut units = numbers.column_norms();
        vector::scale(&mut units, (count as f64).sqrt().recip());
        let inverse = |&unit: &f64| if unit > 0.0 { unit.recip() } else { 0.0 };
        numbers.scale_columns(&Vec::from_iter(units.iter().map(inverse)));
        self.solve(&training, &Targets::Numbers(numbers), &means, &units)?
            .map(|weights| CpRegressor::new(weights, y.shape()[1..].to_vec(), means))
    }
}

impl CpParams<CpClassifier> {
    /// Fits a classifier to the inputs `x` and their `classes`, which are numbered from 0.
    ///
    /// # Errors
    /// As for a regressor; a single class; a class without samples.
    pub fn fit<T: Real>(
        &self,
        x: TensorRef<'_, T>,
        classes: &[u32],
    ) -> Result<CpFit<CpClassifier>> {
        check_class_count(x, classes)?;
        let present = BTreeSet::from_iter(classes.iter().copied());
        let count = present.len();
        if count < 2 {
            return Err(Error::OneClass);
        }
        if let Some(class) = (0..count).find(|&class| !present.contains(&(class as u32))) {
            return Err(Error::EmptyClass { class });
        }
        // The folds look at the classes to tell whether the samples are sorted.
        let y = Tensor::from_fn(&[classes.len()], |i| T::from_f64(classes[i[0]].into()))?;
        let targets = Targets::Classes {
            labels: classes,
            count,
        };
        let outputs = targets.outputs();
        let sizes = class_sizes(classes.iter().copied(), count);
        let commonest = (0..count).rev().max_by_key(|&class| sizes[class]);
        let training = Training::new(x, y.view(), None)?;
        self.solve(
            &training,
            &targets,
            &vec![0.0; outputs],
            &vec![1.0; outputs],
        )?
        .map(|weights| CpClassifier::new(weights, commonest.unwrap_or(0) as u32))
    }
}

impl CpRegressor {
    /// The default parameters, under which the rank and the ridge are cross-validated.
    pub fn params() -> CpParams<Self> {
        CpParams::new()
    }
}

impl CpClassifier {
    /// The default parameters, under which the rank and the ridge are cross-validated.
    pub fn params() -> CpParams<Self> {
        CpParams::new()
    }
}
