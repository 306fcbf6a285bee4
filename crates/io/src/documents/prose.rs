//! Text with one document a line.

use std::collections::{BTreeMap, HashMap};

use polyad_moments::Counts;

use super::{Corpus, Reader};
use crate::csv::text::lines;
use crate::{ErrorKind, Result};

/// What lies between white space and punctuation, in lower case. An apostrophe or `_` may be inside
/// a word.
fn tokens(line: &str) -> impl Iterator<Item = String> {
    let is_joint = |letter: char| matches!(letter, '\'' | '’' | '_');
    let is_mark = |letter: char| {
        letter.is_ascii_punctuation()
            || matches!(letter, '¡' | '«' | '»' | '¿' | '\u{2010}'..='\u{205e}' | '\u{3001}'..='\u{3003}' | '，')
    };
    let pieces = line
        .split(move |letter: char| letter.is_whitespace() || is_mark(letter) && !is_joint(letter));
    pieces
        .map(move |piece| piece.trim_matches(is_joint))
        .filter(|piece| !piece.is_empty())
        .map(|piece| piece.to_lowercase().replace('’', "'"))
}

fn vocabulary(text: &str, reader: &Reader) -> Vec<String> {
    // For each word, how many documents have it, and the last of them.
    let (mut seen, mut documents) = (BTreeMap::<String, (usize, usize)>::new(), 0);
    for line in lines(text) {
        documents += 1;
        for token in tokens(line) {
            let (count, last) = seen.entry(token).or_default();
            *count += usize::from(std::mem::replace(last, documents) != documents);
        }
    }
    seen.into_iter()
        .filter(|(_, (count, _))| {
            *count >= reader.min_documents && *count as f64 <= reader.max_share * documents as f64
        })
        .map(|(word, _)| word)
        .collect()
}

pub(super) fn read(text: &str, reader: &Reader) -> Result<Corpus> {
    let text = text.trim_end();
    let words = reader
        .vocabulary
        .clone()
        .unwrap_or_else(|| vocabulary(text, reader));
    if words.is_empty() || text.is_empty() {
        return Err(ErrorKind::NoWords.into());
    }
    let places: HashMap<String, u32> = words
        .iter()
        .map(|word| word.to_lowercase())
        .zip(0..)
        .collect();
    let (mut counts, mut skipped) = (Counts::new(words.len())?, 0);
    for line in lines(text) {
        let known = tokens(line).filter_map(|token| {
            skipped += u64::from(!places.contains_key(&token));
            places.get(&token).map(|&word| (word, 1))
        });
        counts.push(known)?;
    }
    Ok(Corpus {
        counts,
        words: Some(words),
        skipped,
    })
}
