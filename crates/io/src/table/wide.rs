//! Tables with a row for each index of mode 0.

use polyad_tensor_core::{Tensor, memory};

use super::body::Body;
use super::sheet::column;
use super::{Table, cell, note};
use crate::array::dates::{is_clock, is_date};
use crate::array::loaded::Content;
use crate::text::excerpt;
use crate::{Labels, Mode, Result};

pub(super) fn read(body: &Body, mut notes: Vec<String>) -> Result<Table> {
    let layout = body.layout;
    let index = index_columns(body);
    let mut width = layout.kept.len();
    let mut values = Vec::new();
    let mut labels = Vec::new();
    let mut empty = Vec::new();
    let mut blank = Vec::new();
    let mut lines = Vec::new();
    let mut last_line = layout.head[0].line;
    body.visit(|row| {
        // With one column, a blank line may have been meant as a missing value.
        if layout.width == 1 {
            blank.extend(last_line + 1..row.line);
            lines.extend(body.options.series.then_some(row.line));
        }
        // Spreadsheets pad a sheet with empty rows, but pandas writes a row of gaps so.
        if row.filled() == 0 && (row.len() > 1 || layout.width > 1) {
            empty.extend(index.is_empty().then_some(row.line));
            return Ok(true);
        }
        let gaps = empty.len() - empty.partition_point(|&line| line < last_line);
        memory::grow(&mut values, (gaps + 1) * width)?;
        values.resize(values.len() + gaps * width, f64::NAN);
        last_line = row.line;
        for &at in &layout.kept {
            values.push(body.number(row, at)?);
        }
        let parts = index.iter().map(|&at| body.label(row, at));
        let parts: Vec<String> = parts.collect::<Result<_>>()?;
        labels.extend((!parts.is_empty()).then(|| parts.join(" ").trim().to_owned()));
        Ok(true)
    })?;
    // In a series such a line is a step, unless the whole file is double-spaced.
    if body.options.series && !blank.is_empty() && width == 1 {
        let is_comment = |line: &usize| body.sheet.comments.binary_search(line).is_ok();
        let is_spaced = lines.is_sorted_by(|a, b| a + 1 < *b);
        if !is_spaced {
            let steps = (lines[0]..=last_line).filter(|line| !is_comment(line));
            let reading = |line| {
                lines
                    .binary_search(&line)
                    .map_or(f64::NAN, |row| values[row])
            };
            values = steps.map(reading).collect();
            empty.extend(blank.drain(..).filter(|line| !is_comment(line)));
        }
    }
    let gaps = empty.iter().filter(|&&line| line < last_line);
    note(
        &mut notes,
        "read a row of empty cells as missing values on line",
        gaps,
    );
    note(
        &mut notes,
        "found no value, and counted no row, on line",
        blank,
    );
    let skipped = layout.labels.iter().filter(|&at| !index.contains(at));
    let skipped = skipped.filter_map(|&at| match layout.name(at) {
        Some(name) => Some(format!("{} ({})", at + 1, excerpt(name))),
        None => (at >= layout.unnamed).then(|| (at + 1).to_string()),
    });
    let skipped = Vec::from_iter(skipped);
    note(&mut notes, "left out the labels in column", &skipped);
    if skipped.len() > 1 {
        notes.push(
            "if the rows are events or readings, name the columns of the modes with --modes".into(),
        );
    }

    let names = layout.kept.iter().map(|&at| layout.names.get(at).cloned());
    let mut columns: Option<Vec<String>> = names.collect();
    if labels.len() > 2
        && labels.last().is_some_and(|label| cell::is_total(label))
        && ends_in_totals(&values, width)
    {
        let label = labels.pop();
        values.truncate(values.len() - width);
        note(&mut notes, "skipped the totals on line", [last_line]);
        // A pivot table has its totals on two sides.
        if let Some(names) = columns
            .as_mut()
            .filter(|names| width > 1 && names.last() == label.as_ref() && layout.levels.is_none())
            && values.chunks(width).all(|row| ends_in_totals(row, 1))
        {
            let rows = values.chunks(width).flat_map(|row| &row[..width - 1]);
            values = rows.copied().collect();
            width -= 1;
            let name = names.pop().as_deref().map(excerpt);
            note(&mut notes, "skipped the totals in column", name);
        }
    }

    let name = Vec::from_iter(index.iter().filter_map(|&at| layout.name(at))).join(" ");
    let name = (!name.is_empty()).then_some(name);
    let mut modes = vec![match index.is_empty() {
        true => Mode {
            name: layout
                .name(0)
                .filter(|_| layout.labels.contains(&0))
                .map(String::from),
            labels: None,
        },
        false => body.mode(name, labels, body.options.series)?,
    }];
    let mut shape = vec![values.len() / width];
    if let Some(levels) = &layout.levels {
        let labels = levels.iter().flat_map(|level| &level.labels);
        shape.extend(labels.map(Labels::len));
        modes.extend_from_slice(levels);
    } else {
        shape.push(width);
        let mode = columns.clone().map(|names| body.mode(None, names, false));
        modes.push(mode.transpose()?.unwrap_or_default());
    }
    values.shrink_to_fit();
    let content = Content::Dense(Tensor::from_vec(&shape, values)?);
    Ok(Table {
        content,
        modes,
        marks_gaps: false,
        row_value: None,
        columns: columns.filter(|_| shape.len() == 2),
        notes,
    })
}

/// The columns whose cells, joined, label the rows: the dates of a series, or else those before the
/// data. Row numbers without a name serve only if nothing else does.
fn index_columns(body: &Body) -> Vec<usize> {
    let layout = body.layout;
    let share = |at: usize, test: &dyn Fn(&str) -> bool| {
        let cells = column(&layout.head, at)
            .filter(|cell| !cell.is_empty())
            .take(20);
        2 * cells.clone().filter(|cell| test(cell)).count() > cells.count()
    };
    let labels = layout
        .labels
        .iter()
        .copied()
        .filter(|&at| share(at, &|_| true));
    if body.options.series
        && let Some(date) = labels.clone().find(|&at| share(at, &is_date))
    {
        return [date]
            .into_iter()
            .chain(labels.filter(|&at| share(at, &is_clock)).take(1))
            .collect();
    }
    let leading = labels.filter(|&at| at < layout.kept[0]);
    let is_numbering = |at: usize| layout.name(at).is_none() && share(at, &cell::is_integer);
    let named = Vec::from_iter(leading.clone().filter(|&at| !is_numbering(at)));
    if named.is_empty() {
        leading.collect()
    } else {
        named
    }
}

/// Whether the last row of `values` holds the sums or the means of the others, up to rounding.
fn ends_in_totals(values: &[f64], width: usize) -> bool {
    let (rows, last) = values.split_at(values.len() - width);
    let mut totals = last.iter().enumerate().filter(|(_, total)| !total.is_nan());
    totals.all(|(at, &total)| {
        let parts = rows
            .iter()
            .skip(at)
            .step_by(width)
            .filter(|part| !part.is_nan());
        let sum: f64 = parts.clone().sum();
        let count = parts.clone().count() as f64;
        let slack = 0.01 * parts.map(|part| part.abs()).sum::<f64>();
        (total - sum).abs() <= slack || (total * count - sum).abs() <= slack
    })
}
