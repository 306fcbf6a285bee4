//! The adapters, and the one list of them.

pub(crate) use decomp::preprocessing::arrays as offsets_and_scales;

mod decomp {
    mod baseline;
    mod constraints;
    pub(super) mod cp;
    mod evidence;
    mod fill;
    mod later;
    mod loss;
    pub(super) mod parafac2;
    mod poisson;
    pub(super) mod preprocessing;
    pub(super) mod robust;
    mod scores;
    mod shared;
    mod sparse;
    mod streamed;
    pub(super) mod symmetric;
    pub(super) mod tensor;
    pub(super) mod train;
    pub(super) mod tucker;
}

mod statistics;

mod regression {
    pub(super) mod cp;
    mod findings;
    pub(super) mod forecasters;
    mod model;
    mod outlook;
    mod pairs;
    mod params;
    pub(super) mod regressors;
    mod series;
    pub(super) mod sums;
}

mod targets;

mod strings {
    pub(super) mod circular;
    mod multitask;
    pub(super) mod networks;
    mod scores;
    mod training;
    mod verbs;
    pub(super) mod wa;
}

mod structured {
    pub(super) mod grammar;
    pub(super) mod gwm;
    pub(super) mod pictures;
    mod ranked;
    pub(super) mod rnn2;
    pub(super) mod wta;
}

mod samples;

mod latent {
    pub(super) mod gmm;
    pub(super) mod linear;
    pub(super) mod moments;
    mod shared;
    pub(super) mod sources;
    mod spread;
    pub(super) mod topics;
}

mod classes;

mod stein {
    pub(super) mod classifier;
    mod density;
    pub(super) mod features;
    pub(super) mod glm;
    mod labelled;
    pub(super) mod network;
    pub(super) mod patches;
    mod planted;
    pub(super) mod score;
    pub(super) mod subspace;
}
pub use regression::forecasters::{Forecast, forecast};
pub use stein::features::search_rows;

use std::marker::PhantomData;

use polyad_automata::{Gwm, MultitaskWa, VectorWa};
use polyad_moments::{CrossMoments, LinearClassifier, Projection, TopicsPlan};
use polyad_tensor_core::Tensor;

use crate::estimator::Estimator;
use crate::model::Kind;
use crate::passes::{Entry, Of};

/// Every estimator, in the order of the command's help.
pub static ESTIMATORS: &[&Estimator] = &[
    // Regression and forecasts
    &regression::regressors::RIDGE,
    &regression::regressors::RRR,
    &regression::regressors::HOLRR,
    &regression::regressors::HOLRR_CV,
    &regression::forecasters::RIDGE,
    &regression::forecasters::RRR,
    &regression::forecasters::HOLRR,
    &regression::cp::REGRESSOR,
    &regression::cp::CLASSIFIER,
    &regression::sums::RIDGE,
    &regression::sums::RRR,
    &regression::sums::HOLRR,
    // Decompositions
    &decomp::tucker::TUCKER,
    &decomp::cp::CP,
    &decomp::parafac2::PARAFAC2,
    &decomp::train::TRAIN,
    &decomp::symmetric::SYMMETRIC,
    &decomp::robust::ROBUST,
    // Strings
    &strings::wa::WA,
    &strings::networks::NLWA,
    &strings::networks::RNN,
    &strings::circular::CIRCULAR,
    // Trees, graphs, pictures and sequences of vectors
    &structured::wta::WTA,
    &structured::grammar::GRAMMAR,
    &structured::rnn2::RNN2,
    &structured::pictures::PICTURE,
    &structured::gwm::GWM,
    // Linear maps
    &latent::linear::PCA,
    &latent::moments::ACCUMULATE,
    &latent::linear::CCA,
    // Score functions. Of those that share `fit stein`, each is the one only if none before it is.
    &stein::score::SCORE,
    &stein::classifier::CLASSIFIER,
    &stein::features::FEATURES,
    &stein::patches::CLASSIFIER,
    &stein::patches::FEATURES,
    &stein::network::NETWORK,
    &stein::subspace::SUBSPACE,
    &stein::glm::GLM_MIXTURE,
    // Latent variables. They come last, as a full mixture whose file names no estimator is a density.
    &latent::gmm::GMM,
    &latent::topics::LDA,
    &latent::topics::TREE,
    &latent::sources::ICA,
    &latent::sources::DICTIONARY,
];

/// The estimators that are sums over samples, and can therefore fit on a cluster.
pub(crate) static SUMMED: &[Entry] = &[
    // Regression
    regression::regressors::SUMMED[0],
    regression::regressors::SUMMED[1],
    regression::regressors::SUMMED[2],
    regression::regressors::SUMMED[3],
    // Strings
    (&strings::wa::WA, &Of::<strings::wa::Counting>(PhantomData)),
    // Latent variables
    (&latent::gmm::GMM, &Of::<latent::gmm::Pass>(PhantomData)),
    (&latent::topics::LDA, &Of::<TopicsPlan>(PhantomData)),
    // Score functions
    (
        &stein::features::FEATURES,
        &Of::<stein::features::OnePass>(PhantomData),
    ),
];

/// The kinds of model that only the library fits.
pub(crate) static LIBRARY_KINDS: &[Kind] = &[
    Kind::of::<Tensor<f64>>(),
    Kind::of::<Tensor<f32>>(),
    // Strings
    Kind::of::<VectorWa>(),
    Kind::of::<MultitaskWa>(),
    // Graphs
    Kind::of::<Gwm>(),
    // Linear maps
    Kind::of::<Projection>(),
    Kind::of::<CrossMoments>(),
    // Score functions
    Kind::of::<LinearClassifier>(),
];
