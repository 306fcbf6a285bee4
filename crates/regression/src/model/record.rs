//! The serialised form. A released variant never changes; a new format is a new variant.

use polyad_decomp::Tucker;
use polyad_tensor_core::{Matrix, Tensor};
use serde::{Deserialize, Serialize};

use super::Coefficients;
use crate::{Error, Method, Regressor};

#[derive(Serialize, Deserialize)]
pub(super) enum Record {
    V1(RegressorV1),
}

#[derive(Serialize, Deserialize)]
pub(super) struct RegressorV1 {
    method: MethodV1,
    ridge: f64,
    intercept: bool,
    input_shape: Vec<usize>,
    center: Vec<f64>,
    input_factor: Option<Matrix>,
    tucker: Tucker,
    mean: Tensor,
}

#[derive(Serialize, Deserialize)]
enum MethodV1 {
    Ridge,
    Rrr,
    Holrr,
}

impl From<Regressor> for Record {
    fn from(model: Regressor) -> Self {
        Self::V1(RegressorV1 {
            method: match model.method {
                Method::Ridge => MethodV1::Ridge,
                Method::Rrr => MethodV1::Rrr,
                Method::Holrr => MethodV1::Holrr,
            },
            ridge: model.ridge,
            intercept: model.intercept,
            input_shape: model.input_shape,
            center: model.center,
            input_factor: model.coefficients.input_factor,
            tucker: model.coefficients.tucker,
            mean: model.mean,
        })
    }
}

impl TryFrom<Record> for Regressor {
    type Error = Error;

    fn try_from(Record::V1(record): Record) -> Result<Self, Error> {
        let model = Self {
            method: match record.method {
                MethodV1::Ridge => Method::Ridge,
                MethodV1::Rrr => Method::Rrr,
                MethodV1::Holrr => Method::Holrr,
            },
            ridge: record.ridge,
            intercept: record.intercept,
            input_shape: record.input_shape,
            center: record.center,
            coefficients: Coefficients {
                input_factor: record.input_factor,
                tucker: record.tucker,
            },
            mean: record.mean,
        };
        model.checked()
    }
}
