//! Which samples a model leans on, and which stand out.

use polyad_tensor_core::{Matrix, MatrixRef, Real, linalg, vector};

use crate::cp::normalize_columns;
use crate::{Cp, Result};

/// Among fewer samples than this, none stands out.
const FEWEST: usize = 8;
/// A sample stands out this many robust standard deviations above the median,
const DEVIATIONS: f64 = 3.5;
/// if it also has this multiple of the median.
const MULTIPLE: f64 = 2.0;
/// The standard deviation of a normal distribution over its median absolute deviation.
const PER_ABSOLUTE_DEVIATION: f64 = 1.4826;

/// The leverage of each row of the `scores` `A`: the diagonal of `A·(AᵀA)⁺·Aᵀ`.
///
/// Each leverage lies between 0 and 1, and they sum to the rank of `A`. A row whose leverage is
/// near 1 spans a direction that the other rows hardly share.
///
/// ```
/// use polyad_decomp::{leverage, tensor_core::Matrix};
///
/// let scores = Matrix::from_vec(3, 2, vec![1.0, 0.0, /**/ 1.0, 0.0, /**/ 0.0, 7.0])?;
/// let found = leverage(scores.view())?;
/// assert!((found[0] - 0.5).abs() < 1e-12 && (found[2] - 1.0).abs() < 1e-12);
/// # Ok::<(), polyad_decomp::Error>(())
/// ```
///
/// # Errors
/// A score that is not finite.
pub fn leverage<T: Real>(scores: MatrixRef<'_, T>) -> Result<Vec<f64>> {
    scores.as_tensor()?.check_finite()?;
    let mut scores: Matrix = scores.try_to_matrix()?.into_cast();
    let lengths = normalize_columns(&mut scores);
    scores.scale_columns(&Vec::from_iter(
        lengths.iter().map(|&length| f64::from(length > 0.0)),
    ));
    let mut eigen = linalg::symmetric_eigen(scores.t().matmul(scores.view())?.view())?;
    let least = 1e-12 * scores.cols() as f64;
    let whitening = |&value: &f64| {
        if value > least {
            value.sqrt().recip()
        } else {
            0.0
        }
    };
    eigen
        .vectors
        .scale_columns(&Vec::from_iter(eigen.values.iter().map(whitening)));
    let basis = scores.view().matmul(eigen.vectors.view())?;
    Ok(basis
        .iter_rows()
        .map(|row| vector::dot(row, row).min(1.0))
        .collect())
}

impl<T: Real> Cp<T> {
    /// The [`leverage`] of each sample, which is a row of the first factor.
    ///
    /// # Errors
    /// If a copy of that factor does not fit in memory.
    pub fn leverage(&self) -> Result<Vec<f64>> {
        // The column of a component that has vanished means nothing.
        let mut scores = self.factors[0].view().try_to_matrix()?;
        let is_present = |&norm: &f64| if norm > 0.0 { T::ONE } else { T::ZERO };
        scores.scale_columns(&Vec::from_iter(
            self.component_norms().iter().map(is_present),
        ));
        leverage(scores.view())
    }
}

/// A sample that stands out from the others.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Unusual {
    /// The index of the sample.
    pub index: usize,
    /// The sample's leverage divided by the highest leverage that counts as ordinary. Above 1, the
    /// sample stands out by its leverage.
    pub leverage_excess: f64,
    /// The sample's residual divided by the highest residual that counts as ordinary. Above 1, the
    /// sample stands out by its residual.
    pub residual_excess: f64,
}

/// The samples whose `leverage` or whose [`residuals`](crate::CpEvidence::residuals) stand out, the
/// most unusual first. Without residuals, pass an empty list.
///
/// Leverages and residuals are sums of squares, whose cube roots are nearly normal (Wilson and
/// Hilferty, 1931). A value stands out if its cube root is 3.5 robust standard deviations above the
/// median, and the value is at least twice the median. Zeros and NaN are ignored, and nothing
/// stands out among fewer than 8 remaining values.
///
/// ```
/// let leverage = [0.1, 0.12, 0.09, 0.1, 0.11, 0.1, 0.08, 0.1, 0.1, 0.1];
/// let residuals = [1.0, 1.2, 0.9, 1.1, 9.0, 1.0, 0.8, 1.3, 1.0, 0.9];
/// let unusual = polyad_decomp::unusual_samples(&leverage, &residuals);
/// assert!(unusual.len() == 1 && unusual[0].index == 4 && unusual[0].residual_excess > 1.0);
/// ```
pub fn unusual_samples(leverage: &[f64], residuals: &[f64]) -> Vec<Unusual> {
    let leverage_limit = limit(leverage);
    let residual_limit = limit(residuals);
    let excess = |values: &[f64], index: usize, limit: f64| {
        values
            .get(index)
            .map_or(0.0, |value| (value / limit).max(0.0))
    };
    let samples = (0..leverage.len()).map(|index| Unusual {
        index,
        leverage_excess: excess(leverage, index, leverage_limit),
        residual_excess: excess(residuals, index, residual_limit),
    });
    let larger = |sample: &Unusual| sample.leverage_excess.max(sample.residual_excess);
    let mut unusual = Vec::from_iter(samples.filter(|sample| larger(sample) > 1.0));
    unusual.sort_by(|a, b| larger(b).total_cmp(&larger(a)));
    unusual
}

/// The highest of `values` that would be ordinary.
fn limit(values: &[f64]) -> f64 {
    let positive = values.iter().filter(|&&value| value > 0.0);
    let mut roots = Vec::from_iter(positive.map(|value| value.cbrt()));
    if roots.len() < FEWEST {
        return f64::INFINITY;
    }
    let centre = median(&mut roots);
    roots
        .iter_mut()
        .for_each(|root| *root = (*root - centre).abs());
    let spread = PER_ABSOLUTE_DEVIATION * median(&mut roots);
    (centre + DEVIATIONS * spread)
        .powi(3)
        .max(MULTIPLE * centre.powi(3))
}

fn median(values: &mut [f64]) -> f64 {
    *values
        .select_nth_unstable_by(values.len() / 2, f64::total_cmp)
        .1
}
