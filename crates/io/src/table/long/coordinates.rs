//! The entries of a long table, once its columns are chosen.

use std::mem::{replace, take};

use polyad_tensor_core::{Tensor, memory};
use rustc_hash::FxHashMap;

use super::axis::{Axis, Seen};
use crate::array::dates::{is_clock, is_date};
use crate::array::loaded::Content;
use crate::table::body::Body;
use crate::table::row_value::RowValue;
use crate::table::{DOCUMENTS, Table, WORDS, ambiguous, cell};
use crate::{Error, ErrorKind, Labels, Positions, Result, Sparse};

/// A table that lists fewer than one entry in so many is not taken for a tensor unasked, and stays
/// sparse.
const DENSE: f64 = 20.0;
/// How programs write that an event has no label. `None` or `Na` may be one.
const NO_LABEL: [&str; 6] = ["NA", "N/A", "#N/A", "<NA>", "NaN", "NULL"];

/// The entries that a long table lists, one for each row.
pub(in crate::table) struct Coordinates {
    pub(super) axes: Vec<Axis>,
    /// `None` if the rows are events, which are counted.
    values: Option<Vec<f64>>,
    row_value: Option<RowValue>,
    pub(super) lines: Vec<u32>,
}

/// The line and the column of each empty label.
type Unplaced = Vec<(usize, usize)>;

impl Coordinates {
    /// Unless it `is_told` that the table is long, this gives up once the labels are too many for a
    /// grid, which makes it cheap on a wide table.
    pub(super) fn gather(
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
            row_value: value.map_or(Some(RowValue::Event), |at| {
                Some(RowValue::Column(body.layout.name(at)?.to_owned()))
            }),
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

    pub(super) fn entries(&self) -> f64 {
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
    pub(super) fn is_grid(&self, body: &Body, has_value_column: bool) -> bool {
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
    pub(super) fn is_keyed(&self, body: &Body) -> bool {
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
    pub(super) fn arrange(
        &mut self,
        body: &Body,
        is_told: bool,
        notes: &mut Vec<String>,
    ) -> Result<()> {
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
            if let Some((line, doubt)) = axis.misspelling(&self.lines) {
                if !is_told {
                    let flags = "one spelling, or --layout long to keep both";
                    return Err(ambiguous(line, doubt, flags));
                }
                notes.push(format!("line {line}: {doubt}; both are kept"));
            }
            let name = body.layout.name(axis.column).map(String::from);
            axis.mode = body.mode(name, take(&mut axis.cells), true)?;
            if let Some(labels) = &mut axis.mode.labels {
                let places = labels.sort();
                let slots = labels.add_skipped();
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

    /// The index of each row along each mode, row by row.
    fn indices(&self) -> Vec<u32> {
        let of_row = |row| self.axes.iter().map(move |axis| axis.indices[row]);
        (0..self.lines.len()).flat_map(of_row).collect()
    }

    pub(in crate::table) fn into_positions(self, notes: Vec<String>) -> Positions {
        Positions {
            indices: self.indices(),
            modes: self.axes.into_iter().map(|axis| axis.mode).collect(),
            first_index: 0,
            notes,
        }
    }

    /// Counts stay sparse, and so do readings that fill little of their tensor. A series does not.
    pub(in crate::table) fn into_table(mut self, body: &Body, notes: Vec<String>) -> Result<Table> {
        let options = body.options;
        let shape = Vec::from_iter(self.axes.iter().map(|axis| axis.size));
        let rows = self.lines.len();
        let are_readings = self.values.is_some() && !options.counts;
        let is_filled = self.entries() <= DENSE * rows as f64;
        let content = if are_readings && is_filled {
            Content::Dense(self.to_dense(shape)?)
        } else {
            let values = self.values.take().unwrap_or_else(|| vec![1.0; rows]);
            let mut listed = Sparse::new(shape, self.indices(), values)?;
            listed.number_lines(&self.lines);
            match listed.repeats.take() {
                Some(repeats) if are_readings || !repeats.are_counts => return Err(repeats.error()),
                _ if options.series => {
                    Content::Dense(listed.to_dense(if are_readings { f64::NAN } else { 0.0 })?)
                }
                _ => Content::Sparse(listed),
            }
        };
        Ok(Table {
            content,
            modes: self.axes.into_iter().map(|axis| axis.mode).collect(),
            columns: None,
            marks_gaps: are_readings,
            row_value: self.row_value,
            notes,
        })
    }

    /// The readings, with NaN for an absent one.
    fn to_dense(&self, shape: Vec<usize>) -> Result<Tensor> {
        let mut entries = memory::zeros(&shape)?;
        entries.fill(f64::NAN);
        let mut is_taken = vec![false; entries.len()];
        let readings = self.positions().zip(self.values.iter().flatten());
        for (row, (at, &value)) in readings.enumerate() {
            if replace(&mut is_taken[at], true) {
                let first = self.positions().take_while(|&other| other != at).count();
                let cause = format!(
                    "line {} has the same indices; add a column to --modes, combine the two rows, or pass --layout wide to read rows as samples",
                    self.lines[first]
                );
                return Err(Error::bad_line(self.lines[row] as usize, cause));
            }
            entries[at] = value;
        }
        Ok(Tensor::from_vec(&shape, entries)?)
    }
}
