//! The gaps of a dense tensor. Where fewer entries of a slice are missing than observed, the missing
//! ones are listed, and taken off the sum over the whole slice. Both ways are exact.

use polyad_tensor_core::parallel::vectorize;
use polyad_tensor_core::{Matrix, MatrixRef};

use crate::Result;
use crate::cp::solve::tree::khatri_rao_rows;

/// The vectors `z` that are gathered for one Gram product.
pub(super) const PANEL: usize = 256;

pub(super) struct Masked {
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

impl Masked {
    pub(super) fn new(shape: &[usize], observed: &[bool]) -> Self {
        let of_mode = |mode: usize| {
            let size = shape[mode];
            let inner = shape[mode + 1..].iter().product();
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

    pub(super) fn observed(&self, mode: usize, index: usize) -> usize {
        self.slices[mode][index].observed
    }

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

    pub(super) fn work(&self, mode: usize) -> usize {
        self.slices[mode]
            .iter()
            .map(|slice| slice.columns.len())
            .sum::<usize>()
            / self.slices[mode].len()
    }

    pub(super) fn gamma(
        &self,
        mode: usize,
        index: usize,
        dense: &Matrix,
        others: &[&Matrix],
    ) -> Result<Matrix> {
        let slice = &self.slices[mode][index];
        let rank = dense.rows();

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
