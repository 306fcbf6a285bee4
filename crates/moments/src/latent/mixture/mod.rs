//! Mixtures of Gaussians.
//!
//! A fit (`plan`) draws a `sample` of the rows, puts a `fence` around all but stray ones, chooses
//! the `count` of components, and solves the moments (`skew`, `views`). It then compares many
//! starts on the sample (`start`, `search`, `merit`, `moves`) or on a `sketch` of a wide one, and
//! takes the best to its optimum on all rows (`em`, `climb`).

mod climb;
mod count;
mod density;
mod em;
mod fence;
mod kinds;
mod merit;
mod moves;
mod params;
mod pass;
mod plan;
mod reservoir;
mod rows;
mod sample;
mod search;
mod sketch;
mod skew;
mod start;
mod strays;
mod term;
mod views;

use std::marker::PhantomData;
use std::ops::Range;

pub use count::CountTrial;
pub use kinds::{
    CovarianceKind, Diagonal, DiagonalMixture, Full, GaussianMixture, GaussianMixtureFit,
    GaussianMixtureParams, Spherical, SphericalMixture, SphericalMixtureFit,
    SphericalMixtureParams, SphericalMixturePlan,
};
pub use params::{MixtureFit, MixtureParams, MixtureStart};
pub(super) use pass::Pass;
pub use plan::MixturePlan;
use polyad_tensor_core::{Matrix, MatrixRef, Random, record, vector};
pub(super) use reservoir::{Draw, Reservoir};

use crate::error::{check_model, check_parameter, is_distribution};
use crate::{Error, Gaussian, Result, ScoreFunction, samples};

/// A mixture of Gaussians, whose covariances are [`Spherical`], [`Diagonal`] or [`Full`].
///
/// A fit starts from the moments and from k-means, tries to move components from regions that have
/// too many to regions that have too few, and runs EM until it has converged. If the number of
/// components is not given, BIC chooses it.
///
/// ```
/// use polyad_moments::{
///     Diagonal, Mixture,
///     tensor_core::{Matrix, Random},
/// };
///
/// // Three clusters on a line, beside a column of noise in other units.
/// let mut random = Random::new(0);
/// let x = Matrix::from_fn(600, 2, |i, j| match j {
///     0 => random.normal() + [0.0, 0.0, 0.0, 9.0, 9.0, 18.0][i % 6],
///     _ => 1000.0 * random.normal(),
/// })?;
/// let model = Mixture::<Diagonal>::params(None).fit(x.view())?.model;
/// assert_eq!(model.weights().len(), 3);
/// assert_eq!(model.predict(x.view())?[..6], [0, 0, 0, 1, 1, 2]);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Mixture<Kind> {
    weights: Vec<f64>,
    means: Matrix,
    variances: Matrix,
    views: Vec<usize>,
    /// Empty unless the covariances are full.
    components: Vec<Gaussian>,
    kind: PhantomData<Kind>,
}

/// A mixture within a fit, which is compiled once for all kinds.
type Model = Mixture<()>;

record!(
    Model {
        weights: Vec<f64>,
        means: Matrix,
        variances: Matrix,
        views: Vec<usize>,
        components: Vec<Gaussian>,
    } => |weights, means, variances, views, components: Vec<Gaussian>| {
        if components.is_empty() {
            Model::along_axes(weights, means, variances, views)
        } else {
            Model::of_gaussians(weights, components)
        }
    }
);

/// The columns of each view.
fn ranges(views: &[usize]) -> impl Iterator<Item = Range<usize>> {
    views.iter().scan(0, |start, width| {
        Some(std::mem::replace(start, *start + width)..*start)
    })
}

impl<Kind> Mixture<Kind> {
    /// The mixture whose components have one variance for each view, and no correlations.
    fn along_axes(
        weights: Vec<f64>,
        means: Matrix,
        variances: Matrix,
        views: Vec<usize>,
    ) -> Result<Self> {
        let valid = !views.is_empty()
            && views.iter().all(|width| (1..=means.cols()).contains(width))
            && views.iter().sum::<usize>() == means.cols()
            && means.rows() == weights.len()
            && variances.shape() == [weights.len(), views.len()]
            && (weights.iter().sum::<f64>() - 1.0).abs() < 1e-6
            && variances
                .as_slice()
                .iter()
                .all(|variance| variance.is_normal() && *variance > 0.0);
        check_model("a mixture", valid, &[&weights, means.as_slice()])?;
        Ok(Self {
            weights,
            means,
            variances,
            views,
            components: Vec::new(),
            kind: PhantomData,
        })
    }

