//! Where the entries of two row-major arrays lie, as some of their indices run.

use std::ops::Range;

/// The fastest indices are tabulated, up to this many offsets; or one index alone, up to its
/// square.
const TABLE: usize = 256;

#[derive(Debug, Clone)]
pub(super) struct Offsets {
    table: Vec<[usize; 2]>,
    /// The size and the two strides of each slower index, fastest first.
    outer: Vec<(usize, [usize; 2])>,
    len: usize,
}

impl Offsets {
    /// As `running` goes through its values in row-major order, in arrays whose modes carry
    /// `layouts`. An array stands still on an index that it lacks, and moves along the diagonal
    /// of one that it has twice.
    pub(super) fn new(sizes: &[usize], running: &[usize], layouts: [&[usize]; 2]) -> Self {
        let stride = |layout: &[usize], index: usize| {
            layout.iter().fold(0, |stride, &other| {
                stride * sizes[other] + usize::from(other == index)
            })
        };
        let mut offsets = Self {
            table: vec![[0, 0]],
            outer: Vec::new(),
            len: 1,
        };
        for &index in running.iter().rev() {
            let size = sizes[index];
            let strides = layouts.map(|layout| stride(layout, index));
            let filled = offsets.len;
            let room = if offsets.len == 1 {
                TABLE * TABLE
            } else {
                TABLE
            };
            offsets.len *= size;
            if offsets.len > room {
                offsets.outer.push((size, strides));
                continue;
            }
            for position in filled..offsets.len {
                let [a, b] = offsets.table[position - filled];
                offsets.table.push([a + strides[0], b + strides[1]]);
            }
        }
        offsets
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// All the offsets, if they are few enough to be tabulated.
    pub(super) fn table(&self) -> Option<&[[usize; 2]]> {
        self.outer.is_empty().then_some(&self.table)
    }

    /// Calls `visit` with the offsets at `positions`, in order.
    pub(super) fn for_each(&self, positions: Range<usize>, mut visit: impl FnMut([usize; 2])) {
        let mut position = positions.start;
        while position < positions.end {
            let mut rest = position / self.table.len();
            let first = position % self.table.len();
            let mut base = [0, 0];
            for &(size, [a, b]) in &self.outer {
                base = [base[0] + rest % size * a, base[1] + rest % size * b];
                rest /= size;
            }
            let run = &self.table[first..self.table.len().min(first + positions.end - position)];
            run.iter()
                .for_each(|[a, b]| visit([base[0] + a, base[1] + b]));
            position += run.len();
        }
    }

    /// Replaces `list` by the offsets at `positions` in one of the two arrays.
    pub(super) fn list(&self, positions: Range<usize>, array: usize, list: &mut Vec<usize>) {
        list.clear();
        self.for_each(positions, |offsets| list.push(offsets[array]));
    }
}
