//! Expectation-maximisation on probabilistic automata.

mod pfa;
mod refine;
mod start;

use polyad_tensor_core::{Observer, Random, Stop};

use self::pfa::Pfa;
pub(super) use self::refine::{Refined, refine};
use super::folds::{Fold, Folds};
use crate::error::check_parameter;
use crate::{Error, Result, StochasticWa, Strings};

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
    /// The number of EM steps that led to the model.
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

    /// Whether each step takes a batch of 250 strings, and stops early on a held-out
    /// tenth. Otherwise it is plain EM for exactly `max_steps` passes. Default: true.
    pub fn stepwise(self, stepwise: bool) -> Self {
        Self { stepwise, ..self }
    }

    /// The maximum number of steps. Default: 2000.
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
        let mut random = Random::new(self.seed);
        let start = start::random(self.states, strings.alphabet_size(), &mut random)?.maximize();
        let (pfa, steps) = if self.stepwise {
            let sample = Folds::tenths(strings)?;
            let fold = sample.round(0)?;
            let (pfa, steps) = stepwise(start, &fold, self.max_steps, &mut random, &self.observer)?;
            let all = Vec::from_iter(sample.strings().iter());
            (passes(pfa, &all, FINAL_PASSES, &self.observer)?, steps)
        } else {
            let all = Vec::from_iter(strings.iter());
            let pfa = passes(start, &all, self.max_steps, &self.observer)?;
            (pfa, self.max_steps)
        };
        let model = pfa.to_model()?;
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
    fold: &Fold,
    max_steps: usize,
    random: &mut Random,
    observer: &Observer,
) -> Result<(Pfa, usize)> {
    let mut train = Vec::from_iter(fold.train.iter());
    let held_out = Vec::from_iter(fold.held_out.iter().take(8 * BATCH));
    let batch = BATCH.min(train.len());
    let mut counts = pfa.expect(&train)?;
    let mut best = pfa.clone();
    let mut best_likelihood = f64::NEG_INFINITY;
    let mut best_step = 0;
    let mut declines = 0;
    let mut next = train.len();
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
        if step % LOOK == 0 {
            let likelihood = pfa.likelihood(&held_out);
            declines = if likelihood < best_likelihood - DECLINE {
                declines + 1
            } else {
                0
            };
            if likelihood > best_likelihood {
                best = pfa.clone();
                best_likelihood = likelihood;
                best_step = step;
            } else if declines == PATIENCE {
                return Ok((best, best_step));
            }
        }
    }
    Ok((pfa, max_steps))
}
