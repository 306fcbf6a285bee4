//! Minimisation: drop what lies above the diagonal blocks, and then the blocks that are zero.

use polyad_tensor_core::{Matrix, linalg};

use super::CircularWa;
use super::algebra::{Algebra, beside};
use crate::{Error, Result};

/// Singular values below this, among the images under the radical, are zero.
const IMAGE: f64 = 1e-6;
/// Singular values below this share of the largest weight belong to zero blocks.
const ZERO_BLOCK: f64 = 1e-7;
/// The result may differ by what an error of this share of the largest weight would cause.
const FAITHFUL: f64 = 1e-9;

impl CircularWa {
    /// An equivalent automaton with the fewest states. Repeated blocks stay, since each adds to the
    /// trace. The result is checked to nine digits of the largest weight. Takes
    /// `O(symbols · states⁶)` flops.
    ///
    /// ```
    /// use polyad_automata::{CircularWa, tensor_core::Matrix};
    ///
    /// let ones = CircularWa::new(vec![Matrix::from_vec(2, 2, vec![1.0; 4])?])?;
    /// let minimal = ones.minimize()?;
    /// assert!(minimal.states() == 1 && minimal.is_equivalent(&ones)?);
    /// assert_eq!(ones.sum(&ones)?.minimize()?.states(), 2);
    /// # Ok::<(), polyad_automata::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::HiddenBlocks`] if rounding hides the blocks; `states⁴` numbers that do not fit in
    /// memory.
    pub fn minimize(&self) -> Result<Self> {
        let algebra = Algebra::of(self)?;
        let mut minimal = Self::zero(self.alphabet_size(), 0)?;
        for layer in layers(&algebra.radical()?, self.states())? {
            let block = algebra.unit.projected(&layer)?;
            let (live, _) = split_range(block.transitions(), layer.cols(), ZERO_BLOCK)?;
            minimal = minimal.sum(&self.projected(&layer.view().matmul(live.view())?)?)?;
        }
        if minimal.agrees_with(self, FAITHFUL)? {
            Ok(minimal)
        } else {
            Err(Error::HiddenBlocks)
        }
    }
}

/// With `V₀` the whole space and `Vⱼ₊₁ = radical · Vⱼ`, an orthonormal basis of each `Vⱼ ⊖ Vⱼ₊₁`.
/// The automaton is semisimple on each.
fn layers(radical: &[Matrix], states: usize) -> Result<Vec<Matrix>> {
    let mut space = Matrix::identity(states)?;
    let mut layers = Vec::new();
    while space.cols() > 0 {
        let restrict = |r: &Matrix| space.t().matmul(r.view())?.view().matmul(space.view());
        let images = radical
            .iter()
            .map(restrict)
            .collect::<Result<Vec<_>, _>>()?;
        let (image, rest) = split_range(&images, space.cols(), IMAGE)?;
        if rest.cols() == 0 {
            return Err(Error::HiddenBlocks);
        }
        layers.push(space.view().matmul(rest.view())?);
        space = space.view().matmul(image.view())?;
    }
    Ok(layers)
}

/// Orthonormal bases of the joint column space of square `matrices`, and of its complement.
fn split_range(matrices: &[Matrix], size: usize, cutoff: f64) -> Result<(Matrix, Matrix)> {
    if matrices.is_empty() {
        return Ok((Matrix::zeros(size, 0)?, Matrix::identity(size)?));
    }
    let svd = linalg::svd(beside(matrices, size, size)?.view())?;
    let rank = svd
        .values
        .iter()
        .take_while(|&&value| value > cutoff)
        .count();
    Ok((
        svd.u.view().columns(0..rank).to_matrix(),
        svd.u.view().columns(rank..size).to_matrix(),
    ))
}
