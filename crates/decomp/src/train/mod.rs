//! The tensor-train decomposition, also called a matrix product state.

mod algebra;
mod params;
mod record;

use std::ops::Range;

use polyad_tensor_core::{Matrix, MatrixRef, Real, Tensor, memory};
use serde::{Deserialize, Serialize};

pub use params::{TensorTrainFit, TensorTrainParams};

use crate::{Error, Result};

/// A tensor as a chain of cores: `X̂[i, j, ..] = G₀[:, i, :] · G₁[:, j, :] ⋯`.
///
/// Core `k` has shape `rₖ × Iₖ × rₖ₊₁`, and the first and last ranks are 1. A train may have any
/// number of modes; only [`reconstruct`](Self::reconstruct) needs the dense tensor to fit.
///
/// ```
/// use polyad_decomp::{TensorTrain, tensor_core::Tensor};
///
/// // A sine of a sum has rank 2 at every cut.
/// let x = Tensor::from_fn(&[6; 5], |i| (i.iter().sum::<usize>() as f64).sin())?;
/// let train = TensorTrain::params().max_error(1e-10).fit(x.view())?.model;
/// assert_eq!(train.ranks(), [2, 2, 2, 2]);
///
/// let twice = TensorTrain::params()
///     .max_error(1e-10)
///     .round(&train.sum(&train)?)?
///     .model;
/// assert_eq!(twice.ranks(), [2, 2, 2, 2]);
/// assert!((twice.get(&[1, 0, 2, 0, 0]).unwrap() - 2.0 * 3f64.sin()).abs() < 1e-12);
/// # Ok::<(), polyad_decomp::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(
    bound = "T: Real",
    try_from = "record::Record<T>",
    into = "record::Record<T>"
)]
pub struct TensorTrain<T: Real = f64> {
    cores: Vec<Tensor<T>>,
}

impl<T: Real> TensorTrain<T> {
    /// Joins at least two cores.
    ///
    /// # Errors
    /// [`Error::InvalidModel`] unless each has three modes and neighbours agree on their rank,
    /// which is 1 at both ends; an entry that is not finite.
    pub fn new(cores: Vec<Tensor<T>>) -> Result<Self> {
        let invalid = |reason| {
            Err(Error::InvalidModel {
                model: "tensor train",
                reason,
            })
        };
        let mut rank = 1;
        for (k, core) in cores.iter().enumerate() {
            match *core.shape() {
                [left, _, right] if left == rank => rank = right,
                _ => {
                    return invalid(format!(
                        "core {k} needs three modes, the first of size {rank}"
                    ));
                }
            }
            core.view().check_finite()?;
        }
        if cores.len() < 2 || rank != 1 {
            return invalid("it needs at least two cores, and a last rank of 1".to_owned());
        }
        Ok(Self { cores })
    }

    /// The cores.
    pub fn cores(&self) -> &[Tensor<T>] {
        &self.cores
    }

    /// The rank at each cut between two modes: one fewer than there are modes.
    pub fn ranks(&self) -> Vec<usize> {
        self.cores[1..].iter().map(|core| core.shape()[0]).collect()
    }

    /// The shape of the tensor that this stands for.
    pub fn shape(&self) -> Vec<usize> {
        self.cores.iter().map(|core| core.shape()[1]).collect()
    }

    /// The number of entries in the cores.
    pub fn parameter_count(&self) -> usize {
        self.cores.iter().map(Tensor::len).sum()
    }

    /// The entry at `index`, if that is inside. Takes `O(order · r²)`.
    pub fn get(&self, index: &[usize]) -> Option<T> {
        if index.len() != self.cores.len() {
            return None;
        }
        let step = |state: Vec<T>, (core, &i): (&Tensor<T>, &usize)| {
            core.view()
                .select(1, i)
                .ok()?
                .as_matrix(1)
                .ok()?
                .t()
                .matvec(&state)
                .ok()
        };
        Some(self.cores.iter().zip(index).try_fold(vec![T::ONE], step)?[0])
    }

    /// The dense tensor.
    ///
    /// # Errors
    /// If it does not fit in memory, or has too many modes.
    pub fn reconstruct(&self) -> Result<Tensor<T>> {
        Ok(self.expand_part(0, 0..self.shape()[0])?.into_finite()?)
    }

    /// The slices `range` of `mode`.
    fn expand_part(&self, mode: usize, range: Range<usize>) -> Result<Tensor<T>> {
        let mut shape = self.shape();
        shape[mode] = range.len();
        memory::checked_len::<T>(&shape)?;
        let mut entries = vec![T::ONE];
        for (k, core) in self.cores.iter().enumerate() {
            let core = if k == mode {
                core.view().slice(1, range.clone())?
            } else {
                core.view()
            };
            let rank = core.shape()[0];
            entries = MatrixRef::new(entries.len() / rank, rank, &entries)?
                .matmul(core.as_matrix(1)?)?
                .into_vec();
        }
        Ok(Tensor::from_vec(&shape, entries)?)
    }
}

/// A core from the matrix whose rows run over its first two modes.
fn core_of_columns<T: Real>(columns: Matrix<T>, size: usize) -> Result<Tensor<T>> {
    let shape = [columns.rows() / size, size, columns.cols()];
    Ok(columns.into_tensor(&shape)?)
}

/// The matrix whose rows run over the first `split` modes of a core.
fn flat<T: Real>(core: &Tensor<T>, split: usize) -> MatrixRef<'_, T> {
    core.view()
        .as_matrix(split)
        .expect("a core is contiguous and has three modes")
}
