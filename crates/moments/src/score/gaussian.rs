use std::f64::consts::TAU;

use polyad_tensor_core::linalg::Cholesky;
use polyad_tensor_core::{Matrix, MatrixRef, Random, Tensor, record, vector};

use super::{check_contraction, check_sum, finite, from_derivatives};
use crate::error::{check_model, check_not_negative};
use crate::sums::powers;
use crate::{Error, Moments, Result, ScoreFunction, samples};

/// A posterior below this adds only rounding.
pub(super) const ROUNDING: f64 = 1e-15;

/// A normal distribution. With `P = Σ⁻¹` and `s = P·(x − μ)`, its scores are `s`, `s⊗s − P`, and
/// `s⊗s⊗s` minus the three terms `P⊗s` that put `s` in each of the three modes.
///
/// ```
/// use polyad_moments::{Gaussian, ScoreFunction};
///
/// // In one dimension they are the Hermite polynomials.
/// assert_eq!(
///     Gaussian::standard(1)?.at(3, &[2.0])?[[0, 0, 0]],
///     8.0 - 3.0 * 2.0
/// );
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Gaussian {
    mean: Vec<f64>,
    covariance: Matrix,
    /// `L⁻¹`, where `Σ = L·Lᵀ`.
    root: Matrix,
    precision: Matrix,
    /// `log p(μ)`.
    peak: f64,
}

record!(Gaussian { mean: Vec<f64>, covariance: Matrix } => Gaussian::new);

/// The parameters of a Gaussian's fit. Start from [`Gaussian::params`].
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct GaussianParams {
    ridge: f64,
}

impl GaussianParams {
    /// The amount added to the variance of each column. Default: 0. With 0, a singular covariance
    /// is still regularised: each variance is multiplied by `1 + columns/samples`.
    pub fn ridge(self, ridge: f64) -> Self {
        Self { ridge }
    }

    /// The likeliest Gaussian for the rows of `x`.
    ///
    /// # Errors
    /// An entry that is not finite; equal samples; a ridge too small to matter for a singular
    /// covariance.
    pub fn fit(&self, x: MatrixRef<'_>) -> Result<Gaussian> {
        self.fit_moments(&Moments::of(2, x)?)
    }

    /// The likeliest Gaussian for samples with these `moments`.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_moments(&self, moments: &Moments) -> Result<Gaussian> {
        check_not_negative("the ridge", self.ridge)?;
        let mut covariance = moments.covariance()?;
        covariance.add_diagonal(self.ridge);
        let is_wide = moments.count() <= covariance.rows() as u64;
        let plain = Gaussian::new(moments.mean()?, covariance.clone());
        if self.ridge > 0.0 || !is_wide && plain != Err(Error::SingularCovariance) {
            return plain;
        }
        let variances = covariance.diagonal();
        let typical = variances.iter().sum::<f64>() / variances.len() as f64;
        if !typical.is_normal() {
            return Err(Error::Constant { what: "samples" });
        }
        let share = (variances.len() as f64 / moments.count() as f64).max(1e-9);
        for (j, &variance) in variances.iter().enumerate() {
            covariance[[j, j]] += share * if variance > 0.0 { variance } else { typical };
        }
        Gaussian::new(moments.mean()?, covariance)
    }
}

impl Gaussian {
    /// The default parameters.
    pub fn params() -> GaussianParams {
        GaussianParams::default()
    }

    /// `N(mean, covariance)`. The lower triangle of the covariance is read.
    ///
    /// # Errors
    /// Sizes that disagree; a covariance that is not positive definite.
    pub fn new(mean: Vec<f64>, covariance: Matrix) -> Result<Self> {
        let size = mean.len();
        check_model(
            "a Gaussian",
            size > 0 && covariance.shape() == [size; 2],
            &[&mean, covariance.as_slice()],
        )?;
        let covariance = Matrix::from_fn(size, size, |i, j| covariance[[i.max(j), i.min(j)]])?;
        let factor = Cholesky::new(covariance.clone())
            .ok()
            .filter(|factor| factor.weakest_pivot() > 1e-12)
            .ok_or(Error::SingularCovariance)?;
        let root = factor.solve_lower(Matrix::identity(size)?);
        let peak = root
            .diagonal()
            .iter()
            .map(|entry| entry.ln() - TAU.ln() / 2.0)
            .sum();
        let precision = root.view().gram()?;
        samples::check_range(precision.as_slice())?;
        Ok(Self {
            mean,
            covariance,
            root,
            precision,
            peak,
        })
    }

