//! Documents in memory, before they are counted by the words of a model.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, ensure};
use polyad_io::Mode;
use polyad_moments::Counts;

/// Texts, or their counts.
pub enum Documents<'a> {
    /// The text of each, or each word of a vocabulary.
    Texts(Vec<String>),
    /// Counts of words.
    Counted(SparseRows<'a>),
}

/// A sparse matrix with a row for each document and a column for each word.
pub struct SparseRows<'a> {
    /// The entries of each row.
    pub rows: Vec<Range<usize>>,
    /// The column of each entry.
    pub columns: Vec<u32>,
    /// The count of each entry.
    pub counts: &'a [f64],
    /// The number of columns.
    pub width: usize,
    /// The modes of the documents and of the words, if they have names.
    pub modes: Vec<Mode>,
}

impl SparseRows<'_> {
    /// The counts. If the columns have words and there is a `vocabulary`, they are those of its
    /// words: other words are left out, and absent ones count 0.
    pub(super) fn by(&self, vocabulary: Option<&[String]>) -> Result<Counts> {
        let labels = self.modes.get(1).and_then(|mode| mode.labels.as_ref());
        let own = labels.map(|labels| labels.to_strings());
        let mut counts = Counts::new(self.width)?;
        let mut places = Vec::from_iter((0..self.width as u32).map(Some));
        if let Some((own, vocabulary)) = own.zip(vocabulary).filter(|(own, given)| own != given) {
            let known: HashMap<&String, u32> = vocabulary.iter().zip(0..).collect();
            places = own.iter().map(|word| known.get(word).copied()).collect();
            ensure!(
                places.iter().any(Option::is_some),
                "none of its columns is named by a word of the vocabulary"
            );
            counts = Counts::new(vocabulary.len())?;
        }
        ensure!(
            self.columns.len() == self.counts.len()
                && self
                    .columns
                    .iter()
                    .all(|&column| (column as usize) < places.len()),
            "the sparse matrix is damaged"
        );
        let known =
            |entry: usize| Some((places[self.columns[entry] as usize]?, self.counts[entry]));
        for row in &self.rows {
            counts.push_fractional(row.clone().filter_map(known))?;
        }
        Ok(counts)
    }
}
