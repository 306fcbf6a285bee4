//! Products with very long sums. In `f32`, adding term after term would lose digits in proportion
//! to the length, so such sums are taken in blocks and carried on in `f64`.

use super::lanes::Lanes;
use super::{Output, Product, dispatch};
use crate::memory::{or_unwind, zeros};
use crate::parallel::steps;
use crate::processor::instructions;
use crate::{MatrixMut, Precision};

/// The terms of one block: fewer for a vector, whose kernel adds each term to memory.
const TERMS: usize = 4096;
const VECTOR_TERMS: usize = 256;

pub(super) fn multiply<T: Lanes>(mut out: Output<'_, T>, product: Product<'_, T>) {
    let [m, k, n] = product.sizes();
    let terms = if m == 1 || n == 1 {
        VECTOR_TERMS
    } else {
        TERMS
    };
    if T::PRECISION == Precision::Double || k <= 2 * terms || m * n == 0 {
        return dispatch::multiply(instructions(), out, product);
    }
    let mut part = or_unwind(zeros::<T>(&[m, n]));
    let mut sums = or_unwind(zeros::<f64>(&[m, n]));
    for terms in steps(0..k, terms) {
        let block = Product {
            diagonal: product.diagonal,
            ..Product::new(product.a.columns(terms.clone()), product.b.row_range(terms))
        };
        dispatch::multiply(
            instructions(),
            MatrixMut::from_parts(&mut part, m, n, n).into(),
            block,
        );
        sums.iter_mut()
            .zip(&part)
            .for_each(|(sum, part)| *sum += part.to_f64());
    }
    for (i, sums) in sums.chunks_exact(n).enumerate() {
        for (entry, &sum) in out.row(i).iter_mut().zip(sums) {
            *entry = product.alpha * T::from_f64(sum)
                + if product.accumulate { *entry } else { T::ZERO };
        }
    }
}
