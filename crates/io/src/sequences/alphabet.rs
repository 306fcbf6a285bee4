//! What the symbols of a model stand for.

use std::borrow::Cow;
use std::collections::HashMap;

use polyad_automata::Strings;
use serde_json::Value;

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
    /// Tokens between commas or semicolons, without the white space and the quotes around them.
    Commas,
}

impl Format {
    /// `pautomac`, `words`, `chars` or `commas`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pautomac => "pautomac",
            Self::Words => "words",
            Self::Chars => "chars",
            Self::Commas => "commas",
        }
    }

    /// The format that has this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Pautomac, Self::Words, Self::Chars, Self::Commas]
            .into_iter()
            .find(|format| format.name() == name)
    }
}

/// The tokens that a model's symbols stand for, and the format that they came in.
///
/// The last symbol of an alphabet of words or characters is reserved for all tokens that training
/// did not see. It is spelt `<unk>`, or U+FFFD among characters, and text may use it. Numbers
/// that lie far apart are names too, and the reserved one is the next after the largest.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Alphabet {
    pub(super) format: Format,
    pub(super) size: usize,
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
        Self::of_tokens(format, seen.chain([reserved]).map(str::to_owned).collect())
    }

    /// The last of the `tokens` is the reserved one.
    pub(super) fn of_tokens(format: Format, tokens: Vec<String>) -> Self {
        let mut end = match format {
            Format::Pautomac => "-1".to_owned(),
            _ => "</s>".to_owned(),
        };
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
            let tokens = tokens.collect::<Option<Vec<_>>>()?;
            let alphabet = match format {
                Format::Pautomac => {
                    Self::of_tokens(format, tokens.into_iter().map(str::to_owned).collect())
                }
                _ => Self::named(format, tokens),
            };
            (alphabet.size == size).then_some(alphabet)
        };
        recorded().ok_or_else(|| {
            let cause = format!("it does not name the model's {size} symbols");
            let part = "the alphabet";
            ErrorKind::Damaged { part, cause }.into()
        })
    }

    /// The keys `format` and, if the symbols have names, `tokens`, to be saved with a model.
    pub fn to_metadata(&self) -> Metadata {
        let mut metadata = Metadata::from_iter([(FORMAT.to_owned(), self.format.name().into())]);
        if self.has_names() {
            metadata.insert(TOKENS.to_owned(), self.tokens.as_slice().into());
        }
        metadata
    }

    /// The format of the training file.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Whether the symbols stand for tokens, of which the last is reserved, and not for themselves.
    pub fn has_names(&self) -> bool {
        !self.tokens.is_empty()
    }

    /// Whether the tokens are numbers.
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

    /// The symbol that each number of a PAutomaC or SPiCe file stands for, if it has one.
    pub(super) fn symbols_by_number(&self) -> impl Fn(u64) -> Option<u32> {
        let numbers = self.tokens.iter().map(|token| token.parse::<u64>().ok());
        let named: HashMap<Option<u64>, u32> = numbers.zip(0..).collect();
        move |number| {
            if self.is_numeric() && self.has_names() {
                named.get(&Some(number)).copied()
            } else {
                (number < self.size as u64).then_some(number as u32)
            }
        }
    }

    /// The size of the alphabet in the header of a PAutomaC file.
    pub(super) fn declared_size(&self) -> u64 {
        let reserved = self.tokens.last().and_then(|last| last.parse::<u64>().ok());
        reserved.map_or(self.size as u64, |reserved| reserved.saturating_add(1))
    }

    pub(crate) fn symbols(&self) -> HashMap<&str, u32> {
        self.tokens.iter().map(String::as_str).zip(0..).collect()
    }
}
