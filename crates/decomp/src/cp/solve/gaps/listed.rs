//! The gaps of a sparse tensor: everything but its stored entries.

use polyad_tensor_core::parallel::vectorize;
use polyad_tensor_core::{Entry, Groups, Matrix, MatrixRef, Real, SparseTensor};

use super::masked::PANEL;
use crate::Result;
use crate::source::Sparse;

/// Fewer products than this are summed by a plain loop.
const WORTH_A_KERNEL: usize = 1000;

pub(super) struct Listed {
    /// It shares the indices of the data; its values are the weights.
    pattern: SparseTensor<f32>,
}

impl Listed {
    pub(super) fn new<T: Real>(data: Sparse<'_, T>) -> Result<Self> {
        let x = data.x;
        let pattern = match data.weights {
            Some(weights) => weights.clone(),
            None => x.with_values(vec![1.0; x.entry_count()])?,
        };
        (0..x.order()).try_for_each(|mode| pattern.groups(mode).map(drop))?;
        Ok(Self { pattern })
    }

    fn groups(&self, mode: usize) -> Groups<'_, f32> {
        let groups = self.pattern.groups(mode);
        groups.expect("every mode was grouped at the start")
    }

    pub(super) fn observed(&self, mode: usize, index: usize) -> usize {
        self.groups(mode).get(index).len()
    }

    pub(super) fn work(&self, mode: usize) -> usize {
        self.pattern.entry_count() / self.pattern.shape()[mode]
    }

    pub(super) fn sum(&self, mode: usize, index: usize, others: &[&Matrix]) -> Vec<f64> {
        let (last, slower) = others.split_last().expect("there is another mode");
        let last_mode = others.len() - usize::from(mode == others.len());
        let mut sum = vec![0.0; last.cols()];
        let mut product = vec![0.0; last.cols()];
        vectorize(
            #[inline(always)]
            || {
                for entry in self.groups(mode).get(index) {
                    write_product(&mut product, entry.value.into(), &entry, mode, slower);
                    let terms = product.iter().zip(last.row(entry.index(last_mode)));
                    for (sum, (product, loading)) in sum.iter_mut().zip(terms) {
                        *sum += product * loading;
                    }
                }
            },
        );
        sum
    }

    pub(super) fn gamma(&self, mode: usize, index: usize, others: &[&Matrix]) -> Result<Matrix> {
        let rank = others[0].cols();
        let mut entries = self.groups(mode).get(index);
        let mut gamma = Matrix::zeros(rank, rank)?;
        if entries.len() * rank * rank < WORTH_A_KERNEL {
            let mut z = vec![0.0; rank];
            for entry in entries {
                write_product(&mut z, f64::from(entry.value).sqrt(), &entry, mode, others);
                for (sums, left) in gamma.iter_rows_mut().zip(&z) {
                    sums.iter_mut()
                        .zip(&z)
                        .for_each(|(sum, right)| *sum += left * right);
                }
            }
            return Ok(gamma);
        }
        let mut panel = vec![0.0; rank * entries.len().min(PANEL)];
        while entries.len() > 0 {
            let count = entries.len().min(PANEL);
            for (row, entry) in panel.chunks_exact_mut(rank).zip(&mut entries) {
                write_product(row, f64::from(entry.value).sqrt(), &entry, mode, others);
            }
            let z = MatrixRef::new(count, rank, &panel[..count * rank])?;
            gamma.view_mut().add_product(1.0, z.t(), z);
        }
        Ok(gamma)
    }
}

/// Writes `scale` times the entrywise product of the rows that `entry` has in `factors`, which are
/// those of the first modes other than `skipped`.
#[inline(always)]
fn write_product(
    product: &mut [f64],
    scale: f64,
    entry: &Entry<'_, f32>,
    skipped: usize,
    factors: &[&Matrix],
) {
    product.fill(scale);
    for (place, factor) in factors.iter().enumerate() {
        let row = factor.row(entry.index(place + usize::from(place >= skipped)));
        let pairs = product.iter_mut().zip(row);
        pairs.for_each(|(product, loading)| *product *= loading);
    }
}
