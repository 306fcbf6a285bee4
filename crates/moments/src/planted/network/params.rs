//! The parameters of a two-layer network, and the fit that they start.

use polyad_optim::{LevenbergMarquardt, Minimum};
use polyad_tensor_core::{Matrix, MatrixRef, Observer, Random, Stop, memory};

use super::descent::Problem;
use super::start;
use crate::error::{check_not_negative, check_positive};
use crate::planted::directions::{self, Core};
use crate::planted::{LabelScale, RIVALS, kept_dimensions, measure_labels, whitened_once};
use crate::score::{Inputs, Space};
use crate::{
    Activation, Error, Evidence, Network, Projection, Result, ScoreModel, Start, SteinMoment,
    samples,
};

/// The search runs on this many samples for each weight and this many more, and then takes a few
/// steps on all.
const SAMPLES_PER_WEIGHT: usize = 15;
const MORE_SAMPLES: usize = 1000;
const FINAL_STEPS: usize = 6;
/// The share of the labels' variance that is taken for noise where the weights could fit any.
const UNKNOWN_NOISE: f64 = 0.25;

/// The parameters of a network's fit. Start from [`Network::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct NetworkParams {
    units: usize,
    activation: Activation,
    bias: bool,
    score: ScoreModel,
    dimensions: Option<usize>,
    start: Start,
    max_steps: usize,
    tolerance: f64,
    seed: u64,
    observer: Observer,
}

/// A network, and how its fit went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NetworkFit {
    /// The network.
    pub model: Network,
    /// The network's RMSE on the training samples.
    pub error: f64,
    /// How clearly the moments showed the units. `None` if the start was random, or if there are
    /// more units than dimensions.
    pub evidence: Option<Evidence>,
    /// The steps of Levenberg-Marquardt. The search may run on a subset of the samples, and the few
    /// final steps on all samples are not counted.
    pub steps: usize,
    /// Why the steps stopped.
    pub stop: Stop,
}

impl Network {
    /// The default parameters for this many hidden `units`.
    pub fn params(units: usize) -> NetworkParams {
        NetworkParams {
            units,
            activation: Activation::Tanh,
            bias: true,
            score: ScoreModel::Gaussian,
            dimensions: None,
            start: Start::Moments,
            max_steps: 200,
            tolerance: 5e-5,
            seed: 0,
            observer: Observer::default(),
        }
    }
}

impl NetworkParams {
    /// The activation function of the hidden units. Default: tanh.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// Whether the units have biases. There is always an intercept. Default: true.
    pub fn bias(self, bias: bool) -> Self {
        Self { bias, ..self }
    }

    /// The score function of the inputs. Default: Gaussian.
    pub fn score_model(self, score: ScoreModel) -> Self {
        Self { score, ..self }
    }

    /// The number of principal components of the inputs to keep. Default: all, or one for every
    /// three labelled samples if these are too few to fit a weight for each column.
    pub fn dimensions(self, dimensions: usize) -> Self {
        Self {
            dimensions: Some(dimensions),
            ..self
        }
    }

    /// Where Levenberg-Marquardt begins. Default: at the moments.
    pub fn start(self, start: Start) -> Self {
        Self { start, ..self }
    }

    /// The most steps of Levenberg-Marquardt. With 0, the units keep the directions of the start.
    /// Default: 200.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Stop once a step lowers the error by less than this share. Default: 5e-5.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The seed of every random choice. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the progress, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Fits the rows of `x` and their labels. The moments take `N·d³` flops, and a step
    /// `(units·d)³`.
    ///
    /// # Errors
    /// Constant labels; no more samples than the `dimensions` that were asked for; sizes that
    /// disagree; a number that is not finite.
    pub fn fit(&self, x: MatrixRef<'_>, y: &[f64]) -> Result<NetworkFit> {
        self.solve(Inputs { x, unlabeled: None }, y)
    }

