//! A decomposition on later data: its errors, and the coordinates of new slices.

use anyhow::{Result, bail, ensure};
use polyad_io::Mode;
use polyad_tensor_core::{Precision, Real, ShapeDisplay, Tensor, TensorRef, distance, parallel};

use super::shared::{MISSING, labelled, open, suggest_missing};
use super::streamed::Streaming;
use crate::call::Call;
use crate::data::{Alignment, Array, Dataset, Values, explain_nan, place_of};
use crate::in_precision;
use crate::model::Verb;
use crate::report::Report;
use crate::schema::{Schema, of_order};

/// The sums that are kept apart, so that a processor can add them at once.
const LANES: usize = 8;

/// The relative `error` of a model of `entries`, beside that of the constant that fits them best.
pub(super) fn errors<T: Real>(error: f64, entries: &[T]) -> Report {
    let observed = || {
        entries
            .iter()
            .map(|value| value.to_f64())
            .filter(|value| !value.is_nan())
    };
    let first = observed().next().unwrap_or(0.0);
    let mut sums = Sums::of(entries, first, 1.0);
    if !(1e-200..1e200).contains(&sums.squares) {
        let largest = observed().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        sums = Sums::of(entries, first, largest);
    }
    let spread = (sums.squares - sums.sum.powi(2) / sums.count).max(0.0);
    let mean = sums.center + sums.sum / sums.count;
    let total = (spread + sums.count * mean.powi(2)).max(f64::MIN_POSITIVE);
    Report::of("error", error).put("baseline_error", (spread / total).sqrt())
}

/// Sums of the entries that are not NaN, in some unit and about a center, so that nothing cancels.
struct Sums {
    center: f64,
    count: f64,
    sum: f64,
    squares: f64,
}

impl Sums {
    #[inline(always)]
    fn of_piece<T: Real>(piece: &[T], center: f64, scale: f64) -> Self {
        let mut counts = [0.0; LANES];
        let mut sums = [0.0; LANES];
        let mut squares = [0.0; LANES];
        let (runs, rest) = piece.as_chunks::<LANES>();
        let mut last = [T::from_f64(f64::NAN); LANES];
        last[..rest.len()].copy_from_slice(rest);
        for runs in [runs, &[last]] {
            for run in runs {
                for lane in 0..LANES {
                    let value = run[lane].to_f64() * scale - center;
                    let observed = if value.is_nan() { 0.0 } else { value };
                    counts[lane] += if value.is_nan() { 0.0 } else { 1.0 };
                    sums[lane] += observed;
                    squares[lane] += observed * observed;
                }
            }
        }
        Self {
            center,
            count: counts.iter().sum(),
            sum: sums.iter().sum(),
            squares: squares.iter().sum(),
        }
    }

    fn of<T: Real>(entries: &[T], center: f64, unit: f64) -> Self {
        let scale = unit.recip();
        let center = center * scale;
        let merge = |a: Self, b: Self| Self {
            center,
            count: a.count + b.count,
            sum: a.sum + b.sum,
            squares: a.squares + b.squares,
        };
        let map = |range| {
            parallel::vectorize(
                #[inline(always)]
                || Self::of_piece(&entries[range], center, scale),
            )
        };
        parallel::reduce(entries.len(), parallel::grain(1), map, merge)
    }
}

/// The verbs of a [`Factored`] decomposition.
pub(super) const VERBS: &[Verb] = &[
    Verb::Reconstruct,
    Verb::Transform,
    Verb::InverseTransform,
    Verb::Score,
];

/// The options that a [`Factored`] decomposition takes with `verb`.
pub(super) fn options(verb: Verb) -> &'static [&'static str] {
    match verb {
        Verb::Transform => &["mode", "missing"],
        Verb::InverseTransform => &["mode"],
        _ => &["missing", "new_samples"],
    }
}

/// The precision that rounds neither a model in `T` nor `x`.
fn shared_precision<T: Real>(x: &Array<'_>, call: &Call) -> Precision {
    match T::PRECISION {
        Precision::Single => call.precision(&[x]),
        Precision::Double => Precision::Double,
    }
}

/// The tensor of a verb, aligned to the model but for the mode along which it is new.
fn later<'a>(schema: &Schema, call: &'a Call, new_along: Option<usize>) -> Result<Array<'a>> {
    call.only_input()?;
    let takes_gaps =
        call.is_given(MISSING.name) || schema.params.get(MISSING.name) == Some(&true.into());
    let alignment = Alignment {
        new_along,
        takes_gaps,
    };
    let mut x = open(call, takes_gaps)?.aligned(&schema.modes, alignment)?;
    x.has_gaps |= takes_gaps;
    Ok(x)
}

/// Compares a model's `dense` tensor with that of `call`, over its entries that are not NaN.
pub(super) fn score<T: Real>(dense: Tensor<T>, schema: &Schema, call: &Call) -> Result<Report> {
    let x = later(schema, call, None)?;
    in_precision!(shared_precision::<T>(&x, call), U => compare::<U>(dense.into_cast(), x.read()?))
}

