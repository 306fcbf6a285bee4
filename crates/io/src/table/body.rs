//! The rows, numbers and labels of a table whose layout is known.

use std::cell::OnceCell;

use jiff::{Span, civil};

use super::cell::{self, Decimal};
use super::layout::Layout;
use super::sheet::{Row, Sheet};
use super::{ReadOptions, ambiguous};
use crate::array::{date_order, dates};
use crate::text::excerpt;
use crate::{Error, ErrorKind, Labels, Mode, Result};

pub(super) struct Body<'a> {
    pub(super) sheet: &'a Sheet,
    pub(super) layout: &'a Layout,
    pub(super) options: &'a ReadOptions,
    /// Found when the first number with a mark is met.
    decimal: OnceCell<Decimal>,
}

impl<'a> Body<'a> {
    pub(super) fn new(sheet: &'a Sheet, layout: &'a Layout, options: &'a ReadOptions) -> Self {
        let given = options.decimal_comma.map(|is_comma| match is_comma {
            true => Decimal::Comma,
            false => Decimal::Point,
        });
        let decimal = given.map(OnceCell::from).unwrap_or_default();
        Self {
            sheet,
            layout,
            options,
            decimal,
        }
    }

    /// Hands each row to `visit`, while that answers `true`.
    pub(super) fn visit(&self, mut visit: impl FnMut(&Row) -> Result<bool>) -> Result<()> {
        let mut rows = self.sheet.rows();
        let expected = self.layout.width;
        while let Some(row) = rows.next() {
            if row.line < self.layout.head[0].line {
                continue;
            }
            let line = row.line;
            if row.len() != expected
                && row.filled() > 0
                && (row.len() < expected || row.filled() > expected)
            {
                let found = row.filled().max(row.len().min(expected));
                return Err(ErrorKind::RaggedRow {
                    line,
                    found,
                    expected,
                }
                .into());
            }
            if !visit(row)? {
                break;
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn number(&self, row: &Row, column: usize) -> Result<f64> {
        let cell = row.cell(column);
        let decimal = match self.decimal.get() {
            Some(&decimal) => decimal,
            None if !cell.contains([',', '.']) => Decimal::Point,
            None => self
                .detect_decimal()
                .map(|decimal| *self.decimal.get_or_init(|| decimal))?,
        };
        let remedy = match cell::parse(cell, decimal) {
            Some(value) if value.is_infinite() && cell.contains(|c: char| c.is_ascii_digit()) => {
                "it is beyond the range of f64, so rescale the data"
            }
            Some(value) => return Ok(value),
            None if cell::is_number(cell) => {
                "the file has both decimal points and decimal commas; use one mark, and check --decimal"
            }
            None if cell::is_spreadsheet_error(cell) => {
                "correct the formula, or write a missing value as NA"
            }
            None if cell::is_quantity(cell) => {
                "write plain numbers such as -3.75, without units, brackets, % or $"
            }
            None => {
                "write a missing value as NA, or name leading columns of labels with --index-columns"
            }
        };
        Err(bad_cell(row, column, remedy))
    }

    /// Decided by the first cell that is a number under one mark only.
    fn detect_decimal(&self) -> Result<Decimal> {
        // `1.234` is taken at face value, except between semicolons: the countries that use those
        // also part thousands with points.
        let is_doubtful = |cell: &str| cell.contains(',') || self.sheet.delimiter == Some(b';');
        let mut found = None;
        let mut doubt = None;
        self.visit(|row| {
            let cells = self.layout.kept.iter().map(|&column| row.cell(column));
            for cell in cells.filter(|cell| cell.contains([',', '.'])) {
                match [Decimal::Point, Decimal::Comma].map(|mark| cell::parse(cell, mark)) {
                    [Some(_), None] => found = found.or(Some(Decimal::Point)),
                    [None, Some(_)] => found = found.or(Some(Decimal::Comma)),
                    [Some(point), Some(comma)] if doubt.is_none() && is_doubtful(cell) => {
                        let text = format!("{} may be {point} or {comma}", excerpt(cell));
                        let flags = "--decimal point or --decimal comma";
                        doubt = Some(ambiguous(row.line, text, flags));
                    }
                    _ => {}
                }
            }
            Ok(found.is_none())
        })?;
        found.map_or(doubt.map_or(Ok(Decimal::Point), Err), Ok)
    }

    pub(super) fn label(&self, row: &Row, column: usize) -> Result<String> {
        // A stray quote would swallow the rows up to the next one.
        let swallows_rows = row.cell(column).split_once('\n').is_some_and(|(first, _)| {
            let cells = first.matches([',', ';', '\t', '|', ' ']).count() + 1;
            column + cells >= self.layout.width && first.ends_with(|c: char| c.is_ascii_digit())
        });
        if swallows_rows {
            let remedy = "close the quote on the line that opens it";
            return Err(bad_cell(row, column, remedy));
        }
        Ok(cell::label(row.cell(column)))
    }

    /// A mode of typed `labels`. If they are to be put in order, doubtful dates are an error.
    pub(super) fn mode(
        &self,
        name: Option<String>,
        labels: Vec<String>,
        is_ordered: bool,
    ) -> Result<Mode> {
        let dates = match date_order::read_strictly(&labels, self.options.date_order) {
            Err(error) if is_ordered => return Err(error),
            dates => dates.ok().flatten(),
        };
        // A spreadsheet counts days, and shows the count where a cell has lost its format.
        let is_date = name
            .as_deref()
            .is_some_and(|name| name.eq_ignore_ascii_case("date"));
        let from_serial = |label: &String| {
            let days: i32 = label.parse().ok()?;
            (is_date && (10_000..80_000).contains(&days))
                .then(|| civil::date(1899, 12, 30).at(0, 0, 0, 0) + Span::new().days(days))
        };
        let labels = match dates.or_else(|| labels.iter().map(from_serial).collect()) {
            Some(dates) => dates::to_labels(&dates),
            None => Labels::parse(labels),
        };
        Ok(Mode {
            name,
            labels: Some(labels),
        })
    }
}

fn bad_cell(row: &Row, column: usize, remedy: &'static str) -> Error {
    let text = row.cell(column).chars().take(40).collect();
    Error::from(ErrorKind::BadCell {
        line: row.line,
        column: column + 1,
        text,
        remedy,
    })
}
