//! The integers that name classes in a file, which the library counts from 0.

use anyhow::{Context as _, Result, bail, ensure};
use polyad_io::Metadata;

/// The key in a model file's metadata of the labels.
const CLASSES: &str = "classes";
/// From here on, `f64` confuses neighbouring integers.
const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// The label of each class, rising.
pub(super) struct Classes(Vec<i64>);

impl Classes {
    pub(super) fn of(labels: &[f64]) -> Result<Self> {
        let mut classes = integers(labels)?;
        classes.sort_unstable();
        classes.dedup();
        ensure!(
            classes.len() <= (labels.len() / 2).max(2),
            "the {} labels have {} different values, which are too many to be classes; --values takes them as numbers",
            labels.len(),
            classes.len()
        );
        Ok(Self(classes))
    }

    pub(super) fn record(&self, metadata: &mut Metadata) {
        metadata.insert(CLASSES.to_owned(), self.0.clone().into());
    }

    /// The labels of a model's `count` classes: 0, 1, ... if it was saved without any.
    pub(super) fn recorded(metadata: &Metadata, count: usize) -> Result<Self> {
        let Some(labels) = metadata.get(CLASSES) else {
            return Ok(Self((0..).take(count).collect()));
        };
        let labels = serde_json::from_value::<Vec<i64>>(labels.clone()).ok();
        let valid =
            labels.filter(|labels| labels.len() == count && labels.is_sorted_by(|a, b| a < b));
        valid.map(Self).with_context(|| {
            format!("the model's metadata does not list its {count} classes in rising order")
        })
    }

    /// The class of each label. Labels that training did not see share one more class, which is
    /// never predicted.
    pub(super) fn encode(&self, labels: &[f64]) -> Result<Vec<u32>> {
        let classes = Vec::from_iter(
            integers(labels)?
                .iter()
                .map(|label| self.0.binary_search(label).unwrap_or(self.0.len()) as u32),
        );
        if let unseen @ 1.. = classes
            .iter()
            .filter(|&&class| class as usize == self.0.len())
            .count()
        {
            eprintln!(
                "note: labels not seen in training count as errors: {unseen} of {}",
                labels.len()
            );
        }
        Ok(classes)
    }

    pub(super) fn decode(&self, classes: &[u32]) -> Vec<f64> {
        classes
            .iter()
            .map(|&class| self.0[class as usize] as f64)
            .collect()
    }

    /// A column name for each class.
    pub(super) fn names(&self) -> Vec<String> {
        self.0
            .iter()
            .map(|label| format!("class {label}"))
            .collect()
    }
}

fn integers(labels: &[f64]) -> Result<Vec<i64>> {
    match labels
        .iter()
        .position(|label| label.fract() != 0.0 || label.abs() >= EXACT)
    {
        Some(row) => bail!(
            "label {row} is {}, but a class is an integer below 2^53 in size; `fit stein --values` takes numbers",
            labels[row]
        ),
        None => Ok(labels.iter().map(|&label| label as i64).collect()),
    }
}
