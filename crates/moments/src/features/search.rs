//! Chooses the number of features, the shrinkage and the ridge by cross-validation.
//!
//! The simplest candidate is logistic regression on standardised columns: full shrinkage, no
//! features, and a ridge of `1/N`. Another replaces it only if its held-out loss is clearly less.

use std::collections::HashMap;
use std::sync::OnceLock;

use polyad_tensor_core::{Matrix, MatrixRef, Observer, vector};
use rayon::prelude::*;

use super::expansion::expand;
use super::extract::Count;
use super::folds::Part;
use super::training::Training;
use super::whitening::Axes;
use crate::score::Inputs;
use crate::{
    Directions, Error, Head, LinearClassifierParams, Result, ScoreModel, SteinFeatures,
    SteinFeaturesParams, samples,
};

/// The shrinkages that are tried, the simplest first.
const SHRINKAGES: [f64; 4] = [1.0, 0.3, 0.01, 0.0];
/// Beyond so many columns, an exact whitening is tried only if there are as many rows.
const WIDE: usize = 1000;
/// The most features that are chosen, and the most third-order ones of a class or output.
const MOST_FEATURES: usize = 1024;
const MOST_THIRD_ORDER: usize = 4;
/// Softmax ridges are `RIDGE_STEP^k / N`, for `k` within these bounds.
const RIDGE_STEP: f64 = 4.0;
const RIDGE_POWERS: std::ops::RangeInclusive<i32> = -4..=6;
/// A walk goes on only while each step takes this share off the loss.
const GAIN: f64 = 0.005;
/// The standard errors by which the best of some dozen candidates must beat a simpler one.
const CLEAR: f64 = 2.0;

/// What a fit goes on with.
pub(super) struct Choice {
    pub count: Count,
    pub shrinkage: f64,
    /// The ridge of a softmax head, if it was left open.
    pub ridge: Option<f64>,
}

/// The linear model by which candidates are judged.
pub(super) struct Judge {
    pub head: LinearClassifierParams,
    /// Whether it sees the whitened input beside the features.
    pub sees_input: bool,
    /// Whether the fit has a use for its ridge.
    pub is_kept: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Candidate {
    /// Its place among the shrinkages.
    shrinkage: usize,
    count: usize,
    ridge_power: i32,
}

struct Fold {
    training: Part,
    held_out: Part,
    /// The unlabelled rows in the fold's own coordinates, if it has such.
    unlabeled: Option<Matrix>,
    axes: OnceLock<Result<Axes>>,
    /// For each shrinkage, all the features that candidates take their first from.
    features: Vec<SteinFeatures>,
}

struct Search<'a> {
    judge: &'a Judge,
    observer: &'a Observer,
    folds: Vec<Fold>,
    /// The loss of each held-out row.
    losses: HashMap<Candidate, Vec<f64>>,
}

impl SteinFeaturesParams {
    /// The shrinkages that the settings allow for inputs of this shape.
    fn shrinkages(&self, rows: usize, columns: usize) -> Vec<f64> {
        match self.shrinkage {
            Some(shrinkage) => vec![shrinkage],
            None if self.dimensions.is_some() || matches!(self.score, ScoreModel::Given(_)) => {
                vec![0.0]
            }
            None => {
                let is_affordable = |&shrinkage: &f64| shrinkage > 0.0 || columns <= rows.max(WIDE);
                SHRINKAGES.into_iter().filter(is_affordable).collect()
            }
        }
    }

    /// Settles what was left open, on a `sample` of the `total` labelled rows.
    pub(super) fn choose(
        &self,
        sample: impl FnOnce() -> Result<Part>,
        [total, columns]: [usize; 2],
        unlabeled: Option<MatrixRef<'_>>,
        judge: &Judge,
    ) -> Result<Choice> {
        let rows = total + unlabeled.map_or(0, MatrixRef::rows);
        let mut shrinkages = self.shrinkages(rows, columns);
        if !judge.sees_input {
            // Without the input beside them, features start from the whitening that their theory assumes.
            shrinkages.reverse();
        }
        let needs_ridge = judge.is_kept && judge.has_open_ridge();
        // It stands if there is nothing to choose, or too little to choose by.
        let simplest = Choice {
            count: self.count.map_or(Count::AtMost(0), Count::Exactly),
            shrinkage: shrinkages[0],
            ridge: needs_ridge.then(|| 1.0 / total as f64),
        };
        if self.count.is_some() && shrinkages.len() == 1 && !needs_ridge {
            return Ok(simplest);
        }
        let mut sample = sample()?;
        sample.standardize_labels()?;
        let outputs = super::directions::present(sample.labels())?.len();
        let most = match self.directions {
            Directions::ThirdOrder => MOST_FEATURES.min(MOST_THIRD_ORDER * outputs),
            _ => MOST_FEATURES,
        };
        let some = |x: MatrixRef<'_>| samples::take(x, &self.sample_rows(x.rows(), x.cols()));
        let unlabeled = unlabeled.map(some).transpose()?;
        let unlabeled = unlabeled.as_ref().map(Matrix::view);
        let is_narrowed = rows < columns && !shrinkages.contains(&0.0);
        let fold = |parts| {
            let fold = Fold::new(parts);
            if is_narrowed {
                fold.narrowed(unlabeled)
            } else {
                Ok(fold)
            }
        };
        let mut search = Search {
            judge,
            observer: &self.observer,
            folds: sample.folds(self.seed, fold)?,
            losses: HashMap::new(),
        };
        let count = self.count.map_or(Count::AtMost(most), Count::Exactly);
        let shrinkages = search.extract(self, unlabeled, count, &shrinkages)?;
        if shrinkages.is_empty() {
            return Ok(simplest);
        }
        let best = search.run(shrinkages.len(), self.count, outputs)?;

        // More rows than the search saw support more features, if any help.
        let growth = (total as f64 / sample.x.rows() as f64).sqrt();
        let grown = (best.count as f64 * growth) as usize;
        Ok(Choice {
            count: self
                .count
                .map_or(Count::AtMost(grown.min(most)), Count::Exactly),
            shrinkage: shrinkages[best.shrinkage],
            ridge: needs_ridge.then(|| RIDGE_STEP.powi(best.ridge_power) / total as f64),
        })
    }
}

