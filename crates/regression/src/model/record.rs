//! The serialised form. A released variant never changes; a new format is a new variant.

use polyad_decomp::Tucker;
use polyad_tensor_core::{Matrix, Tensor};
use serde::{Deserialize, Serialize};

use super::Coefficients;
use crate::kernel::Features;
use crate::{Error, Kernel, Method, Regressor};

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
    features: FeaturesV1,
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

#[derive(Serialize, Deserialize)]
enum FeaturesV1 {
    Inputs,
    Columns(Vec<usize>),
    /// Polynomial with a degree and `coef0`, and otherwise RBF.
    Kernel {
        gamma: Option<f64>,
        polynomial: Option<(u32, f64)>,
        shift: Vec<f64>,
        scale: Vec<f64>,
        landmarks: Matrix,
    },
}

impl From<Features> for FeaturesV1 {
    fn from(features: Features) -> Self {
        match features {
            Features::Inputs => Self::Inputs,
            Features::Columns(columns) => Self::Columns(columns),
            Features::Kernel {
                kernel,
                shift,
                scale,
                landmarks,
            } => {
                let polynomial = if let Kernel::Polynomial { degree, coef0, .. } = kernel {
                    Some((degree, coef0))
                } else {
                    None
                };
                Self::Kernel {
                    gamma: kernel.gamma(),
                    polynomial,
                    shift,
                    scale,
                    landmarks,
                }
            }
        }
    }
}

impl From<FeaturesV1> for Features {
    fn from(record: FeaturesV1) -> Self {
        match record {
            FeaturesV1::Inputs => Self::Inputs,
            FeaturesV1::Columns(columns) => Self::Columns(columns),
            FeaturesV1::Kernel {
                gamma,
                polynomial,
                shift,
                scale,
                landmarks,
            } => {
                let kernel = polynomial.map_or(Kernel::Rbf { gamma }, |(degree, coef0)| {
                    Kernel::Polynomial {
                        degree,
                        gamma,
                        coef0,
                    }
                });
                Self::Kernel {
                    kernel,
                    shift,
                    scale,
                    landmarks,
                }
            }
        }
    }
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
            features: model.features.into(),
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
            features: record.features.into(),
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
