//! CP with gaps by variational EM.
//!
//! Least squares lets a component take any value inside a gap. Here the rows of each factor are
//! drawn from one normal distribution, whose mean and covariance are learnt along with the noise. A
//! row with few readings is pulled towards the mean row, and the pull vanishes with the noise, so
//! exact data is completed exactly. The objective is the free energy: the expected misfit, the
//! divergence of each row from its prior, and the distance from the [anchor](super::anchor).

use std::ops::ControlFlow;

use polyad_tensor_core::parallel::grain;
use polyad_tensor_core::{Matrix, Real, Stop, vector};
use rayon::prelude::*;

use super::anchor::Anchor;
use super::contraction::true_error;
use super::gaps::{Gaps, sum_over_all};
use super::prior::{Joined, Prior, Readings};
use super::problem::Problem;
use super::rows::{RowSolver, excess};
use super::run::Run;
use super::{als, constrained, contraction, triangle};
use crate::Result;

/// A sweep that moves the free energy by fewer nats than this changes nothing that the data can
/// tell. It takes several such sweeps in a row to stop, as speed builds up slowly.
const LEAST_GAIN: f64 = 0.1;
const CALM_SWEEPS: usize = 3;
/// Nor does a smaller gain than this for each of many readings change a prediction.
const LEAST_GAIN_PER_READING: f64 = 5e-5;

/// Sweeps until `run` converges or has had `max_sweeps`.
pub(super) fn descend<T: Real>(
    problem: &Problem<'_, T>,
    gaps: &Gaps,
    mut run: Run,
    max_sweeps: usize,
    tolerance: f64,
) -> Result<Run> {
    if run.sweeps >= max_sweeps {
        return Ok(run);
    }
    let mut least_gain = LEAST_GAIN / gaps.readings() as f64;
    if problem.is_costly() {
        least_gain = least_gain.max(LEAST_GAIN_PER_READING);
    }
    let convergence = problem.convergence(tolerance.max(f64::from(tolerance > 0.0) * least_gain));
    let mut belief = Belief::around(problem, gaps, run.factors)?;
    let mut previous = belief.factors.clone();
    let mut streak = 0.0;
    let mut calm_sweeps = 0;
    run.stop = Stop::Limit;
    while run.stop == Stop::Limit && run.sweeps < max_sweeps {
        let ahead = als::beyond(problem, &previous, &belief.factors, streak / (streak + 3.0))?;
        let next = belief.moved_to(ahead)?.sweep(problem, gaps)?;
        let error = next.error(gaps);
        run.sweeps += 1;
        let observer = problem.observer;
        observer.report("EM", run.sweeps, max_sweeps, Some(error))?;
        if streak > 0.0 && next.loss > belief.loss {
            streak = 0.0;
            continue;
        }
        let is_calm = belief.loss.is_finite() && convergence.is_calm(belief.loss, next.loss);
        calm_sweeps = if is_calm { calm_sweeps + 1 } else { 0 };
        if calm_sweeps == CALM_SWEEPS || convergence.is_exact(error) {
            run.stop = Stop::Converged;
        }
        previous = std::mem::replace(&mut belief, next).factors;
        streak += 1.0;
    }
    Ok(Run {
        factors: belief.factors,
        loss: belief.loss,
        ..run
    })
}

/// The rows of the factors, as independent normal distributions.
#[derive(Clone)]
struct Belief {
    factors: Vec<Matrix>,
    /// For each mode, the [triangle] of each row's second moment.
    moments: Vec<Matrix>,
    /// For each mode, the mean covariance of the rows that have readings.
    uncertainty: Vec<Matrix>,
    /// The variance of the noise in an entry.
    noise: f64,
    /// The exponential of the free energy per reading, scaled to equal the relative error where
    /// nothing is uncertain.
    loss: f64,
}

