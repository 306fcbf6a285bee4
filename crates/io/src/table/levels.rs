//! Headers of several rows, each of which labels a mode.

use super::cell;
use super::cell::distinct;
use super::sheet::Row;
use crate::{Labels, Mode};

/// The labels of `row` in `columns`, where an empty cell continues the one before, as merged ones do.
pub(super) fn spread(row: &Row, columns: impl Iterator<Item = usize>) -> Vec<String> {
    let mut last = "";
    let fill = |at| {
        last = Some(row.cell(at))
            .filter(|cell| !cell.is_empty())
            .unwrap_or(last);
        cell::label(last)
    };
    columns.map(fill).collect()
}

/// A mode for each row of a `header` whose `columns` run through all combinations of `least` or more
/// labels a row.
pub(super) fn levels(
    header: &[Row],
    columns: impl ExactSizeIterator<Item = usize> + Clone,
    least: usize,
) -> Option<Vec<Mode>> {
    let mut run = columns.len();
    let level = |row: &Row| {
        let cells = spread(row, columns.clone());
        let size = distinct(cells.iter().map(String::as_str));
        run = (size >= least && run.is_multiple_of(size)).then(|| run / size)?;
        let labels = Vec::from_iter(cells.iter().step_by(run).take(size).cloned());
        let repeats = cells
            .iter()
            .enumerate()
            .all(|(at, cell)| *cell == labels[at / run % size]);
        let name = Some(cell::label(row.cell(0)))
            .filter(|name| !name.is_empty() && columns.clone().next() > Some(0));
        repeats.then(|| Mode {
            name,
            labels: Some(Labels::parse(labels)),
        })
    };
    let modes = header.iter().map(level).collect::<Option<_>>()?;
    (run == 1).then_some(modes)
}
