//! The leading principal axes of rows in memory, by the cheapest route for their shape.
//!
//! | Rows | Route |
//! |---|---|
//! | At least as many as columns | The matrix of the columns' inner products |
//! | Fewer | That of the rows' inner products |
//! | Many of both, and few axes | Block Lanczos iteration, which forms neither |

use polyad_decomp::{Lanczos, leading_eigen};
use polyad_tensor_core::linalg::{Eigen, symmetric_eigen};
use polyad_tensor_core::{Matrix, MatrixRef, Random, vector};

use crate::{Result, samples};

/// Inner products are trusted with variances down to this share of the largest, which leaves them
/// eleven digits.
const RESOLVED: f64 = 1e-5;
/// A variance below this share of the largest may be the rounding error of the rows.
pub(crate) const RANGE: f64 = 1e-24;
/// Up to so many columns, a whole spectrum costs next to nothing.
pub(crate) const FEW_COLUMNS: usize = 200;
/// A direct route of fewer flops is taken even where iterating would be quicker.
const CHEAP: f64 = 3e9;
/// Tall samples of more entries are summed up in panels, since iterating needs a centred copy.
const COPIED_ENTRIES: usize = 1 << 27;
/// The directions that a block carries beyond the rank.
const OVERSAMPLING: usize = 4;
/// A product with a narrower block takes as long as with this one, as it waits for memory.
const NARROW: usize = 16;
/// An iteration has converged once two steps raise no variance by this share of the largest.
const CONVERGED: f64 = 1e-14;
/// Axes within a flat spectrum converge slowly, and hardly matter one by one. So after the usual
/// steps it is enough that two more raise no variance by this share of itself.
const SETTLED: f64 = 5e-3;
const MOST_STEPS: usize = 40;

/// How well the axes must be known.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Accuracy {
    /// As an answer.
    Full,
    /// As the start of another iteration.
    Rough,
}

impl Accuracy {
    fn usual_steps(self) -> usize {
        match self {
            Self::Full => 10,
            Self::Rough => 4,
        }
    }

    /// Whether iterating is the way to `rank` axes of a matrix of this shape.
    fn iterates(self, [rows, cols]: [usize; 2], rank: usize) -> bool {
        let entries = rows as f64 * cols as f64;
        let decomposition = |size: f64| 10.0 * size.powi(3);
        let short = rows.min(cols) as f64;
        let direct = entries * short + decomposition(short);
        let block = rank.saturating_add(OVERSAMPLING).max(NARROW);
        let basis = self.usual_steps() as f64 * block as f64;
        let iterated = 4.0 * entries * basis + 2.0 * decomposition(basis);
        iterated < direct && (self == Self::Rough || direct > CHEAP)
    }
}

/// Whether `rank` axes of samples of this `shape` are best found from their covariance matrix.
pub(crate) fn prefers_covariance(shape: [usize; 2], rank: usize) -> bool {
    let [rows, cols] = shape;
    let is_huge = rows > 10 * cols && rows * cols > COPIED_ENTRIES;
    rows >= cols && (is_huge || !Accuracy::Full.iterates(shape, rank))
}

/// Up to `rank` leading eigenpairs of `rowsᵀ·rows`, as far as their values are above the share
/// `range` of the largest.
///
/// Small values do not survive squaring beside large ones. So the axes that do are taken out of the
/// rows, and the rest is decomposed again.
pub(crate) fn axes(mut rows: Matrix, rank: usize, range: f64, accuracy: Accuracy) -> Result<Eigen> {
    let rank = rank.min(rows.rows()).min(rows.cols());
    let mut found = Eigen::new(Vec::new(), Matrix::zeros(rows.cols(), 0)?);
    while found.values.len() < rank {
        let floor = range * found.values.first().unwrap_or(&0.0);
        // The second round removes the rounding errors of the first.
        for _ in 0..2 * usize::from(!found.values.is_empty()) {
            let along = rows.view().matmul(found.vectors.view())?;
            rows.view_mut()
                .add_product(-1.0, along.view(), found.vectors.t());
        }
        let total = vector::dot(rows.as_slice(), rows.as_slice());
        samples::check_range(&[total])?;
        if total <= floor || !(RESOLVED * total).is_normal() {
            break;
        }
        let more = resolved_axes(rows.view(), rank - found.values.len(), floor, accuracy)?;
        if more.values.is_empty() {
            break;
        }
        found = joined(found, more)?;
    }
    Ok(found)
}

