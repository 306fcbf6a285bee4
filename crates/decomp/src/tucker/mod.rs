//! The Tucker decomposition.

mod record;

use polyad_tensor_core::{Matrix, MatrixRef, Real, Tensor, TensorRef, mode_products};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A tensor as a small core times an orthonormal factor in each mode: `X̂ = S ×₀ U₀ ×₁ U₁ ⋯`.
///
/// A mode that is left uncompressed has no factor.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(
    bound = "T: Real",
    try_from = "record::Record<T>",
    into = "record::Record<T>"
)]
pub struct Tucker<T: Real = f64> {
    core: Tensor<T>,
    factors: Vec<Option<Matrix<T>>>,
}

impl<T: Real> Tucker<T> {
    /// Joins a core and one factor, or `None`, for each of its modes.
    ///
    /// # Errors
    /// [`Error::InvalidModel`] unless factor `n` has orthonormal columns, as many as mode `n` of the
    /// core has indices; an entry that is not finite.
    pub fn new(core: Tensor<T>, factors: Vec<Option<Matrix<T>>>) -> Result<Self> {
        let invalid = |reason| {
            Err(Error::InvalidModel {
                model: "Tucker decomposition",
                reason,
            })
        };
        if factors.len() != core.order() {
            return invalid(format!(
                "a core of order {} has {} factors",
                core.order(),
                factors.len()
            ));
        }
        core.view().check_finite()?;
        for (mode, factor) in present(&factors) {
            let (rank, cols) = (core.shape()[mode], factor.cols());
            if cols != rank {
                return invalid(format!(
                    "factor {mode} has {cols} columns, but the core has rank {rank} there"
                ));
            }
            if factor.rows() < cols || !is_orthonormal(factor)? {
                return invalid(format!("the columns of factor {mode} are not orthonormal"));
            }
        }
        Ok(Self { core, factors })
    }

    /// The closest tensor to `x` with the given orthonormal factors: its core is `x ×ₙ Uₙᵀ` over all `n`.
    ///
    /// # Errors
    /// As [`new`](Self::new); a factor whose rows do not match its mode.
    pub fn project(x: TensorRef<'_, T>, factors: Vec<Option<Matrix<T>>>) -> Result<Self> {
        Self::new(compress(x, present(&factors))?, factors)
    }

    /// The core `S`.
    pub fn core(&self) -> &Tensor<T> {
        &self.core
    }

    /// The `Iₙ × rₙ` factor of each mode, or `None` where it is uncompressed.
    pub fn factors(&self) -> &[Option<Matrix<T>>] {
        &self.factors
    }

    /// Gives up the core and the factors.
    pub fn into_parts(self) -> (Tensor<T>, Vec<Option<Matrix<T>>>) {
        (self.core, self.factors)
    }

    /// The shape of the core.
    pub fn ranks(&self) -> &[usize] {
        self.core.shape()
    }

    /// The shape of the tensor that this stands for.
    pub fn shape(&self) -> Vec<usize> {
        let sizes = self.factors.iter().zip(self.ranks());
        sizes
            .map(|(factor, &rank)| factor.as_ref().map_or(rank, Matrix::rows))
            .collect()
    }

    /// The Frobenius norm, which is the core's.
    pub fn norm(&self) -> f64 {
        self.core.view().norm()
    }

    /// The number of entries in the core and the factors.
    pub fn parameter_count(&self) -> usize {
        self.core.len()
            + present(&self.factors)
                .map(|(_, u)| u.rows() * u.cols())
                .sum::<usize>()
    }

    /// The dense tensor.
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn reconstruct(&self) -> Result<Tensor<T>> {
        Ok(mode_products(
            self.core.view(),
            &present(&self.factors).collect::<Vec<_>>(),
        )?)
    }
}

/// The factors that exist, with their modes.
fn present<T: Real>(
    factors: &[Option<Matrix<T>>],
) -> impl Iterator<Item = (usize, MatrixRef<'_, T>)> {
    factors
        .iter()
        .enumerate()
        .filter_map(|(mode, factor)| Some((mode, factor.as_ref()?.view())))
}

/// Multiplies `x` by the transpose of each factor.
fn compress<'a, T: Real>(
    x: TensorRef<'_, T>,
    factors: impl Iterator<Item = (usize, MatrixRef<'a, T>)>,
) -> Result<Tensor<T>> {
    Ok(mode_products(
        x,
        &factors.map(|(mode, u)| (mode, u.t())).collect::<Vec<_>>(),
    )?)
}

/// The tolerance admits factors that were once rounded to `f32`.
fn is_orthonormal<T: Real>(u: MatrixRef<'_, T>) -> Result<bool> {
    let mut gram = u.gram()?;
    gram.add_diagonal(-T::ONE);
    Ok(gram
        .as_slice()
        .iter()
        .all(|entry| entry.to_f64().abs() < 1e-3))
}
