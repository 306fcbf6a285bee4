//! What `export_data` of Tensor Toolbox and pyttb writes: the type, the order, the sizes, and then
//! the entries.

use polyad_tensor_core::{Precision, Tensor};

use super::entries::{Entries, Values, dense, fields, next, numbers, sizes, wholes};
use crate::array::{Content, Loaded};
use crate::binary::count_entries;
use crate::text::Line;
use crate::{ErrorKind, Result};

const HEADER: &str = "the Tensor Toolbox header";

fn kind(line: Line<'_>) -> String {
    fields(line).collect::<String>().to_lowercase()
}

pub(super) fn recognises(head: &[Line<'_>]) -> bool {
    let [first, order, shape, ..] = *head else {
        return false;
    };
    match &kind(first)[..] {
        "sptensor" | "ktensor" => true,
        // These may also name the one column of a table.
        "tensor" | "matrix" => wholes(order) == Some(vec![fields(shape).count()]),
        _ => false,
    }
}

pub(super) fn read<'a>(
    mut lines: impl Iterator<Item = Line<'a>>,
    values: Values,
) -> Result<Loaded> {
    let unsupported = |found: &str, remedy| {
        let found = found.to_owned();
        Err(ErrorKind::Unsupported { found, remedy }.into())
    };
    let kind = kind(next(&mut lines, HEADER)?);
    let order = sizes(next(&mut lines, HEADER)?, 1, "the number of modes")?[0];
    let header = next(&mut lines, HEADER)?;
    let shape = sizes(header, order, &format!("the sizes of {order} modes"))?;
    let mut lines = lines.peekable();
    let is_one_a_line = lines.peek().is_none_or(|&line| fields(line).count() == 1);
    match &kind[..] {
        "sptensor" => {
            let header = next(&mut lines, HEADER)?;
            let declared = sizes(header, 1, "the number of entries")?[0];
            let entries = Entries::read(lines, 0, &shape, values)?;
            header.check_count(declared, entries.values.len(), "entries")?;
            entries.into_loaded(shape)
        }
        "tensor" => dense(header, &shape, numbers(lines, values)?),
        "matrix" if is_one_a_line && !shape.contains(&1) => unsupported(
            "a Tensor Toolbox matrix of one entry a line, which some versions write by rows and \
             others by columns",
            "export `tensor(x)`",
        ),
        "matrix" => {
            let rows = numbers(lines, values)?;
            header.check_count(count_entries(&shape)?, rows.len(), "entries")?;
            let x = Tensor::from_vec(&shape, rows)?;
            Ok(Loaded::new(Content::Dense(x), Precision::Double))
        }
        _ => unsupported("a Tensor Toolbox ktensor", "export `full(x)`"),
    }
}
