//! The serialised form. A released variant never changes; a new format is a new variant.

use polyad_tensor_core::{Matrix, Real};
use serde::{Deserialize, Serialize};

use super::Form;
use crate::{Cp, Error};

#[derive(Serialize, Deserialize)]
#[serde(bound = "T: Real")]
pub(super) enum Record<T> {
    V1 {
        weights: Vec<T>,
        factors: Vec<Matrix<T>>,
        nonnegative: Vec<bool>,
    },
    V2 {
        weights: Vec<T>,
        factors: Vec<Matrix<T>>,
        forms: Vec<Form>,
    },
}

impl<T: Real> From<Cp<T>> for Record<T> {
    /// The first variant that can hold the model, so that older releases read what they can.
    fn from(model: Cp<T>) -> Self {
        let Cp {
            weights,
            factors,
            forms,
        } = model;
        if forms
            .iter()
            .any(|form| matches!(form, Form::Peaked | Form::Simplex))
        {
            return Self::V2 {
                weights,
                factors,
                forms,
            };
        }
        let nonnegative = forms.into_iter().map(Form::is_nonnegative).collect();
        Self::V1 {
            weights,
            factors,
            nonnegative,
        }
    }
}

impl<T: Real> TryFrom<Record<T>> for Cp<T> {
    type Error = Error;

    /// Checks the normal form instead of restoring it, which would change the last bits.
    fn try_from(record: Record<T>) -> Result<Self, Error> {
        let form = |is_nonnegative| {
            if is_nonnegative {
                Form::Nonnegative
            } else {
                Form::Free
            }
        };
        let model = match record {
            Record::V1 {
                weights,
                factors,
                nonnegative,
            } => Self {
                weights,
                factors,
                forms: nonnegative.into_iter().map(form).collect(),
            },
            Record::V2 {
                weights,
                factors,
                forms,
            } => Self {
                weights,
                factors,
                forms,
            },
        }
        .with_valid_parts()?;
        let has_sign = |values: &[T]| values.iter().any(|&value| value < T::ZERO);
        let is_one = |size: f64| (size - 1.0).abs() < 1e-3;
        let is_normal = |(factor, form): (&Matrix<T>, &Form)| match form {
            Form::Simplex => factor
                .iter_rows()
                .all(|row| is_one(row.iter().map(|share| share.to_f64()).sum())),
            _ => factor.column_norms().into_iter().all(is_one),
        };
        if !model.factors.iter().zip(&model.forms).all(is_normal)
            || has_sign(&model.weights)
            || model
                .nonnegative_modes()
                .iter()
                .any(|&mode| has_sign(model.factors[mode].as_slice()))
        {
            let reason = "a factor is not normalised, or an entry has the wrong sign".to_owned();
            return Err(Error::InvalidModel {
                model: "CP decomposition",
                reason,
            });
        }
        Ok(model)
    }
}
