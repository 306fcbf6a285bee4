//! What the kept model files are checked by, and the examples of the manual as tests.

pub mod parsers;

use std::path::PathBuf;

use anyhow::{Result, bail};
use polyad_automata::{
    CircularWa, Grammar, Graph, GraphClassifier, Gwm, LabeledGraph, Picture, PictureModel,
    SyntaxTree, Tree, Wta,
};
use polyad_automata::{NonlinearWa, Rnn, SequenceModel, StochasticWa, Strings};
use polyad_decomp::{Cp, Parafac2, SymmetricCp, TensorTrain, Tucker};
use polyad_io::ModelFile;
use polyad_moments::{
    Cca, CrossMoments, Energy, Gaussian, GaussianMixture, GlmMixture, LinearClassifier, Moments,
    Network, Pca, Projection, SteinClassifier, SteinFeatures, Subspace,
};
use polyad_regression::{CpClassifier, CpRegressor, Forecaster, Holrr, Regressor, Statistics};
use polyad_tensor_core::{Precision, Real, Tensor};

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/decompositions.md")]
#[doc = include_str!("../../docs/sparse.md")]
#[doc = include_str!("../../docs/regression.md")]
#[doc = include_str!("../../docs/forecasts.md")]
#[doc = include_str!("../../docs/cp-regression.md")]
#[doc = include_str!("../../docs/automata.md")]
#[doc = include_str!("../../docs/trees.md")]
#[doc = include_str!("../../docs/circles-and-pictures.md")]
#[doc = include_str!("../../docs/graphs.md")]
#[doc = include_str!("../../docs/moments.md")]
#[doc = include_str!("../../docs/sequences.md")]
#[doc = include_str!("../../docs/latent.md")]
#[doc = include_str!("../../docs/guide.md")]
struct Manual;

/// The folder of the kept model files.
pub fn models() -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "models"].iter().collect()
}

/// Numbers without a pattern that depend on no generator.
///
/// # Errors
/// An invalid shape, or more than a million entries: a fuzzed model may ask for any number.
pub fn probe(shape: &[usize]) -> Result<Tensor> {
    let len = (shape.iter()).fold(1, |len: usize, &size| len.saturating_mul(size));
    anyhow::ensure!(len <= 1_000_000, "a probe of shape {shape:?} is too large");
    let entries = (0..len).map(|i: usize| ((i * i * 37 + i * 11) % 101) as f64 / 50.0 - 1.0);
    Ok(Tensor::from_vec(shape, entries.collect())?)
}

/// Strings of up to five symbols out of three, which depend on no generator either.
///
/// # Errors
/// None in practice.
pub fn probe_strings(count: usize) -> Result<Strings> {
    let string = |i: u32| (0..i % 6).map(|j| (i * i / 7 + j) % 3).collect::<Vec<_>>();
    Ok(Strings::from_iter(3, (0..).map(string).take(count))?)
}

/// Three labelled rings.
///
/// # Errors
/// None in practice.
pub fn probe_graphs() -> Result<Vec<LabeledGraph>> {
    let ring = |size: usize| {
        LabeledGraph::new(
            (0..).take(size).map(|v| v % 3).collect(),
            (0..size).map(|v| ([v, (v + 1) % size], v as i64 % 2)),
        )
    };
    Ok((3..6).map(ring).collect::<Result<_, _>>()?)
}

/// Documents of two kinds, over six words.
///
/// # Errors
/// None in practice.
pub fn probe_counts(count: u32) -> Result<polyad_moments::Counts> {
    let mut counts = polyad_moments::Counts::new(6)?;
    (0..count)
        .try_for_each(|n| counts.push([(n % 2 * 3, 2), (n % 2 * 3 + 1, 1 + n % 3), (n % 5, 1)]))?;
    Ok(counts)
}

