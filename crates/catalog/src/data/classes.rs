//! The names of a classifier's classes, which the method crates count from 0.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context as _, Result, bail, ensure};
use polyad_io::{Labels, Mode, TextColumn};
use serde::{Deserialize, Serialize};

use super::align::pair_rows;

/// From here on, `f64` confuses neighbouring integers.
const EXACT: u64 = 1 << f64::MANTISSA_DIGITS;

/// A list of class labels, all of one type.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Classes {
    /// Whole numbers.
    Integers(Vec<i64>),
    /// Numbers with a point, such as `1.0`.
    Numbers(Vec<f64>),
    /// Names.
    Text(Vec<String>),
    /// False and true.
    Flags(Vec<bool>),
}

impl Classes {
    /// Each label as Python and pandas spell it.
    pub fn names(&self) -> Vec<String> {
        let flag = |&flag: &bool| if flag { "True" } else { "False" }.to_owned();
        match self {
            Self::Integers(labels) => labels.iter().map(i64::to_string).collect(),
            Self::Numbers(labels) => labels.iter().map(|label| format!("{label:?}")).collect(),
            Self::Text(labels) => labels.clone(),
            Self::Flags(labels) => labels.iter().map(flag).collect(),
        }
    }

    /// Each label as a number, unless an array cannot hold them.
    pub fn numbers(&self) -> Option<Vec<f64>> {
        let exact = |&label: &i64| (label.unsigned_abs() < EXACT).then_some(label as f64);
        match self {
            Self::Integers(labels) => labels.iter().map(exact).collect(),
            Self::Numbers(labels) => Some(labels.clone()),
            Self::Text(_) => None,
            Self::Flags(labels) => Some(labels.iter().copied().map(f64::from).collect()),
        }
    }

    /// The labels of a mode with an index for each class.
    pub(crate) fn labels(&self) -> Labels {
        match self {
            Self::Integers(labels) => Labels::Integers(labels.clone()),
            Self::Numbers(labels) => Labels::Numbers(labels.clone()),
            _ => Labels::Text(self.names()),
        }
    }
}

/// One class for each sample.
#[derive(Debug, Clone)]
pub struct Classified {
    /// The labels that there are, rising.
    pub classes: Classes,
    /// For each sample, the place of its label among `classes`.
    pub indices: Vec<u32>,
    /// The mode of the samples, and then that of the one column if they came from a table.
    pub modes: Vec<Mode>,
}

impl Classified {
    /// The classes of these `labels`, one for each sample, whose type `kind` names.
    pub(crate) fn of<T: Ord + Clone>(labels: &[T], kind: fn(Vec<T>) -> Classes) -> Self {
        let distinct = Vec::from_iter(BTreeSet::from_iter(labels).into_iter().cloned());
        let place = |label| distinct.partition_point(|other| other < label) as u32;
        Self {
            indices: labels.iter().map(place).collect(),
            classes: kind(distinct),
            modes: vec![Mode::default()],
        }
    }

    /// The classes of `labels` from an array, which must be whole.
    pub(super) fn of_numbers(labels: &[f64]) -> Result<Self> {
        let whole = |(row, &label): (usize, &f64)| {
            if label.fract() != 0.0 || label.abs() >= EXACT as f64 {
                bail!(
                    "label {row} is {label}, but a class is a name or an integer below 2^53 in \
                     size; `fit stein --values` takes numbers"
                );
            }
            Ok(label as i64)
        };
        let labels = labels.iter().enumerate().map(whole);
        Ok(Self::of(
            &labels.collect::<Result<Vec<_>>>()?,
            Classes::Integers,
        ))
    }

    /// The classes in a `column` of a file, which are flags if each is true or false.
    pub(super) fn of_names(column: TextColumn) -> Self {
        let flags = column
            .cells
            .iter()
            .map(|cell| cell.to_lowercase().parse().ok());
        let mut classified = match flags.collect::<Option<Vec<bool>>>() {
            Some(flags) => Self::of(&flags, Classes::Flags),
            None => Self::of(&column.cells, Classes::Text),
        };
        classified.modes = column.modes;
        classified
    }

    /// These classes, from the input `name`, in the order of the `samples` of the input `x`.
    pub(crate) fn paired(mut self, name: &str, x: &str, samples: &[Mode]) -> Result<Self> {
        let wanted = samples.first().and_then(|mode| mode.labels.as_ref());
        let found = self.modes.first().and_then(|mode| mode.labels.as_ref());
        if let Some(rows) = pair_rows(x, wanted, name, found)? {
            let index = |row: usize| self.indices.get(row).copied();
            let indices = rows.into_iter().map(index).collect::<Option<_>>();
            self.indices = indices.context("there are fewer classes than labels of samples")?;
            self.modes[0] = samples[0].clone();
        }
        Ok(self)
    }

    /// The place of each sample's label among a model's `known` classes. Labels that it does not
    /// know share one more place, which is never predicted.
    pub(crate) fn among(&self, known: &Classes) -> Vec<u32> {
        let is_text = matches!((known, &self.classes), (Classes::Text(_), Classes::Text(_)));
        let keys = |classes: &Classes| {
            let names = classes.names().into_iter();
            Vec::from_iter(names.map(|name| if is_text { name } else { plain(name) }))
        };
        let known = keys(known);
        let places = HashMap::<_, u32>::from_iter(known.iter().zip(0..));
        let place = |key: &String| places.get(key).copied().unwrap_or(known.len() as u32);
        let places = Vec::from_iter(keys(&self.classes).iter().map(place));
        self.indices
            .iter()
            .map(|&own| places[own as usize])
            .collect()
    }

    /// The samples with these `indices` into `classes`, of which there may be no others.
    pub fn new(classes: Classes, indices: Vec<u32>, modes: Vec<Mode>) -> Result<Self> {
        let count = classes.names().len();
        ensure!(
            indices.iter().all(|&index| (index as usize) < count),
            "a sample has none of the {count} classes"
        );
        Ok(Self {
            classes,
            indices,
            modes,
        })
    }
}

/// One spelling for a label that may be a number or a flag on one side, and text on the other.
fn plain(name: String) -> String {
    match (
        name.to_lowercase().parse::<bool>(),
        name.parse::<i64>(),
        name.parse::<f64>(),
    ) {
        (Ok(flag), ..) => u8::from(flag).to_string(),
        (_, Ok(integer), _) => integer.to_string(),
        (.., Ok(number)) => (number + 0.0).to_string(),
        _ => name,
    }
}
