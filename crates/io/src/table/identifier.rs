//! Columns of numbers that say which row it is, and so are no data.

use super::cell::{self, distinct, is_among, is_integer, is_number};
use super::sheet::{Row, column, holds_words};
use crate::array::dates::is_time;

/// Names of whole numbers that identify the rows, in the first column.
const IDENTIFIERS: [&str; 9] = [
    "#", "index", "row", "key", "no.", "sample", "subject", "patient", "run",
];
/// Names of numbers that place the rows, if they are in order in the first column.
const AXES: [&str; 11] = [
    "date",
    "time",
    "timestamp",
    "year",
    "month",
    "week",
    "day",
    "step",
    "wavelength",
    "wavenumber",
    "nm",
];
/// Names of whole numbers that tell apart the rows of one subject, after the column that names it.
const OCCASIONS: [&str; 7] = [
    "visit",
    "session",
    "trial",
    "replicate",
    "rep",
    "wave",
    "timepoint",
];
/// The ends of words that only happen to end in `id`.
const NOT_IDS: [&str; 11] = [
    "acid", "lipid", "fluid", "liquid", "grid", "oid", "solid", "valid", "humid", "paid", "bid",
];

/// Whether the numbers in column `at` say which row it is. `first` is the first column with a name.
pub(super) fn identifies(
    head: &[Row],
    names: &[String],
    at: usize,
    first: usize,
    is_series: bool,
) -> bool {
    let is_key = || {
        head.len() > 1
            && column(head, at).all(is_integer)
            && distinct(column(head, at)) == head.len()
    };
    let is_padded = |at| {
        column(head, at).any(|cell| cell.len() > 1 && cell.starts_with('0') && is_integer(cell))
    };
    if at == first && is_padded(at) && !is_padded(at + 1) && is_key() {
        return true;
    }
    let Some(name) = names.get(at) else {
        return false;
    };
    let cells = column(head, at).filter(|cell| is_number(cell));
    let is_whole = cells.clone().all(is_integer) && cells.clone().next().is_some();
    let mut words = name.split(|c: char| !c.is_alphanumeric());
    let is_camel_case = ["Id", "ID"].iter().any(|id| {
        name.strip_suffix(id)
            .is_some_and(|stem| stem.ends_with(char::is_lowercase))
    });
    let is_id = is_camel_case || words.clone().any(|word| word.eq_ignore_ascii_case("id"));
    let is_axis =
        words.next().is_some_and(|word| is_among(word, &AXES)) || (is_series && is_time(name));
    let is_in_order = head.len() > 1 && cell::monotone(cells.clone()).is_some();
    let is_counter = head.len() >= 10 && name.len() > 1 && cell::counts(column(head, at));
    // R and Polyad quote labels, and no other numbers.
    let is_quoted = at == 0
        && head
            .iter()
            .all(|row| row.first_is_quoted && !row.last_is_quoted && !row.cell(0).contains(','));
    let is_date_part =
        is_series && at < first + 3 && is_among(name, &["date", "year", "month", "day"]);
    let is_occasion = at > 0
        && is_among(name, &OCCASIONS)
        && (holds_words(head, at - 1) || identifies(head, names, at - 1, first, is_series));
    (is_whole && (is_id || is_date_part || is_occasion))
        || is_quoted
        || (at == first
            && ((is_whole && is_among(name, &IDENTIFIERS))
                || (is_axis && is_in_order)
                || (names_a_code(name) && is_key())
                || is_counter))
}

/// Whether `name` is like `userid`, `PatientNo` or `zip`.
fn names_a_code(name: &str) -> bool {
    let lower = name.to_lowercase();
    let lower = lower.trim_end_matches('.');
    let is_numbered = |suffix: &str| {
        lower.strip_suffix(suffix).is_some_and(|stem| {
            let is_new_word = stem.ends_with([' ', '_', '.', '-'])
                || name
                    .get(stem.len()..)
                    .is_some_and(|end| end.starts_with(char::is_uppercase) && end != "NO");
            // A `cell_number` may be a count.
            is_among(stem.trim_end_matches([' ', '_', '.', '-']), &IDENTIFIERS)
                || (is_new_word && !suffix.starts_with("num"))
        })
    };
    (lower.ends_with("id") && !NOT_IDS.iter().any(|end| lower.ends_with(end)))
        || ["no", "nr", "num", "number", "code"]
            .into_iter()
            .any(is_numbered)
        || ["zip", "zipcode", "postcode", "fips"].contains(&lower)
}
