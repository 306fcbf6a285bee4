//! Text with one document a line.

use std::collections::HashMap;

use polyad_moments::Counts;
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use super::vocabulary::Vocabulary;
use super::{Corpus, Reader};
use crate::text::lines;
use crate::{ErrorKind, Result};

/// Unicode has a boundary around each character of scripts that are written without spaces. Up to
/// this many in a row are a word that the writer set apart, and more are running text.
const LONGEST_RUN: usize = 8;

/// The words between Unicode's word boundaries.
fn tokens(line: &str) -> impl Iterator<Item = String> {
    let pieces = Vec::from_iter(line.unicode_word_indices());
    let mut words = Vec::new();
    for run in pieces.chunk_by(|(start, piece), (next, _)| start + piece.len() == *next) {
        let pieces = run.iter().map(|&(_, piece)| piece.trim_matches('_'));
        if run.len() <= LONGEST_RUN {
            words.push(String::from_iter(pieces));
        } else {
            words.extend(pieces.map(str::to_owned));
        }
    }
    words.into_iter().map(|word| folded(&word))
}

/// The spelling by which a word is known, whatever its case and however its accents are encoded.
fn folded(word: &str) -> String {
    word.to_lowercase().replace('’', "'").nfc().collect()
}

impl Reader {
    /// Counts the words of `texts`, each of which is one document, even if it is blank.
    ///
    /// # Errors
    /// No words.
    pub fn read_texts(&self, texts: &[String]) -> Result<Corpus> {
        // The full stop is no word, and keeps a blank line at the end from being trimmed.
        let line = |text: &String| text.replace(['\n', '\r'], " ") + " .\n";
        read(&String::from_iter(texts.iter().map(line)), self)
    }
}

pub(super) fn read(text: &str, reader: &Reader) -> Result<Corpus> {
    let text = text.trim_end();
    let Vocabulary {
        kept: words,
        too_common,
        too_rare,
    } = match &reader.vocabulary {
        Some(words) => Vocabulary {
            kept: words.clone(),
            ..Vocabulary::default()
        },
        None => Vocabulary::of(lines(text).map(tokens), reader),
    };
    if words.is_empty() && too_common.len() + too_rare > 0 {
        return Err(ErrorKind::NoWordsLeft {
            common: too_common.len(),
            rare: too_rare,
        }
        .into());
    }
    if words.is_empty() || text.is_empty() {
        return Err(ErrorKind::NoWords.into());
    }
    let places: HashMap<String, u32> = words.iter().map(|word| folded(word)).zip(0..).collect();
    let mut counts = Counts::new(words.len())?;
    let mut skipped = 0;
    for line in lines(text) {
        let known = tokens(line).filter_map(|token| {
            skipped += u64::from(!places.contains_key(&token));
            places.get(&token).map(|&word| (word, 1))
        });
        counts.push(known)?;
    }
    Ok(Corpus {
        is_text: true,
        skipped,
        too_common,
        too_rare,
        ..Corpus::new(counts, Some(words))
    })
}
