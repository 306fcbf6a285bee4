//! What the modes of an array, and the indices along them, are called.

use serde::{Deserialize, Serialize};

/// The name of one mode of an array, and the labels of its indices, as far as they are known.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mode {
    /// What the mode is, such as `site` or `wavelength`.
    pub name: Option<String>,
    /// One label for each index.
    pub labels: Option<Labels>,
}

/// The labels of the indices along one mode.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Labels {
    /// Names.
    Text(Vec<String>),
    /// Whole numbers, such as years.
    Integers(Vec<i64>),
    /// Finite numbers, such as wavelengths.
    Numbers(Vec<f64>),
    /// Dates in ISO 8601 without a zone: all like `2020-01-31`, or all like `2020-01-31T06:00:00`
    /// if any has a time of day.
    Dates(Vec<String>),
}

impl Labels {
    /// The number of labels.
    pub fn len(&self) -> usize {
        match self {
            Self::Text(labels) | Self::Dates(labels) => labels.len(),
            Self::Integers(labels) => labels.len(),
            Self::Numbers(labels) => labels.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Each label as it is written in a table.
    pub fn to_strings(&self) -> Vec<String> {
        match self {
            Self::Text(labels) | Self::Dates(labels) => labels.clone(),
            Self::Integers(labels) => labels.iter().map(i64::to_string).collect(),
            Self::Numbers(labels) => labels.iter().map(f64::to_string).collect(),
        }
    }

    /// The labels at `indices`, in that order.
    ///
    /// # Panics
    /// If an index is out of range.
    #[must_use]
    pub fn select(&self, indices: &[usize]) -> Self {
        fn pick<L: Clone>(labels: &[L], indices: &[usize]) -> Vec<L> {
            indices.iter().map(|&index| labels[index].clone()).collect()
        }
        match self {
            Self::Text(labels) => Self::Text(pick(labels, indices)),
            Self::Integers(labels) => Self::Integers(pick(labels, indices)),
            Self::Numbers(labels) => Self::Numbers(pick(labels, indices)),
            Self::Dates(labels) => Self::Dates(pick(labels, indices)),
        }
    }
}
