//! Finding the delimiter, by a vote among lines from all over the file.

use super::cell::{self, Content, Decimal};
use super::rows::{Sheet, WHITESPACE};
use super::{ReadOptions, ambiguous, excerpt};
use crate::Result;

/// In rising order of precedence: a tab is seldom anything but a delimiter, and a comma often is.
const CANDIDATES: [u8; 4] = [b',', b'|', b';', b'\t'];
const VOTERS: usize = 32;

/// The delimiter of `text`, or `None` if it has one column.
pub(super) fn detect(text: &str, options: &ReadOptions) -> Result<Option<u8>> {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let step = (lines.clone().count() / VOTERS).max(1);
    let voters = lines.rev().step_by(step);
    let votes: Vec<Option<u8>> = voters.filter_map(|line| vote(line, options)).collect();

    // A tie goes to the later line, as titles come first.
    let support = |vote: &Option<u8>| votes.iter().filter(|&other| other == vote).count();
    let winner = votes.iter().rev().copied().max_by_key(support);
    let delimiter = winner.unwrap_or_else(|| {
        let present = |&delimiter: &u8| text.contains(char::from(delimiter));
        CANDIDATES.into_iter().rfind(present)
    });
    if matches!(delimiter, None | Some(b',')) && options.decimal_comma.is_none() {
        check_commas(text)?;
    }
    Ok(delimiter)
}

/// The delimiter that puts most of `line` in numbers, unless it has none.
fn vote(line: &str, options: &ReadOptions) -> Option<Option<u8>> {
    let whole = line.trim().trim_matches('"');
    let is_one_number = match options.decimal_comma {
        Some(true) => cell::parse(whole, Decimal::Comma).is_some(),
        _ => !whole.contains([',', ' ']) && Content::of(whole) == Content::Number,
    };
    if is_one_number && !line.contains('\t') {
        return Some(None);
    }
    let splits = CANDIDATES
        .into_iter()
        .filter_map(|delimiter| Split::new(line, delimiter));
    let best = splits.max_by_key(|split| split.digits);
    let chosen = match (best, Split::new(line, WHITESPACE)) {
        // Labels may hold spaces and numbers, so whitespace has to explain the whole line.
        (Some(best), Some(spaced)) if spaced.clean && spaced.digits > best.digits => spaced,
        (Some(best), Some(spaced)) if best.digits == 0 => spaced,
        (Some(split), _) | (None, Some(split)) => split,
        (None, None) => return (Content::of(whole) == Content::Number).then_some(None),
    };
    (chosen.digits > 0).then_some(Some(chosen.delimiter))
}

/// How well a delimiter explains a line.
struct Split {
    delimiter: u8,
    /// How many letters and digits lie in cells that are numbers.
    digits: usize,
    /// Whether no cell is text.
    clean: bool,
}

impl Split {
    /// `None` if `delimiter` does not part `line`.
    fn new(line: &str, delimiter: u8) -> Option<Self> {
        let sheet = Sheet::new(line.to_owned(), Some(delimiter));
        let mut rows = sheet.rows();
        let row = rows.next().filter(|row| row.len() > 1)?;
        let numbers = row
            .cells(0)
            .filter(|cell| Content::of(cell) == Content::Number);
        Some(Self {
            delimiter,
            digits: numbers
                .flat_map(str::bytes)
                .filter(u8::is_ascii_alphanumeric)
                .count(),
            clean: !row.has(Content::Text, 0),
        })
    }
}

/// Refuses a file of lines like `1,5`, unless a header of two names shows them to be pairs.
fn check_commas(text: &str) -> Result<()> {
    let is_number =
        |line: &str| !line.contains([' ', '.']) && cell::parse(line, Decimal::Comma).is_some();
    let mut lines = (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty());
    let mut above = "";
    let first = lines.find(|&(_, line)| {
        let found = is_number(line);
        above = if found { above } else { line };
        found
    });
    let mut doubtful = None;
    for (number, line) in first.into_iter().chain(lines) {
        if !is_number(line) || line.starts_with(',') || line.ends_with(',') {
            return Ok(());
        }
        doubtful = doubtful.or(line.contains(',').then_some((number, line)));
    }
    match doubtful {
        Some((number, line)) if !above.contains(',') => {
            let doubt = format!("{:?} may be two numbers or one", excerpt(line));
            Err(ambiguous(
                number,
                doubt,
                "--decimal point (two) or --decimal comma (one)",
            ))
        }
        _ => Ok(()),
    }
}
