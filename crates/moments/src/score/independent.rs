//! The baseline of densities: an independent Gaussian for each column.

use std::f64::consts::TAU;

use polyad_tensor_core::{MatrixRef, record, vector};

use crate::error::{check_model, check_not_negative, check_parameter};
use crate::{Error, Moments, Result, samples};

/// The variance of a constant column, as a share of the mean of all.
const FLOOR: f64 = 1e-6;

/// An independent Gaussian for each column: the baseline that any other density should beat.
/// Variances divide by `N`, and a constant column gets a millionth of the mean variance.
///
/// ```
/// use polyad_moments::{IndependentGaussian, tensor_core::MatrixRef};
///
/// let x = MatrixRef::new(2, 2, &[0.0, 10.0, 2.0, 16.0])?;
/// let baseline = IndependentGaussian::of(x, None)?;
/// assert_eq!(baseline.variances(), [1.0, 9.0]);
/// let expected = -1.0 - (3.0 * std::f64::consts::TAU).ln();
/// assert!((baseline.log_likelihood(x, None)? - expected).abs() < 1e-12);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct IndependentGaussian {
    means: Vec<f64>,
    variances: Vec<f64>,
}

record!(IndependentGaussian { means: Vec<f64>, variances: Vec<f64> } => IndependentGaussian::new);

impl IndependentGaussian {
    /// The density with these `means` and `variances`.
    ///
    /// # Errors
    /// Lengths that differ or are 0; a number that is not finite; a negative variance, or none that
    /// is positive.
    pub fn new(means: Vec<f64>, mut variances: Vec<f64>) -> Result<Self> {
        let valid = !means.is_empty()
            && means.len() == variances.len()
            && variances.iter().all(|&variance| variance >= 0.0);
        check_model("independent Gaussians", valid, &[&means, &variances])?;
        let share = FLOOR / variances.len() as f64;
        let floor: f64 = variances.iter().map(|variance| share * variance).sum();
        if floor == 0.0 {
            return Err(Error::Constant { what: "samples" });
        }
        for variance in variances.iter_mut().filter(|variance| **variance == 0.0) {
            *variance = floor;
        }
        Ok(Self { means, variances })
    }

    /// Fits the rows of `x`, each with its weight if there are `weights`.
    ///
    /// # Errors
    /// No samples, or equal ones; an entry that is not finite; not one weight for each row; a
    /// negative weight; no weight above 0.
    pub fn of(x: MatrixRef<'_>, weights: Option<&[f64]>) -> Result<Self> {
        samples::check(x)?;
        // Measured from a sample that counts, a constant column has a variance of exactly 0.
        let counted = |row: &usize| weights.is_none_or(|weights| weights.get(*row) > Some(&0.0));
        let origin = (0..x.rows()).find(counted).unwrap_or(0);
        let mut means = average(x, weights, |j, value| value - x[[origin, j]])?;
        vector::add_scaled(&mut means, 1.0, &x.t().column(origin));
        let variances = average(x, weights, |j, value| (value - means[j]).powi(2))?;
        samples::check_range(&variances)?;
        Self::new(means, variances)
    }

    /// Fits the moments of the samples, of order 2 or more.
    ///
    /// # Errors
    /// Moments below order 2; no samples, or equal ones.
    pub fn from_moments(moments: &Moments) -> Result<Self> {
        let variances = moments.covariance()?.diagonal();
        let variances = variances.into_iter().map(|variance| variance.max(0.0));
        Self::new(moments.mean()?, variances.collect())
    }

    /// The mean of each column.
    pub fn means(&self) -> &[f64] {
        &self.means
    }

    /// The variance of each column.
    pub fn variances(&self) -> &[f64] {
        &self.variances
    }

    /// The mean log-density of the rows of `x`, weighted if there are `weights`.
    ///
    /// # Errors
    /// A wrong number of columns; an entry that is not finite; weights as for [`of`](Self::of).
    pub fn log_likelihood(&self, x: MatrixRef<'_>, weights: Option<&[f64]>) -> Result<f64> {
        let squares = self.standardized_squares(x, weights)?;
        let terms = squares.iter().zip(&self.variances);
        Ok(terms
            .map(|(square, variance)| -0.5 * (square + (TAU * variance).ln()))
            .sum())
    }

    /// The mean of `½‖S₁‖² − div S₁` over the rows of `x`, which score matching lowers.
    ///
    /// # Errors
    /// A wrong number of columns; an entry that is not finite.
    pub fn matching_loss(&self, x: MatrixRef<'_>) -> Result<f64> {
        let squares = self.standardized_squares(x, None)?;
        let terms = squares.iter().zip(&self.variances);
        Ok(terms
            .map(|(square, variance)| (0.5 * square - 1.0) / variance)
            .sum())
    }

    /// For each column, the mean of `(x − mean)² / variance`.
    fn standardized_squares(&self, x: MatrixRef<'_>, weights: Option<&[f64]>) -> Result<Vec<f64>> {
        samples::check_width(x, self.means.len())?;
        average(x, weights, |j, value| {
            (value - self.means[j]).powi(2) / self.variances[j]
        })
    }
}

/// For each column `j`, the weighted mean of `term(j, value)` over its values.
fn average(
    x: MatrixRef<'_>,
    weights: Option<&[f64]>,
    term: impl Fn(usize, f64) -> f64,
) -> Result<Vec<f64>> {
    samples::check_count("weights", x.rows(), weights.map_or(x.rows(), <[f64]>::len))?;
    let mut sums = vec![0.0; x.cols()];
    let mut total = 0.0;
    for i in 0..x.rows() {
        let weight = weights.map_or(1.0, |weights| weights[i]);
        check_not_negative("a weight", weight)?;
        if weight > 0.0 {
            total += weight;
            for (j, sum) in sums.iter_mut().enumerate() {
                *sum += weight * term(j, x[[i, j]]);
            }
        }
    }
    check_parameter("the sum of the weights", total, total > 0.0, "positive")?;
    Ok(sums.into_iter().map(|sum| sum / total).collect())
}
