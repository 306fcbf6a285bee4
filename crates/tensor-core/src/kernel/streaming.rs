//! Kernels that read each entry once: dot products, scaled sums, and products with one vector.

use pulp::{Simd, WithSimd};

use super::lanes::Lanes;
use super::{Output, Product};
use crate::MatrixRef;

/// Independent sums hide the latency of a fused multiply-add.
const CHAINS: usize = 4;

pub(super) struct Dot<'a, T> {
    pub a: &'a [T],
    pub b: &'a [T],
}

impl<T: Lanes> WithSimd for Dot<'_, T> {
    type Output = T;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> T {
        let step = CHAINS * T::lanes::<S>();
        let a = self.a.chunks_exact(step);
        let b = self.b.chunks_exact(step);
        let tail: T = a
            .remainder()
            .iter()
            .zip(b.remainder())
            .map(|(&a, &b)| a * b)
            .sum();
        let mut sums = [T::splat(simd, T::ZERO); CHAINS];
        for (a, b) in a.zip(b) {
            for (v, sum) in sums.iter_mut().enumerate() {
                *sum = T::mul_add(simd, T::load::<S>(a, v), T::load::<S>(b, v), *sum);
            }
        }
        let mut total = sums[0];
        for &sum in &sums[1..] {
            total = T::mul_add(simd, T::splat(simd, T::ONE), sum, total);
        }
        T::total(simd, total) + tail
    }
}

pub(super) struct Axpy<'a, T> {
    pub y: &'a mut [T],
    pub alpha: T,
    pub x: &'a [T],
}

impl<T: Lanes> WithSimd for Axpy<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        for (y, &x) in self.y.iter_mut().zip(self.x) {
            *y += self.alpha * x;
        }
    }
}

/// Computes the product if one operand is a vector and the other has a contiguous side.
pub(super) fn try_vector_product<T: Lanes>(
    out: &mut Output<'_, T>,
    product: Product<'_, T>,
) -> bool {
    let Product {
        a,
        b,
        alpha,
        accumulate,
        ..
    } = product;
    let (matrix, vector) = match (a.rows(), b.cols()) {
        (1, _) => (b.t(), a.t()),
        (_, 1) => (a, b),
        _ => return false,
    };
    let Some(sums) = matrix_times(matrix, &vector.column(0)) else {
        return false;
    };
    let write =
        |entry: &mut T, sum: T| *entry = alpha * sum + if accumulate { *entry } else { T::ZERO };
    if a.rows() == 1 {
        out.row(0)
            .iter_mut()
            .zip(sums)
            .for_each(|(entry, sum)| write(entry, sum));
    } else {
        sums.into_iter()
            .enumerate()
            .for_each(|(i, sum)| write(&mut out.row(i)[0], sum));
    }
    true
}

fn matrix_times<T: Lanes>(matrix: MatrixRef<'_, T>, vector: &[T]) -> Option<Vec<T>> {
    if matrix.has_contiguous_rows() && matrix.cols() > 1 {
        return Some(
            (0..matrix.rows())
                .map(|i| T::dot(matrix.contiguous_row(i), vector))
                .collect(),
        );
    }
    matrix.t().has_contiguous_rows().then(|| {
        let mut sums = vec![T::ZERO; matrix.rows()];
        for (j, &weight) in vector.iter().enumerate() {
            T::axpy(&mut sums, weight, matrix.t().contiguous_row(j));
        }
        sums
    })
}
