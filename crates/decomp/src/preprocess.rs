//! Centring across modes and scaling within modes, which a model can apply to later data.

use polyad_tensor_core::{self as tensor_core, Real, Tensor, TensorRef};
use serde::{Deserialize, Serialize};

use crate::error::{check_mode, check_shape};
use crate::{Error, Result};

/// The most rounds over several modes, which stop earlier once one changes this share.
const ROUNDS: usize = 500;
const TOLERANCE: f64 = 1e-13;
/// Scales that still change by this share in the last round have no limit.
const UNSETTLED: f64 = 1e-4;

/// The offsets and scales of a tensor, in the conventions of Bro and Smilde.
///
/// Centring *across* a mode subtracts the mean of each fibre along it. Scaling *within* a mode
/// divides each of its slices by its root mean square. Neither raises the rank of a multilinear
/// model. NaN is a gap, which counts in no mean and stays NaN.
///
/// The scales are those of the data centred across the modes that are not scaled, and the means are
/// taken last. So all means are zero, and all root mean squares are one unless a mode is both
/// centred and scaled. A constant slice is divided by its magnitude, and one of zeros or gaps by
/// the typical scale of its mode. A fibre of gaps gets the offset that its slices suggest.
///
/// ```
/// use polyad_decomp::{Cp, Preprocessing, tensor_core::Tensor};
///
/// // Samples × variables × times. Each variable has a level and a unit of its own.
/// let reading = |i: &[usize]| (50 + i[0] * (1 + i[2])) as f64 * 1000f64.powi(i[1] as i32);
/// let x = Tensor::from_fn(&[8, 3, 5], reading)?;
/// let preprocessing = Preprocessing::fit(x.view(), &[0], &[1])?;
/// let fit = Cp::params(1).fit(preprocessing.apply(x.view())?.view())?;
/// assert!(fit.error < 1e-9);
///
/// let new = Tensor::from_fn(&[1, 3, 5], |i| reading(&[20, i[1], i[2]]))?;
/// let for_new = preprocessing.for_new_slices(new.view(), 0)?;
/// let scores = fit.model.transform(for_new.apply(new.view())?.view(), 0)?;
/// let nearest = for_new.undo(fit.model.inverse_transform(scores.view(), 0)?.view())?;
/// assert!((nearest[[0, 0, 4]] - 150.0).abs() < 1e-6);
/// # Ok::<(), polyad_decomp::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Record", into = "Record")]
pub struct Preprocessing {
    shape: Vec<usize>,
    /// For each centred mode, the mean of each fibre of the scaled tensor, in row-major order.
    means: Vec<Option<Vec<f64>>>,
    /// For each scaled mode, the divisor of each slice.
    scales: Vec<Option<Vec<f64>>>,
}

impl Preprocessing {
    /// Learns to centre `x` across the modes `center`, and to scale it within the modes `scale`.
    ///
    /// # Errors
    /// A mode that `x` lacks; an infinite entry; zeros or gaps in a pattern that no scales of
    /// several modes can balance.
    pub fn fit<T: Real>(x: TensorRef<'_, T>, center: &[usize], scale: &[usize]) -> Result<Self> {
        for &mode in center.iter().chain(scale) {
            check_mode(mode, x.order())?;
        }
        let listed =
            |modes: &[usize]| Vec::from_iter((0..x.order()).filter(|mode| modes.contains(mode)));
        let blank = Self {
            shape: x.shape().to_vec(),
            means: vec![None; x.order()],
            scales: vec![None; x.order()],
        };
        blank.learn(x, &listed(center), &listed(scale))
    }

    /// The preprocessing of `x`, whose slices along `mode` are new.
    ///
    /// The new slices get the training means across `mode`, and the training scales within the
    /// other modes. A scale within `mode`, or means across another mode, belong to one slice alone,
    /// so each new slice gets its own.
    ///
    /// # Errors
    /// A size that differs from the training data's in another mode; an infinite entry.
    pub fn for_new_slices<T: Real>(&self, x: TensorRef<'_, T>, mode: usize) -> Result<Self> {
        check_shape(&self.shape, x.shape(), Some(mode))?;
        let center = Vec::from_iter(modes(&self.means).filter(|&other| other != mode));
        let scale = Vec::from_iter(modes(&self.scales).filter(|&other| other == mode));
        let mut kept = self.clone();
        kept.shape[mode] = x.shape()[mode];
        kept.scales[mode] = None;
        center.iter().for_each(|&other| kept.means[other] = None);
        kept.learn(x, &center, &scale)
    }