    /// `N(0, I)`.
    ///
    /// # Errors
    /// No dimensions, or too many for memory.
    pub fn standard(dimension: usize) -> Result<Self> {
        let identity = Matrix::identity(dimension)?;
        Self::new(vec![0.0; dimension], identity)
    }

    /// The mean `μ`.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The covariance `Σ`.
    pub fn covariance(&self) -> &Matrix {
        &self.covariance
    }

    pub(super) fn precision(&self) -> &Matrix {
        &self.precision
    }

    /// `log p` at each row of `x`.
    ///
    /// # Errors
    /// A wrong number of columns; an entry that is not finite.
    pub fn log_density(&self, x: MatrixRef<'_>) -> Result<Vec<f64>> {
        samples::check_width(x, self.mean.len())?;
        Ok(samples::map(x.rows(), 1, |rows| {
            Ok(Matrix::from_vec(
                rows.len(),
                1,
                self.logs_about(x.row_range(rows), &self.mean)?,
            )?)
        })?
        .into_vec())
    }

    /// `log p` of a panel in whose coordinates the mean is `mean`.
    pub(crate) fn logs_about(&self, x: MatrixRef<'_>, mean: &[f64]) -> Result<Vec<f64>> {
        let z = samples::shifted(x, mean)?.view().matmul(self.root.t())?;
        Ok(z.iter_rows()
            .map(|z| self.peak - vector::dot(z, z) / 2.0)
            .collect())
    }

    /// Draws `count` rows.
    ///
    /// # Errors
    /// Too many rows for memory.
    pub fn sample(&self, count: usize, seed: u64) -> Result<Matrix> {
        self.draw(count, &mut Random::new(seed))
    }

    pub(crate) fn draw(&self, count: usize, random: &mut Random) -> Result<Matrix> {
        let factor = self.root.view().matmul(self.covariance.view())?;
        let mut x = random
            .normal_matrix(count, self.mean.len())?
            .view()
            .matmul(factor.view())?;
        samples::add_to_rows(&mut x, 1.0, &self.mean);
        Ok(x)
    }

    fn scores(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        Ok(samples::shifted(x, &self.mean)?
            .view()
            .matmul(self.precision.view())?)
    }

    pub(super) fn contract(&self, order: usize, x: MatrixRef<'_>, v: &[f64]) -> Result<Matrix> {
        let slope = Matrix::from_vec(1, v.len(), self.precision.view().matvec(v)?)?;
        Ok(if order == 1 {
            self.scores(x)?
        } else {
            from_derivatives(order, self.scores(x)?, v, &slope, None)
        })
    }
}

impl ScoreFunction for Gaussian {
    fn dimension(&self) -> usize {
        self.mean.len()
    }

    fn first(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        self.contracted(1, x, &self.mean)
    }

    fn contracted(&self, order: usize, x: MatrixRef<'_>, v: &[f64]) -> Result<Matrix> {
        check_contraction(self.dimension(), order, x, v.len())?;
        samples::map(x.rows(), x.cols(), |rows| {
            self.contract(order, x.row_range(rows), v)
        })
    }

