//! Tables in long format: a column of labels for each mode, and one of values or none.

mod axis;
mod coordinates;

use polyad_tensor_core::MAX_ORDER;
use rustc_hash::FxHashSet;

use self::coordinates::Coordinates;
use super::body::Body;
use super::cell::distinct;
use super::row_value::RowValue;
use super::sheet::column;
use super::{ambiguous, cell, note};
use crate::array::dates::{is_clock, is_date};
use crate::text::excerpt;
use crate::{Error, ErrorKind, Result};

/// Names of a second measure that goes with the one before it.
const SPREADS: [&str; 5] = ["sd", "se", "std", "sem", "error"];

/// The entries, if the table is said to be long or has that shape.
pub(super) fn read(body: &Body, notes: &mut Vec<String>) -> Result<Option<Coordinates>> {
    let Body {
        layout, options, ..
    } = body;
    let columns = layout.unnamed.min(layout.width - 1)..layout.width;
    let is_value = |&at: &usize| {
        layout.is_named(at, &["value"])
            || (options.documents
                && layout.width - columns.start == 3
                && layout.kept.len() < 3
                && layout.is_named(at, &["count", "n", "freq"]))
    };
    let named = columns.clone().rfind(is_value);
    let find = |name: &String| find_column(body, name);
    let value = options.value.as_ref().map(find).transpose()?;
    let last = layout.kept[layout.kept.len() - 1];
    // A column that is mostly empty holds remarks.
    let is_filled = |at: usize| {
        let empty = column(&layout.head, at).filter(|cell| cell.is_empty());
        options.long.is_some() || 2 * empty.count() < layout.head.len()
    };
    let others =
        |value: usize| Vec::from_iter(columns.clone().filter(|&at| at != value && is_filled(at)));

    let mut choices = Vec::new();
    // The first choices leave out further measures, so their labels must tell all rows apart.
    let mut trimmed = 0;
    let mut two_measures = None;
    let earlier = earlier_modes(body);
    let is_told = !options.modes.is_empty()
        || value.is_some()
        || options.long == Some(true)
        || earlier.is_some();
    if !options.modes.is_empty() {
        let modes = options.modes.iter().map(find).collect::<Result<_>>()?;
        let earlier_value = || match &options.earlier_value {
            Some(RowValue::Column(name)) if !options.positions => find_named(body, name),
            _ => None,
        };
        choices.push((modes, value.or_else(earlier_value)));
    } else if let Some(modes) = earlier {
        let value = match (value, &options.earlier_value) {
            (Some(_), _) | (_, Some(RowValue::Event)) => value,
            (_, Some(RowValue::Column(name))) => Some(find(name)?),
            (_, None) => named.or_else(|| {
                let mut numbers = layout.kept.iter().copied();
                numbers.rfind(|at| !modes.contains(at))
            }),
        };
        choices.push((modes, value));
    } else if is_told {
        let value = value.or(named).unwrap_or(last);
        choices.push((others(value), Some(value)));
    } else if options.long.is_none() && layout.levels.is_none() && columns.len() <= MAX_ORDER {
        let variety = |&at: &usize| distinct(column(&layout.head, at));
        let mut values = Vec::from_iter(named);
        if let Some(value) = named {
            let is_measure = |at: usize| {
                2 * variety(&at) > layout.head.len()
                    && !column(&layout.head, at).all(cell::is_integer)
            };
            for end in [value, layout.width] {
                let mut modes = others(value);
                modes.retain(|&at| !layout.kept.contains(&at) || (at < end && !is_measure(at)));
                let keys = layout
                    .head
                    .iter()
                    .map(|row| Vec::from_iter(modes.iter().map(|&at| row.cell(at))));
                if (2..others(value).len()).contains(&modes.len())
                    && FxHashSet::from_iter(keys).len() == layout.head.len()
                {
                    choices.push((modes, named));
                }
            }
            trimmed = choices.len();
        } else {
            // The values are likely the numbers that differ most, or else the last.
            values.extend(layout.kept.iter().copied().max_by_key(variety));
            values.push(last);
            values.extend(layout.kept.iter().filter(|_| layout.kept.len() <= 4));
            let spread = columns.clone().find(|&at| layout.is_named(at, &SPREADS));
            two_measures = spread.unwrap_or(layout.width - 1).checked_sub(1);
        }
        for value in values {
            // Remarks may follow the values, and a row's own number may come first.
            let all = others(value);
            let before = all
                .iter()
                .copied()
                .filter(|&at| at < value || layout.kept.contains(&at));
            let has_row_number = layout.labels.contains(&columns.start)
                && cell::counts(column(&layout.head, columns.start));
            let after_first = all.iter().copied().skip(has_row_number.into());
            for modes in [before.collect(), all.clone(), after_first.collect()] {
                if modes.len() > 1 && !choices.contains(&(modes.clone(), Some(value))) {
                    choices.push((modes, Some(value)));
                }
            }
        }
    }
    let count = choices.len();
    for (attempt, (modes, value)) in (1..).zip(choices) {
        if !(1..=MAX_ORDER).contains(&modes.len()) {
            let cause = format!(
                "long format takes from 1 to {MAX_ORDER} columns of indices beside the value, but there are {}",
                modes.len()
            );
            return Err(ErrorKind::BadLabels { cause }.into());
        }
        if options.series && !is_told && modes.iter().all(|&at| is_part_of_date(body, at)) {
            continue;
        }
        let Some((mut entries, unplaced)) = Coordinates::gather(body, &modes, value, is_told)?
        else {
            continue;
        };
        let is_long = || match attempt <= trimmed {
            true => entries.is_keyed(body),
            false => entries.is_grid(body, named.is_some() && attempt == count),
        };
        if is_told || is_long() {
            entries.arrange(body, is_told, notes)?;
            let needs_every_row = value.is_some() || options.positions;
            if let Some(&(line, at)) = unplaced.first().filter(|_| needs_every_row) {
                let cause = format!("column {} has no index", at + 1);
                return Err(Error::bad_line(line, cause));
            }
            let lines = unplaced.iter().map(|(line, _)| line);
            note(notes, "skipped an event with an empty label on line", lines);
            if !is_told {
                let is_mode = |at| {
                    entries
                        .axes
                        .iter()
                        .any(|axis| axis.column == at || axis.clock == Some(at))
                };
                let unused = columns.filter(|&at| Some(at) != value && !is_mode(at));
                let name = |at| layout.name(at).map_or((at + 1).to_string(), excerpt);
                note(notes, "left out column", unused.map(name));
                notes.push("read a long table; --layout wide reads rows by columns".into());
            }
            return Ok(Some(entries));
        }
    }
    two_measures.map_or(Ok(()), |first| check_measures(body, columns.start, first))?;
    Ok(None)
}

