//! The serialised form. A released variant never changes; a new format is a new variant.

use polyad_tensor_core::{Matrix, Real, Tensor};
use serde::{Deserialize, Serialize};

use crate::{Error, Tucker};

#[derive(Serialize, Deserialize)]
#[serde(bound = "T: Real")]
pub(super) enum Record<T> {
    V1 {
        core: Tensor<T>,
        factors: Vec<Option<Matrix<T>>>,
    },
}

impl<T: Real> From<Tucker<T>> for Record<T> {
    fn from(Tucker { core, factors }: Tucker<T>) -> Self {
        Self::V1 { core, factors }
    }
}

impl<T: Real> TryFrom<Record<T>> for Tucker<T> {
    type Error = Error;

    fn try_from(Record::V1 { core, factors }: Record<T>) -> Result<Self, Error> {
        Self::new(core, factors)
    }
}