    /// Whether each slice along `mode` has means or a scale of its own. If so, a model's
    /// coordinates of the slice are not enough to restore it, as they hold neither.
    pub fn is_slicewise(&self, mode: usize) -> bool {
        modes(&self.scales).any(|other| other == mode)
            || modes(&self.means).any(|other| other != mode)
    }

    /// The centred and scaled tensor.
    ///
    /// # Errors
    /// A shape that differs from the one this preprocessing was learnt on; an infinite entry or
    /// result.
    pub fn apply<T: Real>(&self, x: TensorRef<'_, T>) -> Result<Tensor<T>> {
        check_shape(&self.shape, x.shape(), None)?;
        narrow(self.applied(x)?)
    }

    /// The inverse of [`apply`](Self::apply): takes a preprocessed `x` back to the data's units.
    ///
    /// # Errors
    /// As [`apply`](Self::apply).
    pub fn undo<T: Real>(&self, x: TensorRef<'_, T>) -> Result<Tensor<T>> {
        check_shape(&self.shape, x.shape(), None)?;
        let mut x = widen(x)?;
        for (mode, means) in present(&self.means) {
            visit(&mut x, mode, |value, at| *value += means[at.fibre]);
        }
        for (mode, scales) in present(&self.scales) {
            visit(&mut x, mode, |value, at| *value *= scales[at.slice]);
        }
        narrow(x)
    }

    /// As [`undo`](Self::undo), for the one `value` at `index`. It is `None` outside the shape.
    pub fn undo_at(&self, index: &[usize], value: f64) -> Option<f64> {
        let along = || index.iter().zip(&self.shape);
        if index.len() != self.shape.len() || along().any(|(i, size)| i >= size) {
            return None;
        }
        let mean = |(mode, means): (usize, &[f64])| {
            let others = along().enumerate().filter(|&(other, _)| other != mode);
            means[others.fold(0, |fibre, (_, (i, size))| fibre * size + i)]
        };
        let scales = present(&self.scales).map(|(mode, scales)| scales[index[mode]]);
        Some((value + present(&self.means).map(mean).sum::<f64>()) * scales.product::<f64>())
    }

    /// The offsets across `mode` if it is centred, as a tensor without that mode. They are in the
    /// data's units, divided by the scales of `mode` if that mode is scaled too.
    ///
    /// # Errors
    /// If they do not fit in memory.
    pub fn offsets(&self, mode: usize) -> Result<Option<Tensor>> {
        let Some(Some(means)) = self.means.get(mode) else {
            return Ok(None);
        };
        let mut shape = self.shape.clone();
        shape[mode] = 1;
        let mut offsets = Tensor::from_vec(&shape, means.clone())?;
        for (other, scales) in present(&self.scales).filter(|&(other, _)| other != mode) {
            visit(&mut offsets, other, |value, at| *value *= scales[at.slice]);
        }
        shape.remove(mode);
        Ok(Some(offsets.reshape(&shape)?))
    }

    /// The divisor of each slice of `mode`, if it is scaled.
    pub fn scales(&self, mode: usize) -> Option<&[f64]> {
        self.scales.get(mode)?.as_deref()
    }

    /// The shape of the tensor that this applies to.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of offsets and scales.
    pub fn parameter_count(&self) -> usize {
        let parts = self.means.iter().chain(&self.scales);
        parts.flatten().map(Vec::len).sum()
    }

    fn scaled<T: Real>(&self, x: TensorRef<'_, T>) -> Result<Tensor> {
        let mut x = widen(x)?;
        for (mode, scales) in present(&self.scales) {
            visit(&mut x, mode, |value, at| *value /= scales[at.slice]);
        }
        Ok(x)
    }

