//! Brackets and the text between them, with their places.

use crate::source::grow;
use crate::text::lines;
use crate::{Error, ErrorKind, Result};

/// How a comment starts, on a line of its own between trees.
const COMMENTS: [&str; 4] = ["#", "%", ";", "*x*"];
/// Nothing recurses over a tree, so this only ends a runaway file early.
const MAX_DEPTH: usize = 1 << 20;
/// A message quotes no more characters of a token than this.
const QUOTED: usize = 40;

/// A bracket, a label or a word.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    pub line: usize,
    column: usize,
}

impl Token<'_> {
    pub(super) fn error(self, cause: impl Into<String>) -> Error {
        ErrorKind::BadTree {
            line: self.line,
            column: self.column,
            cause: cause.into(),
        }
        .into()
    }

    pub(super) fn is_bracket(self) -> bool {
        matches!(self.text, "(" | ")")
    }

    pub(super) fn quoted(self) -> String {
        format!("{:?}", String::from_iter(self.text.chars().take(QUOTED)))
    }
}

/// Joined files leave byte-order marks in the middle.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

pub(super) fn is_comment(line: &str) -> bool {
    COMMENTS
        .iter()
        .any(|mark| line.trim_start_matches(is_blank).starts_with(mark))
}

/// The tokens of `text`, whose brackets must balance. Only ASCII space ends a word, which may hold
/// a no-break space.
pub(super) fn tokenize(text: &str, is_comment: fn(&str) -> bool) -> Result<Vec<Token<'_>>> {
    let mut tokens = Vec::<Token<'_>>::new();
    let mut depth = 0usize;
    let mut root = 0;
    for (line, mut rest) in (1..).zip(lines(text)) {
        if depth == 0 && is_comment(rest) {
            continue;
        }
        let mut column = 1;
        while let Some(first) = rest.chars().next() {
            let ends = |c: char| c.is_ascii_whitespace() || c == '(' || c == ')';
            let len = if is_blank(first) || ends(first) {
                first.len_utf8()
            } else {
                rest.find(ends).unwrap_or(rest.len())
            };
            let token = Token {
                text: rest[..len].trim_end_matches(is_blank),
                line,
                column,
            };
            (column, rest) = (column + rest[..len].chars().count(), &rest[len..]);
            match token.text {
                "" => continue,
                "(" => {
                    if depth == 0 {
                        root = tokens.len();
                    }
                    depth += 1;
                    if depth > MAX_DEPTH {
                        return Err(
                            token.error(format!("brackets are nested more than {MAX_DEPTH} deep"))
                        );
                    }
                }
                ")" => {
                    depth = depth.checked_sub(1).ok_or_else(|| {
                        token.error("unbalanced brackets: this `)` closes nothing")
                    })?
                }
                _ => {}
            }
            if tokens.len() == tokens.capacity() {
                grow(&mut tokens, usize::MAX)?;
            }
            tokens.push(token);
        }
    }
    if depth > 0 {
        return Err(tokens[root].error(format!(
            "unbalanced brackets: this `(` is never closed, and the file ends {depth} `)` short"
        )));
    }
    if tokens.is_empty() {
        return Err(polyad_automata::Error::NoTrees.into());
    }
    Ok(tokens)
}
