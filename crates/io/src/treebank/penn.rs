//! Labelled trees in the style of the Penn Treebank, and sentences to parse.

use std::path::Path;

use polyad_automata::{SyntaxNode, SyntaxTree, TaggedWord};

use super::tokens::{Token, is_comment, tokenize};
use crate::Result;
use crate::text::lines;
use crate::text::parse;

const WRAPPERS: [&str; 5] = ["", "ROOT", "TOP", "S1", "VROOT"];
const TRACE: &str = "-NONE-";

/// Reads a treebank, as [`parse_treebank`] describes.
///
/// # Errors
/// A file that is not text; as [`parse_treebank`].
pub fn read_treebank(path: impl AsRef<Path>) -> Result<Vec<SyntaxTree>> {
    parse(path.as_ref(), parse_treebank)
}

/// The trees in `text`, laid out in any way. Each leaf is `(TAG word)`.
///
/// Outer brackets that have no label or `ROOT`, `TOP`, `S1` or `VROOT` are dropped, or called
/// `ROOT` if they hold several phrases. Function suffixes (`NP-SBJ=2`) are cut from phrases. Traces
/// go, and so does any phrase or tree that held nothing else.
///
/// # Errors
/// [`ErrorKind::BadTree`](crate::ErrorKind::BadTree), with the line and column; no trees.
pub fn parse_treebank(text: &str) -> Result<Vec<SyntaxTree>> {
    struct Open<'a> {
        label: &'a str,
        is_wrapper: bool,
        children: usize,
    }
    let tokens = tokenize(text, is_comment)?;
    let mut trees = Vec::new();
    let mut nodes = Vec::new();
    let mut open = Vec::<Open<'_>>::new();
    let mut rest = &tokens[..];
    while let [token, after @ ..] = rest {
        rest = after;
        let node = match (token.text, after) {
            ("(", [tag, word, next, after @ ..]) if !tag.is_bracket() && !word.is_bracket() => {
                if next.text != ")" {
                    return Err(next.error(format!(
                        "a leaf is a tag and one word, but {} follows the word {}",
                        next.quoted(),
                        word.quoted()
                    )));
                }
                rest = after;
                (tag.text != TRACE).then(|| {
                    SyntaxNode::Word(TaggedWord {
                        tag: tag.text.to_owned(),
                        word: word.text.to_owned(),
                    })
                })
            }
            ("(", [Token { text: ")", .. }, ..]) => {
                return Err(token.error("these brackets are empty"));
            }
            ("(", [label, Token { text: ")", .. }, ..]) if !label.is_bracket() => {
                return Err(token.error(format!(
                    "{} has neither a word nor children",
                    label.quoted()
                )));
            }
            ("(", _) => {
                let label = after
                    .first()
                    .filter(|label| !label.is_bracket())
                    .map_or("", |label| label.text);
                rest = &after[usize::from(!label.is_empty())..];
                let is_wrapper =
                    WRAPPERS.contains(&label) && open.last().is_none_or(|parent| parent.is_wrapper);
                if label.is_empty() && !is_wrapper {
                    return Err(token.error("this phrase has no label"));
                }
                open.push(Open {
                    label: if is_wrapper {
                        "ROOT"
                    } else {
                        without_suffixes(label)
                    },
                    is_wrapper,
                    children: 0,
                });
                continue;
            }
            (")", _) if let Some(phrase) = open.pop() => match phrase.children {
                0 => None,
                1 if phrase.is_wrapper => nodes.pop(),
                children => Some(SyntaxNode::Phrase(phrase.label.to_owned(), children)),
            },
            _ => {
                return Err(token.error(format!(
                    "expected a bracket, but found {}; each word is written `(TAG word)`",
                    token.quoted()
                )));
            }
        };
        if let Some(node) = node {
            nodes.push(node);
            match open.last_mut() {
                Some(parent) => parent.children += 1,
                None => trees.push(SyntaxTree::new(std::mem::take(&mut nodes))?),
            }
        }
    }
    if trees.is_empty() {
        Err(polyad_automata::Error::NoTrees.into())
    } else {
        Ok(trees)
    }
}

fn without_suffixes(label: &str) -> &str {
    match label.find(['-', '=']) {
        Some(end @ 1..) => &label[..end],
        _ => label,
    }
}

/// Reads sentences to parse: those of a treebank, or one a line, as `word/TAG` or as bare tags. A
/// blank line is an empty sentence, unless only blank lines follow.
///
/// # Errors
/// As [`read_treebank`].
pub fn read_sentences(path: impl AsRef<Path>) -> Result<Vec<Vec<TaggedWord>>> {
    parse(path.as_ref(), |text| {
        let first = lines(text)
            .map(str::trim)
            .find(|line| !line.is_empty() && !is_comment(line));
        // A tagged sentence may start with a bracket too.
        if text.trim().is_empty()
            || first.is_some_and(|line| line.starts_with('(') && !line.starts_with("(/"))
        {
            return Ok(parse_treebank(text)?
                .iter()
                .map(|tree| tree.words().cloned().collect())
                .collect());
        }
        let tagged = |token: &str| {
            let (word, tag) = token
                .rsplit_once('/')
                .filter(|(word, tag)| !word.is_empty() && !tag.is_empty())
                .unwrap_or((token, token));
            TaggedWord {
                tag: tag.to_owned(),
                word: word.to_owned(),
            }
        };
        Ok(lines(text.trim_end())
            .map(|line| line.split_whitespace().map(tagged).collect())
            .collect())
    })
}
