//! The Hankel matrix of all prefixes, kept sparse, with each row scaled to conditional frequencies.

use polyad_tensor_core::{CompressedRows, Matrix, memory};
use rustc_hash::FxHashMap;

use crate::Result;

/// How many continuations of two or three tokens get a column.
const LONG_COLUMNS: usize = 200;

/// Entry `(u, v)` is the share of the strings that start with `u` which go on with `v`.
///
/// The first columns are the single tokens. A row is named by any position of the text that
/// follows its prefix, so a uniform position draws a prefix in proportion to its count.
pub(super) struct Hankel {
    columns: usize,
    /// The row of the prefix before each position.
    row_of: Vec<usize>,
    /// The `(column, share)` pairs of each row.
    entries: CompressedRows<(usize, f64)>,
}

impl Hankel {
    /// `text` is the strings, each followed by `end`, the largest token.
    pub(super) fn new(text: &[u32], end: u32) -> Result<Self> {
        let singles = end as usize + 1;
        let long = common_continuations(text, end);
        let column_of: FxHashMap<_, _> = long.iter().copied().zip(singles..).collect();
        let row_of = number_prefixes(text, end);

        let mut cells = Vec::new();
        for (position, &row) in row_of.iter().enumerate() {
            memory::grow(
                &mut cells,
                1 + continuations(&text[position..], end).count(),
            )?;
            cells.push((row, text[position] as usize));
            let columns = continuations(&text[position..], end).filter_map(|v| column_of.get(v));
            cells.extend(columns.map(|&column| (row, column)));
        }
        cells.sort_unstable();

        let mut entries = CompressedRows::default();
        for row in cells.chunk_by(|a, b| a.0 == b.0) {
            let count = row.partition_point(|&(_, column)| column < singles) as f64;
            let runs = row.chunk_by(|a, b| a == b);
            entries.reserve(row.len())?;
            entries.push(runs.map(|run| (run[0].1, run.len() as f64 / count)));
        }
        Ok(Self {
            columns: singles + long.len(),
            row_of,
            entries,
        })
    }

    pub(super) fn columns(&self) -> usize {
        self.columns
    }

    /// The dense rows of the prefixes before `positions`.
    pub(super) fn rows(&self, positions: &[usize]) -> Result<Matrix> {
        let mut rows = Matrix::zeros(positions.len(), self.columns)?;
        for (dense, &position) in rows.iter_rows_mut().zip(positions) {
            for &(column, value) in self.entries.row(self.row_of[position]) {
                dense[column] = value;
            }
        }
        Ok(rows)
    }
}

/// Numbers the prefix before each position, from 0 and without gaps.
fn number_prefixes(text: &[u32], end: u32) -> Vec<usize> {
    let mut children = FxHashMap::default();
    let mut prefix = 0;
    let number = |&token: &u32| {
        let before = prefix;
        let unused = children.len() + 1;
        prefix = if token == end {
            0
        } else {
            *children.entry((before, token)).or_insert(unused)
        };
        before
    };
    text.iter().map(number).collect()
}

/// The first two and the first three tokens of `rest`, if they lie in one string.
fn continuations(rest: &[u32], end: u32) -> impl Iterator<Item = &[u32]> {
    (2..=3)
        .take_while(move |&length| rest[length - 2] != end)
        .map(move |length| &rest[..length])
}

fn common_continuations(text: &[u32], end: u32) -> Vec<&[u32]> {
    let mut counts = FxHashMap::<_, usize>::default();
    for position in 0..text.len() {
        for continuation in continuations(&text[position..], end) {
            *counts.entry(continuation).or_default() += 1;
        }
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable_by_key(|&(continuation, count)| (std::cmp::Reverse(count), continuation));
    counts
        .iter()
        .take(LONG_COLUMNS)
        .map(|&(continuation, _)| continuation)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_conditional_frequencies() {
        // The strings 01, 0, 01 and the empty one. The long columns are 01, 01$, 1$ and 0$.
        let hankel = Hankel::new(&[0, 1, 2, 0, 2, 0, 1, 2, 2], 2).unwrap();
        let rows = hankel.rows(&[0, 8, 4, 7]).unwrap();
        assert_eq!(rows.row(0), [0.75, 0.0, 0.25, 0.5, 0.5, 0.0, 0.25]);
        assert_eq!(rows.row(1), rows.row(0));
        assert_eq!(
            rows.row(2),
            [0.0, 2.0, 1.0, 0.0, 0.0, 2.0, 0.0].map(|n| n / 3.0)
        );
        assert_eq!(rows.row(3), [0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0]);
    }
}