    /// Like [`fit`](Self::fit), but the score function also learns from the `unlabeled` samples.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_with_unlabeled(
        &self,
        x: MatrixRef<'_>,
        y: &[f64],
        unlabeled: MatrixRef<'_>,
    ) -> Result<NetworkFit> {
        self.solve(
            Inputs {
                x,
                unlabeled: Some(unlabeled),
            },
            y,
        )
    }

    fn solve(&self, inputs: Inputs<'_>, y: &[f64]) -> Result<NetworkFit> {
        check_positive("the number of units", self.units)?;
        if self.activation == Activation::Linear {
            return Err(Error::Unsupported(
                "linear units cannot be told apart; use a linear regression",
            ));
        }
        check_not_negative("the tolerance", self.tolerance)?;
        let x = inputs.x;
        let scale = measure_labels(inputs.x, y)?;
        let model = if self.start == Start::Moments {
            &self.score
        } else {
            &ScoreModel::Gaussian
        };
        let dimensions = kept_dimensions(self.dimensions, inputs);
        let space = Space::new(model, dimensions, inputs, self.seed, &self.observer)?;
        space.check_labelled(inputs.x)?;
        let is_constant =
            |j: usize| x[[0, j]] != 0.0 && (0..x.rows()).all(|i| x[[i, j]] == x[[0, j]]);
        if !self.bias && (0..x.cols()).any(is_constant) {
            return Err(Error::Unsupported(
                "a constant column would act as biases, which were ruled out; drop it, or allow \
                 them",
            ));
        }
        let uncentered = Projection::new(vec![0.0; x.cols()], space.whitening.matrix().clone())?;
        let whitening = if self.bias {
            &space.whitening
        } else {
            &uncentered
        };
        let white = whitened_once(x, whitening)?;
        let all = Problem {
            activation: self.activation,
            units: self.units,
            bias: self.bias,
            whitening: white.as_ref().map_or(whitening, |(_, identity)| identity),
            x: white.as_ref().map_or(x, |(z, _)| z.view()),
            y,
            scale,
            noise: 0.0,
        };
        memory::checked_len::<[f64; 16]>(&[self.units, self.units, all.width(), all.width()])?;
        let rows = samples::spread(x.rows(), SAMPLES_PER_WEIGHT * all.len() + MORE_SAMPLES);
        let some_x = samples::take(all.x, &rows)?;
        let some_y = Vec::from_iter(rows.iter().map(|&row| y[row]));
        let some = Problem {
            x: some_x.view(),
            y: &some_y,
            ..all
        };

        let has_moments = self.start == Start::Moments && self.units <= space.dimension();
        let found = if has_moments {
            self.directions(&space, x, y)?
        } else {
            Vec::new()
        };
        let is_small = rows.len() == x.rows();
        let starts = self.starts(&some, found, is_small)?;
        let search = |max_steps| {
            LevenbergMarquardt::default()
                .max_steps(max_steps)
                .tolerance(self.tolerance)
                .observer(self.observer.clone())
        };
        let runs = starts
            .into_iter()
            .map(|(point, evidence)| Ok((search(self.max_steps).minimize(&some, point)?, evidence)))
            .collect::<Result<Vec<_>>>()?;
        let (
            Minimum {
                mut point,
                steps,
                stop,
                ..
            },
            evidence,
        ) = runs
            .into_iter()
            .min_by(|(a, _), (b, _)| a.objective.total_cmp(&b.objective))
            .expect("there is a start");
        if self.max_steps > 0 && rows.len() < x.rows() {
            point = search(FINAL_STEPS).minimize(&all, point)?.point;
        }
        if self.max_steps > 0 && is_small {
            // So few samples for each weight would be fitted with their noise.
            let rmse = assemble(&all, whitening, &point)?.score(x, y)?.rmse;
            let spare = 1.0 - all.len() as f64 / x.rows() as f64;
            let noise = if spare > 0.25 {
                (rmse / scale.deviation).powi(2) / spare
            } else {
                UNKNOWN_NOISE
            };
            point = search(self.max_steps)
                .minimize(&Problem { noise, ..all }, point)?
                .point;
        }
        let model = assemble(&all, whitening, &point)?;
        Ok(NetworkFit {
            error: model.score(x, y)?.rmse,
            model,
            evidence,
            steps,
            stop: if self.max_steps == 0 {
                Stop::Direct
            } else {
                stop
            },
        })
    }

    /// The points to search from, each with the evidence to report if it wins. The directions that
    /// the moments `found` have rivals unless they are clear and the samples many.
    fn starts(
        &self,
        problem: &Problem<'_>,
        found: Vec<(Matrix, Evidence)>,
        is_small: bool,
    ) -> Result<Vec<(Vec<f64>, Option<Evidence>)>> {
        let mut random = Random::new(self.seed);
        if self.start == Start::Random {
            return Ok(vec![(start::random(problem, &mut random)?, None)]);
        }
        let evidences = found.iter().map(|(_, evidence)| evidence);
        let clearest = evidences
            .max_by_key(|evidence| evidence.supported())
            .cloned();
        let supported = clearest.as_ref().map_or(0, Evidence::supported);
        let mut starts = Vec::new();
        for (directions, evidence) in found {
            if evidence.supported() > 0 {
                starts.push((start::along(problem, &directions)?, Some(evidence)));
            }
        }
        if supported == 0 || self.max_steps > 0 && (is_small || supported < self.units) {
            starts.push((start::linear(problem, &mut random)?, clearest.clone()));
            for _ in 1..RIVALS {
                starts.push((start::random(problem, &mut random)?, clearest.clone()));
            }
        }
        Ok(starts)
    }

    /// The directions that the third moment gives, and those of the fourth if that may be clearer.
    fn directions(
        &self,
        space: &Space,
        x: MatrixRef<'_>,
        y: &[f64],
    ) -> Result<Vec<(Matrix, Evidence)>> {
        let moments = (1..=3)
            .map(|order| SteinMoment::within(space, order, x, y.into()))
            .collect::<Result<Vec<_>>>()?;
        let (basis, _) = directions::subspace(&Vec::from_iter(&moments), self.units)?;
        let mut cores = vec![Core::cubic(&moments[2], &basis)?];
        // A ReLU that bends at the mean of Gaussian inputs has no third moment.
        let has_quartic = self.activation == Activation::Relu && space.is_gaussian;
        if has_quartic && cores[0].evidence.strengths[self.units - 1] < 2.0 {
            cores.push(Core::quartic(space, &moments[2], &basis, x, y)?);
        }
        cores
            .into_iter()
            .map(|core| Ok((core.directions(&basis, space)?, core.evidence)))
            .collect()
    }
}

/// The network of a point, in the units of the data.
fn assemble(problem: &Problem<'_>, whitening: &Projection, point: &[f64]) -> Result<Network> {
    let (inner, outer) = point.split_at(problem.units * problem.width());
    let LabelScale { mean, deviation } = problem.scale;
    let no_biases = Matrix::zeros(problem.units, usize::from(!problem.bias))?;
    let (weights, biases) = whitening.pull_back(
        samples::beside(&[
            &no_biases,
            &Matrix::from_vec(problem.units, problem.width(), inner.to_vec())?,
        ])?
        .view(),
    )?;
    let output_weights = outer[..problem.units]
        .iter()
        .map(|weight| deviation * weight)
        .collect();
    Network {
        activation: problem.activation,
        weights,
        biases,
        output_weights,
        intercept: mean + deviation * outer[problem.units],
        mean,
    }
    .canonical()
}