/// What the model in `file` computes: its reconstruction, or its predictions for the probe.
///
/// # Errors
/// If the file does not load, or is of a kind that is not listed here.
pub fn outputs(file: &ModelFile) -> Result<Vec<f64>> {
    let predict = |model: Regressor| {
        Ok::<_, anyhow::Error>(model.predict(probe(&[&[3], model.input_shape()].concat())?.view())?)
    };
    let outputs = match (file.kind(), file.precision()) {
        ("wa", _) => log_probabilities(&file.load::<StochasticWa>()?)?,
        ("nlwa", _) => log_probabilities(&file.load::<NonlinearWa>()?)?,
        ("rnn", _) => log_probabilities(&file.load::<Rnn>()?)?,
        ("rnn2", _) => {
            return Ok(file
                .load::<polyad_automata::Rnn2>()?
                .run(probe(&[3, 2])?.into_matrix().view())?
                .into_vec());
        }
        ("parafac2", _) => {
            let slices = file.load::<Parafac2>()?.reconstruct()?;
            return Ok(slices
                .into_iter()
                .flat_map(|slice| slice.into_vec())
                .collect());
        }
        ("vector-wa", _) => return Ok(file.load::<polyad_automata::VectorWa>()?.value(&[1, 2])?),
        ("multitask-wa", _) => log_probabilities(
            &file
                .load::<polyad_automata::MultitaskWa>()?
                .projected_task(1, 2)?,
        )?,
        ("circular", _) => {
            return Ok(file
                .load::<CircularWa>()?
                .predict(&probe_strings(6)?.filter(|index| index > 0))?);
        }
        ("picture", _) => {
            return Ok(file.load::<PictureModel>()?.predict(&[
                Picture::new(1, 2, vec![0, 1])?,
                Picture::new(3, 2, vec![0, 1, 1, 1, 0, 0])?,
            ])?);
        }
        ("wta", _) => {
            let wta = file.load::<Wta>()?;
            Tensor::from_vec(
                &[3],
                vec![
                    wta.value(&Tree::leaf(0).join(&Tree::leaf(1)))?,
                    wta.inside(&[0, 1, 1])?.1.exp(),
                    wta.total()?,
                ],
            )?
        }
        ("grammar", _) => {
            let grammar = file.load::<Grammar>()?;
            let [score, _] = grammar.score(&probe_treebank()?, &Default::default())?;
            let outputs = [
                &[score.f1()],
                &grammar.latent_weights().unwrap_or_default().concat()[..],
            ]
            .concat();
            Tensor::from_vec(&[outputs.len()], outputs)?
        }
        ("gwm", _) => {
            return Ok(vec![
                file.load::<Gwm>()?
                    .value(&Graph::by_degree(3, &[[0, 1], [1, 2]])?)?,
            ]);
        }
        ("graph-classifier", _) => {
            return Ok(file
                .load::<GraphClassifier>()?
                .probabilities(&probe_graphs()?)?
                .into_vec());
        }
        ("cp-regressor", _) => {
            let model = file.load::<CpRegressor>()?;
            let x = probe(&[&[2], &model.weights().input_shape()[..]].concat())?;
            model.predict(x.view())?
        }
        ("cp-classifier", _) => {
            let model = file.load::<CpClassifier>()?;
            let x = probe(&[&[2], &model.weights().input_shape()[..]].concat())?;
            return Ok(model.probabilities(x.view())?.into_vec());
        }
        ("regressor", _) => predict(file.load()?)?,
        ("regression-statistics", _) => predict(
            Holrr::params()
                .ranks([2, 2, 1])
                .ridge(1.0)
                .fit_statistics(&file.load::<Statistics>()?)?
                .model,
        )?,
        ("forecaster", _) => file
            .load::<Forecaster>()?
            .predict(probe(&[7, 2])?.view(), 1)?,
        _ if let Some(outputs) = of_rows(file)? => return Ok(outputs),
        (_, Precision::Single) => dense::<f32>(file)?,
        (_, Precision::Double) => dense::<f64>(file)?,
    };
    Ok(outputs.into_vec())
}