fn compare<T: Real>(mut dense: Tensor<T>, x: Values<'_, T>) -> Result<Report> {
    // A table without a header holds a tensor as `reconstruct` writes it, with each slice flat.
    if matches!(&x.modes[..], [_, columns] if columns.labels.is_none())
        && x.rows()?.shape() == dense.view().as_matrix(1)?.shape()
    {
        dense = dense.reshape(x.view().shape())?;
    }
    ensure!(
        x.view().shape() == dense.shape(),
        "the model has shape {}, but {} has {}",
        ShapeDisplay(dense.shape()),
        x.name,
        ShapeDisplay(x.view().shape())
    );
    let mut zeroed = x.view().to_tensor()?;
    let mut observed = zeroed.len();
    for (entry, value) in zeroed.as_mut_slice().iter_mut().zip(dense.as_mut_slice()) {
        if entry.is_nan() {
            *entry = T::ZERO;
            *value = T::ZERO;
            observed -= 1;
        }
    }
    zeroed.view().check_finite()?;
    let gap = distance(zeroed.view(), dense.view())?;
    let norm = zeroed.view().norm();
    if observed == 0 || (norm == 0.0 && gap > 0.0) {
        bail!(
            "{} holds only zeros and gaps, so an error relative to it is not defined",
            x.name
        );
    }
    Ok(errors(gap / norm.max(f64::MIN_POSITIVE), x.as_slice())
        .put("rmse", gap / (observed as f64).sqrt())
        .put("observed", observed))
}

/// A decomposition that gives coordinates to new slices along any of its modes.
pub(super) trait Factored<T: Real>: Streaming {
    fn order(&self) -> usize;

    fn dense(&self) -> polyad_decomp::Result<Tensor<T>>;

    /// The mode of the coordinates that counts the slices, if they are new along `mode`.
    fn slice_mode(mode: usize) -> usize;

    fn coordinates<U: Real>(
        &self,
        x: TensorRef<'_, U>,
        observed: Option<&[bool]>,
        mode: usize,
    ) -> polyad_decomp::Result<Tensor<U>>;

    fn slices<U: Real>(&self, coordinates: TensorRef<'_, U>, mode: usize) -> Result<Tensor<U>>;

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        match verb {
            Verb::Transform => self.transform(schema, call),
            Verb::InverseTransform => self.inverse_transform(schema, call),
            _ => Ok(labelled(self.dense()?, schema)),
        }
    }

    /// The coordinates of the slices `x`, from their entries that are not NaN if they have gaps.
    fn project<U: Real>(
        &self,
        x: &Values<'_, U>,
        has_gaps: bool,
        mode: usize,
        call: &Call,
    ) -> Result<Tensor<U>> {
        let observed = || Vec::from_iter(x.as_slice().iter().map(|value| !value.is_nan()));
        let found = self.coordinates(x.view(), has_gaps.then(observed).as_deref(), mode);
        found.map_err(|error| suggest_missing(error, call))
    }

    fn transform(&self, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let mode = place_of(&call.get("mode")?, &schema.modes_of_order(self.order()))?;
        let mut x = later(schema, call, Some(mode))?;
        let has_gaps = x.has_gaps;
        let slices = of_order(&x.modes, self.order()).swap_remove(mode);
        let coordinates = in_precision!(shared_precision::<T>(&x, call), U => {
            let streamed = x.slabs::<U>(&call.observer).map(|slabs| self.coordinates_of(&*slabs, mode));
            Array::from(match streamed {
                Some(coordinates) => coordinates.map_err(explain_nan)?,
                None => self.project::<U>(&x.read()?, has_gaps, mode, call)?,
            })
        });
        let mut modes = vec![Mode::default(); coordinates.shape().len()];
        modes[Self::slice_mode(mode)] = slices;
        Ok(coordinates.with_modes(modes).into())
    }

    /// Compares the data with the model's tensor, or new samples with the nearest that the model
    /// can represent.
    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        let new_along = call.is_given("new_samples").then_some(0);
        let mut x = later(schema, call, new_along)?;
        in_precision!(shared_precision::<T>(&x, call), U => {
            if let Some(slabs) = x.slabs::<U>(&call.observer) {
                return self.score_slabs(&*slabs, new_along);
            }
            let x = x.read::<U>()?;
            if new_along.is_none() {
                return compare(self.dense()?.into_cast(), x);
            }
            compare(self.slices(self.project(&x, true, 0, call)?.view(), 0)?, x)
        })
    }

    fn inverse_transform(&self, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let mut modes = schema.modes_of_order(self.order());
        let mode = place_of(&call.get("mode")?, &modes)?;
        let coordinates = call.input("X")?.shaped_array()?.by_component()?;
        let given = of_order(&coordinates.modes, coordinates.shape().len());
        let slices = given.get(Self::slice_mode(mode));
        modes[mode].labels = slices.and_then(|slices| slices.labels.clone());
        let dense = in_precision!(shared_precision::<T>(&coordinates, call), U => {
            Array::from(self.slices(coordinates.read::<U>()?.view(), mode)?)
        });
        Ok(dense.with_modes(modes).into())
    }
}
