//! What the modes of an array, and the indices along them, are called.

use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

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

/// `label` without the space around it and in composed form (NFC), so that equal ones compare equal.
pub(crate) fn normalise(label: &str) -> String {
    match label.trim() {
        label if label.is_ascii() => label.to_owned(),
        label => label.nfc().collect(),
    }
}

impl Labels {
    /// Sorts the labels and drops repeats. Returns the new place of each old label.
    pub(crate) fn sort(&mut self) -> Vec<usize> {
        let compare = |&a: &usize, &b: &usize| match &*self {
            Self::Text(labels) | Self::Dates(labels) => labels[a].cmp(&labels[b]),
            Self::Integers(labels) => labels[a].cmp(&labels[b]),
            // Adding 0 makes one label of 0 and -0.
            Self::Numbers(labels) => (labels[a] + 0.0).total_cmp(&(labels[b] + 0.0)),
        };
        let mut order = Vec::from_iter(0..self.len());
        order.sort_by(compare);
        let mut places = vec![0; order.len()];
        let mut kept = Vec::new();
        for same in order.chunk_by(|a, b| compare(a, b).is_eq()) {
            same.iter().for_each(|&index| places[index] = kept.len());
            kept.push(same[0]);
        }
        *self = self.select(&kept);
        places
    }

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

    /// Each label as it is compared: without surrounding space, and in one Unicode form.
    pub fn to_keys(&self) -> Vec<String> {
        self.to_strings()
            .iter()
            .map(|label| normalise(label))
            .collect()
    }

    /// Where the labels lie on a line, unless they are names. Dates count in seconds.
    pub fn positions(&self) -> Option<Vec<f64>> {
        let seconds = |date: &String| {
            let date: DateTime = date.parse().ok()?;
            Some(date.duration_since(DateTime::ZERO).as_secs_f64())
        };
        match self {
            Self::Text(_) => None,
            Self::Integers(labels) => Some(labels.iter().map(|&label| label as f64).collect()),
            Self::Numbers(labels) => Some(labels.clone()),
            Self::Dates(labels) => labels.iter().map(seconds).collect(),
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
