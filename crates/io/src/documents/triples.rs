//! UCI and Matrix Market files: three sizes, and then lines `document word count` that count from
//! 1.

use polyad_moments::Counts;

use crate::text::{Line, filled_lines};
use crate::{ErrorKind, Result};

/// A file may declare this many documents or words beyond its own length in bytes.
const UNBACKED: usize = 1 << 22;

/// The counts, unless `text` is of neither format.
pub(super) fn read(text: &str) -> Result<Option<Counts>> {
    let mut lines = filled_lines(text)
        .filter(|line| !line.text.starts_with('%'))
        .peekable();
    let Some(&first) = lines.peek() else {
        return Ok(None);
    };
    let banner = text
        .trim_start()
        .get(..14)
        .filter(|start| start.eq_ignore_ascii_case("%%MatrixMarket"))
        .and_then(|_| filled_lines(text).next());
    let (sizes, has_values): (Vec<&str>, _) =
        match banner.map(|line| line.text.to_lowercase()) {
            Some(banner) => match banner.split_whitespace().collect::<Vec<_>>()[1..] {
                [
                    "matrix",
                    "coordinate",
                    field @ ("integer" | "real" | "pattern"),
                    "general",
                ] => (
                    lines
                        .next()
                        .into_iter()
                        .flat_map(|line| line.text.split_whitespace())
                        .collect(),
                    field != "pattern",
                ),
                _ => return Err(ErrorKind::Unsupported {
                    found: "this kind of Matrix Market file".into(),
                    remedy: "counts are a general coordinate matrix, with a row for each document",
                }
                .into()),
            },
            None if filled_lines(text)
                .take(3)
                .filter(|line| line.text.bytes().all(|byte| byte.is_ascii_digit()))
                .count()
                == 3 =>
            {
                (lines.by_ref().take(3).map(|line| line.text).collect(), true)
            }
            None => return Ok(None),
        };
    let [documents, words, declared] = sizes[..] else {
        return Err(first.unexpected(
            first.text,
            "the numbers of documents, of words and of entries",
        ));
    };
    let [documents, words]: [usize; 2] = [
        first.whole(documents, "the number of documents")?,
        first.whole(words, "the number of words")?,
    ];
    if documents.max(words) > text.len() + UNBACKED {
        return Err(first.error(format!(
            "{documents} documents and {words} words are declared, far more than the file can hold"
        )));
    }
    let mut entries = lines
        .map(|line| entry(line, [documents, words], has_values))
        .collect::<Result<Vec<_>>>()?;
    first.check_count(
        first.whole(declared, "the number of entries")?,
        entries.len(),
        "entries",
    )?;
    entries.sort_by_key(|entry| entry.document);
    let (mut counts, mut rest) = (Counts::new(words)?, entries.into_iter().peekable());
    for document in 0..documents {
        let own = std::iter::from_fn(|| rest.next_if(|entry| entry.document as usize == document));
        counts.push_fractional(own.map(|entry| (entry.word, entry.count)))?;
    }
    Ok(Some(counts))
}

struct Entry {
    document: u32,
    word: u32,
    count: f64,
}

fn entry(line: Line<'_>, sizes: [usize; 2], has_values: bool) -> Result<Entry> {
    let mut fields = line.text.split_whitespace();
    let (Some(document), Some(word), Some(count), None) = (
        fields.next(),
        fields.next(),
        if has_values { fields.next() } else { Some("1") },
        fields.next(),
    ) else {
        return Err(line.unexpected(line.text, "a document, a word and a count"));
    };
    let index = |field: &str, size: usize, what: &str| {
        field
            .parse::<u32>()
            .ok()
            .filter(|&index| (1..=size).contains(&(index as usize)))
            .map(|index| index - 1)
            .ok_or_else(|| line.unexpected(field, &format!("a {what} from 1 to {size}")))
    };
    let count = count
        .parse()
        .ok()
        .filter(|count| (0.0..=f64::from(u32::MAX)).contains(count))
        .ok_or_else(|| line.unexpected(count, "a count from 0 to 4294967295"))?;
    Ok(Entry {
        document: index(document, sizes[0], "document")?,
        word: index(word, sizes[1], "word")?,
        count,
    })
}
