//! The serialised form. A released variant never changes; a new format is a new variant.

use polyad_tensor_core::{Matrix, Real};
use serde::{Deserialize, Serialize};

use crate::{Cp, Error};

#[derive(Serialize, Deserialize)]
#[serde(bound = "T: Real")]
pub(super) enum Record<T> {
    V1 {
        weights: Vec<T>,
        factors: Vec<Matrix<T>>,
        nonnegative: Vec<bool>,
    },
}

impl<T: Real> From<Cp<T>> for Record<T> {
    fn from(
        Cp {
            weights,
            factors,
            nonnegative,
        }: Cp<T>,
    ) -> Self {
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
    fn try_from(
        Record::V1 {
            weights,
            factors,
            nonnegative,
        }: Record<T>,
    ) -> Result<Self, Error> {
        let model = Self {
            weights,
            factors,
            nonnegative,
        }
        .with_valid_parts()?;
        let has_sign = |values: &[T]| values.iter().any(|&value| value < T::ZERO);
        let unit = model
            .factors
            .iter()
            .flat_map(Matrix::column_norms)
            .all(|length| (length - 1.0).abs() < 1e-3);
        if !unit
            || has_sign(&model.weights)
            || model
                .nonnegative_modes()
                .iter()
                .any(|&mode| has_sign(model.factors[mode].as_slice()))
        {
            let reason =
                "a column is not of unit length, or an entry has the wrong sign".to_owned();
            return Err(Error::InvalidModel {
                model: "CP decomposition",
                reason,
            });
        }
        Ok(model)
    }
}