/// What a model of `polyad-moments` computes for three rows of length 3, if `file` holds one.
fn of_rows(file: &ModelFile) -> Result<Option<Vec<f64>>> {
    let rows = probe(&[3, 3])?;
    let x = rows.view().as_matrix(1)?;
    Ok(Some(match file.kind() {
        "pca" => file.load::<Pca>()?.transform(x)?.into_vec(),
        "cca" => {
            let cca = file.load::<Cca>()?;
            [
                cca.x().transform(x)?.as_slice(),
                cca.y().transform(x)?.as_slice(),
                cca.correlations(),
            ]
            .concat()
        }
        "spherical-mixture" => file
            .load::<polyad_moments::SphericalMixture>()?
            .log_density(x)?,
        "diagonal-mixture" => file
            .load::<polyad_moments::DiagonalMixture>()?
            .log_density(x)?,
        "topics" => file
            .load::<polyad_moments::Topics>()?
            .transform(&probe_counts(3)?)?
            .into_vec(),
        "topic-tree" => file
            .load::<polyad_moments::TopicTree>()?
            .leaves()
            .transform(&probe_counts(3)?)?
            .into_vec(),
        "ica" => file.load::<polyad_moments::Ica>()?.transform(x)?.into_vec(),
        "dictionary" => file
            .load::<polyad_moments::Dictionary>()?
            .transform(x)?
            .into_vec(),
        "projection" => file.load::<Projection>()?.transform(x)?.into_vec(),
        "moments" => file.load::<Moments>()?.central(3)?.into_vec(),
        "cross-moments" => file.load::<CrossMoments>()?.cross(2)?.into_vec(),
        "gaussian" => file.load::<Gaussian>()?.log_density(x)?,
        "gaussian-mixture" => file.load::<GaussianMixture>()?.log_density(x)?,
        "energy" => file.load::<Energy>()?.log_density(x)?,
        "stein-features" => file.load::<SteinFeatures>()?.transform(x)?.into_vec(),
        "stein-classifier" => file.load::<SteinClassifier>()?.probabilities(x)?.into_vec(),
        "patch-features" => file
            .load::<polyad_moments::PatchFeatures>()?
            .transform(probe(&[2, 4, 5, 2])?.view())?
            .into_vec(),
        "patch-classifier" => file
            .load::<polyad_moments::PatchClassifier>()?
            .probabilities(rows.view())?
            .into_vec(),
        "linear-classifier" => file
            .load::<LinearClassifier>()?
            .probabilities(x)?
            .into_vec(),
        "network" => file.load::<Network>()?.predict(x)?,
        "subspace" => file.load::<Subspace>()?.transform(x)?.into_vec(),
        "glm-mixture" => file
            .load::<GlmMixture>()?
            .posteriors(x, &[0.0, 1.0, 1.0])?
            .into_vec(),
        _ => return Ok(None),
    }))
}

fn log_probabilities(model: &impl SequenceModel) -> Result<Tensor> {
    let logs = model.predict(&probe_strings(8)?)?;
    Ok(Tensor::from_vec(&[logs.len()], logs)?)
}

fn dense<T: Real>(file: &ModelFile) -> Result<Tensor> {
    let dense = match file.kind() {
        "tensor" => file.load::<Tensor<T>>()?,
        "tucker" => file.load::<Tucker<T>>()?.reconstruct()?,
        "cp" => file.load::<Cp<T>>()?.reconstruct()?,
        "tensor-train" => file.load::<TensorTrain<T>>()?.reconstruct()?,
        "symmetric-cp" => file.load::<SymmetricCp<T>>()?.reconstruct()?,
        kind => bail!("no check for the kind {kind}"),
    };
    Ok(dense.into_cast())
}

/// Trees whose subjects and objects differ, which a latent state can tell.
///
/// # Errors
/// None in practice.
pub fn probe_treebank() -> Result<Vec<SyntaxTree>> {
    let trees =
        "(S (NP (D a) (N b)) (VP (V c) (NP (A d) (N b)))) (S (NP (D a) (A d) (N b)) (VP (V c)))";
    Ok(polyad_io::treebank::parse_treebank(&trees.repeat(20))?)
}
