//! What a factor of a CP model can be asked to look like.

use std::fmt;
use std::mem::discriminant;

use crate::Result;
use crate::error::check_parameter;

/// A condition on the factor of one mode. See [`CpParams::constrain`](crate::CpParams::constrain).
///
/// `Nonnegative`, `Unimodal`, `Smooth` and `Sparse` act on each column alone, and can be combined.
/// `Orthogonal` and `Simplex` bind the columns to each other, and combine only with
/// [`Nonnegative`](Self::Nonnegative).
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Constraint {
    /// No entry is below zero.
    Nonnegative,
    /// Each column rises to one peak and then falls.
    Unimodal,
    /// The squared second differences of each column are penalised with this weight, relative to
    /// the weight of the column's misfit. A weight of `h⁴` averages over about `h` indices to
    /// either side. `None` gives each column the weight under which its data is likeliest.
    Smooth(Option<f64>),
    /// A lasso penalty zeroes the entries of a column that are below about this share of its
    /// largest entry. `None` zeroes the entries that noise could have made.
    Sparse(Option<f64>),
    /// The columns are orthogonal. If they are also non-negative, each row has at most one entry
    /// that is not zero.
    Orthogonal,
    /// Each row is non-negative and sums to one, as the shares of a mixture do. The columns of such
    /// a factor do not have unit length.
    Simplex,
}

impl Constraint {
    fn binds_columns(self) -> bool {
        matches!(self, Self::Orthogonal | Self::Simplex)
    }

    /// Why the two cannot hold in one mode, if they cannot.
    pub(super) fn conflict(self, other: Self) -> Option<&'static str> {
        match (self, other) {
            _ if self == other => None,
            (Self::Nonnegative, _) | (_, Self::Nonnegative) => None,
            _ if discriminant(&self) == discriminant(&other) => Some("give it one strength"),
            (Self::Simplex, Self::Sparse(_)) | (Self::Sparse(_), Self::Simplex) => {
                Some("rows that sum to one leave a lasso nothing to shrink")
            }
            _ if self.binds_columns() || other.binds_columns() => {
                Some("a constraint that binds the columns together goes only with non-negativity")
            }
            _ => None,
        }
    }

    pub(super) fn check_strength(self) -> Result<()> {
        match self {
            Self::Smooth(Some(weight)) => check_parameter(
                "the strength of smoothing",
                weight,
                weight > 0.0 && weight <= 1e12,
                "above 0 and at most 1e12",
            ),
            Self::Sparse(Some(share)) => check_parameter(
                "the threshold of sparsity",
                share,
                share > 0.0 && share < 1.0,
                "a share of the largest entry, between 0 and 1",
            ),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Nonnegative => "non-negative",
            Self::Unimodal => "unimodal",
            Self::Smooth(_) => "smooth",
            Self::Sparse(_) => "sparse",
            Self::Orthogonal => "orthogonal",
            Self::Simplex => "on the simplex",
        })
    }
}
