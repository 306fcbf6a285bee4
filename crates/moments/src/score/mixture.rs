use polyad_optim::softmax;
use polyad_tensor_core::{Matrix, MatrixRef, Random, Tensor, record, vector};

use super::check_contraction;
use super::gaussian::{claimed, mixed_dense};
use crate::error::{check_model, is_distribution};
use crate::{Gaussian, Result, ScoreFunction, samples};

/// A mixture of Gaussians with full covariances. Its scores are those of the components, weighted
/// by their posteriors.
///
/// ```
/// use polyad_moments::{
///     GaussianMixture,
///     tensor_core::{Matrix, Random},
/// };
///
/// let mut random = Random::new(0);
/// let x = Matrix::from_fn(2000, 1, |i, _| {
///     random.normal() + if i % 4 == 0 { 8.0 } else { 0.0 }
/// })?;
/// let model = GaussianMixture::params(2).fit(x.view())?.model;
/// assert!(
///     (model.weights()[1] - 0.25).abs() < 0.01
///         && (model.components()[1].mean()[0] - 8.0).abs() < 0.2
/// );
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct GaussianMixture {
    weights: Vec<f64>,
    components: Vec<Gaussian>,
}

record!(GaussianMixture { weights: Vec<f64>, components: Vec<Gaussian> } => GaussianMixture::new);

impl GaussianMixture {
    /// The mixture of `components` with these `weights`.
    ///
    /// # Errors
    /// Sizes that disagree; weights that are negative, or do not sum to 1.
    pub fn new(weights: Vec<f64>, components: Vec<Gaussian>) -> Result<Self> {
        let agree = weights.len() == components.len()
            && components
                .iter()
                .all(|one| one.dimension() == components[0].dimension());
        check_model("a mixture", agree && is_distribution(&weights), &[]).map(|()| Self {
            weights,
            components,
        })
    }

    /// The share of each component. A fit sorts them, the largest first.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The components.
    pub fn components(&self) -> &[Gaussian] {
        &self.components
    }

    /// The posteriors of a panel, and its log-densities.
    pub(crate) fn expect(&self, x: MatrixRef<'_>) -> Result<(Matrix, Vec<f64>)> {
        let logs = self
            .components
            .iter()
            .map(|component| component.logs(x))
            .collect::<Result<Vec<_>>>()?;
        let priors = Vec::from_iter(self.weights.iter().map(|weight| weight.ln()));
        let mut posteriors = Matrix::from_fn(x.rows(), logs.len(), |i, c| logs[c][i] + priors[c])?;
        let densities = Vec::from_iter(posteriors.iter_rows_mut().map(softmax));
        samples::check_range(&densities)?;
        Ok((posteriors, densities))
    }

    /// The posterior of each component, for each row of `x`.
    ///
    /// # Errors
    /// Another number of columns; an entry that is not finite.
    pub fn transform(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        samples::check_width(x, self.dimension())?;
        samples::map(x.rows(), self.weights.len(), |rows| {
            Ok(self.expect(x.row_range(rows))?.0)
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

    /// `log p` at each row.
    ///
    /// # Errors
    /// As [`transform`](Self::transform).
    pub fn log_density(&self, x: MatrixRef<'_>) -> Result<Vec<f64>> {
        samples::check_width(x, self.dimension())?;
        Ok(samples::map(x.rows(), 1, |rows| {
            Ok(Matrix::from_vec(
                rows.len(),
                1,
                self.expect(x.row_range(rows))?.1,
            )?)
        })?
        .into_vec())
    }

    /// Draws `count` rows.
    ///
    /// # Errors
    /// Too many for memory.
    pub fn sample(&self, count: usize, seed: u64) -> Result<Matrix> {
        let (mut x, mut random) = (Matrix::zeros(count, self.dimension())?, Random::new(seed));
        let sources = Vec::from_iter((0..count).map(|_| random.choose(&self.weights)));
        for (c, component) in self.components.iter().enumerate() {
            let rows = Vec::from_iter((0..count).filter(|&row| sources[row] == c));
            rows.iter()
                .zip(component.draw(rows.len(), &mut random)?.iter_rows())
                .for_each(|(&row, drawn)| x.row_mut(row).copy_from_slice(drawn));
        }
        Ok(x)
    }
}

impl ScoreFunction for GaussianMixture {
    fn dimension(&self) -> usize {
        self.components[0].dimension()
    }

    fn first(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        self.contracted(1, x, self.components[0].mean())
    }

    fn contracted(&self, order: usize, x: MatrixRef<'_>, v: &[f64]) -> Result<Matrix> {
        check_contraction(self.dimension(), order, x, v.len())?;
        samples::map(x.rows(), x.cols(), |rows| {
            let x = x.row_range(rows);
            let (posteriors, mut sums) = (self.expect(x)?.0, Matrix::zeros(x.rows(), x.cols())?);
            for (c, component) in self.components.iter().enumerate() {
                let (own, shares) = claimed(&posteriors, c);
                let images = component.contract(order, samples::take(x, &own)?.view(), v)?;
                own.iter().zip(shares).zip(images.iter_rows()).for_each(
                    |((&row, share), image)| vector::add_scaled(sums.row_mut(row), share, image),
                );
            }
            Ok(sums)
        })
    }

    fn dense(&self, order: usize, x: MatrixRef<'_>, weights: MatrixRef<'_>) -> Result<Tensor> {
        mixed_dense(
            &self.components,
            |x| Ok(self.expect(x)?.0),
            order,
            x,
            weights,
        )
    }
}
