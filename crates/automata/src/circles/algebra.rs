//! The algebra that an automaton's matrices generate, and what it says of the function.

use polyad_tensor_core::{Matrix, linalg, memory, vector};

use super::CircularWa;
use crate::Result;

/// A product that is nearer than this to the span of the others adds nothing to it.
const INDEPENDENT: f64 = 1e-8;
/// Eigenvalues of the trace form below this are zero.
const NULL: f64 = 1e-8;

/// The span of all non-empty products of an automaton's matrices.
pub(super) struct Algebra {
    /// The automaton, divided by the largest spectral norm of its matrices.
    pub unit: CircularWa,
    /// Orthonormal in the Frobenius product.
    pub basis: Vec<Matrix>,
}

impl Algebra {
    pub(super) fn of(model: &CircularWa) -> Result<Self> {
        let states = model.states();
        memory::checked_len::<[f64; 2]>(&[states; 4])?;
        let mut norm = f64::MIN_POSITIVE;
        for m in model.transitions() {
            norm = linalg::svd(m.view())?
                .values
                .into_iter()
                .fold(norm, f64::max);
        }
        let unit = model.clone().scaled(norm.recip())?;
        let mut basis = Vec::new();
        for m in unit.transitions() {
            extend(&mut basis, m.clone());
        }
        let mut done = 0;
        while done < basis.len() && basis.len() < states * states {
            for m in unit.transitions() {
                let product = basis[done].view().matmul(m.view())?;
                extend(&mut basis, product);
            }
            done += 1;
        }
        Ok(Self { unit, basis })
    }

    /// A basis of the radical: the elements `R` with `tr(R·X) = 0` for all `X` in the algebra.
    pub(super) fn radical(&self) -> Result<Vec<Matrix>> {
        let size = self.basis.len();
        let states = self.unit.states();
        let transposes = Vec::from_iter(self.basis.iter().map(|b| b.t().to_matrix()));
        let form = Matrix::from_fn(size, size, |i, j| {
            vector::dot(self.basis[i].as_slice(), transposes[j].as_slice())
        })?;
        let eigen = linalg::symmetric_eigen(form.view())?;
        let element = |k: usize| {
            let mut sum = Matrix::zeros(states, states)?;
            self.basis
                .iter()
                .enumerate()
                .for_each(|(i, b)| sum.add_scaled(eigen.vectors[[i, k]], b));
            Ok(sum)
        };
        (0..size)
            .filter(|&k| eigen.values[k].abs() < NULL)
            .map(element)
            .collect()
    }
}

/// Adds what is new in `candidate`. The second pass removes the rounding errors of the first.
fn extend(basis: &mut Vec<Matrix>, mut candidate: Matrix) {
    for b in basis.iter().chain(basis.iter()) {
        candidate.add_scaled(-vector::dot(b.as_slice(), candidate.as_slice()), b);
    }
    if vector::normalize(candidate.as_mut_slice()) > INDEPENDENT {
        basis.push(candidate);
    }
}

impl CircularWa {
    /// The rank of the matrix of `f(u·v)` over non-empty `u` and `v`: the sum of `d²` over the
    /// distinct irreducible blocks, of sizes `d`, that are not zero.
    ///
    /// # Errors
    /// `states⁴` numbers that do not fit in memory.
    pub fn hankel_rank(&self) -> Result<usize> {
        let algebra = Algebra::of(self)?;
        Ok(algebra.basis.len() - algebra.radical()?.len())
    }

    /// The dimension of the span of all non-empty products of the matrices. It exceeds the
    /// [`hankel_rank`](Self::hankel_rank) by that of the radical, which no trace sees.
    ///
    /// # Errors
    /// As [`hankel_rank`](Self::hankel_rank).
    pub fn algebra_dimension(&self) -> Result<usize> {
        Ok(Algebra::of(self)?.basis.len())
    }
}

/// The matrices side by side. Each has `rows` rows and `cols` columns.
pub(super) fn beside(matrices: &[Matrix], rows: usize, cols: usize) -> Result<Matrix> {
    Ok(Matrix::from_fn(rows, matrices.len() * cols, |i, j| {
        matrices[j / cols][[i, j % cols]]
    })?)
}
