//! Telling titles and the header from the first rows of data.

use std::ops::Range;

use super::cell::{self, distinct, is_integer, is_number, is_text};
use super::levels::levels;
use super::sheet::{Row, Sheet, WHITESPACE, column, holds_words};
use super::{ReadOptions, ambiguous};
use crate::array::dates::is_date;
use crate::text::excerpt;
use crate::{ErrorKind, Result};

/// How the first rows of a file divide.
pub(super) struct Top {
    /// The rows of the header, above which are titles.
    pub(super) header: Range<usize>,
    /// Whether a row of its own, below a header of several levels, names the labels of the rows.
    pub(super) has_name_row: bool,
    /// Whether the header has no cell for the first column, as R writes it.
    pub(super) is_short: bool,
    /// Whether numbers name the columns, and the first column is their counterpart for the rows.
    pub(super) has_corner: bool,
}

/// What a typical row of data looks like, against which titles and headers stand out.
pub(super) struct Pattern<'a> {
    head: &'a [Row],
    options: &'a ReadOptions,
    /// Whether cells are parted by whitespace, so that a title has as many cells as words.
    is_spaced: bool,
    /// The number of leading columns that label the rows: `index_columns` if it is given, and
    /// otherwise the cells before the first number.
    labels: usize,
    /// For each column up to the last that is filled, whether it holds words.
    is_words: Vec<bool>,
    /// The number of cells in a typical row, including empty cells at its end.
    pub(super) len: usize,
}

impl<'a> Pattern<'a> {
    /// Judged on the later rows of `head`, which are least likely to be titles.
    pub(super) fn of(head: &'a [Row], sheet: &Sheet, options: &'a ReadOptions) -> Result<Self> {
        let with_numbers = head.iter().filter(|row| row.cells(0).any(is_number));
        let mut rows = Vec::from_iter(with_numbers.cloned());
        if rows.is_empty() {
            rows.push(head.last().ok_or(ErrorKind::NoData)?.clone());
        }
        let later = &rows[rows.len() / 2..];
        let first_number = later
            .iter()
            .filter_map(|row| row.cells(0).position(is_number))
            .min();
        // The median of at least three, so that one ragged row is outvoted.
        let mut lens = Vec::from_iter(rows.iter().rev().take(later.len().max(3)).map(Row::len));
        lens.sort_unstable();
        let len = lens[lens.len() / 2];
        let filled = later.iter().map(Row::filled).max().unwrap_or(0).min(len);
        Ok(Self {
            head,
            options,
            is_spaced: sheet.delimiter == Some(WHITESPACE),
            labels: options.index_columns.or(first_number).unwrap_or(0),
            is_words: (0..filled)
                .map(|at| first_number.is_some() && holds_words(later, at))
                .collect(),
            len,
        })
    }

    /// Finds the header. It tries a row with all the column names that the options ask for,
    /// then a header of several levels, and then the first row below the titles.
    ///
    /// # Errors
    /// A row that can be read in two ways. The message names the flags that decide.
    pub(super) fn top(&self) -> Result<Top> {
        let top = |header| Top {
            header,
            has_name_row: false,
            is_short: false,
            has_corner: false,
        };
        let asked = || self.options.modes.iter().chain(&self.options.value);
        let names_all = |row: &Row| {
            asked().count() > 0
                && row.len() >= self.len
                && asked().all(|name| row.cells(0).any(|cell| cell == name))
        };
        if let Some(at) = self.head.iter().position(names_all) {
            return Ok(top(at..self.words_from(at + 1)));
        }
        if self.options.header != Some(false) {
            if let Some(header) = self.levels_above_names() {
                return Ok(Top {
                    has_name_row: true,
                    ..top(header)
                });
            }
            if let Some((header, first)) = self.two_levels() {
                return Ok(Top {
                    has_corner: first > self.labels,
                    ..top(header)
                });
            }
        }
        let first_filled = self.head.iter().position(|row| row.filled() > 0);
        let start = match self.options.skip_rows {
            Some(_) => first_filled.unwrap_or(0),
            None => self.table_start(),
        };
        let row = &self.head[start];
        let is_short = !self.spans(row) && self.is_short(row);
        let labels = self.labels.saturating_sub(is_short.into());
        let has_corner = self.options.header != Some(false) && self.has_corner(start);
        let is_header = match self.options.header {
            Some(is_header) => is_header,
            None if has_corner => true,
            None if self.is_broken_by(row) || (is_short && row.cells(labels).any(is_text)) => {
                is_text_header(row, labels)?
            }
            None => is_numeric_header(row, &self.head[start + 1..], self.labels)?,
        };
        if !is_header {
            return Ok(top(start..start));
        }
        // A short header must plainly be one. A single bare word above rows that are numbered
        // 1, 2, 3 may as well be a title.
        let is_plain =
            row.len() > 1 || row.is_quoted() || self.labels > 0 || self.options.header.is_some();
        if !(self.spans(row) || (is_short && is_plain && self.has_row_names())) {
            let doubt = format!(
                "the row has {} cells and those below have {}, so it may be a title or a header",
                row.filled(),
                self.is_words.len()
            );
            let flags = "--skip-rows if it is a title, or --index-columns 1 if the first column has no name";
            return Err(ambiguous(row.line, doubt, flags));
        }
        // Names that repeat, or leave gaps, may stand above numbers that tell the columns apart.
        let mut end = self.words_from(start + 1);
        let last = &self.head[end - 1];
        let names = distinct(last.cells(labels).filter(|cell| !cell.is_empty()));
        let is_grouped = labels + names < self.is_words.len();
        if is_grouped && end + 1 < self.head.len() {
            let below = &self.head[end + 1..];
            end += usize::from(is_numeric_header(&self.head[end], below, self.labels)?);
        }
        Ok(Top {
            is_short,
            has_corner,
            ..top(start..end)
        })
    }

