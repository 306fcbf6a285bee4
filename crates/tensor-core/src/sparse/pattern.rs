//! Where the entries of a sparse tensor are, apart from their values.

use std::sync::OnceLock;

use crate::Result;
use crate::memory::filled;

/// The coordinates of the entries, in row-major order.
///
/// A coordinate is stored as a *place*: the number of the index among those in use along its mode.
/// So it fits 32 bits whatever the size of the mode, and no slice is empty.
#[derive(Debug)]
pub(super) struct Pattern {
    /// One place for each mode, entry after entry.
    pub(super) places: Vec<u32>,
    /// The number of places along each mode.
    pub(super) sizes: Vec<usize>,
    groupings: Vec<OnceLock<Grouping>>,
}

/// The entries in the order of their places along one mode, and then of their positions.
#[derive(Debug)]
pub(super) struct Grouping {
    /// Where the entries of each place start in that order, and where the last end.
    pub(super) starts: Vec<u32>,
    /// The positions in that order. Mode 0 needs none.
    pub(super) positions: Option<Vec<u32>>,
}

impl Grouping {
    /// The position of the entry that is number `rank` in this order.
    #[inline(always)]
    pub(super) fn position(&self, rank: usize) -> usize {
        match &self.positions {
            Some(positions) => positions[rank] as usize,
            None => rank,
        }
    }
}

impl Pattern {
    pub(super) fn new(places: Vec<u32>, sizes: Vec<usize>) -> Self {
        Self {
            places,
            groupings: sizes.iter().map(|_| OnceLock::new()).collect(),
            sizes,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.places.len() / self.sizes.len()
    }

    #[inline(always)]
    pub(super) fn places_of(&self, position: usize) -> &[u32] {
        let order = self.sizes.len();
        &self.places[position * order..][..order]
    }

    /// The grouping along `mode`, which is made when it is first asked for.
    pub(super) fn grouping(&self, mode: usize) -> Result<&Grouping> {
        if let Some(grouping) = self.groupings[mode].get() {
            return Ok(grouping);
        }
        let starts = self.starts(mode)?;
        let positions = (mode > 0).then(|| self.sorted(&[mode])).transpose()?;
        Ok(self.groupings[mode].get_or_init(|| Grouping { starts, positions }))
    }

    /// The positions, sorted by their places along `modes`, of which the first matters most. Ties
    /// keep their order.
    pub(super) fn sorted(&self, modes: &[usize]) -> Result<Vec<u32>> {
        let mut positions = filled(self.len(), 0)?;
        (0..).zip(&mut positions).for_each(|(i, slot)| *slot = i);
        for &mode in modes.iter().rev() {
            positions = self.sort_along(mode, &positions)?;
        }
        Ok(positions)
    }

    fn starts(&self, mode: usize) -> Result<Vec<u32>> {
        let mut starts = filled(self.sizes[mode] + 1, 0u32)?;
        for places in self.places.chunks_exact(self.sizes.len()) {
            starts[places[mode] as usize + 1] += 1;
        }
        for place in 1..starts.len() {
            starts[place] += starts[place - 1];
        }
        Ok(starts)
    }

    /// One pass of a counting sort.
    fn sort_along(&self, mode: usize, positions: &[u32]) -> Result<Vec<u32>> {
        let mut next = self.starts(mode)?;
        let mut sorted = filled(self.len(), 0)?;
        // Fetched in a loop of their own, many places are on their way from memory at once.
        for block in positions.chunks(1024) {
            let place = |&position: &u32| self.places_of(position as usize)[mode];
            for (&position, place) in block.iter().zip(Vec::from_iter(block.iter().map(place))) {
                let slot = &mut next[place as usize];
                sorted[*slot as usize] = position;
                *slot += 1;
            }
        }
        Ok(sorted)
    }
}
