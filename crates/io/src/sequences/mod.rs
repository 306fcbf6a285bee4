//! Strings of symbols, the files of the PAutomaC and SPiCe competitions, and automata as graphs.
//!
//! ```
//! use polyad_io::sequences::{Format, read_sequences};
//!
//! # let folder = tempfile::tempdir()?;
//! # let train = folder.path().join("train.txt");
//! # let test = folder.path().join("test.txt");
//! std::fs::write(&train, "the cat sat\n\nthe dog\n")?;
//! let (strings, alphabet) = read_sequences(&train, None)?;
//! assert_eq!(alphabet.format(), Format::Words);
//! assert_eq!((strings.len(), strings.get(2)), (3, &[3, 1][..]));
//!
//! std::fs::write(&test, "the fox\n")?;
//! let encoded = alphabet.read(&test)?;
//! assert_eq!((encoded.strings.get(0), encoded.unseen), (&[3, 4][..], 1));
//! # Ok::<(), polyad_io::Error>(())
//! ```

mod alphabet;
mod answers;
mod counted;
mod dot;
mod plain;
mod records;
mod target;

mod write;

use crate::text;
use std::path::Path;

use polyad_automata::Strings;

pub use alphabet::{Alphabet, Encoded, Format};
pub use answers::{Answers, read_answers, read_pautomac_solution, read_spice_targets};
pub use dot::{save_dot, write_dot};
pub use target::read_pautomac_model;
pub use write::{is_table_path, save_rankings, save_strings, write_rankings, write_strings};

use crate::Result;

/// Reads a PAutomaC or SPiCe file of strings: a line `count alphabet_size`, then for each string a
/// line with its length and its symbols.
///
/// # Errors
/// [`BadLine`](crate::ErrorKind::BadLine) for a count, a length or a symbol that does not fit; a
/// file without strings.
pub fn read_strings(path: impl AsRef<Path>) -> Result<Strings> {
    text::parse(path.as_ref(), |text| {
        let alphabet = counted::declared_alphabet(text)?;
        Ok(counted::encode(text, &alphabet, alphabet.size())?.strings)
    })
}

/// Reads strings to learn from, and their alphabet. Without a `format`, the content decides. The
/// sequences of a FASTA or FASTQ file are characters. The
/// numbers of a PAutomaC file that uses under a quarter of a large alphabet are only names.
///
/// # Errors
/// As [`read_strings`], also for a file that only looks like one of those; text without a token.
pub fn read_sequences(
    path: impl AsRef<Path>,
    format: Option<Format>,
) -> Result<(Strings, Alphabet)> {
    text::parse(path.as_ref(), |text| {
        let letters =
            records::to_lines(text).filter(|_| matches!(format, None | Some(Format::Chars)));
        let format = letters.as_ref().map_or(format, |_| Some(Format::Chars));
        let text = letters.as_deref().unwrap_or(text);
        let alphabet = match format {
            None if !counted::recognises(text) => plain::alphabet(text, plain::detect(text))?,
            Some(format @ (Format::Words | Format::Chars | Format::Commas)) => {
                plain::alphabet(text, format)?
            }
            None | Some(Format::Pautomac) => {
                let read = counted::alphabet(text).and_then(|alphabet| {
                    let encoded = counted::encode(text, &alphabet, alphabet.size())?;
                    Ok((encoded.strings, alphabet))
                });
                return read.map_err(|error| match format {
                    None => counted::with_alternative(error),
                    Some(_) => error,
                });
            }
        };
        Ok((plain::encode(text, &alphabet)?.strings, alphabet))
    })
}

impl Alphabet {
    /// Reads more strings in the format of the training file.
    ///
    /// # Errors
    /// As [`read_strings`], which includes a number outside an alphabet without
    /// names; a file whose tokens are plainly of another kind.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Encoded> {
        self.read_over(path.as_ref(), self.size)
    }

    /// As [`read`](Self::read), but for an [`OpenAlphabet`](polyad_automata::OpenAlphabet): a number
    /// outside an alphabet without names becomes one more symbol.
    ///
    /// # Errors
    /// The others of [`read`](Self::read).
    pub fn read_open(&self, path: impl AsRef<Path>) -> Result<Encoded> {
        self.read_over(path.as_ref(), self.size + usize::from(!self.has_names()))
    }

    fn read_over(&self, path: &Path, size: usize) -> Result<Encoded> {
        text::parse(path, |text| {
            if self.is_numeric() {
                return counted::encode(text, self, size);
            }
            let takes_records = self.format == Format::Chars && !self.symbols().contains_key(">");
            let letters = takes_records.then(|| records::to_lines(text)).flatten();
            let text = letters.as_deref().unwrap_or(text);
            let encoded = plain::encode(text, self)?;
            plain::check_kind(text, self, &encoded).map(|()| encoded)
        })
    }
}
