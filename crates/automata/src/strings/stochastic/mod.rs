//! A weighted automaton as a distribution over strings.

mod record;

use std::ops::Range;

use polyad_tensor_core::{Matrix, vector};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::kernel::combine;
use super::model::FLOOR;
use super::ngram::shift;
use super::wa::normalize;
use crate::{Backoff, Error, Result, SequenceModel, Strings, Wa};

/// How the weights of the next tokens, which learning can make negative, become probabilities.
/// They are first divided by their sum, and normalised again afterwards.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Repair {
    /// `max(w, 0)`, for an automaton that is a distribution already.
    Exact,
    /// `max(|w|, 1e-6)`.
    Absolute,
    /// `max(w, 1e-3)`.
    Clip,
}

/// An automaton, and the mass `τ` of all that can follow each of its states.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Component {
    pub wa: Wa,
    pub continuation: Vec<f64>,
}

/// A distribution over strings that a weighted automaton, or a sum of several, predicts token by
/// token.
///
/// From the state `h`, symbol `a` has the weight `h·A[a]·τ` and the end `h·ω`. A [`Repair`] makes
/// those a distribution at every step, so a learnt model gives every string a positive probability.
/// If its rank was chosen, it may average that distribution with an n-gram's: see
/// [`backoff`](Self::backoff).
///
/// ```
/// use polyad_automata::{SequenceModel, StochasticWa, Strings};
///
/// // Some 0s, then as many 1s as their number modulo 3.
/// let strings = Strings::from_iter(
///     2,
///     (0..600).map(|n| [vec![0; n % 6], vec![1; n % 3]].concat()),
/// )?;
/// let model = StochasticWa::params().fit(&strings)?.model;
/// assert!(model.distribution(&[0, 0, 1])?[1] > 0.99);
/// assert!((model.predict(&strings)?[4].exp() - 1.0 / 6.0).abs() < 0.01);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "record::Record", into = "record::Record")]
pub struct StochasticWa {
    /// Kept apart, because their sum is block-diagonal.
    components: Vec<Component>,
    /// Empty for a sum. Otherwise each component predicts on its own, and has this share of every
    /// prediction.
    shares: Vec<f64>,
    repair: Repair,
    singular_values: Vec<f64>,
    /// For each state, the weight of each next token.
    outputs: Matrix,
    backoff: Option<Backoff>,
}

impl StochasticWa {
    /// The distribution that `wa` is proportional to.
    ///
    /// # Errors
    /// [`Error::Divergent`]; an automaton without states.
    pub fn new(wa: Wa, repair: Repair) -> Result<Self> {
        Self::from_components(
            vec![Component {
                continuation: wa.continuation()?,
                wa,
            }],
            repair,
            Vec::new(),
        )
    }

    /// A process that never ends, from an automaton that gives the probabilities of prefixes, such
    /// as [`Wa::from_hmm`] without stopping.
    ///
    /// # Errors
    /// An automaton without states.
    pub fn from_prefixes(wa: &Wa, repair: Repair) -> Result<Self> {
        let endless = Wa::new(
            wa.initial().to_vec(),
            wa.transitions().to_vec(),
            vec![0.0; wa.states()],
        )?;
        Self::from_components(
            vec![Component {
                wa: endless,
                continuation: wa.terminal().to_vec(),
            }],
            repair,
            Vec::new(),
        )
    }

    pub(crate) fn from_components(
        components: Vec<Component>,
        repair: Repair,
        singular_values: Vec<f64>,
    ) -> Result<Self> {
        let invalid = |reason| {
            Err(Error::InvalidModel {
                what: "a distribution over strings",
                reason,
            })
        };
        let Some(symbols) = components.first().map(|first| first.wa.alphabet_size()) else {
            return invalid("it has no automaton");
        };
        let mut columns = Vec::new();
        for Component { wa, continuation } in &components {
            if wa.states() == 0
                || wa.alphabet_size() != symbols
                || continuation.len() != wa.states()
            {
                return invalid("it has no states, or its sizes do not agree");
            }
            let weights = |q: usize| {
                wa.transitions()
                    .iter()
                    .map(move |a| vector::dot(a.row(q), continuation))
                    .chain([wa.terminal()[q]])
            };
            columns.extend((0..wa.states()).flat_map(weights));
        }
        let outputs = Matrix::from_vec(columns.len() / (symbols + 1), symbols + 1, columns)?;
        if !outputs.is_finite() || singular_values.iter().any(|value| !value.is_finite()) {
            return invalid("a number is not finite");
        }
        Ok(Self {
            components,
            shares: Vec::new(),
            repair,
            singular_values,
            outputs,
            backoff: None,
        })
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.outputs.rows()
    }

