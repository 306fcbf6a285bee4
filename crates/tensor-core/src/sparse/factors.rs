//! Products of a sparse tensor with the factors of a CP model.

use std::borrow::Cow;

use super::SparseTensor;
use crate::parallel::{for_rows, grain};
use crate::{Error, Matrix, MatrixRef, Real, Result, memory};

impl<T: Real> SparseTensor<T> {
    /// The unfolding along `mode` times the Khatri–Rao product of the other factors:
    /// `y[i, r] = Σ x[e] · Πₖ factors[k][iₖ(e), r]`, over the entries `e` that have index `i` along
    /// `mode`, and the modes `k ≠ mode`.
    ///
    /// `factors[k]` is `Iₖ × R`; of `factors[mode]`, only the number of columns is read. Takes
    /// `order · R` flops an entry.
    ///
    /// # Errors
    /// [`Error::NoSuchMode`], [`Error::FactorCount`], [`Error::ModeMismatch`],
    /// [`Error::ShapeMismatch`] if the factors differ in their columns, or [`Error::TooLarge`].
    pub fn mttkrp(&self, factors: &[MatrixRef<'_, T>], mode: usize) -> Result<Matrix<T>> {
        let rows = self.factor_rows(factors, Some(mode))?;
        let rank = common_rank(factors)?;
        let groups = self.groups(mode)?;
        let sums = groups.sum_rows(rank, self.order() * rank, |ranks, first, sums| {
            for position in ranks.map(|rank| groups.grouping.position(rank)) {
                let places = self.pattern.places_of(position);
                for r in 0..rank {
                    let others = (0..self.order()).filter(|&k| k != mode);
                    sums[(places[mode] as usize - first) * rank + r] += others
                        .fold(self.values[position], |product, k| {
                            product * rows[k][places[k] as usize * rank + r]
                        });
                }
            }
        })?;
        self.spread(sums, mode)
    }

    /// The values of a CP model at the stored entries, by position:
    /// `Σᵣ weights[r] · Πₖ factors[k][iₖ(e), r]`.
    ///
    /// # Errors
    /// As [`mttkrp`](Self::mttkrp), and [`Error::LengthMismatch`] for the weights.
    pub fn cp_values(&self, weights: &[T], factors: &[MatrixRef<'_, T>]) -> Result<Vec<T>> {
        let rows = self.factor_rows(factors, None)?;
        let rank = common_rank(factors)?;
        super::check_length(&[rank], weights.len())?;
        let mut values = memory::zeros(&[self.entry_count()])?;
        for_rows(&mut values, 1, grain(self.order() * rank), |run, values| {
            for (position, value) in run.zip(values) {
                let places = self.pattern.places_of(position);
                let term = |r: usize| {
                    (0..self.order()).fold(weights[r], |product, k| {
                        product * rows[k][places[k] as usize * rank + r]
                    })
                };
                *value = (0..rank).map(term).sum();
            }
        });
        Ok(values)
    }

    /// Checks that there is a factor for each mode, and gives the rows of each that are in use, by
    /// place and contiguous. The factor of mode `skip` is not looked at.
    pub(super) fn factor_rows<'a>(
        &self,
        factors: &[MatrixRef<'a, T>],
        skip: Option<usize>,
    ) -> Result<Vec<Cow<'a, [T]>>> {
        skip.map_or(Ok(()), |mode| self.check_mode(mode))?;
        if factors.len() != self.order() {
            return Err(Error::FactorCount {
                order: self.order(),
                found: factors.len(),
            });
        }
        let rows = |(mode, factor): (usize, &MatrixRef<'a, T>)| {
            let size = self.shape[mode];
            let [found, cols] = factor.shape();
            let used = &self.used[mode];
            if skip == Some(mode) {
                Ok(Cow::Borrowed(&[][..]))
            } else if found != size {
                Err(Error::ModeMismatch { mode, size, found })
            } else if used.len() == size && factor.strides() == [cols, 1] {
                Ok(Cow::Borrowed(&factor.data()[..size * cols]))
            } else {
                let rows = Matrix::from_fn(used.len(), cols, |i, r| factor[[used[i], r]])?;
                Ok(Cow::Owned(rows.into_vec()))
            }
        };
        factors.iter().enumerate().map(rows).collect()
    }
}

/// The number of columns that all of `factors` have.
fn common_rank<T: Real>(factors: &[MatrixRef<'_, T>]) -> Result<usize> {
    let first = factors[0];
    match factors.iter().find(|other| other.cols() != first.cols()) {
        None => Ok(first.cols()),
        Some(other) => Err(Error::ShapeMismatch {
            operation: "a Khatri-Rao product",
            left: first.shape().to_vec(),
            right: other.shape().to_vec(),
        }),
    }
}
