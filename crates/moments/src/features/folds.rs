//! The rows that a search looks at, and its folds.

use std::collections::HashMap;

use polyad_tensor_core::{Matrix, MatrixRef, Random, vector};

use crate::{Labels, Moments, Result, samples};

const FOLDS: usize = 5;
/// No further fold is used once so many rows have been held out.
const HELD_OUT: usize = 1000;
/// A search looks at about so many entries, within these numbers of rows.
const ENTRIES: usize = 1 << 22;
const LEAST_ROWS: usize = 2000;
const MOST_ROWS: usize = 10_000;

/// All of `count` rows of `width` columns, or a random few thousand, rising.
pub(crate) fn sample_rows(count: usize, width: usize, seed: u64) -> Vec<usize> {
    let wanted = (ENTRIES / width.max(1)).clamp(LEAST_ROWS, MOST_ROWS);
    if count <= wanted {
        return (0..count).collect();
    }
    // One from each run of rows. An even spread could fall in step with periodic labels.
    let mut random = Random::new(seed);
    let mut starts = samples::spread(count, wanted);
    starts.push(count);
    let runs = starts.windows(2);
    runs.map(|run| run[0] + random.below(run[1] - run[0]))
        .collect()
}

/// Copies of some labelled samples.
pub(crate) struct Part {
    pub x: Matrix,
    y: OwnedLabels,
}

enum OwnedLabels {
    Classes(Vec<u32>),
    Values(Matrix),
}

impl Part {
    pub(crate) fn new(x: MatrixRef<'_>, y: Labels<'_>, rows: &[usize]) -> Result<Self> {
        let y = match y {
            Labels::Classes(classes) => {
                OwnedLabels::Classes(rows.iter().map(|&row| classes[row]).collect())
            }
            Labels::Values(values) => OwnedLabels::Values(samples::take(values, rows)?),
        };
        let x = samples::take(x, rows)?;
        Ok(Self { x, y })
    }

    pub(crate) fn labels(&self) -> Labels<'_> {
        match &self.y {
            OwnedLabels::Classes(classes) => Labels::Classes(classes),
            OwnedLabels::Values(values) => Labels::Values(values.view()),
        }
    }

    /// Gives labels that are numbers mean 0 and variance 1, so that each output counts alike.
    pub(crate) fn standardize_labels(&mut self) -> Result<()> {
        if let OwnedLabels::Values(values) = &mut self.y {
            let mean = Moments::of(1, values.view())?.mean()?;
            samples::add_to_rows(values, -1.0, &mean);
            let mut scales = values.column_norms();
            for scale in &mut scales {
                *scale = if scale.is_normal() {
                    scale.recip()
                } else {
                    0.0
                };
            }
            vector::scale(&mut scales, (values.rows() as f64).sqrt());
            values.scale_columns(&scales);
        }
        Ok(())
    }

    /// What `keep` makes of the training and the held-out rows of each fold, one after another.
    /// Each class is spread evenly over the folds, and copies of a row share one.
    pub(super) fn folds<Fold>(
        &self,
        seed: u64,
        keep: impl Fn([Self; 2]) -> Result<Fold>,
    ) -> Result<Vec<Fold>> {
        let count = self.x.rows();
        let mut order = Vec::from_iter(0..count);
        Random::new(seed).shuffle(&mut order);
        if let OwnedLabels::Classes(classes) = &self.y {
            order.sort_by_key(|&row| classes[row]);
        }
        let mut fold_of_row = vec![0; count];
        let mut seen = HashMap::new();
        for row in order {
            let bits = Vec::from_iter(self.x.row(row).iter().map(|entry| entry.to_bits()));
            let next = seen.len() % FOLDS;
            fold_of_row[row] = *seen.entry(bits).or_insert(next);
        }
        // Inputs with a handful of distinct rows will repeat them in use too.
        if seen.len() < 4 * FOLDS && 2 * seen.len() < count {
            fold_of_row = (0..count).map(|row| row % FOLDS).collect();
            Random::new(seed).shuffle(&mut fold_of_row);
        }
        drop(seen);
        let mut folds = Vec::new();
        let mut held_out = 0;
        for fold in 0..FOLDS {
            let (held, kept): (Vec<_>, Vec<_>) =
                (0..count).partition(|&row| fold_of_row[row] == fold);
            let part = |rows| Self::new(self.x.view(), self.labels(), rows);
            if held_out >= HELD_OUT || held.is_empty() || kept.is_empty() {
                continue;
            }
            let training = part(&kept)?;
            if training.labels().check_varied().is_ok() {
                held_out += held.len();
                folds.push(keep([training, part(&held)?])?);
            }
        }
        Ok(folds)
    }
}
