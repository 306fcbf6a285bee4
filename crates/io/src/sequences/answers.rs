//! What the competitions score against.

use std::path::Path;

use super::Alphabet;
use crate::text::{self, Line, filled_lines};
use crate::{ErrorKind, Result};

/// The truth about a file of test strings.
#[derive(Debug, Clone, PartialEq)]
pub enum Answers {
    /// What [`read_pautomac_solution`] reads.
    Pautomac(Vec<f64>),
    /// What [`read_spice_targets`] reads.
    Spice(Vec<Vec<(usize, f64)>>),
}

/// Reads the true probability of each test string: a count, then one number a line.
///
/// # Errors
/// [`ErrorKind::BadLine`] for a wrong count, or a line that is not a probability.
pub fn read_pautomac_solution(path: impl AsRef<Path>) -> Result<Vec<f64>> {
    text::parse(path.as_ref(), solution)
}

/// Reads, for each prefix, the tokens that may follow it and their probabilities. The end of the
/// string, `-1` in the file, becomes `alphabet_size`.
///
/// # Errors
/// [`ErrorKind::BadLine`] for a line that is not a number and then such pairs, or whose symbols
/// repeat or lie outside the alphabet.
pub fn read_spice_targets(
    path: impl AsRef<Path>,
    alphabet_size: usize,
) -> Result<Vec<Vec<(usize, f64)>>> {
    text::parse(path.as_ref(), |text| targets(text, alphabet_size))
}

/// Reads a PAutomaC solution if the first line is a single number, and otherwise SPiCe targets.
///
/// # Errors
/// As [`read_pautomac_solution`] or [`read_spice_targets`].
pub fn read_answers(path: impl AsRef<Path>, alphabet_size: usize) -> Result<Answers> {
    text::parse(path.as_ref(), |text| match filled_lines(text).next() {
        Some(first) if first.text.contains(char::is_whitespace) => {
            targets(text, alphabet_size).map(Answers::Spice)
        }
        _ => solution(text).map(Answers::Pautomac),
    })
}

impl Alphabet {
    /// As [`read_answers`], for strings that [`read_open`](Self::read_open) has read. A token that
    /// has no symbol is numbered above the end, so that no ranking holds it.
    ///
    /// # Errors
    /// As [`read_answers`], but for a symbol outside the alphabet.
    pub fn read_answers(&self, path: impl AsRef<Path>) -> Result<Answers> {
        let mut answers = read_answers(path, usize::MAX)?;
        if let Answers::Spice(targets) = &mut answers {
            let symbol_of = self.symbols_by_number();
            for (token, _) in targets.iter_mut().flatten() {
                *token = match symbol_of(*token as u64) {
                    Some(symbol) => symbol as usize,
                    None if *token == usize::MAX => self.size(),
                    None => self.size() + 1,
                };
            }
        }
        Ok(answers)
    }
}

fn solution(text: &str) -> Result<Vec<f64>> {
    let mut lines = filled_lines(text);
    let first = lines.next().ok_or(ErrorKind::NoData)?;
    let count = first.whole(first.text, "the number of probabilities")?;
    let probabilities = lines
        .map(|line| line.probability(line.text))
        .collect::<Result<Vec<_>>>()?;
    first.check_count(count, probabilities.len(), "probabilities")?;
    Ok(probabilities)
}

fn targets(text: &str, alphabet_size: usize) -> Result<Vec<Vec<(usize, f64)>>> {
    filled_lines(text).next().ok_or(ErrorKind::NoData)?;
    filled_lines(text)
        .map(|line| target(line, alphabet_size))
        .collect()
}

fn target(line: Line<'_>, alphabet_size: usize) -> Result<Vec<(usize, f64)>> {
    let fields: Vec<&str> = line.text.split_whitespace().collect();
    // The first field is the denominator of the NDCG, which follows from the pairs.
    let (Ok(_), (pairs @ [_, ..], [])) = (fields[0].parse::<f64>(), fields[1..].as_chunks()) else {
        let expected = "a SPiCe target: a number, then pairs of a symbol and its probability";
        return Err(line.unexpected(line.text, expected));
    };
    let token = |field: &str| match field.parse() {
        Ok(symbol) if symbol < alphabet_size => Ok(symbol),
        _ if field == "-1" => Ok(alphabet_size),
        _ => Err(line.unexpected(field, &format!("-1 or a symbol below {alphabet_size}"))),
    };
    let target = pairs
        .iter()
        .map(|[symbol, probability]| Ok((token(symbol)?, line.probability(probability)?)))
        .collect::<Result<Vec<_>>>()?;
    let mut tokens: Vec<usize> = target.iter().map(|&(token, _)| token).collect();
    tokens.sort_unstable();
    if tokens.windows(2).any(|pair| pair[0] == pair[1]) {
        return Err(line.error("a symbol is listed twice"));
    }
    Ok(target)
}
