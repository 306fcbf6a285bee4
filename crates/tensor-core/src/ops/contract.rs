use super::check_modes;
use crate::{MatrixMut, Real, Result, Tensor, TensorCow, TensorRef};

/// Contracts `a` and `b` over each pair `(mode of a, mode of b)`, like NumPy's `tensordot`.
///
/// The result has the remaining modes of `a`, then those of `b`. It is one matrix product; an
/// operand is copied only if its contracted or remaining modes are not adjacent in memory.
///
/// ```
/// use polyad_tensor_core::{Random, Tensor, contract};
///
/// let a: Tensor = Random::new(0).normal_tensor(&[3, 4, 5])?;
/// let b: Tensor = Random::new(1).normal_tensor(&[4, 3, 2])?;
/// assert_eq!(
///     contract(a.view(), b.view(), &[(0, 1), (1, 0)])?.shape(),
///     [5, 2]
/// );
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
///
/// # Errors
/// [`ModeMismatch`](crate::Error::ModeMismatch) if paired sizes differ;
/// [`NoSuchMode`](crate::Error::NoSuchMode), [`RepeatedMode`](crate::Error::RepeatedMode);
/// a result that [`Tensor::zeros`] refuses.
pub fn contract<T: Real>(
    a: TensorRef<'_, T>,
    b: TensorRef<'_, T>,
    pairs: &[(usize, usize)],
) -> Result<Tensor<T>> {
    let (a_modes, b_modes): (Vec<usize>, Vec<usize>) = pairs.iter().copied().unzip();
    let sizes = b_modes
        .iter()
        .map(|&mode| b.size(mode))
        .collect::<Result<Vec<_>>>()?;
    check_modes(&a, a_modes.iter().copied().zip(sizes.iter().copied()))?;
    check_modes(&b, b_modes.iter().copied().zip(sizes))?;

    let summed = pairs.len();
    let a = summed_first(a, a_modes)?;
    let b = summed_first(b, b_modes)?;
    let a = a.view();
    let b = b.view();
    let mut out = Tensor::zeros(&[&a.shape()[summed..], &b.shape()[summed..]].concat())?;
    let left = a.as_matrix(summed)?.t();
    let right = b.as_matrix(summed)?;
    MatrixMut::new(left.rows(), right.cols(), out.as_mut_slice())?.assign_product(left, right);
    Ok(out)
}

/// Brings `modes` to the front, in a form that is a matrix.
fn summed_first<T: Real>(x: TensorRef<'_, T>, mut modes: Vec<usize>) -> Result<TensorCow<'_, T>> {
    let summed = modes.len();
    let free: Vec<usize> = (0..x.order())
        .filter(|mode| !modes.contains(mode))
        .collect();
    modes.extend(free);
    let x = x.permute(&modes)?;
    if x.as_matrix(summed).is_ok() {
        Ok(TensorCow::Borrowed(x))
    } else {
        x.to_contiguous()
    }
}
