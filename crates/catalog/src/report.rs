//! Named figures, in the order in which they are shown.

use std::ops::Deref;

use polyad_io::{Labels, Metadata, Mode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// What a fit found, or a score measured. A key that does not apply is null.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Report(pub Metadata);

impl Report {
    /// A report of one figure.
    pub fn of(key: &str, value: impl Into<Value>) -> Self {
        Self::default().put(key, value)
    }

    /// Adds a figure, or replaces that of the same key.
    pub fn put(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0.insert(key.to_owned(), value.into());
        self
    }

    /// Adds all figures of `other`.
    pub fn join(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }
}

impl Deref for Report {
    type Target = Metadata;

    fn deref(&self) -> &Metadata {
        &self.0
    }
}

impl From<Report> for Value {
    fn from(report: Report) -> Self {
        Self::Object(report.0)
    }
}

/// The name and the labels of each mode, as a report lists them, unless none has either.
pub fn listed_modes(modes: &[Mode]) -> Option<Value> {
    let row = |(index, mode): (usize, &Mode)| {
        let labels = match &mode.labels {
            Some(Labels::Integers(labels)) => json!(labels),
            Some(Labels::Numbers(labels)) => json!(labels),
            labels => json!(labels.as_ref().map(Labels::to_strings)),
        };
        json!({ "mode": index, "name": mode.name, "labels": labels })
    };
    let is_named = modes.iter().any(|mode| *mode != Mode::default());
    is_named.then(|| modes.iter().enumerate().map(row).collect())
}

/// `number` to so many significant `digits`, without trailing zeros.
pub fn rounded(number: f64, digits: usize) -> String {
    let decimals = digits.saturating_sub(1);
    let rounded: f64 = format!("{number:.decimals$e}").parse().unwrap_or(number);
    if rounded == 0.0 || (1e-4..1e9).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}
