//! The serialised form. A released variant never changes; a new format is a new variant.

use polyad_tensor_core::Matrix;
use serde::{Deserialize, Serialize};

use crate::{Error, Wa};

#[derive(Serialize, Deserialize)]
pub(super) enum Record {
    V1 {
        initial: Vec<f64>,
        transitions: Vec<Matrix>,
        terminal: Vec<f64>,
    },
}

impl From<Wa> for Record {
    fn from(
        Wa {
            initial,
            transitions,
            terminal,
        }: Wa,
    ) -> Self {
        Self::V1 {
            initial,
            transitions,
            terminal,
        }
    }
}

impl TryFrom<Record> for Wa {
    type Error = Error;

    fn try_from(
        Record::V1 {
            initial,
            transitions,
            terminal,
        }: Record,
    ) -> Result<Self, Error> {
        Self::new(initial, transitions, terminal)
    }
}
