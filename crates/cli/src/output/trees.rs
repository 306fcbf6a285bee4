//! Writing trees in brackets, one a line.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, bail};
use polyad_automata::{SyntaxNode, SyntaxTree, TaggedWord, Tree};
use polyad_catalog::{Report, Usage};
use polyad_io::sequences::Alphabet;
use polyad_io::treebank::format_tree;
use polyad_io::write_atomically;

use super::has_extension;
use crate::{report, terminal};

/// The extensions of files of trees.
pub(super) const EXTENSIONS: [&str; 3] = ["ptb", "mrg", "txt"];

pub(super) fn binary(
    drawn: &[Tree],
    alphabet: &Alphabet,
    path: Option<&Path>,
    json: bool,
) -> Result<Report> {
    let lines = drawn.iter().map(|tree| format_tree(tree, alphabet));
    write("samples", lines.collect(), path, json)
}

pub(super) fn treebank(drawn: &[SyntaxTree], path: Option<&Path>, json: bool) -> Result<Report> {
    write("samples", drawn.iter().map(wrapped).collect(), path, json)
}

/// Writes the parse of each sentence, or else its `words` flat under `ROOT`.
pub(super) fn parses(
    words: Vec<Vec<TaggedWord>>,
    parses: Vec<Option<SyntaxTree>>,
    path: Option<&Path>,
    json: bool,
) -> Result<Report> {
    if let Some(path) = path.filter(|path| !has_extension(path, &EXTENSIONS)) {
        let path = path.display();
        bail!(Usage(format!(
            "parses are trees, so {path} should end in .ptb, .mrg or .txt"
        )));
    }
    let mut lines = Vec::new();
    for (words, parse) in words.into_iter().zip(parses) {
        lines.push(match parse {
            Some(tree) => wrapped(&tree),
            None if words.is_empty() => String::new(),
            None => {
                let root = SyntaxNode::Phrase("ROOT".to_owned(), words.len());
                let nodes = words.into_iter().map(SyntaxNode::Word).chain([root]);
                SyntaxTree::new(nodes.collect())?.to_string()
            }
        });
    }
    write("parses", lines, path, json)
}

/// `tree` under one `ROOT`.
fn wrapped(tree: &SyntaxTree) -> String {
    match tree.nodes().last() {
        Some(SyntaxNode::Phrase(label, _)) if label == "ROOT" => tree.to_string(),
        _ => format!("(ROOT {tree})"),
    }
}

/// Writes `trees`, which JSON on standard output lists under `key`, and tells what was written.
fn write(key: &str, trees: Vec<String>, path: Option<&Path>, json: bool) -> Result<Report> {
    let written = Report::of("count", trees.len());
    let lines = |out: &mut dyn Write| trees.iter().try_for_each(|tree| writeln!(out, "{tree}"));
    match path {
        Some(path) => write_atomically(path, lines)?,
        None if json => report::print(&Report::of(key, trees), true)?,
        None => terminal::print(lines)?,
    }
    Ok(written)
}
