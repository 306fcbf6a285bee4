//! The parameters of a linear 2-RNN, and the fit that they start.

use std::collections::BTreeMap;

use polyad_optim::{Lbfgs, Minimum};
use polyad_tensor_core::{
    HoldOut, Matrix, Observer, Random, Stop, Tensor, memory, mode_product, vector,
};

use super::examples::Examples;
use super::hankel::MAX_DENSE;
use super::refine::{Problem, pack};
use super::sample::Sample;
use super::spectral::Block;
use crate::error::check_parameter;
use crate::{Activation, Error, Recovery, Result, Rnn2, Sequences, Targets};

/// The most products of a Hankel tensor that ALS recovers.
const MAX_TRAIN: usize = 1 << 15;
const RANDOM_STARTS: u64 = 4;
/// Starts are compared after this many steps, on prefixes up to this length or the shortest there
/// are.
const TRIAL_STEPS: usize = 100;
const FIRST_HORIZON: usize = 8;
/// The ranks that are tried. The search ends when two in a row gain less than this share of the
/// held-out error.
const RANKS: [usize; 12] = [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20];
const GAIN: f64 = 0.05;
/// A relative squared error that nothing need improve on.
const EXACT: f64 = 1e-16;

/// The parameters of a second-order RNN's fit. Start from [`Rnn2::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct Rnn2Params {
    rank: Option<usize>,
    activation: Activation,
    recovery: Recovery,
    max_steps: usize,
    tolerance: f64,
    seed: u64,
    observer: Observer,
}

/// A network, and how its fit went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Rnn2Fit {
    /// The network.
    pub model: Rnn2,
    /// Its [score](Rnn2::score) on the examples.
    pub error: f64,
    /// The singular values of the Hankel block that the fit started from. A gap at the rank
    /// supports that rank. Empty after a random start.
    pub singular_values: Vec<f64>,
    /// Each rank that was tried, with its score on the held-out sequences. Empty if the rank was
    /// given.
    pub candidates: Vec<(usize, f64)>,
    /// The number of L-BFGS steps on the whole sequences.
    pub steps: usize,
    /// Why L-BFGS stopped.
    pub stop: Stop,
}

impl Rnn2 {
    /// The default parameters.
    pub fn params() -> Rnn2Params {
        Rnn2Params {
            rank: None,
            activation: Activation::Linear,
            recovery: Recovery::Auto,
            max_steps: 1000,
            tolerance: 1e-6,
            seed: 0,
            observer: Observer::default(),
        }
    }
}

impl Rnn2Params {
    /// The number of states. By default, ranks up to 20 are compared on every fifth sequence, which
    /// is held out.
    pub fn rank(self, rank: usize) -> Self {
        Self {
            rank: Some(rank),
            ..self
        }
    }

    /// The activation. Any but the linear one, the default, is trained from random starts.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// How the Hankel tensors are estimated.
    pub fn recovery(self, recovery: Recovery) -> Self {
        Self { recovery, ..self }
    }

