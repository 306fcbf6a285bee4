//! What the commands can ask of a model file, whatever its kind.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use polyad_automata::{CircularWa, Grammar, GraphClassifier, Gwm, PictureModel, Wta};
use polyad_automata::{NonlinearWa, Rnn, Rnn2, StochasticWa};
use polyad_decomp::{Cp, SymmetricCp, TensorTrain, Tucker};
use polyad_io::plot::{Chart, Series};
use polyad_io::{Metadata, ModelFile, Stored};
use polyad_moments::{
    Cca, CrossMoments, DiagonalMixture, Dictionary, Energy, Gaussian, GaussianMixture, GlmMixture,
    Ica, LinearClassifier, Moments, Network, PatchClassifier, PatchFeatures, Pca, Projection,
    SphericalMixture, SteinClassifier, SteinFeatures, Subspace, TopicTree, Topics,
};
use polyad_regression::{Forecaster, Regressor, Statistics};
use polyad_tensor_core::{Matrix, Real, Tensor};
use serde_json::Value;

use crate::args::Reading;
use crate::arrays::Output;
use crate::automata::Sampling;
use crate::context::{Context, in_precision};
use crate::moments::{CLUSTERS, Clusters};
use crate::report::Report;

/// The key in a model file's metadata of what `fit` reported.
pub(crate) const FIT: &str = "fit";
/// More lines than this in one chart cannot be told apart.
const PLOTTED_COLUMNS: usize = 6;

/// The flags of a command, and the metadata of the model that it works on.
pub(crate) struct Call<'a> {
    pub context: &'a Context,
    pub metadata: &'a Metadata,
}

/// What `transform` is given.
pub(crate) struct Slices {
    pub input: PathBuf,
    pub mode: usize,
    pub missing: bool,
}

pub(crate) trait Model {
    /// What `fit` and `inspect` print first.
    fn describe(&self) -> Report;

    /// The commands that apply, beside `inspect` and `export`.
    fn commands(&self) -> &'static str;

    /// What `export` writes.
    fn arrays(&self, dense: bool) -> Result<Vec<(String, Tensor)>>;

    /// What `inspect --plot` draws.
    fn charts(&self) -> Result<Vec<Chart>>;

    /// What it adds from the record of the fit.
    fn search_chart(&self, _call: &Call) -> Option<Chart> {
        None
    }

    /// Writes DOT, and tells what was left out.
    fn graph(&self, _path: &Path, _threshold: Option<f64>, _call: &Call) -> Result<Report> {
        bail!("only a weighted automaton has a graph; export this model to .npz or .json")
    }

    fn predict(&self, _input: &Path, _start: usize, _output: &Output, _call: &Call) -> Result<()> {
        Err(self.unsupported("predict"))
    }

    fn predict_next(
        &self,
        _input: &Path,
        _count: usize,
        _output: &Output,
        _call: &Call,
    ) -> Result<()> {
        Err(self.unsupported("predict --next"))
    }

    fn probabilities(&self, _input: &Path, _output: &Output, _call: &Call) -> Result<()> {
        Err(self.unsupported("predict --probabilities"))
    }

    fn sample(&self, _sampling: &Sampling, _call: &Call) -> Result<()> {
        Err(self.unsupported("sample"))
    }

    fn transform(&self, _slices: &Slices, _output: &Output, _call: &Call) -> Result<()> {
        Err(self.unsupported("transform"))
    }

    fn transform_second(&self, _slices: &Slices, _output: &Output, _call: &Call) -> Result<()> {
        Err(self.unsupported("transform --second-view"))
    }

    fn reconstruct(&self, _output: &Output, _call: &Call) -> Result<()> {
        Err(self.unsupported("reconstruct"))
    }

    fn score(&self, _inputs: &[PathBuf], _reading: Reading, _call: &Call) -> Result<Report> {
        Err(self.unsupported("score"))
    }

    fn unsupported(&self, command: &str) -> anyhow::Error {
        anyhow!(
            "`{command}` does not apply to this kind of model, which is for {}",
            self.commands()
        )
    }
}

