use polyad_tensor_core::memory;

use crate::Result;
use crate::error::{check_parameter, check_symbols};

/// The most symbols that an alphabet may have.
const MAX_ALPHABET: usize = 1 << 24;

/// A list of strings over the symbols `0..alphabet_size`. Strings may be empty, and may repeat.
///
/// ```
/// use polyad_automata::Strings;
///
/// let strings = Strings::from_iter(2, [&[0, 1, 1][..], &[], &[1]])?;
/// assert_eq!(
///     (strings.len(), strings.symbol_count(), strings.get(2)),
///     (3, 4, &[1][..])
/// );
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Strings {
    alphabet_size: usize,
    symbols: Vec<u32>,
    /// Where each string starts, and where the last ends.
    bounds: Vec<usize>,
}

impl Strings {
    /// An empty list of strings over an alphabet of this size.
    ///
    /// # Errors
    /// An alphabet of no symbols, or of more than 2²⁴.
    pub fn new(alphabet_size: usize) -> Result<Self> {
        check_parameter(
            "the size of the alphabet",
            alphabet_size as f64,
            (1..=MAX_ALPHABET).contains(&alphabet_size),
            "from 1 to 16777216",
        )?;
        Ok(Self {
            alphabet_size,
            symbols: Vec::new(),
            bounds: vec![0],
        })
    }

    /// Collects `strings`.
    ///
    /// # Errors
    /// As [`new`](Self::new) and [`push`](Self::push).
    pub fn from_iter(
        alphabet_size: usize,
        strings: impl IntoIterator<Item: AsRef<[u32]>>,
    ) -> Result<Self> {
        let mut list = Self::new(alphabet_size)?;
        strings
            .into_iter()
            .try_for_each(|string| list.push(string.as_ref()))?;
        Ok(list)
    }

    /// Every string of at most `length` symbols, the shorter first.
    ///
    /// # Errors
    /// As [`new`](Self::new); more than fit in memory.
    pub fn up_to(alphabet_size: usize, length: usize) -> Result<Self> {
        let mut all = Self::from_iter(alphabet_size, [[]])?;
        let longest = alphabet_size.saturating_pow(length.try_into().unwrap_or(u32::MAX));
        memory::checked_len::<[u32; 4]>(&[longest.max(length), length])?;
        let mut done = 0;
        while all.get(done).len() < length {
            let stem = all.get(done).to_vec();
            (0..alphabet_size as u32)
                .try_for_each(|symbol| all.push(&[&stem[..], &[symbol]].concat()))?;
            done += 1;
        }
        Ok(all)
    }

    /// Appends a string.
    ///
    /// # Errors
    /// A symbol outside the alphabet; too little memory.
    pub fn push(&mut self, string: &[u32]) -> Result<()> {
        check_symbols(string, self.alphabet_size)?;
        memory::grow(&mut self.symbols, string.len())?;
        memory::grow(&mut self.bounds, 1)?;
        self.symbols.extend(string);
        self.bounds.push(self.symbols.len());
        Ok(())
    }

    /// The number of symbols in the alphabet.
    pub fn alphabet_size(&self) -> usize {
        self.alphabet_size
    }

    /// The number of strings.
    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    /// Whether there are no strings.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The sum of the lengths.
    pub fn symbol_count(&self) -> usize {
        self.symbols.len()
    }

    /// String number `index`. Panics if there is none.
    pub fn get(&self, index: usize) -> &[u32] {
        &self.symbols[self.bounds[index]..self.bounds[index + 1]]
    }

    /// The strings in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    /// A copy of the strings whose indices the predicate accepts.
    pub fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        let mut kept = Self {
            alphabet_size: self.alphabet_size,
            symbols: Vec::new(),
            bounds: vec![0],
        };
        for index in (0..self.len()).filter(|&index| keep(index)) {
            kept.symbols.extend(self.get(index));
            kept.bounds.push(kept.symbols.len());
        }
        kept
    }

    /// The number of symbols and ends.
    pub(crate) fn token_count(&self) -> usize {
        self.len() + self.symbol_count()
    }
}
