//! Products of a sparse tensor with the factors of a CP model.

use std::ops::Range;

use super::rows::{Aligned, Rows};
use super::{SparseTensor, check_length};
use crate::kernel::sparse::{Allot, Evaluate, Mttkrp, Pass, padded};
use crate::parallel::{for_rows, grain, reduce};
use crate::{Error, Matrix, MatrixRef, Real, Result, memory};

/// The bytes an entry, or in all, that further copies of a sum may take, so that threads can add to
/// their own.
const SPARE_PER_ENTRY: usize = 6;
const SPARE: usize = 4 << 20;

/// Counts, split among the components of a CP model. See [`SparseTensor::allot`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Allotment {
    /// For each mode, the `Iₙ × R` counts that fall to each index and component.
    pub counts: Vec<Matrix>,
    /// `Σₑ x[e] · ln m[e]`, for the model's values `m`.
    pub log_sum: f64,
}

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
        let rows = self.factor_rows(factors, Some(mode), padded::<T>)?;
        let rows = Vec::from_iter(rows.iter().map(Rows::as_slice));
        let rank = common_rank(factors)?;
        let width = padded::<T>(rank);
        let places = self.used[mode].len();
        let work = self.order() * width;
        let copies = self.affordable_copies(places * width);

        // Reading the entries in their order is fastest. But unless that groups them, each thread
        // needs its own copy of the sums, which a long mode cannot afford.
        let sums = if mode > 0 && copies >= rayon::current_num_threads() {
            let add = |range| {
                let mut own = Aligned::zeros(places, width)?;
                let sums = own.as_mut_slice();
                T::sparse_mttkrp(
                    self.pass(range, &rows, width),
                    Mttkrp {
                        mode,
                        first: 0,
                        sums,
                    },
                );
                Ok(own)
            };
            let merge = |a: Result<Aligned<T>>, b: Result<_>| Ok(a?.plus(&b?));
            reduce(self.entry_count(), self.piece(copies, work), add, merge)?
        } else {
            let groups = self.groups(mode)?;
            groups.sum_rows(width, work, |range, first, sums| {
                let pass = Pass {
                    positions: groups.grouping.positions.as_deref(),
                    ..self.pass(range, &rows, width)
                };
                T::sparse_mttkrp(pass, Mttkrp { mode, first, sums });
            })?
        };
        self.spread(sums, rank, mode)
    }

    /// The values of a CP model at the stored entries, by position:
    /// `Σᵣ weights[r] · Πₖ factors[k][iₖ(e), r]`.
    ///
    /// # Errors
    /// As [`mttkrp`](Self::mttkrp), and [`Error::LengthMismatch`] for the weights.
    pub fn cp_values(&self, weights: &[T], factors: &[MatrixRef<'_, T>]) -> Result<Vec<T>> {
        let rows = self.factor_rows(factors, None, padded::<T>)?;
        let rows = Vec::from_iter(rows.iter().map(Rows::as_slice));
        let weights = &padded_weights(weights, factors)?;
        let width = weights.len();
        let mut values = memory::zeros(&[self.entry_count()])?;
        for_rows(
            &mut values,
            1,
            grain(self.order() * width),
            |range, values| {
                T::sparse_values(self.pass(range, &rows, width), Evaluate { weights, values });
            },
        );
        Ok(values)
    }

    fn pass<'a>(
        &'a self,
        range: Range<usize>,
        factors: &'a [&'a [T]],
        width: usize,
    ) -> Pass<'a, T> {
        Pass {
            places: &self.pattern.places,
            values: &self.values,
            range,
            positions: None,
            factors,
            width,
        }
    }

    /// How many copies of a sum of `len` numbers there is memory to spare for, at least 1.
    fn affordable_copies(&self, len: usize) -> usize {
        1 + SPARE.max(SPARE_PER_ENTRY * self.entry_count()) / (len * size_of::<T>()).max(1)
    }

    /// The entries, of `work` flops each, to a piece that has its own sums. Clearing and adding
    /// those costs too, so threads get several pieces only where the sums are very small.
    fn piece(&self, copies: usize, work: usize) -> usize {
        let pieces = rayon::current_num_threads().max(copies / 16);
        (self.entry_count() / pieces).max(grain(work))
    }
}

impl SparseTensor {
    /// Splits each count among the components of a CP model without negative numbers, in proportion
    /// to their terms `weights[r] · Πₖ factors[k][iₖ(e), r]`, and sums the parts along every mode.
    /// This is the expectation step of a Poisson model, in one pass over the entries.
    ///
    /// Each thread holds sums of the size of the factors. A count at which the model is 0 goes to
    /// no component, and makes the sum of logarithms `−∞`.
    ///
    /// # Errors
    /// As [`cp_values`](Self::cp_values).
    pub fn allot(&self, weights: &[f64], factors: &[MatrixRef<'_>]) -> Result<Allotment> {
        let rows = self.factor_rows(factors, None, padded::<f64>)?;
        let rows = Vec::from_iter(rows.iter().map(Rows::as_slice));
        let rank = weights.len();
        let weights = &padded_weights(weights, factors)?;
        let width = weights.len();
        let add = |range| {
            let zeros = |used: &Vec<usize>| Aligned::zeros(used.len(), width);
            let mut own: Vec<_> = self.used.iter().map(zeros).collect::<Result<_>>()?;
            let sums = own.iter_mut().map(Aligned::as_mut_slice).collect();
            let log_sum = Allot { weights, sums }.run(self.pass(range, &rows, width));
            Ok((own, log_sum))
        };
        let merge = |a: Result<(Vec<Aligned<f64>>, f64)>, b: Result<(Vec<_>, f64)>| {
            let (a, first) = a?;
            let (b, second) = b?;
            let sums = a.into_iter().zip(&b).map(|(a, b)| a.plus(b));
            Ok((sums.collect(), first + second))
        };
        // A piece is worth its sums only if it has more entries than they have rows.
        let places: usize = self.pattern.sizes.iter().sum();
        let piece = self.piece(
            self.affordable_copies(places * width),
            4 * self.order() * width,
        );
        let (sums, log_sum) = reduce(self.entry_count(), piece.max(places), add, merge)?;
        let counts = sums
            .into_iter()
            .enumerate()
            .map(|(mode, sums)| self.spread(sums, rank, mode));
        Ok(Allotment {
            counts: counts.collect::<Result<_>>()?,
            log_sum,
        })
    }
}

/// Checks that there is a weight for each column, and pads the weights as the rows are.
fn padded_weights<T: Real>(weights: &[T], factors: &[MatrixRef<'_, T>]) -> Result<Vec<T>> {
    check_length(&[common_rank(factors)?], weights.len())?;
    let mut weights = weights.to_vec();
    weights.resize(padded::<T>(weights.len()), T::ZERO);
    Ok(weights)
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
