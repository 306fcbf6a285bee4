//! The strings of PAutomaC and SPiCe, each after its length.

use std::collections::BTreeSet;

use polyad_automata::Strings;

use super::{Alphabet, Encoded, Format};
use crate::text::{Line, filled_lines};
use crate::{Error, ErrorKind, Result};

/// Numbers are names if the alphabet has more symbols than this, and more than `SPARSE` for each
/// that occurs.
const ALWAYS_NUMBERED: usize = 16;
const SPARSE: usize = 4;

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
    let mut total = 0;
    let mut counted = 0;
    let mut with_symbols = 0;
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

/// Whether every line of `text` is a string, as in the file of one prefix that SPiCe hands out.
fn lacks_header(text: &str) -> bool {
    let mut lines = filled_lines(text);
    // `1 5` is a header if anything follows it.
    let first = lines.next();
    first.is_some_and(|first| header(first).is_none() || lines.next().is_none())
        && filled_lines(text).all(begins_with_its_length)
}

/// The header, the number of strings and the size of the alphabet.
fn declaration(text: &str) -> Result<(Line<'_>, usize, usize)> {
    let first = filled_lines(text).next().ok_or(ErrorKind::NoSequences)?;
    let (count, size) = header(first).ok_or_else(|| {
        let expected = "the number of strings and the size of the alphabet";
        first.unexpected(first.text, expected)
    })?;
    Ok((first, count, size))
}

fn outside(symbol: u64, size: usize) -> String {
    format!("symbol {symbol} is outside the alphabet, whose {size} symbols count from 0")
}

/// Checks each string against its length and the header, and hands it to `visit`.
fn for_each_string(
    text: &str,
    mut visit: impl FnMut(Line<'_>, &[u64]) -> Result<()>,
) -> Result<()> {
    let declaration = (!lacks_header(text))
        .then(|| declaration(text))
        .transpose()?;
    let mut string = Vec::new();
    let mut found = 0;
    for line in filled_lines(text).skip(usize::from(declaration.is_some())) {
        let mut fields = line.text.split_whitespace();
        let length: usize = line.whole(fields.next().unwrap_or_default(), "a length")?;
        string.clear();
        for field in fields {
            string.push(line.whole::<u64>(field, "a symbol")?);
        }
        if string.len() != length {
            return Err(line.error(format!(
                "the length is given as {length}, but the string has {}",
                string.len()
            )));
        }
        if let Some((_, _, declared)) = declaration
            && let Some(&symbol) = string.iter().find(|&&symbol| symbol >= declared as u64)
        {
            return Err(line.error(outside(symbol, declared)));
        }
        visit(line, &string)?;
        found += 1;
    }
    if let Some((first, count, _)) = declaration {
        first.check_count(count, found, "strings")?;
    }
    if found == 0 {
        return Err(ErrorKind::NoSequences.into());
    }
    Ok(())
}

/// The alphabet that the header declares.
pub(super) fn declared_alphabet(text: &str) -> Result<Alphabet> {
    let (first, _, size) = declaration(text)?;
    Strings::new(size).map_err(|error| first.error(error))?;
    Ok(Alphabet::numeric(size))
}

/// The declared alphabet, or the numbers that occur if they are so few of it as to be mere names.
pub(super) fn alphabet(text: &str) -> Result<Alphabet> {
    let (_, _, declared) = declaration(text)?;
    let mut seen = BTreeSet::new();
    if declared > ALWAYS_NUMBERED {
        for_each_string(text, |_, string| {
            seen.extend(string);
            Ok(())
        })?;
    }
    match seen.last() {
        Some(&largest) if declared > SPARSE * seen.len() => {
            let numbers = seen.iter().copied().chain([largest + 1]);
            let names = numbers.map(|number: u64| number.to_string()).collect();
            Ok(Alphabet::of_tokens(Format::Pautomac, names))
        }
        _ => declared_alphabet(text),
    }
}

/// Reads strings over `size` symbols, of which `alphabet` has the first. A number that it lacks
/// becomes the last symbol if that is reserved or beyond it, and is an error if not.
pub(super) fn encode(text: &str, alphabet: &Alphabet, size: usize) -> Result<Encoded> {
    let takes_unseen = alphabet.has_names() || size > alphabet.size();
    let symbol_of = alphabet.symbols_by_number();
    let mut strings = Strings::new(size)?;
    let mut unseen = 0;
    let mut symbols = Vec::new();
    for_each_string(text, |line, numbers| {
        symbols.clear();
        for &number in numbers {
            let symbol = symbol_of(number);
            if symbol.is_none() && !takes_unseen {
                return Err(line.error(outside(number, size)));
            }
            unseen += usize::from(symbol.is_none());
            symbols.push(symbol.unwrap_or(size as u32 - 1));
        }
        strings.push(&symbols).map_err(|error| line.error(error))
    })?;
    Ok(Encoded { strings, unseen })
}

/// Whether `text` is in this format without a mistake, and has a symbol.
pub(super) fn is_faultless(text: &str) -> bool {
    let mut has_symbols = false;
    let checked = for_each_string(text, |_, string| {
        has_symbols |= !string.is_empty();
        Ok(())
    });
    checked.is_ok() && has_symbols && !lacks_header(text)
}

/// Adds what to do if the file was wrongly taken for this format.
pub(super) fn with_alternative(error: Error) -> Error {
    let ErrorKind::BadLine { line, cause } = error.kind() else {
        return error;
    };
    let cause = format!("{cause}; if this is not a PAutomaC or SPiCe file, pass --format words");
    ErrorKind::BadLine { line: *line, cause }.into()
}
