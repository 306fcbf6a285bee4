//! Columns that are named by numbers: by pandas' `0,1,2`, by years, by wavelengths.

use super::ambiguous;
use super::cell::{self, Content};
use super::rows::Row;
use crate::Result;

/// Whether `row`, which has no text after its `labels`, names the columns of the rows `below`.
pub(super) fn is_numeric_header(row: &Row, below: &[Row], labels: usize) -> Result<bool> {
    if below.is_empty() || !row.has(Content::Number, 0) {
        return Ok(false);
    }
    let first_column = below.iter().map(|row| row.cell(0));

    let alone_in_quotes = row.quoted
        && !row.cells(0).any(|cell| cell.contains(','))
        && !below.iter().any(|row| row.quoted);
    let corner_is_empty = row.cell(0).is_empty()
        && first_column.clone().all(|cell| !cell.is_empty())
        && (labels > 0 || is_sequence(first_column, Some(0)) || is_sequence(row.cells(1), Some(0)));
    if alone_in_quotes || corner_is_empty {
        return Ok(true);
    }

    let count = row.cells(labels).count();
    let counts_from_zero = is_sequence(row.cells(labels), Some(0));
    let floats_below = !below
        .iter()
        .any(|row| row.cells(labels).any(cell::is_integer));
    if counts_from_zero && count > 1 && floats_below {
        return Ok(true);
    }
    let stands_out = count > 2
        && is_evenly_spaced(row.cells(labels), labels > 0)
        && !below
            .iter()
            .any(|row| is_evenly_spaced(row.cells(labels), true));
    if stands_out || (counts_from_zero && (count > 1 || floats_below)) {
        let shown = row.cells(labels).take(4).collect::<Vec<_>>().join(", ");
        let doubt = format!("the row that begins {shown} may be column names or data");
        return Err(ambiguous(row.line, doubt, "--header yes or --header no"));
    }
    Ok(false)
}

/// Whether `cells` count up in ones, from `first` if that is given.
pub(super) fn is_sequence<'a>(cells: impl Iterator<Item = &'a str>, first: Option<i64>) -> bool {
    integers(cells).is_some_and(|values| {
        values
            .first()
            .is_some_and(|&start| first.is_none_or(|first| start == first))
            && values.windows(2).all(|pair| pair[1] - pair[0] == 1)
    })
}

/// Whether `cells` are integers that rise in equal steps, from 100 or more unless `may_be_small`.
fn is_evenly_spaced<'a>(cells: impl Iterator<Item = &'a str>, may_be_small: bool) -> bool {
    integers(cells).is_some_and(|values| match values[..] {
        [first, second, ..] if second > first && (may_be_small || first >= 100) => values
            .windows(2)
            .all(|pair| pair[1] - pair[0] == second - first),
        _ => false,
    })
}

fn integers<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Vec<i64>> {
    cells
        .map(|cell| cell.parse::<i32>().ok().map(i64::from))
        .collect()
}
