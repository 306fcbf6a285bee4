//! The passes over the responses, which are the largest array and are never copied whole.

use polyad_tensor_core::parallel::{grain, reduce, steps};
use polyad_tensor_core::{
    Matrix, Precision, Real, Tensor, TensorRef, memory, mode_gram, mode_product, vector,
};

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
    if T::PRECISION == Precision::Double {
        return Ok(mode_product(y, weights.t().to_matrix().into_cast().view(), 0)?.into_cast());
    }
    // Unit columns keep inputs of any scale within the range of f32.
    let norms: Vec<f64> = weights
        .column_norms()
        .into_iter()
        .map(|norm| if norm > 0.0 { norm } else { 1.0 })
        .collect();
    let mut left = weights.t().to_matrix();
    left.scale_rows(&norms.iter().map(|norm| norm.recip()).collect::<Vec<_>>());
    let mut sums = if has_offset(y) {
        about_first_sample(y, &left)?
    } else {
        mode_product(y, left.cast::<T>().view(), 0)?.into_cast()
    };
    samples::scale_slices(&mut sums, &norms);
    Ok(sums)
}

/// The weighted mean of the samples of `y`, and in the same pass their [`weighted_sums`] under
/// `columns`.
pub(crate) fn mean_and_sums<T: Real>(
    y: TensorRef<'_, T>,
    weights: &[f64],
    columns: &Matrix,
) -> Result<(Tensor, Vec<f64>)> {
    let total = weights.iter().sum::<f64>();
    let count = columns.cols();
    let shape = &y.shape()[1..];
    let all = Matrix::from_fn(weights.len(), count + 1, |i, j| {
        if j < count {
            columns[[i, j]]
        } else {
            weights[i] / total
        }
    })?;
    let mut sums = weighted_sums(y, &all)?.into_vec();
    let mean = sums.split_off(sums.len() / (count + 1) * count);
    Ok((Tensor::from_vec(shape, mean)?, sums))
}

/// Whether a response in `f32` varies much less than its size, over a few samples. Its sums would
/// cancel.
fn has_offset<T: Real>(y: TensorRef<'_, T>) -> bool {
    const PROBES: usize = 16;
    let count = y.shape()[0];
    let probes = (T::PRECISION == Precision::Single).then(|| {
        y.take(
            0,
            &Vec::from_iter((0..count).step_by(count.div_ceil(PROBES))),
        )
    });
    let Some(Ok(probes)) = probes.map(|probes| probes.map(Tensor::into_matrix)) else {
        return false;
    };
    let is_flat = |j: usize, first: f64| {
        probes
            .iter_rows()
            .all(|row| 8.0 * (row[j].to_f64() - first).abs() < first.abs())
    };
    probes
        .row(0)
        .iter()
        .enumerate()
        .any(|(j, first)| is_flat(j, first.to_f64()))
}

/// `y ×₀ left`, with the first sample taken off before the product and put back in `f64`.
fn about_first_sample<T: Real>(y: TensorRef<'_, T>, left: &Matrix) -> Result<Tensor> {
    let rows = y.unfolding(0)?;
    let mut buffer = Vec::new();
    let narrow = left.cast::<T>();
    let mut sums = Matrix::zeros(left.rows(), rows.cols())?;
    let totals = left.view().matvec(&vec![1.0; left.cols()])?;
    for band in steps(0..rows.cols(), samples::batch_rows(rows.rows())) {
        let mut panel = rows.panel(band.clone(), &mut buffer).to_matrix();
        let first = panel.row(0).to_vec();
        panel
            .iter_rows_mut()
            .for_each(|row| vector::add_scaled(row, -T::ONE, &first));
        for ((sums, products), total) in sums
            .iter_rows_mut()
            .zip(narrow.view().matmul(panel.view())?.iter_rows())
            .zip(&totals)
        {
            let terms = products.iter().zip(&first);
            sums[band.clone()]
                .iter_mut()
                .zip(terms)
                .for_each(|(sum, (product, first))| {
                    *sum = product.to_f64() + total * first.to_f64()
                });
        }
    }
    Ok(sums.into_tensor(&[&[left.rows()], &y.shape()[1..]].concat())?)
}

impl Responses {
    /// Summarises the samples of `y` about their `mean`, with the Gram matrices of the modes that
    /// are `needed`. `norm` is the norm of `y`, or of a tensor that it is part of.
    pub(crate) fn new<T: Real>(
        y: TensorRef<'_, T>,
        mean: Tensor,
        weights: &[f64],
        needed: &[bool],
        norm: f64,
    ) -> Result<Self> {
        let count = y.shape()[0];
        let heaviest = weights.iter().copied().fold(0.0, f64::max);
        // Deviations are taken in units of the whole, so that their squares fit f32.
        let unit = if norm > 0.0 {
            norm.log2().floor().clamp(-120.0, 120.0).exp2()
        } else {
            1.0
        };
        let center = mean.cast::<T>();
        let width = mean.len();
        let part = |samples| {
            let mut sum = Self::zero(mean.clone(), needed)?;
            let mut buffer = Vec::new();
            for range in steps(samples, PANEL_ENTRIES / width) {
                let panel = y.slice(0, range.clone())?;
                let buffer = memory::aligned(&mut buffer, panel.len());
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
                    TensorRef::new(panel.shape(), buffer)?,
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
                sum.add_spread(1.0, &second?);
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
        let mut trace = None;
        for (mode, gram) in (1..).zip(&mut self.grams) {
            if let Some(gram) = gram {
                let more: Matrix = mode_gram(deviations, mode)?.into_cast();
                trace.get_or_insert_with(|| more.diagonal().iter().sum());
                gram.add_scaled(weight, &more);
            }
        }
        self.squares += weight * trace.unwrap_or_else(|| deviations.norm().powi(2));
        Ok(())
    }

    /// Adds `weight` times the squares of one response-shaped `deviation`.
    pub(crate) fn add_deviation(&mut self, deviation: &[f64], weight: f64) -> Result<()> {
        let shape = [&[1], self.mean.shape()].concat();
        self.add_deviations(TensorRef::new(&shape, deviation)?, weight)
    }

    /// Adds `sign` times the squares of `other`, as if the two had one mean.
    pub(crate) fn add_spread(&mut self, sign: f64, other: &Self) {
        self.squares += sign * other.squares;
        for (gram, other) in self
            .grams
            .iter_mut()
            .flatten()
            .zip(other.grams.iter().flatten())
        {
            gram.add_scaled(sign, other);
        }
    }

    /// Takes the squares about zero instead of the mean, for samples of total weight `weight`.
    pub(crate) fn uncenter(&mut self, weight: f64) -> Result<()> {
        self.add_deviation(self.mean.clone().as_slice(), weight)
    }
}
