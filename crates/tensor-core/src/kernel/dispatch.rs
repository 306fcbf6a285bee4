//! Which kernel computes a matrix product, by the shape and the layout of its operands.

use pulp::Arch;

use super::blocked::by_blocks;
use super::dots::try_dots;
use super::lanes::Lanes;
use super::streaming::try_vector_product;
use super::transposed::try_transposed;
use super::{Output, Product};

pub(super) fn multiply<T: Lanes>(arch: Arch, mut out: Output<'_, T>, product: Product<'_, T>) {
    let [m, k, n] = product.sizes();
    if k == 0 && !product.accumulate && n > 0 {
        (0..m).for_each(|i| out.row(i).fill(T::ZERO));
    }
    if m * n == 0
        || k == 0
        || try_vector_product(&mut out, product)
        || try_dots(arch, &mut out, product)
        || try_transposed(arch, &mut out, product)
    {
        return;
    }
    by_blocks(arch, &mut out, product);
}
