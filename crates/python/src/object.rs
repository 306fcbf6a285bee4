//! What Python can hold.

use anyhow::{Result, bail};
use polyad_io::{Metadata, ModelFile, Stored};

use crate::request::Request;
use crate::value::Value;

pub(crate) trait Object: Send + Sync {
    fn call(&self, name: &str, request: &Request<'_>) -> Result<Value>;

    fn to_bytes(&self, _metadata: &Metadata) -> Result<Vec<u8>> {
        bail!("only a fitted model can be saved")
    }
}

/// Makes a stored type an [`Object`] that answers these names. By custom, `attributes` gives its
/// fitted attributes.
macro_rules! model {
    ($(@[$($generic:tt)*])? $type:ty, |$model:ident, $request:ident| { $($name:literal => $answer:expr),+ $(,)? }) => {
        impl$(<$($generic)*>)? $crate::object::Object for $type {
            fn call(&self, name: &str, $request: &$crate::request::Request<'_>) -> anyhow::Result<$crate::value::Value> {
                let $model = self;
                match name {
                    $($name => Ok($answer.into()),)+
                    _ => anyhow::bail!("this model has no {name}"),
                }
            }

            fn to_bytes(&self, metadata: &polyad_io::Metadata) -> anyhow::Result<Vec<u8>> {
                Ok(polyad_io::model::to_bytes(self, metadata)?)
            }
        }
    };
}
pub(crate) use model;

pub(crate) fn load(file: &ModelFile) -> Result<Box<dyn Object>> {
    use polyad_automata::*;
    use polyad_decomp::{Cp, SymmetricCp, TensorTrain, Tucker};
    use polyad_moments::{
        Cca, DiagonalMixture, Dictionary, Energy, Gaussian, GaussianMixture, GlmMixture, Ica,
        Network, Pca, SphericalMixture, SteinClassifier, SteinFeatures, Subspace, TopicTree,
        Topics,
    };
    use polyad_regression::{Forecaster, Regressor};

    macro_rules! first_of {
        ($($type:ty),+) => {$(
            if file.kind() == <$type>::KIND && file.precision() == <$type>::PRECISION {
                return Ok(Box::new(file.load::<$type>()?));
            }
        )+};
    }
    first_of!(
        Tucker<f64>,
        Cp<f64>,
        TensorTrain<f64>,
        SymmetricCp<f64>,
        Tucker<f32>,
        Cp<f32>,
        TensorTrain<f32>,
        SymmetricCp<f32>,
        Regressor,
        Forecaster
    );
    first_of!(
        StochasticWa,
        NonlinearWa,
        Rnn,
        Rnn2,
        Wta,
        Grammar,
        GraphClassifier,
        CircularWa,
        PictureModel
    );
    first_of!(
        Pca,
        Cca,
        Gaussian,
        GaussianMixture,
        Energy,
        SteinFeatures,
        SteinClassifier,
        polyad_moments::PatchFeatures,
        polyad_moments::PatchClassifier,
        Network,
        Subspace,
        GlmMixture,
        SphericalMixture,
        DiagonalMixture,
        Topics,
        TopicTree,
        Ica,
        Dictionary
    );
    bail!(
        "the file holds a {:?}, for which there is no estimator",
        file.kind()
    )
}