    /// The end of the rows of words, such as units, from `start` on, unless no data follows them.
    fn words_from(&self, start: usize) -> usize {
        let data = self.head[start..]
            .iter()
            .position(|row| !self.is_all_words(row));
        start + data.filter(|_| self.is_words.len() > 1).unwrap_or(0)
    }

    /// A header of several levels as pandas writes it, above a row with only the rows' name.
    fn levels_above_names(&self) -> Option<Range<usize>> {
        let labels = self.labels.max(1);
        let start = self.head.iter().position(|row| row.filled() > labels)?;
        // A tensor has at most 32 modes, so the row of names is among the next 33 rows.
        let depth = self.head[start..]
            .iter()
            .take(33)
            .position(|row| row.filled() <= labels)?;
        let header = &self.head[start..start + depth];
        let repeats =
            header[0].cell(labels) == header[0].cell(labels + 1) && self.is_all_words(&header[0]);
        // Polyad quotes its header alone, and may have one label in a level.
        let is_own =
            header.iter().all(Row::is_quoted) && !self.head.get(start + depth + 1)?.last_is_quoted;
        let is_product = || levels(header, labels..self.len, if is_own { 1 } else { 2 }).is_some();
        (depth > 1 && (is_product() || (depth == 2 && repeats))).then_some(start..start + depth)
    }

    /// Two rows, one of them words, that run through all pairs of their labels, and the column at
    /// which they begin.
    fn two_levels(&self) -> Option<(Range<usize>, usize)> {
        let start = self.head.iter().position(|row| self.spans(row))?;
        let header = self.head.get(start..start + 2)?;
        let is_product = |&first: &usize| levels(header, first..self.len, 2).is_some();
        let first = [self.labels, self.labels.max(1)]
            .into_iter()
            .find(is_product)?;
        let has_words = header
            .iter()
            .any(|row| row.cells(first).all(|cell| !is_number(cell)) && self.is_broken_by(row));
        has_words.then_some((start..start + 2, first))
    }

    /// The first row that is not a title.
    fn table_start(&self) -> usize {
        let filled = self.is_words.len();
        let is_data = |row: &Row| {
            row.len() >= filled && row.cells(self.labels).any(is_number) && !self.is_broken_by(row)
        };
        // A padded line such as `Year,2024,,,` is no data if a header follows it.
        let is_header = |row: &Row| self.is_all_words(row) && self.spans(row);
        let is_full = |row: &Row| is_data(row) && row.filled() > 2.min(filled - 1);
        let data = self.head.iter().position(is_full);
        let data = data.or_else(|| self.head.iter().position(is_data));
        let above = &self.head[..data.unwrap_or(0)];
        match above.iter().rposition(is_header) {
            Some(last) if self.is_spaced || filled <= 1 => last,
            Some(last) => {
                let title = above[..last].iter().rposition(|row| !is_header(row));
                title.map_or(0, |title| title + 1)
            }
            None => above.iter().take_while(|row| self.is_title(row)).count(),
        }
    }