    fn of_gaussians(weights: Vec<f64>, components: Vec<Gaussian>) -> Result<Self> {
        let valid = weights.len() == components.len()
            && is_distribution(&weights)
            && components
                .iter()
                .all(|one| one.dimension() == components[0].dimension());
        check_model("a mixture", valid, &[])?;
        let size = components[0].dimension();
        Ok(Self {
            means: Matrix::from_fn(weights.len(), size, |c, j| components[c].mean()[j])?,
            variances: Matrix::from_fn(weights.len(), size, |c, j| {
                components[c].covariance()[[j, j]]
            })?,
            views: vec![1; size],
            weights,
            components,
            kind: PhantomData,
        })
    }

    fn cast<Other>(self) -> Mixture<Other> {
        Mixture {
            weights: self.weights,
            means: self.means,
            variances: self.variances,
            views: self.views,
            components: self.components,
            kind: PhantomData,
        }
    }

    fn is_full(&self) -> bool {
        !self.components.is_empty()
    }

    fn is_signed(&self) -> bool {
        self.weights.iter().any(|&weight| weight < 0.0)
    }

    /// The same with the heaviest component first.
    fn sorted(self) -> Result<Self> {
        let order = samples::falling(&self.weights);
        let weights = order.iter().map(|&c| self.weights[c]).collect();
        if self.is_full() {
            let components = order.iter().map(|&c| self.components[c].clone());
            return Self::of_gaussians(weights, components.collect());
        }
        let means = samples::take(self.means.view(), &order)?;
        let variances = samples::take(self.variances.view(), &order)?;
        Self::along_axes(weights, means, variances, self.views)
    }

    /// The weight of each component. A fit sorts them, the largest first.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The means, with a row for each component.
    pub fn means(&self) -> &Matrix {
        &self.means
    }

    /// The variances, with a row for each component and a column for each of the
    /// [`views`](Self::views).
    pub fn variances(&self) -> &Matrix {
        &self.variances
    }

    /// The widths of the views, which are runs of columns that share a variance. An ordinary
    /// spherical mixture has one view. In a diagonal or a full mixture, each column is a view.
    pub fn views(&self) -> &[usize] {
        &self.views
    }

    /// How many numbers a fit is free to choose, as information criteria count them.
    pub fn free_parameters(&self) -> usize {
        let size = self.means.cols();
        let covariance = if self.is_full() {
            size * (size + 1) / 2
        } else {
            self.views.len()
        };
        self.weights.len() * (1 + size + covariance) - 1
    }

    /// The same density as a mixture with full covariances, which is a [`ScoreFunction`].
    ///
    /// # Errors
    /// Negative weights; too many columns for memory.
    pub fn to_full(&self) -> Result<GaussianMixture> {
        self.check_unsigned()?;
        if self.is_full() {
            return Mixture::of_gaussians(self.weights.clone(), self.components.clone());
        }
        let component = |c: usize| {
            let mut covariance = Matrix::identity(self.means.cols())?;
            for (range, &variance) in ranges(&self.views).zip(self.variances.row(c)) {
                range.for_each(|j| covariance[[j, j]] = variance);
            }
            Gaussian::new(self.means.row(c).to_vec(), covariance)
        };
        let components = (0..self.weights.len()).map(component);
        Mixture::of_gaussians(self.weights.clone(), components.collect::<Result<_>>()?)
    }

    fn check_unsigned(&self) -> Result<()> {
        if self.is_signed() {
            return Err(Error::Unsupported(
                "a mixture with negative weights has a density, but no posteriors",
            ));
        }
        Ok(())
    }

