//! Text with one sequence a line.

use std::collections::BTreeSet;

use polyad_automata::Strings;

use super::{Alphabet, Encoded, Format, counted};
use crate::text::lines;
use crate::{ErrorKind, Result};

/// So many tokens, of which training saw under a tenth, are no sample of its kind.
const FEWEST_TO_DOUBT: usize = 20;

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

/// Refuses a `text` whose tokens are unseen because it is spelt otherwise than the training file.
pub(super) fn check_kind(text: &str, alphabet: &Alphabet, encoded: &Encoded) -> Result<()> {
    if encoded.unseen == 0 {
        return Ok(());
    }
    let tokens = encoded.strings.symbol_count();
    let symbols = alphabet.symbols();
    let is_known = |token: &str| symbols.contains_key(token);
    let is_spelt_with_tokens = |word: &str| word.split_inclusive(|_| true).all(is_known);
    let is_chars = alphabet.format() == Format::Chars;
    let (found, remedy) = if counted::is_faultless(text) {
        (
            "a PAutomaC or SPiCe file",
            "the model learnt from lines without a header or lengths, and needs the same here",
        )
    } else if is_chars && !is_known(" ") && detect(text) == Format::Words {
        (
            "a file of words",
            "the model reads characters and never saw a space; join the characters of each line",
        )
    } else if !is_chars
        && detect(text) == Format::Chars
        && 2 * encoded.unseen > tokens
        && text.split_whitespace().all(is_spelt_with_tokens)
    {
        (
            "a file of characters",
            "the model reads words; put spaces between the tokens",
        )
    } else if tokens >= FEWEST_TO_DOUBT && 10 * encoded.unseen > 9 * tokens {
        (
            "text of which training saw hardly a token",
            "spell and separate the tokens as in the training file",
        )
    } else {
        return Ok(());
    };
    let found = found.to_owned();
    Err(ErrorKind::Unsupported { found, remedy }.into())
}
