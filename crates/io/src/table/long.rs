//! Tables in long format: a column of labels for each mode, and one of values or none.

use std::cmp::Reverse;
use std::mem::{replace, take};

use polyad_tensor_core::{MAX_ORDER, ShapeDisplay, Tensor, memory};
use rustc_hash::{FxHashMap, FxHashSet};
use unicode_normalization::UnicodeNormalization;

use super::body::Body;
use super::layout::distinct;
use super::sheet::column;
use super::{DOCUMENTS, ReadOptions, Table, WORDS, ambiguous, cell, note};
use crate::array::dates::{is_clock, is_date};
use crate::array::loaded::Content;
use crate::text::excerpt;
use crate::{Calendar, Error, ErrorKind, Labels, Mode, Result, Sparse};

/// A table that lists fewer than one entry in so many is not taken for a tensor unasked.
const DENSE: f64 = 20.0;
/// A dense tensor may have so many entries, and so many more for each row.
const FREE_ENTRIES: f64 = (1 << 26) as f64;
const ENTRIES_PER_ROW: f64 = 1000.0;
/// Names of a second measure that goes with the one before it.
const SPREADS: [&str; 5] = ["sd", "se", "std", "sem", "error"];
/// How programs write that an event has no label. `None` or `Na` may be one.
const NO_LABEL: [&str; 6] = ["NA", "N/A", "#N/A", "<NA>", "NaN", "NULL"];

/// The entries that a long table lists, one for each row.
pub(super) struct Coordinates {
    axes: Vec<Axis>,
    /// `None` if the rows are events, which are counted.
    values: Option<Vec<f64>>,
    lines: Vec<u32>,
}

