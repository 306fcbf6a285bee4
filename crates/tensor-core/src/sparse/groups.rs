//! The entries of a sparse tensor, slice by slice.

use std::ops::Range;

use rayon::prelude::*;

use super::pattern::Grouping;
use super::rows::Aligned;
use super::{Entry, SparseTensor};
use crate::parallel::{grain, piece_len, steps};
use crate::supervision::checkpoint;
use crate::{Matrix, Real, Result, vector};

/// The entries of a [`SparseTensor`], grouped by their index along one mode.
#[derive(Debug, Clone, Copy)]
pub struct Groups<'a, T = f64> {
    tensor: &'a SparseTensor<T>,
    mode: usize,
    pub(super) grouping: &'a Grouping,
}

impl<T: Real> SparseTensor<T> {
    /// The entries, grouped by their index along `mode`. The first call for a mode sorts them, in
    /// linear time, and later calls are free.
    ///
    /// # Errors
    /// [`NoSuchMode`](crate::Error::NoSuchMode) or [`TooLarge`](crate::Error::TooLarge).
    pub fn groups(&self, mode: usize) -> Result<Groups<'_, T>> {
        self.check_mode(mode)?;
        Ok(Groups {
            tensor: self,
            mode,
            grouping: self.pattern.grouping(mode)?,
        })
    }
}

impl<'a, T: Real> Groups<'a, T> {
    /// The entries that have `index` along the mode, by position. There may be none.
    pub fn get(&self, index: usize) -> impl ExactSizeIterator<Item = Entry<'a, T>> + use<'a, T> {
        let used = self.tensor.used(self.mode);
        let place = if used.get(index) == Some(&index) {
            Ok(index)
        } else {
            used.binary_search(&index)
        };
        let Self {
            tensor, grouping, ..
        } = *self;
        let ranks = place.map_or(0..0, |place| self.ranks(place));
        ranks.map(move |rank| tensor.entry(grouping.position(rank)))
    }

    /// The numbers, in the grouped order, of the entries at `place`.
    pub(super) fn ranks(&self, place: usize) -> Range<usize> {
        let starts = &self.grouping.starts;
        starts[place] as usize..starts[place + 1] as usize
    }

    /// A row of `width` for each place, which is a sum over the entries there.
    ///
    /// `add(ranks, first, rows)` adds the entries of `ranks` in the grouped order, at `work` flops
    /// each, to `rows`, which start with that of place `first`. Threads share the entries evenly,
    /// so a long slice is cut, and its parts are added in order afterwards.
    pub(super) fn sum_rows(
        &self,
        width: usize,
        work: usize,
        add: impl Fn(Range<usize>, usize, &mut [T]) + Sync,
    ) -> Result<Aligned<T>> {
        let starts = &self.grouping.starts;
        let count = self.tensor.entry_count();
        let mut sums = Aligned::zeros(starts.len() - 1, width)?;
        let place_from = |rank: usize| starts.partition_point(|&start| (start as usize) < rank);

        // A piece owns the rows that start in it, and keeps aside its part of an earlier one.
        let pieces: Vec<_> = steps(0..count, piece_len(count, grain(work))).collect();
        let mut parts = Matrix::zeros(pieces.len(), width)?;
        let mut rest = sums.as_mut_slice();
        let mut tasks = Vec::new();
        for (piece, part) in pieces.iter().zip(parts.iter_rows_mut()) {
            let first = place_from(piece.start);
            let (rows, later) = rest.split_at_mut((place_from(piece.end) - first) * width);
            rest = later;
            tasks.push((piece, first, part, rows));
        }
        tasks
            .into_par_iter()
            .for_each(|(piece, first, part, rows)| {
                checkpoint();
                let middle = piece.end.min(starts[first] as usize);
                if piece.start < middle {
                    add(piece.start..middle, first - 1, part);
                }
                if middle < piece.end {
                    add(middle..piece.end, first, rows);
                }
            });
        for (piece, part) in pieces.iter().zip(parts.iter_rows()).skip(1) {
            let row = &mut sums.as_mut_slice()[(place_from(piece.start) - 1) * width..][..width];
            vector::add_scaled(row, T::ONE, part);
        }
        Ok(sums)
    }
}
