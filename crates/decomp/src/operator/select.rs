//! Which end of a spectrum is wanted.

/// Which eigenvalues count as leading.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Select {
    /// The most positive.
    #[default]
    Largest,
    /// The furthest from zero.
    LargestMagnitude,
}
