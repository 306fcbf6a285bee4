//! A few leading singular vectors of a large dense unfolding, by block Lanczos iteration. It finds
//! out on the way how many are wanted, and never forms the Gram matrix.

use polyad_tensor_core::linalg::Eigen;
use polyad_tensor_core::{Matrix, MatrixRef, Random, Real, TensorRef, mode_cross, mode_product};

use super::{Gram, Keep};
use crate::operator::Ritz;
use crate::{Lanczos, Result, Select};

const BLOCK: usize = 16;
/// With fewer rows, the Gram matrix costs no more than the steps.
const LEAST_ROWS: usize = 512;
/// A value just above the noise takes so many steps to show.
const LEAST_STEPS: usize = 5;
/// The steps may cost as much as the Gram matrix, which they do at this share of the rows.
const ROWS_PER_VECTOR: usize = 4;
/// The vectors are final once better ones could save only this share of what they leave.
const TOLERANCE: f64 = 1e-10;

/// The unfolding of `x` along `mode`.
pub(super) struct Unfolded<'a, T: Real> {
    pub x: TensorRef<'a, T>,
    pub mode: usize,
}

impl<T: Real> Unfolded<'_, T> {
    /// Whether iterating is the cheaper way to so many vectors.
    pub(super) fn is_large_for(&self, rank: usize) -> bool {
        let short = self.size().min(self.x.len() / self.size());
        short >= LEAST_ROWS.max(4 * ROWS_PER_VECTOR * rank)
    }
}

impl<T: Real> Gram<T> for Unfolded<'_, T> {
    fn size(&self) -> usize {
        self.x.shape()[self.mode]
    }

    fn trace(&self) -> f64 {
        self.x.norm().powi(2)
    }

    fn apply(&self, z: &Matrix<T>) -> Result<Matrix<T>> {
        let sketch = mode_product(self.x, z.t(), self.mode)?;
        Ok(mode_cross(self.x, sketch.view(), self.mode)?)
    }
}

/// The vectors that `keep` asks for with their squared singular values, and the sum of the other
/// squares; or nothing, if the Gram matrix is the cheaper way to them.
pub(super) fn spectrum<T: Real>(y: &Unfolded<'_, T>, keep: Keep) -> Result<Option<(Eigen, f64)>> {
    let given = if let Keep::Rank(rank) = keep { rank } else { 1 };
    if !y.is_large_for(given) {
        return Ok(None);
    }
    let size = y.size();
    let trace = y.trace();
    let mut random = Random::new(0);
    let start = random.normal_matrix(BLOCK, size)?;
    let mut lanczos = Lanczos::new(start.view(), random)?;
    // The image of each vector of the basis, row by row.
    let mut images = Vec::new();
    for step in 1..=size / (ROWS_PER_VECTOR * BLOCK) {
        let image: Matrix = y.apply(&lanczos.block().cast())?.into_cast();
        let image = image.t().to_matrix();
        lanczos.record(image.view())?;
        images.extend(image.as_slice());
        if step >= LEAST_STEPS {
            let basis = lanczos.basis()?;
            let images = MatrixRef::new(basis.rows(), size, &images)?;
            let ritz = lanczos.ritz(Select::Largest, basis.rows())?;
            let unseen = trace - ritz.values.iter().sum::<f64>();
            let rank = keep.less(unseen).rank(&ritz.values);
            if !y.is_large_for(rank) {
                break;
            }
            if rank < ritz.values.len()
                && let Some(found) = converged::<T>(basis, images, &ritz, rank, keep, trace)?
            {
                return Ok(Some(found));
            }
        }
        lanczos.extend(image.view())?;
    }
    Ok(None)
}

/// The `rank` leading Ritz pairs and the sum of the other squares, if the pairs are accurate and the
/// next one cannot rise to be kept.
fn converged<T: Real>(
    basis: MatrixRef<'_>,
    images: MatrixRef<'_>,
    ritz: &Ritz,
    rank: usize,
    keep: Keep,
    trace: f64,
) -> Result<Option<(Eigen, f64)>> {
    let squares = Vec::from_iter(ritz.values[..=rank].iter().map(|square| square.max(0.0)));
    let mixtures = ritz.rotation.view().row_range(0..rank + 1).t();
    let vectors = basis.t().matmul(mixtures)?;
    let mut residuals = vectors.clone();
    residuals.scale_columns(&squares);
    residuals.view_mut().add_product(-1.0, images.t(), mixtures);
    let residuals = residuals.column_norms();

    let rest = (trace - squares[..rank].iter().sum::<f64>()).max(0.0);
    let rounding = 100.0 * T::EPSILON * squares[0];
    let is_accurate = |r: usize| residuals[r] <= rounding + (TOLERANCE * rest * squares[r]).sqrt();
    let may_rise = matches!(keep, Keep::Above(floor) if squares[rank] + residuals[rank] > floor);
    if may_rise || !(0..rank).all(is_accurate) {
        return Ok(None);
    }
    let vectors = vectors.view().columns(0..rank).to_matrix();
    Ok(Some((Eigen::new(squares[..rank].to_vec(), vectors), rest)))
}
