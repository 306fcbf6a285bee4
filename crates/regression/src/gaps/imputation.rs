//! Fill the gaps from the model, refit, and repeat. Every sweep lowers the objective over the
//! observed entries, and the inputs are decomposed only once.

use polyad_decomp::Tucker;
use polyad_optim::Momentum;
use polyad_tensor_core::{Matrix, Real, Stop, Tensor, mode_product, vector};

use super::Gaps;
use crate::params::{Choice, Settings};
use crate::problem::Problem;
use crate::reduction::Reduction;
use crate::responses::weighted_sums;
use crate::training::Training;
use crate::{Fit, Method, Result, samples};

/// The most sweeps, and the share of the responses' spread by which the fills may still move.
pub(super) const FINAL: (usize, f64) = (5000, 1e-10);
pub(super) const ROUGH: (usize, f64) = (200, 1e-4);

impl<T: Real> Gaps<T> {
    pub(crate) fn fit(
        &self,
        settings: &Settings,
        choice: &Choice,
        training: &Training<'_, T>,
    ) -> Result<Fit> {
        impute(self, settings, choice, training, FINAL)
    }
}

/// Fits `training`, whose responses hold a first guess in their gaps.
pub(super) fn impute<T: Real>(
    gaps: &Gaps<T>,
    settings: &Settings,
    choice: &Choice,
    training: &Training<'_, T>,
    effort: (usize, f64),
) -> Result<Fit> {
    let mut imputation = Imputation::new(gaps, settings, choice, training)?;
    let (
        State {
            solution,
            mean,
            objective,
            ..
        },
        sweeps,
        stop,
    ) = imputation.converge(effort)?;
    imputation.problem.responses.mean = mean;
    let model =
        imputation
            .problem
            .into_model(solution, settings, choice.ridge, training.input_shape())?;
    Ok(Fit {
        model,
        objective,
        subspaces: (settings.method == Method::Holrr).then_some(choice.subspaces),
        search: None,
        folds: None,
        standardized: settings.standardize,
        sweeps,
        stop,
    })
}

/// The iteration on one set of samples.
struct Imputation<'a> {
    settings: &'a Settings,
    choice: &'a Choice,
    problem: Problem<'a>,
    /// `f(x)` of each sample, and the same times its weight.
    features: Matrix,
    weighted: Matrix,
    /// `ridge/(l + ridge)`, which turns squared slices of `A` into the penalty.
    penalties: Vec<f64>,
    weights: Vec<f64>,
    y: Tensor,
    observed: Vec<bool>,
}

/// A model, with its objective and its values in the gaps.
struct State {
    solution: Tucker,
    mean: Tensor,
    objective: f64,
    guesses: Vec<f64>,
}

impl<'a> Imputation<'a> {
    fn new<T: Real>(
        gaps: &Gaps<T>,
        settings: &'a Settings,
        choice: &'a Choice,
        training: &Training<'_, T>,
    ) -> Result<Self> {
        let rows = training.rows();
        let reduction = Reduction::new(settings, choice.kernel, training)?;
        let damping = reduction.axes.damping(choice.ridge);
        let weights = training.weights_of(rows);
        let mut features = reduction.coordinates(training.input_rows(rows)?)?;
        features.scale_columns(&damping);
        if settings.intercept {
            samples::center(&mut features, &weights)?;
        }
        let mut weighted = features.clone();
        weighted.scale_rows(&weights);
        Ok(Self {
            settings,
            choice,
            problem: reduction.into_problem(choice.ridge),
            features,
            weighted,
            penalties: damping
                .iter()
                .map(|damping| choice.ridge * damping * damping)
                .collect(),
            weights,
            y: training.response_rows(rows)?.into_tensor()?.into_cast(),
            observed: rows
                .iter()
                .flat_map(|&row| gaps.mask(row))
                .copied()
                .collect(),
        })
    }

    /// The last state, the sweeps taken, and why they stopped.
    fn converge(&mut self, (max_sweeps, tolerance): (usize, f64)) -> Result<(State, usize, Stop)> {
        let mut state = self.evaluate(self.problem.solve(self.choice, Vec::new(), false)?)?;
        let spread = (self.problem.responses.squares * self.weights.len() as f64
            / self.weights.iter().sum::<f64>())
        .sqrt();
        let goal = tolerance * spread + 10.0 * f64::EPSILON * self.y.view().norm();
        let mut momentum = Momentum::default();
        let mut is_plain = true;
        for sweep in 1..=max_sweeps {
            let mut ahead = state.guesses.clone();
            momentum.extrapolate(&mut ahead);
            let holes = self
                .y
                .as_mut_slice()
                .iter_mut()
                .zip(&self.observed)
                .filter(|(_, observed)| !**observed);
            holes
                .zip(&ahead)
                .for_each(|((entry, _), &guess)| *entry = guess);
            let next = self.evaluate(
                state
                    .solution
                    .refine(weighted_sums(self.y.view(), &self.weighted)?.view())?,
            )?;
            self.settings.observer.report(
                "filling gaps",
                sweep,
                max_sweeps,
                Some(next.objective),
            )?;

            vector::add_scaled(&mut ahead, -1.0, &next.guesses);
            // Near the end the objective is flat to rounding; a step against the momentum still
            // shows an overshoot.
            let against: f64 = ahead
                .iter()
                .zip(next.guesses.iter().zip(&state.guesses))
                .map(|(back, (new, old))| back * (new - old))
                .sum();
            let is_better = is_plain || next.objective <= state.objective * (1.0 + 1e-12);
            is_plain = !is_better || against > 0.0;
            if is_plain {
                momentum.restart();
            }
            if is_better {
                state = next;
                if vector::norm(&ahead) <= goal {
                    return Ok((state, sweep, Stop::Converged));
                }
            }
        }
        Ok((state, max_sweeps, Stop::Limit))
    }

    fn evaluate(&self, solution: Tucker) -> Result<State> {
        let total: f64 = self.weights.iter().sum();
        let shares = Matrix::from_fn(self.weights.len(), 1, |i, _| self.weights[i] / total)?;
        let mean = weighted_sums(self.y.view(), &shares)?.reshape(&self.y.shape()[1..])?;
        let coefficients = solution.reconstruct()?;
        let slices = coefficients
            .as_slice()
            .chunks_exact(mean.len())
            .zip(&self.penalties);
        let mut objective: f64 = slices
            .map(|(slice, penalty)| penalty * vector::dot(slice, slice))
            .sum();

        let mut fitted = mode_product(coefficients.view(), self.features.view(), 0)?.into_matrix();
        let mut guesses = Vec::new();
        let samples = self
            .y
            .as_slice()
            .chunks_exact(mean.len())
            .zip(self.observed.chunks_exact(mean.len()))
            .zip(&self.weights);
        for (fitted, ((y, observed), weight)) in fitted.iter_rows_mut().zip(samples) {
            vector::add_scaled(fitted, f64::from(self.settings.intercept), mean.as_slice());
            for ((&fitted, y), &observed) in fitted.iter().zip(y).zip(observed) {
                if observed {
                    objective += weight * (fitted - y).powi(2);
                } else {
                    guesses.push(fitted);
                }
            }
        }
        Ok(State {
            solution,
            mean,
            objective,
            guesses,
        })
    }
}
