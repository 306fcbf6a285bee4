//! Mixtures of spherical Gaussians.

mod em;
mod params;
mod plan;
mod skew;
mod views;

use std::f64::consts::TAU;
use std::ops::Range;

pub(super) use em::terms as em_terms;
pub use params::{MixtureStart, SphericalMixtureFit, SphericalMixtureParams};
pub use plan::SphericalMixturePlan;
use polyad_optim::softmax;
use polyad_tensor_core::{Matrix, MatrixRef, Random, record, vector};
pub(super) use skew::terms as skew_terms;
pub(super) use views::terms as view_terms;

use crate::error::check_model;
use crate::{Error, Result, samples};

/// A mixture of Gaussians, each with one variance, or with one for each view of the samples.
///
/// Its moments give all components at once, where EM from k-means often merges two and splits
/// another.
///
/// ```
/// use polyad_moments::{
///     SphericalMixture,
///     tensor_core::{Matrix, Random},
/// };
///
/// let mut random = Random::new(0);
/// let x = Matrix::from_fn(6000, 5, |i, j| {
///     random.normal()
///         + if j == [0, 0, 0, 1, 1, 2][i % 6] {
///             6.0
///         } else {
///             0.0
///         }
/// })?;
/// let model = SphericalMixture::params(3).fit(x.view())?.model;
/// assert!(
///     (model.weights()[0] - 0.5).abs() < 0.01 && (model.means()[[2, 2]] - 6.0).abs() < 0.1
/// );
/// assert_eq!(model.predict(x.view())?[..6], [0, 0, 0, 1, 1, 2]);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct SphericalMixture {
    weights: Vec<f64>,
    means: Matrix,
    variances: Matrix,
    views: Vec<usize>,
}

record!(
    SphericalMixture { weights: Vec<f64>, means: Matrix, variances: Matrix, views: Vec<usize> }
    => SphericalMixture::with_views
);

/// The columns of each view.
fn ranges(views: &[usize]) -> impl Iterator<Item = Range<usize>> {
    views.iter().scan(0, |start, width| {
        Some(std::mem::replace(start, *start + width)..*start)
    })
}

impl SphericalMixture {
    /// The mixture with a weight, a row of `means` and a variance for each component. Weights may
    /// be negative.
    ///
    /// # Errors
    /// Sizes that disagree; weights that do not sum to 1; a variance that is not positive.
    pub fn new(weights: Vec<f64>, means: Matrix, variances: Vec<f64>) -> Result<Self> {
        let views = vec![means.cols()];
        Self::with_views(
            weights,
            means,
            Matrix::from_vec(variances.len(), 1, variances)?,
            views,
        )
    }

