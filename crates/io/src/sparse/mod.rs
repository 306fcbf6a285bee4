//! Arrays that files list entry by entry.

mod positions;
pub(crate) mod scipy;

use std::ops::Range;

use polyad_tensor_core::{Real, ShapeDisplay, Tensor, memory};

use crate::binary::{count_entries, narrow, overflow};
use crate::limits::check_unlisted;
use crate::{Error, ErrorKind, Result};
pub use positions::Positions;

/// The entries that a sparse file lists: their indices and their values.
///
/// They are in row-major order, and no two have the same indices.
///
/// ```
/// use polyad_io::{ArrayFile, ReadOptions};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("visits.tns");
/// std::fs::write(&path, "900000 1 3 2.5\n1 700000 1 4\n")?;
/// let file = ArrayFile::open(&path, &ReadOptions::default())?;
/// let visits = file.sparse().unwrap();
/// assert_eq!(visits.shape(), [900_000, 700_000, 3]);
/// assert_eq!(visits.iter().next(), Some((&[0, 699_999, 0][..], 4.0)));
/// # Ok::<(), polyad_io::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Sparse {
    shape: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f64>,
    pub(crate) repeats: Option<Repeats>,
    pub(crate) from_zero: bool,
    pub(crate) is_open: bool,
}

/// The listed entries that were added to an earlier one.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Repeats {
    pub count: usize,
    /// Whether every listed value is a whole number from 0.
    pub are_counts: bool,
    /// Whether `first` and `again` are lines of a text, and not places in the list.
    pub has_lines: bool,
    /// The first entry that repeats another, and that other.
    again: usize,
    first: usize,
}

impl Repeats {
    pub(crate) fn error(&self) -> Error {
        let remedy = "only counts add up, so keep one of the two";
        if self.has_lines {
            let cause = format!("line {} has the same indices; {remedy}", self.first);
            return Error::bad_line(self.again, cause);
        }
        let found = format!(
            "entries {} and {}, counted from 0, which have the same indices",
            self.first, self.again
        );
        Error::unsupported(found, remedy)
    }
}

impl Sparse {
    /// Sorts the entries, and adds up those with the same indices.
    pub(crate) fn new(shape: Vec<usize>, indices: Vec<u32>, values: Vec<f64>) -> Result<Self> {
        count_entries(&shape)?;
        let order = shape.len();
        if order == 0 || indices.len() != values.len() * order {
            return Err(damaged("its indices and its values differ in number"));
        }
        let is_inside = |index: &[u32]| index.iter().zip(&shape).all(|(&i, &n)| (i as usize) < n);
        if let Some(index) = indices.chunks(order).find(|index| !is_inside(index)) {
            let shape = ShapeDisplay(&shape);
            return Err(damaged(format!(
                "the entry at {index:?}, counted from 0, is outside the shape {shape}"
            )));
        }
        let mut sparse = Self {
            shape,
            indices,
            values,
            repeats: None,
            from_zero: false,
            is_open: false,
        };
        if !sparse.indices.chunks(order).is_sorted_by(|a, b| a < b) {
            sparse.sort()?;
        }
        Ok(sparse)
    }

    fn sort(&mut self) -> Result<()> {
        let mut places = Vec::from_iter(0..self.values.len());
        places.sort_unstable_by_key(|&place| (self.index(place), place));
        let mut indices = Vec::new();
        let mut values = Vec::new();
        memory::reserve(&mut indices, self.indices.len())?;
        memory::reserve(&mut values, self.values.len())?;
        let mut earliest: Option<[usize; 2]> = None;
        for run in places.chunk_by(|&a, &b| self.index(a) == self.index(b)) {
            if let [first, again, ..] = *run
                && earliest.is_none_or(|[_, other]| again < other)
            {
                earliest = Some([first, again]);
            }
            indices.extend(self.index(run[0]));
            values.push(run.iter().map(|&place| self.values[place]).sum());
        }
        let is_count = |value: &f64| *value >= 0.0 && value.fract() == 0.0;
        self.repeats = earliest.map(|[first, again]| Repeats {
            count: self.values.len() - values.len(),
            are_counts: self.values.iter().all(is_count),
            has_lines: false,
            again,
            first,
        });
        self.indices = indices;
        self.values = values;
        Ok(())
    }

