//! Bases that hold the leading directions of every mode, with some to spare, and the small core
//! that they leave. The solvers then run on that core.
//!
//! This is subspace iteration from random bases, in all modes at once: a pass projects the tensor
//! on all bases but one, for each mode, and the leading vectors of each product are the next basis.

use polyad_tensor_core::{Matrix, Random, Real, Scaled, Tensor, TensorRef, mode_products};

use super::Reader;
use super::request::{Expansion, ModeRange, Question};
use crate::basis::orthonormalize;
use crate::cp::expand;
use crate::target::is_resolved;
use crate::{ModeBasis, Result};

/// The directions that a basis has beyond the rank, unless that takes too much memory.
pub(crate) const SPARE: usize = 10;
const LEAST_SPARE: usize = 2;
/// The entries that a core, or a product from which a basis is taken, should have at most.
const CORE_ENTRIES: f64 = (1 << 21) as f64;
/// The entries that all bases together should have at most.
const BASIS_ENTRIES: f64 = (1 << 23) as f64;

/// The widths of the bases for these `ranks`, with as many as `spare` more as are affordable.
pub(crate) fn widths(shape: &[usize], ranks: &[usize], spare: usize) -> Vec<usize> {
    let with = |spare: usize| {
        let width = |(&size, &rank): (&usize, &usize)| size.min(rank.saturating_add(spare));
        Vec::from_iter(shape.iter().zip(ranks).map(width))
    };
    let mut choices = (LEAST_SPARE..=spare).rev().map(with);
    let affordable = choices.find(|widths| is_affordable(shape, widths));
    affordable.unwrap_or_else(|| with(LEAST_SPARE))
}

pub(crate) fn is_affordable(shape: &[usize], widths: &[usize]) -> bool {
    let bases = shape
        .iter()
        .zip(widths)
        .filter(|(size, width)| width < size);
    let bases = bases.map(|(&size, &width)| size as f64 * width as f64);
    count(widths) <= CORE_ENTRIES && bases.sum::<f64>() <= BASIS_ENTRIES
}

/// A `tolerance` on the relative `error`, made stricter if the model explains less than it leaves.
/// It is then one on what the model explains.
pub(crate) fn at_stake(tolerance: f64, error: f64) -> f64 {
    tolerance * (error.powi(-2) - 1.0).clamp(1e-6, 1.0)
}

/// The number of entries, which for sparse slabs may pass 2⁶⁴.
pub(crate) fn count(shape: &[usize]) -> f64 {
    shape.iter().map(|&size| size as f64).product()
}

/// The shape of a tensor of `shape` times the transposes of the `bases`.
pub(super) fn core_shape<T: Real>(shape: &[usize], bases: &[Option<Matrix<T>>]) -> Vec<usize> {
    let width = |(&size, basis): (&usize, &Option<_>)| basis.as_ref().map_or(size, Matrix::cols);
    shape.iter().zip(bases).map(width).collect()
}

/// A tensor projected on orthonormal bases. A mode without one is whole.
pub(crate) struct Compression<T: Real> {
    pub core: Tensor<T>,
    pub bases: Vec<Option<Matrix<T>>>,
    /// The relative error of the projection.
    pub lost: f64,
}

impl<T: Real> Compression<T> {
    /// The core's share of the norm of the tensor.
    pub(crate) fn share(&self) -> f64 {
        (1.0 - self.lost * self.lost).max(0.0).sqrt()
    }

    /// The relative error on the tensor of a model that has this `error` on the core.
    pub(crate) fn whole_error(&self, error: f64) -> f64 {
        self.lost.hypot(self.share() * error)
    }

    /// From a `factor` of the core to one of the tensor.
    pub(crate) fn lift<U: Real>(&self, factor: Matrix<U>, mode: usize) -> Result<Matrix<U>> {
        Ok(match &self.bases[mode] {
            Some(basis) => basis.cast().view().matmul(factor.view())?,
            None => factor,
        })
    }

    /// From the `factors` of the tensor to their coordinates in the bases.
    pub(crate) fn coordinates(&self, factors: &[Matrix]) -> Result<Vec<Matrix>> {
        let within = |(mode, factor)| self.project(factor, mode);
        factors.iter().enumerate().map(within).collect()
    }

    /// From a `factor` of the tensor to its coordinates in the basis of `mode`.
    pub(crate) fn project(&self, factor: &Matrix, mode: usize) -> Result<Matrix> {
        Ok(match &self.bases[mode] {
            Some(basis) => basis.cast().t().matmul(factor.view())?,
            None => factor.clone(),
        })
    }

