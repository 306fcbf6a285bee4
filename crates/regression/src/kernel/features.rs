//! The map `φ` from an input to what the coefficients multiply.

use polyad_tensor_core::parallel::{for_rows, grain, vectorize};
use polyad_tensor_core::{Matrix, Real, vector};

use crate::training::Training;
use crate::{Error, Kernel, Result, samples};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Features {
    /// The inputs themselves.
    Inputs,
    /// These entries of a row of a precomputed kernel.
    Columns(Vec<usize>),
    /// `k((x − shift)·scale, z)` for each row `z` of `landmarks`. The kernel has its `gamma`.
    Kernel {
        kernel: Kernel,
        shift: Vec<f64>,
        scale: Vec<f64>,
        landmarks: Matrix,
    },
}

impl Features {
    /// The features of `kernel` against the samples `landmarks`, in the scale of all of `training`.
    pub(crate) fn new<T: Real>(
        kernel: Kernel,
        training: &Training<'_, T>,
        landmarks: &[usize],
        standardize: bool,
    ) -> Result<Self> {
        let inputs = training.inputs();
        let kernel = match kernel {
            Kernel::Linear => return Ok(Self::Inputs),
            Kernel::Precomputed => return Ok(Self::Columns(landmarks.to_vec())),
            Kernel::Polynomial {
                degree,
                gamma,
                coef0,
            } => Kernel::Polynomial {
                degree,
                gamma: gamma.or(Some(1.0 / inputs as f64)),
                coef0,
            },
            Kernel::Rbf { .. } => kernel,
        };
        // Distances do not depend on the origin, but their rounding does.
        let (mean, variances) = training.input_moments()?;
        let shift = if standardize || matches!(kernel, Kernel::Rbf { .. }) {
            mean
        } else {
            vec![0.0; inputs]
        };
        let scale = if standardize {
            samples::unit_scales(&variances)
        } else {
            vec![1.0; inputs]
        };
        let mut landmarks = training.input_rows(landmarks)?;
        samples::subtract(&mut landmarks, &shift);
        landmarks.scale_columns(&scale);
        Ok(Self::Kernel {
            kernel,
            shift,
            scale,
            landmarks,
        })
    }

    pub(crate) fn kernel(&self) -> Kernel {
        match self {
            Self::Inputs => Kernel::Linear,
            Self::Columns(_) => Kernel::Precomputed,
            Self::Kernel { kernel, .. } => *kernel,
        }
    }

    /// The number of features of `inputs` inputs, if this map can take them.
    pub(crate) fn len(&self, inputs: usize) -> Option<usize> {
        match self {
            Self::Inputs => Some(inputs),
            Self::Columns(columns) => columns
                .iter()
                .all(|&column| column < inputs)
                .then_some(columns.len()),
            Self::Kernel {
                kernel,
                shift,
                scale,
                landmarks,
            } => {
                let fits = [shift.len(), scale.len(), landmarks.cols()] == [inputs; 3]
                    && kernel.gamma().is_some()
                    && kernel.check().is_ok();
                (fits
                    && shift
                        .iter()
                        .chain(scale)
                        .chain(landmarks.as_slice())
                        .all(|value| value.is_finite()))
                .then_some(landmarks.rows())
            }
        }
    }

    /// `φ` of each row.
    pub(crate) fn apply(&self, mut rows: Matrix) -> Result<Matrix> {
        match self {
            Self::Inputs => Ok(rows),
            Self::Columns(columns) => Ok(Matrix::from_fn(rows.rows(), columns.len(), |i, j| {
                rows[[i, columns[j]]]
            })?),
            Self::Kernel {
                kernel,
                shift,
                scale,
                landmarks,
            } => {
                samples::subtract(&mut rows, shift);
                rows.scale_columns(scale);
                evaluate(*kernel, &rows, landmarks)
            }
        }
    }
}

/// `k(a, b)` for each row `a` of `rows` and `b` of `landmarks`.
fn evaluate(kernel: Kernel, rows: &Matrix, landmarks: &Matrix) -> Result<Matrix> {
    let squares =
        |rows: &Matrix| -> Vec<f64> { rows.iter_rows().map(|row| vector::dot(row, row)).collect() };
    let left = squares(rows);
    let right = squares(landmarks);
    let gamma = kernel.gamma().unwrap_or(1.0);
    let mut values = rows.view().matmul(landmarks.t())?;
    for_rows(
        values.as_mut_slice(),
        right.len(),
        grain(20 * right.len()),
        |range, values| {
            for (row, left) in values.chunks_exact_mut(right.len()).zip(&left[range]) {
                match kernel {
                    Kernel::Polynomial { degree, coef0, .. } => row
                        .iter_mut()
                        .for_each(|dot| *dot = (gamma * *dot + coef0).powi(degree as i32)),
                    _ => vectorize(
                        #[inline(always)]
                        || {
                            for (dot, right) in row.iter_mut().zip(&right) {
                                *dot = gaussian(gamma * (left + right - 2.0 * *dot));
                            }
                        },
                    ),
                }
            }
        },
    );
    if values.view().as_tensor()?.norm() < 1e150 {
        Ok(values)
    } else {
        Err(Error::Unsupported(
            "the kernel's values are too large; standardize the inputs, or lower gamma or the degree",
        ))
    }
}

/// `exp(−exponent)`. Rounding can make a squared distance negative, and values that are lost
/// beside the diagonal's 1 would only breed slow subnormal numbers.
///
/// The library's `exp` takes one number at a time. This has no branch and
/// no call, so a loop over it is vectorised.
#[inline(always)]
fn gaussian(exponent: f64) -> f64 {
    /// Adding this rounds to an integer, which is then in the lowest bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    /// `ln 2` in two parts, of which the first has exact multiples.
    const LN_2: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];
    const TAYLOR: [f64; 14] = {
        let mut terms = [1.0; 14];
        let mut power = 1;
        while power < terms.len() {
            terms[power] = terms[power - 1] / power as f64;
            power += 1;
        }
        terms
    };
    let x = if exponent > 0.0 { -exponent } else { 0.0 };
    let rounded = x * std::f64::consts::LOG2_E + ROUNDER;
    let twos = rounded - ROUNDER;
    let rest = (x - twos * LN_2[0]) - twos * LN_2[1];
    // The even and the odd powers make two chains of half the length.
    let square = rest * rest;
    let mut even = TAYLOR[12];
    let mut odd = TAYLOR[13];
    for pair in (1..6).rev() {
        even = even * square + TAYLOR[2 * pair];
        odd = odd * square + TAYLOR[2 * pair + 1];
    }
    let series = 1.0 + (rest + square * (even + rest * odd));
    let power = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    if exponent > 60.0 { 0.0 } else { series * power }
}

#[cfg(test)]
mod tests {
    use super::gaussian;

    #[test]
    fn the_gaussian_is_the_library_exponential_to_rounding() {
        for step in 0..=60_000 {
            let exponent = f64::from(step) / 1000.0;
            assert!((gaussian(exponent) / (-exponent).exp() - 1.0).abs() <= 2.0 * f64::EPSILON);
        }
        assert_eq!(
            [-1e-9, 60.1, 1e300, f64::INFINITY].map(gaussian),
            [1.0, 0.0, 0.0, 0.0]
        );
    }
}
