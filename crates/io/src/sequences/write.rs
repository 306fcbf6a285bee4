//! Writing strings, and the likeliest tokens after each.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use polyad_automata::Strings;

use super::{Alphabet, Format};
use crate::Result;
use crate::array::save::{extension, save, unknown_extension};
use crate::table::write::quoted;

/// Writes `strings` in the format of `alphabet`.
///
/// # Errors
/// Those of `writer`, or `InvalidInput` if the strings are over an alphabet of another size.
pub fn write_strings(writer: impl Write, strings: &Strings, alphabet: &Alphabet) -> io::Result<()> {
    let left = strings.alphabet_size();
    let right = alphabet.size();
    if left != right {
        let error = polyad_automata::Error::AlphabetMismatch { left, right };
        return Err(io::Error::new(io::ErrorKind::InvalidInput, error));
    }
    let mut writer = BufWriter::new(writer);
    if alphabet.is_numeric() {
        writeln!(writer, "{} {}", strings.len(), alphabet.declared_size())?;
    }
    for string in strings.iter() {
        if alphabet.is_numeric() {
            write!(writer, "{}", string.len())?;
        }
        for (place, &symbol) in string.iter().enumerate() {
            let gap = match (alphabet.format(), place) {
                (Format::Chars, _) | (Format::Words | Format::Commas, 0) => "",
                (Format::Commas, _) => ",",
                _ => " ",
            };
            write!(writer, "{gap}{}", alphabet.token(symbol as usize))?;
        }
        writeln!(writer)?;
    }
    writer.flush()
}

/// Saves what [`write_strings`] writes, gzipped if the name ends in `.gz`.
///
/// # Errors
/// As [`write_strings`] and [`write_atomically`](crate::write_atomically).
pub fn save_strings(path: impl AsRef<Path>, strings: &Strings, alphabet: &Alphabet) -> Result<()> {
    save(path.as_ref(), |file| write_strings(file, strings, alphabet))
}

/// Writes each list of `(symbol, probability)` as a row of CSV: token, probability, token, and so
/// on.
///
/// Words and characters are quoted like the column names of [`write_csv`](crate::write_csv).
///
/// # Errors
/// Those of `writer`.
pub fn write_rankings(
    writer: impl Write,
    rankings: &[Vec<(usize, f64)>],
    alphabet: &Alphabet,
) -> io::Result<()> {
    write_table(writer, rankings, alphabet, ",")
}

/// Saves what [`write_rankings`] writes, as `.csv` or `.tsv`, gzipped if `.gz` follows.
///
/// # Errors
/// Another extension, or as [`write_atomically`](crate::write_atomically).
pub fn save_rankings(
    path: impl AsRef<Path>,
    rankings: &[Vec<(usize, f64)>],
    alphabet: &Alphabet,
) -> Result<()> {
    let path = path.as_ref();
    let delimiter = delimiter(path).ok_or_else(|| unknown_extension(path, ".csv or .tsv"))?;
    save(path, |file| {
        write_table(file, rankings, alphabet, delimiter)
    })
}

/// Whether [`save_rankings`] knows the extension of `path`.
#[doc(hidden)]
pub fn is_table_path(path: impl AsRef<Path>) -> bool {
    delimiter(path.as_ref()).is_some()
}

fn delimiter(path: &Path) -> Option<&'static str> {
    match extension(path).as_str() {
        "csv" => Some(","),
        "tsv" => Some("\t"),
        _ => None,
    }
}

fn write_table(
    writer: impl Write,
    rankings: &[Vec<(usize, f64)>],
    alphabet: &Alphabet,
    delimiter: &str,
) -> io::Result<()> {
    let cells = |&(symbol, probability): &(usize, f64)| {
        let mut token = alphabet.token(symbol);
        if !alphabet.is_numeric() {
            token = quoted(&token).into();
        }
        format!("{token}{delimiter}{probability:?}")
    };
    let mut writer = BufWriter::new(writer);
    for ranking in rankings {
        let row: Vec<String> = ranking.iter().map(cells).collect();
        writeln!(writer, "{}", row.join(delimiter))?;
    }
    writer.flush()
}
