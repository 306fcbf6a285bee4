//! Reading Fortran order into row-major memory, without a second copy of the array.

use std::io::{Read, Seek, SeekFrom};

use polyad_tensor_core::Real;

use super::{Element, overflow};
use crate::Result;
use crate::source::fill;

/// This many rows are filled together, so that their cache lines serve several columns.
const PANEL: usize = 4096;

/// Fills `out` with whole slices along mode 0, from slice `first` on.
///
/// `reader` holds the entries of `shape` from byte `start`, first index fastest.
pub(crate) fn read_column_major<T: Real>(
    reader: &mut (impl Read + Seek + ?Sized),
    start: u64,
    element: Element,
    shape: &[usize],
    first: usize,
    out: &mut [T],
) -> Result<()> {
    let (&height, others) = shape.split_first().unwrap_or((&1, &[]));
    let width: usize = others.iter().product();
    let size = element.size();
    let mut bytes = Vec::new();
    let mut values = Vec::new();

    for (top, panel) in (first..)
        .step_by(PANEL)
        .zip(out.chunks_mut(PANEL.saturating_mul(width)))
    {
        let rows = panel.len() / width;
        bytes.resize(rows * size, 0);
        values.resize(rows, T::ZERO);
        reader.seek(SeekFrom::Start(start + top as u64 * size as u64))?;

        for (i, column) in row_major_positions(others).enumerate() {
            if i > 0 {
                reader.seek_relative((height - rows) as i64 * size as i64)?;
            }
            fill(&mut *reader, &mut bytes, "the entries")?;
            element
                .decode(&bytes, &mut values)
                .map_err(|row| overflow::<T>(shape, (top + row) * width + column))?;
            for (entry, &value) in panel[column..].iter_mut().step_by(width).zip(&values) {
                *entry = value;
            }
        }
    }
    Ok(())
}

/// The row-major position of each entry of `shape`, in column-major order.
fn row_major_positions(shape: &[usize]) -> impl Iterator<Item = usize> {
    (0..shape.iter().product()).map(|mut rest: usize| {
        shape.iter().fold(0, |position, size| {
            let index = rest % size;
            rest /= size;
            position * size + index
        })
    })
}
