use polyad_optim::{LevenbergMarquardt, Minimum};
use polyad_tensor_core::{Matrix, MatrixRef, Observer, Random, Stop, memory};

use super::descent::Problem;
use super::start;
use crate::error::{check_not_negative, check_positive};
use crate::planted::directions::{self, Core};
use crate::planted::measure_labels;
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
    /// Its RMSE on the samples.
    pub error: f64,
    /// What the moments showed, unless the start was random.
    pub evidence: Option<Evidence>,
    /// The steps of Levenberg-Marquardt, without the last few on all samples.
    pub steps: usize,
    /// Why they stopped.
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
    /// The function of the units. Default: tanh.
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

    /// Keep only so many principal components of the inputs. Default: all.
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

    /// Its most steps. With 0, the directions are those of the start. Default: 200.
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
    /// More units than dimensions, from the moments; moments within their noise; constant labels;
    /// no more samples than dimensions; sizes that disagree; a number that is not finite.
    pub fn fit(&self, x: MatrixRef<'_>, y: &[f64]) -> Result<NetworkFit> {
        self.solve(Inputs { x, unlabeled: None }, y)
    }

    /// The same, with more samples to learn the score function from.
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
        let (x, scale) = (inputs.x, measure_labels(inputs.x, y)?);
        let model = if self.start == Start::Moments {
            &self.score
        } else {
            &ScoreModel::Gaussian
        };
        let space = Space::new(model, self.dimensions, inputs, self.seed, &self.observer)?;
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
        let all = Problem {
            activation: self.activation,
            units: self.units,
            bias: self.bias,
            whitening: if self.bias {
                &space.whitening
            } else {
                &uncentered
            },
            x,
            y,
            scale,
        };
        if self.start == Start::Moments {
            directions::check_width("units", self.units, &space)?;
        }
        memory::checked_len::<[f64; 16]>(&[self.units, self.units, all.width(), all.width()])?;
        let rows = samples::spread(x.rows(), SAMPLES_PER_WEIGHT * all.len() + MORE_SAMPLES);
        let subset = (
            samples::take(x, &rows)?,
            Vec::from_iter(rows.iter().map(|&row| y[row])),
        );
        let some = Problem {
            x: subset.0.view(),
            y: &subset.1,
            ..all
        };

        let starts = match self.start {
            Start::Random => vec![(start::random(&some, &mut Random::new(self.seed))?, None)],
            Start::Moments => self
                .directions(&space, x, y)?
                .into_iter()
                .map(|(directions, evidence)| {
                    Ok((start::along(&some, &directions)?, Some(evidence)))
                })
                .collect::<Result<_>>()?,
        };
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
            .min_by(|a, b| a.0.objective.total_cmp(&b.0.objective))
            .expect("there is a start");
        if self.max_steps > 0 && rows.len() < x.rows() {
            point = search(FINAL_STEPS).minimize(&all, point)?.point;
        }
        let model = assemble(&all, &point)?;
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

    /// The directions that the moments give: one set if it is clear, or else each that is worth a
    /// try.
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
        cores.retain(|core| core.evidence.supported() > 0);
        if cores.is_empty() {
            let advice = match (self.activation, has_quartic) {
                (_, true) => {
                    "so is that of order 3; the labels may be linear, or need more samples, fewer \
                     dimensions or a random start"
                }
                (Activation::Relu, _) => {
                    "a ReLU that bends at the mean needs order 4, which only the Gaussian score \
                     has; try that, more samples, or a random start"
                }
                _ => {
                    "the labels may be even in the inputs, like ReLUs without bias, or nearly \
                     linear; try ReLU, more samples, fewer dimensions, or a random start"
                }
            };
            return Err(Error::VanishingMoment {
                order: 3 + usize::from(has_quartic),
                advice,
            });
        }
        cores
            .into_iter()
            .map(|core| Ok((core.directions(&basis, space)?, core.evidence)))
            .collect()
    }
}

/// The network of a point, in the units of the data.
fn assemble(problem: &Problem<'_>, point: &[f64]) -> Result<Network> {
    let ((inner, outer), (mean, deviation)) = (
        point.split_at(problem.units * problem.width()),
        problem.scale,
    );
    let no_biases = Matrix::zeros(problem.units, usize::from(!problem.bias))?;
    let (weights, biases) = problem.whitening.pull_back(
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