pub(crate) fn load(file: &ModelFile) -> Result<Box<dyn Model>> {
    in_precision!(file.precision(), T => Ok(match file.kind() {
            Regressor::KIND => Box::new(file.load::<Regressor>()?),
            Forecaster::KIND => Box::new(file.load::<Forecaster>()?),
            Statistics::KIND => Box::new(file.load::<Statistics>()?),
            Tucker::<T>::KIND => Box::new(file.load::<Tucker<T>>()?),
            Cp::<T>::KIND => Box::new(file.load::<Cp<T>>()?),
            TensorTrain::<T>::KIND => Box::new(file.load::<TensorTrain<T>>()?),
            SymmetricCp::<T>::KIND => Box::new(file.load::<SymmetricCp<T>>()?),
            StochasticWa::KIND => Box::new(file.load::<StochasticWa>()?),
            NonlinearWa::KIND => Box::new(file.load::<NonlinearWa>()?),
            Rnn::KIND => Box::new(file.load::<Rnn>()?),
            Rnn2::KIND => Box::new(file.load::<Rnn2>()?),
            CircularWa::KIND => Box::new(file.load::<CircularWa>()?),
            PictureModel::KIND => Box::new(file.load::<PictureModel>()?),
            Wta::KIND => Box::new(file.load::<Wta>()?),
    Grammar::KIND => Box::new(file.load::<Grammar>()?),
            Gwm::KIND => Box::new(file.load::<Gwm>()?),
        GraphClassifier::KIND => Box::new(file.load::<GraphClassifier>()?),
        Pca::KIND => Box::new(file.load::<Pca>()?),
            Cca::KIND => Box::new(file.load::<Cca>()?),
            Projection::KIND => Box::new(file.load::<Projection>()?),
            Moments::KIND => Box::new(file.load::<Moments>()?),
            CrossMoments::KIND => Box::new(file.load::<CrossMoments>()?),
            Gaussian::KIND => Box::new(file.load::<Gaussian>()?),
            GaussianMixture::KIND if file.metadata().contains_key(CLUSTERS) => {
                Box::new(Clusters(file.load::<GaussianMixture>()?))
            }
            GaussianMixture::KIND => Box::new(file.load::<GaussianMixture>()?),
        SphericalMixture::KIND => Box::new(Clusters(file.load::<SphericalMixture>()?)),
        DiagonalMixture::KIND => Box::new(Clusters(file.load::<DiagonalMixture>()?)),
        Topics::KIND => Box::new(file.load::<Topics>()?),
        TopicTree::KIND => Box::new(file.load::<TopicTree>()?),
        Ica::KIND => Box::new(file.load::<Ica>()?),
        Dictionary::KIND => Box::new(file.load::<Dictionary>()?),
            Energy::KIND => Box::new(file.load::<Energy>()?),
            SteinFeatures::KIND => Box::new(file.load::<SteinFeatures>()?),
            SteinClassifier::KIND => Box::new(file.load::<SteinClassifier>()?),
            PatchFeatures::KIND => Box::new(file.load::<PatchFeatures>()?),
            PatchClassifier::KIND => Box::new(file.load::<PatchClassifier>()?),
            LinearClassifier::KIND => Box::new(file.load::<LinearClassifier>()?),
            Network::KIND => Box::new(file.load::<Network>()?),
            Subspace::KIND => Box::new(file.load::<Subspace>()?),
            GlmMixture::KIND => Box::new(file.load::<GlmMixture>()?),
            kind => bail!("the file holds a {kind:?}, which this version of polyad does not know"),
        }))
}

/// Saves a freshly fitted model with what the fit `found`, and prints both.
pub(crate) fn finish(
    model: &(impl Model + Stored),
    found: Report,
    metadata: Metadata,
    path: &Path,
    context: &Context,
) -> Result<()> {
    finish_as(model, model.describe(), found, metadata, path, context)
}

/// The same for a model with this `description`.
pub(crate) fn finish_as(
    model: &impl Stored,
    description: Report,
    found: Report,
    mut metadata: Metadata,
    path: &Path,
    context: &Context,
) -> Result<()> {
    metadata.insert(FIT.to_owned(), Value::Object(found.to_json()));
    polyad_io::model::save(path, model, &metadata)?;
    description.join(found).print(context.json)
}

/// A matrix under the name that `export` gives it.
pub(crate) fn named<T: Real>(
    name: impl Into<String>,
    matrix: &Matrix<T>,
) -> Result<(String, Tensor)> {
    Ok((name.into(), matrix.cast().into_tensor(&matrix.shape())?))
}

/// A vector under the name that `export` gives it.
pub(crate) fn listed(name: &str, values: &[f64]) -> Result<(String, Tensor)> {
    Ok((
        name.to_owned(),
        Tensor::from_vec(&[values.len()], values.to_vec())?,
    ))
}

/// The leading columns of a factor against their index.
pub(crate) fn factor_chart<T: Real>(title: impl Into<String>, factor: &Matrix<T>) -> Chart {
    let line = |j: usize| {
        Series::line(
            j.to_string(),
            numbered(factor.view().column(j).into_iter().map(T::to_f64)),
        )
    };
    (0..factor.cols().min(PLOTTED_COLUMNS))
        .map(line)
        .fold(Chart::new(title).x_label("index"), Chart::series)
}

/// Named lists of falling values on a log scale.
pub(crate) fn spectrum_chart(
    title: &str,
    spectra: impl IntoIterator<Item = (String, Vec<f64>)>,
) -> Chart {
    let lines = spectra
        .into_iter()
        .map(|(name, values)| Series::line(name, numbered(values)).markers());
    lines.fold(
        Chart::new(title).x_label("component").log_y(),
        Chart::series,
    )
}

fn numbered(values: impl IntoIterator<Item = f64>) -> impl Iterator<Item = (f64, f64)> {
    values
        .into_iter()
        .enumerate()
        .map(|(i, value)| (i as f64, value))
}
