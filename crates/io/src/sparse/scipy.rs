//! The `.npz` files of `scipy.sparse.save_npz`, and of the `sparse` package.

use std::io::Cursor;

use polyad_tensor_core::Precision;

use super::{Sparse, damaged, index, sizes};
use crate::array::{Content, Loaded};
use crate::binary::count_entries;
use crate::npy::NpyReader;
use crate::npz::Archive;
use crate::source::Source;
use crate::{ErrorKind, Result};

/// Whether the members of `archive` are the parts of one sparse array.
pub(crate) fn recognises(archive: &Archive) -> bool {
    let has = |name| archive.has(name);
    let has_indices = has("coords") || has("indptr") || has("row") || has("offsets");
    has("data") && has("shape") && has_indices && (has("format") || has("fill_value"))
}

struct Member {
    shape: Vec<usize>,
    precision: Precision,
    values: Vec<f64>,
}

fn member(archive: &mut Archive, name: &str) -> Result<Member> {
    let bytes = archive.bytes(name)?;
    let len = bytes.len() as u64;
    let mut reader = NpyReader::open(Source::stream(Cursor::new(bytes), len))?;
    let shape = reader.header.shape.clone();
    Ok(Member {
        precision: reader.header.element.precision(),
        values: reader.read(0..count_entries(&shape)?)?,
        shape,
    })
}

/// The name of the layout: three letters after the header, as bytes or as UTF-32.
fn layout(archive: &mut Archive) -> Result<Vec<u8>> {
    if !archive.has("format") {
        if member(archive, "fill_value")?.values != [0.0] || !archive.has("coords") {
            let found = "a sparse array that is not in COO form with a fill value of 0".into();
            let remedy = "save it in that form, or dense";
            return Err(ErrorKind::Unsupported { found, remedy }.into());
        }
        return Ok(b"coo".to_vec());
    }
    let bytes = archive.bytes("format")?;
    let name = bytes
        .rsplit(|&byte| byte == b'\n')
        .next()
        .unwrap_or_default();
    Ok(name.iter().copied().filter(|&byte| byte != 0).collect())
}

pub(crate) fn read(archive: &mut Archive) -> Result<Loaded> {
    let layout = layout(archive)?;
    let shape = sizes(&member(archive, "shape")?.values)?;
    let data = member(archive, "data")?;
    let has_coords = archive.has("coords");
    let mut numbers = |name| member(archive, name).map(|member| member.values);
    let sparse = match (&layout[..], &shape[..]) {
        (b"csr" | b"csc", _) => {
            let mode = usize::from(layout == b"csc");
            let starts = numbers("indptr")?;
            Sparse::compressed(&shape, mode, &starts, &numbers("indices")?, &data.values)?
        }
        (b"coo", _) => {
            let places = if has_coords {
                numbers("coords")?
            } else {
                [numbers("row")?, numbers("col")?].concat()
            };
            let by_mode = Vec::from_iter(places.chunks(data.values.len()));
            Sparse::by_modes(shape, &by_mode, 0.0, &data.values)?
        }
        (b"dia", &[rows, columns]) => diagonals([rows, columns], &numbers("offsets")?, &data)?,
        (b"bsr", &[rows, columns]) => {
            let starts = numbers("indptr")?;
            blocks([rows, columns], &starts, &numbers("indices")?, &data)?
        }
        _ => return Err(damaged("SciPy has no such format of that shape")),
    };
    Ok(Loaded::new(Content::Sparse(sparse), data.precision))
}

/// Each row of `data` is a diagonal, whose entries stand under their columns.
fn diagonals(shape: [usize; 2], offsets: &[f64], data: &Member) -> Result<Sparse> {
    if data.shape.len() != 2 || data.shape[0] != offsets.len() {
        return Err(damaged("its diagonals and its offsets differ in number"));
    }
    let mut indices = Vec::new();
    let mut values = Vec::new();
    for (offset, diagonal) in offsets.iter().zip(data.values.chunks(data.shape[1])) {
        for (column, &value) in (0..).zip(diagonal).take(shape[1]) {
            let row = f64::from(column) - offset;
            if (0.0..shape[0] as f64).contains(&row) {
                indices.extend([index(row)?, column]);
                values.push(value);
            }
        }
    }
    Sparse::new(shape.to_vec(), indices, values)
}

/// Each slice of `data` is a block of a matrix of blocks, which is compressed by rows.
fn blocks(shape: [usize; 2], starts: &[f64], columns: &[f64], data: &Member) -> Result<Sparse> {
    let [count, height, width] = data.shape[..] else {
        return Err(damaged("its blocks are not matrices"));
    };
    let numbers = Vec::from_iter((0..count).map(|number| number as f64));
    let grid = [shape[0] / height, shape[1] / width];
    let grid = Sparse::compressed(&grid, 0, starts, columns, &numbers)?;
    if grid.repeats.is_some() {
        return Err(damaged("it has a block twice"));
    }
    let mut indices = Vec::new();
    let mut values = Vec::new();
    for (corner, number) in grid.iter() {
        values.extend(&data.values[number as usize * height * width..][..height * width]);
        for place in 0..height * width {
            let row = corner[0] as usize * height + place / width;
            let column = corner[1] as usize * width + place % width;
            indices.extend([row as u32, column as u32]);
        }
    }
    Sparse::new(shape.to_vec(), indices, values)
}