impl Belief {
    /// Certainty of `factors`.
    fn around<T: Real>(
        problem: &Problem<'_, T>,
        gaps: &Gaps,
        mut factors: Vec<Matrix>,
    ) -> Result<Self> {
        problem.balance(&mut factors);
        let rank = factors[0].cols();
        let error = true_error(problem.source, &factors)?;
        Ok(Self {
            moments: factors
                .iter()
                .map(triangle::squares)
                .collect::<Result<_>>()?,
            uncertainty: vec![Matrix::zeros(rank, rank)?; factors.len()],
            noise: noise_of(error * error, gaps),
            loss: f64::INFINITY,
            factors,
        })
    }

    /// The same uncertainty about other means.
    fn moved_to(&self, factors: Vec<Matrix>) -> Result<Self> {
        let mut moved = self.clone();
        for (mode, factor) in factors.iter().enumerate() {
            moved.moments[mode].add_scaled(-1.0, &triangle::squares(&self.factors[mode])?);
            moved.moments[mode].add_scaled(1.0, &triangle::squares(factor)?);
        }
        Ok(Self { factors, ..moved })
    }

    /// The root of the expected squared relative error.
    fn error(&self, gaps: &Gaps) -> f64 {
        (self.noise * gaps.readings() as f64).sqrt()
    }

    /// Updates each moving factor with its prior, and then the noise.
    fn sweep<T: Real>(mut self, problem: &Problem<'_, T>, gaps: &Gaps) -> Result<Self> {
        let mut factors = std::mem::take(&mut self.factors);
        let mut excess = 0.0;
        let mut in_gaps = 0.0;
        let mut divergence = 0.0;
        let mut visit = |mode: usize, products: Matrix, factors: &mut [Matrix]| {
            let mut moments = std::mem::replace(&mut self.moments[mode], Matrix::zeros(0, 0)?);
            let update = Update::new(problem, gaps, &self, factors, mode, products)?;
            if let Some(rules) = problem.rules.as_ref().filter(|rules| rules.binds(mode)) {
                rules.improve(mode, factors, &update.joined()?, false)?;
            }
            let terms = update.rows(&mut factors[mode], &mut moments)?;
            self.moments[mode] = moments;
            self.uncertainty[mode] = terms.uncertainty;
            excess = terms.excess;
            in_gaps = terms.in_gaps;
            divergence += terms.divergence;
            Ok(ControlFlow::Continue(()))
        };
        let _ = contraction::pass(problem.source, &problem.moving(), &mut factors, &mut visit)?;
        if let Some(anchor) = &problem.anchor {
            divergence += anchor.precision * (anchor.squares + in_gaps) / 2.0;
        }
        self.noise = noise_of(problem.misfit(&factors, excess)?, gaps);
        let cost = (divergence / gaps.readings() as f64).min(300.0);
        self.loss = self.error(gaps) * cost.exp();
        Ok(Self { factors, ..self })
    }
}

/// The variance of an entry's noise, given the squared relative error. It is never quite zero.
fn noise_of(squared: f64, gaps: &Gaps) -> f64 {
    squared.max(f64::EPSILON.powi(2)) / gaps.readings() as f64
}

/// What the rows of one mode add to the objective.
struct Terms {
    /// The expectation of `‖X̂‖² − 2⟨X, X̂⟩` over the readings, with the penalty on the weights.
    excess: f64,
    /// The same over the gaps, with the anchor for `X`.
    in_gaps: f64,
    divergence: f64,
    /// The mean covariance of the rows that have readings.
    uncertainty: Matrix,
}

impl Terms {
    fn zero(rank: usize) -> Result<Self> {
        Ok(Self {
            excess: 0.0,
            in_gaps: 0.0,
            divergence: 0.0,
            uncertainty: Matrix::zeros(rank, rank)?,
        })
    }
}

