//! Arithmetic on trains, without expanding them.

use polyad_tensor_core::{Matrix, MatrixRef, Real, Tensor, linalg, mode_product};

use super::flat;
use crate::error::check_shape;
use crate::{Result, TensorTrain};

impl<T: Real> TensorTrain<T> {
    /// The sum of two trains. Its ranks are the sums of theirs;
    /// [`round`](crate::TensorTrainParams::round) lowers them again.
    ///
    /// # Errors
    /// Shapes that differ.
    pub fn sum(&self, other: &Self) -> Result<Self> {
        check_shape(&self.shape(), &other.shape(), None)?;
        let last = self.cores.len() - 1;
        let block_diagonal = |(k, (a, b)): (usize, (&Tensor<T>, &Tensor<T>))| {
            // The two trains share the ranks of size 1 at the ends.
            let down = if k == 0 { 0 } else { a.shape()[0] };
            let across = if k == last { 0 } else { a.shape()[2] };
            Tensor::from_fn(
                &[down + b.shape()[0], a.shape()[1], across + b.shape()[2]],
                |i| {
                    let in_b = (i[0] >= down && i[2] >= across)
                        .then(|| b[[i[0] - down, i[1], i[2] - across]]);
                    in_b.or(a.view().get(i)).unwrap_or(T::ZERO)
                },
            )
        };
        Ok(Self {
            cores: self
                .cores
                .iter()
                .zip(&other.cores)
                .enumerate()
                .map(block_diagonal)
                .collect::<Result<_, _>>()?,
        })
    }

    /// The train times a number.
    ///
    /// # Errors
    /// If an entry leaves the range of `T`.
    pub fn scale(&self, factor: f64) -> Result<Self> {
        let mut cores = self.cores.clone();
        let last = cores.pop().expect("a train has cores");
        cores.push(last.rescale(factor)?);
        Ok(Self { cores })
    }

    /// The inner product `Σᵢ self[i] · other[i]`, in `O(order · I · r³)`.
    ///
    /// # Errors
    /// Shapes that differ; a result beyond the range of `f64`.
    pub fn inner(&self, other: &Self) -> Result<f64> {
        check_shape(&self.shape(), &other.shape(), None)?;
        let mut overlap = Matrix::identity(1)?;
        let mut exponent = 0.0;
        for (a, b) in self.cores.iter().zip(&other.cores) {
            let a = unit(a.cast(), &mut exponent)?;
            let b = unit(b.cast(), &mut exponent)?;
            let carried = unit(mode_product(b.view(), overlap.view(), 0)?, &mut exponent)?;
            overlap = flat(&a, 2).t().matmul(flat(&carried, 2))?;
        }
        times_power(overlap[[0, 0]], exponent)
    }

    /// The Frobenius norm. It comes from orthogonalising, so it stays accurate where the terms of a
    /// sum cancel.
    ///
    /// # Errors
    /// A result beyond the range of `f64`.
    pub fn norm(&self) -> Result<f64> {
        let (cores, exponent) = self.right_orthogonal()?;
        times_power(cores[0].view().norm(), exponent)
    }

    /// The Frobenius norm of the difference.
    ///
    /// # Errors
    /// As [`inner`](Self::inner).
    pub fn distance(&self, other: &Self) -> Result<f64> {
        self.sum(&other.scale(-1.0)?)?.norm()
    }

    /// The singular values of the unfolding at each cut.
    ///
    /// # Errors
    /// A result beyond the range of `f64`.
    pub fn spectra(&self) -> Result<Vec<Vec<f64>>> {
        let (cores, exponent) = self.right_orthogonal()?;
        let mut carry = Matrix::identity(1)?;
        let mut spectra = Vec::new();
        for core in &cores[..cores.len() - 1] {
            carry = linalg::qr(flat(&mode_product(core.view(), carry.view(), 0)?, 2))?.r;
            spectra.push(
                linalg::svd(carry.view())?
                    .values
                    .iter()
                    .map(|&value| times_power(value, exponent))
                    .collect::<Result<_>>()?,
            );
        }
        Ok(spectra)
    }

    /// Cores of the tensor divided by `2^exponent`, of which all but the first have orthonormal
    /// rows.
    pub(super) fn right_orthogonal(&self) -> Result<(Vec<Tensor>, f64)> {
        let mut cores = Vec::new();
        let mut exponent = 0.0;
        let mut carry = Matrix::identity(1)?;
        for (k, core) in self.cores.iter().enumerate().rev() {
            let core = unit(core.cast(), &mut exponent)?;
            let core = unit(mode_product(core.view(), carry.view(), 2)?, &mut exponent)?;
            if k == 0 {
                cores.push(core);
                break;
            }
            let (q, r) = orthogonal_factor(flat(&core, 1).t())?;
            cores.push(q.t().to_matrix().into_tensor(&[
                q.cols(),
                core.shape()[1],
                core.shape()[2],
            ])?);
            carry = r;
        }
        cores.reverse();
        Ok((cores, exponent))
    }
}

/// `a = Q·R` with orthonormal `Q`, from the SVD, because QR drops what is left of a nearly
/// dependent column, and in a difference of trains that is the answer.
fn orthogonal_factor(a: MatrixRef<'_>) -> Result<(Matrix, Matrix)> {
    let mut svd = linalg::svd(a)?;
    svd.v.scale_columns(&svd.values);
    Ok((svd.u, svd.v.t().to_matrix()))
}

/// Moves the size of `core` into `exponent`, so that a long train neither overflows nor underflows.
fn unit(core: Tensor, exponent: &mut f64) -> Result<Tensor> {
    let norm = core.view().norm();
    let shift = if norm > 0.0 {
        norm.log2().floor().clamp(-1020.0, 1020.0)
    } else {
        0.0
    };
    *exponent += shift;
    Ok(core.rescale((-shift).exp2())?)
}

/// `value · 2^exponent`.
pub(super) fn times_power(value: f64, exponent: f64) -> Result<f64> {
    let half = (exponent / 2.0).floor();
    match value * half.exp2() * (exponent - half).exp2() {
        _ if value == 0.0 => Ok(0.0),
        product if product.is_finite() => Ok(product),
        _ => Err(polyad_tensor_core::Error::Overflow {
            precision: f64::PRECISION,
        }
        .into()),
    }
}
