//! How well a model describes slices.

use polyad_tensor_core::parallel::steps;
use polyad_tensor_core::{MatrixRef, Real, vector};
use rayon::prelude::*;

use super::slices::unit;
use crate::{Error, Parafac2, Result};

/// The entries that are compared at once, which stay in the cache meanwhile.
const BLOCK: usize = 1 << 15;

/// Diagnostics of a [`Parafac2`] against its slices. For the leverage of the slices, pass the
/// model's scores to [`leverage`](crate::leverage).
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Parafac2Evidence {
    /// Each component's own sum of squares divided by that of the slices, both on the observed
    /// entries. It is `None` if the slices are all zeros.
    pub explained_variance: Option<Vec<f64>>,
    /// Each slice's sum of squared residuals over its observed entries.
    pub residuals: Vec<f64>,
}

/// Sums of squares over the observed entries of one slice.
struct Squares {
    readings: f64,
    residual: f64,
    components: Vec<f64>,
}

impl Parafac2 {
    /// The relative error of the model's slices on the entries of `slices` that are not NaN.
    ///
    /// For new slices, [`project`](Self::project) them first.
    ///
    /// # Errors
    /// Slices of another number or shape than the model's.
    pub fn error<T: Real>(&self, slices: &[MatrixRef<'_, T>]) -> Result<f64> {
        let each = self.squares(slices, unit(slices))?;
        let total: f64 = each.iter().map(|own| own.readings).sum();
        let residual: f64 = each.iter().map(|own| own.residual).sum();
        Ok(if total > 0.0 {
            (residual / total).sqrt()
        } else {
            0.0
        })
    }

    /// The share of `slices` that each component explains, and each slice's sum of squared
    /// residuals.
    ///
    /// # Errors
    /// As [`error`](Self::error).
    pub fn evidence<T: Real>(&self, slices: &[MatrixRef<'_, T>]) -> Result<Parafac2Evidence> {
        let unit = unit(slices);
        let each = self.squares(slices, unit)?;
        let total: f64 = each.iter().map(|own| own.readings).sum();
        let share = |r: usize| each.iter().map(|own| own.components[r]).sum::<f64>() / total;
        Ok(Parafac2Evidence {
            explained_variance: (total > 0.0).then(|| (0..self.rank()).map(share).collect()),
            residuals: each.iter().map(|own| own.residual * unit * unit).collect(),
        })
    }

    /// The squares of each of the `slices`, whose entries are counted in this `unit`.
    fn squares<T: Real>(&self, slices: &[MatrixRef<'_, T>], unit: f64) -> Result<Vec<Squares>> {
        let width = self.loadings.rows();
        let expected = self.profiles.iter().map(|b| [b.rows(), width]);
        if !expected.eq(slices.iter().map(|slice| slice.shape())) {
            return Err(Error::Unsupported(
                "the slices differ from the model's in number or shape; project them first",
            ));
        }
        let loadings = self.loadings.t().to_matrix();
        let of_slice = |(k, slice): (usize, &MatrixRef<'_, T>)| {
            let weighted = self.weighted(k, unit);
            let sizes = weighted.column_norms().into_iter();
            let mut squares = Squares {
                readings: 0.0,
                residual: 0.0,
                components: sizes.map(|size| size * size).collect(),
            };
            for rows in steps(0..slice.rows(), BLOCK.div_ceil(width)) {
                let block = slice.row_range(rows.clone()).try_to_matrix()?;
                let mut block = block.into_cast::<f64>();
                vector::scale(block.as_mut_slice(), unit.recip());
                let mut gaps = Vec::new();
                let mut readings = vector::norm(block.as_slice());
                if readings.is_nan() {
                    let entries = block.as_mut_slice();
                    gaps.extend((0..entries.len()).filter(|&place| entries[place].is_nan()));
                    gaps.iter().for_each(|&gap| entries[gap] = 0.0);
                    readings = vector::norm(entries);
                }
                let profiles = weighted.view().row_range(rows.clone());
                block
                    .view_mut()
                    .add_product(-1.0, profiles, loadings.view());
                for gap in gaps {
                    block.as_mut_slice()[gap] = 0.0;
                    let row = weighted.row(rows.start + gap / width);
                    let terms = row.iter().zip(self.loadings.row(gap % width));
                    for (sum, (b, c)) in squares.components.iter_mut().zip(terms) {
                        *sum = (*sum - (b * c).powi(2)).max(0.0);
                    }
                }
                squares.readings += readings * readings;
                squares.residual += vector::norm(block.as_slice()).powi(2);
            }
            Ok(squares)
        };
        slices.par_iter().enumerate().map(of_slice).collect()
    }
}
