//! The parameters of a mixture of GLMs, and the fit that they start.

use polyad_tensor_core::{Matrix, MatrixRef, Observer, Random, Stop, vector};

use super::em::{Climbed, Problem, State};
use crate::error::{check_not_negative, check_positive};
use crate::linear::solve;
use crate::planted::directions::{self, Core};
use crate::planted::{LabelScale, RIVALS, kept_dimensions, measure_labels, whitened_once};
use crate::score::{Inputs, Space};
use crate::{Error, Evidence, GlmMixture, Link, Result, ScoreModel, Start, SteinMoment, samples};

/// The length at which a logistic component starts, in whitened coordinates.
const SHARPNESS: f64 = 3.0;
/// With fewer samples than this for each coefficient, the moments get rivals however clear they are.
const SAMPLES_PER_COEFFICIENT: usize = 50;

/// The parameters of a mixture of GLMs. Start from [`GlmMixture::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct GlmMixtureParams {
    components: usize,
    link: Link,
    score: ScoreModel,
    dimensions: Option<usize>,
    start: Start,
    max_steps: usize,
    tolerance: f64,
    seed: u64,
    observer: Observer,
}

/// A mixture of GLMs, and how its fit went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct GlmMixtureFit {
    /// The mixture.
    pub model: GlmMixture,
    /// The mean `log p(y | x)` of the samples.
    pub log_likelihood: f64,
    /// How clearly the moments showed the components. `None` if the start was random, if there is
    /// only one component, or if there are more components than dimensions.
    pub evidence: Option<Evidence>,
    /// The steps of EM.
    pub steps: usize,
    /// Why the steps stopped.
    pub stop: Stop,
}

impl GlmMixture {
    /// The default parameters for this many `components`.
    pub fn params(components: usize) -> GlmMixtureParams {
        GlmMixtureParams {
            components,
            link: Link::Linear,
            score: ScoreModel::Gaussian,
            dimensions: None,
            start: Start::Moments,
            max_steps: 300,
            tolerance: 1e-7,
            seed: 0,
            observer: Observer::default(),
        }
    }
}

