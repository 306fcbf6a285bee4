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
pub use write::{Cell, write_csv, write_labelled_csv, write_table};

use crate::{Error, ErrorKind, Labels, Mode, Result};
use layout::Layout;
use notes::Notes;
use rows::Sheet;

pub(crate) struct Table {
    pub(crate) values: Tensor<f64>,
    pub(crate) columns: Option<Vec<String>>,
    pub(crate) modes: Vec<Mode>,
    pub(crate) notes: Vec<String>,
}

pub(crate) fn read(bytes: Vec<u8>, options: &ReadOptions) -> Result<Table> {
    let mut notes = Notes::default();
    let (text, declared) = text::clean(&crate::text::decode(bytes)?, options, &mut notes);
    let delimiter = match options.delimiter.or(declared) {
        Some(delimiter) => Some(delimiter),
        None => delimiter::detect(&text, options)?,
    };
    let sheet = Sheet::new(text, delimiter);
    let layout = Layout::find(&sheet, options, &mut notes)?;
    if let Some((values, modes)) = long::read(&sheet, &layout, options, &mut notes)? {
        return Ok(Table {
            values,
            columns: None,
            modes,
            notes: notes.into_vec(),
        });
    }
    layout.note_labels(options, &mut notes);
    let values = body::read(&sheet, &layout, options, &mut notes)?;
    Ok(Table {
        values,
        columns: layout.columns(),
        modes: vec![
            row_mode(&sheet, &layout),
            Mode {
                name: None,
                labels: layout.columns().map(Labels::parse),
            },
        ],
        notes: notes.into_vec(),
    })
}

fn row_mode(sheet: &Sheet, layout: &Layout) -> Mode {
    let columns = 0..layout.kept[0];
    let mut rows = sheet.rows();
    let mut labels = Vec::new();
    while let Some(row) = rows.next().filter(|_| !columns.is_empty()) {
        if (layout.first_line..=layout.last_line).contains(&row.line) {
            labels.push(Vec::from_iter(columns.clone().map(|column| row.cell(column))).join(" "));
        }
    }
    let name = layout.names.get(columns).unwrap_or_default().join(" ");
    let is_labelled = labels.iter().any(|label| !label.trim().is_empty());
    Mode {
        name: Some(name.trim().to_owned()).filter(|name| !name.is_empty()),
        labels: is_labelled.then(|| Labels::parse(labels)),
    }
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
