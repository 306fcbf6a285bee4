//! Singular vectors that are accurate to the precision of the data, where a Gram matrix in that
//! precision would keep only half the digits.

use polyad_tensor_core::linalg::{self, Eigen};
use polyad_tensor_core::parallel::{grain, reduce, steps};
use polyad_tensor_core::{Matrix, Precision, Real, TensorRef, vector};

use super::gram_spectrum;
use crate::Result;

/// The columns of the unfolding that are converted and absorbed at once.
const PANEL: usize = 192;

/// All left singular vectors and squared singular values of the unfolding along `mode`.
pub(super) fn spectrum<T: Real>(x: TensorRef<'_, T>, mode: usize) -> Result<Eigen> {
    if T::PRECISION == Precision::Single {
        // Half the digits of f64 are more than all of f32's.
        let add = |sum: &mut Matrix, panel: Matrix| {
            sum.add_scaled(1.0, &panel.t().gram()?);
            Ok(())
        };
        let gram = fold_panels(x, mode, 4 * PANEL, add, |sum, other| {
            sum.add_scaled(1.0, &other)
        })?;
        return gram_spectrum(&gram, gram.rows());
    }
    let absorb = |triangle: &mut Matrix, panel| {
        absorb_rows(triangle, panel);
        Ok(())
    };
    let triangle = fold_panels(x, mode, PANEL, absorb, |triangle, other| {
        absorb_rows(triangle, other.t().to_matrix())
    })?;
    let svd = linalg::svd(triangle.view())?;
    Ok(Eigen::new(
        svd.values.iter().map(|value| value * value).collect(),
        svd.v,
    ))
}

/// Folds the unfolding, as `f64` panels of `width` columns, into a square matrix that starts at
/// zero.
fn fold_panels<T: Real>(
    x: TensorRef<'_, T>,
    mode: usize,
    width: usize,
    absorb: impl Fn(&mut Matrix, Matrix) -> Result<()> + Sync,
    merge: impl Fn(&mut Matrix, Matrix) + Sync,
) -> Result<Matrix> {
    let unfolding = x.unfolding(mode)?;
    let size = unfolding.rows();
    let part = |columns| {
        let mut state = Matrix::zeros(size, size)?;
        let mut buffer = Vec::new();
        for range in steps(columns, width) {
            absorb(
                &mut state,
                unfolding.panel(range, &mut buffer).to_matrix().into_cast(),
            )?;
        }
        Ok(state)
    };
    reduce(
        unfolding.cols(),
        grain(size * size).max(8 * size),
        part,
        |first: Result<Matrix>, second| {
            let mut state = first?;
            merge(&mut state, second?);
            Ok(state)
        },
    )
}

/// Replaces the upper triangle `r` by the R factor of `r` stacked on `panelᵀ`.
///
/// faer's QR treats a column as zero once it falls below `16·rows·ε` of its norm, which would
/// lose the singular values that this route exists for. These reflections drop nothing.
fn absorb_rows(r: &mut Matrix, mut panel: Matrix) {
    let [size, width] = panel.shape();
    for j in 0..size {
        let (v, rest) = panel.as_mut_slice()[j * width..].split_at_mut(width);
        let head = r[[j, j]];
        let tail = vector::norm(v);
        if tail < 1e-140 {
            continue;
        }
        let length = -head.hypot(tail).copysign(head);
        let tau = (length - head) / length;
        vector::scale(v, 1.0 / (head - length));
        r[[j, j]] = length;
        for (top, column) in r.row_mut(j)[j + 1..]
            .iter_mut()
            .zip(rest.chunks_exact_mut(width))
        {
            let step = tau * (*top + vector::dot(v, column));
            *top -= step;
            vector::add_scaled(column, -step, v);
        }
    }
}
