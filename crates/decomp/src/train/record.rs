//! The serialised form. A released variant never changes; a new format is a new variant.

use polyad_tensor_core::{Real, Tensor};
use serde::{Deserialize, Serialize};

use crate::{Error, TensorTrain};

#[derive(Serialize, Deserialize)]
#[serde(bound = "T: Real")]
pub(super) enum Record<T> {
    V1 { cores: Vec<Tensor<T>> },
}

impl<T: Real> From<TensorTrain<T>> for Record<T> {
    fn from(TensorTrain { cores }: TensorTrain<T>) -> Self {
        Self::V1 { cores }
    }
}

impl<T: Real> TryFrom<Record<T>> for TensorTrain<T> {
    type Error = Error;

    fn try_from(Record::V1 { cores }: Record<T>) -> Result<Self, Error> {
        Self::new(cores)
    }
}
