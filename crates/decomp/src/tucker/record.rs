//! The serialised form. A released variant never changes; a new format is a new variant.

use polyad_tensor_core::{Matrix, Real, Tensor};
use serde::{Deserialize, Serialize};

use super::Form;
use crate::{Error, Tucker};

#[derive(Serialize, Deserialize)]
#[serde(bound = "T: Real")]
pub(super) enum Record<T> {
    V1 {
        core: Tensor<T>,
        factors: Vec<Option<Matrix<T>>>,
    },
    NonnegativeV2 {
        core: Tensor<T>,
        factors: Vec<Option<Matrix<T>>>,
    },
}

impl<T: Real> From<Tucker<T>> for Record<T> {
    fn from(model: Tucker<T>) -> Self {
        let form = model.form;
        let (core, factors) = model.into_parts();
        match form {
            Form::Orthonormal => Self::V1 { core, factors },
            Form::Nonnegative { .. } => Self::NonnegativeV2 { core, factors },
        }
    }
}

impl<T: Real> TryFrom<Record<T>> for Tucker<T> {
    type Error = Error;

    fn try_from(record: Record<T>) -> Result<Self, Error> {
        match record {
            Record::V1 { core, factors } => Self::new(core, factors),
            Record::NonnegativeV2 { core, factors } => Self::new_nonnegative(core, factors),
        }
    }
}