/// The columns of the modes that an earlier tensor had, if the table has them all.
fn earlier_modes(body: &Body) -> Option<Vec<usize>> {
    let names = &body.options.earlier_modes;
    if names.len() < 2 || body.options.long == Some(false) || body.layout.levels.is_some() {
        return None;
    }
    let find = |name: &String| find_named(body, &cell::label(name));
    names.iter().map(find).collect()
}

/// Refuses a grid of words and numbers, in the columns from `start`, that has measures in column
/// `first` and the next. Read by rows, some of its labels would be data.
fn check_measures(body: &Body, start: usize, first: usize) -> Result<()> {
    let layout = body.layout;
    let modes = Vec::from_iter(start..first);
    let numbers = modes.iter().find(|at| layout.kept.contains(at));
    if let Some(name) = numbers.and_then(|&at| layout.name(at))
        && body.options.index_columns.is_none()
        && modes.iter().any(|at| layout.labels.contains(at))
        && [first, first + 1].iter().all(|at| layout.kept.contains(at))
        && let Some((entries, _)) = Coordinates::gather(body, &modes, Some(first), false)?
        && entries.entries() <= 2.0 * entries.lines.len() as f64
        && entries.is_keyed(body)
    {
        let doubt = format!(
            "{} may be data, or a mode of a long table with several measures",
            excerpt(name)
        );
        let flags = "--modes and --value for one measure, or --layout wide";
        return Err(ambiguous(layout.head[0].line, doubt, flags));
    }
    Ok(())
}

/// Whether a column holds dates, times of day, or the years, months or days of dates.
fn is_part_of_date(body: &Body, at: usize) -> bool {
    let cell = body.layout.head[0].cell(at);
    body.layout.labels.contains(&at)
        && (is_date(cell) || is_clock(cell) || body.layout.is_named(at, &["year", "month", "day"]))
}

/// The column of this name, in any case.
fn find_named(body: &Body, name: &str) -> Option<usize> {
    let names = &body.layout.names;
    let is_alike = |other: &String| other.to_lowercase() == name.to_lowercase();
    let exact = names.iter().position(|other| other == name);
    exact.or_else(|| names.iter().position(is_alike))
}

/// The column of this name, in any case, or else of this number from 1.
fn find_column(body: &Body, name: &str) -> Result<usize> {
    let names = &body.layout.names;
    let name = cell::label(name);
    let numbered = (0..body.layout.width).find(|at| name.parse() == Ok(at + 1));
    find_named(body, &name).or(numbered).ok_or_else(|| {
        let known = Vec::from_iter(names.iter().take(20).map(|name| excerpt(name))).join(", ");
        let cause = format!(
            "there is no column {}; give its number, or one of the names [{known}]",
            excerpt(&name)
        );
        ErrorKind::BadLabels { cause }.into()
    })
}
