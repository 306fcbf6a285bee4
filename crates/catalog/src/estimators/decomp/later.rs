//! Later data for a decomposition: how it is read, and how it is matched to the model.

use anyhow::{Result, ensure};

use super::shared::{ABSENT, GAPS, MISSING};
use super::{loss, preprocessing};
use crate::call::Call;
use crate::data::{Alignment, AnyTensor, SparseArray, Unseen};
use crate::schema::Schema;

/// A tensor in the order of a model.
pub(super) struct Later<'a> {
    pub x: AnyTensor<'a>,
    /// What was left out of it, if the model is one that leaves out labels it does not know.
    pub unseen: Option<Unseen>,
}

/// The tensor of a verb, aligned to a model of this `shape` but for the mode along which it is new.
/// It is centred and scaled as the training data was.
pub(super) fn tensor<'a>(
    schema: &Schema,
    shape: &[usize],
    call: &'a Call,
    new_along: Option<usize>,
) -> Result<Later<'a>> {
    let Later { x, unseen } = aligned(schema, shape, call, new_along)?;
    let x = preprocessing::apply(x, new_along, schema, call)?;
    Ok(Later { x, unseen })
}

/// New people and things turn up in any log. So a model of counts or of a sparse tensor leaves out
/// the entries with labels that it does not know, and says so. Any other model refuses them.
pub(super) fn aligned<'a>(
    schema: &Schema,
    shape: &[usize],
    call: &'a Call,
    new_along: Option<usize>,
) -> Result<Later<'a>> {
    let is_poisson = loss::is_poisson_model(schema);
    if is_poisson {
        call.refuse(&[MISSING.name], "on a model of counts")?;
    }
    let absent = schema.report.get(ABSENT).and_then(|absent| absent.as_str());
    let takes_gaps = call.is_given(MISSING.name)
        || schema.params.get(MISSING.name) == Some(&true.into())
        || absent == Some(GAPS);
    let adjust = |options| schema.like_training(options).counts(is_poisson);
    let is_lenient = is_poisson || absent.is_some();
    let x = match call.only_input()?.any_tensor(adjust, takes_gaps)? {
        AnyTensor::Dense(x) if is_poisson || (is_lenient && x.row_value.is_some()) => {
            AnyTensor::Dense(x).into_sparse(!is_poisson)?
        }
        AnyTensor::Dense(x) => {
            let takes_gaps = takes_gaps || x.has_gaps;
            let alignment = Alignment {
                new_along,
                takes_gaps,
            };
            let mut x = x.aligned(&schema.modes, alignment)?;
            x.has_gaps |= takes_gaps;
            return Ok(Later {
                x: AnyTensor::Dense(x),
                unseen: None,
            });
        }
        AnyTensor::Sparse(x) => x,
    };
    let (x, unseen) = x.aligned(&schema.modes_of_order(shape.len()), shape, new_along)?;
    if !is_lenient || x.iter().len() == 0 {
        unseen.refuse(&x.name)?;
    }
    if unseen.entries > 0 {
        let what = match is_poisson {
            true => format!("{} of the events", unseen.total),
            false => format!("{} of the entries", unseen.entries),
        };
        call.warn(format!(
            "{}: left out {what}, since the model was not fitted on {}",
            x.name, unseen.labels
        ));
    }
    Ok(Later {
        x: match x.suits_dense() && !is_poisson {
            true => AnyTensor::Dense(x.to_dense()?),
            false => AnyTensor::Sparse(x),
        },
        unseen: is_lenient.then_some(unseen),
    })
}

/// The positions that `predict` is asked about, in a model of this `shape`.
pub(super) fn positions(schema: &Schema, shape: &[usize], call: &Call) -> Result<SparseArray> {
    let adjust = |options| schema.like_training(options);
    let asked = call.only_input()?.positions(shape.len(), adjust)?;
    let modes = schema.modes_of_order(shape.len());
    let is_by_label = asked.modes.iter().any(|mode| mode.labels.is_some());
    ensure!(
        !is_by_label || modes.iter().all(|mode| mode.labels.is_some()),
        "{} gives labels, but the model has none for some mode; give a column of indices from 0 for each mode instead",
        asked.name
    );
    let (asked, unseen) = asked.aligned(&modes, shape, None)?;
    unseen.refuse(&asked.name)?;
    Ok(asked)
}
