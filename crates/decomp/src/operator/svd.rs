use polyad_tensor_core::linalg::{self, Svd};
use polyad_tensor_core::{Matrix, Observer, Random, Real};

use super::{LinearOperator, checked_image};
use crate::Result;
use crate::error::check_rank;

/// The leading singular triplets of an operator, by randomized subspace iteration (Halko,
/// Martinsson and Tropp, 2011).
///
/// ```
/// use polyad_decomp::{TruncatedSvd, tensor_core::Matrix};
///
/// let a = Matrix::from_fn(
///     200,
///     100,
///     |i, j| if i == j { 0.5f64.powi(i as i32) } else { 0.0 },
/// )?;
/// let svd = TruncatedSvd::params(3).fit(&a.view())?;
/// assert!((svd.values[2] - 0.25).abs() < 1e-12);
/// # Ok::<(), polyad_decomp::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct TruncatedSvd {
    rank: usize,
    oversampling: usize,
    power_iterations: usize,
    seed: u64,
    observer: Observer,
}

impl TruncatedSvd {
    /// The default parameters for `rank` triplets.
    pub fn params(rank: usize) -> Self {
        Self {
            rank,
            oversampling: 20,
            power_iterations: 4,
            seed: 0,
            observer: Observer::default(),
        }
    }

    /// The number of extra directions that the iteration carries beyond the rank. Default: 20.
    pub fn oversampling(self, oversampling: usize) -> Self {
        Self {
            oversampling,
            ..self
        }
    }

    /// The number of products with `A·Aᵀ`. Each shrinks the error of vector `k` by
    /// `(σ₍rank+oversampling₎/σₖ)²`. Default: 4.
    pub fn power_iterations(self, power_iterations: usize) -> Self {
        Self {
            power_iterations,
            ..self
        }
    }

    /// The seed of the first block. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// An observer that sees each iteration, and can cancel the fit.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Computes the leading singular triplets of `operator`, with the largest entry of each left
    /// vector positive.
    ///
    /// # Errors
    /// A rank of 0 or above either size; an operator that fails or returns a number that is not
    /// finite.
    pub fn fit<T: Real>(&self, operator: &impl LinearOperator<T>) -> Result<Svd> {
        let [rows, cols] = operator.shape();
        check_rank(usize::from(cols < rows), self.rank, rows.min(cols))?;
        let width = self
            .rank
            .saturating_add(self.oversampling)
            .min(rows)
            .min(cols);
        let forward = |z: &Matrix| checked_image(operator.apply(z.cast().view()), rows, z);
        let backward =
            |z: &Matrix| checked_image(operator.apply_transpose(z.cast().view()), cols, z);

        // Orthonormalising after every product keeps the small singular values from being squared
        // away.
        let mut range =
            linalg::qr(forward(&Random::new(self.seed).normal_matrix(cols, width)?)?.view())?.q;
        for step in 0..self.power_iterations {
            self.observer
                .report("subspace iteration", step, self.power_iterations, None)?;
            range = linalg::qr(forward(&linalg::qr(backward(&range)?.view())?.q)?.view())?.q;
        }
        let small = linalg::svd(backward(&range)?.t())?;
        let mut u = range.view().matmul(small.u.view().columns(0..self.rank))?;
        let mut v = small.v.view().columns(0..self.rank).to_matrix();
        v.scale_columns(&crate::sign::fix_signs(&mut u));
        Ok(Svd::new(u, small.values[..self.rank].to_vec(), v))
    }
}
