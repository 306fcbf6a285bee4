//! Products of small matrices with one vector, with instructions chosen at run time.

use std::ops::{AddAssign, Mul};

use polyad_tensor_core::parallel::vectorize;

/// `out = weights · rows`, where `rows` holds one row of `out.len()` entries for each weight.
pub(super) fn combine(out: &mut [f64], weights: &[f64], rows: &[f64]) {
    vectorize(
        #[inline(always)]
        || combine_inline::<f64, 16, 4>(out, weights, rows),
    );
}

/// [`combine`] for a caller that has dispatched. Sums stay in registers, `WIDE` or `NARROW` at a
/// time.
#[inline(always)]
pub(super) fn combine_inline<T, const WIDE: usize, const NARROW: usize>(
    out: &mut [T],
    weights: &[T],
    rows: &[T],
) where
    T: Copy + Default + AddAssign + Mul<Output = T>,
{
    let done = band::<T, WIDE>(out, 0, weights, rows);
    let done = band::<T, NARROW>(out, done, weights, rows);
    band::<T, 1>(out, done, weights, rows);
}

/// Fills as many runs of `N` columns from `start` on as fit, and returns where they end.
#[inline(always)]
fn band<T, const N: usize>(out: &mut [T], mut start: usize, weights: &[T], rows: &[T]) -> usize
where
    T: Copy + Default + AddAssign + Mul<Output = T>,
{
    while start + N <= out.len() {
        let mut sums = [T::default(); N];
        for (&weight, row) in weights.iter().zip(rows.chunks_exact(out.len())) {
            for (sum, &entry) in sums.iter_mut().zip(&row[start..start + N]) {
                *sum += weight * entry;
            }
        }
        out[start..start + N].copy_from_slice(&sums);
        start += N;
    }
    start
}

/// The dot product of two slices whose length is a multiple of 8, for a caller that has dispatched.
#[inline(always)]
pub(super) fn dot_inline(a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [0.0; 8];
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let halves: [f32; 4] = std::array::from_fn(|lane| sums[lane] + sums[lane + 4]);
    (halves[0] + halves[2]) + (halves[1] + halves[3])
}
