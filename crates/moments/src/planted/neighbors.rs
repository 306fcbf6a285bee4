//! Which of two projections tells more of the labels, judged by nearest neighbours, which assume
//! nothing of how the labels depend on them.

use polyad_tensor_core::{Matrix, vector};

use crate::{Moments, Result, samples};

/// The most samples that are compared.
pub(super) const MOST_SAMPLES: usize = 2000;
const NEIGHBORS: usize = 10;

/// Whether the rows of `rival` predict the `labels` better than those of `holder` do, by more than
/// a standard error.
pub(super) fn predicts_better(rival: &Matrix, holder: &Matrix, labels: &Matrix) -> Result<bool> {
    let mut gains = errors(holder, labels)?;
    gains.add_scaled(-1.0, &errors(rival, labels)?);
    let moments = Moments::of(2, gains.view())?;
    let standard_error = (moments.covariance()?[[0, 0]] / gains.rows() as f64).sqrt();
    Ok(moments.mean()?[0] > standard_error)
}

/// For each of the `points`, the squared error of the mean label of its neighbours.
fn errors(points: &Matrix, labels: &Matrix) -> Result<Matrix> {
    let count = NEIGHBORS.min(points.rows().div_ceil(4));
    let squares = Vec::from_iter(points.iter_rows().map(|point| vector::dot(point, point)));
    samples::map(points.rows(), 1, |rows| {
        let dots = points.view().row_range(rows.clone()).matmul(points.t())?;
        Ok(Matrix::from_fn(rows.len(), 1, |i, _| {
            let own = rows.start + i;
            let others = (0..points.rows()).filter(|&other| other != own);
            let mut ranked = Vec::from_iter(others.map(|j| (squares[j] - 2.0 * dots[[i, j]], j)));
            ranked.select_nth_unstable_by(count - 1, |a, b| a.0.total_cmp(&b.0));
            let mut residual = labels.row(own).to_vec();
            for &(_, neighbor) in &ranked[..count] {
                vector::add_scaled(&mut residual, -1.0 / count as f64, labels.row(neighbor));
            }
            vector::dot(&residual, &residual)
        })?)
    })
}
