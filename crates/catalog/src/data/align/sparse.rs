//! Matching a list of entries to a model.

use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use polyad_io::Mode;
use polyad_tensor_core::ShapeDisplay;

use super::{Alignment, Matching, Picks, list, match_modes};
use crate::data::SparseArray;

/// The entries that were left out, since the model has no row for one of their labels.
#[derive(Default)]
pub(crate) struct Unseen {
    pub entries: usize,
    /// The sum of their values.
    pub total: f64,
    /// Some of those labels, in words; empty if there are none.
    pub labels: String,
}

impl SparseArray {
    /// The entries at the indices of a model with these modes and this `shape`, and what could not
    /// be placed. Along the mode `new_along` they keep their own.
    ///
    /// # Errors
    /// A mode that only one side has, or a mode without labels of another size.
    pub(crate) fn aligned(
        mut self,
        expected: &[Mode],
        shape: &[usize],
        new_along: Option<usize>,
    ) -> Result<(Self, Unseen)> {
        let misfit = format!(
            "the model has shape {}, but {} has {}",
            ShapeDisplay(shape),
            self.name,
            ShapeDisplay(&self.shape)
        );
        ensure!(shape.len() == self.shape.len(), misfit);
        let alignment = Alignment {
            new_along,
            takes_gaps: true,
        };
        let order = match_modes(expected, &self.modes, alignment).context(self.name.clone())?;
        let mut modes = expected.to_vec();
        let mut shape = shape.to_vec();
        let mut places: Vec<Option<Picks>> = vec![None; order.len()];
        for (place, &source) in order.iter().enumerate() {
            let own = &self.modes[source];
            let size = self.shape[source];
            if new_along == Some(place) {
                modes[place] = own.clone();
                shape[place] = size;
            } else if let (Some(labels), Some(known)) = (&own.labels, &expected[place].labels) {
                let matching = Matching::of(labels, known, "label").context(self.name.clone())?;
                places[place] = matching.map(|matching| matching.picks);
            } else if !self.is_open || own.labels.is_some() {
                ensure!(size == shape[place], misfit);
            } else if size > shape[place] {
                let first = self.first_index as usize;
                bail!(
                    "{}: the index {} is out of range for mode {place}, where the model has {first} to {}",
                    self.name,
                    size - 1 + first,
                    shape[place] - 1 + first
                );
            }
        }

        let mut unseen = Unseen::default();
        let mut unknown = vec![Vec::new(); order.len()];
        let mut indices = Vec::with_capacity(self.indices.len());
        let mut values = Vec::with_capacity(self.values.len());
        for (index, value) in self.iter() {
            for (place, &source) in order.iter().enumerate() {
                let own = index[source] as usize;
                match places[place].as_ref().map_or(Some(own), |picks| picks[own]) {
                    Some(index) => indices.push(index as u32),
                    None => unknown[place].push(own),
                }
            }
            if indices.len() == (values.len() + 1) * order.len() {
                values.push(value);
                continue;
            }
            indices.truncate(values.len() * order.len());
            if !value.is_nan() {
                unseen.entries += 1;
                unseen.total += value;
            }
        }
        let in_words = |(place, mut unknown): (usize, Vec<usize>)| {
            unknown.sort_unstable();
            unknown.dedup();
            let own = &self.modes[order[place]];
            let labels = own.labels.as_ref().filter(|_| !unknown.is_empty())?;
            let labels = list(&labels.select(&unknown).to_strings());
            Some(match &own.name {
                Some(name) => format!("the label of {name:?} {labels}"),
                None => format!("the label of mode {place} {labels}"),
            })
        };
        let labels = unknown.into_iter().enumerate().filter_map(in_words);
        unseen.labels = Vec::from_iter(labels).join(", nor on ");

        self.modes = modes;
        self.shape = shape;
        self.indices = Arc::new(indices);
        self.values = Arc::new(values);
        Ok((self, unseen))
    }
}

impl Unseen {
    /// An error if the input `name` had a label that the model does not know.
    pub(crate) fn refuse(&self, name: &str) -> Result<()> {
        ensure!(
            self.labels.is_empty(),
            "{name}: the model was not fitted on {}",
            self.labels
        );
        Ok(())
    }
}
