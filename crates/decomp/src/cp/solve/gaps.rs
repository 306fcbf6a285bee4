//! The normal equations of a tensor with gaps.
//!
//! Row `i` of a factor has its own `Γᵢ = Σ zzᵀ` over the observed entries of slice `i`, where `z`
//! is the entrywise product of the other factors' rows. Where fewer entries are missing than
//! observed, the missing ones are taken off the dense `Γ` instead. Both are exact.

use polyad_tensor_core::{Matrix, MatrixRef};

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
