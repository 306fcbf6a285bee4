//! Constituency trees of six genres of the GUM corpus, in its own splits.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use polyad_automata::SyntaxTree;

use super::set::github;
use super::{DataFile, DataSet};

const COMMIT: &str = "72ce5ac14978a324c2fd18d49484e65292cbe316";
/// The split, the name and the number of trees of each document, in the order of joining.
const DOCUMENTS: &str = include_str!("documents.txt");

/// A file for each split, joined from the corpus's files for each document.
pub const SET: DataSet = DataSet {
    name: "treebank",
    title: "Constituency trees of the GUM corpus, version 11.1",
    credit: "Amir Zeldes and the annotators of the Georgetown University Multilayer Corpus: \"The GUM \
        Corpus: Creating Multilayer Resources in the Classroom\" (2017). The corpus credits each text.",
    terms: "Annotations: CC BY 4.0. Texts: CC BY 4.0 (academic, court), CC BY 2.5 (interview, news) \
        and CC BY-SA 3.0 (bio, voyage).",
    homepage: "https://gucorpling.org/gum/",
    files,
};

fn files() -> Vec<DataFile> {
    let file = |(split, sha256)| {
        let parts = documents(split)
            .map(|(name, _)| github("amir-zeldes/gum", COMMIT, &format!("const/{name}.ptb")));
        DataFile::joined(&format!("{split}.ptb"), sha256, parts)
    };
    [
        (
            "train",
            "89964ed8fd562e0a99b00e72df12f3fa8f6b42fc24e72e5108aa9ef624fd3cb7",
        ),
        (
            "dev",
            "c55dbd1249bc19be1c61c33d98b04a53ff6a28b82cc1428363c54527eb930b0e",
        ),
        (
            "test",
            "c0143525c440c37eb0d86531f5c061b944ad775f5fc028487d8f82cddd79651a",
        ),
    ]
    .map(file)
    .into()
}

fn documents(split: &str) -> impl Iterator<Item = (&'static str, usize)> {
    DOCUMENTS.lines().filter_map(move |line| {
        let (name, trees) = line
            .strip_prefix(split)?
            .strip_prefix(' ')?
            .split_once(' ')?;
        Some((name, trees.parse().ok()?))
    })
}

/// The trees of the split `train`, `dev` or `test`.
///
/// # Errors
/// Another split; a file that is missing or malformed.
pub fn read(folder: &Path, split: &str) -> Result<Vec<SyntaxTree>> {
    ensure!(
        documents(split).next().is_some(),
        "there is no split {split:?}, only train, dev and test"
    );
    Ok(polyad_io::treebank::read_treebank(
        folder.join(format!("{split}.ptb")),
    )?)
}

/// Each genre of a split, in the order of their names, with the tags of each of its sentences.
///
/// # Errors
/// As [`read`], and a file with another number of trees than its documents have.
pub fn genres(folder: &Path, split: &str) -> Result<Vec<(String, Vec<Vec<String>>)>> {
    let trees = read(folder, split)?;
    let names = Vec::from_iter(documents(split).flat_map(|(name, trees)| {
        std::iter::repeat_n(name.split('_').nth(1).unwrap_or(name), trees)
    }));
    ensure!(
        names.len() == trees.len(),
        "{split}.ptb has {} trees, not {}",
        trees.len(),
        names.len()
    );
    let mut genres = BTreeMap::<_, Vec<_>>::new();
    for (name, tree) in names.into_iter().zip(&trees) {
        genres
            .entry(name.to_owned())
            .or_default()
            .push(tree.words().map(|word| word.tag.clone()).collect());
    }
    Ok(genres.into_iter().collect())
}
