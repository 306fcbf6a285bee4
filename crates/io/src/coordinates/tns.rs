//! FROSTT's `.tns`: a line for each entry, with its indices from 1 and then its value.
//!
//! Some programs put a header above: the order (and the number of entries) and then the sizes, or
//! the sizes alone.

use std::path::Path;

use super::entries::{Entries, Values, fields, whole, wholes};
use crate::array::Loaded;
use crate::text::Line;
use crate::{ErrorKind, Result};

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

pub(super) fn read<'a>(
    mut lines: impl Iterator<Item = Line<'a>>,
    values: Values,
) -> Result<Loaded> {
    let head = Vec::from_iter(lines.by_ref().take(4));
    let first = *head.first().ok_or(ErrorKind::NoData)?;
    let lines = head.iter().copied().chain(lines);
    if let Some(header) = full_header(&head).or_else(|| short_header(&head)) {
        let entries = Entries::read(lines.skip(header.lines), 0, &header.shape, values)?;
        if let Some(declared) = header.entries {
            first.check_count(declared, entries.values.len(), "entries")?;
        }
        return entries.into_loaded(header.shape);
    }

    let order = fields(first).count().max(2) - 1;
    let mut entries = Entries::read(lines, 0, &vec![u32::MAX as usize; order], values)?;
    let mut largest = vec![0; order];
    for index in entries.indices.chunks(order) {
        for (largest, &index) in largest.iter_mut().zip(index) {
            *largest = index.max(*largest);
        }
    }
    // As in Matrix Market, the first line may be the sizes and the number of the other lines.
    let others = entries.values.len() - 1;
    let is_header = others > 1 && entries.values[0] == others as f64;
    if is_header && entries.indices[..order] == largest {
        entries.indices.drain(..order);
        entries.values.remove(0);
        let mut loaded =
            entries.into_loaded(largest.iter().map(|&size| size as usize).collect())?;
        let line = first.number;
        let note = format!("line {line} is taken for the sizes and the number of entries");
        loaded.notes.push(note);
        return Ok(loaded);
    }
    let first_index = entries.first_index() as usize;
    let size = |&largest: &u32| largest as usize + 1 - first_index;
    entries.into_loaded(largest.iter().map(size).collect())
}
