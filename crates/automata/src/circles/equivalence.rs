//! Equivalence, by identity testing. With a fresh random combination `Cᵢ = Σₐ cᵢₐ·M[a]` at each
//! place, `tr(C₁ ⋯ Cₘ)` is a polynomial in the `c` whose coefficients are the values of all strings
//! of length `m`. No rank is decided, so an ill-conditioned basis costs digits and nothing else.

use polyad_tensor_core::{Matrix, Random, memory, vector};

use super::CircularWa;
use super::magnitude::peak;
use crate::Result;

/// Traces are equal if changing the weights by this share of the largest would move them as far.
const TOLERANCE: f64 = 1e-11;
const TRIALS: u64 = 3;
/// How many random changes measure that; one alone can cancel by chance.
const CHANGES: usize = 3;

impl CircularWa {
    /// Whether both give every non-empty string the same value, up to what an error in the eleventh
    /// digit of the largest weight would cause. The matrices need not be similar. For `n` states in
    /// all, takes `O(n⁵ + symbols · n⁴)` flops.
    ///
    /// # Errors
    /// Alphabets of different sizes.
    pub fn is_equivalent(&self, other: &Self) -> Result<bool> {
        self.agrees_with(other, TOLERANCE)
    }

    pub(super) fn agrees_with(&self, other: &Self, tolerance: f64) -> Result<bool> {
        let both = self.sum(other)?;
        let largest = both
            .transitions
            .iter()
            .map(|m| peak(m.as_slice()))
            .fold(f64::MIN_POSITIVE, f64::max);
        let both = both.scaled(largest.recip())?;
        for trial in 0..TRIALS {
            if !traces_agree(&both, self.states(), tolerance, &mut Random::new(trial))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// `Σₐ cₐ·M[a]`, for standard normal `c`.
    pub(super) fn random_combination(&self, random: &mut Random) -> Result<Matrix> {
        let mut sum = Matrix::zeros(self.states(), self.states())?;
        self.transitions
            .iter()
            .for_each(|m| sum.add_scaled(random.normal(), m));
        Ok(sum)
    }
}

/// Compares the blocks before and after state `split` along one random product. Products of up to
/// `n²` matrices span all others.
fn traces_agree(
    both: &CircularWa,
    split: usize,
    tolerance: f64,
    random: &mut Random,
) -> Result<bool> {
    let n = both.states();
    let mut product = Matrix::identity(n)?;
    let mut slopes = vec![Matrix::zeros(n, n)?; CHANGES];
    for _ in 0..memory::checked_len::<f64>(&[n, n])? {
        let factor = both.random_combination(random)?;
        for slope in &mut slopes {
            *slope = slope.view().matmul(factor.view())?;
            slope
                .view_mut()
                .add_product(1.0, product.view(), random.normal_matrix(n, n)?.view());
        }
        product = product.view().matmul(factor.view())?;
        let reach = slopes
            .iter()
            .map(|slope| vector::norm(slope.as_slice()))
            .fold(0.0, f64::max);
        let diagonal = product.diagonal();
        let gap = diagonal[..split].iter().sum::<f64>() - diagonal[split..].iter().sum::<f64>();
        if reach == 0.0 || gap.abs() > tolerance * reach {
            return Ok(gap == 0.0);
        }
        for matrix in slopes.iter_mut().chain([&mut product]) {
            vector::scale(matrix.as_mut_slice(), reach.recip());
        }
    }
    Ok(true)
}
