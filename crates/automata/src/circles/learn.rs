//! Learning an automaton on circular strings from its values.

use polyad_optim::LevenbergMarquardt;
use polyad_tensor_core::{Matrix, Observer, Random, Stop, memory};

use super::necklaces::{Necklaces, misfit};
use super::polish::Traces;
use super::start::CircularStart;
use super::{CircularWa, spectral};
use crate::error::check_parameter;
use crate::{Error, Result, Strings};

/// A relative squared error below this cannot be bettered.
const EXACT: f64 = 1e-22;
/// A later start must bring the squared error below this share to replace an earlier one.
const BETTER: f64 = 0.99;
/// The most states that the search tries.
const MOST_STATES: usize = 8;
/// The search ends after so many sizes in a row that do not pay.
const PATIENCE: usize = 2;
/// A random start is first fitted to so many short necklaces for each degree of freedom, and then
/// to that many times more at each stage: the error on long strings has many local minima.
const STAGE: usize = 4;
const TOLERANCE: f64 = 1e-6;

/// A learnt [`CircularWa`], and what the fit found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CircularFit {
    /// The automaton. A symbol that no string has gets the zero matrix.
    pub model: CircularWa,
    /// The root mean square error on the training strings.
    pub rmse: f64,
    /// The start that gave the model.
    pub start: CircularStart,
    /// The number of Levenberg-Marquardt steps in the model's last run.
    pub steps: usize,
    /// Why those steps stopped.
    pub stop: Stop,
    /// Each number of states that was tried, with its training error. Empty if the number was
    /// given.
    pub candidates: Vec<(usize, f64)>,
}

/// The parameters of learning by least squares, `min Σᵢ (f(xᵢ) − yᵢ)²`. Start from
/// [`CircularWa::params`].
///
/// Levenberg-Marquardt polishes a spectral start and some random ones. The spectral start needs a
/// value for some rotation of every string of up to `2L + 1` symbols, where those of up to `L` are
/// as many as the Hankel rank, `states²` at most. On exact values it alone gives the function.
///
/// ```
/// use polyad_automata::{CircularStart, CircularWa, Strings};
///
/// // 2 to the number of 0s, plus 1 if the number of 1s is even and −1 if not.
/// let f = |x: &[u32]| {
///     x.iter().map(|&a| [2.0, 1.0][a as usize]).product::<f64>()
///         + x.iter().map(|&a| [1.0, -1.0][a as usize]).product::<f64>()
/// };
/// let strings = Strings::up_to(2, 5)?.filter(|index| index > 0);
/// let fit = CircularWa::params().fit(&strings, &Vec::from_iter(strings.iter().map(f)))?;
/// assert_eq!(
///     (fit.model.states(), fit.start),
///     (2, CircularStart::Spectral)
/// );
/// assert!((fit.model.value(&[0; 10])? - 1025.0).abs() < 1e-6);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct CircularParams {
    states: Option<usize>,
    spectral: bool,
    restarts: usize,
    max_steps: usize,
    seed: u64,
    observer: Observer,
}

impl Default for CircularParams {
    fn default() -> Self {
        Self {
            states: None,
            spectral: true,
            restarts: 8,
            max_steps: 200,
            seed: 0,
            observer: Observer::default(),
        }
    }
}

/// One polished start, on the symbols that occur.
struct Attempt {
    model: CircularWa,
    misfit: f64,
    start: CircularStart,
    steps: usize,
    stop: Stop,
}

impl CircularParams {
    /// The number of states. Default: from 1 to 8, by the Bayesian information criterion.
    pub fn states(self, states: usize) -> Self {
        Self {
            states: Some(states),
            ..self
        }
    }

    /// Whether to try the spectral start. Default: true.
    pub fn spectral(self, spectral: bool) -> Self {
        Self { spectral, ..self }
    }

    /// The maximum number of random starts; an exact fit ends the search. Without a spectral start
    /// there is at least one. Default: 8.
    pub fn restarts(self, restarts: usize) -> Self {
        Self { restarts, ..self }
    }

