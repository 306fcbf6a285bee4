//! Automata on strings.

mod backoff;
mod blend;
mod em;
pub(crate) mod folds;
mod kernel;
mod metrics;
mod model;
mod neural;
mod ngram;
mod open;
mod sample;
mod spectral;
mod stochastic;
mod unigram;
mod wa;

pub use backoff::Backoff;
pub use em::{Em, EmFit};
pub use metrics::{Score, ndcg_at_5, pautomac_score};
pub use model::SequenceModel;
pub use neural::{NeuralFit, NonlinearWa, NonlinearWaParams, Rnn, RnnParams};
pub use ngram::Ngram;
pub use open::OpenAlphabet;
pub use sample::Strings;
pub use spectral::{HankelCounts, SpectralParams, SpectralPlan, Statistic, WaFit};
pub(crate) use spectral::{Joint, best_rank};
pub(crate) use stochastic::Component;
pub use stochastic::{Repair, StochasticWa};
pub use unigram::Unigram;
pub use wa::Wa;
