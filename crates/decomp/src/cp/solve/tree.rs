//! The products `Mₙ = X₍ₙ₎ · (Khatri-Rao product of the other factors)`, on a dimension tree.
//!
//! The modes are cut in two, so that `X` is a matrix. One product with each half's Khatri-Rao
//! product serves all modes of the other half: two passes a sweep, whatever the order.

use std::ops::{ControlFlow, Range};

use polyad_tensor_core::parallel::{for_rows, grain, reduce};
use polyad_tensor_core::{self as tensor_core, Matrix, Real, khatri_rao, vector};

use crate::Result;
use crate::cp::balanced_split;
use crate::data::Data;

/// Gets a mode, its `Mₙ` and the factors. It may change that mode's factor, or end the pass.
pub(super) type Visit<'a> = dyn FnMut(usize, Matrix, &mut [Matrix]) -> Result<ControlFlow<()>> + 'a;

/// Visits each of the `wanted` modes in turn, with `Mₙ` for the factors as they then are.
pub(super) fn pass<T: Real>(
    data: Data<'_, T>,
    wanted: &[usize],
    factors: &mut [Matrix],
    visit: &mut Visit<'_>,
) -> Result<ControlFlow<()>> {
    let (shape, unit) = (data.x.shape(), data.norm.recip());
    let mut tree = Tree {
        shape,
        wanted,
        unit,
        visit,
    };
    tree.halves(
        0..shape.len(),
        factors,
        &|split, other: &Matrix<T>, is_left| {
            let x = data.x.as_matrix(split)?;
            // Either way the tensor is read along its rows.
            Ok(if is_left {
                x.matmul(other.view())?
            } else {
                other.t().matmul(x)?.t().to_matrix()
            })
        },
    )
}

/// Gets where the modes are cut, the Khatri-Rao product of one half, and whether the left half is
/// the one that stays.
type Contract<'a, T> = dyn Fn(usize, &Matrix<T>, bool) -> Result<Matrix<T>> + 'a;

struct Tree<'a, 'b> {
    shape: &'a [usize],
    wanted: &'a [usize],
    unit: f64,
    visit: &'a mut Visit<'b>,
}

impl Tree<'_, '_> {
    /// Visits `modes`, given how to contract away one half of them with its Khatri-Rao product.
    fn halves<T: Real>(
        &mut self,
        modes: Range<usize>,
        factors: &mut [Matrix],
        contract: &Contract<'_, T>,
    ) -> Result<ControlFlow<()>> {
        let split = modes.start + balanced_split(&self.shape[modes.clone()]);
        let (left, right) = (modes.start..split, split..modes.end);
        for (kept, other, is_left) in [(left.clone(), right.clone(), true), (right, left, false)] {
            if !self.wanted.iter().any(|mode| kept.contains(mode)) {
                continue;
            }
            let others: Vec<Matrix<T>> = factors[other].iter().map(Matrix::cast).collect();
            let partial = contract(
                split,
                &khatri_rao(&others.iter().map(Matrix::view).collect::<Vec<_>>())?,
                is_left,
            )?;
            if self.node(partial, kept, factors)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// `partial` has a row for each index of `modes` and a column for each component.
    fn node<T: Real>(
        &mut self,
        partial: Matrix<T>,
        modes: Range<usize>,
        factors: &mut [Matrix],
    ) -> Result<ControlFlow<()>> {
        if modes.len() == 1 {
            let mut product = partial.into_cast();
            vector::scale(product.as_mut_slice(), self.unit);
            return (self.visit)(modes.start, product, factors);
        }
        self.halves(modes, factors, &|_, other, is_left| {
            if is_left {
                Ok(contract_fast(&partial, other)?)
            } else {
                contract_slow(&partial, other)
            }
        })
    }
}

/// `out[i, r] = Σⱼ partial[(i, j), r] · other[j, r]`.
pub(crate) fn contract_fast<T: Real>(
    partial: &Matrix<T>,
    other: &Matrix<T>,
) -> tensor_core::Result<Matrix<T>> {
    let (rank, block) = (other.cols(), other.as_slice().len());
    let mut out = Matrix::zeros(partial.rows() / other.rows(), rank)?;
    for_rows(out.as_mut_slice(), rank, grain(2 * block), |range, out| {
        for (out, block) in out
            .chunks_exact_mut(rank)
            .zip(partial.as_slice()[range.start * block..].chunks_exact(block))
        {
            block
                .chunks_exact(rank)
                .zip(other.iter_rows())
                .for_each(|(row, weights)| add_product(out, row, weights));
        }
    });
    Ok(out)
}

/// `out[j, r] = Σᵢ partial[(i, j), r] · other[i, r]`.
fn contract_slow<T: Real>(partial: &Matrix<T>, other: &Matrix<T>) -> Result<Matrix<T>> {
    let (rank, block) = (other.cols(), partial.as_slice().len() / other.rows());
    let part = |range: Range<usize>| {
        let mut out = vec![T::ZERO; block];
        for i in range {
            let rows = partial.as_slice()[i * block..][..block].chunks_exact(rank);
            out.chunks_exact_mut(rank)
                .zip(rows)
                .for_each(|(out, row)| add_product(out, row, other.row(i)));
        }
        out
    };
    let sum = reduce(
        other.rows(),
        grain(2 * block).max(8),
        part,
        |mut sum, more| {
            vector::add_scaled(&mut sum, T::ONE, &more);
            sum
        },
    );
    Ok(Matrix::from_vec(block / rank, rank, sum)?)
}

#[inline]
fn add_product<T: Real>(out: &mut [T], a: &[T], b: &[T]) {
    out.iter_mut()
        .zip(a.iter().zip(b))
        .for_each(|(out, (&a, &b))| *out += a * b);
}