    /// The posterior of each component, for each row of `x`.
    ///
    /// # Errors
    /// A wrong number of columns; an entry that is not finite; negative weights.
    pub fn transform(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        self.check_unsigned()?;
        samples::check_width(x, self.means.cols())?;
        let density = self.density()?;
        samples::map(x.rows(), self.weights.len(), |rows| {
            Ok(density.at(x.row_range(rows))?.posteriors)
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

    /// The log-density at each row. It is `−∞` where negative weights make the density 0 or less.
    ///
    /// # Errors
    /// A wrong number of columns; an entry that is not finite.
    pub fn log_density(&self, x: MatrixRef<'_>) -> Result<Vec<f64>> {
        samples::check_width(x, self.means.cols())?;
        let density = self.density()?;
        // `map` refuses what is not finite, so the logarithm of the share is taken afterwards.
        let pairs = samples::map(x.rows(), 2, |rows| {
            let found = density.at(x.row_range(rows))?;
            let shares = density.signed_shares(&found.posteriors);
            Ok(Matrix::from_fn(shares.len(), 2, |i, j| {
                [found.logs[i], shares[i]][j]
            })?)
        })?;
        Ok(Vec::from_iter(
            pairs.iter_rows().map(|pair| pair[0] + pair[1].ln()),
        ))
    }

    /// The mean of [`log_density`](Self::log_density).
    ///
    /// # Errors
    /// As [`log_density`](Self::log_density).
    pub fn score(&self, x: MatrixRef<'_>) -> Result<f64> {
        Ok(self.log_density(x)?.iter().sum::<f64>() / x.rows() as f64)
    }

    /// Draws `count` rows. With negative weights it rejects some draws, and follows the positive
    /// part of the density.
    ///
    /// # Errors
    /// Too many rows for memory; weights that cancel so nearly that almost every draw is rejected.
    pub fn sample(&self, count: usize, seed: u64) -> Result<Matrix> {
        let mut random = Random::new(seed);
        let mut x = Matrix::zeros(count, self.means.cols())?;
        if self.is_full() {
            self.draw_full(&mut x, &mut random)?;
        } else {
            self.draw_along_axes(&mut x, &mut random)?;
        }
        Ok(x)
    }

    fn draw_full(&self, x: &mut Matrix, random: &mut Random) -> Result<()> {
        let sources = Vec::from_iter((0..x.rows()).map(|_| random.choose(&self.weights)));
        for (c, component) in self.components.iter().enumerate() {
            let rows = Vec::from_iter((0..x.rows()).filter(|&row| sources[row] == c));
            let drawn = component.draw(rows.len(), random)?;
            for (&row, drawn) in rows.iter().zip(drawn.iter_rows()) {
                x.row_mut(row).copy_from_slice(drawn);
            }
        }
        Ok(())
    }

    fn draw_along_axes(&self, x: &mut Matrix, random: &mut Random) -> Result<()> {
        let magnitudes = Vec::from_iter(self.weights.iter().map(|weight| weight.abs()));
        let total = magnitudes.iter().sum();
        check_parameter(
            "the sum of the weights' magnitudes",
            total,
            total < 1e4,
            "below 10,000 to draw samples",
        )?;
        let density = self.density()?;
        let mut done = 0;
        while done < x.rows() {
            let mut drawn = random.normal_matrix((x.rows() - done).clamp(16, 4096), x.cols())?;
            for row in drawn.iter_rows_mut() {
                let c = random.choose(&magnitudes);
                for (range, variance) in ranges(&self.views).zip(self.variances.row(c)) {
                    vector::scale(&mut row[range], variance.sqrt());
                }
                vector::add_scaled(row, 1.0, self.means.row(c));
            }
            let shares = if self.is_signed() {
                Some(density.signed_shares(&density.at(drawn.view())?.posteriors))
            } else {
                None
            };
            for (i, row) in drawn.iter_rows().enumerate() {
                if done < x.rows()
                    && shares
                        .as_ref()
                        .is_none_or(|shares| random.uniform() < shares[i])
                {
                    x.row_mut(done).copy_from_slice(row);
                    done += 1;
                }
            }
        }
        Ok(())
    }
}
