//! FROSTT's `.tns`: a line for each entry, with its indices from 1 and then its value.
//!
//! Some programs put a header above: the order (and the number of entries) and then the sizes, or
//! the sizes alone.

use std::path::Path;

use super::entries::{Entries, Values, fields, filled, whole, wholes};
use crate::array::{Content, Loaded};
use crate::text::Line;
use crate::{ErrorKind, Mode, Positions, Result};

struct Header {
    lines: usize,
    shape: Vec<usize>,
    entries: Option<usize>,
}

/// The header that begins with the order.
fn full_header(head: &[Line<'_>]) -> Option<Header> {
    let [first, second, third, ..] = *head else {
        return None;
    };
    let shape = wholes(second).filter(|shape| shape.len() >= 2)?;
    let entries = match wholes(first)?[..] {
        [order] if order == shape.len() => None,
        [order, entries] if order == shape.len() => Some(entries),
        _ => return None,
    };
    let is_entry = |line: &Line<'_>| fields(*line).count() == shape.len() + 1;
    let (lines, entries) = match wholes(third).as_deref() {
        Some(&[entries]) if head.get(3).is_some_and(is_entry) => (3, Some(entries)),
        _ if is_entry(&third) => (2, entries),
        _ => return None,
    };
    Some(Header {
        lines,
        shape,
        entries,
    })
}

/// The header that is only the sizes.
fn short_header(head: &[Line<'_>]) -> Option<Header> {
    let shape = wholes(*head.first()?)?;
    (fields(*head.get(1)?).count() == shape.len() + 1).then_some(Header {
        lines: 1,
        shape,
        entries: None,
    })
}

pub(super) fn has_header(head: &[Line<'_>]) -> bool {
    full_header(head).is_some()
}

/// Whether the name ends in `.tns`, and the content does not belie it.
pub(super) fn is_named(head: &[Line<'_>], path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut endings = name.rsplit('.');
    let is_named = endings
        .find(|ending| !["gz", "bz2", "xz", "zst", "txt"].contains(ending))
        .is_some_and(|ending| ending.eq_ignore_ascii_case("tns"));
    let begins_with_index = |line: &Line<'_>| fields(*line).next().and_then(whole).is_some();
    is_named && head.first().is_none_or(begins_with_index)
}

/// The entries of a file, in the order of its lines.
struct Listed {
    entries: Entries,
    /// The sizes, if a header gives them.
    shape: Option<Vec<usize>>,
    order: usize,
    note: Option<String>,
}

fn list<'a>(mut lines: impl Iterator<Item = Line<'a>>, values: Values) -> Result<Listed> {
    let head = Vec::from_iter(lines.by_ref().take(4));
    let first = *head.first().ok_or(ErrorKind::NoData)?;
    let lines = head.iter().copied().chain(lines);
    if let Some(header) = full_header(&head).or_else(|| short_header(&head)) {
        let entries = Entries::read(lines.skip(header.lines), 0, &header.shape, values)?;
        if let Some(declared) = header.entries {
            first.check_count(declared, entries.values.len(), "entries")?;
        }
        return Ok(Listed {
            entries,
            order: header.shape.len(),
            shape: Some(header.shape),
            note: None,
        });
    }

    let order = fields(first).count().max(2) - 1;
    let mut entries = Entries::read(lines, 0, &vec![u32::MAX as usize; order], values)?;
    // As in Matrix Market, the first line may be the sizes and the number of the other lines.
    let others = entries.values.len() - 1;
    let is_header = others > 1
        && entries.values[0] == others as f64
        && entries.indices[..order] == largest(&entries.indices, order);
    let mut shape = None;
    if is_header {
        let sizes = entries.indices.drain(..order);
        shape = Some(sizes.map(|size| size as usize).collect());
        entries.values.remove(0);
        entries.lines.remove(0);
    }
    let line = first.number;
    let note = format!("line {line} is taken for the sizes and the number of entries");
    Ok(Listed {
        entries,
        shape,
        order,
        note: is_header.then_some(note),
    })
}

/// The largest index along each mode.
fn largest(indices: &[u32], order: usize) -> Vec<u32> {
    let along = |mode| indices.iter().copied().skip(mode).step_by(order).max();
    (0..order).filter_map(along).collect()
}

pub(super) fn read<'a>(
    lines: impl Iterator<Item = Line<'a>>,
    values: Values,
    from_zero: bool,
) -> Result<Loaded> {
    let mut listed = list(lines, values)?;
    listed.entries.from_zero |= from_zero;
    let is_open = listed.shape.is_none();
    let shape = listed.shape.unwrap_or_else(|| {
        let first_index = listed.entries.first_index() as usize;
        let largest = largest(&listed.entries.indices, listed.order).into_iter();
        Vec::from_iter(largest.map(|index| index as usize + 1 - first_index))
    });
    let mut loaded = listed.entries.into_loaded(shape)?;
    if let Content::Sparse(sparse) = &mut loaded.content {
        sparse.is_open = is_open;
    }
    loaded.notes.extend(listed.note);
    Ok(loaded)
}

/// The indices on each line of `text`, which may lack the values of a tensor of this `order`.
pub(crate) fn positions(text: &str, order: usize, from_zero: bool) -> Result<Positions> {
    let mut listed = if filled(text).all(|line| fields(line).count() == order) {
        let sizes = vec![u32::MAX as usize; order];
        Listed {
            entries: Entries::read(filled(text), 0, &sizes, Values::Ones)?,
            shape: None,
            order,
            note: None,
        }
    } else {
        list(filled(text), Values::Any)?
    };
    if listed.entries.indices.is_empty() {
        return Err(ErrorKind::NoData.into());
    }
    listed.entries.from_zero |= from_zero;
    let first_index = listed.entries.first_index();
    let indices = listed.entries.indices.iter();
    Ok(Positions {
        modes: vec![Mode::default(); listed.order],
        indices: indices.map(|index| index - first_index).collect(),
        first_index,
        notes: listed.note.into_iter().collect(),
    })
}
