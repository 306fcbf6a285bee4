//! The serialised form. A released variant never changes; a new format is a new variant.

use polyad_tensor_core::Tensor;
use serde::{Deserialize, Serialize};

use crate::{Error, Forecaster, Regressor};

#[derive(Serialize, Deserialize)]
pub(super) enum Record {
    V1 {
        regressor: Regressor,
        season: Option<Tensor>,
    },
}

impl From<Forecaster> for Record {
    fn from(Forecaster { regressor, season }: Forecaster) -> Self {
        Self::V1 { regressor, season }
    }
}

impl TryFrom<Record> for Forecaster {
    type Error = Error;

    fn try_from(Record::V1 { regressor, season }: Record) -> Result<Self, Error> {
        let step_shape = regressor.response_shape().get(1..);
        let fits = |shape: &[usize]| step_shape.is_some() && shape.get(1..) == step_shape;
        if !fits(regressor.input_shape())
            || season.as_ref().is_some_and(|season| {
                !fits(season.shape()) || season.view().check_finite().is_err()
            })
        {
            return Err(Error::InvalidModel {
                what: "a forecaster",
                reason: "the shapes of its steps differ, or its season is not finite",
            });
        }
        Ok(Self { regressor, season })
    }
}
