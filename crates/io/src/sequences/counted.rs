//! The strings of PAutomaC and SPiCe, each after its length.

use polyad_automata::Strings;

use crate::text::{Line, filled_lines};
use crate::{Error, ErrorKind, Result};

/// The number of strings and the size of the alphabet.
fn header(line: Line<'_>) -> Option<(usize, usize)> {
    let mut fields = line.text.split_whitespace().map(str::parse);
    match (fields.next(), fields.next(), fields.next()) {
        (Some(Ok(count)), Some(Ok(size)), None) => Some((count, size)),
        _ => None,
    }
}

fn begins_with_its_length(line: Line<'_>) -> bool {
    let mut fields = line.text.split_whitespace();
    fields.next().and_then(|first| first.parse().ok()) == Some(fields.count())
}

/// Whether `text` is meant to be in this format, even if it has mistakes or has lost its header.
pub(super) fn recognises(text: &str) -> bool {
    let mut lines = filled_lines(text);
    let Some(first) = lines.next() else {
        return false;
    };
    let (mut total, mut counted, mut with_symbols) = (0, 0, 0);
    for line in lines {
        let is_counted = begins_with_its_length(line);
        total += 1;
        counted += usize::from(is_counted);
        with_symbols += usize::from(is_counted && line.text != "0");
    }
    match header(first) {
        Some((count, _)) => count == total || 2 * counted >= total,
        None => with_symbols >= 3 && 4 * counted >= 3 * total,
    }
}

/// Reads strings over `alphabet_size` symbols, or over as many as the header declares.
pub(super) fn parse(text: &str, alphabet_size: Option<usize>) -> Result<Strings> {
    let mut lines = filled_lines(text);
    let first = lines.next().ok_or(ErrorKind::NoSequences)?;
    let (count, declared) = header(first).ok_or_else(|| {
        let expected = "the number of strings and the size of the alphabet";
        first.unexpected(first.text, expected)
    })?;
    let size = alphabet_size.unwrap_or(declared);
    let mut strings = Strings::new(size).map_err(|error| first.error(error))?;

    let mut string = Vec::new();
    for line in lines {
        let mut fields = line.text.split_whitespace();
        let length: usize = line.whole(fields.next().unwrap_or_default(), "a length")?;
        string.clear();
        for field in fields {
            string.push(line.whole::<u32>(field, "a symbol")?);
        }
        if string.len() != length {
            return Err(line.error(format!(
                "the length is given as {length}, but the string has {}",
                string.len()
            )));
        }
        if let Some(&symbol) = string.iter().find(|&&symbol| symbol as usize >= declared) {
            return Err(line.error(polyad_automata::Error::UnknownSymbol {
                symbol,
                alphabet_size: declared,
            }));
        }
        strings.push(&string).map_err(|error| line.error(error))?;
    }
    first.check_count(count, strings.len(), "strings")?;
    if strings.is_empty() {
        return Err(ErrorKind::NoSequences.into());
    }
    Ok(strings)
}

/// Adds what to do if the file was wrongly taken for this format.
pub(super) fn with_alternative(error: Error) -> Error {
    let ErrorKind::BadLine { line, cause } = error.kind() else {
        return error;
    };
    let cause = format!("{cause}; if this is not a PAutomaC or SPiCe file, pass --format words");
    ErrorKind::BadLine { line: *line, cause }.into()
}
