//! From `M₂ = Σ w·a⊗a` and `M₃ = Σ w·a⊗a⊗a` to the `w` and the `a`.

use polyad_decomp::{SymmetricCp, SymmetricMethod, symmetrize};
use polyad_tensor_core::linalg::Eigen;
use polyad_tensor_core::{Matrix, Observer, Tensor, vector};

use crate::error::check_supported;
use crate::linear::solve;
use crate::{Components, Reported, Result, samples};

/// An eigenvalue below this share of the largest is rounding error.
const NEGLIGIBLE: f64 = 1e-11;

/// `W`, with `Wᵀ·M₂·W` diagonal and of entries `±1`. If all are 1, the `Wᵀa` are orthogonal.
#[derive(Debug, Clone)]
pub(super) struct Whitening {
    pub map: Matrix,
    /// Takes `Wᵀa` back to `a`.
    pub inverse: Matrix,
    signs: Vec<f64>,
}

impl Whitening {
    /// From the `rank` largest eigenpairs of `M₂`, or from those of the largest magnitude if the
    /// weights are `signed`.
    pub(super) fn new(eigen: &Eigen, rank: usize, signed: bool) -> Result<Self> {
        let size = |index: usize| {
            if signed {
                eigen.values[index].abs()
            } else {
                eigen.values[index]
            }
        };
        let mut kept = Vec::from_iter(0..eigen.values.len());
        kept.sort_by(|&a, &b| size(b).total_cmp(&size(a)));
        let usable = kept
            .iter()
            .take_while(|&&index| size(index) > NEGLIGIBLE * size(kept[0]).abs())
            .count();
        let advice = if signed {
            "the second moment has no more eigenvalues but 0, so ask for fewer"
        } else {
            "the second moment has no more positive eigenvalues, so ask for fewer"
        };
        check_supported("components", rank, usable, advice)?;
        let scaled = |power: f64| {
            Matrix::from_fn(eigen.vectors.rows(), rank, |i, j| {
                eigen.vectors[[i, kept[j]]] * size(kept[j]).powf(power)
            })
        };
        Ok(Self {
            map: scaled(-0.5)?,
            inverse: scaled(0.5)?,
            signs: kept[..rank]
                .iter()
                .map(|&index| eigen.values[index].signum())
                .collect(),
        })
    }

    /// The components, given `M₃(W, W, W)`.
    pub(super) fn decompose(
        &self,
        cube: &Tensor,
        seed: u64,
        observer: &Observer,
    ) -> Result<Components> {
        let rank = self.signs.len();
        let cube = symmetrize(cube.view())?;
        let is_positive = self.signs.iter().all(|&sign| sign > 0.0);
        let Reported {
            model: found,
            steps,
            stop,
        } = if rank == 2 && is_positive {
            Reported::direct(rotate(&cube)?)
        } else {
            let method = if is_positive {
                SymmetricMethod::Power
            } else {
                SymmetricMethod::LeastSquares
            };
            let fit = SymmetricCp::params(rank)
                .method(method)
                .restarts(19)
                .max_steps(200)
                .seed(seed)
                .observer(observer.clone())
                .fit(cube.view())?;
            Reported {
                model: fit.model,
                steps: fit.steps,
                stop: fit.stop,
            }
        };
        // With `Wᵀa = length·v`, the whitened `M₂` holds `w·length²` of each `v⊗v`, and `M₃` holds
        // `w·length³`.
        let v = found.vectors();
        let mut shares = vec![1.0; rank];
        if !is_positive {
            let along = samples::mapped(v.clone(), |entry| entry * entry)
                .t()
                .matvec(&self.signs)?;
            shares = solve(
                &samples::mapped(v.view().gram()?, |dot| dot * dot),
                Matrix::from_vec(rank, 1, along)?.view(),
            )?
            .into_vec();
        }
        let lengths = Vec::from_iter(
            found
                .weights()
                .iter()
                .zip(&shares)
                .map(|(value, share)| value / share),
        );
        let usable = lengths
            .iter()
            .filter(|length| length.is_finite() && length.abs() > 1e-8)
            .count();
        check_supported(
            "components",
            rank,
            usable,
            "the third moment shows no more, so ask for fewer",
        )?;
        let mut vectors = v.t().matmul(self.inverse.t())?;
        vectors.scale_rows(&lengths);
        Ok(Components {
            steps,
            stop,
            weights: shares
                .iter()
                .zip(&lengths)
                .map(|(share, length)| share / (length * length))
                .collect(),
            vectors,
        })
    }
}

/// Two orthogonal components in closed form: the rotation that best diagonalises both slices.
fn rotate(cube: &Tensor) -> Result<SymmetricCp> {
    let g = [0, 1].map(|slice| {
        [
            cube[[slice, 0, 0]] - cube[[slice, 1, 1]],
            2.0 * cube[[slice, 0, 1]],
        ]
    });
    let scatter = |i: usize, j: usize| g[0][i] * g[0][j] + g[1][i] * g[1][j];
    // The leading eigenvector of the scatter has half the angle of this, and the rotation half of
    // that.
    let (sin, cos) =
        (f64::atan2(2.0 * scatter(0, 1), scatter(0, 0) - scatter(1, 1)) / 4.0).sin_cos();
    let value = |v: [f64; 2]| {
        vector::dot(
            cube.as_slice(),
            &[0, 1, 2, 3, 4, 5, 6, 7].map(|place| v[place / 4] * v[place / 2 % 2] * v[place % 2]),
        )
    };
    Ok(SymmetricCp::new(
        3,
        vec![value([cos, sin]), value([-sin, cos])],
        Matrix::from_vec(2, 2, vec![cos, -sin, sin, cos])?,
    )?)
}