impl GlmMixtureParams {
    /// The kind of the components. Default: linear.
    pub fn link(self, link: Link) -> Self {
        Self { link, ..self }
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

    /// Where EM begins. Default: at the moments.
    pub fn start(self, start: Start) -> Self {
        Self { start, ..self }
    }

    /// The most steps of EM. With 0, only the directions of the coefficients are meaningful.
    /// Default: 300.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Stop once a step raises the mean log-likelihood by less than this. Default: 1e-7.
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
    /// `2·N·components·d²`.
    ///
    /// # Errors
    /// As [`NetworkParams::fit`](crate::NetworkParams::fit); for logistic components, a label that
    /// is not 0 or 1.
    pub fn fit(&self, x: MatrixRef<'_>, y: &[f64]) -> Result<GlmMixtureFit> {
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
    ) -> Result<GlmMixtureFit> {
        self.solve(
            Inputs {
                x,
                unlabeled: Some(unlabeled),
            },
            y,
        )
    }

    fn solve(&self, inputs: Inputs<'_>, y: &[f64]) -> Result<GlmMixtureFit> {
        check_positive("the number of components", self.components)?;
        check_not_negative("the tolerance", self.tolerance)?;
        let is_linear = self.link == Link::Linear;
        let scale = measure_labels(inputs.x, y).map_err(|error| {
            if matches!(error, Error::Constant { .. }) && !is_linear {
                Error::OneClass
            } else {
                error
            }
        })?;
        self.link.check(y)?;
        let by_moments = self.start == Start::Moments && self.components > 1;
        let space = Space::new(
            if by_moments {
                &self.score
            } else {
                &ScoreModel::Gaussian
            },
            kept_dimensions(self.dimensions, inputs),
            inputs,
            self.seed,
            &self.observer,
        )?;
        space.check_labelled(inputs.x)?;
        let white = whitened_once(inputs.x, &space.whitening)?;
        let problem = Problem {
            link: self.link,
            whitening: white
                .as_ref()
                .map_or(&space.whitening, |(_, identity)| identity),
            x: white.as_ref().map_or(inputs.x, |(z, _)| z.view()),
            y,
            scale: if is_linear { scale } else { LabelScale::UNIT },
        };
        let mut starts = Vec::new();
        let mut evidence = None;
        if by_moments && self.components <= space.dimension() {
            let (directions, found) = self.directions(&space, inputs.x, &problem)?;
            starts.extend((found.supported() > 0).then_some(directions));
            evidence = Some(found);
        }
        let size = space.dimension() + 1;
        let is_clear = evidence.as_ref().map(Evidence::supported) == Some(self.components)
            && y.len() > SAMPLES_PER_COEFFICIENT * self.components * size;
        let rivals = if by_moments && self.max_steps > 0 && !is_clear {
            RIVALS
        } else {
            usize::from(starts.is_empty())
        };
        let mut random = Random::new(self.seed);
        for _ in 0..rivals {
            starts.push(random.normal_matrix(self.components, space.dimension())?);
        }
        let Climbed { state, steps, stop } = self.best_climb(&problem, starts)?;

        let state = state.by_falling_share()?;
        let LabelScale { mean, deviation } = problem.scale;
        let functions = Matrix::from_fn(self.components, size, |c, j| {
            deviation * state.functions[[c, j]] + if j == 0 { mean } else { 0.0 }
        })?;
        let (coefficients, biases) = space.whitening.pull_back(functions.view())?;
        let deviations = state
            .deviations()
            .iter()
            .filter(|_| is_linear)
            .map(|relative| deviation * relative)
            .collect();
        let model = GlmMixture {
            link: self.link,
            weights: state.shares(),
            coefficients,
            biases,
            deviations,
            mean: scale.mean,
        }
        .checked()?;
        Ok(GlmMixtureFit {
            log_likelihood: model.log_likelihood(inputs.x, y)?,
            model,
            evidence,
            steps,
            stop,
        })
    }

    /// The likeliest result of EM from each set of directions, of which there is at least one.
    fn best_climb(&self, problem: &Problem<'_>, starts: Vec<Matrix>) -> Result<Climbed> {
        let length = if self.link == Link::Linear {
            1.0
        } else {
            SHARPNESS
        };
        let is_contest = starts.len() > 1;
        let mut best: Option<(f64, Climbed)> = None;
        for mut directions in starts {
            directions
                .iter_rows_mut()
                .for_each(|row| _ = vector::normalize(row));
            let function = |c, j| {
                if j == 0 {
                    0.0
                } else {
                    length * directions[[c, j - 1]]
                }
            };
            let start = State {
                functions: Matrix::from_fn(self.components, directions.cols() + 1, function)?,
                log_shares: vec![0.0; self.components],
                log_deviations: vec![0.5f64.ln(); self.components],
            };
            let climbed = problem.climb(start, self.max_steps, self.tolerance, &self.observer)?;
            let objective = if is_contest {
                problem.step(&climbed.state)?.objective
            } else {
                0.0
            };
            if best
                .as_ref()
                .is_none_or(|(highest, _)| objective > *highest)
            {
                best = Some((objective, climbed));
            }
        }
        let (_, climbed) = best.expect("there is a start");
        Ok(climbed)
    }

    /// A linear label has no higher derivatives, so order `m` takes its Hermite polynomial of
    /// degree `m`: `E[Heₘ(y)·Sₘ] = m!·Σ share·w^⊗m`.
    fn directions(
        &self,
        space: &Space,
        x: MatrixRef<'_>,
        problem: &Problem<'_>,
    ) -> Result<(Matrix, Evidence)> {
        let moment = |order: usize| {
            let label = |y: &f64| {
                // Any function of the label keeps the directions, and a few outliers would pass for
                // a component.
                let y = problem.scale.standardize(*y).clamp(-3.0, 3.0);
                if self.link == Link::Linear {
                    [y, y * y - 1.0, y * (y * y - 3.0)][order - 1]
                } else {
                    y
                }
            };
            SteinMoment::within(
                space,
                order,
                x,
                (&Vec::from_iter(problem.y.iter().map(label))).into(),
            )
        };
        let moments = (1..=3).map(moment).collect::<Result<Vec<_>>>()?;
        let (basis, _) = directions::subspace(&Vec::from_iter(&moments), self.components)?;
        let core = Core::cubic(&moments[2], &basis)?;
        // The first moment has a positive share of each component, which tells its sign.
        let mut directions = core.directions(&basis, space)?;
        let along = directions
            .view()
            .matmul(MatrixRef::from_row(moments[0].moment.as_slice()).t())?;
        directions.scale_rows(
            samples::mapped(solve(&directions.t().gram()?, along.view())?, f64::signum).as_slice(),
        );
        Ok((directions, core.evidence))
    }
}