    /// The maximum number of L-BFGS steps. With 0, the result is the spectral estimate. Default:
    /// 1000.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Stop once steps lower the squared error by less than this share. Default: 1e-6.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The seed of the random starts. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the progress, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Learns a network from `sequences` and their `targets`. The spectral method gives a start
    /// from the first few steps, and L-BFGS refines it on ever longer prefixes, up to the whole
    /// sequences.
    ///
    /// That start needs targets at two consecutive lengths, long enough for the rank and short
    /// enough for their Hankel tensors. Otherwise the starts are random, which is less reliable.
    ///
    /// # Errors
    /// Targets that do not fit the sequences, are not finite or are all 0; a parameter out of
    /// range; no spectral start, and no steps allowed.
    pub fn fit<'a>(
        &self,
        sequences: &Sequences,
        targets: impl Into<Targets<'a>>,
    ) -> Result<Rnn2Fit> {
        check_parameter("the rank", 0.0, self.rank != Some(0), "at least 1")?;
        check_parameter(
            "the tolerance",
            self.tolerance,
            self.tolerance >= 0.0,
            "finite and not negative",
        )?;
        let mut examples = Examples::new(sequences, targets.into())?;
        let (map, unit) = examples.standardize(sequences)?;
        let (rank, candidates) = self
            .rank
            .map_or_else(|| self.choose(&examples), |rank| Ok((rank, Vec::new())))?;
        let Rnn2Fit {
            model:
                Rnn2 {
                    initial,
                    transitions,
                    mut outputs,
                    activation,
                },
            error,
            singular_values,
            steps,
            stop,
            ..
        } = self.learn(&examples, rank)?;
        vector::scale(outputs.as_mut_slice(), unit);
        let model = Rnn2::new(
            initial,
            mode_product(transitions.view(), map.view(), 1)?,
            outputs,
            activation,
        )?;
        Ok(Rnn2Fit {
            model,
            error,
            singular_values,
            candidates,
            steps,
            stop,
        })
    }

    fn choose(&self, examples: &Examples) -> Result<(usize, Vec<(usize, f64)>)> {
        if examples.list.len() < 10 {
            return Err(Error::Unsupported(
                "choosing the rank takes at least ten sequences; give the rank",
            ));
        }
        let split = HoldOut::periodic(0..examples.list.len(), 5);
        let train = examples.filter(|index| split.rest.binary_search(&index).is_ok());
        let held_out = examples.filter(|index| split.held_out.binary_search(&index).is_ok());
        let mut candidates = Vec::<(usize, f64)>::new();
        let mut best = 0;
        for rank in RANKS {
            let model = self.learn(&train, rank)?.model;
            let error = Problem::new(&held_out, rank, self.activation, usize::MAX)
                .loss(&pack(&model))?
                .min(f64::MAX);
            candidates.push((rank, error));
            if error < (1.0 - GAIN) * candidates[best].1 {
                best = candidates.len() - 1;
            }
            if error < EXACT || candidates.len() > best + 2 {
                break;
            }
        }
        Ok((candidates[best].0, candidates))
    }

    fn learn(&self, examples: &Examples, rank: usize) -> Result<Rnn2Fit> {
        memory::checked_len::<[f64; 64]>(&[rank, examples.inputs + examples.outputs, rank])?;
        let mut starts = if self.activation == Activation::Linear {
            self.spectral_starts(examples, rank)?
        } else {
            Vec::new()
        };
        if starts.is_empty() && self.max_steps == 0 {
            return Err(Error::Unsupported(
                "a spectral estimate needs the linear activation, and targets at two consecutive \
                 lengths that are short but can show the rank; allow steps of refining",
            ));
        }
        if starts.is_empty() {
            starts = (0..RANDOM_STARTS)
                .map(|start| {
                    Ok((
                        random_start(examples, rank, &mut Random::stream(self.seed, start))?,
                        Vec::new(),
                    ))
                })
                .collect::<Result<_>>()?;
        }
        let problem = |horizon| Problem::new(examples, rank, self.activation, horizon);
        let descend = |problem: &Problem<'_>, point, max_steps: usize| {
            Lbfgs::default()
                .max_steps(max_steps.min(self.max_steps))
                .tolerance(self.tolerance)
                .observer(self.observer.clone())
                .minimize(|point| problem.gradient(point), point)
        };
        let mut horizon = examples
            .list
            .iter()
            .map(|example| example.first())
            .min()
            .unwrap_or(0)
            .max(FIRST_HORIZON);
        let mut best: Option<(Minimum, Vec<f64>)> = None;
        for (point, values) in starts {
            if best
                .as_ref()
                .is_none_or(|(best, _)| best.objective > EXACT || best.objective.is_nan())
            {
                let trial = descend(&problem(horizon), point, TRIAL_STEPS)?;
                best = best
                    .filter(|(best, _)| {
                        best.objective <= trial.objective || trial.objective.is_nan()
                    })
                    .or(Some((trial, values)));
            }
        }
        // An error in the transitions grows with the length, so each horizon prepares the next.
        let (Minimum { mut point, .. }, singular_values) = best.expect("there is a start");
        while horizon < examples.list[0].inputs.rows() {
            point = descend(&problem(horizon), point, 2 * TRIAL_STEPS)?.point;
            horizon *= 2;
        }
        let Minimum {
            point,
            objective,
            steps,
            stop,
            ..
        } = descend(&problem(horizon), point, usize::MAX)?;
        if !objective.is_finite() {
            return Err(Error::Unsupported(
                "the states overflow on the longest sequences; add shorter ones, or use a bounded \
                 activation",
            ));
        }
        Ok(Rnn2Fit {
            model: problem(0).unpack(&point)?,
            error: objective,
            singular_values,
            candidates: Vec::new(),
            steps,
            stop: if self.max_steps == 0 {
                Stop::Direct
            } else {
                stop
            },
        })
    }

    /// A point from each Hankel block, with that block's singular values.
    fn spectral_starts(
        &self,
        examples: &Examples,
        rank: usize,
    ) -> Result<Vec<(Vec<f64>, Vec<f64>)>> {
        let limit = if matches!(self.recovery, Recovery::Auto | Recovery::Als) {
            MAX_TRAIN
        } else {
            2 * MAX_DENSE
        };
        let mut tensors = BTreeMap::<usize, Matrix>::new();
        let mut starts = Vec::new();
        for block in Block::candidates(examples, rank, limit) {
            // A larger block is worth trying only while its tensors are cheap.
            if !starts.is_empty()
                && examples.inputs.pow(*block.lengths().end() as u32) > MAX_DENSE / 2
            {
                break;
            }
            for length in block.lengths().chain(block.extra_lengths()) {
                let sample = Sample {
                    examples: examples.of_length(length),
                    length,
                    inputs: examples.inputs,
                    outputs: examples.outputs,
                };
                if !tensors.contains_key(&length) && !sample.examples.is_empty() {
                    tensors.insert(
                        length,
                        sample.recover(self.recovery, rank, self.seed, &self.observer)?,
                    );
                }
            }
            let (model, values) =
                block.solve(&tensors, [examples.inputs, examples.outputs], rank)?;
            starts.push((pack(&model), values));
        }
        Ok(starts)
    }
}

/// The mean input keeps the state as it is, and the rest is random, so that states neither grow nor
/// fade.
fn random_start(examples: &Examples, states: usize, random: &mut Random) -> Result<Vec<f64>> {
    let mut mean = vec![0.0; examples.inputs];
    let steps = examples
        .list
        .iter()
        .flat_map(|example| example.inputs.iter_rows().collect::<Vec<_>>())
        .collect::<Vec<_>>();
    steps
        .iter()
        .for_each(|step| vector::add_scaled(&mut mean, 1.0 / steps.len() as f64, step));
    let spread = ((1.0 - 0.97 * vector::dot(&mean, &mean).min(1.0))
        / (states * examples.inputs) as f64)
        .sqrt();
    let transitions = Tensor::from_fn(&[states, examples.inputs, states], |i| {
        spread * random.normal() + if i[0] == i[2] { mean[i[1]] } else { 0.0 }
    })?;
    let mut draw = |count: usize| {
        Vec::from_iter((0..count).map(|_| 0.5 * random.normal() / (states as f64).sqrt()))
    };
    Ok([
        draw(states),
        transitions.into_vec(),
        draw(states * examples.outputs),
    ]
    .concat())
}
