//! New automata from old, and sums over all strings.

use polyad_tensor_core::{Matrix, MatrixRef, kronecker, vector};

use super::{check_alphabets, length};
use crate::{Error, Result, Wa};

/// A series whose terms have not vanished after `2^45` symbols counts as divergent.
const SQUARINGS: usize = 45;

impl Wa {
    /// `x ↦ f(x) + g(x)`, with the states of both.
    ///
    /// # Errors
    /// Alphabets that differ.
    pub fn sum(&self, other: &Self) -> Result<Self> {
        check_alphabets(self, other)?;
        let first = self.states();
        let states = self.states() + other.states();
        let block_diagonal = |(a, b): (&Matrix, &Matrix)| {
            Matrix::from_fn(states, states, |i, j| match (i < first, j < first) {
                (true, true) => a[[i, j]],
                (false, false) => b[[i - first, j - first]],
                _ => 0.0,
            })
        };
        let transitions = self
            .transitions
            .iter()
            .zip(&other.transitions)
            .map(block_diagonal)
            .collect::<Result<_, _>>()?;
        Self::new(
            [&self.initial[..], &other.initial].concat(),
            transitions,
            [&self.terminal[..], &other.terminal].concat(),
        )
    }

    /// `x ↦ f(x) · g(x)`, with one state for each pair.
    ///
    /// # Errors
    /// Alphabets that differ; a result too large for memory.
    pub fn product(&self, other: &Self) -> Result<Self> {
        check_alphabets(self, other)?;
        let pairs = |a: &[f64], b: &[f64]| {
            kronecker(&[MatrixRef::from_row(a), MatrixRef::from_row(b)]).map(Matrix::into_vec)
        };
        let transitions = self
            .transitions
            .iter()
            .zip(&other.transitions)
            .map(|(a, b)| kronecker(&[a.view(), b.view()]));
        Self::new(
            pairs(&self.initial, &other.initial)?,
            transitions.collect::<Result<_, _>>()?,
            pairs(&self.terminal, &other.terminal)?,
        )
    }

    /// `x ↦ factor · f(x)`.
    ///
    /// # Errors
    /// A weight that is no longer finite.
    pub fn scale(&self, factor: f64) -> Result<Self> {
        Self::new(
            self.initial.iter().map(|weight| factor * weight).collect(),
            self.transitions.clone(),
            self.terminal.clone(),
        )
    }

    /// `x ↦ f(x read backwards)`.
    pub fn reverse(&self) -> Self {
        Self {
            initial: self.terminal.clone(),
            transitions: self.transitions.iter().map(|a| a.t().to_matrix()).collect(),
            terminal: self.initial.clone(),
        }
    }

    /// `Σₓ f(x)` over all strings.
    ///
    /// # Errors
    /// [`Error::Divergent`] unless the spectral radius of `Σₐ A[a]` is below 1. States that do not
    /// matter count too, so [`minimize`](Self::minimize) may help.
    pub fn total(&self) -> Result<f64> {
        Ok(vector::dot(&self.initial, &self.continuation()?))
    }

    /// `u ↦ Σᵥ f(uv)`: for a distribution, the probability that a string starts with `u`.
    ///
    /// # Errors
    /// As [`total`](Self::total).
    pub fn prefix_statistic(&self) -> Result<Self> {
        Ok(Self {
            terminal: self.continuation()?,
            ..self.clone()
        })
    }

    /// `w ↦ Σᵤᵥ f(uwv)`: for a distribution, the expected number of occurrences of `w`.
    ///
    /// # Errors
    /// As [`total`](Self::total).
    pub fn substring_statistic(&self) -> Result<Self> {
        Ok(self
            .prefix_statistic()?
            .reverse()
            .prefix_statistic()?
            .reverse())
    }

    /// `τ = Σₜ Aᵗ·ω` for `A = Σₐ A[a]`, by doubling the number of terms. Solving `(I − A)·τ = ω`
    /// would also succeed on a divergent series.
    pub(in crate::strings) fn continuation(&self) -> Result<Vec<f64>> {
        let mut power = Matrix::zeros(self.states(), self.states())?;
        let mut sum = self.terminal.clone();
        self.transitions
            .iter()
            .for_each(|a| power.add_scaled(1.0, a));
        for _ in 0..SQUARINGS {
            match length(power.as_slice()) {
                size if size < f64::EPSILON.powi(2) => return Ok(sum),
                size if size < 1e150 => {}
                _ => break,
            }
            let more = power.view().matvec(&sum)?;
            vector::add_scaled(&mut sum, 1.0, &more);
            power = power.view().matmul(power.view())?;
        }
        Err(Error::Divergent { what: "its values" })
    }
}