/// The pairs of both, falling.
fn joined(first: Eigen, second: Eigen) -> Result<Eigen> {
    if first.values.is_empty() {
        return Ok(second);
    }
    let values = [&first.values[..], &second.values].concat();
    let order = samples::falling(&values);
    let vectors = Matrix::from_fn(first.vectors.rows(), order.len(), |i, k| {
        match order[k].checked_sub(first.values.len()) {
            None => first.vectors[[i, order[k]]],
            Some(place) => second.vectors[[i, place]],
        }
    })?;
    let values = order.iter().map(|&k| values[k]).collect();
    Ok(Eigen::new(values, vectors))
}

/// Those of the `rank` leading pairs that one decomposition resolves, and that are above `floor`.
fn resolved_axes(
    rows: MatrixRef<'_>,
    rank: usize,
    floor: f64,
    accuracy: Accuracy,
) -> Result<Eigen> {
    let is_wide = rows.rows() < rows.cols();
    let tall = if is_wide { rows.t() } else { rows };
    let iterates = accuracy.iterates(rows.shape(), rank);
    let Eigen {
        mut values,
        vectors,
        ..
    } = if iterates {
        iterate(tall, rank, accuracy)?
    } else {
        leading_eigen(tall.gram()?.view(), rank)?
    };
    let least = floor.max(RESOLVED * values[0]);
    values.retain(|&value| value > least);
    let mut vectors = vectors.view().columns(0..values.len()).to_matrix();
    if !is_wide || values.is_empty() {
        return Ok(Eigen::new(values, vectors));
    }
    let reciprocals = values.iter().map(|value| value.sqrt().recip());
    vectors.scale_columns(&Vec::from_iter(reciprocals));
    let vectors = tall.matmul(vectors.view())?;
    if !iterates || accuracy == Accuracy::Rough {
        return Ok(Eigen::new(values, vectors));
    }
    // However far the iteration got, this turn leaves the coordinates uncorrelated.
    let turn = symmetric_eigen(rows.matmul(vectors.view())?.view().gram()?.view())?;
    let vectors = vectors.view().matmul(turn.vectors.view())?;
    Ok(Eigen::new(turn.values, vectors))
}

/// The `rank` leading eigenpairs of `tallᵀ·tall`.
fn iterate(tall: MatrixRef<'_>, rank: usize, accuracy: Accuracy) -> Result<Eigen> {
    let mut random = Random::new(0);
    // A start among the rows has no part along the axes that were taken out of them, which would
    // linger in vectors that have not converged.
    let shares: Matrix = random.normal_matrix(rank + OVERSAMPLING, tall.rows())?;
    let start = shares.view().matmul(tall)?;
    let mut lanczos = Lanczos::new(start.view(), random)?;
    let mut before = vec![0.0; rank];
    loop {
        let along = tall.matmul(lanczos.block().view())?;
        let images = tall.t().matmul(along.view())?;
        lanczos.record(images.t())?;
        let steps = lanczos.recorded();
        let is_usual = steps >= accuracy.usual_steps();
        if lanczos.is_complete() || steps == MOST_STEPS || is_usual && accuracy == Accuracy::Rough {
            return Ok(lanczos.eigen(rank)?);
        }
        if steps.is_multiple_of(2) {
            let eigen = lanczos.eigen(rank)?;
            let largest = eigen.values[0];
            let is_done = |(&now, before): (&f64, &f64)| {
                let gain = now - before;
                now <= RESOLVED * largest
                    || gain <= CONVERGED * largest
                    || is_usual && gain <= SETTLED * now
            };
            if eigen.values.iter().zip(&before).all(is_done) {
                return Ok(eigen);
            }
            before = eigen.values;
        }
        lanczos.extend(images.t())?;
    }
}