    /// Takes two matrix products, whatever the dimension.
    fn applied(
        &self,
        order: usize,
        x: MatrixRef<'_>,
        weights: &[f64],
        vectors: MatrixRef<'_>,
    ) -> Result<Matrix> {
        check_contraction(self.dimension(), order, x, vectors.rows())?;
        samples::check_count("weights", x.rows(), weights.len())?;
        let slopes = self.precision.view().matmul(vectors)?;
        let count = vectors.cols();
        let lengths = Vec::from_iter(
            (0..count).map(|j| vector::dot(&vectors.column(j), &slopes.view().column(j))),
        );
        let [sums, shares] = samples::sum(
            x.rows(),
            [[x.cols(), count], [1, count]],
            |rows, [sums, shares]| {
                let centered = samples::shifted(x.row_range(rows.clone()), &self.mean)?;
                let mut factors = centered.view().matmul(slopes.view())?;
                for (row, weight) in factors.iter_rows_mut().zip(&weights[rows]) {
                    for ((along, share), length) in
                        row.iter_mut().zip(shares.as_mut_slice()).zip(&lengths)
                    {
                        *share += weight * [0.0, 1.0, 2.0 * *along][order - 1];
                        *along = weight * [1.0, *along, *along * *along - length][order - 1];
                    }
                }
                sums.view_mut()
                    .add_product(1.0, centered.t(), factors.view());
                Ok::<_, Error>(())
            },
        )?;
        let rest = Matrix::from_fn(x.cols(), count, |i, j| {
            sums[[i, j]] - shares[[0, j]] * vectors[[i, j]]
        })?;
        finite(self.precision.view().matmul(rest.view())?)
    }

    fn dense(&self, order: usize, x: MatrixRef<'_>, weights: MatrixRef<'_>) -> Result<Tensor> {
        mixed_dense(
            std::slice::from_ref(self),
            |x| Ok(Matrix::from_fn(x.rows(), 1, |_, _| 1.0)?),
            order,
            x,
            weights,
        )
    }
}

/// The dense sums of a mixture, whose scores are those of its `components`, weighted by their
/// `posteriors`.
pub(super) fn mixed_dense(
    components: &[Gaussian],
    posteriors: impl Fn(MatrixRef<'_>) -> Result<Matrix> + Sync,
    order: usize,
    x: MatrixRef<'_>,
    weights: MatrixRef<'_>,
) -> Result<Tensor> {
    check_sum(components[0].dimension(), order, x, weights)?;
    let size = x.cols();
    let outputs = weights.cols();
    let shapes = [
        powers::packed_shape(size, order, outputs),
        [outputs, components.len() * (size + 1)],
    ];
    let [packed, lower] = samples::sum(x.rows(), shapes, |rows, [packed, lower]| {
        let x = x.row_range(rows.clone());
        let weights = weights.row_range(rows);
        let posteriors = posteriors(x)?;
        for (c, component) in components.iter().enumerate() {
            let (own, shares) = claimed(&posteriors, c, ROUNDING);
            let s = component.scores(samples::take(x, &own)?.view())?;
            let mut weights = samples::take(weights, &own)?;
            weights.scale_rows(&shares);
            powers::add(packed, &s, &weights, order)?;
            lower
                .view_mut()
                .columns(c * (size + 1)..(c + 1) * (size + 1))
                .add_product(1.0, weights.t(), samples::with_ones(&s)?.view());
        }
        Ok::<_, Error>(())
    })?;
    let mut sums = powers::unpack(&packed, size, order)?;
    for (sum, lower) in sums
        .as_mut_slice()
        .chunks_exact_mut(size.pow(order as u32))
        .zip(lower.iter_rows())
    {
        for (component, lower) in components.iter().zip(lower.chunks_exact(size + 1)) {
            match order {
                2 => vector::add_scaled(sum, -lower[0], component.precision.as_slice()),
                3 => powers::add_placements(sum, -1.0, &component.precision, &lower[1..]),
                _ => {}
            }
        }
    }
    Ok(sums.into_finite()?)
}

/// The rows on which component `c` has a posterior above `least`, and those posteriors.
pub(crate) fn claimed(posteriors: &Matrix, c: usize, least: f64) -> (Vec<usize>, Vec<f64>) {
    posteriors
        .iter_rows()
        .map(|row| row[c])
        .enumerate()
        .filter(|(_, share)| *share > least)
        .unzip()
}
