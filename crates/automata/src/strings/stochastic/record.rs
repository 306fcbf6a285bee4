//! The serialised form. A released variant never changes; a new format is a new variant.

use serde::{Deserialize, Serialize};

use super::Component;
use crate::{Backoff, Error, Ngram, Repair, StochasticWa, Wa};

#[derive(Serialize, Deserialize)]
pub(super) enum Record {
    V1(AutomatonV1),
    /// An automaton that backs off.
    V2 {
        automaton: AutomatonV1,
        ngram: Ngram,
        weight: f64,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct AutomatonV1 {
    components: Vec<(Wa, Vec<f64>)>,
    repair: RepairV1,
    singular_values: Vec<f64>,
    shares: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum RepairV1 {
    Exact,
    Absolute,
    Clip,
}

impl From<StochasticWa> for Record {
    fn from(model: StochasticWa) -> Self {
        let repair = match model.repair {
            Repair::Exact => RepairV1::Exact,
            Repair::Absolute => RepairV1::Absolute,
            Repair::Clip => RepairV1::Clip,
        };
        let components = model
            .components
            .into_iter()
            .map(|part| (part.wa, part.continuation))
            .collect();
        let automaton = AutomatonV1 {
            components,
            repair,
            singular_values: model.singular_values,
            shares: model.shares,
        };
        match model.backoff {
            None => Self::V1(automaton),
            Some(Backoff { ngram, weight }) => Self::V2 {
                automaton,
                ngram,
                weight,
            },
        }
    }
}

impl TryFrom<Record> for StochasticWa {
    type Error = Error;

    fn try_from(record: Record) -> Result<Self, Error> {
        let (automaton, backoff) = match record {
            Record::V1(automaton) => (automaton, None),
            Record::V2 {
                automaton,
                ngram,
                weight,
            } => (automaton, Some(Backoff { ngram, weight })),
        };
        let AutomatonV1 {
            components,
            repair,
            singular_values,
            shares,
        } = automaton;
        let repair = match repair {
            RepairV1::Exact => Repair::Exact,
            RepairV1::Absolute => Repair::Absolute,
            RepairV1::Clip => Repair::Clip,
        };
        Self::from_components(
            components
                .into_iter()
                .map(|(wa, continuation)| Component { wa, continuation })
                .collect(),
            repair,
            singular_values,
        )?
        .with_shares(shares)?
        .with_backoff(backoff)
    }
}