#[derive(Default)]
struct Axis {
    column: usize,
    /// The column of the times of day, if they were joined to these dates.
    clock: Option<usize>,
    mode: Mode,
    /// The different cells as they first came, and for each row the place of its own: among those
    /// until the axis is arranged, and along the mode after that.
    cells: Vec<String>,
    indices: Vec<u32>,
    size: usize,
}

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
    let is_told = !options.modes.is_empty() || value.is_some() || options.long == Some(true);
    if !options.modes.is_empty() {
        let modes = options.modes.iter().map(find).collect::<Result<_>>()?;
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
            entries.arrange(body, is_told)?;
            if let Some(&(line, at)) = unplaced.first().filter(|_| value.is_some()) {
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

/// The column of this name, in any case, or else of this number from 1.
fn find_column(body: &Body, name: &str) -> Result<usize> {
    let names = &body.layout.names;
    let name = cell::label(name);
    let exact = names.iter().position(|other| *other == name);
    let is_alike = |other: &String| other.to_lowercase() == name.to_lowercase();
    let loose = names.iter().position(is_alike);
    let numbered = (0..body.layout.width).find(|at| name.parse() == Ok(at + 1));
    exact.or(loose).or(numbered).ok_or_else(|| {
        let known = Vec::from_iter(names.iter().take(20).map(|name| excerpt(name))).join(", ");
        let cause = format!(
            "there is no column {}; give its number, or one of the names [{known}]",
            excerpt(&name)
        );
        ErrorKind::BadLabels { cause }.into()
    })
}

/// The places of the cells that one column has had, as they are spelt.
#[derive(Clone, Default)]
struct Seen {
    places: FxHashMap<Box<str>, u32>,
    /// The last cell that repeated the one above it. Sorted rows have long runs of one label.
    run: String,
    run_place: Option<u32>,
}

impl Seen {
    /// The place of `cell` unless it is new, given that of the cell `above` it.
    #[inline]
    fn place(&mut self, cell: &str, above: Option<&u32>) -> Option<u32> {
        if self.run.len() == cell.len() && self.run.bytes().eq(cell.bytes()) {
            return self.run_place;
        }
        let place = *self.places.get(cell)?;
        if above == Some(&place) {
            cell.clone_into(&mut self.run);
            self.run_place = Some(place);
        }
        Some(place)
    }
}

/// The line and the column of each empty label.
type Unplaced = Vec<(usize, usize)>;

impl Coordinates {
    /// Unless it `is_told` that the table is long, this gives up once the labels are too many for a
    /// grid, which makes it cheap on a wide table.
    fn gather(
        body: &Body,
        columns: &[usize],
        value: Option<usize>,
        is_told: bool,
    ) -> Result<Option<(Self, Unplaced)>> {
        let most_entries = if is_told {
            f64::INFINITY
        } else {
            DENSE * (body.sheet.text.len() / body.layout.width) as f64
        };
        let axes = Vec::from_iter(columns.iter().map(|&column| Axis {
            column,
            ..Axis::default()
        }));
        let mut found = Self {
            axes,
            values: value.map(|_| Vec::new()),
            lines: Vec::new(),
        };
        let mut seen = vec![Seen::default(); columns.len()];
        let is_absent =
            |cell: &str| cell.is_empty() || (value.is_none() && NO_LABEL.contains(&cell));
        let mut unplaced = Vec::new();
        let mut is_small = true;
        body.visit(|row| {
            let mut has_grown = false;
            for (axis, seen) in found.axes.iter_mut().zip(&mut seen) {
                let cell = row.cell(axis.column);
                if let Some(place) = seen.place(cell, axis.indices.last()) {
                    axis.indices.push(place);
                } else if let Some(&empty) = columns.iter().find(|&&at| is_absent(row.cell(at))) {
                    let is_data = row.filled() > 0 && !row.cells(0).any(cell::is_total);
                    unplaced.extend(is_data.then_some((row.line, empty)));
                    for axis in &mut found.axes {
                        axis.indices.truncate(found.lines.len());
                    }
                    return Ok(true);
                } else {
                    seen.places.insert(cell.into(), axis.size as u32);
                    axis.indices.push(axis.size as u32);
                    axis.cells.push(body.label(row, axis.column)?);
                    axis.size += 1;
                    has_grown = true;
                }
            }
            if let (Some(values), Some(at)) = (&mut found.values, value) {
                values.push(body.number(row, at)?);
            }
            found.lines.push(row.line as u32);
            is_small = !has_grown || found.entries() <= most_entries;
            Ok(is_small)
        })?;
        if is_told && found.lines.is_empty() {
            return Err(ErrorKind::NoData.into());
        }
        Ok(is_small.then_some((found, unplaced)))
    }

    fn entries(&self) -> f64 {
        self.axes.iter().map(|axis| axis.size as f64).product()
    }

    /// The row-major position of each row.
    fn positions(&self) -> impl Iterator<Item = usize> {
        let position = |row| {
            self.axes
                .iter()
                .fold(0, |at, axis| at * axis.size + axis.indices[row] as usize)
        };
        (0..self.lines.len()).map(position)
    }

    /// The number of rows whose labels an earlier row has too.
    fn repeats(&self) -> usize {
        let mut is_taken = vec![false; self.entries() as usize];
        let is_repeat = |&at: &usize| replace(&mut is_taken[at], true);
        self.positions().filter(is_repeat).count()
    }

    /// Whether labels recur and fill a fair part of a tensor, and yet rows avoid each other's places,
    /// as measurements would not.
    fn is_grid(&self, body: &Body, has_value_column: bool) -> bool {
        let rows = self.lines.len() as f64;
        let entries = self.entries();
        let largest = self.axes.iter().map(|axis| axis.size).max().unwrap_or(0) as f64;
        if entries > DENSE * rows || largest >= rows || has_value_column {
            return entries <= DENSE * rows && largest < rows;
        }
        let is_index = |axis: &Axis| {
            axis.cells
                .iter()
                .all(|cell| cell::is_integer(cell) || cell::is_text(cell))
        };
        let has_words = self
            .axes
            .iter()
            .any(|axis| body.layout.labels.contains(&axis.column));
        let by_chance = rows - entries * (1.0 - (-rows / entries).exp());
        // Numbers could be measurements, so they need more evidence than words.
        let is_full = rows >= 0.75 * entries;
        let (is_surprising, most_repeats) = match has_words {
            true => (is_full || by_chance >= 3.0, by_chance / 4.0),
            false => (
                by_chance >= if is_full { 3.0 } else { 15.0 },
                by_chance / 20.0,
            ),
        };
        (!body.layout.names.is_empty() || self.axes.iter().all(is_index))
            && 1.5 * largest <= rows
            && is_surprising
            && self.repeats() as f64 <= most_repeats
    }

    /// Whether it is a grid in which no two rows have the same labels.
    fn is_keyed(&self, body: &Body) -> bool {
        self.is_grid(body, false) && self.repeats() == 0
    }

    /// Makes one mode of a column of dates and one of times of day.
    fn join_clock(&mut self) {
        let find = |test: fn(&str) -> bool| {
            self.axes
                .iter()
                .position(|axis| axis.cells.iter().all(|cell| test(cell)))
        };
        let Some((day, clock)) = find(is_date)
            .zip(find(is_clock))
            .filter(|(day, clock)| day != clock)
        else {
            return;
        };
        let times = self.axes.remove(clock);
        let axis = &mut self.axes[day - usize::from(clock < day)];
        let days = take(&mut axis.cells);
        let mut places = FxHashMap::default();
        for (index, &time) in axis.indices.iter_mut().zip(&times.indices) {
            *index = *places.entry((*index, time)).or_insert_with(|| {
                axis.cells.push(format!(
                    "{} {}",
                    days[*index as usize], times.cells[time as usize]
                ));
                axis.cells.len() as u32 - 1
            });
        }
        axis.size = axis.cells.len();
        axis.clock = Some(times.column);
    }

    /// Types and sorts the labels of each mode.
    fn arrange(&mut self, body: &Body, is_told: bool) -> Result<()> {
        if body.options.series && body.options.modes.is_empty() {
            self.join_clock();
        }
        // A later column that never changes, such as a unit, is no mode.
        if !is_told && self.axes.iter().filter(|axis| axis.size > 1).count() > 1 {
            let first = self.axes[0].column;
            self.axes
                .retain(|axis| axis.size > 1 || axis.column == first);
        }
        for axis in &mut self.axes {
            if !is_told {
                axis.check_spelling(&self.lines)?;
            }
            let name = body.layout.name(axis.column).map(String::from);
            axis.mode = body.mode(name, take(&mut axis.cells), true)?;
            if let Some(labels) = &mut axis.mode.labels {
                let places = labels.sort();
                let slots = fill_gaps(labels);
                axis.size = labels.len();
                axis.indices
                    .iter_mut()
                    .for_each(|index| *index = slots[places[*index as usize]] as u32);
            }
        }
        if body.options.series && body.options.modes.is_empty() {
            self.axes.sort_by_key(|axis| {
                let is_dates = matches!(axis.mode.labels, Some(Labels::Dates(_)));
                let is_year = body.layout.is_named(axis.column, &["year", "time"]);
                (!is_dates, !is_year)
            });
        }
        if body.options.documents && body.options.modes.is_empty() {
            let is_named = |axis: &Axis, names| body.layout.is_named(axis.column, names);
            self.axes
                .sort_by_key(|axis| (is_named(axis, &WORDS), !is_named(axis, &DOCUMENTS)));
        }
        Ok(())
    }

    /// Counts of events stay sparse, unless they are a series.
    pub(super) fn into_table(self, options: &ReadOptions, notes: Vec<String>) -> Result<Table> {
        let shape = Vec::from_iter(self.axes.iter().map(|axis| axis.size));
        let content = if self.values.is_none() && !options.series {
            let rows = self.lines.len();
            let indices =
                (0..rows).flat_map(|row| self.axes.iter().map(move |axis| axis.indices[row]));
            let counts = Sparse::new(shape.clone(), indices.collect(), vec![1.0; rows])?;
            // Events are meant to repeat, so the counts are listed again without that record.
            Content::Sparse(Sparse::new(
                shape,
                counts.indices().into(),
                counts.values().into(),
            )?)
        } else {
            Content::Dense(self.to_dense(shape)?)
        };
        let modes = self.axes.into_iter().map(|axis| axis.mode).collect();
        Ok(Table {
            content,
            modes,
            columns: None,
            is_long: true,
            notes,
        })
    }

    /// An absent entry is a gap, or no event.
    fn to_dense(&self, shape: Vec<usize>) -> Result<Tensor> {
        let rows = self.lines.len();
        if self.entries() > FREE_ENTRIES + ENTRIES_PER_ROW * rows as f64 {
            let found = format!("{rows} rows as a dense {} tensor", ShapeDisplay(&shape));
            let remedy = "choose fewer columns of indices with --modes";
            return Err(Error::unsupported(found, remedy));
        }
        let mut entries = memory::zeros(&shape)?;
        if let Some(values) = &self.values {
            entries.fill(f64::NAN);
            let mut is_taken = vec![false; entries.len()];
            for (row, at) in self.positions().enumerate() {
                if replace(&mut is_taken[at], true) {
                    let first = self.positions().take_while(|&other| other != at).count();
                    let cause = format!(
                        "line {} has the same indices; keep one of the two, or pass --layout wide",
                        self.lines[first]
                    );
                    return Err(Error::bad_line(self.lines[row] as usize, cause));
                }
                entries[at] = values[row];
            }
        } else {
            self.positions().for_each(|at| entries[at] += 1.0);
        }
        Ok(Tensor::from_vec(&shape, entries)?)
    }
}

impl Axis {
    /// Refuses a rare label that differs from a common one only in case, width or a full stop.
    fn check_spelling(&self, lines: &[u32]) -> Result<()> {
        let mut counts = vec![0usize; self.size];
        self.indices
            .iter()
            .for_each(|&index| counts[index as usize] += 1);
        let mut commonest_first = Vec::from_iter(0..self.size);
        commonest_first.sort_by_key(|&index| Reverse(counts[index]));
        let mut folded = FxHashMap::default();
        for index in commonest_first {
            let cell = &self.cells[index];
            let key = String::from_iter(cell.trim_end_matches('.').nfkc()).to_lowercase();
            let usual = *folded.entry(key).or_insert(index);
            if self.cells[usual] != *cell
                && 2 * counts[index] < counts[usual]
                && cell::is_text(cell)
            {
                let earlier = self.indices.iter().take_while(|&&at| at as usize != index);
                let line = lines[earlier.count()] as usize;
                let usual = excerpt(&self.cells[usual]);
                let doubt = format!("{} may be a label of its own, or {usual}", excerpt(cell));
                let flags = "one spelling, or --layout long to keep both";
                return Err(ambiguous(line, doubt, flags));
            }
        }
        Ok(())
    }
}

/// Adds to sorted `labels` the few that a count from 0 or 1, or a calendar, skips. Returns where the
/// old ones went.
fn fill_gaps(labels: &mut Labels) -> Vec<usize> {
    let count = labels.len();
    let spread = match &*labels {
        Labels::Integers(numbers)
            if (0..=1).contains(&numbers[0]) && numbers[count - 1] <= 2 * count as i64 =>
        {
            let places = numbers.iter().map(|number| (number - numbers[0]) as usize);
            let all = (numbers[0]..=numbers[count - 1]).collect();
            Some((places.collect(), Labels::Integers(all)))
        }
        Labels::Dates(dates) => Calendar::new(labels)
            .filter(|calendar| calendar.fill() >= 0.75)
            .and_then(|calendar| {
                calendar.spread(&Vec::from_iter(dates.iter().flat_map(|date| date.parse())))
            }),
        _ => None,
    };
    let Some((places, all)) = spread else {
        return (0..count).collect();
    };
    *labels = all;
    places
}
