//! The serialised forms of Stein features. Model files hold them, so no variant ever changes.

use polyad_tensor_core::Matrix;
use serde::{Deserialize, Serialize};

use crate::error::check_model;
use crate::{Error, Nonlinearity, Projection, Result, SteinFeatures};

#[derive(Serialize, Deserialize)]
pub(super) enum Record {
    /// An exact whitening, and no linear features.
    V1 {
        whitening: Projection,
        directions: Matrix,
        offsets: Vec<f64>,
        nonlinearity: Nonlinearity,
    },
    V2 {
        whitening: Projection,
        directions: Matrix,
        offsets: Vec<f64>,
        nonlinearity: Nonlinearity,
        shrinkage: f64,
        linear: usize,
    },
}

impl From<SteinFeatures> for Record {
    fn from(features: SteinFeatures) -> Self {
        let SteinFeatures {
            whitening,
            directions,
            offsets,
            nonlinearity,
            shrinkage,
            linear,
        } = features;
        if shrinkage == 0.0 && linear == 0 {
            Self::V1 {
                whitening,
                directions,
                offsets,
                nonlinearity,
            }
        } else {
            Self::V2 {
                whitening,
                directions,
                offsets,
                nonlinearity,
                shrinkage,
                linear,
            }
        }
    }
}

impl TryFrom<Record> for SteinFeatures {
    type Error = Error;

    fn try_from(record: Record) -> Result<Self> {
        let (shrinkage, linear) = match record {
            Record::V1 { .. } => (0.0, 0),
            Record::V2 {
                shrinkage, linear, ..
            } => (shrinkage, linear),
        };
        let (Record::V1 {
            whitening,
            directions,
            offsets,
            nonlinearity,
        }
        | Record::V2 {
            whitening,
            directions,
            offsets,
            nonlinearity,
            ..
        }) = record;
        let valid = offsets.len() >= linear.max(1)
            && directions.shape() == [offsets.len(), whitening.outputs()]
            && [0, whitening.outputs()].contains(&linear)
            && (0.0..=1.0).contains(&shrinkage);
        check_model("features", valid, &[directions.as_slice(), &offsets])?;
        Ok(Self {
            whitening,
            directions,
            offsets,
            nonlinearity,
            shrinkage,
            linear,
        })
    }
}
