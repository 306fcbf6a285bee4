//! What the text of one cell means.

use std::collections::HashSet;

use super::write::is_formula;
use crate::array::dates::is_date;
use crate::array::mode::normalise;

/// The ways to write a missing value, in any case.
const MISSING: [&str; 8] = ["", "NA", "N/A", "#N/A", "<NA>", "NaN", "null", "None"];
const SPREADSHEET_ERRORS: [&str; 7] = [
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!",
];
/// What may part thousands, besides the mark that is not the decimal one.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// The mark before the decimals.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Decimal {
    Point,
    Comma,
}

/// The value of a `cell` that is a number under one decimal mark or the other.
pub(super) fn number(cell: &str) -> Option<f64> {
    let value = parse(cell, Decimal::Point).or_else(|| parse(cell, Decimal::Comma));
    value.filter(|value| !value.is_nan())
}

pub(super) fn is_number(cell: &str) -> bool {
    number(cell).is_some()
}

pub(super) fn is_text(cell: &str) -> bool {
    parse(cell, Decimal::Point).is_none() && !is_number(cell)
}

/// The value of `cell`, which is NaN if it is missing and infinite if it overflows.
#[inline]
pub(super) fn parse(cell: &str, decimal: Decimal) -> Option<f64> {
    if (decimal == Decimal::Point || !cell.contains('.'))
        && let Ok(value) = cell.parse()
    {
        Some(value)
    } else if is_among(cell, &MISSING) {
        Some(f64::NAN)
    } else if cell.eq_ignore_ascii_case("true") {
        Some(1.0)
    } else if cell.eq_ignore_ascii_case("false") {
        Some(0.0)
    } else {
        respell(cell, decimal)?.parse().ok()
    }
}

/// `cell` in Rust's spelling, without grouped thousands, a typeset minus or Fortran's `D` exponent.
fn respell(cell: &str, decimal: Decimal) -> Option<String> {
    let (mark, other) = match decimal {
        Decimal::Point => ('.', ','),
        Decimal::Comma => (',', '.'),
    };
    let cell = cell
        .replace('−', "-")
        .replace("D+", "e+")
        .replace("D-", "e-");
    let unsigned = cell.strip_prefix(['-', '+']).unwrap_or(&cell);
    let sign = &cell[..cell.len() - unsigned.len()];
    let (whole, rest) =
        unsigned.split_at(unsigned.find([mark, 'e', 'E']).unwrap_or(unsigned.len()));

    let groups: Vec<&str> = whole
        .split(|c| c == other || GROUP_MARKS.contains(&c))
        .collect();
    let well_grouped = match groups[..] {
        [] | [_] => true,
        [first, ref others @ ..] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && others.iter().all(|group| group.len() == 3)
                && !rest.contains(['e', 'E'])
        }
    };
    (well_grouped && !rest.contains(other))
        .then(|| format!("{sign}{}{}", groups.concat(), rest.replace(mark, ".")))
}

pub(super) fn is_among(cell: &str, words: &[&str]) -> bool {
    words.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

pub(super) fn is_spreadsheet_error(cell: &str) -> bool {
    SPREADSHEET_ERRORS.contains(&cell)
}

/// Whether `cell` is digits alone, perhaps with a minus.
pub(super) fn is_integer(cell: &str) -> bool {
    let digits = cell.strip_prefix('-').unwrap_or(cell);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether text is a number in disguise, such as `12%`, `$5` or `3 kg`, and so not a label.
pub(super) fn is_quantity(cell: &str) -> bool {
    let bare = cell
        .trim_start_matches(|c: char| !c.is_alphanumeric() && c != '#')
        .trim_end_matches(|c: char| !c.is_ascii_digit());
    is_spreadsheet_error(cell) || is_number(bare)
}

/// Whether `cell` is a word or a date.
pub(super) fn is_word(cell: &str) -> bool {
    is_text(cell) && cell.contains(char::is_alphanumeric) && (!is_quantity(cell) || is_date(cell))
}

/// Whether `cell` may label a sum of the other rows.
pub(super) fn is_total(cell: &str) -> bool {
    let words = ["total", "totals", "grand total", "sum", "all"];
    is_among(cell.trim_end_matches(':'), &words)
}

/// The numbers in `cells`, if all are numbers and they only rise or only fall.
pub(super) fn monotone<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Vec<f64>> {
    let values: Vec<f64> = cells.map(number).collect::<Option<_>>()?;
    let is_monotone = values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b);
    (is_monotone && !values.is_empty()).then_some(values)
}

/// Whether `cells` count up in ones from 0 or 1.
pub(super) fn counts<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> bool {
    let from = |first: usize| {
        (first..)
            .zip(cells.clone())
            .all(|(n, cell)| cell.parse() == Ok(n))
    };
    from(0) || from(1)
}

/// The label in `cell`, without the apostrophe that keeps a spreadsheet from running it.
pub(super) fn label(cell: &str) -> String {
    let unguarded = cell.strip_prefix('\'').filter(|name| is_formula(name));
    normalise(unguarded.unwrap_or(cell))
}

pub(super) fn distinct<'a>(cells: impl Iterator<Item = &'a str>) -> usize {
    HashSet::<&str>::from_iter(cells).len()
}
