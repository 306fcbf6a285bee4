//! KOS: blog entries as bags of words.

use std::path::Path;

use anyhow::Result;
use polyad_io::documents::{Reader, read_vocabulary};
use polyad_moments::Counts;

use super::set::github;
use super::{DataFile, DataSet};

const COUNTS: &str = "docword.kos.txt.gz";
const WORDS: &str = "vocab.kos.txt";

/// The counts and the vocabulary.
pub const SET: DataSet = DataSet {
    name: "kos",
    title: "KOS blog entries",
    credit: "David Newman, \"Bag of Words\", UCI Machine Learning Repository, 2008, from texts of dailykos.com.",
    terms: "Commonly given as CC BY 4.0.",
    homepage: "https://archive.ics.uci.edu/ml/machine-learning-databases/bag-of-words/",
    files,
};

fn files() -> Vec<DataFile> {
    let original = |name| format!("{}{name}", SET.homepage);
    vec![
        DataFile::fetched(
            COUNTS,
            "0913cf084375360ce32c497dc2f8eafc4cf24a231f3d39bdbf8c41de29797cb4",
            [
                github("piratf/DataMining", "0a9a140b", "data/docword.kos.txt.gz.1"),
                original(COUNTS),
            ],
        ),
        DataFile::fetched(
            WORDS,
            "623b7b969793b32c4ea7d1ae8cd2e9ed99038bf51628f33f52349f9485aeab8e",
            [original(WORDS)],
        ),
    ]
}

/// The 3430 documents, and their 6906 words.
///
/// # Errors
/// If a file is missing or malformed.
pub fn read(folder: &Path) -> Result<(Counts, Vec<String>)> {
    let words = read_vocabulary(folder.join(WORDS))?;
    Ok((
        Reader::default()
            .vocabulary(words.clone())
            .read(folder.join(COUNTS))?
            .counts,
        words,
    ))
}
