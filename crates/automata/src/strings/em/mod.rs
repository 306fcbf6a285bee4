//! Expectation-maximisation on probabilistic automata.

mod pfa;
mod start;

use polyad_tensor_core::{Observer, Random, Stop};
use rayon::prelude::*;

use self::pfa::Pfa;
use crate::error::check_parameter;
use crate::{Error, Repair, Result, SequenceModel, StochasticWa, Strings};

/// Stepwise EM moves its counts this far towards those of each batch.
const RATE: f32 = 0.3;
const BATCH: usize = 250;
const STEPS: usize = 2000;
/// The passes over all strings that remove the noise of the batches.
const FINAL_PASSES: usize = 5;
/// The held-out likelihood is looked at this often, and this many looks in a row that are this many
/// nats a token below the best end the run.
const LOOK: usize = 25;
const PATIENCE: usize = 4;
const DECLINE: f64 = 0.005;
/// The automata that refining mixes, and about the most weights that each may have.
const MIXTURE: u64 = 3;
const MAX_WEIGHTS: usize = 1 << 21;
/// The share that the spectral automaton may keep beside them, and the strings that it takes to
/// tell if it should.
const SPECTRAL_SHARE: f64 = 0.5;
const FEWEST_TO_JUDGE: usize = 200;

/// A probabilistic automaton learnt by EM from a random start: the baseline of spectral learning.
///
/// ```
/// use polyad_automata::{Em, SequenceModel, Strings};
///
/// let strings = Strings::from_iter(2, (0..300).map(|n| [0, 1].repeat(n % 4)))?;
/// let fit = Em::params(4).max_steps(100).fit(&strings)?;
/// assert!(fit.model.distribution(&[0, 1, 0])?[1] > 0.95);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Em {
    states: usize,
    stepwise: bool,
    max_steps: usize,
    seed: u64,
    observer: Observer,
}

/// A probabilistic automaton, and how its fit went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EmFit {
    /// The model.
    pub model: StochasticWa,
    /// The steps that led to it.
    pub steps: usize,
    /// [`Stop::Converged`] if the likelihood of held-out strings had begun to fall.
    pub stop: Stop,
}

impl Em {
    /// The default parameters for `states` states.
    pub fn params(states: usize) -> Self {
        Self {
            states,
            stepwise: true,
            max_steps: STEPS,
            seed: 0,
            observer: Observer::default(),
        }
    }

    /// Whether each step takes a batch of 250 strings, and stops early on every tenth string, held
    /// out. Otherwise it is plain EM for exactly `max_steps` passes. Default: true.
    pub fn stepwise(self, stepwise: bool) -> Self {
        Self { stepwise, ..self }
    }

    /// The most steps. Default: 2000.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// The seed of the start and of the batches. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees each step, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Fits `strings`, at `6·states²` flops a symbol and step.
    ///
    /// # Errors
    /// No strings; no states, or too many for memory.
    pub fn fit(&self, strings: &Strings) -> Result<EmFit> {
        check_parameter(
            "the number of states",
            self.states as f64,
            (1..=1 << 20).contains(&self.states),
            "from 1 to 1048576",
        )?;
        if strings.is_empty() {
            return Err(Error::NoStrings);
        }
        let (mut random, all) = (Random::new(self.seed), Vec::from_iter(strings.iter()));
        let start = start::random(self.states, strings.alphabet_size(), &mut random)?.maximize();
        let (pfa, steps) = if self.stepwise {
            let (train, held_out) = strings.hold_out();
            let (pfa, steps) = stepwise(
                start,
                Vec::from_iter(train.iter()),
                &Vec::from_iter(held_out.iter()),
                self.max_steps,
                &mut random,
                &self.observer,
            )?;
            (passes(pfa, &all, FINAL_PASSES, &self.observer)?, steps)
        } else {
            (
                passes(start, &all, self.max_steps, &self.observer)?,
                self.max_steps,
            )
        };
        let model =
            StochasticWa::from_components(vec![pfa.component(1.0)?], Repair::Exact, Vec::new())?;
        Ok(EmFit {
            model,
            steps,
            stop: if steps < self.max_steps {
                Stop::Converged
            } else {
                Stop::Limit
            },
        })
    }
}