    /// Whether `row` has text where the data has numbers.
    fn is_broken_by(&self, row: &Row) -> bool {
        (self.labels..row.filled())
            .any(|at| self.is_words.get(at) != Some(&true) && is_text(row.cell(at)))
    }

    /// Whether `row` has text and nothing like a number where the data has numbers, and is not a
    /// row of data with a mistake in it.
    fn is_all_words(&self, row: &Row) -> bool {
        let has_one_number = self.is_words.iter().filter(|&&is_words| !is_words).count() == 1;
        let is_label_of_data = |at: usize| {
            let label = row.cell(at);
            let recurs = || column(self.head, at).filter(|&cell| cell == label).count() > 1;
            let has_digit = |cell: &str| cell.contains(char::is_numeric);
            let is_mistake = || has_one_number && row.cells(self.labels).any(has_digit);
            self.is_words[at] && !label.is_empty() && (is_date(label) || recurs() || is_mistake())
        };
        self.is_broken_by(row)
            && !row.cells(self.labels).any(cell::is_quantity)
            && (row.line == self.head[0].line || !(0..self.is_words.len()).any(is_label_of_data))
    }

    /// Whether `row` has a cell for each column, and is not a title padded with delimiters.
    fn spans(&self, row: &Row) -> bool {
        let filled = self.is_words.len();
        row.len() >= filled && (filled.min(2)..=self.len).contains(&row.filled())
    }

    /// Whether `row` has a cell for each column but the first.
    fn is_short(&self, row: &Row) -> bool {
        row.len() + 1 == self.len && row.filled() + 1 >= self.is_words.len()
    }

    /// Whether the first column may be the row names that a short header leaves out.
    fn has_row_names(&self) -> bool {
        let rows = &self.head[1..];
        let counts = rows.len() > 2 && cell::counts(column(rows, 0));
        self.labels > 0
            || (self.options.index_columns.is_none()
                && (counts || (self.head[0].is_quoted() && self.len > 2)))
    }

    fn is_title(&self, row: &Row) -> bool {
        let may_be_header =
            self.is_short(row) && self.has_row_names() && !row.cells(0).any(is_number);
        let is_prose = row.cells(0).any(is_text) && (self.is_spaced || row.filled() == 1);
        let is_label_and_numbers = !self.is_broken_by(row) && row.filled() > 1;
        row.filled() == 0
            || (is_prose && !is_label_and_numbers && !self.spans(row) && !may_be_header)
    }

    /// Whether row `at` has numbers in order after a corner that is empty, or is a word above a
    /// column of numbers.
    fn has_corner(&self, at: usize) -> bool {
        let row = &self.head[at];
        let below = &self.head[at + 1..];
        let side = column(below, 0);
        let across = cell::monotone(row.cells(1)).map_or(0, |numbers| numbers.len());
        let is_down = below.len() > 1 && cell::monotone(side.clone()).is_some();
        if below.is_empty() || side.clone().any(str::is_empty) || row.cells(1).any(is_text) {
            return false;
        }
        match row.cell(0) {
            "" => {
                self.labels > 0
                    || cell::counts(side.clone())
                    || (across > 1
                        && (is_down || cell::counts(row.cells(1)) || side.clone().all(is_integer)))
            }
            // Names in quotes above numbers without them are a header of the usual kind.
            _ if row.is_quoted() && !below[0].first_is_quoted => false,
            corner => cell::is_word(corner) && self.labels == 0 && across > 1 && is_down,
        }
    }
}

/// Accepts as a header a `row` that has text where the data has numbers. It never returns `false`.
///
/// # Errors
/// The row also has numbers that are neither years nor quoted, so it may be data with a mistake.
fn is_text_header(row: &Row, labels: usize) -> Result<bool> {
    let (texts, others): (Vec<usize>, _) =
        (labels..row.filled()).partition(|&at| is_text(row.cell(at)));
    let numbers = cell::monotone(others.iter().map(|&at| row.cell(at)));
    let has_years = numbers.is_some_and(|numbers| numbers.len() > 1 && numbers.iter().all(is_year));
    if !row.cells(labels).any(is_number) || has_years || (row.is_quoted() && row.len() > 1) {
        return Ok(true);
    }
    let at = texts.first().copied().unwrap_or(labels);
    let doubt = format!(
        "column {} holds {} among numbers, so the row may be a header, a title or a mistake",
        at + 1,
        excerpt(row.cell(at))
    );
    let flags = "--header yes or --skip-rows, or correct the cell";
    Err(ambiguous(row.line, doubt, flags))
}

