//! Where a fit started, and why.

use std::fmt;

/// The kind of start that gave a [`CircularFit`](crate::CircularFit).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum CircularStart {
    /// The spectral start.
    Spectral,
    /// A random start, as was asked for.
    Random,
    /// A random start, which ended lower than the spectral one.
    RandomWasBetter,
    /// A random start, since the spectral one needs the values of more short strings.
    MissingStrings,
    /// A random start, since the spectral one found no blocks that fit in the states.
    NoBlocks,
}

impl fmt::Display for CircularStart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Spectral => "spectral",
            Self::Random => "random",
            Self::RandomWasBetter => "random: it ended lower than the spectral start",
            Self::MissingStrings => {
                "random: the spectral start needs the values of more short strings"
            }
            Self::NoBlocks => "random: the spectral start found no blocks that fit in the states",
        })
    }
}
