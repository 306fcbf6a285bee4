//! Models of strings: weighted automata, non-linear ones, and recurrent networks.

mod fit;
mod kinds;
mod model;
mod next;
mod sample;
mod score;
mod unigram;

use std::path::Path;

use anyhow::Result;
use polyad_automata::{SequenceModel, Strings};
use polyad_io::sequences::{Alphabet, Encoded};

pub(crate) use fit::{NlwaArgs, RnnArgs, WaArgs, format};
pub(crate) use sample::Sampling;

use crate::model::Call;

/// The alphabet that was saved with `model`.
fn alphabet(model: &impl SequenceModel, call: &Call) -> Result<Alphabet> {
    Ok(Alphabet::from_metadata(
        call.metadata,
        model.alphabet_size(),
    )?)
}

/// Reads strings as in training.
pub(crate) fn read(path: &Path, alphabet: &Alphabet) -> Result<Strings> {
    Ok(noted(path, alphabet.read(path)?, alphabet))
}

/// The same for an `OpenAlphabet`, which takes any number.
fn read_open(path: &Path, alphabet: &Alphabet) -> Result<Strings> {
    Ok(noted(path, alphabet.read_open(path)?, alphabet))
}

/// Tells on standard error of tokens that training did not see.
fn noted(path: &Path, encoded: Encoded, alphabet: &Alphabet) -> Strings {
    if encoded.unseen > 0 {
        let reading = if alphabet.has_names() {
            alphabet.token(alphabet.size() - 1)
        } else {
            "one unknown symbol".into()
        };
        eprintln!(
            "note: {}: tokens not seen in training are read as {reading}: {} of {}",
            path.display(),
            encoded.unseen,
            encoded.strings.symbol_count()
        );
    }
    note_blank_ending(path, &encoded.strings, alphabet);
    encoded.strings
}

/// Blank lines at the end of a text count, but an editor may have left them there.
fn note_blank_ending(path: &Path, strings: &Strings, alphabet: &Alphabet) {
    let backwards = (0..strings.len()).rev().map(|index| strings.get(index));
    let blank = backwards.take_while(|string| string.is_empty()).count();
    if blank > 0 && !alphabet.is_numeric() {
        eprintln!(
            "note: {}: blank lines at the end are read as empty strings, from line {}",
            path.display(),
            strings.len() - blank + 1
        );
    }
}
