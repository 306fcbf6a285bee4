//! PCA and CCA, score functions, and the estimators built on their cross-moments with labels.

mod cca;
mod classes;
mod classifier;
mod density;
mod density_fit;
mod glm;
mod labeled;
mod network;
mod pca;
mod samples;
mod spread;
mod stein;
mod subspace;
mod sums;

pub(crate) use cca::CcaArgs;
pub(crate) use density_fit::ScoreArgs;
pub(crate) use glm::GlmMixtureArgs;
pub(crate) use network::NetworkArgs;
pub(crate) use pca::PcaArgs;
pub(crate) use stein::SteinArgs;
pub(crate) use subspace::SubspaceArgs;
pub(crate) use sums::AccumulateArgs;

use crate::report::Report;

/// Declares `$flag`, whose values on the command line are these variants of the library's `$choice`.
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
use choices;

/// A variant as it is spelt on the command line.
fn spelt(variant: impl std::fmt::Debug) -> String {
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
