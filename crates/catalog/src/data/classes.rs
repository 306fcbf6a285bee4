//! The names of a classifier's classes, which the method crates count from 0.

use serde::{Deserialize, Serialize};

/// A list of class labels, all of one type.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Classes {
    /// Whole numbers.
    Integers(Vec<i64>),
    /// Numbers with a point, such as `1.0`.
    Numbers(Vec<f64>),
    /// Names.
    Text(Vec<String>),
    /// False and true.
    Flags(Vec<bool>),
}
