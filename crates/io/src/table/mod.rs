//! Tables, as people and their programs save them.
//!
//! Every format becomes a `sheet` of cells: text with the help of `delimiter`, and `workbook` and
//! `parquet` through their libraries. `header` and `layout` find the table among titles and labels,
//! `body` yields its rows and their numbers by the rules of `cell`, and `wide` or `long` arranges
//! them.

mod body;
mod cell;
mod delimiter;
mod header;
mod identifier;
mod layout;
mod long;
mod names;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod sheet;
mod wide;
#[cfg(feature = "xlsx")]
mod workbook;
pub(crate) mod write;

pub use long::RowValue;
pub use names::{TextColumn, read_text_column};
pub use options::ReadOptions;
pub use write::{Cell, write_csv, write_labelled_csv, write_table};

use crate::array::format::Format;
use crate::array::loaded::Content;
use crate::source::Source;
use crate::{Error, ErrorKind, Mode, Positions, Result, limits, text};
use layout::Layout;
use sheet::Sheet;

/// What a long table of counts calls its documents, and its words.
const DOCUMENTS: [&str; 7] = [
    "document",
    "doc",
    "doc_id",
    "docid",
    "document_id",
    "book",
    "title",
];
const WORDS: [&str; 8] = [
    "term", "word", "token", "lemma", "feature", "term_id", "word_id", "wordid",
];

/// Whether `header` is that of a document, a word and a count, in any order.
#[cfg(feature = "moments")]
pub(crate) fn names_counts(header: &[&str]) -> bool {
    let has = |names: &[&str]| header.iter().any(|name| cell::is_among(name, names));
    header.len() == 3 && has(&DOCUMENTS) && has(&WORDS)
}

pub(crate) struct Table {
    pub(crate) content: Content,
    pub(crate) modes: Vec<Mode>,
    /// The header of a wide table, as it is spelt.
    pub(crate) columns: Option<Vec<String>>,
    pub(crate) notes: Vec<String>,
    /// Whether it lists readings, so that those which it lacks are gaps.
    pub(crate) marks_gaps: bool,
    pub(crate) row_value: Option<RowValue>,
}

/// The table in text, in the sheet `member` of a workbook, or in a Parquet file.
pub(crate) fn read(
    source: Source,
    format: Format,
    member: Option<&str>,
    options: &ReadOptions,
) -> Result<Table> {
    let sheet = sheet(source, format, member, options)?;
    let mut notes = Vec::new();
    let layout = Layout::find(&sheet, options, &mut notes)?;
    let body = body::Body::new(&sheet, &layout, options);
    match long::read(&body, &mut notes)? {
        Some(entries) => entries.into_table(&body, notes),
        None => wide::read(&body, notes),
    }
}

/// The labels of each row of a table, in the columns that `options` give for the modes.
pub(crate) fn positions(
    source: Source,
    format: Format,
    member: Option<&str>,
    options: &ReadOptions,
) -> Result<Positions> {
    let mut options = options.clone();
    options.value = None;
    options.positions = true;
    let sheet = sheet(source, format, member, &options)?;
    let mut notes = Vec::new();
    let layout = Layout::find(&sheet, &options, &mut notes)?;
    let body = body::Body::new(&sheet, &layout, &options);
    let entries = long::read(&body, &mut notes)?.ok_or(ErrorKind::NoData)?;
    Ok(entries.into_positions(notes))
}

fn sheet(
    source: Source,
    format: Format,
    member: Option<&str>,
    options: &ReadOptions,
) -> Result<Sheet> {
    Ok(match (format, member) {
        #[cfg(feature = "xlsx")]
        (Format::Workbook, _) => workbook::read(source.into_bytes()?, member, options)?,
        #[cfg(feature = "parquet")]
        (Format::Parquet, None) => parquet::read(source.into_bytes()?)?,
        (Format::Csv, None) => Sheet::parse(text::decode(limits::read_text(source)?)?, options)?,
        (Format::Csv | Format::Parquet, Some(name)) => {
            return Err(ErrorKind::NotAnArchive { name: name.into() }.into());
        }
        _ => {
            let found = "an Excel workbook or a Parquet file";
            let remedy = "turn on the feature `xlsx` or `parquet` of polyad-io";
            return Err(Error::unsupported(found, remedy));
        }
    })
}

/// Adds the note `what`, whose last word is a noun in the singular, if there are any `places`.
fn note(notes: &mut Vec<String>, what: &str, places: impl IntoIterator<Item = impl ToString>) {
    let mut places = places.into_iter();
    let listed = Vec::from_iter(places.by_ref().take(5).map(|place| place.to_string()));
    match (listed.len(), places.count()) {
        (0, _) => {}
        (1, _) => notes.push(format!("{what} {}", listed[0])),
        (_, 0) => notes.push(format!("{what}s {}", listed.join(", "))),
        (_, more) => notes.push(format!("{what}s {} and {more} more", listed.join(", "))),
    }
}

fn ambiguous(line: usize, doubt: String, flags: &'static str) -> Error {
    ErrorKind::Ambiguous { line, doubt, flags }.into()
}
