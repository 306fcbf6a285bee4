//! Automata as square-summable functions: inner products, and the singular value form.

use polyad_tensor_core::linalg::{self, Eigen};
use polyad_tensor_core::{Matrix, MatrixRef, vector};

use super::{check_alphabets, length};
use crate::{Error, Result, Wa};

/// Singular values come from their squares, which leaves nothing below this share of the largest.
const RESOLUTION: f64 = 1e-7;

impl Wa {
    /// `Σₓ f(x) · g(x)` over all strings.
    ///
    /// # Errors
    /// Alphabets that differ; [`Error::Divergent`].
    pub fn inner(&self, other: &Self) -> Result<f64> {
        Ok(vector::dot(
            &self.initial,
            &self.gramian(other)?.view().matvec(&other.initial)?,
        ))
    }

    /// The root of `Σₓ (f(x) − g(x))²`. It comes from inner products, so below `1e-8` of the norms
    /// it is noise.
    ///
    /// # Errors
    /// As [`inner`](Self::inner).
    pub fn distance(&self, other: &Self) -> Result<f64> {
        Ok(
            (self.inner(self)? - 2.0 * self.inner(other)? + other.inner(other)?)
                .max(0.0)
                .sqrt(),
        )
    }

    /// The singular value automaton (Balle, Panangaden and Precup, 2015) and the singular values of
    /// the infinite Hankel matrix, from the largest down. It is minimal, and its states are ordered
    /// by how much they matter.
    ///
    /// # Errors
    /// [`Error::Divergent`].
    pub fn singular_value_form(&self) -> Result<(Self, Vec<f64>)> {
        let reverse = self.reverse();
        let suffixes = root(&self.gramian(self)?)?;
        let prefixes = root(&reverse.gramian(&reverse)?)?;
        let svd = linalg::svd(prefixes.t().matmul(suffixes.view())?.view())?;
        let values: Vec<f64> = svd
            .values
            .iter()
            .copied()
            .take_while(|&value| value > RESOLUTION * svd.values[0])
            .collect();
        let scales: Vec<f64> = values.iter().map(|value| value.sqrt().recip()).collect();
        let mut left = svd
            .u
            .view()
            .columns(0..values.len())
            .t()
            .matmul(prefixes.t())?;
        let mut right = suffixes
            .view()
            .matmul(svd.v.view().columns(0..values.len()))?;
        left.scale_rows(&scales);
        right.scale_columns(&scales);
        Ok((self.conjugated(&left, &right)?, values))
    }

    /// The first `states` states of the singular value form, or all if it has fewer.
    ///
    /// # Errors
    /// [`Error::Divergent`].
    pub fn truncate(&self, states: usize) -> Result<Self> {
        let (form, _) = self.singular_value_form()?;
        Ok(form.leading(states.min(form.states())))
    }

    /// `G = ω·ω'ᵀ + Σₐ A[a]·G·A'[a]ᵀ`, summed over suffixes of growing length.
    fn gramian(&self, other: &Self) -> Result<Matrix> {
        check_alphabets(self, other)?;
        let mut term = MatrixRef::from_row(&self.terminal)
            .t()
            .matmul(MatrixRef::from_row(&other.terminal))?;
        let mut sum = term.clone();
        let mut earlier = f64::INFINITY;
        for step in 1..1usize << 24 {
            let mut next = Matrix::zeros(self.states(), other.states())?;
            for (a, b) in self.transitions.iter().zip(&other.transitions) {
                next.view_mut()
                    .add_product(1.0, a.view().matmul(term.view())?.view(), b.t());
            }
            sum.add_scaled(1.0, &next);
            let size = length(next.as_slice());
            if size <= 1e-4 * f64::EPSILON * length(sum.as_slice()) && sum.is_finite() {
                return Ok(sum);
            }
            // Terms may grow at first; from here on each doubling of the length must shrink them.
            let is_stuck = step >= 1024
                && step.is_power_of_two()
                && size > 0.999 * std::mem::replace(&mut earlier, size);
            if is_stuck || !size.is_finite() {
                break;
            }
            term = next;
        }
        Err(Error::Divergent {
            what: "its squares",
        })
    }
}

/// `L` with `L·Lᵀ = gram`, which may be singular.
fn root(gram: &Matrix) -> Result<Matrix> {
    let Eigen {
        values,
        mut vectors,
        ..
    } = linalg::symmetric_eigen(gram.view())?;
    // Roots of rounding errors would pass for singular values.
    let floor = values
        .first()
        .map_or(0.0, |largest| largest * values.len() as f64 * f64::EPSILON);
    vectors.scale_columns(
        &values
            .iter()
            .map(|&value| if value > floor { value.sqrt() } else { 0.0 })
            .collect::<Vec<_>>(),
    );
    Ok(vectors)
}
