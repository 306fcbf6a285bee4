//! Reading Fortran order into row-major memory, without a second copy of the array.

use std::io::{Cursor, Read, Seek, SeekFrom};

use polyad_tensor_core::{Real, Tensor};

use super::{ByteOrder, Element, Number, overflow};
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

/// The array of `shape` whose entries are packed in `bytes`, first index fastest.
pub(crate) fn decode_column_major(
    bytes: &[u8],
    element: Element,
    shape: &[usize],
) -> Result<Tensor> {
    let mut x = Tensor::zeros(shape)?;
    read_column_major(
        &mut Cursor::new(bytes),
        0,
        element,
        shape,
        0,
        x.as_mut_slice(),
    )?;
    Ok(x)
}

/// The array of `shape` with these `entries`, first index fastest.
pub(crate) fn from_column_major(shape: &[usize], entries: &[f64]) -> Result<Tensor> {
    let element = Element {
        number: Number::F64,
        order: ByteOrder::NATIVE,
    };
    decode_column_major(bytemuck::cast_slice(entries), element, shape)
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
