//! Every kind of model that a file can hold. A kind's version rises when its record, or one inside
//! it, gains a variant.

use polyad_tensor_core::{Precision, Real, Tensor};

use super::Stored;

macro_rules! kind {
    ($kind:literal, $version:literal, $($name:ident)::+ <T>) => {
        impl<T: Real> Stored for $($name)::+<T> {
            const KIND: &'static str = $kind;
            const VERSION: u32 = $version;
            const PRECISION: Precision = T::PRECISION;
        }
    };
    ($kind:literal, $version:literal, $model:ty) => {
        impl Stored for $model {
            const KIND: &'static str = $kind;
            const VERSION: u32 = $version;
            const PRECISION: Precision = Precision::Double;
        }
    };
}

kind!("tensor", 1, Tensor<T>);

#[cfg(feature = "decomp")]
mod decomp {
    use super::*;

    kind!("tucker", 2, polyad_decomp::Tucker<T>);
    kind!("cp", 1, polyad_decomp::Cp<T>);
    kind!("parafac2", 1, polyad_decomp::Parafac2);
    kind!("tensor-train", 1, polyad_decomp::TensorTrain<T>);
    kind!("symmetric-cp", 1, polyad_decomp::SymmetricCp<T>);
}

#[cfg(feature = "regression")]
mod regression {
    use super::*;

    kind!("regressor", 1, polyad_regression::Regressor);
    kind!("forecaster", 2, polyad_regression::Forecaster);
    kind!("regression-statistics", 1, polyad_regression::Statistics);
    kind!("cp-regressor", 1, polyad_regression::CpRegressor);
    kind!("cp-classifier", 1, polyad_regression::CpClassifier);
}

#[cfg(feature = "automata")]
mod automata {
    use super::*;

    kind!("wa", 2, polyad_automata::StochasticWa);
    kind!("circular", 1, polyad_automata::CircularWa);
    kind!("picture", 1, polyad_automata::PictureModel);
    kind!("nlwa", 1, polyad_automata::NonlinearWa);
    kind!("rnn", 1, polyad_automata::Rnn);
    kind!("gwm", 1, polyad_automata::Gwm);
    kind!("graph-classifier", 1, polyad_automata::GraphClassifier);
    kind!("wta", 1, polyad_automata::Wta);
    kind!("grammar", 1, polyad_automata::Grammar);
    kind!("rnn2", 1, polyad_automata::Rnn2);
    kind!("vector-wa", 1, polyad_automata::VectorWa);
    kind!("multitask-wa", 1, polyad_automata::MultitaskWa);
}

#[cfg(feature = "moments")]
mod moments {
    use super::*;

    kind!("pca", 1, polyad_moments::Pca);
    kind!("cca", 1, polyad_moments::Cca);
    kind!("spherical-mixture", 1, polyad_moments::SphericalMixture);
    kind!("diagonal-mixture", 1, polyad_moments::DiagonalMixture);
    kind!("topics", 1, polyad_moments::Topics);
    kind!("topic-tree", 1, polyad_moments::TopicTree);
    kind!("ica", 1, polyad_moments::Ica);
    kind!("dictionary", 1, polyad_moments::Dictionary);
    kind!("projection", 1, polyad_moments::Projection);
    kind!("moments", 1, polyad_moments::Moments);
    kind!("cross-moments", 1, polyad_moments::CrossMoments);
    kind!("gaussian", 1, polyad_moments::Gaussian);
    kind!("gaussian-mixture", 1, polyad_moments::GaussianMixture);
    kind!("energy", 1, polyad_moments::Energy);
    kind!("stein-features", 1, polyad_moments::SteinFeatures);
    kind!("stein-classifier", 1, polyad_moments::SteinClassifier);
    kind!("patch-features", 1, polyad_moments::PatchFeatures);
    kind!("patch-classifier", 1, polyad_moments::PatchClassifier);
    kind!("linear-classifier", 1, polyad_moments::LinearClassifier);
    kind!("network", 1, polyad_moments::Network);
    kind!("subspace", 1, polyad_moments::Subspace);
    kind!("glm-mixture", 1, polyad_moments::GlmMixture);
}
