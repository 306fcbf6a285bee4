//! Which words of a text tell its topics apart. It needs no list of stop words, and so no language.

use std::collections::BTreeMap;

use super::Reader;

/// With this many different words, a text is taken for natural language, whose commonest words are
/// grammar. A smaller vocabulary is rather one of tags, all of which may be common.
const NATURAL: usize = 1000;
/// A word is everywhere if it is in more than this share of the documents.
const EVERYWHERE: f64 = 0.5;
/// In short documents even "of" is not. It is in this share of them, is this share of all tokens,
/// and is spread evenly.
const WIDESPREAD: f64 = 0.1;
const FREQUENT: f64 = 0.004;
/// A word is spread evenly if it is in this share of the documents that chance would put it in.
const EVEN: f64 = 0.85;
/// Fewer documents than this do not tell which words are everywhere.
const FEWEST_DOCUMENTS: usize = 5;

/// The words of a text, sorted.
#[derive(Default)]
pub(super) struct Vocabulary {
    pub kept: Vec<String>,
    /// The commonest comes first.
    pub too_common: Vec<String>,
    pub too_rare: usize,
}

#[derive(Default)]
struct Usage {
    tokens: usize,
    documents: usize,
    last_document: Option<usize>,
}

/// How often each word is used, and how long the documents with any words are.
struct Census {
    words: BTreeMap<String, Usage>,
    /// The number of documents of each length.
    lengths: BTreeMap<usize, usize>,
    documents: usize,
    tokens: usize,
}

impl Census {
    fn of(documents: impl Iterator<Item = impl Iterator<Item = String>>) -> Self {
        let mut words = BTreeMap::<String, Usage>::new();
        let mut lengths = BTreeMap::new();
        for (number, document) in documents.enumerate() {
            let mut length = 0;
            for token in document {
                let usage = words.entry(token).or_default();
                usage.tokens += 1;
                usage.documents += usize::from(usage.last_document.replace(number) != Some(number));
                length += 1;
            }
            if length > 0 {
                *lengths.entry(length).or_default() += 1;
            }
        }
        Self {
            documents: lengths.values().sum(),
            tokens: lengths.iter().map(|(length, count)| length * count).sum(),
            words,
            lengths,
        }
    }

    fn share(&self, usage: &Usage) -> f64 {
        usage.documents as f64 / self.documents as f64
    }

    fn is_everywhere(&self, usage: &Usage) -> bool {
        if self.documents < FEWEST_DOCUMENTS || self.share(usage) < WIDESPREAD {
            return false;
        }
        let frequency = usage.tokens as f64 / self.tokens as f64;
        let by_chance = self
            .lengths
            .iter()
            .map(|(&length, &count)| count as f64 * (1.0 - (1.0 - frequency).powf(length as f64)));
        let is_even = usage.documents as f64 >= EVEN * by_chance.sum::<f64>();
        if self.words.len() >= NATURAL {
            self.share(usage) > EVERYWHERE || (is_even && frequency >= FREQUENT)
        } else {
            self.share(usage) > EVERYWHERE && is_even
        }
    }
}

impl Vocabulary {
    /// That of the tokens of `documents`, within the limits of `reader`.
    pub(super) fn of(
        documents: impl Iterator<Item = impl Iterator<Item = String>>,
        reader: &Reader,
    ) -> Self {
        let census = Census::of(documents);
        let by_size = (census.documents as f64).log10().round() as usize;
        let min_documents = reader.min_documents.unwrap_or(by_size);
        let mut vocabulary = Self::default();
        for (word, usage) in &census.words {
            let is_common = match reader.max_share {
                Some(max_share) => census.share(usage) > max_share,
                None => census.is_everywhere(usage),
            };
            if is_common {
                vocabulary.too_common.push(word.clone());
            } else if usage.documents < min_documents {
                vocabulary.too_rare += 1;
            } else {
                vocabulary.kept.push(word.clone());
            }
        }
        let by_falling_use = |word: &String| std::cmp::Reverse(census.words[word].tokens);
        vocabulary.too_common.sort_by_key(by_falling_use);
        vocabulary
    }
}
