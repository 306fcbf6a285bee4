//! Sums over the samples, from which a linear model follows without the samples themselves.

mod responses;
mod sums;

pub(crate) use responses::{Responses, weighted_sums};
pub(crate) use sums::Sums;
