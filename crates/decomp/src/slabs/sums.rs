//! The answers of slabs, and how they merge.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use polyad_tensor_core::{Real, Tensor, vector};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The merged answers of some slabs to one [`Request`](super::Request). The default value is empty:
/// it holds the answer of no slab.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Sums {
    /// The number of entries that the slabs span.
    pub(super) covered: f64,
    pub(super) spread: Spread,
    pub(super) distance: f64,
    /// Terms of the products that were asked for. A slab adds only to the rows that it spans.
    terms: BTreeMap<Place, Tensor>,
}

/// Where a term lies in which product.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Place {
    product: usize,
    start: Vec<usize>,
    shape: Vec<usize>,
}

impl Sums {
    /// Adds what other slabs answered to the same request.
    ///
    /// # Errors
    /// [`Error::Slabs`] if `other` is damaged.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        self.covered += other.covered;
        self.spread = self.spread.merge(other.spread);
        self.distance = self.distance.hypot(other.distance);
        for (place, term) in other.terms {
            match self.terms.entry(place) {
                Entry::Vacant(vacant) => drop(vacant.insert(term)),
                Entry::Occupied(sum) if sum.get().shape() != term.shape() => return Err(misfit()),
                Entry::Occupied(mut sum) => {
                    vector::add_scaled(sum.get_mut().as_mut_slice(), 1.0, term.as_slice());
                }
            }
        }
        Ok(())
    }

    /// Records `scale · term` as what one slab adds to a `product`, from the index `start` on.
    pub(super) fn put<T: Real>(
        &mut self,
        product: usize,
        start: Vec<usize>,
        term: Tensor<T>,
        scale: f64,
    ) -> Result<()> {
        let place = Place {
            product,
            start,
            shape: term.shape().to_vec(),
        };
        self.terms.insert(place, term.into_cast().rescale(scale)?);
        Ok(())
    }

    /// Puts together the terms of a `product` of this `shape`.
    pub(super) fn take(&mut self, product: usize, shape: &[usize]) -> Result<Tensor> {
        let mut whole = Tensor::zeros(shape)?;
        let is_wanted = |place: &Place, _: &mut Tensor| place.product == product;
        for (place, term) in self.terms.extract_if(.., is_wanted) {
            if !lies_within(&place.start, term.shape(), shape) {
                return Err(misfit());
            }
            let run = term.shape()[shape.len() - 1];
            for (number, values) in term.as_slice().chunks_exact(run).enumerate() {
                let index = term.view().index_at(number * run);
                let position = (0..shape.len()).fold(0, |position, mode| {
                    position * shape[mode] + place.start[mode] + index[mode]
                });
                vector::add_scaled(&mut whole.as_mut_slice()[position..][..run], 1.0, values);
            }
        }
        Ok(whole.into_finite()?)
    }
}

fn misfit() -> Error {
    Error::Slabs("the slabs answered different requests".into())
}

/// Whether a tensor of shape `whole` has a part of shape `part` from the index `start` on.
pub(super) fn lies_within(start: &[usize], part: &[usize], whole: &[usize]) -> bool {
    let fits = |mode: usize| start[mode].saturating_add(part[mode]) <= whole[mode];
    start.len() == whole.len() && part.len() == whole.len() && (0..whole.len()).all(fits)
}

/// The mean of some numbers, and their spread about it. No square is kept, as it may overflow.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Spread {
    pub count: f64,
    mean: f64,
    /// The norm of the differences from the mean.
    pub deviation: f64,
}

impl Spread {
    /// That of `scale · values`, for values whose squares are safe.
    pub(super) fn of<T: Real>(values: &[T], scale: f64) -> Self {
        let of_run = |run: &[T]| {
            let mut run: Vec<f64> = vector::cast(run);
            let count = run.len() as f64;
            let mean = run.iter().sum::<f64>() / count;
            run.iter_mut().for_each(|value| *value -= mean);
            Self {
                count,
                mean: scale * mean,
                deviation: scale * vector::dot(&run, &run).sqrt(),
            }
        };
        let runs = values.chunks(2048).map(of_run);
        runs.fold(Self::default(), Self::merge)
    }

    pub(super) fn of_zeros(count: f64) -> Self {
        Self {
            count,
            ..Self::default()
        }
    }

    pub(super) fn merge(self, other: Self) -> Self {
        if other.count == 0.0 {
            return self;
        }
        let count = self.count + other.count;
        let share = other.count / count;
        let shift = other.mean - self.mean;
        let between = shift * (self.count * share).sqrt();
        Self {
            count,
            mean: self.mean + share * shift,
            deviation: self.deviation.hypot(other.deviation).hypot(between),
        }
    }

    pub(super) fn norm(self) -> f64 {
        self.deviation.hypot(self.mean * self.count.sqrt())
    }
}
