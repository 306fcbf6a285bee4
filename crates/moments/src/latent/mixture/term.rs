//! What a pass sums for each row.

use polyad_tensor_core::Matrix;
use serde::{Deserialize, Serialize};

use super::Model;
use crate::Projection;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Term {
    /// The moments to order 2 about the centre of the fence.
    Covariance,
    /// The projection on the means' subspace, and the length that a unit has along each of its
    /// outputs, squared.
    Skew(Projection, Vec<f64>),
    /// The centre, and the map from a constant and the centred sample to the three whitened views.
    Views(Vec<f64>, Matrix),
    Em(Model),
}
