//! What a model explains of its data, and what it leaves.

use polyad_tensor_core::{Matrix, Real, Tensor, vector};

use crate::cp::part::Part;
use crate::cp::{expand_part, mttkrp};
use crate::source::{Absent, NEEDS_ENTRIES, Source, Sparse};
use crate::{Cp, Result};

impl<T: Real> Cp<T> {
    /// The factors of the model at the scale of `source`, with the weights in the first.
    fn factors_for(&self, source: Source<'_, T>) -> Result<Vec<Matrix<T>>> {
        let Self {
            weights,
            mut factors,
            ..
        } = self.rescaled(source.scale().recip())?;
        factors[0].scale_columns(&weights);
        Ok(factors)
    }

    /// The residual of a `source` with gaps, times the weights of its entries.
    pub(super) fn misfit<'a>(&self, source: Source<'a, T>) -> Result<Part<'a, T>> {
        let model = self.rescaled(source.scale().recip())?;
        match source {
            Source::Dense(data) => {
                let mut x = model.reconstruct()?;
                let pairs = x.as_mut_slice().iter_mut().zip(data.x.iter());
                for (position, (entry, reading)) in pairs.enumerate() {
                    let is_seen = data.observed.is_none_or(|observed| observed[position]);
                    *entry = if is_seen { reading - *entry } else { T::ZERO };
                }
                Ok(Part::Dense {
                    x,
                    observed: None,
                    scale: data.scale,
                })
            }
            Source::Sparse(whole) => {
                let values = model.values_at(whole.x)?;
                let misfits = whole.x.entries().zip(values).map(|(entry, value)| {
                    entry.value - T::from_f64(whole.weight(entry.position)) * value
                });
                Ok(Part::Sparse {
                    x: whole.x.with_values(misfits.collect())?,
                    weights: None,
                    whole,
                })
            }
            Source::Slabs(_) => Err(NEEDS_ENTRIES),
        }
    }

    /// See [`CpEvidence::explained_variance`](super::CpEvidence::explained_variance).
    pub(super) fn explained_variance(&self, source: Source<'_, T>) -> Result<Option<Vec<f64>>> {
        if source.norm() == 0.0 {
            return Ok(None);
        }
        let share = |size: f64| (size / source.scale() / source.norm()).powi(2);
        if !source.has_gaps() {
            return Ok(Some(
                self.component_norms().into_iter().map(share).collect(),
            ));
        }
        // The square of a component is the outer product of its squared columns.
        let mut squares = Vec::from_iter(self.factors.iter().map(Matrix::cast::<f64>));
        let entries = squares.iter_mut().flat_map(Matrix::as_mut_slice);
        entries.for_each(|entry| *entry *= *entry);
        let sums = match source {
            Source::Dense(data) => {
                let observed = data.observed.unwrap_or_default().iter();
                let ones = observed.map(|&is_seen| f32::from(is_seen));
                let ones = Tensor::from_vec(source.shape(), ones.collect())?;
                mttkrp(ones.into_cast::<T>().view(), &mut squares.clone(), 0)?
            }
            Source::Sparse(data) => {
                let weights = (0..data.x.entry_count()).map(|position| data.weight(position));
                let views = Vec::from_iter(squares.iter().map(Matrix::view));
                data.x.with_values(weights.collect())?.mttkrp(&views, 0)?
            }
            Source::Slabs(_) => return Err(NEEDS_ENTRIES),
        };
        let explained = self.weights.iter().enumerate().map(|(r, weight)| {
            let observed = vector::dot(&sums.view().column(r), &squares[0].view().column(r));
            share(weight.to_f64()) * observed
        });
        Ok(Some(explained.collect()))
    }

    /// See [`CpEvidence::residuals`](super::CpEvidence::residuals).
    pub(super) fn residuals(&self, source: Source<'_, T>) -> Result<Vec<f64>> {
        let factors = self.factors_for(source)?;
        let mut squares = match source {
            Source::Dense(data) => data.residuals(|samples| expand_part(&factors, 0, samples))?,
            Source::Sparse(data) => sparse_residuals(data, &factors)?,
            Source::Slabs(_) => return Err(NEEDS_ENTRIES),
        };
        let unscaled = |sum: &mut f64| *sum = *sum * source.scale() * source.scale();
        squares.iter_mut().for_each(unscaled);
        Ok(squares)
    }
}

fn sparse_residuals<T: Real>(data: Sparse<'_, T>, factors: &[Matrix<T>]) -> Result<Vec<f64>> {
    let rank = factors[0].cols();
    let views = Vec::from_iter(factors.iter().map(Matrix::view));
    let values = data.x.cp_values(&vec![T::ONE; rank], &views)?;
    let mut misfits = vec![f64::NAN; data.x.shape()[0]];
    let mut on_stored = vec![0.0; misfits.len()];
    for &sample in data.x.used(0) {
        misfits[sample] = 0.0;
    }
    for (entry, value) in data.x.entries().zip(values.into_iter().map(T::to_f64)) {
        let weight = data.weight(entry.position);
        misfits[entry.index(0)] += (entry.value.to_f64() - weight * value).powi(2) / weight;
        on_stored[entry.index(0)] += value * value;
    }
    if data.absent == Absent::Unknown {
        return Ok(misfits);
    }
    // What the model puts on a sample's zeros is all its squares less those on the stored entries.
    let mut products = Matrix::from_fn(rank, rank, |_, _| 1.0)?;
    for factor in factors[1..].iter().map(Matrix::cast::<f64>) {
        let gram = factor.t().matmul(factor.view())?;
        let pairs = products.as_mut_slice().iter_mut().zip(gram.as_slice());
        pairs.for_each(|(product, entry)| *product *= entry);
    }
    let scores = factors[0].cast::<f64>();
    let images = scores.view().matmul(products.view())?;
    for (sample, misfit) in misfits.iter_mut().enumerate() {
        let on_zeros = vector::dot(scores.row(sample), images.row(sample)) - on_stored[sample];
        *misfit = misfit.max(0.0) + on_zeros.max(0.0);
    }
    Ok(misfits)
}
