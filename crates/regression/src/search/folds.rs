//! The kinds of folds that a cross-validation can have.

pub(crate) const DEFAULT_FOLDS: usize = 5;

/// How cross-validation splits the samples, and into how many folds. Copies of a sample stay in
/// one fold, and count as one in the splitting.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Folds {
    /// Consecutive blocks: of `n` samples, number `j` is in fold `⌊k·j/n⌋`. Right for samples that
    /// resemble their neighbours, and as good as any for independent ones.
    Blocked(usize),
    /// Random parts of equal size. Right for samples that are sorted by something that matters.
    Shuffled(usize),
    /// Cuts the samples into one more block than folds. Each block but the first is predicted from
    /// the blocks before it, as a forecast would be.
    Forward(usize),
    /// Shuffled if the rows were sorted, by an input, by a response or into groups; blocked if they
    /// are in time order or in no order. [`Fit::folds`](crate::Fit::folds) tells which was used.
    Automatic(usize),
    /// The folds that [`Params::splits`](crate::Params::splits) lists. They are used as given, even
    /// if they separate copies of a sample.
    Given(usize),
}

impl Folds {
    /// The number of folds.
    pub fn count(self) -> usize {
        let (Self::Blocked(count)
        | Self::Shuffled(count)
        | Self::Forward(count)
        | Self::Automatic(count)
        | Self::Given(count)) = self;
        count
    }

    /// The kind of split, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Blocked(_) => "blocked",
            Self::Shuffled(_) => "shuffled",
            Self::Forward(_) => "forward",
            Self::Automatic(_) => "auto",
            Self::Given(_) => "given",
        }
    }

    pub(crate) fn is_forward(self) -> bool {
        matches!(self, Self::Forward(_))
    }

    pub(crate) fn parts(self) -> usize {
        self.count().saturating_add(self.is_forward().into())
    }

    /// The one of `blocks` consecutive blocks that holds sample `position` of `count`.
    pub(crate) fn block(position: usize, count: usize, blocks: usize) -> usize {
        blocks.saturating_mul(position) / count
    }
}
