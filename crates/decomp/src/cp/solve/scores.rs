//! New slices under a fitted model.

use polyad_tensor_core::{Matrix, Real, TensorRef, vector};

use super::als;
use super::problem::{Problem, Role};
use crate::data::{Data, Mask, with_data};
use crate::{Cp, Result};

/// The rows of the factor of `mode` that best explain `x`, given the rest of `model`.
pub(in crate::cp) fn scores<T: Real>(
    model: &Cp<T>,
    x: TensorRef<'_, T>,
    observed: Option<&[bool]>,
    mode: usize,
) -> Result<Matrix<T>> {
    with_data(
        x,
        Mask {
            observed,
            missing: false,
            modes: &[mode],
        },
        |data| {
            let mut roles = vec![Role::Fixed; x.order()];
            roles[mode] = if model.nonnegative[mode] {
                Role::Nonnegative
            } else {
                Role::Free
            };
            let mut factors: Vec<Matrix> = model.factors.iter().map(Matrix::cast).collect();
            factors[mode] = Matrix::zeros(x.shape()[mode], model.rank())?;
            // A component of weight 0 is absent, and must not take part.
            let weights: Vec<f64> = vector::cast(&model.weights);
            factors[usize::from(mode == 0)].scale_columns(
                &weights
                    .iter()
                    .map(|&weight| f64::from(weight > 0.0))
                    .collect::<Vec<_>>(),
            );
            if data.norm > 0.0 {
                let (entries, observer) = (data.x.to_contiguous()?, Default::default());
                let problem = Problem::new(
                    Data {
                        x: entries.view(),
                        ..data
                    },
                    &roles,
                    0.0,
                    &observer,
                );
                als::solve_mode(&problem, &mut factors, mode)?;
            }
            let mut scores = factors.swap_remove(mode);
            scores.scale_columns(
                &weights
                    .iter()
                    .map(|&weight| {
                        if weight > 0.0 {
                            data.norm * data.scale / weight
                        } else {
                            0.0
                        }
                    })
                    .collect::<Vec<_>>(),
            );
            let shape = scores.shape();
            Ok(scores
                .into_cast()
                .into_tensor(&shape)?
                .into_finite()?
                .into_matrix())
        },
    )
}
