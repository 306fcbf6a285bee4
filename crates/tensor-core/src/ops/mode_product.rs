//! Products of a tensor with matrices and vectors along its modes.

use super::check_modes;
use crate::kernel::Product;
use crate::parallel::{for_rows, grain};
use crate::{Error, MatrixMut, MatrixRef, Real, Result, Tensor, TensorRef, Unfolding};

/// Blocks narrower than this are gathered into panels, as they would leave vector lanes idle.
const NARROW_BYTES: usize = 32;

/// Multiplies mode `n` of `x` by `u`: `y[.., j, ..] = Σᵢ u[j, i] · x[.., i, ..]`.
///
/// `u` is `J × Iₙ`; the result has the shape of `x` with `Iₙ` replaced by `J`.
/// Takes `2·J·len(x)` flops and does not copy `x`.
///
/// # Errors
/// [`Error::ModeMismatch`] if `u` does not have `Iₙ` columns; [`Error::NoSuchMode`];
/// a result that [`Tensor::zeros`] refuses.
pub fn mode_product<T: Real>(
    x: TensorRef<'_, T>,
    u: MatrixRef<'_, T>,
    mode: usize,
) -> Result<Tensor<T>> {
    check_modes(&x, [(mode, u.cols())])?;
    let mut y = Tensor::zeros(x.layout().resized(mode, u.rows()).shape())?;
    mode_product_into(y.as_mut_slice(), x, u, mode)?;
    Ok(y)
}

/// [`mode_product`], written to `out` in row-major order.
///
/// # Errors
/// As [`mode_product`], and [`Error::LengthMismatch`] if `out` does not have the result's length.
pub fn mode_product_into<T: Real>(
    out: &mut [T],
    x: TensorRef<'_, T>,
    u: MatrixRef<'_, T>,
    mode: usize,
) -> Result<()> {
    check_modes(&x, [(mode, u.cols())])?;
    TensorRef::new(x.layout().resized(mode, u.rows()).shape(), out)?;
    if x.as_slice().is_none() && u.rows() <= u.cols() && try_in_memory_order(out, x, u, mode)? {
        return Ok(());
    }
    // The result is a sequence of `J × inner` blocks, each `u` times `inner` columns of the
    // unfolding.
    let unfolding = x.unfolding(mode)?;
    let inner: usize = x.shape()[mode + 1..].iter().product();
    let blocks = unfolding.cols() / inner;
    let block_len = u.rows() * inner;
    match unfolding.borrow(0..unfolding.cols()) {
        Some(whole) if blocks == 1 => {
            MatrixMut::new(u.rows(), inner, out)?.assign_product(u, whole)
        }
        Some(whole) if inner == 1 => {
            MatrixMut::new(blocks, u.rows(), out)?.assign_product(whole.t(), u.t())
        }
        _ => {
            let u = u.to_matrix();
            let wide =
                inner * size_of::<T>() >= NARROW_BYTES && unfolding.borrow(0..inner).is_some();
            for_rows(
                out,
                block_len,
                grain(block_len * u.cols() / 4),
                |range, out| {
                    if wide {
                        by_blocks(out, &unfolding, u.view(), range.start, inner, blocks);
                    } else {
                        by_panels(out, &unfolding, u.view(), range.start, inner);
                    }
                },
            );
        }
    }
    Ok(())
}

/// A permuted contiguous tensor is multiplied as it lies, and only the smaller result is permuted.
fn try_in_memory_order<T: Real>(
    out: &mut [T],
    x: TensorRef<'_, T>,
    u: MatrixRef<'_, T>,
    mode: usize,
) -> Result<bool> {
    let modes = x.memory_order();
    let stored = x.permute(&modes)?;
    if stored.as_slice().is_none() {
        return Ok(false);
    }
    let mut places = vec![0; modes.len()];
    modes
        .iter()
        .enumerate()
        .for_each(|(place, &mode)| places[mode] = place);
    mode_product(stored, u, places[mode])?
        .view()
        .permute(&places)?
        .copy_to(out);
    Ok(true)
}

