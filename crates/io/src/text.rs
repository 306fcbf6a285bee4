//! What the readers share: decoding, numbered lines and their fields.

#![cfg_attr(not(all(feature = "automata", feature = "moments")), allow(dead_code))]

use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use memchr::{memchr, memchr_iter};

use crate::limits::read_text;
use crate::source::Source;
use crate::{Error, Result};

/// Hands the text of a file to `parser`, and names the file in any error.
pub(crate) fn parse<T>(path: &Path, parser: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let read = || parser(&decode(read_text(Source::open(path)?.decompress()?)?)?);
    read().map_err(|error| error.in_file(path))
}

/// Whether a file that begins with `start` could be text.
pub(crate) fn recognises(start: &[u8]) -> bool {
    Encoding::for_bom(start).is_some() || !start.iter().any(|&byte| byte < b'\t')
}

/// The text in `bytes`, by their byte-order mark, as UTF-8, or in the encoding that they suggest.
pub(crate) fn decode(bytes: Vec<u8>) -> Result<String> {
    let text = String::from_utf8(bytes).or_else(|error| {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(error.as_bytes(), true);
        // A few labels are too little to tell Latin alphabets apart, so the Western one is favoured.
        let guess = detector.guess(Some(b"uk"), Utf8Detection::Deny);
        match guess.decode(error.as_bytes()) {
            (text, _, false) => Ok(text.into_owned()),
            (_, encoding, true) => {
                let cause = format!("it is cut short or not all {}", encoding.name());
                Err(Error::damaged("the text", cause))
            }
        }
    })?;
    if memchr(0, text.as_bytes()).is_some() {
        let found = "a file with zero bytes in it, and so not text";
        let remedy = "a text file is expected here, and UTF-16 needs its byte-order mark";
        return Err(Error::unsupported(found, remedy));
    }
    Ok(text)
}

/// The lines, whichever of LF, CRLF and CR ends them, without a byte-order mark.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    // DOS ends a file with Ctrl-Z.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\x1a');
    split(text.strip_suffix('\n').unwrap_or(text), b'\n')
        .filter(move |_| !text.is_empty())
        .flat_map(|line| split(line.trim_end_matches('\r'), b'\r'))
}

/// Like `str::split` at an ASCII `mark`, and faster on short pieces.
fn split(text: &str, mark: u8) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = memchr_iter(mark, text.as_bytes()).chain([text.len()]);
    ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

/// As much of `text` as a message should quote, in quotes.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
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
        Error::bad_line(self.number, cause)
    }

    pub(crate) fn unexpected(self, found: &str, expected: &str) -> Error {
        self.error(format!("expected {expected}, but found {}", excerpt(found)))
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