    fn applied<T: Real>(&self, x: TensorRef<'_, T>) -> Result<Tensor> {
        let mut x = self.scaled(x)?;
        for (mode, means) in present(&self.means) {
            visit(&mut x, mode, |value, at| *value -= means[at.fibre]);
        }
        Ok(x)
    }

    /// Adds the scales within `scale`, and then the means across `center`.
    fn learn<T: Real>(
        mut self,
        x: TensorRef<'_, T>,
        center: &[usize],
        scale: &[usize],
    ) -> Result<Self> {
        if !scale.is_empty() {
            // Only centring across these modes commutes with the scaling.
            let unscaled = center.iter().copied();
            let unscaled = unscaled.filter(|mode| !scale.contains(mode));
            let unscaled = Vec::from_iter(unscaled.filter(|&mode| self.scales[mode].is_none()));
            let found = balance(self.scaled(x)?, &unscaled, scale, T::EPSILON)?;
            for (&mode, scales) in scale.iter().zip(found) {
                self.scales[mode] = Some(scales);
            }
            for &mode in scale {
                self.scale_flat_slices(x, mode)?;
            }
        }
        if !center.is_empty() {
            let found = remove_means(&mut self.applied(x)?, center);
            for (&mode, means) in center.iter().zip(found) {
                let mut shape = self.shape.clone();
                shape[mode] = 1;
                self.means[mode] = Some(guess_gaps(Tensor::from_vec(&shape, means)?));
            }
        }
        let overflow = tensor_core::Error::Overflow {
            precision: tensor_core::Precision::Double,
        };
        self.checked().ok_or(overflow.into())
    }

    /// Replaces the scales of `mode` that are zero.
    fn scale_flat_slices<T: Real>(&mut self, x: TensorRef<'_, T>, mode: usize) -> Result<()> {
        let mut scales = self.scales[mode].take().unwrap_or_default();
        if scales.contains(&0.0) {
            let mut x = widen(x)?;
            for (other, scales) in present(&self.scales) {
                let divisor = |slice: usize| Some(scales[slice]).filter(|&scale| scale > 0.0);
                visit(&mut x, other, |value, at| {
                    *value /= divisor(at.slice).unwrap_or(1.0);
                });
            }
            let known = || scales.iter().filter(|&&scale| scale > 0.0);
            let logarithms: f64 = known().map(|scale| scale.ln()).sum();
            let typical = (logarithms / known().count().max(1) as f64).exp();
            for (scale, magnitude) in scales.iter_mut().zip(magnitudes(&mut x, mode)) {
                if *scale == 0.0 {
                    *scale = if magnitude > 0.0 { magnitude } else { typical };
                }
            }
        }
        self.scales[mode] = Some(scales);
        Ok(())
    }

    fn checked(self) -> Option<Self> {
        let grow = |len: usize, &size: &usize| len.checked_mul(size).filter(|&len| len > 0);
        let len = self.shape.iter().try_fold(1, grow)?;
        let are_means = |(mode, means): (usize, &[f64])| {
            means.len() == len / self.shape[mode] && means.iter().all(|mean| mean.is_finite())
        };
        let are_scales = |(mode, scales): (usize, &[f64])| {
            let is_scale = |&scale: &f64| scale.is_finite() && scale > 0.0;
            scales.len() == self.shape[mode] && scales.iter().all(is_scale)
        };
        let is_valid = self.means.len() == self.shape.len()
            && self.scales.len() == self.shape.len()
            && present(&self.means).all(are_means)
            && present(&self.scales).all(are_scales);
        is_valid.then_some(self)
    }
}

fn present(parts: &[Option<Vec<f64>>]) -> impl Iterator<Item = (usize, &[f64])> {
    let parts = parts.iter().enumerate();
    parts.filter_map(|(mode, part)| Some((mode, part.as_deref()?)))
}

fn modes(parts: &[Option<Vec<f64>>]) -> impl Iterator<Item = usize> {
    present(parts).map(|(mode, _)| mode)
}

/// A copy in `f64` of a tensor without infinities.
fn widen<T: Real>(x: TensorRef<'_, T>) -> Result<Tensor> {
    let wide = x.to_tensor()?.into_cast::<f64>();
    match wide.as_slice().iter().position(|value| value.is_infinite()) {
        Some(position) => Err(Error::Tensor(tensor_core::Error::NonFinite {
            index: x.index_at(position),
            value: wide.as_slice()[position],
        })),
        None => Ok(wide),
    }
}

