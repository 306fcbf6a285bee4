//! The weighted automaton, as a function on strings.

mod algebra;
mod gramian;
mod import;
mod minimize;
mod record;

use polyad_tensor_core::{self as tensor_core, Matrix, Precision, vector};
use serde::{Deserialize, Serialize};

pub(super) use self::import::RANK_TOLERANCE;
use super::kernel::combine;
use crate::error::check_symbols;
use crate::{Error, Result};

/// A weighted automaton: the function `f(x) = αᵀ · A[x₁] ⋯ A[xₘ] · ω` on strings.
///
/// ```
/// use polyad_automata::{Wa, tensor_core::Matrix};
///
/// // Counts the occurrences of symbol 1.
/// let counter = Wa::new(
///     vec![1.0, 0.0],
///     vec![
///         Matrix::identity(2)?,
///         Matrix::from_vec(2, 2, vec![1.0, 1.0, 0.0, 1.0])?,
///     ],
///     vec![0.0, 1.0],
/// )?;
/// assert!((counter.value(&[1, 0, 1, 1])? - 3.0).abs() < 1e-12);
/// assert_eq!(counter.product(&counter)?.minimize()?.states(), 3);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "record::Record", into = "record::Record")]
pub struct Wa {
    initial: Vec<f64>,
    transitions: Vec<Matrix>,
    terminal: Vec<f64>,
}

impl Wa {
    /// Builds an automaton from the initial vector `α`, one square matrix for each symbol, and the
    /// terminal vector `ω`. With no states, it is the zero function.
    ///
    /// # Errors
    /// [`Error::InvalidModel`] if there is no symbol, the sizes differ, or a number is not finite.
    pub fn new(initial: Vec<f64>, transitions: Vec<Matrix>, terminal: Vec<f64>) -> Result<Self> {
        let states = initial.len();
        let reason = if transitions.is_empty()
            || terminal.len() != states
            || transitions.iter().any(|a| a.shape() != [states; 2])
        {
            "it needs at least one symbol, and the same number of states in every part"
        } else if !(transitions.iter().all(Matrix::is_finite)
            && initial
                .iter()
                .chain(&terminal)
                .all(|weight| weight.is_finite()))
        {
            "a weight is not finite"
        } else {
            return Ok(Self {
                initial,
                transitions,
                terminal,
            });
        };
        Err(Error::InvalidModel {
            what: "a weighted automaton",
            reason,
        })
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.initial.len()
    }

    /// The number of symbols.
    pub fn alphabet_size(&self) -> usize {
        self.transitions.len()
    }

    /// The initial vector `α`.
    pub fn initial(&self) -> &[f64] {
        &self.initial
    }

    /// The transition matrix `A[a]` of each symbol `a`.
    pub fn transitions(&self) -> &[Matrix] {
        &self.transitions
    }

    /// The terminal vector `ω`.
    pub fn terminal(&self) -> &[f64] {
        &self.terminal
    }

    /// `f(string)`, which for a long string may round to 0 or infinity;
    /// [`log_value`](Self::log_value) does not.
    ///
    /// # Errors
    /// As [`embed`](Self::embed).
    pub fn value(&self, string: &[u32]) -> Result<f64> {
        self.log_value(string).map(|(sign, log)| sign * log.exp())
    }

    /// The sign of `f(string)`, as −1, 0 or 1, and the natural log of its magnitude.
    ///
    /// # Errors
    /// As [`embed`](Self::embed).
    pub fn log_value(&self, string: &[u32]) -> Result<(f64, f64)> {
        let (state, log) = self.embed(string)?;
        let value = vector::dot(&state, &self.terminal);
        Ok((
            if value == 0.0 { 0.0 } else { value.signum() },
            log + value.abs().ln(),
        ))
    }

    /// The state `αᵀ · A[x₁] ⋯ A[xₘ]` after `prefix`, as a unit or zero vector and the log of its
    /// length. Takes `2·states²` flops a symbol.
    ///
    /// # Errors
    /// A symbol outside the alphabet; weights so large that one step overflows.
    pub fn embed(&self, prefix: &[u32]) -> Result<(Vec<f64>, f64)> {
        check_symbols(prefix, self.alphabet_size())?;
        let mut state = self.initial.clone();
        let mut next = vec![0.0; self.states()];
        let mut log = normalize(&mut state).ln();
        for &symbol in prefix {
            combine(
                &mut next,
                &state,
                self.transitions[symbol as usize].as_slice(),
            );
            log += normalize(&mut next).ln();
            std::mem::swap(&mut state, &mut next);
        }
        if log < f64::INFINITY {
            Ok((state, log))
        } else {
            Err(tensor_core::Error::Overflow {
                precision: Precision::Double,
            }
            .into())
        }
    }

    /// The automaton of the first `states` states, whose number it must have.
    pub(crate) fn leading(&self, states: usize) -> Self {
        let block = |a: &Matrix| a.view().row_range(0..states).columns(0..states).to_matrix();
        Self {
            initial: self.initial[..states].to_vec(),
            transitions: self.transitions.iter().map(block).collect(),
            terminal: self.terminal[..states].to_vec(),
        }
    }

    /// `(rightᵀ·α, left·A·right, left·ω)`: the same function if `right·left` keeps all that
    /// matters.
    pub(crate) fn conjugated(&self, left: &Matrix, right: &Matrix) -> Result<Self> {
        let transition = |a: &Matrix| left.view().matmul(a.view())?.view().matmul(right.view());
        Self::new(
            right.t().matvec(&self.initial)?,
            self.transitions
                .iter()
                .map(transition)
                .collect::<Result<_, _>>()?,
            left.view().matvec(&self.terminal)?,
        )
    }
}

/// The Euclidean length, also where its square is out of range.
pub(super) fn length(values: &[f64]) -> f64 {
    match values.iter().map(|value| value * value).sum::<f64>() {
        squares if (1e-200..1e200).contains(&squares) => squares.sqrt(),
        _ => values.iter().fold(0.0, |length, value| value.hypot(length)),
    }
}

/// Scales `state` to unit length, unless it is zero, and returns the length that it had.
pub(super) fn normalize(state: &mut [f64]) -> f64 {
    let length = length(state);
    if length > 0.0 {
        state.iter_mut().for_each(|entry| *entry /= length);
    }
    length
}

fn check_alphabets(left: &Wa, right: &Wa) -> Result<()> {
    match (left.alphabet_size(), right.alphabet_size()) {
        (left, right) if left != right => Err(Error::AlphabetMismatch { left, right }),
        _ => Ok(()),
    }
}
