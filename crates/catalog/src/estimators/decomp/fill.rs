//! The data of a decomposition, with the model's estimates in its gaps.

use anyhow::{Result, ensure};
use polyad_decomp::fill_gaps;
use polyad_tensor_core::{ShapeDisplay, Tensor};

use super::later::{self, Later};
use super::loss;
use crate::call::{Call, Face};
use crate::data::{Array, Dataset};
use crate::in_precision;
use crate::schema::Schema;

/// The data of `call` in the order of a model of this `shape`, filled from its `estimates`. Those
/// may be vast, so they are formed only for data of their size.
pub(super) fn answer(
    shape: &[usize],
    estimates: impl FnOnce() -> Result<Tensor>,
    schema: &Schema,
    call: &Call,
) -> Result<Dataset<'static>> {
    ensure!(
        !loss::is_poisson_model(schema),
        "counts of events have no gaps to fill; `reconstruct` gives the expected counts"
    );
    let Later { x, unseen } = later::aligned(schema, shape, call, None)?;
    let x = x.into_dense()?;
    if let Some(unseen) = unseen {
        unseen.refuse(&x.name)?;
    }
    ensure!(
        x.shape() == shape,
        "the model fills the data that it was fitted on, which has shape {}, but {} has {}",
        ShapeDisplay(shape),
        x.name,
        ShapeDisplay(x.shape())
    );
    // A mode without labels was matched by place, and so has those of the model.
    let mut modes = x.modes.clone();
    if modes.len() == schema.modes.len() {
        for (mode, fitted) in modes.iter_mut().zip(&schema.modes) {
            if mode.labels.is_none() && fitted.labels.is_some() {
                mode.clone_from(fitted);
            }
        }
    }
    let name = x.name.clone();
    let row_value = x.row_value.clone();
    in_precision!(call.precision(&[&x]), T => {
        let filled = fill_gaps(x.read::<T>()?.view(), estimates()?.into_cast().view())?;
        if filled.gaps == 0 {
            let remedy = match call.face {
                Face::Command => "name it with --missing-value",
                Face::Python => "replace it by NaN",
            };
            call.warn(format!(
                "{name} has no gaps to fill; if a value such as 0 stands for a gap, {remedy} and fit again"
            ));
        }
        if filled.raised > 0 {
            call.warn(format!(
                "no reading is negative, so {} of the {} gaps got 0 in place of a negative estimate",
                filled.raised, filled.gaps
            ));
        }
        let mut answer = Array::from(filled.tensor).with_modes(modes);
        answer.row_value = row_value;
        Ok(answer.into())
    })
}