    /// The number of the automaton's weights, plus the number of counts in its n-gram.
    pub fn parameter_count(&self) -> usize {
        let weights = self.components.iter().map(|part| {
            let states = part.wa.states();
            states * (3 + states * self.alphabet_size())
        });
        let counts = self.backoff().map(|backoff| backoff.ngram.counts().len());
        weights.chain(counts).sum()
    }

    /// The n-gram that has a share of every prediction, if there is one.
    pub fn backoff(&self) -> Option<&Backoff> {
        self.backoff.as_ref()
    }

    /// The same model without its n-gram.
    #[must_use]
    pub fn without_backoff(self) -> Self {
        Self {
            backoff: None,
            ..self
        }
    }

    pub(crate) fn with_backoff(self, backoff: Option<Backoff>) -> Result<Self> {
        let fits = |Backoff { ngram, weight }: &Backoff| {
            ngram.alphabet_size() == self.alphabet_size() && *weight > 0.0 && *weight < 1.0
        };
        if backoff.as_ref().is_none_or(fits) {
            Ok(Self { backoff, ..self })
        } else {
            Err(Error::InvalidModel {
                what: "a distribution over strings",
                reason: "its n-gram has another alphabet, or a weight outside 0 to 1",
            })
        }
    }

    /// How weights become probabilities.
    pub fn repair(&self) -> Repair {
        self.repair
    }

    /// The leading singular values of the scaled Hankel matrix that the model was learnt from.
    /// Empty if it was not learnt from one.
    pub fn singular_values(&self) -> &[f64] {
        &self.singular_values
    }

    /// Whether it averages the predictions of several automata token by token, which no single
    /// automaton can.
    pub fn is_average(&self) -> bool {
        !self.shares.is_empty()
    }

    /// The automaton itself, whose values are the probabilities before any repair or
    /// [backoff](Self::backoff). Of an [average](Self::is_average), it is the mixture of the same
    /// automata string by string.
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn to_wa(&self) -> Result<Wa> {
        self.components[1..]
            .iter()
            .try_fold(self.components[0].wa.clone(), |sum, part| sum.sum(&part.wa))
    }

    /// The automaton's state after each string, one a row: of unit length, and signed so that its
    /// total weight is positive.
    ///
    /// # Errors
    /// A symbol outside the alphabet.
    pub fn transform(&self, strings: &Strings) -> Result<Matrix> {
        let mut rows = Matrix::zeros(strings.len(), self.states())?;
        let masses = self.masses();
        rows.as_mut_slice()
            .par_chunks_exact_mut(self.states())
            .enumerate()
            .try_for_each(|(index, row)| {
                row.copy_from_slice(&self.state(strings.get(index))?[..self.states()]);
                for group in self.groups() {
                    let sign = vector::dot(&row[group.clone()], &masses[group.clone()]).signum();
                    vector::scale(&mut row[group], sign);
                }
                Ok::<_, Error>(())
            })?;
        Ok(rows)
    }

    /// For each state, the sum of the weights of the next tokens.
    pub(super) fn masses(&self) -> Vec<f64> {
        self.outputs
            .iter_rows()
            .map(|row| row.iter().sum())
            .collect()
    }

    /// Averages the components of this, equally, with a `share` of the one component of `other`.
    pub(super) fn average(&self, other: &Self, share: f64) -> Result<Self> {
        let parts = self
            .components
            .iter()
            .map(|part| (part, 1.0 - share))
            .chain([(&other.components[0], share)]);
        let scaled = parts.map(|(part, share)| {
            Ok(Component {
                wa: part.wa.scale(share)?,
                continuation: part.continuation.clone(),
            })
        });
        let shares = [
            vec![(1.0 - share) / self.components.len() as f64; self.components.len()],
            vec![share],
        ]
        .concat();
        Self::from_components(
            scaled.collect::<Result<_>>()?,
            Repair::Absolute,
            self.singular_values.clone(),
        )?
        .with_shares(shares)
    }

    fn with_shares(self, shares: Vec<f64>) -> Result<Self> {
        let is_distribution = shares.len() == self.components.len()
            && shares.iter().all(|&share| share > 0.0)
            && (shares.iter().sum::<f64>() - 1.0).abs() < 1e-9;
        if shares.is_empty() || is_distribution {
            Ok(Self { shares, ..self })
        } else {
            Err(Error::InvalidModel {
                what: "a distribution over strings",
                reason: "the shares of its automata are no distribution",
            })
        }
    }