impl Judge {
    /// The ridge head needs no search, as it chooses its own.
    fn has_open_ridge(&self) -> bool {
        self.head.head == Head::Softmax && self.head.ridge.is_none()
    }

    /// The squared error of each held-out row: for classes, the Brier score. Unlike the log loss,
    /// it lets no single row decide.
    fn losses(&self, fold: &Fold, candidate: Candidate) -> Result<Vec<f64>> {
        let features = fold.features[candidate.shrinkage].first(candidate.count);
        let design = |part: &Part| {
            if self.sees_input {
                expand(&features, None, part.x.view())
            } else {
                features.transform(part.x.view())
            }
        };
        let mut head = self.head.clone().observer(Observer::default());
        if self.has_open_ridge() {
            head =
                head.ridge(RIDGE_STEP.powi(candidate.ridge_power) / fold.training.x.rows() as f64);
        }
        let training = design(&fold.training)?;
        let model = head
            .solve(&Training {
                features: &|rows| Ok(training.view().row_range(rows).try_to_matrix()?),
                labels: fold.training.labels(),
            })
            .map(|fit| fit.model);
        let held_out = design(&fold.held_out)?;
        let predictions = match model {
            Err(Error::Constant { .. }) => return Ok(vec![f64::INFINITY; held_out.rows()]),
            model => model?.decide(held_out.view())?,
        };
        let labels = fold.held_out.labels();
        let mut errors = labels.rows(0..held_out.rows(), predictions.cols())?;
        errors.add_scaled(-1.0, &predictions);
        Ok(errors
            .iter_rows()
            .map(|row| vector::dot(row, row))
            .collect())
    }
}

impl Fold {
    fn new([training, held_out]: [Part; 2]) -> Self {
        Self {
            training,
            held_out,
            unlabeled: None,
            axes: OnceLock::new(),
            features: Vec::new(),
        }
    }

    /// The same along its axes, which are no more than its rows, and all that a shrunken whitening
    /// sees of them.
    fn narrowed(mut self, unlabeled: Option<MatrixRef<'_>>) -> Result<Self> {
        let x = self.training.x.view();
        self.axes = OnceLock::from(match Axes::of_samples(Inputs { x, unlabeled }) {
            Ok(axes) => {
                let (map, axes) = axes.into_coordinates()?;
                self.training.x = map.transform(x)?;
                self.held_out.x = map.transform(self.held_out.x.view())?;
                self.unlabeled = unlabeled.map(|x| map.transform(x)).transpose()?;
                Ok(axes)
            }
            failure => failure,
        });
        Ok(self)
    }
}