    /// The matrix whose row (`mode` 0) or column (`mode` 1) number `i` has the entries from
    /// `starts[i]` to `starts[i + 1]`, which lie at `others` along the other mode.
    pub(crate) fn compressed(
        shape: &[usize],
        mode: usize,
        starts: &[f64],
        others: &[f64],
        values: &[f64],
    ) -> Result<Self> {
        let count = starts.last().map_or(0, |&count| count as usize);
        let is_whole = shape.len() == 2
            && starts.len() == shape[mode].saturating_add(1)
            && starts[0] == 0.0
            && starts.is_sorted()
            && count <= others.len().min(values.len());
        if !is_whole {
            return Err(damaged("its pointers do not fit its shape and its entries"));
        }
        let mut indices = Vec::new();
        memory::reserve(&mut indices, 2 * count)?;
        for (own, bounds) in (0..).zip(starts.windows(2)) {
            for &other in &others[bounds[0] as usize..bounds[1] as usize] {
                let mut entry = [index(other)?; 2];
                entry[mode] = own;
                indices.extend(entry);
            }
        }
        Self::new(shape.to_vec(), indices, values[..count].to_vec())
    }

    /// The array whose entries lie at `by_mode[mode][entry]`, counted from `first`.
    pub(crate) fn by_modes(
        shape: Vec<usize>,
        by_mode: &[&[f64]],
        first: f64,
        values: &[f64],
    ) -> Result<Self> {
        if by_mode.iter().any(|mode| mode.len() != values.len()) {
            return Err(damaged("its indices and its values differ in number"));
        }
        let entries = (0..values.len()).flat_map(|entry| by_mode.iter().map(move |at| at[entry]));
        let indices: Result<_> = entries.map(|place| index(place - first)).collect();
        Self::new(shape, indices?, values.to_vec())
    }

    /// The size of each mode.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The indices of each entry in turn, one for each mode and counted from 0.
    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    /// The value of each entry.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The indices and the value of each entry.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[u32], f64)> {
        let indices = self.indices.chunks(self.shape.len());
        indices.zip(self.values.iter().copied())
    }

    /// Whether the file is a text whose indices count from 0, against the custom of its format.
    pub fn counts_from_zero(&self) -> bool {
        self.from_zero
    }

    /// Whether the file gives no sizes, so that the shape only reaches to the largest indices.
    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// Lets an error name repeated entries by the `lines` on which they were listed.
    pub(crate) fn number_lines(&mut self, lines: &[u32]) {
        if let Some(repeats) = &mut self.repeats {
            repeats.first = lines[repeats.first] as usize;
            repeats.again = lines[repeats.again] as usize;
            repeats.has_lines = true;
        }
    }

    pub(crate) fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// The whole array, whose entries are `absent` unless they are listed.
    pub(crate) fn to_dense(&self, absent: f64) -> Result<Tensor> {
        let entries = self.dense(0..count_entries(&self.shape)?, absent)?;
        Ok(Tensor::from_vec(&self.shape, entries)?)
    }

    fn index(&self, place: usize) -> &[u32] {
        &self.indices[place * self.shape.len()..][..self.shape.len()]
    }

    /// The entries at the row-major `positions`, which are `absent` unless they are listed.
    pub(crate) fn dense<T: Real>(&self, positions: Range<usize>, absent: f64) -> Result<Vec<T>> {
        check_unlisted(&self.shape, self.values.len())?;
        let position = |place: usize| {
            let index = self.index(place).iter().zip(&self.shape);
            index.fold(0, |position, (&i, size)| position * size + i as usize)
        };
        let mut out = memory::zeros(&[positions.len()])?;
        if absent != 0.0 {
            out.fill(T::from_f64(absent));
        }
        let mut candidates = 0..self.values.len();
        while !candidates.is_empty() {
            let middle = candidates.start.midpoint(candidates.end);
            if position(middle) < positions.start {
                candidates.start = middle + 1;
            } else {
                candidates.end = middle;
            }
        }
        let rest = (candidates.start..self.values.len()).map(|place| (place, position(place)));
        for (place, at) in rest.take_while(|(_, at)| positions.contains(at)) {
            out[at - positions.start] =
                narrow(self.values[place]).ok_or_else(|| overflow::<T>(&self.shape, at))?;
        }
        Ok(out)
    }
}

/// The index that a file stores as `value`.
pub(crate) fn index(value: f64) -> Result<u32> {
    let index = value as u32;
    if f64::from(index) != value {
        return Err(damaged(format!("{value} stands for an index or a size")));
    }
    Ok(index)
}

/// The shape that a file stores as `values`.
pub(crate) fn sizes(values: &[f64]) -> Result<Vec<usize>> {
    let size = |&value: &f64| Ok(index(value)? as usize);
    values.iter().map(size).collect()
}

fn damaged(cause: impl Into<String>) -> Error {
    ErrorKind::Damaged {
        part: "the sparse array",
        cause: cause.into(),
    }
    .into()
}