/// The update of the rows of one mode, with all others held.
struct Update<'a> {
    gaps: &'a Gaps,
    mode: usize,
    prior: Prior,
    noise: f64,
    /// Without one the rows stay, as a rule has moved them all together.
    solver: Option<RowSolver>,
    /// What the penalties of rules in other modes add to the diagonal.
    ridges: Vec<f64>,
    /// The share of each row with readings in a mean over them.
    share: f64,
    products: Matrix,
    /// The second moments of the other modes, and their sum over a whole slice.
    moments: Vec<&'a Matrix>,
    dense: Vec<f64>,
    penalties: Vec<f64>,
    pull: Option<Pull<'a>>,
}

/// An anchor, its [crossed](Anchor::crossed) rows in the other modes, and their sum over a slice.
struct Pull<'a> {
    anchor: &'a Anchor,
    crossed: Vec<Matrix>,
    dense: Vec<f64>,
}

impl<'a> Update<'a> {
    /// Learns the prior of `mode` from its present rows.
    fn new<T: Real>(
        problem: &'a Problem<'_, T>,
        gaps: &'a Gaps,
        belief: &'a Belief,
        factors: &[Matrix],
        mode: usize,
        products: Matrix,
    ) -> Result<Self> {
        let others = || (0..factors.len()).filter(|&other| other != mode);
        let seen = (0..factors[mode].rows()).filter(|&index| gaps.observed(mode, index) > 0);
        let seen: Vec<&[f64]> = seen.map(|index| factors[mode].row(index)).collect();
        let moments: Vec<&Matrix> = others().map(|other| &belief.moments[other]).collect();
        let dense = sum_over_all(&moments);
        let pull = |anchor: &'a Anchor| -> Result<Pull<'a>> {
            let crossed = others().map(|other| anchor.crossed(other, &factors[other]));
            let crossed = crossed.collect::<Result<Vec<Matrix>>>()?;
            Ok(Pull {
                anchor,
                dense: sum_over_all(&Vec::from_iter(&crossed)),
                crossed,
            })
        };
        let rules = problem.rules.as_deref();
        Ok(Self {
            gaps,
            mode,
            prior: Prior::of(&seen, belief.uncertainty[mode].clone(), false)?,
            noise: belief.noise,
            solver: rules
                .is_none_or(|rules| !rules.binds(mode))
                .then(|| problem.row_solver(mode, false)),
            ridges: rules.map_or_else(Vec::new, |rules| rules.ridges(factors, mode)),
            share: 1.0 / seen.len() as f64,
            penalties: problem.penalties(&triangle::unpack(&dense, products.cols())?),
            products,
            moments,
            dense,
            pull: problem.anchor.as_deref().map(pull).transpose()?,
        })
    }

    /// Updates each row of `factor` and of its second `moments`.
    fn rows(&self, factor: &mut Matrix, moments: &mut Matrix) -> Result<Terms> {
        let rank = factor.cols();
        let width = moments.cols();
        // Runs of a fixed length are summed in order, so that threads do not change the bits.
        let run = grain((self.gaps.work(self.mode) + 8 * rank + 200) * (width + 20));
        let runs = factor.as_mut_slice().par_chunks_mut(run * rank);
        let runs = runs.zip(moments.as_mut_slice().par_chunks_mut(run * width));
        let parts = runs.enumerate().map(|(number, (rows, moments))| {
            let mut terms = Terms::zero(rank)?;
            let rows = rows
                .chunks_exact_mut(rank)
                .zip(moments.chunks_exact_mut(width));
            for (index, (row, moment)) in (number * run..).zip(rows) {
                self.row(index, row, moment, &mut terms)?;
            }
            Ok(terms)
        });
        let mut total = Terms::zero(rank)?;
        for part in parts.collect::<Result<Vec<Terms>>>()? {
            total.excess += part.excess;
            total.in_gaps += part.in_gaps;
            total.divergence += part.divergence;
            total.uncertainty.add_scaled(1.0, &part.uncertainty);
        }
        Ok(total)
    }

