//! The passes over the responses, which are the largest array and are never copied whole.

use polyad_tensor_core::parallel::{grain, reduce, steps};
use polyad_tensor_core::{Matrix, Real, Tensor, TensorRef, mode_gram, mode_product};

use crate::{Result, samples};

/// The entries that are centred at once, and stay in cache for all their Gram matrices.
const PANEL_ENTRIES: usize = 1 << 14;

/// What the estimators need to know of the responses alone.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Responses {
    /// The mean response.
    pub mean: Tensor,
    /// The sum of squares about the mean.
    pub squares: f64,
    /// The Gram matrix about the mean of each response mode, where it is needed.
    pub grams: Vec<Option<Matrix>>,
}

/// `y ×₀ weightsᵀ`, for one row of weights per sample, computed in the precision of `y`.
pub(crate) fn weighted_sums<T: Real>(y: TensorRef<'_, T>, weights: &Matrix) -> Result<Tensor> {
    // Unit columns keep inputs of any scale within the range of f32.
    let norms: Vec<f64> = weights
        .column_norms()
        .into_iter()
        .map(|norm| if norm > 0.0 { norm } else { 1.0 })
        .collect();
    let mut left = weights.t().to_matrix();
    left.scale_rows(&norms.iter().map(|norm| norm.recip()).collect::<Vec<_>>());
    let mut sums = mode_product(y, left.cast::<T>().view(), 0)?.into_cast::<f64>();
    samples::scale_slices(&mut sums, &norms);
    Ok(sums)
}

impl Responses {
    /// Summarises the samples of `y`, with the Gram matrices of the modes that are `needed`.
    /// `norm` is the norm of `y`, or of a tensor that it is part of.
    pub(crate) fn new<T: Real>(
        y: TensorRef<'_, T>,
        weights: &[f64],
        needed: &[bool],
        norm: f64,
    ) -> Result<Self> {
        let (count, shape) = (y.shape()[0], &y.shape()[1..]);
        let (total, heaviest) = (
            weights.iter().sum::<f64>(),
            weights.iter().copied().fold(0.0, f64::max),
        );
        let mean = weighted_sums(y, &Matrix::from_fn(count, 1, |i, _| weights[i] / total)?)?
            .reshape(shape)?;
        // Deviations are taken in units of the whole, so that their squares fit f32.
        let unit = if norm > 0.0 {
            norm.log2().floor().clamp(-120.0, 120.0).exp2()
        } else {
            1.0
        };
        let (center, width) = (mean.cast::<T>(), mean.len());
        let part = |samples| {
            let mut sum = Self::zero(mean.clone(), needed)?;
            let mut buffer = Vec::new();
            for range in steps(samples, PANEL_ENTRIES / width) {
                let panel = y.slice(0, range.clone())?;
                buffer.resize(panel.len(), T::ZERO);

                let entries = panel.to_contiguous()?;
                let entries = entries
                    .view()
                    .as_slice()
                    .expect("the panel is contiguous")
                    .chunks_exact(width);
                for ((out, sample), weight) in buffer
                    .chunks_exact_mut(width)
                    .zip(entries)
                    .zip(&weights[range])
                {
                    let factor = T::from_f64((weight / heaviest).sqrt() / unit);
                    let pairs = sample.iter().zip(center.as_slice());
                    out.iter_mut()
                        .zip(pairs)
                        .for_each(|(out, (&y, &mean))| *out = (y - mean) * factor);
                }
                sum.add_deviations(
                    TensorRef::new(panel.shape(), &buffer)?,
                    heaviest * unit * unit,
                )?;
            }
            Ok(sum)
        };
        reduce(
            count,
            grain(8 * width),
            part,
            |first: Result<Self>, second| {
                let mut sum = first?;
                sum.add_spread(&second?);
                Ok(sum)
            },
        )
    }

    fn zero(mean: Tensor, needed: &[bool]) -> Result<Self> {
        let gram = |(&size, &needed): (&usize, &bool)| {
            needed.then(|| Matrix::zeros(size, size)).transpose()
        };
        let grams = mean
            .shape()
            .iter()
            .zip(needed)
            .map(gram)
            .collect::<Result<_, _>>()?;
        Ok(Self {
            mean,
            squares: 0.0,
            grams,
        })
    }

    /// Adds `weight` times the squares of `deviations`, whose mode 0 runs over samples.
    fn add_deviations<T: Real>(&mut self, deviations: TensorRef<'_, T>, weight: f64) -> Result<()> {
        self.squares += weight * deviations.norm().powi(2);
        for (mode, gram) in (1..).zip(&mut self.grams) {
            if let Some(gram) = gram {
                gram.add_scaled(weight, &mode_gram(deviations, mode)?.into_cast());
            }
        }
        Ok(())
    }

    /// Adds `weight` times the squares of one response-shaped `deviation`.
    pub(crate) fn add_deviation(&mut self, deviation: &[f64], weight: f64) -> Result<()> {
        let shape = [&[1], self.mean.shape()].concat();
        self.add_deviations(TensorRef::new(&shape, deviation)?, weight)
    }

    /// Adds the squares of `other`, as if the two had one mean.
    pub(super) fn add_spread(&mut self, other: &Self) {
        self.squares += other.squares;
        for (gram, other) in self
            .grams
            .iter_mut()
            .flatten()
            .zip(other.grams.iter().flatten())
        {
            gram.add_scaled(1.0, other);
        }
    }

    /// Takes the squares about zero instead of the mean, for samples of total weight `weight`.
    pub(crate) fn uncenter(&mut self, weight: f64) -> Result<()> {
        self.add_deviation(self.mean.clone().as_slice(), weight)
    }
}
