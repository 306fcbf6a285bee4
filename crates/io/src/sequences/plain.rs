//! Text with one sequence a line.

use std::collections::{BTreeSet, HashSet};

use polyad_automata::Strings;

use super::{Alphabet, Encoded, Format, counted};
use crate::text::lines;
use crate::{ErrorKind, Result};

/// So many tokens, of which training saw under a tenth, are no sample of its kind.
const FEWEST_TO_DOUBT: usize = 20;
/// The tokens of about so many lines are counted to tell the format.
const SAMPLE: usize = 10_000;
const COMMAS: [char; 2] = [',', ';'];

/// How many tokens a text has in one format, and how many different ones.
struct Census {
    tokens: usize,
    distinct: usize,
}

impl Census {
    fn of(lines: &[&str], format: Format) -> Self {
        let mut tokens = 0;
        let mut distinct = HashSet::new();
        for line in lines {
            for_each_token(line, format, |token| {
                tokens += 1;
                distinct.insert(token);
            });
        }
        let distinct = distinct.len();
        Self { tokens, distinct }
    }
}

/// Commas if they part tokens that recur more than the words do, which the clauses of prose do not.
/// Characters if few lines have two words, as in a list of names or of DNA reads.
pub(super) fn detect(text: &str) -> Format {
    let lines = Vec::from_iter(lines(text).map(str::trim).filter(|line| !line.is_empty()));
    let sample = Vec::from_iter(lines.iter().copied().step_by(lines.len() / SAMPLE + 1));
    let count = |test: fn(&&&str) -> bool| lines.iter().filter(test).count();
    let with_spaces = count(|line| line.contains(char::is_whitespace));
    let words = Census::of(&sample, Format::Words);
    if 5 * count(|line| line.trim_end_matches(COMMAS).contains(COMMAS)) >= lines.len().max(1) {
        let fields = Census::of(&sample, Format::Commas);
        if with_spaces == 0 || fields.distinct * words.tokens < words.distinct * fields.tokens {
            return Format::Commas;
        }
    }
    // Symbols that are words recur, and are fewer than the letters that spell them.
    let are_spelt = || {
        2 * words.distinct > words.tokens
            || words.distinct > Census::of(&sample, Format::Chars).distinct
    };
    if 20 * with_spaces < lines.len() || (3 * with_spaces < lines.len() && are_spelt()) {
        Format::Chars
    } else {
        Format::Words
    }
}

fn for_each_token<'a>(line: &'a str, format: Format, visit: impl FnMut(&'a str)) {
    match format {
        Format::Chars => line.trim_end().split_inclusive(|_| true).for_each(visit),
        Format::Commas => {
            let fields = line
                .split(COMMAS)
                .map(|field| field.trim().trim_matches('"'));
            // A spreadsheet pads short rows with empty fields.
            fields.filter(|field| !field.is_empty()).for_each(visit);
        }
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
    let mut strings = Strings::new(alphabet.size())?;
    let mut unseen = 0;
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
    } else if alphabet.format() == Format::Words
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
    } else if !is_known(",")
        && alphabet.format() != Format::Commas
        && detect(text) == Format::Commas
        && 4 * encoded.unseen > tokens
    {
        (
            "a file of tokens between commas",
            "separate the tokens as in the training file",
        )
    } else {
        return Ok(());
    };
    let found = found.to_owned();
    Err(ErrorKind::Unsupported { found, remedy }.into())
}
