//! The normal equations of a tensor with gaps.
//!
//! Row `i` of a factor has its own `Γᵢ = Σ zzᵀ` over the observed entries of slice `i`, where `z`
//! is the entrywise product of the other factors' rows. Where fewer entries are missing than
//! observed, the missing ones are taken off the dense `Γ` instead. Both are exact.

use polyad_tensor_core::parallel::vectorize;
use polyad_tensor_core::{Matrix, MatrixRef, vector};

use super::tree::khatri_rao_rows;
use crate::Result;

/// The vectors `z` that are gathered for one Gram product.
const PANEL: usize = 256;

pub(super) struct Gaps {
    /// For each mode and index.
    slices: Vec<Vec<Slice>>,
}

#[derive(Clone, Default)]
struct Slice {
    observed: usize,
    lists_missing: bool,
    /// Columns of the unfolding, rising.
    columns: Vec<usize>,
}

impl Gaps {
    pub(super) fn new(shape: &[usize], observed: &[bool]) -> Self {
        let of_mode = |mode: usize| {
            let (size, inner) = (shape[mode], shape[mode + 1..].iter().product());
            let slice = |i: usize| {
                let entries = || observed.chunks_exact(inner).skip(i).step_by(size).flatten();
                let count = entries().filter(|&&observed| observed).count();
                let lists_missing = 2 * count > observed.len() / size;
                let columns = entries()
                    .enumerate()
                    .filter(|&(_, &observed)| observed != lists_missing)
                    .map(|(column, _)| column);
                Slice {
                    observed: count,
                    lists_missing,
                    columns: columns.collect(),
                }
            };
            (0..size).map(slice).collect()
        };
        Self {
            slices: (0..shape.len()).map(of_mode).collect(),
        }
    }

    /// The number of observed entries in slice `index` of `mode`.
    pub(super) fn observed(&self, mode: usize, index: usize) -> usize {
        self.slices[mode][index].observed
    }

    /// The number of observed entries.
    pub(super) fn readings(&self) -> usize {
        self.slices[0].iter().map(|slice| slice.observed).sum()
    }

    /// The sum over the observed entries of slice `index` of `mode` of the entrywise product of
    /// their rows in `others`, given that sum over all entries.
    pub(super) fn sum(
        &self,
        mode: usize,
        index: usize,
        dense: &[f64],
        others: &[&Matrix],
    ) -> Vec<f64> {
        let slice = &self.slices[mode][index];
        let (last, slower) = others.split_last().expect("there is another mode");
        let mut sum = vec![0.0; dense.len()];
        let mut part = sum.clone();
        let mut columns = &slice.columns[..];
        vectorize(
            #[inline(always)]
            || {
                // Entries that differ only in the last mode share the rows of the slower ones.
                while let Some(first) = columns.first() {
                    let mut rest = first / last.rows();
                    let start = rest * last.rows();
                    part.fill(0.0);
                    while let [column, later @ ..] = columns
                        && column - start < last.rows()
                    {
                        let row = last.row(column - start);
                        part.iter_mut()
                            .zip(row)
                            .for_each(|(part, entry)| *part += entry);
                        columns = later;
                    }
                    for factor in slower.iter().rev() {
                        let row = factor.row(rest % factor.rows());
                        part.iter_mut()
                            .zip(row)
                            .for_each(|(part, entry)| *part *= entry);
                        rest /= factor.rows();
                    }
                    sum.iter_mut()
                        .zip(&part)
                        .for_each(|(sum, part)| *sum += part);
                }
            },
        );
        if slice.lists_missing {
            sum.iter_mut()
                .zip(dense)
                .for_each(|(sum, dense)| *sum = dense - *sum);
        }
        sum
    }

    /// About how many vectors `z` a slice of `mode` needs.
    pub(super) fn work(&self, mode: usize) -> usize {
        self.slices[mode]
            .iter()
            .map(|slice| slice.columns.len())
            .sum::<usize>()
            / self.slices[mode].len()
    }

    /// `Γᵢ` for slice `index` of `mode`, given the `dense` one and the factors of the `other`
    /// modes.
    pub(super) fn gamma(
        &self,
        mode: usize,
        index: usize,
        dense: &Matrix,
        others: &[&Matrix],
    ) -> Result<Matrix> {
        let (slice, rank) = (&self.slices[mode][index], dense.rows());

        let (mut gamma, sign) = if slice.lists_missing {
            (dense.clone(), -1.0)
        } else {
            (Matrix::zeros(rank, rank)?, 1.0)
        };
        let mut panel = Vec::with_capacity(rank * slice.columns.len().min(PANEL));
        for columns in slice.columns.chunks(PANEL) {
            khatri_rao_rows(others, columns.iter().copied(), &mut panel);
            let z = MatrixRef::new(columns.len(), rank, &panel)?;
            gamma.view_mut().add_product(sign, z.t(), z);
        }
        // A component that lives on the missing entries leaves only the rounding of the difference.
        if slice.lists_missing {
            (0..rank).for_each(|r| {
                gamma[[r, r]] = gamma[[r, r]].max(0.0) + 8.0 * f64::EPSILON * dense[[r, r]]
            });
        }
        Ok(gamma)
    }
}

/// The sum of the rows of the Khatri-Rao product of `factors`.
pub(super) fn sum_over_all(factors: &[&Matrix]) -> Vec<f64> {
    let mut product = vec![1.0; factors[0].cols()];
    for factor in factors {
        let mut sum = vec![0.0; factor.cols()];
        for row in factor.iter_rows() {
            vector::add_scaled(&mut sum, 1.0, row);
        }
        product
            .iter_mut()
            .zip(sum)
            .for_each(|(product, sum)| *product *= sum);
    }
    product
}
