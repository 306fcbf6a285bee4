//! Automata on strings.

mod em;
mod kernel;
mod metrics;
mod model;
mod neural;
mod sample;
mod spectral;
mod stochastic;
mod wa;

pub use em::{Em, EmFit};
pub use metrics::{Score, ndcg_at_5, pautomac_score};
pub use model::SequenceModel;
pub use neural::{NeuralFit, NonlinearWa, NonlinearWaParams, Rnn, RnnParams};
pub use sample::Strings;
pub(crate) use spectral::Joint;
pub use spectral::{HankelCounts, SpectralParams, SpectralPlan, Statistic, WaFit};
pub(crate) use stochastic::Component;
pub use stochastic::{Repair, StochasticWa};
pub use wa::Wa;
