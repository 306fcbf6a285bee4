//! A decomposition on later data: its errors, and the coordinates of new slices.

use anyhow::{Result, bail, ensure};
use polyad_io::Mode;
use polyad_tensor_core::{Precision, Real, ShapeDisplay, Tensor, TensorRef, distance};

use super::baseline::{errors, with_rmse};
use super::later::{self, Later};
use super::shared::{labelled, suggest_missing};
use super::sparse::OnEntries;
use super::streamed::Streaming;
use super::{fill, preprocessing};
use crate::call::Call;
use crate::data::{
    AnyTensor, Array, Dataset, SparseArray, Unseen, Values, cells, explain_nan, place_of,
};
use crate::in_precision;
use crate::model::Verb;
use crate::report::Report;
use crate::schema::{Schema, of_order};

/// The verbs of a [`Factored`] decomposition.
pub(super) const VERBS: &[Verb] = &[
    Verb::Reconstruct,
    Verb::Fill,
    Verb::Transform,
    Verb::InverseTransform,
    Verb::Predict,
    Verb::Score,
];

/// The options that a [`Factored`] decomposition takes with `verb`.
pub(super) fn options(verb: Verb) -> &'static [&'static str] {
    match verb {
        Verb::Transform => &["mode", "missing"],
        Verb::InverseTransform => &["mode"],
        Verb::Predict | Verb::Fill => &[],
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

/// Compares a model's `dense` tensor with that of `call`, over its entries that are not NaN.
pub(super) fn score<T: Real>(dense: Tensor<T>, schema: &Schema, call: &Call) -> Result<Report> {
    let Later { x, unseen } = later::tensor(schema, dense.shape(), call, None)?;
    Ok(score_array(dense, x.into_dense()?, call)?.join(of_unseen(unseen)))
}

fn score_array<T: Real>(dense: Tensor<T>, x: Array<'_>, call: &Call) -> Result<Report> {
    in_precision!(shared_precision::<T>(&x, call), U => compare::<U>(dense.into_cast(), x.read()?))
}

/// The number of entries that a score leaves out, if the model is one that does.
fn of_unseen(unseen: Option<Unseen>) -> Report {
    let report = |unseen: Unseen| Report::of("unseen_entries", unseen.entries);
    unseen.map(report).unwrap_or_default()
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
    let errors = errors(gap / norm.max(f64::MIN_POSITIVE), x.as_slice());
    Ok(with_rmse(errors, norm, observed as f64).put("observed", observed))
}

/// Points to `predict` when a model's dense tensor does not fit in memory.
fn suggest_predict(error: polyad_decomp::Error) -> anyhow::Error {
    match error {
        polyad_decomp::Error::Tensor(polyad_tensor_core::Error::TooLarge { .. }) => {
            anyhow::anyhow!(
                "the dense tensor is too large: {error}; `predict` gives the values at listed positions"
            )
        }
        error => error.into(),
    }
}

/// A decomposition that gives coordinates to new slices along any of its modes.
pub(super) trait Factored<T: Real>: Streaming {
    /// The model in the precision in which it works on sparse data.
    type Double: OnEntries;

    fn double(&self) -> polyad_decomp::Result<Self::Double>;

    fn sizes(&self) -> Vec<usize>;

    fn order(&self) -> usize {
        self.sizes().len()
    }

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
            Verb::Predict => self.predict(schema, call),
            Verb::Fill => {
                let estimates = || preprocessing::undo(self.dense()?.into_cast(), None, schema);
                fill::answer(&self.sizes(), estimates, schema, call)
            }
            _ => {
                let dense = self.dense().map_err(suggest_predict)?;
                Ok(labelled(preprocessing::undo(dense, None, schema)?, schema))
            }
        }
    }

    /// The model's values at the positions that the input lists.
    fn predict(&self, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let asked = later::positions(schema, &self.sizes(), call)?;
        let mut answer = asked.with_values_from(|at| {
            preprocessing::undo_at(at, self.double()?.values(at)?, schema)
        })?;
        answer.precision = call.forced_precision.unwrap_or(T::PRECISION);
        Ok(Dataset::Sparse(answer))
    }

    /// The coordinates of the slices of a sparse tensor.
    fn project_sparse(&self, x: &SparseArray, mode: usize, _: &Schema) -> Result<Tensor> {
        self.double()?.project(x, mode)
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
        let (given, coordinates) = match later::tensor(schema, &self.sizes(), call, Some(mode))?.x {
            AnyTensor::Dense(mut x) => {
                let has_gaps = x.has_gaps;
                let given = x.modes.clone();
                in_precision!(shared_precision::<T>(&x, call), U => {
                    let streamed = x.slabs::<U>(&call.observer).map(|slabs| self.coordinates_of(&*slabs, mode));
                    let found = match streamed {
                        Some(found) => found.map_err(explain_nan)?,
                        None => self.project::<U>(&x.read()?, has_gaps, mode, call)?,
                    };
                    (given, Array::from(found))
                })
            }
            AnyTensor::Sparse(x) => {
                let found = self.project_sparse(&x, mode, schema)?;
                match (T::PRECISION, call.forced_precision.unwrap_or(x.precision)) {
                    (Precision::Single, Precision::Single) => {
                        (x.modes, found.into_cast::<f32>().into())
                    }
                    _ => (x.modes, found.into()),
                }
            }
        };
        let slices = of_order(&given, self.order()).swap_remove(mode);
        let mut modes = vec![Mode::default(); coordinates.shape().len()];
        modes[Self::slice_mode(mode)] = slices;
        Ok(coordinates.with_modes(modes).into())
    }

    /// Compares the data with the model's tensor, or new samples with the nearest that the model
    /// can represent.
    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        let is_new = call.is_given("new_samples");
        let new_along = is_new.then_some(0);
        let Later { mut x, unseen } = later::tensor(schema, &self.sizes(), call, new_along)?;
        if let AnyTensor::Dense(x) = &mut x {
            in_precision!(shared_precision::<T>(x, call), U => {
                if let Some(slabs) = x.slabs::<U>(&call.observer) {
                    return self.score_slabs(&*slabs, new_along);
                }
            });
        }
        let report = match x {
            AnyTensor::Sparse(x) if is_new => {
                let model = self.double()?;
                model.of_samples(model.project(&x, 0)?)?.measure(&x)?
            }
            AnyTensor::Sparse(x) => self.double()?.measure(&x)?,
            AnyTensor::Dense(x) if is_new => in_precision!(shared_precision::<T>(&x, call), U => {
                let x = x.read::<U>()?;
                compare(self.slices(self.project(&x, true, 0, call)?.view(), 0)?, x)?
            }),
            AnyTensor::Dense(x) => {
                // The model's own tensor may be vast, so it is formed only for data of its size.
                ensure!(
                    cells(x.shape()) == cells(&self.sizes()),
                    "the model has shape {}, but {} has {}",
                    ShapeDisplay(&self.sizes()),
                    x.name,
                    ShapeDisplay(x.shape())
                );
                score_array(self.dense()?, x, call)?
            }
        };
        Ok(report.join(of_unseen(unseen)))
    }

    fn inverse_transform(&self, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let mut modes = schema.modes_of_order(self.order());
        let mode = place_of(&call.get("mode")?, &modes)?;
        let coordinates = call.input("X")?.shaped_array()?.by_component()?;
        let given = of_order(&coordinates.modes, coordinates.shape().len());
        let slices = given.get(Self::slice_mode(mode));
        modes[mode].labels = slices.and_then(|slices| slices.labels.clone());
        let dense = in_precision!(shared_precision::<T>(&coordinates, call), U => {
            let slices = self.slices(coordinates.read::<U>()?.view(), mode)?;
            Array::from(preprocessing::undo(slices, Some(mode), schema)?)
        });
        Ok(dense.with_modes(modes).into())
    }
}
