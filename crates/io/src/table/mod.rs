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
mod levels;
mod long;
mod names;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod parse;
mod reader;
mod row_value;
mod sheet;
mod wide;
#[cfg(feature = "xlsx")]
mod workbook;
pub(crate) mod write;

pub use names::{TextColumn, read_text_column};
pub use options::ReadOptions;
pub(crate) use reader::{positions, read};
pub use row_value::RowValue;
pub use write::{Cell, write_csv, write_labelled_csv, write_table};

use crate::array::loaded::Content;
use crate::{Error, ErrorKind, Mode};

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
