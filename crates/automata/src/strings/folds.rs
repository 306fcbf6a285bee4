//! Holding tokens out of a sample, however few, long or repeated its strings are.

use std::borrow::Cow;
use std::ops::Range;

use polyad_tensor_core::parallel::reduce;
use polyad_tensor_core::{Random, memory};
use rustc_hash::FxHashMap;

use crate::{Error, Result, SequenceModel, Strings};

/// A sample of fewer tokens is small: a tenth of it is too little to choose by.
const SMALL: usize = 20_000;
/// A small sample is judged on as many fifths as hold this many tokens.
const ENOUGH: usize = 8000;
/// A string of this many symbols can be cut into blocks, and chance seldom repeats it.
const LONG: usize = 20;
/// The symbols before a block that a model reads to find its state.
const LEAD: usize = 100;
/// Distinct strings with fewer tokens between them can always be a whole language.
const SMALL_LANGUAGE: usize = 100;
/// More can be one if each has this many copies for each token of the mean string.
const COPIES_PER_TOKEN: usize = 4;

/// A sample whose every token belongs to one of a few folds.
pub(crate) struct Folds<'a> {
    strings: Cow<'a, Strings>,
    places: Vec<Place>,
    count: usize,
}

#[derive(Clone, Copy)]
enum Place {
    /// The string lies in this fold.
    Whole(usize),
    /// The string gives one block to each fold.
    Blocks,
}

/// Strings to learn from, and the tokens that they lack.
pub(crate) struct Fold {
    /// What lies before and after a held-out block are two strings.
    pub train: Strings,
    pub held_out: HeldOut,
}

/// Tokens to be predicted, each after the symbols that truly precede it.
pub(crate) struct HeldOut {
    pieces: Strings,
    /// The tokens of each piece that count. The one at its length is the end of a string.
    scored: Vec<Range<usize>>,
}

impl<'a> Folds<'a> {
    /// Folds for a learner that fits again on all strings: fifths of a small sample, else tenths.
    pub(crate) fn new(strings: &'a Strings) -> Result<Self> {
        Self::of_small_sample(strings, 5)
    }

    /// Tenths, for a learner that never sees what it holds out.
    pub(crate) fn tenths(strings: &'a Strings) -> Result<Self> {
        Self::of_small_sample(strings, 10)
    }

    fn of_small_sample(strings: &'a Strings, count: usize) -> Result<Self> {
        if strings.is_empty() {
            return Err(Error::NoStrings);
        }
        let mut strings = Cow::Borrowed(strings);
        let mut copies = Copies::find(&strings)?;
        if let Some(original) = copies.original(&strings) {
            copies = Copies::find(&original)?;
            strings = Cow::Owned(original);
        }
        let tokens = strings.token_count();
        let count = if tokens < SMALL { count } else { 10 };
        if strings.len() == 1 {
            return Ok(Self {
                strings,
                places: vec![Place::Blocks],
                count: count.min(tokens),
            });
        }
        let (places, count) = deal(&strings, &copies, count);
        Ok(Self {
            strings,
            places,
            count,
        })
    }

    /// The sample to learn from: the given one, or the one that it is mere copies of.
    pub(crate) fn strings(&self) -> &Strings {
        &self.strings
    }

    pub(crate) fn is_small(&self) -> bool {
        self.strings.token_count() < SMALL
    }

    /// How many folds it takes to judge a model.
    pub(crate) fn rounds(&self) -> usize {
        rounds(self.strings.token_count()).min(self.count)
    }

    /// The fold of a round of judging. The first round holds out the last block of a long string.
    pub(crate) fn round(&self, round: usize) -> Result<Fold> {
        self.fold(self.count - 1 - round % self.count)
    }

    /// Fold `number`, counted around.
    pub(crate) fn fold(&self, number: usize) -> Result<Fold> {
        let number = number % self.count;
        let mut train = Strings::new(self.strings.alphabet_size())?;
        let mut pieces = train.clone();
        let mut scored = Vec::new();
        for (string, &place) in self.strings.iter().zip(&self.places) {
            let tokens = string.len() + 1;
            let block = match place {
                Place::Whole(fold) if fold == number => 0..tokens,
                Place::Whole(_) => {
                    train.push(string)?;
                    continue;
                }
                Place::Blocks => tokens * number / self.count..tokens * (number + 1) / self.count,
            };
            let first = block.start.saturating_sub(LEAD);
            let last = block.end.min(string.len());
            pieces.push(&string[first..last])?;
            scored.push(block.start - first..block.end - first);
            for rest in [&string[..block.start], &string[last..]] {
                if !rest.is_empty() {
                    train.push(rest)?;
                }
            }
        }
        if train.is_empty() {
            train.push(&[])?;
        }
        let held_out = HeldOut { pieces, scored };
        Ok(Fold { train, held_out })
    }
}