    /// The runs of states that predict together: those of each component of an average, or else
    /// all.
    fn groups(&self) -> impl Iterator<Item = Range<usize>> {
        let ends = self.components.iter().scan(0, |end, part| {
            *end += part.wa.states();
            Some(*end)
        });
        ends.filter(|&end| self.is_average() || end == self.states())
            .scan(0, |start, end| Some(std::mem::replace(start, end)..end))
    }

    /// The distribution of the next token from one group of states.
    fn predict_from(&self, state: &[f64], group: Range<usize>, probabilities: &mut [f64]) {
        let tokens = self.outputs.cols();
        combine(
            probabilities,
            &state[group.clone()],
            &self.outputs.as_slice()[group.start * tokens..group.end * tokens],
        );
        let scale = probabilities.iter().sum::<f64>().recip();
        match self.repair {
            Repair::Exact => probabilities
                .iter_mut()
                .for_each(|w| *w = (*w * scale).max(0.0)),
            Repair::Absolute => probabilities
                .iter_mut()
                .for_each(|w| *w = (*w * scale).abs().max(FLOOR)),
            Repair::Clip => probabilities
                .iter_mut()
                .for_each(|w| *w = (*w * scale).max(1e-3)),
        }
        match probabilities.iter().sum::<f64>() {
            total if total.is_normal() => vector::scale(probabilities, total.recip()),
            _ => probabilities.fill(1.0 / probabilities.len() as f64),
        }
    }

    /// The distribution of the next token under the automaton alone.
    fn predict_alone(&self, state: &[f64], probabilities: &mut [f64]) {
        if !self.is_average() {
            return self.predict_from(state, 0..self.states(), probabilities);
        }
        let mut own = vec![0.0; probabilities.len()];
        probabilities.fill(0.0);
        for (group, &share) in self.groups().zip(&self.shares) {
            self.predict_from(state, group, &mut own);
            vector::add_scaled(probabilities, share, &own);
        }
    }

    /// The part of a state that is the n-gram's.
    fn context(&self, state: &[f64]) -> impl Iterator<Item = u32> {
        state[self.states()..].iter().map(|&token| token as u32)
    }

    pub(super) fn with_repair(self, repair: Repair) -> Self {
        Self { repair, ..self }
    }
}

impl SequenceModel for StochasticWa {
    /// A unit vector, or one for each automaton of an average, and then the tokens that a
    /// [backoff](Self::backoff) remembers.
    type State = Vec<f64>;

    fn alphabet_size(&self) -> usize {
        self.outputs.cols() - 1
    }

    fn start(&self) -> Vec<f64> {
        let mut state: Vec<f64> = self
            .components
            .iter()
            .flat_map(|part| part.wa.initial())
            .copied()
            .collect();
        self.groups()
            .for_each(|group| _ = normalize(&mut state[group]));
        if let Some(Backoff { ngram, .. }) = &self.backoff {
            state.extend(ngram.start().into_iter().map(f64::from));
        }
        state
    }

    /// A state that vanishes, as after a symbol that training never saw, starts again.
    fn advance(&self, state: &mut Vec<f64>, symbol: u32) {
        let mut next = state.clone();
        shift(&mut next[self.states()..], f64::from(symbol));
        let mut first = 0;
        for Component { wa, .. } in &self.components {
            let range = first..first + wa.states();
            combine(
                &mut next[range.clone()],
                &state[range],
                wa.transitions()[symbol as usize].as_slice(),
            );
            first += wa.states();
        }
        for group in self.groups() {
            if !normalize(&mut next[group.clone()]).is_normal() {
                next[group.clone()].copy_from_slice(&self.start()[group]);
            }
        }
        // A component that has fallen far behind would only breed slow subnormal numbers.
        next.iter_mut()
            .filter(|entry| entry.abs() < 1e-150)
            .for_each(|entry| *entry = 0.0);
        *state = next;
    }

    fn next(&self, state: &Vec<f64>, probabilities: &mut [f64]) {
        self.predict_alone(state, probabilities);
        if let Some(Backoff { ngram, weight }) = &self.backoff {
            vector::scale(probabilities, 1.0 - weight);
            ngram.add_next(self.context(state), *weight, probabilities);
        }
    }

    fn unseen(&self, state: &Vec<f64>) -> f64 {
        self.backoff().map_or(FLOOR, |Backoff { ngram, weight }| {
            (1.0 - weight) * FLOOR + weight * ngram.unseen_after(self.context(state))
        })
    }

    fn advance_unseen(&self, state: &mut Vec<f64>) {
        let (own, context) = state.split_at_mut(self.states());
        own.copy_from_slice(&self.start()[..self.states()]);
        shift(context, f64::from(u32::MAX));
    }
}
