//! Weighted sums of the tensor powers of rows, by matrix products on their distinct entries.

use polyad_tensor_core::{Matrix, MatrixRef, Result, Tensor, vector};

/// The number of distinct entries in a power of order 0, 1 or 2.
fn distinct(size: usize, order: usize) -> usize {
    [1, size, size * (size + 1) / 2][order]
}

/// Those entries, for each row.
fn monomials(rows: &Matrix, order: usize) -> Result<Matrix> {
    if order < 2 {
        return if order == 1 {
            rows.view().try_to_matrix()
        } else {
            Matrix::from_fn(rows.rows(), 1, |_, _| 1.0)
        };
    }
    let mut entries = Vec::new();
    polyad_tensor_core::memory::reserve(&mut entries, rows.rows() * distinct(rows.cols(), 2))?;
    for row in rows.iter_rows() {
        (0..row.len()).for_each(|i| entries.extend(row[..=i].iter().map(|entry| row[i] * entry)));
    }
    Matrix::from_vec(rows.rows(), distinct(rows.cols(), 2), entries)
}

/// The shape of the packed sums for `outputs` columns of weights, in which the power is split in
/// two halves.
pub(crate) fn packed_shape(size: usize, order: usize, outputs: usize) -> [usize; 2] {
    [
        outputs.saturating_mul(distinct(size, order / 2)),
        distinct(size, order.div_ceil(2)),
    ]
}

/// Adds `Σᵢ weights[i, c] · rowᵢ^⊗order` to block `c` of `packed`. Rows of weight 0 cost nothing.
pub(crate) fn add(
    packed: &mut Matrix,
    rows: &Matrix,
    weights: &Matrix,
    order: usize,
) -> Result<()> {
    let [height, width] = packed_shape(rows.cols(), order, 1);
    let mut all = None;
    for (output, block) in packed
        .as_mut_slice()
        .chunks_exact_mut(height * width)
        .enumerate()
    {
        let kept = Vec::from_iter((0..rows.rows()).filter(|&row| weights[[row, output]] != 0.0));
        let scales = Vec::from_iter(kept.iter().map(|&row| weights[[row, output]]));
        let is_unweighted = kept.len() == rows.rows() && scales.iter().all(|&scale| scale == 1.0);
        if order == 2 && height > 32 && is_unweighted {
            vector::add_scaled(block, 1.0, rows.view().gram()?.as_slice());
            continue;
        }
        let some = (kept.len() < rows.rows())
            .then(|| crate::samples::take(rows.view(), &kept))
            .transpose()?;
        let mut left = monomials(some.as_ref().unwrap_or(rows), order / 2)?;
        if order.is_multiple_of(2) && height > 32 && scales.iter().all(|&scale| scale > 0.0) {
            left.scale_rows(&Vec::from_iter(scales.iter().map(|scale| scale.sqrt())));
            vector::add_scaled(block, 1.0, left.view().gram()?.as_slice());
            continue;
        }
        left.scale_rows(&scales);
        let right = match (&some, &mut all) {
            (Some(some), _) => &monomials(some, order.div_ceil(2))?,
            (None, Some(all)) => &*all,
            (None, all) => &*all.insert(monomials(rows, order.div_ceil(2))?),
        };
        polyad_tensor_core::MatrixMut::new(height, width, block)?.add_product(
            1.0,
            left.t(),
            right.view(),
        );
    }
    Ok(())
}

/// The `outputs × size × ⋯ × size` tensor of packed sums. Each slice is exactly symmetric.
pub(crate) fn unpack(packed: &Matrix, size: usize, order: usize) -> Result<Tensor> {
    let height = distinct(size, order / 2);
    let place = |index: &[usize]| match *index {
        [low, high] => high * (high + 1) / 2 + low,
        [only] => only,
        _ => 0,
    };
    Tensor::from_fn(
        &[&[packed.rows() / height][..], &vec![size; order]].concat(),
        |index| {
            let sorted = &mut [0; 4][..order];
            sorted.copy_from_slice(&index[1..]);
            sorted.sort_unstable();
            packed[[
                index[0] * height + place(&sorted[..order / 2]),
                place(&sorted[order / 2..]),
            ]]
        },
    )
}

/// Adds `scale · (M[i,j]·v[k] + M[i,k]·v[j] + M[j,k]·v[i])` to a cube.
pub(crate) fn add_placements(cube: &mut [f64], scale: f64, m: &Matrix, v: &[f64]) {
    for (position, fibre) in cube.chunks_exact_mut(v.len()).enumerate() {
        let i = position / v.len();
        let j = position % v.len();
        vector::add_scaled(fibre, scale * m[[i, j]], v);
        vector::add_scaled(fibre, scale * v[j], m.row(i));
        vector::add_scaled(fibre, scale * v[i], m.row(j));
    }
}

/// `quartic` less the three pairings of `a` with `b`, and of `b` with `a`.
pub(crate) fn less_pairings(
    quartic: &Tensor,
    a: MatrixRef<'_>,
    b: MatrixRef<'_>,
) -> Result<Tensor> {
    let both = |one: [usize; 2], other: [usize; 2]| a[one] * b[other] + b[one] * a[other];
    Tensor::from_fn(quartic.shape(), |index| {
        let [i, j, k, l] = [0, 1, 2, 3].map(|mode| index[mode]);
        quartic[index] - both([i, j], [k, l]) - both([i, k], [j, l]) - both([i, l], [j, k])
    })
}
