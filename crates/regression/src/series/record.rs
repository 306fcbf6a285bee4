//! The serialised form. A released variant never changes; a new format is a new variant. That goes
//! for the types within it too.

use polyad_tensor_core::Tensor;
use serde::{Deserialize, Serialize};

use super::intervals::Intervals;
use super::persistence::Persistence;
use crate::{Error, Forecaster, Regressor, Tied};

#[derive(Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "one record lives for a moment")]
pub(super) enum Record {
    V1 {
        regressor: Regressor,
        season: Option<Tensor>,
    },
    V2 {
        regressor: Regressor,
        season: Option<Tensor>,
        tied: Option<Tied>,
        persistence: Persistence,
        intervals: Option<Intervals>,
        fingerprints: Option<Vec<u64>>,
    },
}

impl From<Forecaster> for Record {
    fn from(model: Forecaster) -> Self {
        Self::V2 {
            regressor: model.regressor,
            season: model.season,
            tied: model.tied,
            persistence: model.persistence,
            intervals: model.intervals,
            fingerprints: model.fingerprints,
        }
    }
}

impl TryFrom<Record> for Forecaster {
    type Error = Error;

    fn try_from(record: Record) -> Result<Self, Error> {
        let model = match record {
            Record::V1 { regressor, season } => {
                let width = regressor.response_shape().iter().skip(1).product();
                Self {
                    persistence: Persistence::at_levels(&regressor.mean.as_slice()[..width]),
                    regressor,
                    season,
                    tied: None,
                    intervals: None,
                    fingerprints: None,
                }
            }
            Record::V2 {
                regressor,
                season,
                tied,
                persistence,
                intervals,
                fingerprints,
            } => Self {
                regressor,
                season,
                tied,
                persistence,
                intervals,
                fingerprints,
            },
        };
        if model.is_valid() {
            return Ok(model);
        }
        Err(Error::InvalidModel {
            what: "a forecaster",
            reason: "the shapes of its parts differ, or a number is not finite",
        })
    }
}

impl Forecaster {
    fn is_valid(&self) -> bool {
        let shape = self.regressor.response_shape();
        let Some(step_shape) = shape.get(1..) else {
            return false;
        };
        let width = step_shape.iter().product();
        let fits = |shape: &[usize]| shape.get(1..) == Some(step_shape);
        let is_season =
            |season: &Tensor| fits(season.shape()) && season.view().check_finite().is_ok();
        fits(self.regressor.input_shape())
            && self.season.as_ref().is_none_or(is_season)
            && self.tied.as_ref().is_none_or(|tied| tied.is_valid(shape))
            && self.persistence.is_valid(width)
            && self
                .intervals
                .as_ref()
                .is_none_or(|intervals| intervals.is_valid(shape[0] * width, self.period()))
    }
}