fn narrow<T: Real>(x: Tensor) -> Result<Tensor<T>> {
    let x = x.into_cast::<T>();
    if x.as_slice().iter().any(|it| it.to_f64().is_infinite()) {
        let precision = T::PRECISION;
        return Err(tensor_core::Error::Overflow { precision }.into());
    }
    Ok(x)
}

/// Where an entry lies along one mode.
#[derive(Clone, Copy)]
struct Place {
    /// Its index in that mode.
    slice: usize,
    /// Its row-major position among the other modes.
    fibre: usize,
}

/// Calls `action` on each entry that is not a gap.
fn visit(x: &mut Tensor, mode: usize, mut action: impl FnMut(&mut f64, Place)) {
    let size = x.shape()[mode];
    let inner: usize = x.shape()[mode + 1..].iter().product();
    for (outer, block) in x.as_mut_slice().chunks_mut(size * inner).enumerate() {
        for (slice, run) in block.chunks_mut(inner).enumerate() {
            for (value, fibre) in run.iter_mut().zip(outer * inner..) {
                if !value.is_nan() {
                    action(value, Place { slice, fibre });
                }
            }
        }
    }
}

/// The mean of each of `count` groups of the terms that the entries give, or NaN if it has none.
fn group_means(
    x: &mut Tensor,
    mode: usize,
    count: usize,
    term: impl Fn(f64, Place) -> (usize, f64),
) -> Vec<f64> {
    let mut sums = vec![0.0; count];
    let mut counts = vec![0.0; count];
    visit(x, mode, |value, at| {
        let (group, term) = term(*value, at);
        sums[group] += term;
        counts[group] += 1.0;
    });
    Vec::from_iter(sums.iter().zip(counts).map(|(sum, count)| sum / count))
}

/// The largest magnitude in each slice of `mode`.
fn magnitudes(x: &mut Tensor, mode: usize) -> Vec<f64> {
    let mut largest = vec![0.0f64; x.shape()[mode]];
    visit(x, mode, |value, at| {
        largest[at.slice] = largest[at.slice].max(value.abs());
    });
    largest
}

/// Centres `x` across each of `modes`, and returns what each fibre lost, or NaN if it is all gaps.
/// With gaps, one centring disturbs another, so they are repeated.
fn remove_means(x: &mut Tensor, modes: &[usize]) -> Vec<Vec<f64>> {
    let largest = |values: &[f64]| values.iter().fold(0.0, |most, it| it.abs().max(most));
    let negligible = TOLERANCE * largest(x.as_slice());
    let zeros = |&mode: &usize| vec![0.0; x.len() / x.shape()[mode]];
    let mut totals = Vec::from_iter(modes.iter().map(zeros));
    for round in 0..ROUNDS {
        let mut moved = 0.0;
        for (&mode, totals) in modes.iter().zip(&mut totals) {
            let means = group_means(x, mode, totals.len(), |value, at| (at.fibre, value));
            visit(x, mode, |value, at| *value -= means[at.fibre]);
            tensor_core::vector::add_scaled(totals, 1.0, &means);
            moved = largest(&means).max(moved);
        }
        // The second round removes the rounding of the first.
        if round > 0 && moved <= negligible {
            break;
        }
    }
    totals
}

