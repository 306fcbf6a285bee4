//! What follows from the factors alone: their weights and their Gram matrices.

use polyad_tensor_core::Matrix;

use crate::Result;
use crate::cp::normalize_columns;

/// The norm of each component.
pub(super) fn weights(factors: &[Matrix]) -> Vec<f64> {
    let lengths: Vec<Vec<f64>> = factors.iter().map(Matrix::column_norms).collect();
    let weight = |r: usize| lengths.iter().map(|lengths| lengths[r]).product();
    (0..factors[0].cols()).map(weight).collect()
}

/// The sum of the squared weights. Far above 1, components cancel.
pub(super) fn total_weight(factors: &[Matrix]) -> f64 {
    weights(factors).iter().map(|weight| weight * weight).sum()
}

/// The entrywise product of `grams`, without those of the modes `except`.
pub(super) fn hadamard(grams: &[Matrix], except: &[usize]) -> Matrix {
    let mut product = grams[0].clone();
    product.as_mut_slice().fill(1.0);
    for (_, gram) in grams
        .iter()
        .enumerate()
        .filter(|(mode, _)| !except.contains(mode))
    {
        product
            .as_mut_slice()
            .iter_mut()
            .zip(gram.as_slice())
            .for_each(|(product, entry)| *product *= entry);
    }
    product
}

pub(super) fn grams(factors: &[Matrix]) -> Result<Vec<Matrix>> {
    Ok(factors
        .iter()
        .map(|factor| factor.view().gram())
        .collect::<Result<_, _>>()?)
}

/// A fixed factor as the solvers hold it.
pub(super) fn unit_columns(factor: &Matrix) -> Matrix {
    let mut factor = factor.clone();
    normalize_columns(&mut factor);
    factor
}
