//! Principal axes whose variances lie many orders of magnitude apart.
//!
//! An eigendecomposition resolves variances only down to the rounding of the largest. So the axes
//! that it does resolve are set aside, and the covariance within the others is formed anew and
//! decomposed again. A variance is rounding error if it is small beside those of the columns that
//! its own axis combines, however large the others are.

use polyad_decomp::leading_eigen;
use polyad_tensor_core::linalg::{self, Eigen};
use polyad_tensor_core::{Matrix, MatrixRef, vector};

use super::principal::{self, Accuracy};
use super::projection::NEGLIGIBLE;
use crate::{Moments, Projection, Result, samples};

/// One decomposition is trusted with variances down to this share of its largest.
const RESOLVED: f64 = 1e-8;
/// The axes are found to about the square of the precision, and tell nothing of variances below
/// this share of the largest of all.
const RANGE: f64 = 1e-44;

/// The samples that are looked at first.
const PROBES: usize = 64;

/// For each column, the variance that its rounding errors may have.
struct Rounding(Vec<f64>);

impl Rounding {
    /// In a covariance matrix with these `variances`.
    fn of_covariance(variances: &[f64]) -> Self {
        Self(
            variances
                .iter()
                .map(|variance| NEGLIGIBLE * variance)
                .collect(),
        )
    }

    /// In the samples `x` themselves, which may have been stored in `f32`.
    fn of_samples(x: MatrixRef<'_>, mean: &[f64], variances: &[f64]) -> Self {
        let column = |j: usize| {
            let is_single =
                (0..x.rows().min(PROBES)).all(|i| f64::from(x[[i, j]] as f32) == x[[i, j]]);
            let error = if is_single { 1e-6 } else { 1e-13 };
            let variance = error * error * (variances[j] + mean[j] * mean[j]);
            variance.min(NEGLIGIBLE * variances[j])
        };
        Self((0..x.cols()).map(column).collect())
    }

    /// Whether any of the `variances` along the columns of `axes` is more than rounding.
    fn is_exceeded(&self, axes: &Matrix, variances: impl IntoIterator<Item = f64>) -> bool {
        let mut variances = variances.into_iter().enumerate();
        variances.any(|(k, variance)| variance > self.along(&axes.view().column(k)))
    }

    /// The variance that it may give along `axis`.
    fn along(&self, axis: &[f64]) -> f64 {
        let terms = axis.iter().zip(&self.0);
        terms
            .map(|(weight, variance)| weight * weight * variance)
            .sum()
    }
}

/// Up to `rank` leading eigenpairs of `covariance`, without those that are rounding error. Given
/// the `samples` and their mean, it also finds small axes that the matrix itself has rounded away.
pub(super) fn principal_axes(
    covariance: &Matrix,
    rank: usize,
    samples: Option<(MatrixRef<'_>, &[f64])>,
) -> Result<Eigen> {
    let size = covariance.rows();
    let mut eigen = leading_eigen(covariance.view(), rank)?;
    let largest = eigen.values[0];
    if !largest.is_normal() || eigen.values[rank - 1] > RESOLVED * largest {
        return Ok(eigen);
    }
    if rank < size {
        eigen = linalg::symmetric_eigen(covariance.view())?;
    }
    let variances = covariance.diagonal();
    let mut rounding = Rounding::of_covariance(&variances);
    let floor = RANGE * largest;
    let mut found: Vec<(f64, Vec<f64>)> = Vec::new();
    let mut needed_samples = None;
    while eigen.values[0] > floor {
        let Eigen {
            values, vectors, ..
        } = eigen;
        let resolved = values.partition_point(|&value| value > RESOLVED * values[0]);
        let pairs = (0..resolved).map(|k| (values[k], vectors.view().column(k)));
        let earlier = found.len();
        found.extend(pairs.filter(|(variance, axis)| *variance > rounding.along(axis).max(floor)));
        if found.len() >= rank || resolved == values.len() {
            break;
        }
        let mut rest = vectors.view().columns(resolved..values.len()).to_matrix();
        if needed_samples.is_none() {
            decouple(&mut rest, &found[earlier..], covariance)?;
        }
        // A few samples tell whether another pass over them all can find anything.
        if let Some((x, mean)) = samples.filter(|_| earlier == 0) {
            let finer = Rounding::of_samples(x, mean, &variances);
            let count = x.rows().min(PROBES);
            let probes =
                Matrix::from_fn(count, size, |i, j| x[[i * x.rows() / count, j]] - mean[j])?;
            let lengths = probes.view().matmul(rest.view())?.column_norms();
            if finer.is_exceeded(
                &rest,
                lengths.iter().map(|length| length * length / count as f64),
            ) {
                needed_samples = samples;
                rounding = finer;
            }
        }
        let within = match needed_samples {
            Some((x, mean)) => {
                let projection = Projection::new(mean.to_vec(), rest.clone())?;
                Moments::of(2, projection.transform(x)?.view())?.covariance()?
            }
            None => rest
                .t()
                .matmul(covariance.view().matmul(rest.view())?.view())?,
        };
        if !rounding.is_exceeded(&rest, within.diagonal()) {
            break;
        }
        let inner = linalg::symmetric_eigen(within.view())?;
        eigen = Eigen::new(inner.values, rest.view().matmul(inner.vectors.view())?);
    }
    found.truncate(rank);
    let vectors = Matrix::from_fn(size, found.len(), |i, k| found[k].1[i])?;
    Ok(Eigen::new(
        found.iter().map(|pair| pair.0).collect(),
        vectors,
    ))
}

/// Takes from the columns of `rest` what correlates with the `axes`. That is only rounding, but its
/// share of their variances would hide much smaller ones.
fn decouple(rest: &mut Matrix, axes: &[(f64, Vec<f64>)], covariance: &Matrix) -> Result<()> {
    let axes_by_row = Matrix::from_fn(axes.len(), rest.rows(), |k, i| axes[k].1[i])?;
    let mut slopes = axes_by_row
        .view()
        .matmul(covariance.view())?
        .view()
        .matmul(rest.view())?;
    for (row, (variance, _)) in slopes.iter_rows_mut().zip(axes) {
        vector::scale(row, variance.recip());
    }
    rest.view_mut()
        .add_product(-1.0, axes_by_row.t(), slopes.view());
    Ok(())
}

/// Up to `rank` principal axes of the samples themselves, and the sum of the variances of all
/// columns.
pub(super) fn of_samples(x: MatrixRef<'_>, mean: &[f64], rank: usize) -> Result<(Eigen, f64)> {
    let centered = samples::shifted(x, mean)?;
    let count = x.rows() as f64;
    let lengths = centered.column_norms();
    let columns = Vec::from_iter(lengths.iter().map(|length| length * length / count));
    // Singular values are resolved down to the rounding of the largest. Centring costs one rank.
    let range = (30.0 * f64::EPSILON).powi(2) * count;
    let mut eigen = principal::axes(centered, rank.min(x.rows() - 1), range, Accuracy::Full)?;
    vector::scale(&mut eigen.values, count.recip());
    let rounding = Rounding::of_samples(x, mean, &columns);
    let is_real = |&k: &usize| {
        eigen.values[k] > RESOLVED * eigen.values[0]
            || eigen.values[k] > rounding.along(&eigen.vectors.view().column(k))
    };
    let real = (0..eigen.values.len()).take_while(is_real).count();
    eigen.values.truncate(real);
    Ok((eigen, columns.iter().sum()))
}
