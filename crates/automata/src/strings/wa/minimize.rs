//! Minimisation: keep the span of the states that prefixes reach, then of those that suffixes see.

use polyad_tensor_core::{Matrix, vector};

use super::{length, normalize};
use crate::{Result, Wa};

/// A new direction shorter than this share of its operator is rounding error.
const TOLERANCE: f64 = 1e-9;

impl Wa {
    /// An automaton of the same function with the fewest states: the rank of its Hankel matrix.
    /// Takes `O(symbols · states³)`.
    ///
    /// # Errors
    /// If memory runs out.
    pub fn minimize(&self) -> Result<Self> {
        let scales: Vec<f64> = self
            .transitions
            .iter()
            .map(|a| length(a.as_slice()))
            .collect();
        let reached = self.reachable(0.0, &scales)?;
        Ok(reached
            .reverse()
            .reachable(length(&self.terminal), &scales)?
            .reverse())
    }

    /// Whether the two compute the same function, to about nine digits.
    ///
    /// # Errors
    /// Alphabets that differ.
    pub fn is_equivalent(&self, other: &Self) -> Result<bool> {
        // With α of unit length in both, neither is negligible beside the other by its scaling
        // alone.
        let balanced = |wa: &Self| {
            let mut wa = wa.clone();
            let length = normalize(&mut wa.initial);
            vector::scale(&mut wa.terminal, length);
            wa
        };
        Ok(balanced(self)
            .sum(&balanced(other).scale(-1.0)?)?
            .minimize()?
            .states()
            == 0)
    }

    /// Restricts to the span of all states, grown breadth first. The scales are those of `α` and of
    /// each operator before any cancellation.
    fn reachable(&self, initial_scale: f64, scales: &[f64]) -> Result<Self> {
        let states = self.states();
        let mut basis: Vec<Vec<f64>> = Vec::new();
        let offer = |basis: &mut Vec<Vec<f64>>, mut candidate: Vec<f64>, scale: f64| {
            for known in basis.iter().chain(basis.iter()) {
                let overlap = vector::dot(known, &candidate);
                vector::add_scaled(&mut candidate, -overlap, known);
            }
            if basis.len() < states && normalize(&mut candidate) > TOLERANCE * scale {
                basis.push(candidate);
            }
        };
        offer(&mut basis, self.initial.clone(), initial_scale);
        let mut done = 0;
        while done < basis.len() && basis.len() < states {
            for (a, &scale) in self.transitions.iter().zip(scales) {
                let image = a.t().matvec(&basis[done])?;
                offer(&mut basis, image, scale);
            }
            done += 1;
        }
        let rows = Matrix::from_vec(basis.len(), states, basis.concat())?;
        self.conjugated(&rows, &rows.t().to_matrix())
    }
}