/// An equal mixture of automata that EM reaches from the states of `model`, or their average with
/// `model` itself if that clearly helps held-out strings. `refit` gives `model` as other strings
/// would have.
pub(super) fn refine(
    model: &StochasticWa,
    refit: impl Fn(&Strings) -> Result<StochasticWa> + Sync,
    strings: &Strings,
    seed: u64,
    observer: &Observer,
) -> Result<StochasticWa> {
    let most = ((MAX_WEIGHTS / model.alphabet_size()).isqrt() / 8 * 8).clamp(16, 96);
    let states = (2 * model.states()).next_multiple_of(8).clamp(16, most);
    let all = Vec::from_iter(strings.iter());
    let run = |member: u64| {
        // Each member holds out another tenth, so that together they have learnt from every string.
        let is_held_out = |index: usize| index as u64 % 10 == member && all.len() >= 10;
        let part = |held: bool| {
            Vec::from_iter(
                (0..all.len())
                    .filter(|&index| is_held_out(index) == held)
                    .map(|index| all[index]),
            )
        };
        let mut random = Random::stream(seed, member);
        let start = start::spectral(model, &part(false), states, &mut random)?.maximize();
        let (pfa, _) = stepwise(
            start,
            part(false),
            &part(true),
            STEPS,
            &mut random,
            observer,
        )?;
        let mut helps = false;
        if member == 0 && all.len() >= FEWEST_TO_JUDGE {
            let (alone, held_out) = (
                StochasticWa::from_components(
                    vec![pfa.component(1.0)?],
                    Repair::Exact,
                    Vec::new(),
                )?,
                strings.filter(is_held_out),
            );
            let joined = alone.average(
                &refit(&strings.filter(|index| !is_held_out(index)))?,
                SPECTRAL_SHARE,
            )?;
            helps = is_clearly_above(&joined.predict(&held_out)?, &alone.predict(&held_out)?);
        }
        Ok((
            passes(pfa, &all, FINAL_PASSES, observer)?.component(1.0 / MIXTURE as f64)?,
            helps,
        ))
    };
    let (components, helps): (Vec<_>, Vec<_>) = (0..MIXTURE)
        .into_par_iter()
        .map(run)
        .collect::<Result<_>>()?;
    let mixture =
        StochasticWa::from_components(components, Repair::Exact, model.singular_values().to_vec())?;
    if helps[0] {
        mixture.average(model, SPECTRAL_SHARE)
    } else {
        Ok(mixture)
    }
}

/// Whether the paired differences have a mean of more than three standard errors.
fn is_clearly_above(first: &[f64], second: &[f64]) -> bool {
    let (sum, squares) = first
        .iter()
        .zip(second)
        .fold((0.0, 0.0), |(sum, squares), (a, b)| {
            (sum + a - b, squares + (a - b).powi(2))
        });
    sum > 3.0 * (squares - sum * sum / first.len() as f64).max(0.0).sqrt()
}

/// Plain EM.
fn passes(mut pfa: Pfa, strings: &[&[u32]], count: usize, observer: &Observer) -> Result<Pfa> {
    for pass in 0..count {
        observer.report("EM", pass, count, None)?;
        pfa = pfa.expect(strings)?.maximize();
    }
    Ok(pfa)
}

/// Stepwise EM (Liang and Klein, 2009). Returns the last automaton, or the best if the held-out
/// likelihood falls, and its number of steps.
fn stepwise(
    mut pfa: Pfa,
    mut train: Vec<&[u32]>,
    held_out: &[&[u32]],
    max_steps: usize,
    random: &mut Random,
    observer: &Observer,
) -> Result<(Pfa, usize)> {
    let (batch, mut counts) = (BATCH.min(train.len()), pfa.expect(&train)?);
    let held_out = &held_out[..held_out.len().min(8 * BATCH)];
    let (mut best, mut declines, mut next) = ((f64::NEG_INFINITY, pfa.clone(), 0), 0, train.len());
    for step in 1..=max_steps {
        if next + batch > train.len() {
            random.shuffle(&mut train);
            next = 0;
        }
        counts.blend(
            1.0 - RATE,
            RATE * train.len() as f32 / batch as f32,
            &pfa.expect(&train[next..next + batch])?,
        );
        (pfa, next) = (counts.maximize(), next + batch);
        observer.report("stepwise EM", step, max_steps, None)?;
        if step % LOOK == 0 && !held_out.is_empty() {
            let likelihood = pfa.likelihood(held_out);
            declines = if likelihood < best.0 - DECLINE {
                declines + 1
            } else {
                0
            };
            if likelihood > best.0 {
                best = (likelihood, pfa.clone(), step);
            } else if declines == PATIENCE {
                return Ok((best.1, best.2));
            }
        }
    }
    Ok((pfa, max_steps))
}