/// The scales within `modes` that give each slice of `x`, centred `across` others, a root mean
/// square of one. That of a slice which holds only rounding errors of size `epsilon` is zero.
fn balance(
    mut x: Tensor,
    across: &[usize],
    modes: &[usize],
    epsilon: f64,
) -> Result<Vec<Vec<f64>>> {
    let levels = Vec::from_iter(modes.iter().map(|&mode| magnitudes(&mut x, mode)));
    remove_means(&mut x, across);
    let mut scales = Vec::new();
    for (&mode, levels) in modes.iter().zip(levels) {
        let spreads = magnitudes(&mut x, mode).into_iter().zip(levels);
        let varies = spreads.map(|(spread, level)| f64::from(spread > 2.0 * epsilon * level));
        let varies = Vec::from_iter(varies);
        visit(&mut x, mode, |value, at| *value *= varies[at.slice]);
        scales.push(varies);
    }
    let mut unevenness = 0.0;
    for _ in 0..ROUNDS {
        unevenness = 0.0;
        // The samples come last, so that a training sample gets the same scale as a new one.
        for (&mode, scales) in modes.iter().zip(&mut scales).rev() {
            let sizes = root_mean_squares(&mut x, mode);
            visit(&mut x, mode, |value, at| {
                *value /= sizes[at.slice].max(f64::MIN_POSITIVE);
            });
            for (scale, size) in scales.iter_mut().zip(&sizes) {
                *scale *= size;
            }
            let positive = || sizes.iter().copied().filter(|&size| size > 0.0);
            let ratio = positive().fold(0.0, f64::max) / positive().fold(f64::MAX, f64::min);
            unevenness = f64::max(unevenness, ratio - 1.0);
        }
        if modes.len() == 1 || unevenness <= TOLERANCE {
            return Ok(scales);
        }
    }
    if unevenness > UNSETTLED {
        return Err(Error::Unsupported(
            "the zeros or gaps leave no scales that balance all of these modes at once; scale within fewer modes",
        ));
    }
    Ok(scales)
}

/// The root mean square of each slice of `mode`, which is zero if it is all gaps.
fn root_mean_squares(x: &mut Tensor, mode: usize) -> Vec<f64> {
    let units = magnitudes(x, mode);
    let square = |value: f64, at: Place| (at.slice, (value / units[at.slice]).powi(2));
    let squares = group_means(x, mode, units.len(), square);
    let root = |(square, &unit): (f64, &f64)| match unit > 0.0 {
        true => square.sqrt() * unit,
        false => 0.0,
    };
    squares.into_iter().zip(&units).map(root).collect()
}

/// The entries of `means`, with each NaN replaced by a sum of one effect for each of its slices.
fn guess_gaps(mut means: Tensor) -> Vec<f64> {
    const PASSES: usize = 10;
    if !means.as_slice().iter().any(|mean| mean.is_nan()) {
        return means.into_vec();
    }
    let mut residuals = means.clone();
    let mut guesses = means.clone();
    guesses.as_mut_slice().fill(0.0);
    // The centred mode has one slice here. Its effect, the overall mean, comes first.
    let mut modes = Vec::from_iter(0..means.order());
    modes.sort_by_key(|&mode| means.shape()[mode]);
    for mode in modes.repeat(PASSES) {
        let size = means.shape()[mode];
        let effects = group_means(&mut residuals, mode, size, |value, at| (at.slice, value));
        let effect = |at: Place| Some(effects[at.slice]).filter(|effect| !effect.is_nan());
        visit(&mut residuals, mode, |value, at| {
            *value -= effects[at.slice]
        });
        visit(&mut guesses, mode, |value, at| {
            *value += effect(at).unwrap_or(0.0);
        });
    }
    for (mean, &guess) in means.as_mut_slice().iter_mut().zip(guesses.as_slice()) {
        if mean.is_nan() {
            *mean = guess;
        }
    }
    means.into_vec()
}

/// The serialised form. A released variant never changes; a new format is a new variant.
#[derive(Serialize, Deserialize)]
enum Record {
    V1 {
        shape: Vec<usize>,
        means: Vec<Option<Vec<f64>>>,
        scales: Vec<Option<Vec<f64>>>,
    },
}

impl From<Preprocessing> for Record {
    fn from(preprocessing: Preprocessing) -> Self {
        Self::V1 {
            shape: preprocessing.shape,
            means: preprocessing.means,
            scales: preprocessing.scales,
        }
    }
}

impl TryFrom<Record> for Preprocessing {
    type Error = Error;

    fn try_from(record: Record) -> Result<Self> {
        let Record::V1 {
            shape,
            means,
            scales,
        } = record;
        let unchecked = Self {
            shape,
            means,
            scales,
        };
        unchecked.checked().ok_or_else(|| Error::InvalidModel {
            model: "preprocessing",
            reason: "its offsets and scales do not suit its shape, or are out of range".to_owned(),
        })
    }
}
