//! The serialised form. A released variant never changes; a new format is a new variant.

use polyad_tensor_core::{Matrix, Real};
use serde::{Deserialize, Serialize};

use crate::{Error, SymmetricCp};

#[derive(Serialize, Deserialize)]
#[serde(bound = "T: Real")]
pub(super) enum Record<T> {
    V1 {
        order: usize,
        weights: Vec<T>,
        vectors: Matrix<T>,
    },
}

impl<T: Real> From<SymmetricCp<T>> for Record<T> {
    fn from(
        SymmetricCp {
            order,
            weights,
            vectors,
        }: SymmetricCp<T>,
    ) -> Self {
        Self::V1 {
            order,
            weights,
            vectors,
        }
    }
}

impl<T: Real> TryFrom<Record<T>> for SymmetricCp<T> {
    type Error = Error;

    /// Checks the normal form instead of restoring it, which would change the last bits.
    fn try_from(
        Record::V1 {
            order,
            weights,
            vectors,
        }: Record<T>,
    ) -> Result<Self, Error> {
        let model = Self {
            order,
            weights,
            vectors,
        }
        .with_valid_parts()?;
        let unit = model
            .vectors
            .column_norms()
            .iter()
            .all(|length| (length - 1.0).abs() < 1e-3);
        let falling = model
            .weights
            .is_sorted_by(|a, b| a.to_f64().abs() >= b.to_f64().abs());
        if !unit
            || !falling
            || (order % 2 == 1 && model.weights.iter().any(|&weight| weight < T::ZERO))
        {
            let reason = "the vectors are not of unit length, or the weights are out of order or \
                          of the wrong sign"
                .to_owned();
            return Err(Error::InvalidModel {
                model: "symmetric decomposition",
                reason,
            });
        }
        Ok(model)
    }
}