/// How many folds it takes to judge a model of so many tokens.
pub(crate) fn rounds(tokens: usize) -> usize {
    if tokens < SMALL {
        (5 * ENOUGH).div_ceil(tokens).min(5)
    } else {
        1
    }
}

/// The place of each of several strings, and the number of folds, which is at most `count`.
fn deal(strings: &Strings, copies: &Copies, count: usize) -> (Vec<Place>, usize) {
    let tokens = strings.token_count();
    // Short strings recur by chance, and frequent ones by their nature, so they will in new data
    // too. Other copies would only let a model be tested on what it has learnt by heart.
    let is_duplicated = |index: usize| {
        let length = strings.get(index).len();
        length >= LONG && (2..length / 2).contains(&copies.of(index))
    };
    let duplicated: usize = (0..strings.len())
        .filter(|&index| is_duplicated(index))
        .map(|index| strings.get(index).len())
        .sum();
    let stays_together = |index: usize| 10 * duplicated > tokens && is_duplicated(index);
    let is_cut = |index: usize| {
        let length = strings.get(index).len();
        let times = if stays_together(index) {
            copies.of(index)
        } else {
            1
        };
        length >= LONG && 2 * count * times * length > tokens
    };
    let follows = |index: usize| stays_together(index) && copies.first[index] != index;

    let mut dealt = Vec::from_iter((0..strings.len()).filter(|&i| !is_cut(i) && !follows(i)));
    let folds = if (0..strings.len()).any(is_cut) {
        count
    } else {
        count.min(dealt.len())
    };
    // Strings that come round in a cycle could otherwise each stay in one fold.
    if copies.common_factor() > 1 || (tokens < SMALL && copies.distinct() < strings.len()) {
        let mut random = Random::new(0);
        dealt.chunks_mut(folds).for_each(|run| random.shuffle(run));
    }
    let mut places = vec![Place::Blocks; strings.len()];
    for (turn, &index) in dealt.iter().enumerate() {
        places[index] = Place::Whole(turn % folds);
    }
    for index in (0..strings.len()).filter(|&index| follows(index)) {
        places[index] = places[copies.first[index]];
    }
    (places, folds)
}

/// Which strings of a sample are equal.
struct Copies {
    /// For each string, the number of the first that equals it.
    first: Vec<usize>,
    /// How often each string occurs, at its first place, and 0 at the others.
    counts: Vec<usize>,
}

impl Copies {
    fn find(strings: &Strings) -> Result<Self> {
        let mut places = FxHashMap::default();
        let mut first = Vec::with_capacity(strings.len());
        let mut counts = vec![0; strings.len()];
        for (index, string) in strings.iter().enumerate() {
            memory::grow_map(&mut places, 1)?;
            let place = *places.entry(string).or_insert(index);
            first.push(place);
            counts[place] += 1;
        }
        Ok(Self { first, counts })
    }

    fn of(&self, index: usize) -> usize {
        self.counts[self.first[index]]
    }

    fn distinct(&self) -> usize {
        self.counts.iter().filter(|&&count| count > 0).count()
    }

    /// The greatest common divisor of the counts, which chance hardly ever makes more than 1.
    fn common_factor(&self) -> usize {
        self.counts.iter().fold(0, |mut factor, &count| {
            let mut rest = count;
            while rest > 0 {
                (factor, rest) = (rest, factor % rest);
            }
            factor
        })
    }

    /// The sample that `strings` is mere copies of, unless it can be a whole language.
    fn original(&self, strings: &Strings) -> Option<Strings> {
        let distinct_tokens: usize = (0..strings.len())
            .filter(|&index| self.counts[index] > 0)
            .map(|index| strings.get(index).len() + 1)
            .sum();
        if distinct_tokens < SMALL_LANGUAGE {
            return None;
        }
        let factor = self.common_factor();
        if factor > 1 && factor * self.distinct() < COPIES_PER_TOKEN * distinct_tokens {
            let mut seen = vec![0; strings.len()];
            let is_kept = Vec::from_iter(self.first.iter().map(|&first| {
                seen[first] += 1;
                seen[first] % factor == 1
            }));
            return Some(strings.filter(|index| is_kept[index]));
        }
        // Where chance repeats strings only a few times, it leaves many of them single.
        let singles = self.counts.iter().filter(|&&count| count == 1).count();
        let is_copied = 10 * singles < self.distinct() && 2 * strings.len() < distinct_tokens;
        is_copied.then(|| strings.filter(|index| self.counts[index] > 0))
    }
}

