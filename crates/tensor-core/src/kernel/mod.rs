//! The sequential SIMD kernels, compiled here once for each scalar type.

mod ahead;
mod blocked;
mod lanes;
mod long;
mod output;
mod pack;
mod streaming;
mod tile;

pub(crate) use output::Output;

use crate::MatrixRef;

/// `out ← alpha · a · b`, or `out ← out + alpha · a · b`.
#[derive(Clone, Copy)]
#[allow(unreachable_pub, reason = "the sealed trait names it")]
pub struct Product<'a, T> {
    pub(crate) a: MatrixRef<'a, T>,
    pub(crate) b: MatrixRef<'a, T>,
    pub(crate) alpha: T,
    pub(crate) accumulate: bool,
    /// If `Some(d)`, only the entries `(i, j)` with `j <= i + d` are needed; the rest may hold anything.
    pub(crate) diagonal: Option<usize>,
}

impl<'a, T: crate::Real> Product<'a, T> {
    pub(crate) fn new(a: MatrixRef<'a, T>, b: MatrixRef<'a, T>) -> Self {
        Self {
            a,
            b,
            alpha: T::ONE,
            accumulate: false,
            diagonal: None,
        }
    }

    pub(crate) fn added(self, alpha: T) -> Self {
        Self {
            alpha,
            accumulate: true,
            ..self
        }
    }
}

/// Seals [`crate::Real`], and keeps the kernels from being compiled again in every crate that is
/// generic over it.
#[allow(
    unreachable_pub,
    reason = "a sealed trait is public in a private module"
)]
pub trait Kernels: bytemuck::Pod {
    #[doc(hidden)]
    fn product(out: Output<'_, Self>, product: Product<'_, Self>);
    #[doc(hidden)]
    fn dot(a: &[Self], b: &[Self]) -> Self;
    #[doc(hidden)]
    fn axpy(y: &mut [Self], alpha: Self, x: &[Self]);
}

macro_rules! kernels {
    ($t:ty) => {
        impl Kernels for $t {
            #[inline(never)]
            fn product(out: Output<'_, Self>, product: Product<'_, Self>) {
                long::multiply(out, product);
            }
            #[inline(never)]
            fn dot(a: &[Self], b: &[Self]) -> Self {
                pulp::Arch::new().dispatch(streaming::Dot(a, b))
            }
            #[inline(never)]
            fn axpy(y: &mut [Self], alpha: Self, x: &[Self]) {
                pulp::Arch::new().dispatch(streaming::Axpy(y, alpha, x));
            }
        }
    };
}

kernels!(f32);
kernels!(f64);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Matrix, Random};

    /// The public tests reach only the best instruction set of the machine.
    #[test]
    fn the_portable_fallback_agrees_with_a_naive_loop() {
        let mut random = Random::new(0);
        for (m, k, n) in [(1, 9, 5), (5, 9, 1), (13, 400, 7), (30, 5, 131)] {
            let a: Matrix = random.normal_matrix(k, m).unwrap();
            let b: Matrix = random.normal_matrix(k, n).unwrap();
            let mut c = Matrix::zeros(m, n).unwrap();
            blocked::multiply(
                pulp::Arch::Scalar,
                c.view_mut().into(),
                Product::new(a.t(), b.view()),
            );
            for (i, j) in (0..m).flat_map(|i| (0..n).map(move |j| (i, j))) {
                let expected: f64 = (0..k).map(|p| a[[p, i]] * b[[p, j]]).sum();
                assert!((c[[i, j]] - expected).abs() < 1e-12);
            }
        }
    }
}
