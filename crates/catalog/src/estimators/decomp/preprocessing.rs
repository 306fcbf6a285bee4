//! Centring and scaling: the parameters, and what a model does with its offsets and scales.

use anyhow::{Context as _, Result, bail, ensure};
use polyad_decomp::Preprocessing;
use polyad_io::Mode;
use polyad_tensor_core::{Precision, Real, SparseTensor, Tensor, TensorRef};

use super::constraints;
use crate::call::Call;
use crate::data::{AnyTensor, Array, Values};
use crate::error::Usage;
use crate::estimator::{Attribute, Origin};
use crate::in_precision;
use crate::param::{Param, Type};
use crate::schema::Schema;

pub(super) const CENTER: &str = "center";
pub(super) const SCALE: &str = "scale";

pub(super) const PARAMS: &[Param] = &[
    Param::new(CENTER, "center", Type::Modes)
        .unset("none")
        .help(
            "Centre across these modes: subtract the mean of each fibre along them. Errors are \
             those of the centred and scaled tensor, and reconstructions are in the data's units.",
        ),
    Param::new(SCALE, "scale", Type::Modes)
        .unset("none")
        .help("Scale within these modes: divide each of their slices by its root mean square."),
];

pub(super) const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("offsets_", "list of ndarray", Origin::Numbered("offset_"))
        .help("For each centred mode in rising order, the offsets, as an array without that mode."),
    Attribute::new("scales_", "list of ndarray", Origin::Numbered("scale_"))
        .help("For each scaled mode in rising order, the divisor of each slice."),
];

/// The modes that a fit was asked to centre across and to scale within.
pub(super) struct Request {
    center: Vec<usize>,
    scale: Vec<usize>,
    /// The parameter that a refusal names.
    name: String,
}

impl Request {
    /// What `call` asks of a tensor with these `modes`, if anything.
    pub(super) fn of(call: &Call, modes: &[Mode]) -> Result<Option<Self>> {
        let listed = |name| -> Result<Vec<usize>> {
            let places = call.is_given(name).then(|| call.modes(name, modes));
            Ok(places.transpose()?.flatten().unwrap_or_default())
        };
        let center = listed(CENTER)?;
        let scale = listed(SCALE)?;
        let name = call.spell(if center.is_empty() { SCALE } else { CENTER });
        let mut nonnegative = listed("nonnegative_modes")?;
        nonnegative.extend(constraints::nonnegative_modes(modes, call)?);
        let is_nonnegative = call.is_given("nonnegative")
            || (0..modes.len()).all(|mode| nonnegative.contains(&mode));
        ensure!(
            center.is_empty() || !is_nonnegative,
            Usage(format!(
                "{name} makes entries negative, which a model that is non-negative in every mode cannot fit; leave out one of the two"
            ))
        );
        let is_asked = !center.is_empty() || !scale.is_empty();
        Ok(is_asked.then_some(Self {
            center,
            scale,
            name,
        }))
    }

    /// The offsets and scales of `x`, and what they make of it.
    pub(super) fn fit(
        &self,
        x: AnyTensor<'_>,
        precision: Precision,
        call: &Call,
    ) -> Result<(Preprocessing, Array<'static>)> {
        let x = whole(x, &self.name, call)?;
        let has_gaps = x.has_gaps;
        in_precision!(precision, T => {
            let x = x.read::<T>()?;
            let counted = without_weightless(&x, call)?;
            let counted = counted.as_ref().map_or(x.view(), Tensor::view);
            let learnt = Preprocessing::fit(counted, &self.center, &self.scale);
            let learnt = learnt.with_context(|| x.name.clone())?;
            let mut prepared = Array::from(learnt.apply(x.view())?).named(x.name).with_modes(x.modes);
            prepared.has_gaps = has_gaps;
            Ok((learnt, prepared))
        })
    }
}

/// `x` with a gap wherever its weight is zero, if the fit has weights.
fn without_weightless<T: Real>(x: &Values<'_, T>, call: &Call) -> Result<Option<Tensor<T>>> {
    let Some(weights) = constraints::weights(call, &x.modes)? else {
        return Ok(None);
    };
    let weights = weights.read::<T>()?;
    let mut counted = x.view().to_tensor()?;
    for (entry, &weight) in counted.as_mut_slice().iter_mut().zip(weights.as_slice()) {
        if weight == T::ZERO {
            *entry = T::from_f64(f64::NAN);
        }
    }
    Ok(Some(counted))
}