impl HeldOut {
    /// Each piece, and its tokens that count.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&[u32], Range<usize>)> {
        self.pieces.iter().zip(self.scored.iter().cloned())
    }

    /// The probability that `model` gives each token.
    pub(crate) fn probabilities(&self, model: &impl SequenceModel) -> Vec<f64> {
        let end = model.alphabet_size();
        let part = |range: Range<usize>| {
            let mut next = vec![0.0; end + 1];
            let mut found = Vec::new();
            for index in range {
                let piece = self.pieces.get(index);
                let mut state = model.start();
                for position in 0..self.scored[index].end {
                    let symbol = piece.get(position);
                    if self.scored[index].contains(&position) {
                        model.next(&state, &mut next);
                        found.push(next[symbol.map_or(end, |&symbol| symbol as usize)]);
                    }
                    if let Some(&symbol) = symbol {
                        model.advance(&mut state, symbol);
                    }
                }
            }
            found
        };
        reduce(self.scored.len(), 32, part, |mut first, second| {
            first.extend(second);
            first
        })
    }

    /// The number of tokens.
    pub(crate) fn len(&self) -> usize {
        self.scored.iter().map(Range::len).sum()
    }
}

/// Minus the log-likelihood of tokens with these probabilities.
pub(crate) fn loss(probabilities: &[f64]) -> f64 {
    probabilities.iter().map(|p| -p.ln()).sum()
}

/// The perplexity of tokens with these probabilities.
pub(crate) fn perplexity(probabilities: &[f64]) -> f64 {
    (loss(probabilities) / probabilities.len() as f64).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Strings of these lengths, in which no symbol occurs twice, each so many times.
    fn sample(lengths_and_copies: &[(u32, usize)]) -> Strings {
        let strings = (0..)
            .zip(lengths_and_copies)
            .flat_map(|(number, &(length, copies))| {
                vec![Vec::from_iter(1000 * number..1000 * number + length); copies]
            });
        Strings::from_iter(100_000, strings).unwrap()
    }

    #[test]
    fn each_token_is_held_out_once_and_never_learnt_from() -> Result<()> {
        for shape in [
            vec![(0, 1)],
            vec![(3, 1)],
            vec![(500, 1)],
            vec![(500, 7)],
            vec![(2, 1), (5, 1)],
            vec![(300, 2), (400, 1), (50, 3)],
            vec![(7, 3); 30],
            [vec![(900, 1)], vec![(4, 1); 20]].concat(),
            [vec![(30, 2); 20], vec![(30, 3); 20]].concat(),
        ] {
            let strings = sample(&shape);
            let folds = Folds::new(&strings)?;
            let mut symbols = Vec::new();
            let mut starts = 0;
            let mut ends = 0;
            for number in 0..folds.count {
                let Fold { train, held_out } = folds.fold(number)?;
                assert!(held_out.len() > 0, "{shape:?}");
                for (piece, scored) in held_out.iter() {
                    let own = &piece[scored.start..];
                    assert!(train.iter().flatten().all(|symbol| !own.contains(symbol)));
                    symbols.extend(own.iter().copied());
                    starts += usize::from(scored.start == 0);
                    ends += usize::from(scored.end > piece.len());
                }
            }
            let mut expected = Vec::from_iter(folds.strings().iter().flatten().copied());
            expected.sort_unstable();
            symbols.sort_unstable();
            assert_eq!(symbols, expected);
            assert_eq!([starts, ends], [folds.strings().len(); 2], "{shape:?}");
        }
        Ok(())
    }

    #[test]
    fn every_fold_learns_every_string_of_a_cycle() -> Result<()> {
        for count in [200, 20_000] {
            let strings = Strings::from_iter(5, (0..count).map(|n| [n % 5]))?;
            let Fold { train, held_out } = Folds::new(&strings)?.round(0)?;
            for symbol in 0..5 {
                assert!(train.iter().any(|string| string == [symbol]));
                assert!(held_out.iter().any(|(piece, _)| piece == [symbol]));
            }
        }
        Ok(())
    }
}
