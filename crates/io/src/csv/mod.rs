//! Delimited text, as people and their programs save it.
//!
//! Reading goes in steps: `text` decodes the bytes and removes comments, `delimiter` finds what
//! parts the cells, `rows` splits them, `layout` finds the table among titles and labels (with
//! `pattern` and `header`), and `body` reads its numbers by the rules of `cell`. `long` arranges
//! them by their indices.

mod body;
mod cell;
mod delimiter;
mod header;
mod layout;
mod long;
mod notes;
mod numeric_header;
mod options;
mod pattern;
mod rows;
pub(crate) mod text;
pub(crate) mod write;

use polyad_tensor_core::Tensor;

pub use options::ReadOptions;
pub(crate) use text::recognises;
pub use write::write_csv;
pub(crate) use write::write_delimited;

use crate::{Error, ErrorKind, Result};
use layout::Layout;
use notes::Notes;
use rows::Sheet;

pub(crate) struct Table {
    pub(crate) values: Tensor<f64>,
    pub(crate) columns: Option<Vec<String>>,
    pub(crate) notes: Vec<String>,
}

pub(crate) fn read(bytes: Vec<u8>, options: &ReadOptions) -> Result<Table> {
    let mut notes = Notes::default();
    let (text, declared) = text::clean(&text::decode(bytes)?, options, &mut notes);
    let delimiter = match options.delimiter.or(declared) {
        Some(delimiter) => Some(delimiter),
        None => delimiter::detect(&text, options)?,
    };
    let sheet = Sheet::new(text, delimiter);
    let layout = Layout::find(&sheet, options, &mut notes)?;
    if let Some(values) = long::read(&sheet, &layout, options, &mut notes)? {
        return Ok(Table {
            values,
            columns: None,
            notes: notes.into_vec(),
        });
    }
    layout.note_labels(options, &mut notes);
    let values = body::read(&sheet, &layout, options, &mut notes)?;
    Ok(Table {
        values,
        columns: layout.columns(),
        notes: notes.into_vec(),
    })
}

fn ambiguous(line: usize, doubt: impl Into<String>, flags: &'static str) -> Error {
    let doubt = doubt.into();
    ErrorKind::Ambiguous { line, doubt, flags }.into()
}

/// As much of `text` as a message should quote.
fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
