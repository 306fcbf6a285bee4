//! Whether the place of a pattern matters.

use polyad_tensor_core::{MatrixRef, Observer};

use crate::features::{Part, Summary, Training, sample_rows};
use crate::{Error, Labels, PatchFeatures, Result};

/// Images are judged with so many cells along a side, which is far cheaper than all of them.
const COARSE: usize = 3;

impl PatchFeatures {
    /// These features, or the same in a single cell if ridge regression on a sample of `x` then has
    /// the lesser generalised cross-validation error.
    pub(super) fn choose_grid(
        self,
        x: MatrixRef<'_>,
        y: Labels<'_>,
        seed: u64,
        observer: &Observer,
    ) -> Result<Self> {
        let rows = sample_rows(x.rows(), x.cols().max(self.count()), seed);
        let mut sample = Part::new(x, y, &rows)?;
        sample.standardize_labels()?;
        let error = |features: &Self| {
            let training = Training {
                features: &|rows| features.apply(sample.x.view().row_range(rows)),
                labels: sample.labels(),
            };
            match Summary::of(&training, observer)?.settle_ridge(None, rows.len()) {
                Err(Error::Constant { .. }) => Ok(f64::INFINITY),
                settled => settled.map(|settled| settled.error),
            }
        };
        let is_signal = self.layout.sides().len() == 1;
        let placed = self.coarsened(if is_signal { usize::MAX } else { COARSE });
        let single = self.coarsened(1);
        Ok(if error(&single)? < error(&placed)? {
            single
        } else {
            self
        })
    }

    /// With at most so many `cells` along each side.
    fn coarsened(&self, cells: usize) -> Self {
        let mut features = self.clone();
        for side in [&mut features.layout.rows, &mut features.layout.columns] {
            side.cells = side.cells.min(cells);
        }
        features
    }
}