fn is_year(number: &f64) -> bool {
    number.fract() == 0.0 && (1700.0..=2200.0).contains(number)
}

/// Whether the numbers in `row` after its `labels` name the columns of the rows `below`, as years,
/// wavelengths or pandas' `0,1,2` do. A test named `is_alone_…` holds for `row` and for no row
/// below it.
///
/// # Errors
/// The row has weak signs of a header, so the user must decide.
fn is_numeric_header(row: &Row, below: &[Row], labels: usize) -> Result<bool> {
    // Quotes are no sign of a header if they only protect a comma in a number.
    let is_alone_in_quotes = row.is_quoted()
        && !row.cells(0).any(|cell| cell.contains(','))
        && !below.iter().any(Row::is_quoted);
    if below.is_empty() {
        return Ok(false);
    }
    let in_order = |row: &Row| cell::monotone(row.cells(labels));
    let Some(numbers) = in_order(row).filter(|_| !is_alone_in_quotes) else {
        return Ok(is_alone_in_quotes);
    };
    let count = numbers.len();
    let is_alone = |test: &dyn Fn(&Row) -> bool| test(row) && !below.iter().any(test);
    let is_alone_whole =
        is_alone(&|row| row.filled() > labels && row.cells(labels).all(is_integer));
    let is_alone_in_order = is_alone(&|row| in_order(row).is_some());
    // Each number lies outside the range of its column by more than the width of that range.
    let is_apart = below.len() > 2
        && numbers.iter().enumerate().all(|(at, &number)| {
            let values = column(below, labels + at).filter_map(cell::number);
            let least = values.clone().fold(f64::INFINITY, f64::min);
            let most = values.fold(f64::NEG_INFINITY, f64::max);
            number < 2.0 * least - most || number > 2.0 * most - least
        });
    let is_straight = |three: &[f64]| (three[0] + three[2] - 2.0 * three[1]).abs() < 1e-9;
    let is_even = |numbers: Vec<f64>| numbers.len() > 2 && numbers.windows(3).all(is_straight);
    let is_alone_even = is_alone(&|row| in_order(row).is_some_and(is_even));
    // The numbers may be coordinates if the rows have labels, or if the numbers are as large as
    // wavelengths.
    let is_axis = labels > 0 || numbers[0] >= 100.0;
    // Years need three columns, or one column beside labels.
    let are_years = numbers.iter().all(is_year) && count + 2 * labels > 2;
    let is_from_zero = row.cell(labels) == "0" && cell::counts(row.cells(labels));

    let looks_like_names = are_years
        || (is_axis && is_alone_even)
        || (is_from_zero && count > 1)
        || (is_axis && count > 3 && is_apart);
    let is_long_axis = count > 7 && below.len() > 2 && is_alone_in_order && is_axis;
    // Hours or doses are rounder than what is measured at them. A first state can be too, but then
    // the time goes on from it.
    let is_rounder = |unit: f64| {
        let is_multiple = |number: f64| (number / unit - (number / unit).round()).abs() < 1e-9;
        let is_round = |row: &&Row| row.cells(labels).filter_map(cell::number).all(is_multiple);
        is_round(&row) && 10 * below.iter().filter(is_round).count() < below.len()
    };
    let is_scale = count > 2
        && below.len() > 2
        && numbers[0] < numbers[1]
        && cell::monotone(column(below, labels)).is_none()
        && match numbers[0] == 0.0 {
            true => [1.0, 0.5, 0.25, 0.1].into_iter().any(is_rounder),
            false => count > 3 && is_rounder(1.0),
        };
    let are_hours = is_scale && is_alone_whole && count > 3 && numbers[0] == 0.0;
    if (looks_like_names && (is_alone_whole || is_apart)) || is_long_axis || are_hours {
        return Ok(true);
    }
    let are_lone_years = are_years && count > 2 && is_alone_in_order;
    let is_outlier = count > 2
        && below.len() > 4
        && is_axis
        && (is_apart || (is_alone_whole && is_alone_in_order));
    if (is_axis && is_alone_even)
        || are_lone_years
        || is_outlier
        || is_scale
        || (is_from_zero && (count > 1 || is_alone_whole))
    {
        let shown = Vec::from_iter(row.cells(labels).take(4)).join(", ");
        let doubt = format!("the row that begins {shown} may be column names or data");
        return Err(ambiguous(row.line, doubt, "--header yes or --header no"));
    }
    Ok(false)
}
