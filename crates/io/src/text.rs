//! What the readers share: decoding, numbered lines and their fields.

use std::path::Path;

use crate::csv::text::{decode, lines};
use crate::limits::read_text;
use crate::source::Source;
use crate::{Error, ErrorKind, Result};

/// A message quotes no more characters of a field than this.
const QUOTED: usize = 40;

/// Hands the text of a file to `parser`, and names the file in any error.
pub(crate) fn parse<T>(path: &Path, parser: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let text = load(path);
    text.and_then(|text| parser(&text))
        .map_err(|error| error.in_file(path))
}

fn load(path: &Path) -> Result<String> {
    let bytes = read_text(Source::open(path)?.gunzip()?)?;
    decode(bytes).map_err(|error| match error.kind() {
        ErrorKind::UnknownFormat { found } => Error::from(ErrorKind::Unsupported {
            found: (*found).to_owned(),
            remedy: "a text file is expected here",
        }),
        _ => error,
    })
}

/// A line of a file of numbers.
#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    pub number: usize,
    pub text: &'a str,
}

/// The lines that are neither blank nor comments.
pub(crate) fn filled_lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    (1..)
        .zip(lines(text).map(str::trim))
        .filter(|(_, text)| !text.is_empty() && !text.starts_with('#'))
        .map(|(number, text)| Line { number, text })
}

impl Line<'_> {
    pub(crate) fn error(self, cause: impl ToString) -> Error {
        let (line, cause) = (self.number, cause.to_string());
        ErrorKind::BadLine { line, cause }.into()
    }

    pub(crate) fn unexpected(self, found: &str, expected: &str) -> Error {
        let start: String = found.chars().take(QUOTED).collect();
        let cut = if start.len() < found.len() { "..." } else { "" };
        self.error(format!("expected {expected}, but found {start:?}{cut}"))
    }

    /// A whole number that is not negative.
    pub(crate) fn whole<T: std::str::FromStr>(self, field: &str, what: &str) -> Result<T> {
        field
            .parse()
            .map_err(|_| self.unexpected(field, &format!("{what}, a whole number from 0")))
    }

    #[cfg(feature = "automata")]
    pub(crate) fn probability(self, field: &str) -> Result<f64> {
        // Rounding may have left a certainty just above 1.
        let parsed = field.parse().ok();
        parsed
            .filter(|value| (0.0..=1.0 + 1e-9).contains(value))
            .ok_or_else(|| self.unexpected(field, "a probability from 0 to 1"))
    }

    /// Holds the count that this line declares against what follows it.
    pub(crate) fn check_count(self, declared: usize, found: usize, what: &str) -> Result<()> {
        if declared == found {
            return Ok(());
        }
        Err(self.error(format!(
            "{declared} {what} are declared, but the file has {found}"
        )))
    }
}