impl Search<'_> {
    /// Learns the features of each fold, and returns the shrinkages for which all folds have them.
    /// The Gaussian score stands in for any other, which would be learnt dozens of times.
    fn extract(
        &mut self,
        params: &SteinFeaturesParams,
        unlabeled: Option<MatrixRef<'_>>,
        count: Count,
        shrinkages: &[f64],
    ) -> Result<Vec<f64>> {
        let Some(first) = self.folds.first() else {
            return Ok(Vec::new());
        };
        let mut params = params.clone().observer(Observer::default());
        if matches!(std::mem::take(&mut params.score), ScoreModel::Given(_)) {
            params.dimensions = Some(first.training.x.cols());
        }
        let mut feasible = Vec::new();
        for (step, &shrinkage) in shrinkages.iter().enumerate() {
            self.observer
                .report("features of the folds", step, shrinkages.len(), None)?;
            let extract = |fold: &Fold| {
                let inputs = Inputs {
                    x: fold.training.x.view(),
                    unlabeled: fold.unlabeled.as_ref().map(Matrix::view).or(unlabeled),
                };
                let axes = || {
                    let axes = fold.axes.get_or_init(|| Axes::of_samples(inputs));
                    axes.as_ref().map_err(Error::clone)
                };
                params
                    .extract(inputs, fold.training.labels(), count, shrinkage, axes)
                    .map(|fit| fit.model)
            };
            match self
                .folds
                .par_iter()
                .map(extract)
                .collect::<Result<Vec<_>>>()
            {
                Ok(found) => {
                    feasible.push(shrinkage);
                    for (fold, features) in self.folds.iter_mut().zip(found) {
                        fold.features.push(features);
                    }
                }
                Err(error @ Error::Tensor(_)) => return Err(error),
                // A fold can be too small for what all the rows allow.
                Err(_) => {}
            }
        }
        Ok(feasible)
    }

    /// Tries each shrinkage with no features and with a few for each output, and goes on from the
    /// best by doubling or halving their number.
    fn run(
        &mut self,
        shrinkages: usize,
        given: Option<usize>,
        outputs: usize,
    ) -> Result<Candidate> {
        let plain = Candidate {
            shrinkage: 0,
            count: given.unwrap_or(0),
            ridge_power: 0,
        };
        let tuned = self.tune_ridge(plain)?;
        let simplest = if self.is_clearly_better(tuned, plain) {
            tuned
        } else {
            plain
        };
        let mut best = tuned;
        for count in given.map_or(vec![0, 4 * outputs], |count| vec![count]) {
            let mut leader: Option<Candidate> = None;
            for shrinkage in 0..shrinkages {
                let tried = self.tune_ridge(Candidate {
                    shrinkage,
                    count: count.min(self.available(shrinkage)),
                    ..leader.unwrap_or(tuned)
                })?;
                leader = Some(self.better(leader.unwrap_or(tried), tried)?);
            }
            let mut leader = leader.unwrap_or(tuned);
            if given.is_none() && count > 0 {
                leader = self.tune_count(leader)?;
            }
            best = self.better(best, leader)?;
        }
        Ok(if self.is_clearly_better(best, simplest) {
            best
        } else {
            simplest
        })
    }

    fn available(&self, shrinkage: usize) -> usize {
        let counts = self
            .folds
            .iter()
            .map(|fold| fold.features[shrinkage].count());
        counts.min().unwrap_or(1)
    }

    fn tune_count(&mut self, start: Candidate) -> Result<Candidate> {
        let most = self.available(start.shrinkage);
        self.walk(start, |search, from, up| {
            let count = if up {
                (2 * from.count).min(most)
            } else {
                from.count.div_ceil(2)
            };
            search.tune_ridge(Candidate { count, ..from })
        })
    }

    fn tune_ridge(&mut self, start: Candidate) -> Result<Candidate> {
        let is_open = self.judge.has_open_ridge();
        self.walk(start, |_, from, up| {
            let ridge_power = from.ridge_power + if up { 1 } else { -1 };
            let is_allowed = is_open && RIDGE_POWERS.contains(&ridge_power);
            Ok(if is_allowed {
                Candidate {
                    ridge_power,
                    ..from
                }
            } else {
                from
            })
        })
    }

    /// Steps up while that gains, or else down.
    fn walk(
        &mut self,
        start: Candidate,
        step: impl Fn(&mut Self, Candidate, bool) -> Result<Candidate>,
    ) -> Result<Candidate> {
        let mut best = start;
        for up in [true, false] {
            loop {
                let next = step(self, best, up)?;
                if self.better(best, next)? == best {
                    break;
                }
                best = next;
            }
            if best != start {
                break;
            }
        }
        Ok(best)
    }

    /// The `challenger` if it gains enough, or else the `holder`.
    fn better(&mut self, holder: Candidate, challenger: Candidate) -> Result<Candidate> {
        let gains = self.loss(challenger)? < (1.0 - GAIN) * self.loss(holder)?;
        Ok(if gains { challenger } else { holder })
    }

    fn loss(&mut self, candidate: Candidate) -> Result<f64> {
        if !self.losses.contains_key(&candidate) {
            let tried = self.losses.len();
            self.observer
                .report("cross-validation", tried, tried + 1, None)?;
            let folds = self.folds.par_iter();
            let losses = folds.map(|fold| self.judge.losses(fold, candidate));
            let losses = losses.collect::<Result<Vec<_>>>()?.concat();
            self.losses.insert(candidate, losses);
        }
        Ok(self.losses[&candidate].iter().sum())
    }

    /// Whether the mean gain over the held-out rows is well above its standard error.
    fn is_clearly_better(&self, candidate: Candidate, other: Candidate) -> bool {
        let pairs = self.losses[&other].iter().zip(&self.losses[&candidate]);
        let gains = Vec::from_iter(pairs.map(|(other, own)| other - own));
        let total: f64 = gains.iter().sum();
        let scatter = vector::dot(&gains, &gains) - total * total / gains.len() as f64;
        total == f64::INFINITY || total > CLEAR * scatter.max(0.0).sqrt()
    }
}
