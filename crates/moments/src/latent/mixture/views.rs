//! A mixture from three views that are independent given the component (Anandkumar, Hsu and Kakade,
//! 2012).
//!
//! Only moments between views are used, so the noise within a view may have any shape. The first
//! two views are mapped so that their means become those of the third. Each view is centred,
//! scaled, and given a constant coordinate.

use polyad_tensor_core::{Matrix, Observer, linalg};

use super::rows::{Rows, Summed};
use super::term::Term;
use super::{Model, ranges};
use crate::error::check_supported;
use crate::latent::whitening::Whitening;
use crate::{Error, LatentSums, Result, samples};

#[derive(Debug, Clone)]
pub(super) struct Views {
    center: Vec<f64>,
    map: Matrix,
    whitening: Whitening,
    /// Between all centred columns and the third view.
    cross: Matrix,
    widths: Vec<usize>,
    variances: Vec<f64>,
}

/// The sum of `z₁ ⊗ z₂ ⊗ z₃`.
pub(super) fn terms(center: &[f64], map: &Matrix, rows: Rows<'_>) -> Result<Summed<1>> {
    samples::check_columns("samples", center.len(), rows.x.cols())?;
    let rank = map.cols() / 3;
    rows.sum([[rank * rank, rank]], |mut centered, weights, [cube]| {
        samples::add_to_rows(&mut centered, -1.0, center);
        let z = samples::with_ones(&centered)?.view().matmul(map.view())?;
        let pairs = Matrix::from_fn(z.rows(), rank * rank, |i, pair| {
            weights[i] * z[[i, pair / rank]] * z[[i, rank + pair % rank]]
        })?;
        cube.view_mut()
            .add_product(1.0, pairs.t(), z.view().columns(2 * rank..3 * rank));
        Ok(())
    })
}

/// The mean variance of the columns of each view.
fn view_variances(covariance: &Matrix, widths: &[usize]) -> Result<Vec<f64>> {
    let diagonal = covariance.diagonal();
    let variance = |range: std::ops::Range<usize>| {
        let mean = diagonal[range.clone()].iter().sum::<f64>() / range.len() as f64;
        let varies = (1e-9 * mean).is_normal();
        varies.then_some(mean).ok_or(Error::Constant {
            what: "samples of one view",
        })
    };
    ranges(widths).map(variance).collect()
}

/// The pseudo-inverse of the best approximation of this `rank`.
fn inverse(matrix: &Matrix, rank: usize) -> Result<Matrix> {
    let svd = linalg::svd(matrix.view())?;
    let usable = svd
        .values
        .iter()
        .take_while(|&&value| value > 1e-11 * svd.values[0])
        .count();
    check_supported(
        "components",
        rank,
        usable,
        "the first two views share no more directions, so ask for fewer",
    )?;
    Ok(
        Matrix::from_fn(svd.v.rows(), rank, |i, j| svd.v[[i, j]] / svd.values[j])?
            .view()
            .matmul(svd.u.view().columns(0..rank).t())?,
    )
}

impl Views {
    /// Also returns the eigenvalues of the second moment.
    pub(super) fn new(
        center: Vec<f64>,
        covariance: &Matrix,
        widths: &[usize],
        count: usize,
    ) -> Result<(Self, Vec<f64>)> {
        check_supported(
            "components",
            count,
            widths.iter().min().map_or(0, |width| width + 1),
            "every view needs a dimension for each but one, so ask for fewer",
        )?;
        let variances = view_variances(covariance, widths)?;
        let starts = Vec::from_iter(ranges(widths).map(|range| range.start));
        let units = Vec::from_iter(variances.iter().map(|variance| variance.sqrt()));
        let pair = |a: usize, b: usize| {
            Matrix::from_fn(widths[a] + 1, widths[b] + 1, |i, j| {
                if i * j == 0 {
                    f64::from(i == j)
                } else {
                    covariance[[starts[a] + i - 1, starts[b] + j - 1]] / units[a] / units[b]
                }
            })
        };
        let back = inverse(&pair(0, 1)?, count)?;
        let maps = [
            pair(2, 1)?.view().matmul(back.view())?,
            pair(2, 0)?.view().matmul(back.t())?,
            Matrix::identity(widths[2] + 1)?,
        ];
        let second = maps[0].view().matmul(pair(0, 2)?.view())?;
        let eigen = linalg::symmetric_eigen(
            Matrix::from_fn(second.rows(), second.rows(), |i, j| {
                (second[[i, j]] + second[[j, i]]) / 2.0
            })?
            .view(),
        )?;
        let whitening = Whitening::new(&eigen, count, false)?;
        let mut map = Matrix::zeros(center.len() + 1, 3 * count)?;
        for (view, own) in maps.iter().enumerate() {
            for (i, row) in own
                .t()
                .matmul(whitening.map.view())?
                .iter_rows()
                .enumerate()
            {
                let (place, scale) = if i == 0 {
                    (0, 1.0)
                } else {
                    (starts[view] + i, units[view].recip())
                };
                polyad_tensor_core::vector::add_scaled(
                    &mut map.row_mut(place)[view * count..][..count],
                    scale,
                    row,
                );
            }
        }
        let cross = Matrix::from_fn(center.len(), widths[2] + 1, |i, j| {
            if j == 0 {
                0.0
            } else {
                covariance[[i, starts[2] + j - 1]] / units[2]
            }
        })?;
        Ok((
            Self {
                center,
                map,
                whitening,
                cross,
                widths: widths.to_vec(),
                variances,
            },
            eigen.values,
        ))
    }

    pub(super) fn term(&self) -> Term {
        Term::Views(self.center.clone(), self.map.clone())
    }

    pub(super) fn solve(&self, sums: &LatentSums, seed: u64, observer: &Observer) -> Result<Model> {
        let count = self.map.cols() / 3;
        let [cube] = sums.means([[count * count, count]])?;
        let found = self
            .whitening
            .decompose(&cube.into_tensor(&[count; 3])?, seed, observer)?;
        // Between another view and the third, the moment is `Σ w·mean ⊗ a`.
        let mut means = linalg::pseudo_inverse(found.vectors.view())?
            .t()
            .matmul(self.cross.t())?;
        means.scale_rows(&Vec::from_iter(
            found.weights.iter().map(|weight| weight.recip()),
        ));
        let third = self.center.len() - self.widths[2];
        for (mean, a) in means.iter_rows_mut().zip(found.vectors.iter_rows()) {
            mean[third..]
                .iter_mut()
                .zip(&a[1..])
                .for_each(|(mean, a)| *mean = a * self.variances[2].sqrt());
        }
        let weights = samples::normalized(found.weights);
        let between = samples::mapped(means.clone(), |mean| mean * mean)
            .t()
            .matvec(&weights)?;
        let within = Vec::from_iter(ranges(&self.widths).zip(&self.variances).map(
            |(range, all)| {
                (all - between[range.clone()].iter().sum::<f64>() / range.len() as f64)
                    .max(all / 100.0)
            },
        ));
        samples::add_to_rows(&mut means, 1.0, &self.center);
        Model::along_axes(
            weights,
            means,
            Matrix::from_fn(count, 3, |_, view| within[view])?,
            self.widths.clone(),
        )
    }
}
