//! The products `Mₙ = X₍ₙ₎ · (Khatri-Rao product of the other factors)`, on a dimension tree.
//!
//! The modes are cut in two, so that `X` is a matrix. One product with each half's Khatri-Rao
//! product serves all modes of the other half: two passes a sweep, whatever the order.

use std::ops::{ControlFlow, Range};

use polyad_tensor_core::parallel::{for_rows, grain, reduce, steps, vectorize};
use polyad_tensor_core::{self as tensor_core, Matrix, MatrixRef, Real, khatri_rao, vector};

use crate::Result;
use crate::cp::balanced_split;
use crate::data::Data;

/// The rows of a Khatri-Rao product that are formed at once.
const PANEL: usize = 384;

/// Gets a mode, its `Mₙ` and the factors. It may change that mode's factor, or end the pass.
pub(super) type Visit<'a> = dyn FnMut(usize, Matrix, &mut [Matrix]) -> Result<ControlFlow<()>> + 'a;

/// Visits each of the `wanted` modes in turn, with `Mₙ` for the factors as they then are.
pub(super) fn pass<T: Real>(
    data: Data<'_, T>,
    wanted: &[usize],
    factors: &mut [Matrix],
    visit: &mut Visit<'_>,
) -> Result<ControlFlow<()>> {
    let shape = data.x.shape();
    let unit = data.norm.recip();
    let mut tree = Tree {
        shape,
        wanted,
        unit,
        visit,
    };
    tree.halves(
        0..shape.len(),
        factors,
        &|split, others: &[Matrix<T>], is_left| {
            let x = data.x.as_matrix(split)?;
            contract_tensor(if is_left { x } else { x.t() }, others, !is_left)
        },
    )
}

/// `x` times the Khatri-Rao product of `others`, which is formed a panel at a time if it is the
/// longer side.
fn contract_tensor<T: Real>(
    x: MatrixRef<'_, T>,
    others: &[Matrix<T>],
    transposed: bool,
) -> Result<Matrix<T>> {
    if x.rows() >= x.cols() {
        return Ok(x.matmul(product(others)?.view())?);
    }
    let rank: usize = others[0].cols();
    let others: Vec<&Matrix<T>> = others.iter().collect();
    let part = |range: Range<usize>| {
        let mut sum = if transposed {
            Matrix::zeros(rank, x.rows())?
        } else {
            Matrix::zeros(x.rows(), rank)?
        };
        let mut panel = Vec::new();
        for rows in steps(range, PANEL) {
            khatri_rao_rows(&others, rows.clone(), &mut panel);
            let x = x.columns(rows.clone());
            let panel = MatrixRef::new(rows.len(), rank, &panel)?;
            // Either way the tensor is read along its rows.
            let (a, b) = if transposed {
                (panel.t(), x.t())
            } else {
                (x, panel)
            };
            sum.view_mut().add_product(T::ONE, a, b);
        }
        Ok(sum)
    };
    let sum = reduce(
        x.cols(),
        grain(x.rows() * rank / 4).max(16 * rank),
        part,
        |sum: Result<Matrix<T>>, more| {
            let mut sum = sum?;
            sum.add_scaled(T::ONE, &more?);
            Ok(sum)
        },
    )?;
    Ok(if transposed { sum.t().to_matrix() } else { sum })
}

pub(super) fn product<T: Real>(factors: &[Matrix<T>]) -> Result<Matrix<T>> {
    Ok(khatri_rao(
        &factors.iter().map(Matrix::view).collect::<Vec<_>>(),
    )?)
}

/// Replaces `out` by the rising `rows` of the Khatri-Rao product of `factors`.
pub(super) fn khatri_rao_rows<T: Real>(
    factors: &[&Matrix<T>],
    rows: impl Iterator<Item = usize>,
    out: &mut Vec<T>,
) {
    let (last, slower) = factors.split_last().expect("a product has a factor");
    // The product of the slower factors' rows serves a whole run.
    let mut prefix = vec![T::ZERO; last.cols()];
    let mut run = 0..0;
    out.clear();
    for row in rows {
        if !run.contains(&row) {
            let mut rest = row / last.rows();
            run = rest * last.rows()..(rest + 1) * last.rows();
            prefix.fill(T::ONE);
            for factor in slower.iter().rev() {
                prefix
                    .iter_mut()
                    .zip(factor.row(rest % factor.rows()))
                    .for_each(|(product, &entry)| *product *= entry);
                rest /= factor.rows();
            }
        }
        out.extend(
            prefix
                .iter()
                .zip(last.row(row - run.start))
                .map(|(&product, &entry)| product * entry),
        );
    }
}

/// Gets where the modes are cut, the factors of one half, and whether the left half is the one that
/// stays.
type Contract<'a, T> = dyn Fn(usize, &[Matrix<T>], bool) -> Result<Matrix<T>> + 'a;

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
        let left = modes.start..split;
        let right = split..modes.end;
        for (kept, other, is_left) in [(left.clone(), right.clone(), true), (right, left, false)] {
            if !self.wanted.iter().any(|mode| kept.contains(mode)) {
                continue;
            }
            let others: Vec<Matrix<T>> = factors[other].iter().map(Matrix::cast).collect();
            let partial = contract(split, &others, is_left)?;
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
        self.halves(modes, factors, &|_, others, is_left| {
            let other = product(others)?;
            if is_left {
                Ok(contract_fast(&partial, &other)?)
            } else {
                contract_slow(&partial, &other)
            }
        })
    }
}

/// `out[i, r] = Σⱼ partial[(i, j), r] · other[j, r]`.
pub(crate) fn contract_fast<T: Real>(
    partial: &Matrix<T>,
    other: &Matrix<T>,
) -> tensor_core::Result<Matrix<T>> {
    let rank = other.cols();
    let block = other.as_slice().len();
    let mut out = Matrix::zeros(partial.rows() / other.rows(), rank)?;
    for_rows(out.as_mut_slice(), rank, grain(2 * block), |range, out| {
        for (out, block) in out
            .chunks_exact_mut(rank)
            .zip(partial.as_slice()[range.start * block..].chunks_exact(block))
        {
            vectorize(
                #[inline(always)]
                || {
                    for (row, weights) in block.chunks_exact(rank).zip(other.iter_rows()) {
                        add_product(out, row, weights);
                    }
                },
            );
        }
    });
    Ok(out)
}

/// `out[j, r] = Σᵢ partial[(i, j), r] · other[i, r]`.
pub(super) fn contract_slow<T: Real>(partial: &Matrix<T>, other: &Matrix<T>) -> Result<Matrix<T>> {
    let rank = other.cols();
    let block = partial.as_slice().len() / other.rows();
    let part = |range: Range<usize>| {
        let mut out = vec![T::ZERO; block];
        for i in range {
            let rows = partial.as_slice()[i * block..][..block].chunks_exact(rank);
            let weights = other.row(i);
            vectorize(
                #[inline(always)]
                || {
                    for (out, row) in out.chunks_exact_mut(rank).zip(rows) {
                        add_product(out, row, weights);
                    }
                },
            );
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

#[inline(always)]
fn add_product<T: Real>(out: &mut [T], a: &[T], b: &[T]) {
    for (out, (&a, &b)) in out.iter_mut().zip(a.iter().zip(b)) {
        *out += a * b;
    }
}
