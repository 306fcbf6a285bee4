//! Score matching (Hyvärinen, 2005): minimise the mean of `½‖∇ log p‖² + Δ log p`, in which no
//! normaliser appears.

use polyad_tensor_core::parallel::steps;
use polyad_tensor_core::{Matrix, MatrixRef, Observer, Random, vector};

use super::energy::{LOG_COSH, MAX_POWER};
use crate::error::{check_not_negative, check_parameter, check_positive};
use crate::linear::solve;
use crate::{Energy, Error, Gaussian, Moments, Projection, Result, samples};

/// Estimates the parameters `θ` of any exponential family `p ∝ exp(θ·t(x))` by score matching on
/// the rows of `x`.
///
/// `t` has `count` entries. Given one sample, `statistics` writes the gradient of each entry as a
/// row of one buffer, and the Laplacian of each entry into the other; both buffers start at zero.
/// [`ScoreMatching`] is far faster for the families that it covers.
///
/// ```
/// use polyad_moments::{match_scores, tensor_core::MatrixRef};
///
/// // With t = x², θ is −1/(2·E[x²]).
/// let theta = match_scores(
///     MatrixRef::new(2, 1, &[-2.0, 2.0])?,
///     1,
///     |x, gradients, laplacians| {
///         (gradients[[0, 0]], laplacians[0]) = (2.0 * x[0], 2.0);
///     },
/// )?;
/// assert!((theta[0] + 0.125).abs() < 1e-12);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
///
/// # Errors
/// No samples or statistics; a number that is not finite.
pub fn match_scores(
    x: MatrixRef<'_>,
    count: usize,
    statistics: impl Fn(&[f64], &mut Matrix, &mut [f64]) + Sync,
) -> Result<Vec<f64>> {
    samples::check(x)?;
    check_positive("the number of statistics", count)?;
    let [gram, right] = samples::sum(
        x.rows(),
        [[count, count], [count, 1]],
        |rows, [gram, right]| {
            for point in x.row_range(rows).to_matrix().iter_rows() {
                let mut gradients = Matrix::zeros(count, x.cols())?;
                let mut laplacians = vec![0.0; count];
                statistics(point, &mut gradients, &mut laplacians);
                gram.view_mut()
                    .add_product(1.0, gradients.view(), gradients.t());
                vector::add_scaled(right.as_mut_slice(), -1.0, &laplacians);
            }
            Ok::<_, Error>(())
        },
    )?;
    [&gram, &right]
        .into_iter()
        .try_for_each(|sums| samples::check_range(sums.as_slice()))?;
    Ok(solve(&gram, right.view())?.into_vec())
}

/// Score matching in closed form, for the family of an [`Energy`]: every quadratic, powers of each
/// coordinate, and `log cosh` along random directions.
///
/// ```
/// use polyad_moments::{ScoreFunction, ScoreMatching, tensor_core::Matrix};
///
/// // The quantiles of the logistic distribution, whose score is tanh(x/2).
/// let x = Matrix::from_fn(20_000, 1, |i, _| (20_000.0 / (i as f64 + 0.5) - 1.0).ln())?;
/// let model = ScoreMatching::params().units(20).fit(x.view())?;
/// assert!((model.at(1, &[2.0])?[[0]] - f64::tanh(1.0)).abs() < 0.02);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct ScoreMatching {
    degree: u32,
    units: usize,
    ridge: Option<f64>,
    seed: u64,
    observer: Observer,
}

impl ScoreMatching {
    /// The default parameters.
    pub fn params() -> Self {
        Self {
            degree: 2,
            units: 200,
            ridge: None,
            seed: 0,
            observer: Observer::default(),
        }
    }

    /// The highest power of each coordinate, from 2 to 12. Default: 2.
    pub fn degree(self, degree: u32) -> Self {
        Self { degree, ..self }
    }

    /// The number of `log cosh` terms. Default: 200.
    pub fn units(self, units: usize) -> Self {
        Self { units, ..self }
    }

    /// The penalty on the weights of the `log cosh` terms, as a share of each term's curvature.
    /// Default: the number of these terms divided by the number of samples.
    pub fn ridge(self, ridge: f64) -> Self {
        Self {
            ridge: Some(ridge),
            ..self
        }
    }

