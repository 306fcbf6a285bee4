//! Writing a model's estimates into the gaps of its data.

use polyad_tensor_core::{Real, Tensor, TensorRef};

use crate::Result;
use crate::error::check_shape;

/// Data whose gaps were filled by [`fill_gaps`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FilledGaps<T: Real = f64> {
    /// The readings as they were, and an estimate in each gap.
    pub tensor: Tensor<T>,
    /// The number of gaps.
    pub gaps: usize,
    /// The number of gaps that got 0 in place of a negative estimate.
    pub raised: usize,
}

/// Replaces each NaN of `x` by the entry of `estimates` at its place, and keeps the readings.
///
/// A model of low rank does not know that a count or an amount cannot be negative. So if no reading
/// is below 0, no gap gets a value below 0 either.
///
/// ```
/// use polyad_decomp::{Tucker, fill_gaps, tensor_core::Tensor};
///
/// let mut x = Tensor::from_fn(&[6, 5], |i| ((1 + i[0]) * (1 + i[1])) as f64)?;
/// x[[2, 3]] = f64::NAN;
/// let model = Tucker::params().missing(true).fit(x.view())?.model;
/// let filled = fill_gaps(x.view(), model.reconstruct()?.view())?;
/// assert!((filled.tensor[[2, 3]] - 12.0).abs() < 1e-3);
/// assert_eq!((filled.tensor[[5, 4]], filled.gaps), (30.0, 1));
/// # Ok::<(), polyad_decomp::Error>(())
/// ```
///
/// # Errors
/// Shapes that differ.
pub fn fill_gaps<T: Real>(
    x: TensorRef<'_, T>,
    estimates: TensorRef<'_, T>,
) -> Result<FilledGaps<T>> {
    check_shape(estimates.shape(), x.shape(), None)?;
    let has_readings = x.iter().any(|entry| !entry.is_nan());
    let is_nonnegative = has_readings && !x.iter().any(|entry| entry < T::ZERO);
    let mut tensor = x.to_tensor()?;
    let mut gaps = 0;
    let mut raised = 0;
    for (entry, estimate) in tensor.as_mut_slice().iter_mut().zip(estimates.iter()) {
        if entry.is_nan() {
            let is_impossible = is_nonnegative && estimate < T::ZERO;
            *entry = if is_impossible { T::ZERO } else { estimate };
            gaps += 1;
            raised += usize::from(is_impossible);
        }
    }
    Ok(FilledGaps {
        tensor,
        gaps,
        raised,
    })
}