/// `x` as a dense array in memory, which `asker` needs.
fn whole<'a>(x: AnyTensor<'a>, asker: &str, call: &Call) -> Result<Array<'a>> {
    match x {
        AnyTensor::Sparse(x) => x.to_dense().ok().with_context(|| {
            format!(
                "{asker} needs a dense tensor, but {} is sparse and too large to be made dense",
                x.name
            )
        }),
        AnyTensor::Dense(mut x) => {
            if in_precision!(x.precision(), T => x.slabs::<T>(&call.observer).is_some()) {
                bail!(
                    "{asker} needs the whole tensor in memory, but {} is read in slabs",
                    x.name
                );
            }
            Ok(x)
        }
    }
}

/// Later data as the model's training data was prepared. It may be `new_along` a mode.
pub(super) fn apply<'a>(
    x: AnyTensor<'a>,
    new_along: Option<usize>,
    schema: &Schema,
    call: &Call,
) -> Result<AnyTensor<'a>> {
    let Some(learnt) = &schema.preprocessing else {
        return Ok(x);
    };
    let x = whole(x, "a model that centres or scales", call)?;
    let has_gaps = x.has_gaps;
    let precision = call.precision(&[&x]);
    // The offsets may be far larger than what they leave, so they are subtracted in `f64`.
    let x = x.read::<f64>()?;
    let prepared = prepare(learnt, x.view(), new_along).with_context(|| x.name.clone())?;
    let prepared = in_precision!(precision, T => Array::from(prepared.into_cast::<T>()));
    let mut prepared = prepared.named(x.name).with_modes(x.modes);
    prepared.has_gaps = has_gaps;
    Ok(AnyTensor::Dense(prepared))
}

fn prepare(learnt: &Preprocessing, x: TensorRef<'_>, new_along: Option<usize>) -> Result<Tensor> {
    Ok(match new_along {
        Some(mode) => learnt.for_new_slices(x, mode)?.apply(x)?,
        None => {
            // A table holds a tensor as `reconstruct` writes it, with each slice flat.
            let is_flat = x.order() == 2 && x.shape().first() == learnt.shape().first();
            let folded = x.reshape(learnt.shape()).ok().filter(|_| is_flat);
            learnt.apply(folded.unwrap_or(x))?.reshape(x.shape())?
        }
    })
}

/// A model's tensor in the data's units. It may hold slices that are `new_along` a mode.
pub(super) fn undo<T: Real>(
    x: Tensor<T>,
    new_along: Option<usize>,
    schema: &Schema,
) -> Result<Tensor<T>> {
    Ok(match (&schema.preprocessing, new_along) {
        (None, _) => x,
        (Some(learnt), None) => learnt.undo(x.view())?,
        (Some(learnt), Some(mode)) => {
            ensure!(
                !learnt.is_slicewise(mode),
                "each slice along mode {mode} is centred or scaled by its own entries, so its coordinates cannot be turned back into the data's units; `reconstruct` gives the training slices"
            );
            learnt.for_new_slices(x.view(), mode)?.undo(x.view())?
        }
    })
}

/// A model's `values` at the entries of `at`, in the data's units.
pub(super) fn undo_at(at: &SparseTensor, values: Vec<f64>, schema: &Schema) -> Result<Vec<f64>> {
    let Some(learnt) = &schema.preprocessing else {
        return Ok(values);
    };
    let pairs = at.entries().zip(values);
    let undone =
        pairs.map(|(entry, value)| learnt.undo_at(&Vec::from_iter(entry.indices()), value));
    let undone: Option<_> = undone.collect();
    undone.context("the model's offsets and scales do not have its shape")
}

/// The offsets and scales of a model, under the labels of their modes.
pub(crate) fn arrays(schema: &Schema) -> Result<Vec<Array<'static>>> {
    let Some(learnt) = &schema.preprocessing else {
        return Ok(Vec::new());
    };
    let mut modes = schema.modes_of_order(learnt.shape().len());
    for (place, mode) in modes.iter_mut().enumerate() {
        mode.name.get_or_insert_with(|| format!("mode_{place}"));
    }
    let mut arrays = Vec::new();
    for (place, mode) in modes.iter().enumerate() {
        if let Some(offsets) = learnt.offsets(place)? {
            let others = [&modes[..place], &modes[place + 1..]].concat();
            let offsets = Array::from(offsets).named(format!("offset_{place}"));
            arrays.push(offsets.with_modes(others));
        }
        if let Some(scales) = learnt.scales(place) {
            let scales = Array::vector(scales).named(format!("scale_{place}"));
            arrays.push(scales.with_modes(vec![mode.clone()]));
        }
    }
    Ok(arrays)
}
