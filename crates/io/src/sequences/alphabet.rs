//! What the symbols of a model stand for.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use polyad_automata::Strings;
use serde_json::Value;

use super::{counted, plain};
use crate::text;
use crate::{ErrorKind, Metadata, Result};

const FORMAT: &str = "format";
const TOKENS: &str = "tokens";

/// How a file spells its strings, each of which is a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A header, then lengths and numbered symbols, as in PAutomaC and SPiCe.
    Pautomac,
    /// Tokens between white space.
    Words,
    /// Every Unicode scalar value is a token, but for white space at the end of a line.
    Chars,
}

impl Format {
    /// `pautomac`, `words` or `chars`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pautomac => "pautomac",
            Self::Words => "words",
            Self::Chars => "chars",
        }
    }

    /// The format that has this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Pautomac, Self::Words, Self::Chars]
            .into_iter()
            .find(|format| format.name() == name)
    }
}

/// The tokens that a model's symbols stand for, and the format that they came in.
///
/// The last symbol of an alphabet of words or characters is reserved for all tokens that training
/// did not see. It is spelt `<unk>`, or U+FFFD among characters, and text may use it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Alphabet {
    format: Format,
    size: usize,
    /// One for each symbol, or none if the symbols are their own names.
    tokens: Vec<String>,
    end: String,
}

/// Strings that were read by a given [`Alphabet`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Encoded {
    /// The strings.
    pub strings: Strings,
    /// How many of their tokens the alphabet lacks, and so became its reserved symbol.
    pub unseen: usize,
}

impl Alphabet {
    /// The numbers `0..size`.
    pub fn numeric(size: usize) -> Self {
        Self {
            format: Format::Pautomac,
            size,
            tokens: Vec::new(),
            end: "-1".to_owned(),
        }
    }

    pub(crate) fn named<'a>(format: Format, seen: impl IntoIterator<Item = &'a str>) -> Self {
        let reserved = match format {
            Format::Chars => "\u{fffd}",
            _ => "<unk>",
        };
        let seen = seen.into_iter().filter(|&token| token != reserved);
        let tokens: Vec<String> = seen.chain([reserved]).map(str::to_owned).collect();
        let mut end = "</s>".to_owned();
        while tokens.contains(&end) {
            end = format!("<{end}>");
        }
        Self {
            format,
            size: tokens.len(),
            tokens,
            end,
        }
    }

    /// The alphabet of a model of `size` symbols; numeric if its `metadata` records none.
    ///
    /// # Errors
    /// [`ErrorKind::Damaged`] unless there is one token for each symbol.
    pub fn from_metadata(metadata: &Metadata, size: usize) -> Result<Self> {
        let Some(tokens) = metadata.get(TOKENS) else {
            return Ok(Self::numeric(size));
        };
        let recorded = || {
            let format = Format::from_name(metadata.get(FORMAT)?.as_str()?)?;
            let tokens = tokens.as_array()?.iter().map(Value::as_str);
            let alphabet = Self::named(format, tokens.collect::<Option<Vec<_>>>()?);
            (format != Format::Pautomac && alphabet.size == size).then_some(alphabet)
        };
        recorded().ok_or_else(|| {
            let cause = format!("it does not name the model's {size} symbols");
            let part = "the alphabet";
            ErrorKind::Damaged { part, cause }.into()
        })
    }

    /// The keys `format` and, for words and characters, `tokens`, to be saved with a model.
    pub fn to_metadata(&self) -> Metadata {
        let mut metadata = Metadata::from_iter([(FORMAT.to_owned(), self.format.name().into())]);
        if !self.is_numeric() {
            metadata.insert(TOKENS.to_owned(), self.tokens.as_slice().into());
        }
        metadata
    }

    /// The format of the training file.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Whether the symbols are their own names.
    pub fn is_numeric(&self) -> bool {
        self.format == Format::Pautomac
    }

    /// The number of symbols, the reserved one included.
    pub fn size(&self) -> usize {
        self.size
    }

    /// How `symbol` is spelt. From [`size`](Self::size) on it is the end of a string: `-1` among
    /// numbers, and otherwise `</s>`, in more brackets if that is a token.
    pub fn token(&self, symbol: usize) -> Cow<'_, str> {
        match self.tokens.get(symbol) {
            Some(token) => token.into(),
            None if symbol < self.size => symbol.to_string().into(),
            None => self.end.as_str().into(),
        }
    }

    /// Reads more strings in the format of the training file.
    ///
    /// # Errors
    /// As [`read_strings`](super::read_strings), which includes a number outside this alphabet.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Encoded> {
        text::parse(path.as_ref(), |text| {
            if !self.is_numeric() {
                return plain::encode(text, self);
            }
            let strings = counted::parse(text, Some(self.size))?;
            Ok(Encoded { strings, unseen: 0 })
        })
    }

    pub(crate) fn symbols(&self) -> HashMap<&str, u32> {
        self.tokens.iter().map(String::as_str).zip(0..).collect()
    }
}