    /// The seed of the directions. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the progress, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Fits the rows of `x`, in `N·(d + terms)²` flops.
    ///
    /// A singular covariance is regularised as in the default fit of a [`Gaussian`].
    ///
    /// # Errors
    /// As [`GaussianParams::fit`](crate::GaussianParams::fit); a parameter out of range.
    pub fn fit(&self, x: MatrixRef<'_>) -> Result<Energy> {
        check_parameter(
            "the degree",
            self.degree.into(),
            (2..=MAX_POWER).contains(&self.degree),
            "from 2 to 12",
        )?;
        check_not_negative("the ridge", self.ridge.unwrap_or(0.0))?;
        let moments = Moments::of(2, x)?;
        let gaussian = Gaussian::params().fit_moments(&moments)?;
        let mut energy = self.family(x, &gaussian, &Projection::whitening(&moments)?)?;
        let size = x.cols();
        let terms = energy.powers.len();
        let mut joint = Moments::new(2)?;
        let mut bends = vec![0.0; terms];
        for rows in steps(0..x.rows(), 16 * samples::PANEL) {
            self.observer
                .report("score matching", rows.start, x.rows(), None)?;
            let (u, t) = energy.arguments(x.row_range(rows))?;
            joint.update(samples::beside(&[&u, &energy.terms(&t, 1)])?.view())?;
            vector::add_scaled(
                &mut bends,
                1.0 / x.rows() as f64,
                &samples::column_sums(&energy.terms(&t, 2)),
            );
        }

        // Lengths are those of the whitened samples. The best `A` is then `P − Σ aₕ·sym(wₕ ⊗ gₕ)`,
        // where `gₕ` is the slope of the regression of `φₕ′` on `u`, and what remains is a system
        // in `a` alone.
        let covariance = joint.covariance()?;
        let own = covariance.view().row_range(size..size + terms);
        let w = energy.directions.view();
        let cross = own.columns(0..size);
        let spread = w.matmul(gaussian.covariance().view())?;
        let slopes = cross.matmul(gaussian.precision().view())?;
        let ww = spread.view().matmul(w.t())?;
        let gg = slopes.view().matmul(cross.t())?;
        let wg = w.matmul(cross.t())?;
        let ridge = self.ridge.unwrap_or(self.units as f64 / x.rows() as f64);
        let system = Matrix::from_fn(terms, terms, |h, k| {
            let curvature = ww[[h, k]] * (own[[h, size + k]] - gg[[h, k]] / 2.0)
                - wg[[h, k]] * wg[[k, h]] / 2.0;
            curvature
                + if h == k && energy.powers[h] == LOG_COSH {
                    ridge * (curvature + 1e-3)
                } else {
                    0.0
                }
        })?;
        let right = Matrix::from_fn(terms, 1, |h, _| ww[[h, h]] * bends[h] - wg[[h, h]])?;
        energy.weights = if terms == 0 {
            Vec::new()
        } else {
            solve(&system, right.view())?.into_vec()
        };

        let mut weighted = energy.directions.clone();
        weighted.scale_rows(&energy.weights);
        let share = weighted.t().matmul(slopes.view())?;
        energy.quadratic = Matrix::from_fn(size, size, |i, j| {
            gaussian.precision()[[i, j]] - (share[[i, j]] + share[[j, i]]) / 2.0
        })?;
        energy.linear = weighted
            .t()
            .matvec(&joint.mean()?[size..])?
            .iter()
            .map(|mean| -mean)
            .collect();
        energy.checked()
    }

    /// The terms, without their weights. Each `log cosh` bends between two random samples, at right
    /// angles to the line through them.
    fn family(
        &self,
        x: MatrixRef<'_>,
        gaussian: &Gaussian,
        whitening: &Projection,
    ) -> Result<Energy> {
        let size = x.cols();
        let mut random = Random::new(self.seed);
        let powers = Vec::from_iter((3..=self.degree).flat_map(|power| vec![power; size]));
        let mut directions = Matrix::zeros(powers.len().saturating_add(self.units), size)?;
        let mut offsets = vec![0.0; directions.rows()];
        for (h, (w, offset)) in directions.iter_rows_mut().zip(&mut offsets).enumerate() {
            if h < powers.len() {
                w[h % size] = gaussian.covariance()[[h % size; 2]].sqrt().recip();
                continue;
            }
            let pair = whitening
                .apply(samples::take(x, &[(); 2].map(|()| random.below(x.rows())))?.view())?;
            let mut line = pair.t().matvec(&[1.0, -1.0])?;
            vector::normalize(&mut line);
            vector::scale(&mut line, 4f64.powf(random.uniform()));
            let share = random.uniform();
            *offset = -vector::dot(&line, &pair.t().matvec(&[share, 1.0 - share])?);
            w.copy_from_slice(&whitening.matrix().view().matvec(&line)?);
        }
        let powers = [powers, vec![LOG_COSH; self.units]].concat();
        Ok(Energy {
            center: gaussian.mean().to_vec(),
            quadratic: gaussian.precision().clone(),
            linear: Vec::new(),
            directions,
            offsets,
            weights: Vec::new(),
            powers,
            noise: 0.0,
        })
    }
}
