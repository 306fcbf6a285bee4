//! Automata on circular strings.

mod algebra;
mod equivalence;
mod learn;
pub(crate) mod magnitude;
mod minimize;
mod necklaces;
mod polish;
mod spectral;
mod start;
pub(crate) mod targets;

use polyad_tensor_core::{Matrix, record};
use rayon::prelude::*;

pub use self::learn::{CircularFit, CircularParams};
use self::magnitude::{Magnitude, rescale};
pub use self::start::CircularStart;
use crate::error::check_symbols;
use crate::{Error, Gwm, Result, Strings};

/// An automaton on circular strings: the function `f(x) = tr(M[x₁] ⋯ M[xₘ])`, for `m ≥ 1`, which no
/// rotation of `x` changes.
///
/// ```
/// use polyad_automata::{CircularWa, tensor_core::Matrix};
///
/// // Counts the ways to seat guests at a round table so that no two are neighbours.
/// let seatings = CircularWa::new(vec![Matrix::from_vec(2, 2, vec![1.0, 1.0, 1.0, 0.0])?])?;
/// assert_eq!(seatings.value(&[0; 10])?, 123.0);
/// let (sign, log) = seatings.log_value(&[0; 10_000])?;
/// assert!(sign == 1.0 && (log - 4812.118).abs() < 1e-3);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct CircularWa {
    transitions: Vec<Matrix>,
}

record!(CircularWa { transitions: Vec<Matrix> } => CircularWa::new);

impl CircularWa {
    /// Takes one square matrix for each symbol. With no states, it is the zero function.
    ///
    /// # Errors
    /// [`Error::InvalidModel`] if there is no symbol, the sizes differ, or a number is not finite.
    pub fn new(transitions: Vec<Matrix>) -> Result<Self> {
        let reason = if transitions.is_empty()
            || transitions
                .iter()
                .any(|m| m.shape() != [transitions[0].rows(); 2])
        {
            "it needs at least one symbol, and square matrices of one size"
        } else if !transitions.iter().all(Matrix::is_finite) {
            "a weight is not finite"
        } else {
            return Ok(Self { transitions });
        };
        Err(Error::InvalidModel {
            what: "an automaton on circular strings",
            reason,
        })
    }

    /// The default parameters of learning from values.
    pub fn params() -> CircularParams {
        CircularParams::default()
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.transitions[0].rows()
    }

    /// The number of symbols.
    pub fn alphabet_size(&self) -> usize {
        self.transitions.len()
    }

    /// `M[a]` for each symbol `a`.
    pub fn transitions(&self) -> &[Matrix] {
        &self.transitions
    }

    /// `f(string)`, which for a long string may round to 0 or infinity;
    /// [`log_value`](Self::log_value) does not. Takes `2·states³` flops a symbol.
    ///
    /// # Errors
    /// The empty string; a symbol outside the alphabet; weights so large that one step overflows.
    pub fn value(&self, string: &[u32]) -> Result<f64> {
        self.trace(string, 0).map(Magnitude::value)
    }

    /// The sign of `f(string)`, as −1, 0 or 1, and the natural log of its magnitude.
    ///
    /// # Errors
    /// As [`value`](Self::value).
    pub fn log_value(&self, string: &[u32]) -> Result<(f64, f64)> {
        self.trace(string, 0).map(Magnitude::log_value)
    }

    /// The value of each string.
    ///
    /// # Errors
    /// As [`value`](Self::value); a value beyond the range of `f64`.
    pub fn predict(&self, strings: &Strings) -> Result<Vec<f64>> {
        let predict = |index| {
            self.trace(strings.get(index), index)?
                .prediction("string", index)
        };
        // Collected first, so that the error is that of the first bad string.
        let values: Vec<_> = (0..strings.len()).into_par_iter().map(predict).collect();
        values.into_iter().collect()
    }

    /// The root mean square error on `strings`.
    ///
    /// # Errors
    /// As [`predict`](Self::predict); no strings, or not one finite value for each.
    pub fn score(&self, strings: &Strings, values: &[f64]) -> Result<f64> {
        targets::check_targets(values, strings.len(), "strings")?;
        Ok(targets::rmse(&self.predict(strings)?, values))
    }

    /// The automaton of `f + g`, with the states of both.
    ///
    /// # Errors
    /// Alphabets of different sizes.
    pub fn sum(&self, other: &Self) -> Result<Self> {
        let left = self.alphabet_size();
        let right = other.alphabet_size();
        let split = self.states();
        if left != right {
            return Err(Error::AlphabetMismatch { left, right });
        }
        let states = split + other.states();
        let join = |(m, n): (&Matrix, &Matrix)| {
            Matrix::from_fn(states, states, |i, j| match (i < split, j < split) {
                (true, true) => m[[i, j]],
                (false, false) => n[[i - split, j - split]],
                _ => 0.0,
            })
        };
        Self::new(
            self.transitions
                .iter()
                .zip(&other.transitions)
                .map(join)
                .collect::<Result<_, _>>()?,
        )
    }

    /// The model that gives [`Graph::cycle`](crate::Graph::cycle) the value of the string. No
    /// states become one of weight 0.
    ///
    /// # Errors
    /// Lack of memory.
    pub fn to_gwm(&self) -> Result<Gwm> {
        if self.states() == 0 {
            return Self::zero(self.alphabet_size(), 1)?.to_gwm();
        }
        let tensors = self
            .transitions
            .iter()
            .map(|m| m.clone().into_tensor(&m.shape()));
        Gwm::new(tensors.collect::<Result<_, _>>()?)
    }

    /// The zero function, on so many states.
    fn zero(alphabet_size: usize, states: usize) -> Result<Self> {
        polyad_tensor_core::memory::checked_len::<f64>(&[alphabet_size, states, states])?;
        Self::new(vec![Matrix::zeros(states, states)?; alphabet_size])
    }

    /// `Qᵀ·M[a]·Q` for orthonormal columns `Q`.
    fn projected(&self, q: &Matrix) -> Result<Self> {
        let project = |m: &Matrix| q.t().matmul(m.view())?.view().matmul(q.view());
        Self::new(
            self.transitions
                .iter()
                .map(project)
                .collect::<Result<_, _>>()?,
        )
    }

    /// The automaton of `factorᵐ · f`.
    fn scaled(mut self, factor: f64) -> Result<Self> {
        self.transitions
            .iter_mut()
            .for_each(|m| polyad_tensor_core::vector::scale(m.as_mut_slice(), factor));
        Self::new(self.transitions)
    }

    /// The value of the string that errors call number `index`.
    fn trace(&self, string: &[u32], index: usize) -> Result<Magnitude> {
        check_symbols(string, self.alphabet_size())?;
        let (&first, rest) = string.split_first().ok_or(Error::EmptyCircle { index })?;
        let mut product = self.transitions[first as usize].clone();
        let mut next = product.clone();
        let mut exponent = rescale(product.as_mut_slice());
        for &symbol in rest {
            next.view_mut()
                .assign_product(product.view(), self.transitions[symbol as usize].view());
            exponent += rescale(next.as_mut_slice());
            std::mem::swap(&mut product, &mut next);
        }
        Magnitude {
            mantissa: product
                .diagonal()
                .iter()
                .fold(0.0, |sum, entry| sum + entry),
            exponent,
        }
        .checked()
    }
}