fn by_blocks<T: Real>(
    out: &mut [T],
    unfolding: &Unfolding<'_, T>,
    u: MatrixRef<'_, T>,
    first: usize,
    inner: usize,
    blocks: usize,
) {
    let few = blocks < 4 * rayon::current_num_threads();
    let mut buffer = Vec::new();
    for (q, out) in (first..).zip(out.chunks_exact_mut(u.rows() * inner)) {
        let out = MatrixMut::from_parts(out, u.rows(), inner, inner);
        let block = unfolding.panel(q * inner..(q + 1) * inner, &mut buffer);
        if few {
            out.assign_product(u, block);
        } else {
            T::product(out.into(), Product::new(u, block));
        }
    }
}

fn by_panels<T: Real>(
    out: &mut [T],
    unfolding: &Unfolding<'_, T>,
    u: MatrixRef<'_, T>,
    first: usize,
    inner: usize,
) {
    let rows = u.rows();
    let start = first * inner;
    let mut buffer = Vec::new();
    let mut products = Vec::new();
    for range in unfolding.panel_ranges(start..start + out.len() / rows) {
        let panel = unfolding.panel(range.clone(), &mut buffer);
        products.resize(rows * range.len(), T::ZERO);
        MatrixMut::from_parts(&mut products, range.len(), rows, rows)
            .assign_product(panel.t(), u.t());
        for (column, fibre) in (range.start - start..).zip(products.chunks_exact(rows)) {
            let out = &mut out[column / inner * rows * inner + column % inner..];
            fibre
                .iter()
                .enumerate()
                .for_each(|(j, &value)| out[j * inner] = value);
        }
    }
}

/// Multiplies `x` by each `(mode, matrix)`, in the order that takes the fewest flops.
///
/// ```
/// use polyad_tensor_core::{Matrix, Random, Tensor, mode_products};
///
/// let mut random = Random::new(1);
/// let x: Tensor = random.normal_tensor(&[6, 5, 4])?;
/// let u: Matrix = random.orthonormal(6, 2)?;
/// let w: Matrix = random.orthonormal(4, 3)?;
/// let core = mode_products(x.view(), &[(0, u.t()), (2, w.t())])?;
/// assert_eq!(core.shape(), [2, 5, 3]);
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
///
/// # Errors
/// As [`mode_product`], and [`Error::RepeatedMode`].
pub fn mode_products<T: Real>(
    x: TensorRef<'_, T>,
    products: &[(usize, MatrixRef<'_, T>)],
) -> Result<Tensor<T>> {
    check_modes(&x, products.iter().map(|&(mode, u)| (mode, u.cols())))?;
    // Exchanging two neighbours shows that a falling 1/J − 1/I is the cheapest order.
    let gain = |u: MatrixRef<'_, T>| 1.0 / u.rows() as f64 - 1.0 / u.cols() as f64;
    let mut chain = products.to_vec();
    chain.sort_by(|a, b| gain(b.1).total_cmp(&gain(a.1)));
    let Some((&(mode, u), rest)) = chain.split_first() else {
        return x.to_tensor();
    };
    rest.iter()
        .try_fold(mode_product(x, u, mode)?, |y, &(mode, u)| {
            mode_product(y.view(), u, mode)
        })
}

/// Contracts mode `n` of `x` with `v`, which removes that mode: `y[..] = Σᵢ v[i] · x[.., i, ..]`.
///
/// # Errors
/// [`Error::ModeMismatch`] if `v` does not have `Iₙ` entries; [`Error::NoSuchMode`].
pub fn mode_vector_product<T: Real>(
    x: TensorRef<'_, T>,
    v: &[T],
    mode: usize,
) -> Result<Tensor<T>> {
    mode_vector_products(x, &[(mode, v)])
}

/// Contracts `x` with each `(mode, vector)`. Modes are numbered as in `x`.
///
/// # Errors
/// As [`mode_vector_product`], and [`Error::RepeatedMode`].
pub fn mode_vector_products<T: Real>(
    x: TensorRef<'_, T>,
    products: &[(usize, &[T])],
) -> Result<Tensor<T>, Error> {
    let rows: Vec<_> = products
        .iter()
        .map(|&(mode, v)| (mode, MatrixRef::from_row(v)))
        .collect();
    let kept = (0..x.order()).filter(|mode| products.iter().all(|product| product.0 != *mode));
    let shape: Vec<usize> = kept.map(|mode| x.shape()[mode]).collect();
    mode_products(x, &rows)?.reshape(&shape)
}
