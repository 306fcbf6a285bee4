//! Score functions, and the densities that they are learnt from.

mod auto_encoder;
mod energy;
mod gaussian;
mod independent;
mod matching;
mod mixture;
mod space;

pub use auto_encoder::AutoEncoder;
pub use energy::Energy;
pub(crate) use gaussian::claimed;
pub use gaussian::{Gaussian, GaussianParams};
pub use independent::IndependentGaussian;
pub use matching::{ScoreMatching, match_scores};
use polyad_tensor_core::{Matrix, MatrixRef, Random, Tensor, vector};
pub use space::ScoreModel;
pub(crate) use space::{Inputs, Space};

use crate::error::check_order;
use crate::{Error, Result, samples};

/// The step of finite differences, in units of the scale on which the score changes.
const STEP: f64 = 1e-4;
/// The most corrections to that step.
const STEP_ROUNDS: usize = 12;

/// The score functions `Sₘ(x) = (−1)ᵐ·∇ᵐp(x) / p(x)` of a smooth density `p`, for `m` from 1 to 3.
///
/// They satisfy Stein's identity, `E[G(x)·Sₘ(x)] = E[∇ᵐG(x)]`. Of the scores, an implementation
/// must provide only `S₁ = −∇ log p`: the higher orders then come from its finite differences.
/// Override the methods of the higher orders for speed and for full precision.
///
/// ```
/// use polyad_moments::{
///     Result, ScoreFunction,
///     tensor_core::{Matrix, MatrixRef},
/// };
///
/// /// `p ∝ exp(−x⁴/4)`, for which `S₂ = x⁶ − 3x²`.
/// struct Quartic;
/// impl ScoreFunction for Quartic {
///     fn dimension(&self) -> usize {
///         1
///     }
///     fn first(&self, x: MatrixRef<'_>) -> Result<Matrix> {
///         Ok(Matrix::from_fn(x.rows(), 1, |i, _| x[[i, 0]].powi(3))?)
///     }
/// }
/// assert!((Quartic.at(2, &[2.0])?[[0, 0]] - 52.0).abs() < 1e-6);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
///
/// # Errors
/// Every method refuses an order outside 1 to 3, sizes that do not fit, and samples that are not
/// finite.
pub trait ScoreFunction: Send + Sync {
    /// The length `d` of a sample.
    fn dimension(&self) -> usize;

    /// `S₁` at each row of `x`, as rows.
    fn first(&self, x: MatrixRef<'_>) -> Result<Matrix>;

    /// `Sₘ(I, v, …, v)` at each row of `x`, as rows.
    fn contracted(&self, order: usize, x: MatrixRef<'_>, v: &[f64]) -> Result<Matrix> {
        check_contraction(self.dimension(), order, x, v.len())?;
        let first = |x: MatrixRef<'_>| {
            let s = self.first(x)?;
            samples::check_count("scores", x.rows(), s.rows())?;
            samples::check_columns("scores", x.cols(), s.cols())?;
            finite(s)
        };
        let s = first(x)?;
        if order == 1 {
            return Ok(s);
        }
        let differences = |step: f64| {
            let moved = |sign: f64| {
                first(
                    samples::shifted(x, &Vec::from_iter(v.iter().map(|v| -sign * step * v)))?
                        .view(),
                )
            };
            let above = moved(1.0)?;
            let below = moved(-1.0)?;
            let slope = Matrix::from_fn(x.rows(), x.cols(), |i, j| {
                (above[[i, j]] - below[[i, j]]) / (2.0 * step)
            })?;
            let bend = Matrix::from_fn(x.rows(), x.cols(), |i, j| {
                (above[[i, j]] - 2.0 * s[[i, j]] + below[[i, j]]) / (step * step)
            })?;
            Ok::<_, Error>((slope, bend))
        };
        // The root of the score's slope tells how fast the density changes along `v`. So does the
        // score, but far out it asks for steps that cost the other rows their digits, so after the
        // first guess it is only a bound.
        let rate = |rows: &Matrix| {
            Ok::<_, Error>(
                rows.view()
                    .matvec(v)?
                    .iter()
                    .map(|value| value.abs())
                    .sum::<f64>()
                    / x.rows() as f64,
            )
        };
        let own = rate(&s)?;
        let length = vector::norm(v).max(1e-100);
        let mut step = (STEP / own).min(STEP * (1.0 + x.as_tensor()?.norm()) / length);
        let (mut slope, mut bend) = differences(step)?;
        for round in 0..STEP_ROUNDS {
            let wanted = STEP / (own / 100.0).max(rate(&slope)?.sqrt());
            // Only the first guess may grow: where the density is flat, a long step shows a slope
            // that a short one does not.
            if !wanted.is_normal() || wanted > step / 4.0 && (round > 0 || wanted < 4.0 * step) {
                break;
            }
            step = wanted;
            (slope, bend) = differences(step)?;
        }
        finite(from_derivatives(order, s, v, &slope, Some(&bend)))
    }

