//! Finding the delimiter, by a vote among lines from all over the file.

use super::cell::{self, Decimal};
use super::sheet::{Row, WHITESPACE};
use super::{ReadOptions, ambiguous};
use crate::Result;
use crate::text::excerpt;

/// In rising order of precedence: a tab is seldom anything but a delimiter, and a comma often is.
const CANDIDATES: [u8; 4] = [b',', b'|', b';', b'\t'];
const VOTERS: usize = 32;

/// The delimiter of `text`, or `None` if it has one column.
pub(super) fn detect(text: &str, options: &ReadOptions) -> Result<Option<u8>> {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let present = |text: &str| {
        CANDIDATES
            .into_iter()
            .rfind(|&delimiter| text.contains(char::from(delimiter)))
    };
    // A log of events may have no numbers to go by, but its header is known.
    let is_header = |line: &&str| options.modes.iter().all(|name| line.contains(name));
    if options.modes.len() > 1
        && let Some(delimiter) = lines.clone().find(is_header).and_then(present)
    {
        return Ok(Some(delimiter));
    }
    let step = (lines.clone().take(1000 * VOTERS).count() / VOTERS).max(1);
    let voters = lines.rev().step_by(step).take(2 * VOTERS);
    let votes: Vec<Option<u8>> = voters.filter_map(|line| vote(line, options)).collect();

    // A tie goes to the later line, as titles come first.
    let support = |vote: &Option<u8>| votes.iter().filter(|&other| other == vote).count();
    let winner = votes.iter().rev().copied().max_by_key(support);
    let delimiter = winner.unwrap_or_else(|| present(text));
    if matches!(delimiter, None | Some(b',')) && options.decimal_comma.is_none() {
        check_commas(text)?;
    }
    Ok(delimiter)
}

/// The delimiter that puts most of `line` in numbers, unless it has none.
fn vote(line: &str, options: &ReadOptions) -> Option<Option<u8>> {
    let whole = line.trim().trim_matches('"');
    let may_be_one = options.decimal_comma == Some(true) || !whole.contains([',', ' ']);
    if may_be_one && cell::is_number(whole) && !line.contains('\t') {
        return Some(None);
    }
    let split = |delimiter| Row::split(line, Some(delimiter)).filter(|row| row.len() > 1);
    let digits = |row: &Row| {
        let numbers = row.cells(0).filter(|cell| cell::is_number(cell));
        numbers
            .flat_map(str::bytes)
            .filter(u8::is_ascii_alphanumeric)
            .count()
    };
    let splits = CANDIDATES
        .into_iter()
        .filter_map(|delimiter| Some((delimiter, digits(&split(delimiter)?))));
    let (best, most) = splits.max_by_key(|&(_, digits)| digits).unwrap_or_default();
    match split(WHITESPACE) {
        // Labels may hold spaces and numbers, so whitespace has to explain the whole line.
        Some(row) if digits(&row) > most && (most == 0 || !row.cells(0).any(cell::is_text)) => {
            Some(Some(WHITESPACE))
        }
        _ if most > 0 => Some(Some(best)),
        _ => cell::is_number(whole).then_some(None),
    }
}

/// Refuses a file of lines like `1,5`, unless a header of two names shows them to be pairs.
fn check_commas(text: &str) -> Result<()> {
    let is_number = |line: &str| {
        line.trim_matches(',') == line
            && !line.contains([' ', '.'])
            && cell::parse(line, Decimal::Comma).is_some()
    };
    let lines = (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty());
    let head = lines.clone().take(100);
    let above = Vec::from_iter(head.take_while(|(_, line)| !is_number(line)));
    let mut rest = lines.skip(above.len());
    let has_names = above.last().is_some_and(|(_, line)| line.contains(','));
    if !has_names
        && rest.clone().all(|(_, line)| is_number(line))
        && let Some((number, line)) = rest.find(|(_, line)| line.contains(','))
    {
        let doubt = format!("{} may be two numbers or one", excerpt(line));
        let flags = "--decimal point (two) or --decimal comma (one)";
        return Err(ambiguous(number, doubt, flags));
    }
    Ok(())
}
