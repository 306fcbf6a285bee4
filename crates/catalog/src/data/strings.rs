//! Strings of tokens, and the truth about them.

use std::borrow::Cow;

use anyhow::{Result, bail};
use polyad_automata::Strings;
use polyad_io::sequences::{Alphabet, Answers, Encoded, Format, read_sequences};

use super::dataset::Dataset;
use super::input::{Input, Source};

impl Input<'_> {
    /// Strings to learn from, and their alphabet. A file is read in the `format`, if one is given.
    pub(crate) fn training_strings(
        &self,
        format: Option<Format>,
    ) -> Result<(Cow<'_, Strings>, Alphabet)> {
        match &self.source {
            Source::File(path, _) => {
                let (strings, alphabet) = read_sequences(path, format)?;
                self.note_blank_ending(&strings, &alphabet);
                Ok((Cow::Owned(strings), alphabet))
            }
            Source::Memory(Dataset::Strings(strings, alphabet)) => {
                Ok((Cow::Borrowed(strings), alphabet.clone()))
            }
            Source::Memory(_) => bail!(self.is_not("sequences of tokens")),
        }
    }

    /// Strings over a known `alphabet`. If it `is_open`, any other number is one more symbol.
    pub(crate) fn strings(&self, alphabet: &Alphabet, is_open: bool) -> Result<Cow<'_, Strings>> {
        let Encoded {
            strings, unseen, ..
        } = match &self.source {
            Source::File(path, _) if is_open => alphabet.read_open(path)?,
            Source::File(path, _) => alphabet.read(path)?,
            Source::Memory(_) => return Ok(self.training_strings(None)?.0),
        };
        if unseen > 0 {
            let reserved = alphabet
                .has_names()
                .then(|| alphabet.token(alphabet.size() - 1));
            self.note(&format!(
                "tokens not seen in training are read as {}: {unseen} of {}",
                reserved.as_deref().unwrap_or("one unknown symbol"),
                strings.symbol_count()
            ));
        }
        self.note_blank_ending(&strings, alphabet);
        Ok(Cow::Owned(strings))
    }

    /// Blank lines at the end of a text count, but an editor may have left them there.
    fn note_blank_ending(&self, strings: &Strings, alphabet: &Alphabet) {
        let backwards = (0..strings.len()).rev().map(|index| strings.get(index));
        let blank = backwards.take_while(|string| string.is_empty()).count();
        if blank > 0 && !alphabet.is_numeric() {
            let line = strings.len() - blank + 1;
            self.note(&format!(
                "blank lines at the end are read as empty strings, from line {line}"
            ));
        }
    }

    /// The true probability of each string, or of the tokens after each prefix.
    pub(crate) fn answers(&self, alphabet: &Alphabet) -> Result<Answers> {
        Ok(match &self.source {
            Source::File(path, _) => alphabet.read_answers(path)?,
            Source::Memory(Dataset::Rankings(rows, _)) => Answers::Spice(rows.clone()),
            Source::Memory(_) => Answers::Pautomac(self.array()?.read()?.as_slice().to_vec()),
        })
    }
}
