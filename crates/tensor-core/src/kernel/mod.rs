//! The sequential SIMD kernels, compiled here once for each scalar type.

mod ahead;
mod blocked;
mod dispatch;
mod dots;
mod lanes;
mod long;
mod output;
mod pack;
pub(crate) mod sparse;
mod streaming;
mod tile;
mod transposed;

pub(crate) use ahead::LINE;
pub(crate) use output::Output;

use crate::MatrixRef;
use crate::processor::instructions;

/// An operand that meets at most this many rows or columns does not repay packing.
const FEW: usize = 64;

/// `out ← alpha · a · b`, or `out ← out + alpha · a · b`.
#[derive(Clone, Copy)]
#[allow(unreachable_pub, reason = "the sealed trait names it")]
pub struct Product<'a, T> {
    pub(crate) a: MatrixRef<'a, T>,
    pub(crate) b: MatrixRef<'a, T>,
    pub(crate) alpha: T,
    pub(crate) accumulate: bool,
    /// If `Some(d)`, only the entries `(i, j)` with `j <= i + d` are needed; the rest may hold
    /// anything.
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

    /// The rows, the terms and the columns.
    #[inline(always)]
    pub(crate) fn sizes(&self) -> [usize; 3] {
        [self.a.rows(), self.a.cols(), self.b.cols()]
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
    #[doc(hidden)]
    fn sparse_mttkrp(pass: sparse::Pass<'_, Self>, body: sparse::Mttkrp<'_, Self>);
    #[doc(hidden)]
    fn sparse_values(pass: sparse::Pass<'_, Self>, body: sparse::Evaluate<'_, Self>);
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
                instructions().dispatch(streaming::Dot { a, b })
            }
            #[inline(never)]
            fn axpy(y: &mut [Self], alpha: Self, x: &[Self]) {
                instructions().dispatch(streaming::Axpy { y, alpha, x });
            }
            #[inline(never)]
            fn sparse_mttkrp(pass: sparse::Pass<'_, Self>, body: sparse::Mttkrp<'_, Self>) {
                instructions().dispatch(sparse::Job(pass, body));
            }
            #[inline(never)]
            fn sparse_values(pass: sparse::Pass<'_, Self>, body: sparse::Evaluate<'_, Self>) {
                instructions().dispatch(sparse::Job(pass, body));
            }
        }
    };
}

kernels!(f32);
kernels!(f64);

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulp::Arch;

    use super::lanes::Lanes;
    use super::*;
    use crate::{Matrix, Random};

    /// The public tests reach only the best instruction set of the machine.
    fn instruction_sets() -> Vec<Arch> {
        let mut all = vec![Arch::Scalar, Arch::new()];
        #[cfg(target_arch = "x86_64")]
        all.extend(pulp::x86::V3::try_new().map(Arch::V3));
        all
    }

    /// Each operand is the first columns of a matrix with `margin` more, which hold NaN.
    fn check<T: Lanes>(
        [m, k, n]: [usize; 3],
        flipped: [bool; 2],
        margin: usize,
        diagonal: Option<usize>,
    ) {
        let mut random = Random::new(0);
        let stored = [([m, k], flipped[0]), ([k, n], flipped[1])].map(|([rows, cols], flipped)| {
            let (rows, cols) = if flipped { (cols, rows) } else { (rows, cols) };
            let entry = |_, j| {
                T::from_f64(if j < cols {
                    random.uniform() - 0.5
                } else {
                    f64::NAN
                })
            };
            Matrix::from_fn(rows, cols + margin, entry).unwrap()
        });
        let [a, b] = [0, 1].map(|i| {
            let view = stored[i].view().columns(0..stored[i].cols() - margin);
            if flipped[i] { view.t() } else { view }
        });
        let naive = |i, j| {
            (0..k)
                .map(|p| a[[i, p]].to_f64() * b[[p, j]].to_f64())
                .sum::<f64>()
        };
        let expected = Matrix::from_fn(m, n, |i, j| 1.0 - 2.0 * naive(i, j)).unwrap();
        for arch in instruction_sets() {
            let mut c = Matrix::from_fn(m, n, |_, _| T::ONE).unwrap();
            let product = Product {
                diagonal,
                ..Product::new(a, b).added(T::from_f64(-2.0))
            };
            dispatch::multiply(arch, c.view_mut().into(), product);
            for (i, j) in (0..m).flat_map(|i| (0..n).map(move |j| (i, j))) {
                let is_needed = diagonal.is_none_or(|d| j <= i + d);
                assert!(
                    !is_needed
                        || (c[[i, j]].to_f64() - expected[[i, j]]).abs() < 500.0 * T::EPSILON
                );
            }
        }
    }

    fn size() -> impl Strategy<Value = usize> {
        prop_oneof![3 => 1..14usize, 2 => 14..80usize, 1 => 80..330usize]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 400,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]


        #[test]
        fn every_instruction_set_agrees_with_a_naive_loop(
            shape in [size(), size(), size()],
            flipped: [bool; 2],
            margin in prop_oneof![Just(0usize), 1..70usize],
            diagonal in prop::option::weighted(0.3, 0..20usize),
        ) {
            check::<f64>(shape, flipped, margin, diagonal);
            check::<f32>(shape, flipped, margin, diagonal);
        }
    }

    #[test]
    fn long_rows_and_strides_that_compete_in_cache() {
        check::<f64>([9, 5001, 6], [false, true], 0, None);
        check::<f32>([70, 4500, 70], [false, true], 1, Some(0));
        check::<f64>([20, 70, 4096], [true, false], 0, None);
    }

    #[test]
    fn several_slabs_and_several_transposed_pieces() {
        check::<f64>([1111, 250, 530], [true, false], 1, None);
        check::<f64>([1100, 260, 1100], [false, true], 0, Some(0));
        check::<f64>([7, 40, 1601], [false, true], 2, None);
        check::<f32>([1601, 40, 7], [true, false], 2, None);
    }
}