    /// The same, where the columns fall into `views` of these widths, and `variances` has a column
    /// for each.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn with_views(
        weights: Vec<f64>,
        means: Matrix,
        variances: Matrix,
        views: Vec<usize>,
    ) -> Result<Self> {
        let widths = views.iter().all(|width| (1..=means.cols()).contains(width))
            && views.iter().sum::<usize>() == means.cols();
        let sizes = widths
            && !views.is_empty()
            && means.rows() == weights.len()
            && variances.shape() == [weights.len(), views.len()];
        let valid = sizes
            && (weights.iter().sum::<f64>() - 1.0).abs() < 1e-6
            && variances
                .as_slice()
                .iter()
                .all(|variance| variance.is_normal() && *variance > 0.0);
        check_model("a mixture", valid, &[&weights, means.as_slice()]).map(|()| Self {
            weights,
            means,
            variances,
            views,
        })
    }

    fn sorted(self) -> Result<Self> {
        let order = samples::falling(&self.weights);
        Self::with_views(
            order.iter().map(|&c| self.weights[c]).collect(),
            samples::take(self.means.view(), &order)?,
            samples::take(self.variances.view(), &order)?,
            self.views,
        )
    }

    /// The weight of each component. A fit sorts them, the largest first.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// A row for each component.
    pub fn means(&self) -> &Matrix {
        &self.means
    }

    /// A row for each component, and a column for each view.
    pub fn variances(&self) -> &Matrix {
        &self.variances
    }

    /// The width of each view. An ordinary mixture has one.
    pub fn views(&self) -> &[usize] {
        &self.views
    }

    /// A point among the means, from which distances keep their digits.
    fn center(&self) -> &[f64] {
        self.means.row(samples::arg_max(&self.weights))
    }

    /// The posteriors of a centred panel under the weights' magnitudes, its log-densities, and its
    /// squared lengths in each view.
    fn expect(&self, centered: &Matrix) -> Result<(Matrix, Vec<f64>, Matrix)> {
        let (means, count) = (
            samples::shifted(self.means.view(), self.center())?,
            self.weights.len(),
        );
        let (mut logs, mut squares) = (
            Matrix::zeros(centered.rows(), count)?,
            Matrix::zeros(centered.rows(), self.views.len())?,
        );
        samples::add_to_rows(
            &mut logs,
            1.0,
            &Vec::from_iter(self.weights.iter().map(|weight| weight.abs().ln())),
        );
        for (view, range) in ranges(&self.views).enumerate() {
            let square = |row: &[f64]| vector::dot(&row[range.clone()], &row[range.clone()]);
            let dots = centered
                .view()
                .columns(range.clone())
                .matmul(means.view().columns(range.clone()).t())?;
            let terms = Vec::from_iter((0..count).map(|c| {
                (
                    square(means.row(c)),
                    0.5 / self.variances[[c, view]],
                    range.len() as f64 / 2.0 * (TAU * self.variances[[c, view]]).ln(),
                )
            }));
            for (i, (logs, dots)) in logs.iter_rows_mut().zip(dots.iter_rows()).enumerate() {
                let own = square(centered.row(i));
                squares[[i, view]] = own;
                logs.iter_mut().zip(dots).zip(&terms).for_each(
                    |((log, dot), (other, scale, constant))| {
                        *log -= (own + other - 2.0 * dot).max(0.0) * scale + constant
                    },
                );
            }
        }
        let densities = Vec::from_iter(logs.iter_rows_mut().map(softmax));
        samples::check_range(&densities)?;
        Ok((
            samples::mapped(logs, |share| if share > 1e-100 { share } else { 0.0 }),
            densities,
            squares,
        ))
    }

    fn check_unsigned(&self) -> Result<()> {
        if self.weights.iter().all(|&weight| weight >= 0.0) {
            Ok(())
        } else {
            Err(Error::Unsupported(
                "a mixture with negative weights has a density, but no posteriors",
            ))
        }
    }

    /// The posterior of each component, for each row of `x`.
    ///
    /// # Errors
    /// Another number of columns; an entry that is not finite; negative weights.
    pub fn transform(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        self.check_unsigned()?;
        samples::check_width(x, self.means.cols())?;
        samples::map(x.rows(), self.weights.len(), |rows| {
            Ok(self
                .expect(&samples::shifted(x.row_range(rows), self.center())?)?
                .0)
        })
    }

    /// The likeliest component of each row.
    ///
    /// # Errors
    /// As [`transform`](Self::transform).
    pub fn predict(&self, x: MatrixRef<'_>) -> Result<Vec<u32>> {
        Ok(self
            .transform(x)?
            .iter_rows()
            .map(|row| samples::arg_max(row) as u32)
            .collect())
    }

    /// The log-density under the weights' magnitudes, and the share of that which their signs
    /// leave.
    fn signed_density(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        samples::check_width(x, self.means.cols())?;
        let signs = Vec::from_iter(self.weights.iter().map(|weight| weight.signum()));
        samples::map(x.rows(), 2, |rows| {
            let (posteriors, logs, _) =
                self.expect(&samples::shifted(x.row_range(rows), self.center())?)?;
            Ok(Matrix::from_fn(logs.len(), 2, |i, j| {
                if j == 0 {
                    logs[i]
                } else {
                    vector::dot(posteriors.row(i), &signs)
                }
            })?)
        })
    }

    /// `log p` at each row. It is `−∞` where negative weights leave nothing of the density.
    ///
    /// # Errors
    /// Another number of columns; an entry that is not finite.
    pub fn log_density(&self, x: MatrixRef<'_>) -> Result<Vec<f64>> {
        Ok(self
            .signed_density(x)?
            .iter_rows()
            .map(|row| row[0] + row[1].max(0.0).ln())
            .collect())
    }

    /// The mean of [`log_density`](Self::log_density).
    ///
    /// # Errors
    /// As that.
    pub fn score(&self, x: MatrixRef<'_>) -> Result<f64> {
        Ok(self.log_density(x)?.iter().sum::<f64>() / x.rows() as f64)
    }

    /// Draws `count` rows. With negative weights it rejects some draws, and follows the positive
    /// part of the density.
    ///
    /// # Errors
    /// Too many for memory; weights that cancel so nearly that hardly a draw is kept.
    pub fn sample(&self, count: usize, seed: u64) -> Result<Matrix> {
        let (mut random, size, magnitudes) = (
            Random::new(seed),
            self.means.cols(),
            Vec::from_iter(self.weights.iter().map(|weight| weight.abs())),
        );
        crate::error::check_parameter(
            "the sum of the weights' magnitudes",
            magnitudes.iter().sum(),
            magnitudes.iter().sum::<f64>() < 1e4,
            "below 10,000 to draw samples",
        )?;
        let (mut x, mut done) = (Matrix::zeros(count, size)?, 0);
        while done < count {
            let mut drawn = random.normal_matrix((count - done).clamp(16, 4096), size)?;
            for row in drawn.iter_rows_mut() {
                let c = random.choose(&magnitudes);
                ranges(&self.views).enumerate().for_each(|(view, range)| {
                    vector::scale(&mut row[range], self.variances[[c, view]].sqrt())
                });
                vector::add_scaled(row, 1.0, self.means.row(c));
            }
            let shares = self
                .check_unsigned()
                .is_err()
                .then(|| self.signed_density(drawn.view()))
                .transpose()?;
            for (i, row) in drawn.iter_rows().enumerate() {
                if done < count
                    && shares
                        .as_ref()
                        .is_none_or(|shares| random.uniform() < shares[[i, 1]])
                {
                    x.row_mut(done).copy_from_slice(row);
                    done += 1;
                }
            }
        }
        Ok(x)
    }
}