    /// The maximum number of Levenberg-Marquardt steps from each start; 0 keeps the start. Default:
    /// 200.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// The seed of the starts. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees each step, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Learns the function from `strings` and one value for each.
    ///
    /// # Errors
    /// No strings, or an empty one; not one finite value for each; 0 states, or too many for
    /// memory; strings so long that every start overflows; cancellation.
    pub fn fit(&self, strings: &Strings, values: &[f64]) -> Result<CircularFit> {
        check_parameter(
            "the number of states",
            0.0,
            self.states != Some(0),
            "at least 1",
        )?;
        let data = Necklaces::new(strings, values)?;
        let conclude = |Attempt {
                            model: compact,
                            start,
                            steps,
                            stop,
                            ..
                        }| {
            let mut model = CircularWa::zero(strings.alphabet_size(), compact.states())?;
            for (&symbol, m) in data.symbols.iter().zip(compact.transitions) {
                model.transitions[symbol as usize] = m;
            }
            Ok::<_, Error>(CircularFit {
                rmse: model.score(strings, values)?,
                model,
                start,
                steps,
                stop,
                candidates: Vec::new(),
            })
        };
        if let Some(states) = self.states {
            memory::checked_len::<[f64; 16]>(&[strings.alphabet_size(), states, states])?;
            return conclude(self.best_attempt(&data, states)?);
        }
        let count = data.list.len() as f64;
        let fit = |states| {
            let attempt = self.best_attempt(&data, states)?;
            let criterion =
                count * attempt.misfit.max(EXACT).ln() + data.freedom(states) as f64 * count.ln();
            Ok::<_, Error>((criterion, attempt.misfit <= EXACT, conclude(attempt)?))
        };
        let (mut lowest, mut exact, mut best) = fit(1)?;
        let mut candidates = vec![(1, best.rmse)];
        for states in 2..=MOST_STATES {
            // The criterion needs clearly more values than degrees of freedom.
            if exact
                || states > best.model.states() + PATIENCE
                || 2 * data.freedom(states) > data.list.len()
            {
                break;
            }
            let (criterion, is_exact, found) = fit(states)?;
            candidates.push((states, found.rmse));
            if criterion < lowest {
                (lowest, exact, best) = (criterion, is_exact, found);
            }
        }
        Ok(CircularFit { candidates, ..best })
    }

    fn best_attempt(&self, data: &Necklaces, states: usize) -> Result<Attempt> {
        let mut random = Random::stream(self.seed, states as u64);
        let start = if self.spectral {
            spectral::start(data, states, &mut random, &self.observer)?
        } else {
            Err(CircularStart::Random)
        };
        let (mut best, reason) = match start {
            Ok(model) => (
                self.polish(data, model, data.list.len(), CircularStart::Spectral)?,
                CircularStart::RandomWasBetter,
            ),
            Err(reason) => (None, reason),
        };
        let deviation = data.start_growth() / (states as f64).sqrt();
        for _ in 0..self.restarts.max(usize::from(best.is_none())) {
            if best.as_ref().is_some_and(|best| best.misfit <= EXACT) {
                break;
            }
            let draws = data
                .symbols
                .iter()
                .map(|_| random.normal_matrix(states, states));
            let model = CircularWa::new(draws.collect::<Result<_, _>>()?)?.scaled(deviation)?;
            let attempt = self.polish(data, model, STAGE * data.freedom(states), reason)?;
            best = attempt
                .filter(|new| {
                    best.as_ref()
                        .is_none_or(|best| new.misfit < BETTER * best.misfit)
                })
                .or(best);
        }
        best.ok_or(Error::Unsupported(
            "every start overflows on these strings; add shorter ones, or more restarts",
        ))
    }

    /// Descends on the `count` shortest necklaces, and in stages on all. Gives nothing if the
    /// values overflow.
    fn polish(
        &self,
        data: &Necklaces,
        model: CircularWa,
        mut count: usize,
        start: CircularStart,
    ) -> Result<Option<Attempt>> {
        let solver = LevenbergMarquardt::default()
            .max_steps(self.max_steps)
            .tolerance(TOLERANCE)
            .observer(self.observer.clone());
        let states = model.states();
        let mut point = Vec::from_iter(model.transitions.into_iter().flat_map(Matrix::into_vec));
        let minimum = loop {
            let minimum = solver.minimize(
                &Traces {
                    necklaces: &data.list[..count.min(data.list.len())],
                    states,
                },
                point,
            )?;
            if count >= data.list.len() {
                break minimum;
            }
            (point, count) = (minimum.point, STAGE * count);
        };
        let matrices = minimum
            .point
            .chunks(states * states)
            .map(|entries| Matrix::from_vec(states, states, entries.to_vec()));
        let model = CircularWa::new(matrices.collect::<Result<_, _>>()?)?;
        let misfit = misfit(&model, &data.list);
        let stop = if self.max_steps == 0 {
            Stop::Direct
        } else {
            minimum.stop
        };
        Ok(misfit.is_finite().then_some(Attempt {
            model,
            misfit,
            start,
            steps: minimum.steps,
            stop,
        }))
    }
}
