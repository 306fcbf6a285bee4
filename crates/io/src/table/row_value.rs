//! What the rows of a long table mean.

use serde::{Deserialize, Serialize};

/// What a row of a long table gives its entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RowValue {
    /// One more event.
    Event,
    /// The number in the column of this name.
    Column(String),
}
