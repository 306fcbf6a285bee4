//! Text with one sequence a line.

use std::collections::BTreeSet;

use polyad_automata::Strings;

use super::{Alphabet, Encoded, Format};
use crate::csv::text::lines;
use crate::{ErrorKind, Result};

/// Characters if hardly a line has two words, as in a list of names or of DNA reads.
pub(super) fn detect(text: &str) -> Format {
    let with_more_words_than = |count: usize| {
        lines(text)
            .filter(|line| line.split_whitespace().nth(count).is_some())
            .count()
    };
    if 20 * with_more_words_than(1) < with_more_words_than(0) {
        Format::Chars
    } else {
        Format::Words
    }
}

fn for_each_token<'a>(line: &'a str, format: Format, visit: impl FnMut(&'a str)) {
    match format {
        Format::Chars => line.trim_end().split_inclusive(|_| true).for_each(visit),
        Format::Words | Format::Pautomac => line.split_whitespace().for_each(visit),
    }
}

/// The tokens of `text`, sorted so that their symbols do not depend on the order of the lines.
pub(super) fn alphabet(text: &str, format: Format) -> Result<Alphabet> {
    let mut tokens = BTreeSet::new();
    for line in lines(text) {
        for_each_token(line, format, |token| {
            tokens.insert(token);
        });
    }
    if tokens.is_empty() {
        return Err(ErrorKind::NoSequences.into());
    }
    Ok(Alphabet::named(format, tokens))
}

pub(super) fn encode(text: &str, alphabet: &Alphabet) -> Result<Encoded> {
    let symbols = alphabet.symbols();
    let reserved = alphabet.size() as u32 - 1;
    let (mut strings, mut unseen) = (Strings::new(alphabet.size())?, 0);
    let mut string = Vec::new();
    for line in lines(text) {
        string.clear();
        for_each_token(line, alphabet.format(), |token| {
            let symbol = symbols.get(token).copied();
            unseen += usize::from(symbol.is_none());
            string.push(symbol.unwrap_or(reserved));
        });
        strings.push(&string)?;
    }
    if strings.is_empty() {
        return Err(ErrorKind::NoSequences.into());
    }
    Ok(Encoded { strings, unseen })
}
