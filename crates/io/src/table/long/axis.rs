//! One column of a long table, as it becomes a mode.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use crate::Mode;
use crate::table::cell;
use crate::text::excerpt;

#[derive(Default)]
pub(super) struct Axis {
    pub column: usize,
    /// The column of the times of day, if they were joined to these dates.
    pub clock: Option<usize>,
    pub mode: Mode,
    /// The different cells as they first came, and for each row the place of its own: among those
    /// until the axis is arranged, and along the mode after that.
    pub cells: Vec<String>,
    pub indices: Vec<u32>,
    pub size: usize,
}

/// The places of the cells that one column has had, as they are spelt.
#[derive(Clone, Default)]
pub(super) struct Seen {
    pub places: FxHashMap<Box<str>, u32>,
    /// The last cell that repeated the one above it. Sorted rows have long runs of one label.
    run: String,
    run_place: Option<u32>,
}

impl Seen {
    /// The place of `cell` unless it is new, given that of the cell `above` it.
    #[inline]
    pub(super) fn place(&mut self, cell: &str, above: Option<&u32>) -> Option<u32> {
        if self.run.len() == cell.len() && self.run.bytes().eq(cell.bytes()) {
            return self.run_place;
        }
        let place = *self.places.get(cell)?;
        if above == Some(&place) {
            cell.clone_into(&mut self.run);
            self.run_place = Some(place);
        }
        Some(place)
    }
}

impl Axis {
    /// The line of a rare label that differs from a common one only in case, width or a full stop,
    /// and that doubt in words.
    pub(super) fn misspelling(&self, lines: &[u32]) -> Option<(usize, String)> {
        let mut counts = vec![0usize; self.size];
        self.indices
            .iter()
            .for_each(|&index| counts[index as usize] += 1);
        let mut commonest_first = Vec::from_iter(0..self.size);
        commonest_first.sort_by_key(|&index| Reverse(counts[index]));
        let mut folded = FxHashMap::default();
        for index in commonest_first {
            let cell = &self.cells[index];
            let key = String::from_iter(cell.trim_end_matches('.').nfkc()).to_lowercase();
            let usual = *folded.entry(key).or_insert(index);
            if self.cells[usual] != *cell
                && 2 * counts[index] < counts[usual]
                && cell::is_text(cell)
            {
                let earlier = self.indices.iter().take_while(|&&at| at as usize != index);
                let line = lines[earlier.count()] as usize;
                let usual = excerpt(&self.cells[usual]);
                let doubt = format!("{} may be a label of its own, or {usual}", excerpt(cell));
                return Some((line, doubt));
            }
        }
        None
    }
}
