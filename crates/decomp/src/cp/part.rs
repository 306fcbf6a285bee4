//! Some of the data, set aside to be fitted alone.

use polyad_tensor_core::{HoldOut, Random, Real, Repeats, SparseTensor, Tensor};

use crate::Result;
use crate::data::Data;
use crate::source::{NEEDS_ENTRIES, Source, Sparse};

/// Entries at the scale of the whole that they were taken from.
pub(super) enum Part<'a, T: Real> {
    Dense {
        x: Tensor<T>,
        observed: Option<Vec<bool>>,
        scale: f64,
    },
    Sparse {
        x: SparseTensor<T>,
        weights: Option<SparseTensor<f32>>,
        whole: Sparse<'a, T>,
    },
}

impl<'a, T: Real> Part<'a, T> {
    /// The stored entries of `whole` at whose positions `is_kept` is true.
    pub(super) fn of_entries(whole: Sparse<'a, T>, is_kept: &[bool]) -> Result<Self> {
        let weights = whole
            .weights
            .map(|weights| weights.filter(|entry| is_kept[entry.position]));
        Ok(Self::Sparse {
            x: whole.x.filter(|entry| is_kept[entry.position])?,
            weights: weights.transpose()?,
            whole,
        })
    }

    /// The slices of `source` at these `indices` of `mode`, in their order.
    pub(super) fn of_slices(source: Source<'a, T>, mode: usize, indices: &[usize]) -> Result<Self> {
        match source {
            Source::Dense(data) => {
                let size = data.x.shape()[mode];
                let run: usize = data.x.shape()[mode + 1..].iter().product();
                let take = |observed: &[bool]| {
                    let blocks = observed.chunks_exact(size * run);
                    let runs = blocks
                        .flat_map(|block| indices.iter().map(|index| &block[index * run..][..run]));
                    runs.flatten().copied().collect()
                };
                Ok(Self::Dense {
                    x: data.x.take(mode, indices)?,
                    observed: data.observed.map(take),
                    scale: data.scale,
                })
            }
            Source::Sparse(whole) => {
                let weights = whole
                    .weights
                    .map(|weights| take_slices(weights, mode, indices));
                Ok(Self::Sparse {
                    x: take_slices(whole.x, mode, indices)?,
                    weights: weights.transpose()?,
                    whole,
                })
            }
            Source::Slabs(_) => Err(NEEDS_ENTRIES),
        }
    }

    pub(super) fn source(&self) -> Source<'_, T> {
        match self {
            Self::Dense { x, observed, scale } => Source::Dense(Data {
                x: x.view(),
                observed: observed.as_deref(),
                norm: x.view().norm(),
                scale: *scale,
            }),
            Self::Sparse { x, weights, whole } => {
                Source::Sparse(whole.with_entries(x, weights.as_ref()))
            }
        }
    }
}

/// The indices below `size` in two random halves, each rising.
pub(super) fn halves(size: usize, seed: u64) -> [Vec<usize>; 2] {
    let split = HoldOut::random(0..size, size / 2, &mut Random::stream(seed, u64::MAX - 2));
    let mut halves = [split.held_out, split.rest];
    halves.iter_mut().for_each(|half| half.sort_unstable());
    halves
}

/// The slices of `x` at these `indices` of `mode`, in their order.
pub(super) fn take_slices<T: Real>(
    x: &SparseTensor<T>,
    mode: usize,
    indices: &[usize],
) -> Result<SparseTensor<T>> {
    let groups = x.groups(mode)?;
    let mut origins = Vec::new();
    let mut values = Vec::new();
    for (place, &index) in indices.iter().enumerate() {
        for entry in groups.get(index) {
            origins.push((place, entry.position));
            values.push(entry.value);
        }
    }
    let mut shape = x.shape().to_vec();
    shape[mode] = indices.len();
    let index = |row: usize, along: usize| match origins[row] {
        (place, _) if along == mode => place,
        (_, position) => x.entry(position).index(along),
    };
    Ok(SparseTensor::from_fn(
        &shape,
        &values,
        Repeats::Refuse,
        index,
    )?)
}