    /// `Σᵢ weights[i]·Sₘ(xᵢ)(I, v, …, v)` for each column `v` of `vectors`, as columns.
    fn applied(
        &self,
        order: usize,
        x: MatrixRef<'_>,
        weights: &[f64],
        vectors: MatrixRef<'_>,
    ) -> Result<Matrix> {
        check_contraction(self.dimension(), order, x, vectors.rows())?;
        samples::check_count("weights", x.rows(), weights.len())?;
        let [sums] = samples::sum(x.rows(), [[vectors.cols(), x.cols()]], |rows, [sums]| {
            for (j, sum) in sums.iter_rows_mut().enumerate() {
                let images =
                    self.contracted(order, x.row_range(rows.clone()), &vectors.column(j))?;
                vector::add_scaled(sum, 1.0, &images.t().matvec(&weights[rows.clone()])?);
            }
            Ok::<_, Error>(())
        })?;
        finite(sums.t().to_matrix())
    }

    /// `Σᵢ weights[i, c]·Sₘ(xᵢ)` for each column `c`, as one tensor `columns × d × ⋯ × d`.
    fn dense(&self, order: usize, x: MatrixRef<'_>, weights: MatrixRef<'_>) -> Result<Tensor> {
        check_sum(self.dimension(), order, x, weights)?;
        let size = x.cols();
        let mut sums = Tensor::zeros(&[&[weights.cols()][..], &vec![size; order]].concat())?;
        let image = |axes: &[usize]| {
            let v = Vec::from_iter(
                (0..size).map(|i| axes.iter().filter(|&&axis| axis == i).count() as f64),
            );
            Ok::<_, Error>(weights.t().matmul(self.contracted(order, x, &v)?.view())?)
        };
        let singles = (0..if order == 1 { 1 } else { size })
            .map(|j| image(&[j]))
            .collect::<Result<Vec<_>>>()?;
        for (j, single) in singles.iter().enumerate() {
            for k in 0..if order == 3 { j + 1 } else { 1 } {
                // `2·S(I, a, b) = S(I, a + b, a + b) − S(I, a, a) − S(I, b, b)`.
                let both = (order == 3).then(|| image(&[j, k])).transpose()?;
                for (c, i) in (0..weights.cols()).flat_map(|c| (0..size).map(move |i| (c, i))) {
                    match &both {
                        None => sums[&[c, i, j][..=order]] = single[[c, i]],
                        Some(both) => {
                            sums[[c, i, j, k]] =
                                (both[[c, i]] - single[[c, i]] - singles[k][[c, i]]) / 2.0;
                            sums[[c, i, k, j]] = sums[[c, i, j, k]];
                        }
                    }
                }
            }
        }
        Ok(sums.into_finite()?)
    }

    /// The dense `Sₘ` at one point.
    fn at(&self, order: usize, point: &[f64]) -> Result<Tensor> {
        let sums = self.dense(
            order,
            MatrixRef::from_row(point),
            MatrixRef::from_row(&[1.0]),
        )?;
        Ok(sums.reshape(&vec![point.len(); order])?)
    }

    /// A draw of the noise, if these are the scores of samples with noise added, and otherwise
    /// `None`. Estimators add one draw to each sample.
    fn draw_noise(&self, _random: &mut Random) -> Option<Vec<f64>> {
        None
    }
}

fn finite(scores: Matrix) -> Result<Matrix> {
    Ok(samples::check_range(scores.as_slice()).map(|()| scores)?)
}

fn check_contraction(
    dimension: usize,
    order: usize,
    x: MatrixRef<'_>,
    length: usize,
) -> Result<()> {
    check_order(order, 3)?;
    samples::check_width(x, dimension)?;
    samples::check_columns("vectors", dimension, length)
}

fn check_sum(
    dimension: usize,
    order: usize,
    x: MatrixRef<'_>,
    weights: MatrixRef<'_>,
) -> Result<()> {
    check_contraction(dimension, order, x, dimension)?;
    samples::check_count("weights", x.rows(), weights.rows())?;
    polyad_tensor_core::memory::checked_len::<[f64; 4]>(
        &[&[weights.cols()][..], &vec![dimension; order]].concat(),
    )?;
    samples::check(weights)
}

/// The contraction of order 2 or 3, from `s = S₁` and its first two derivatives along `v`:
/// `S₂(I, v) = s·(s·v) − s′`, and `S₃(I, v, v) = s·[(s·v)² − s′·v] − 2(s·v)·s′ + s″`.
fn from_derivatives(
    order: usize,
    mut s: Matrix,
    v: &[f64],
    slope: &Matrix,
    bend: Option<&Matrix>,
) -> Matrix {
    for (row, slope) in s
        .iter_rows_mut()
        .zip((0..slope.rows()).cycle().map(|i| slope.row(i)))
    {
        let along = vector::dot(row, v);
        let (own, other) = if order == 2 {
            (along, -1.0)
        } else {
            (along * along - vector::dot(slope, v), -2.0 * along)
        };
        vector::scale(row, own);
        vector::add_scaled(row, other, slope);
    }
    bend.filter(|_| order == 3)
        .into_iter()
        .for_each(|bend| s.add_scaled(1.0, bend));
    s
}
