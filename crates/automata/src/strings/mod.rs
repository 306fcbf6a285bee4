//! Automata on strings.

mod metrics;
mod model;
mod sample;

pub use metrics::{Score, ndcg_at_5, pautomac_score};
pub use model::SequenceModel;
pub use sample::Strings;
