//! The inputs in a standard form, which no choice of origin or unit changes.

use polyad_decomp::Cp;
use polyad_tensor_core::{Matrix, Real, vector};

use super::component::{Component, contract_others, outer};
use crate::training::Training;
use crate::{Result, samples};

/// Slices whose variances differ by more than this factor may be in different units.
const WIDE: f64 = 100.0;

/// The mean and the variance of each entry of the inputs.
pub(super) struct Moments {
    shape: Vec<usize>,
    pub means: Vec<f64>,
    variances: Vec<f64>,
}

impl Moments {
    pub(super) fn of<T: Real>(training: &Training<'_, T>) -> Result<Self> {
        let (means, variances) = training.input_moments()?;
        let shape = match training.input_shape() {
            [] => vec![1],
            shape => shape.to_vec(),
        };
        Ok(Self {
            shape,
            means,
            variances,
        })
    }

    fn ones(&self) -> Vec<Vec<f64>> {
        self.shape.iter().map(|&size| vec![1.0; size]).collect()
    }

    /// Whether the slices of any mode differ widely in size.
    pub(super) fn differ_widely(&self) -> bool {
        (0..self.shape.len()).any(|mode| {
            let slices = contract_others(&self.variances, &self.ones(), mode);
            let largest = slices.iter().copied().fold(0.0, f64::max);
            let is_small = |&variance: &f64| variance > 0.0 && WIDE * variance < largest;
            slices.iter().any(is_small)
        })
    }

    /// A factor for each slice of each mode, which together give the entries a mean variance of 1.
    /// With `standardize` the slices become equally large. Such factors keep the rank of weights.
    fn scales(&self, standardize: bool) -> Vec<Vec<f64>> {
        let mut squares = self.ones();
        if standardize {
            for mode in (0..self.shape.len()).cycle().take(3 * self.shape.len()) {
                let slices = contract_others(&self.variances, &squares, mode);
                let largest = slices.iter().copied().fold(0.0, f64::max);
                let inverse = |&variance: &f64| match largest / variance {
                    ratio if ratio.is_finite() => ratio,
                    _ => 1.0,
                };
                squares[mode] = slices.iter().map(inverse).collect();
            }
        }
        let total = vector::dot(&self.variances, &outer(&squares));
        if total > 0.0 {
            vector::scale(&mut squares[0], self.variances.len() as f64 / total);
        }
        let roots = |squares: Vec<f64>| squares.into_iter().map(f64::sqrt).collect();
        squares.into_iter().map(roots).collect()
    }
}

/// Centred and scaled inputs. Single precision then loses nothing that a penalised fit could use,
/// and halves the time of a pass.
pub(super) struct Inputs {
    /// One flat row for each sample.
    pub rows: Matrix<f32>,
    /// The shape of one sample.
    pub shape: Vec<usize>,
    scales: Vec<Vec<f64>>,
}

impl Inputs {
    pub(super) fn new<T: Real>(
        training: &Training<'_, T>,
        moments: &Moments,
        standardize: bool,
    ) -> Result<Self> {
        const BATCH: usize = 16;
        let scales = moments.scales(standardize);
        let mut factors = outer(&scales);
        for (factor, &variance) in factors.iter_mut().zip(&moments.variances) {
            *factor = if variance > 0.0 { *factor } else { 0.0 };
        }
        let mut rows = Matrix::zeros(training.rows().len(), training.inputs())?;
        for batch in training.rows().chunks(BATCH) {
            let mut given = training.input_rows(batch)?;
            samples::subtract(&mut given, &moments.means);
            given.scale_columns(&factors);
            for (&sample, given) in batch.iter().zip(given.iter_rows()) {
                let pairs = rows.row_mut(sample).iter_mut().zip(given);
                pairs.for_each(|(entry, &given)| *entry = given as f32);
            }
        }
        Ok(Self {
            rows,
            shape: moments.shape.clone(),
            scales,
        })
    }

    /// The weights on the caller's inputs that `components` stand for, for outputs that are in
    /// these `units`. The outputs become the last mode, and zeros fill the weights up to `rank`.
    pub(super) fn restore(
        &self,
        components: &[Component],
        units: &[f64],
        rank: usize,
    ) -> Result<Cp> {
        let order = 1 + self.shape.len();
        let mut factors = Vec::new();
        for mode in (1..order).chain([0]) {
            let scales = if mode == 0 {
                units
            } else {
                &self.scales[mode - 1]
            };
            let entry = |i: usize, r: usize| match components.get(r) {
                Some(component) => component.vectors[mode][i] * scales[i],
                None => f64::from(i == 0),
            };
            factors.push(Matrix::from_fn(scales.len(), rank, entry)?);
        }
        let mut weights = Vec::from_iter(components.iter().map(|component| component.weight));
        weights.resize(rank, 0.0);
        Ok(Cp::new(weights, factors)?.canonical())
    }
}
