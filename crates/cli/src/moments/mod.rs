//! PCA and CCA, score functions, the estimators built on their cross-moments, and latent variable
//! models.

mod cca;
mod classes;
mod classifier;
mod density;
mod density_fit;
mod glm;
mod gmm;
mod labeled;
mod lda;
mod network;
mod patches;
mod pca;
mod samples;
mod sources;
mod spread;
mod stein;
mod subspace;
mod sums;
mod unlabeled;

pub(crate) use cca::CcaArgs;
pub(crate) use density_fit::ScoreArgs;
pub(crate) use glm::GlmMixtureArgs;
pub(crate) use gmm::{CLUSTERS, Clusters, GmmArgs};
pub(crate) use lda::LdaArgs;
pub(crate) use network::NetworkArgs;
pub(crate) use pca::PcaArgs;
pub(crate) use sources::{DictionaryArgs, IcaArgs};
pub(crate) use stein::SteinArgs;
pub(crate) use subspace::SubspaceArgs;
pub(crate) use sums::AccumulateArgs;

use crate::report::Report;

/// Declares `$flag`, whose values on the command line are these variants of the library's
/// `$choice`.
macro_rules! choices {
    ($flag:ident => $choice:ident { $($variant:ident),+ }) => {
        #[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
        enum $flag { $($variant),+ }

        impl From<$flag> for $choice {
            fn from(flag: $flag) -> Self {
                match flag { $($flag::$variant => Self::$variant),+ }
            }
        }
    };
}
pub(crate) use choices;

/// A variant as it is spelt on the command line.
pub(crate) fn spelt(variant: impl std::fmt::Debug) -> String {
    let name = format!("{variant:?}");
    let words = name.char_indices().flat_map(|(i, letter)| {
        (i > 0 && letter.is_uppercase())
            .then_some('-')
            .into_iter()
            .chain(letter.to_lowercase())
    });
    words.collect()
}

fn describe(method: &str, inputs: usize) -> Report {
    Report::default()
        .put("method", method)
        .put("inputs", inputs)
}