    /// The problem of all rows together, each with its prior.
    fn joined(&self) -> Result<constrained::System> {
        let [rows, rank] = self.products.shape();
        let of_row = |index| {
            Ok(self
                .prior
                .joined(&self.systems(index)?.readings(), self.noise))
        };
        let joined: Vec<Joined> = (0..rows)
            .into_par_iter()
            .map(of_row)
            .collect::<Result<_>>()?;
        Ok(constrained::System {
            products: Matrix::from_fn(rows, rank, |index, r| joined[index].target[r])?,
            gammas: joined.into_iter().map(|row| row.system).collect(),
        })
    }

    fn systems(&self, index: usize) -> Result<Systems> {
        let rank = self.products.cols();
        let observed = self.gaps.sum(self.mode, index, &self.dense, &self.moments);
        let mut gamma = triangle::unpack(&observed, rank)?;
        for (r, penalty) in self.penalties.iter().enumerate() {
            gamma[[r, r]] = gamma[[r, r]].max(0.0) + penalty;
        }
        let own = System {
            gamma,
            products: self.products.row(index).to_vec(),
        };
        let mut both = own.clone();
        for (r, ridge) in self.ridges.iter().enumerate() {
            both.gamma[[r, r]] += ridge;
        }
        let mut anchored = None;
        if let Some(pull) = &self.pull {
            let crossed = Vec::from_iter(&pull.crossed);
            let crossed = self.gaps.sum(self.mode, index, &pull.dense, &crossed);
            let system = anchored.insert(System {
                gamma: triangle::unpack(&difference(&self.dense, &observed), rank)?,
                products: pull.anchor.products(
                    self.mode,
                    index,
                    &difference(&pull.dense, &crossed),
                ),
            });
            let weight = (self.noise * pull.anchor.precision).min(1.0);
            both.gamma.add_scaled(weight, &system.gamma);
            vector::add_scaled(&mut both.products, weight, &system.products);
        }
        Ok(Systems {
            own,
            anchored,
            both,
            count: self.gaps.observed(self.mode, index),
        })
    }

    /// Updates row `index` and its second `moment`, and adds its part to `terms`.
    fn row(
        &self,
        index: usize,
        row: &mut [f64],
        moment: &mut [f64],
        terms: &mut Terms,
    ) -> Result<()> {
        let systems = self.systems(index)?;
        let readings = systems.readings();
        let posterior = self
            .prior
            .posterior(row, &readings, self.noise, self.solver)?;
        triangle::write_square(row, Some(&posterior.covariance), moment);

        terms.excess += systems.own.expected_excess(row, &posterior.covariance)?;
        if let Some(system) = &systems.anchored {
            terms.in_gaps += system.expected_excess(row, &posterior.covariance)?;
        }
        terms.divergence += posterior.divergence;
        if readings.count > 0 {
            terms
                .uncertainty
                .add_scaled(self.share, &posterior.covariance);
        }
        Ok(())
    }
}

/// What pulls on one row.
struct Systems {
    own: System,
    anchored: Option<System>,
    /// Their weighted sum, with the ridges.
    both: System,
    /// The number of readings.
    count: usize,
}

impl Systems {
    fn readings(&self) -> Readings<'_> {
        Readings {
            gamma: &self.both.gamma,
            products: &self.both.products,
            count: self.count,
        }
    }
}

/// The normal equations of one row.
#[derive(Clone)]
struct System {
    gamma: Matrix,
    products: Vec<f64>,
}

impl System {
    fn expected_excess(&self, row: &[f64], covariance: &Matrix) -> Result<f64> {
        let spread = vector::dot(self.gamma.as_slice(), covariance.as_slice());
        Ok(excess(row, &self.gamma, &self.products)? + spread)
    }
}

fn difference(whole: &[f64], part: &[f64]) -> Vec<f64> {
    whole
        .iter()
        .zip(part)
        .map(|(whole, part)| whole - part)
        .collect()
}
