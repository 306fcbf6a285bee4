//! Rows of unequal lengths in one buffer.

use std::ops::Range;

use crate::{Result, memory};

/// Rows of unequal lengths in one buffer: the layout of a [`SparseMatrix`](crate::SparseMatrix),
/// for entries of any type.
#[derive(Debug, Clone, PartialEq)]
pub struct CompressedRows<E> {
    /// Where each row starts among the entries, and where the last ends.
    starts: Vec<usize>,
    entries: Vec<E>,
}

impl<E> Default for CompressedRows<E> {
    fn default() -> Self {
        Self {
            starts: vec![0],
            entries: Vec::new(),
        }
    }
}

impl<E: Copy + Default> CompressedRows<E> {
    /// From `(row, entry)` in any order, which each row keeps.
    ///
    /// # Errors
    /// [`TooLarge`](crate::Error::TooLarge).
    ///
    /// # Panics
    /// If a row is not below `rows`.
    pub fn from_entries(
        rows: usize,
        entries: impl Iterator<Item = (usize, E)> + Clone,
    ) -> Result<Self> {
        // While the entries are placed, `starts[row + 1]` is where the next of `row` goes.
        let mut starts = memory::filled(rows.saturating_add(2), 0)?;
        entries.clone().for_each(|(row, _)| starts[row + 2] += 1);
        for row in 1..starts.len() {
            starts[row] += starts[row - 1];
        }
        let mut placed = memory::filled(starts.pop().unwrap_or(0), E::default())?;
        entries.for_each(|(row, entry)| {
            placed[starts[row + 1]] = entry;
            starts[row + 1] += 1;
        });
        Ok(Self {
            starts,
            entries: placed,
        })
    }
}

impl<E> CompressedRows<E> {
    /// Makes room for a further row of `len` entries.
    ///
    /// # Errors
    /// [`TooLarge`](crate::Error::TooLarge).
    pub fn reserve(&mut self, len: usize) -> Result<()> {
        memory::grow(&mut self.entries, len)?;
        memory::grow(&mut self.starts, 1)
    }

    /// Appends a row.
    pub fn push(&mut self, row: impl IntoIterator<Item = E>) {
        self.entries.extend(row);
        self.starts.push(self.entries.len());
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The entries of all rows in turn.
    pub fn entries(&self) -> &[E] {
        &self.entries
    }

    /// Where row `i` lies among the [entries](Self::entries). Panics if there is no such row.
    #[inline]
    pub fn range(&self, i: usize) -> Range<usize> {
        self.starts[i]..self.starts[i + 1]
    }

    /// The entries of row `i`. Panics if there is no such row.
    #[inline]
    pub fn row(&self, i: usize) -> &[E] {
        &self.entries[self.range(i)]
    }
}
