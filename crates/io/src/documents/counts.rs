//! Documents that are already counted: any array with a row for each, and LDA-C.

use std::collections::HashMap;

use polyad_moments::Counts;

use super::{Corpus, Reader};
use crate::coordinates::Values;
use crate::text::{Line, filled_lines};
use crate::{ArrayFile, ErrorKind, Labels, Result, Sparse};

/// A file may declare this many documents or words, and `PER_ENTRY` more for each entry it lists.
const UNBACKED: usize = 1 << 22;
const PER_ENTRY: usize = 8;
/// A dense array is read this many entries at a time.
const BATCH_ENTRIES: usize = 1 << 20;

/// Whether most of the first lines of `text` are a number and then pairs `word:count`.
pub(super) fn is_lda_c(text: &str) -> bool {
    let is_number = |field: &str| field.parse::<f64>().is_ok();
    let is_pair = |field: &str| {
        field
            .split_once(':')
            .is_some_and(|(a, b)| is_number(a) && is_number(b))
    };
    let is_document = |line: &Line<'_>| {
        let mut fields = line.text.split_whitespace().peekable();
        fields.next().is_some_and(is_number) && fields.peek().is_some() && fields.all(is_pair)
    };
    let lines = Vec::from_iter(filled_lines(text).filter(|line| line.text != "0").take(100));
    2 * lines.iter().filter(|line| is_document(line)).count() > lines.len()
}

/// Each line is the number of its different words, and then `word:count` for each, from word 0.
pub(super) fn read_lda_c(text: &str, reader: &Reader) -> Result<Corpus> {
    let size = reader.size();
    let mut indices = Vec::new();
    let mut values = Vec::new();
    let mut documents = 0;
    let mut words = 0;
    for line in filled_lines(text) {
        let mut fields = line.text.split_whitespace();
        let declared: usize =
            line.whole(fields.next().unwrap_or_default(), "the number of words")?;
        let before = values.len();
        for field in fields {
            let (word, count) = field
                .split_once(':')
                .ok_or_else(|| line.unexpected(field, "`word:count`"))?;
            let word: u32 = line.whole(word, "a word")?;
            if let Some(size) = size.filter(|&size| word as usize >= size) {
                return Err(line.error(format!(
                    "word {word} is outside the vocabulary, whose {size} words count from 0"
                )));
            }
            words = words.max(word as usize + 1);
            indices.extend([documents, word]);
            values.push(Values::Counts.parse(line, count)?);
        }
        let found = values.len() - before;
        if found != declared {
            return Err(line.error(format!(
                "a line of LDA-C begins with its number of words, but this gives {declared} and has {found}"
            )));
        }
        documents += 1;
    }
    let shape = vec![documents as usize, size.unwrap_or(words)];
    let mut corpus = Builder::new(&shape, values.len(), None, reader)?;
    corpus.push_sparse(&Sparse::new(shape, indices, values)?)?;
    Ok(corpus.corpus)
}

pub(super) fn read_array(mut file: ArrayFile, reader: &Reader) -> Result<Corpus> {
    let listed = file
        .sparse()
        .map_or(usize::MAX, |sparse| sparse.values().len());
    let mut first_word = file.first_index();
    let words = match file.modes().get(1).and_then(|mode| mode.labels.as_ref()) {
        // Columns that are only numbered.
        Some(Labels::Integers(numbers))
            if (0..=1).any(|first| numbers.iter().copied().eq((first..).take(numbers.len()))) =>
        {
            first_word = numbers[0] as usize;
            None
        }
        labels => labels.map(Labels::to_strings),
    };
    let mut builder = Builder::new(file.shape(), listed, words, reader)?;
    builder.corpus.first_word = first_word;
    builder.corpus.notes = file.notes().to_vec();
    if let Some(sparse) = file.sparse() {
        let mut sparse = sparse.clone();
        if file.is_table() {
            let blanks = sparse
                .values_mut()
                .iter_mut()
                .filter(|count| count.is_nan());
            blanks.for_each(|count| *count = 0.0);
        }
        builder.push_sparse(&sparse)?;
        return Ok(builder.corpus);
    }
    let width = builder.width;
    // A table leaves out the words that a document lacks, but NaN in an array is a mistake.
    let is_table = file.is_table();
    let mut blanks = 0;
    while let Some(mut batch) = file.next_batch::<f64>(BATCH_ENTRIES.div_ceil(width))? {
        for count in batch
            .as_mut_slice()
            .iter_mut()
            .filter(|count| is_table && count.is_nan())
        {
            *count = 0.0;
            blanks += 1;
        }
        for row in batch.as_slice().chunks(width) {
            builder.push((0..).zip(row.iter().copied()))?;
        }
    }
    if blanks > 0 {
        builder
            .corpus
            .notes
            .push(format!("{blanks} counts are not given, and are taken as 0"));
    }
    Ok(builder.corpus)
}

/// Collects documents, with their words in the order of the reader's vocabulary if it has one.
struct Builder {
    corpus: Corpus,
    /// The number of words in the file.
    width: usize,
    /// The place in the vocabulary of each of them, if both have names.
    places: Option<Vec<Option<u32>>>,
}

impl Builder {
    fn new(
        shape: &[usize],
        listed: usize,
        words: Option<Vec<String>>,
        reader: &Reader,
    ) -> Result<Self> {
        let unsupported = |remedy| {
            let found = format!(
                "counts of shape {}",
                polyad_tensor_core::ShapeDisplay(shape)
            );
            Err(ErrorKind::Unsupported { found, remedy }.into())
        };
        let [documents, width] = *shape else {
            return unsupported("they need a row for each document and a column for each word");
        };
        if documents.max(width) > listed.saturating_mul(PER_ENTRY).saturating_add(UNBACKED) {
            return unsupported("that is far more than the file can hold");
        }
        let places = words
            .as_ref()
            .zip(reader.vocabulary.as_ref())
            .and_then(|(own, given)| {
                let known: HashMap<&String, u32> = given.iter().zip(0..).collect();
                let places = Vec::from_iter(own.iter().map(|word| known.get(word).copied()));
                // Names such as V1, V2, ... only number the columns.
                (own != given && places.iter().any(Option::is_some)).then_some(places)
            });
        let expected = reader.size().unwrap_or(width);
        if places.is_none() && expected != width {
            let found = width;
            return Err(polyad_moments::Error::VocabularyMismatch { expected, found }.into());
        }
        let corpus = Corpus::new(Counts::new(expected)?, reader.vocabulary.clone().or(words));
        Ok(Self {
            corpus,
            width,
            places,
        })
    }

    fn push(&mut self, document: impl Iterator<Item = (u32, f64)>) -> Result<()> {
        let Corpus {
            counts, skipped, ..
        } = &mut self.corpus;
        let known = document.filter_map(|(word, count)| {
            let place = self
                .places
                .as_ref()
                .map_or(Some(word), |places| places[word as usize]);
            if place.is_none() {
                *skipped = skipped.saturating_add(count.ceil() as u64);
            }
            Some((place?, count))
        });
        Ok(counts.push_fractional(known)?)
    }

    fn push_sparse(&mut self, sparse: &Sparse) -> Result<()> {
        let mut entries = sparse.iter().peekable();
        for document in 0..sparse.shape()[0] {
            let own = std::iter::from_fn(|| entries.next_if(|(at, _)| at[0] as usize == document));
            self.push(own.map(|(at, count)| (at[1], count)))?;
        }
        Ok(())
    }
}