    /// The distance of the CP model of `factors` from the tensor, as if all that was lost were
    /// orthogonal to it. `core` is the core in the units of the model.
    pub(crate) fn distance(&self, core: TensorRef<'_>, factors: Vec<Matrix>) -> Result<f64> {
        let inside = self.coordinates(&factors)?;
        let model = expand(&Vec::from_iter(inside.iter().map(Matrix::view)))?;
        let mut squares = polyad_tensor_core::distance(core, model.view())?.powi(2);
        // What lies outside the bases is summed by the first mode in which it does, so that
        // nothing cancels.
        let grams = factors.iter().map(|factor| factor.view().gram());
        let mut grams = grams.collect::<Result<Vec<_>, _>>()?;
        for (mode, mut outside) in factors.into_iter().enumerate() {
            outside.add_scaled(-1.0, &self.lift(inside[mode].clone(), mode)?);
            grams[mode] = outside.view().gram()?;
            let product = |at| {
                grams
                    .iter()
                    .map(|gram| gram.as_slice()[at])
                    .product::<f64>()
            };
            squares += (0..outside.cols().pow(2)).map(product).sum::<f64>();
            grams[mode] = inside[mode].view().gram()?;
        }
        Ok(self.lost.hypot(squares.max(0.0).sqrt()))
    }
}

/// The iteration, after one of its passes.
pub(crate) struct Search<T: Real> {
    pub compression: Compression<T>,
    /// For each mode with a basis, a product, and the mode of it that yields the next basis.
    ranges: Vec<Option<(Tensor, usize)>>,
}

impl<T: Real> Search<T> {
    /// The pass with random bases of these `widths`.
    pub(crate) fn start(reader: &Reader<'_, T>, widths: &[usize], seed: u64) -> Result<Self> {
        let mut random = Random::new(seed);
        let basis = |(&size, &width): (&usize, &usize)| {
            (width < size)
                .then(|| random.orthonormal(size, width))
                .transpose()
        };
        let bases = reader.shape().iter().zip(widths).map(basis);
        let bases = bases.collect::<Result<_, _>>()?;
        Self::pass(reader, bases, &random.normal_tensor(widths)?)
    }

    /// Makes the next pass, with bases no narrower than these, and returns the last compression.
    pub(crate) fn advance(
        &mut self,
        reader: &Reader<'_, T>,
        widths: &[usize],
    ) -> Result<Compression<T>> {
        let mut bases = Vec::new();
        let mut rotations = Vec::new();
        let present = self.compression.bases.iter().zip(self.ranges.drain(..));
        for (mode, (old, range)) in present.enumerate() {
            let new = match range.filter(|_| widths[mode] < reader.shape()[mode]) {
                Some((range, along)) => {
                    let basis = ModeBasis::new(range.view(), along, widths[mode])?;
                    Some(basis.vectors.into_cast::<T>())
                }
                None => None,
            };
            match (old, &new) {
                (Some(old), Some(new)) => rotations.push((mode, new.t().matmul(old.view())?)),
                (Some(old), None) => rotations.push((mode, old.clone())),
                (None, _) => {}
            }
            bases.push(new);
        }
        let rotations = rotations.iter().map(|(mode, turn)| (*mode, turn.view()));
        let core = Scaled::new(self.compression.core.view())?;
        let guess = mode_products(core.view(), &rotations.collect::<Vec<_>>())?;
        let next = Self::pass(reader, bases, &guess)?;
        Ok(std::mem::replace(self, next).compression)
    }

    /// A product that is too large is asked for only in the row space of a `guess` at the core.
    fn pass(
        reader: &Reader<'_, T>,
        bases: Vec<Option<Matrix<T>>>,
        guess: &Tensor<T>,
    ) -> Result<Self> {
        let widths = guess.shape();
        let mut asked = Vec::new();
        let mut layouts = Vec::new();
        for mode in (0..bases.len()).filter(|&mode| bases[mode].is_some()) {
            let mut shape = widths.to_vec();
            shape[mode] = reader.shape()[mode];
            if count(&shape) <= CORE_ENTRIES {
                asked.push(ModeRange { mode, mixer: None });
                layouts.push((mode, shape, mode));
                continue;
            }
            let rows = orthonormalize(&guess.view().unfold(mode)?.t().to_matrix())?;
            shape[mode] = rows.cols();
            let mixer = Some(Tensor::fold(rows.t(), mode, &shape)?);
            asked.push(ModeRange { mode, mixer });
            layouts.push((mode, vec![reader.shape()[mode], rows.cols()], 0));
        }
        let mut sums = reader.ask(Question::Project {
            bases: bases.clone(),
            ranges: asked,
        })?;
        let mut ranges = vec![None; bases.len()];
        for (product, (mode, shape, along)) in (1..).zip(layouts) {
            ranges[mode] = Some((sums.take(product, &shape)?, along));
        }
        let core = sums.take(0, widths)?;
        let squared = 1.0 - reader.relative(core.view().norm()).powi(2);
        let core = core.into_cast::<T>().into_finite()?;
        let lost = if reader.norm() == 0.0 || bases.iter().all(Option::is_none) {
            0.0
        } else if is_resolved::<T>(squared, None) {
            squared.sqrt()
        } else {
            let projection = Expansion::Tucker(core.clone(), bases.clone());
            reader.relative(reader.compare(projection)?.distance)
        };
        Ok(Self {
            compression: Compression { core, bases, lost },
            ranges,
        })
    }
}
