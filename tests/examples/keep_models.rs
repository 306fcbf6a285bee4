//! Writes one small file of each kind and version to `tests/models`, with its outputs in its
//! metadata. A file that exists is never replaced: it is the evidence that its version still opens.

use anyhow::Result;
use polyad_automata::{CircularWa, Grammar, GraphClassifier, Gwm, PictureModel, Wta};
use polyad_automata::{NonlinearWa, Rnn, StochasticWa};
use polyad_decomp::{Cp, Parafac2, SymmetricCp, TensorTrain, Tucker, symmetrize};
use polyad_io::{Metadata, ModelFile, Stored, model};
use polyad_moments::{
    Activation, AutoEncoder, Cca, CrossMoments, Gaussian, GaussianMixture, GlmMixture, Head,
    LinearClassifier, Link, Moments, Network, Nonlinearity, Pca, Projection, ScoreMatching, Start,
    SteinClassifier, SteinFeatures, Subspace,
};
use polyad_regression::{CpClassifier, CpRegressor, Folds, Holrr, Kernel, Lagged, Ridge, Rrr};
use polyad_tensor_core::{Matrix, Random};
use polyad_tests::{models, outputs, probe, probe_graphs, probe_strings, probe_treebank};

fn main() -> Result<()> {
    std::fs::create_dir_all(models())?;
    let inputs = probe(&[12, 3])?;
    let responses = probe(&[12, 3, 2])?;
    let cube = probe(&[3; 3])?;
    let x = inputs.view();
    let y = responses.view();
    keep("", &cube)?;
    keep(
        "",
        &Tucker::params()
            .ranks([1, 2, 2])
            .uncompressed([0])
            .fit(cube.view())?
            .model,
    )?;
    let nonnegative = Tucker::params().ranks([2, 2, 2]).nonnegative(true);
    keep("-nonnegative", &nonnegative.fit(cube.view())?.model)?;
    keep(
        "-f32",
        &Cp::params(2)
            .nonnegative_modes([1])
            .ridge(0.1)
            .fit(cube.cast::<f32>().view())?
            .model,
    )?;
    keep(
        "",
        &TensorTrain::params().ranks([2, 2]).fit(cube.view())?.model,
    )?;
    keep(
        "",
        &SymmetricCp::params(1)
            .fit(symmetrize(cube.view())?.view())?
            .model,
    )?;

    let slices = [0..5, 5..9, 9..12].map(|rows| x.as_matrix(1).map(|all| all.row_range(rows)));
    let slices = slices.into_iter().collect::<Result<Vec<_>, _>>()?;
    keep(
        "",
        &Parafac2::params(2)
            .nonnegative_modes([1])
            .fit(&slices)?
            .model,
    )?;

    let from_tensors = CpRegressor::params().rank(2).ridge(0.01);
    keep("", &from_tensors.fit(y, x)?.model)?;
    let thirds = Vec::from_iter((0..3).cycle().take(y.shape()[0]));
    let from_tensors = CpClassifier::params().rank(2).ridge(0.01);
    keep("", &from_tensors.fit(y, &thirds)?.model)?;

    let holrr = Holrr::params().ranks([2, 2, 1]).ridge(0.5);
    keep("-holrr", &holrr.fit(x, y)?.model)?;
    keep(
        "-rbf",
        &Ridge::params()
            .ridge(0.5)
            .kernel(Kernel::Rbf { gamma: Some(0.3) })
            .standardize(true)
            .fit(x, y)?
            .model,
    )?;
    let quadratic = Kernel::Polynomial {
        degree: 2,
        gamma: None,
        coef0: 2.0,
    };
    keep(
        "-polynomial",
        &Rrr::params()
            .rank(1)
            .ridge(0.5)
            .intercept(false)
            .kernel(quadratic)
            .fit(x, y)?
            .model,
    )?;
    let kernel = x.as_matrix(1)?.t().gram()?;
    keep(
        "-precomputed",
        &holrr
            .clone()
            .kernel(Kernel::Precomputed)
            .fit(kernel.view().as_tensor()?, y)?
            .model,
    )?;
    let mut series = probe(&[48, 2])?;
    for (position, reading) in series.as_mut_slice().iter_mut().enumerate() {
        *reading += 3.0 * (position % 8) as f64;
    }
    series[[30, 1]] = f64::NAN;
    let lagged = Lagged::automatic(3).lags(2).tied(true);
    keep("", &holrr.fit_series(series.view(), lagged)?.model)?;
    let mut statistics = Holrr::params().statistics();
    statistics.update(x, y)?;
    keep("", &statistics)?;
    let mut stream = Holrr::params().folds(Folds::Blocked(3)).stream();
    stream.update(x, y, None)?;
    keep("-blocked", stream.statistics())?;

    keep(
        "",
        &CircularWa::new(
            cube.as_slice()
                .chunks(9)
                .map(|m| Matrix::from_vec(3, 3, m.to_vec()))
                .collect::<Result<_, _>>()?,
        )?,
    )?;
    keep(
        "",
        &PictureModel::new(probe(&[2; 5])?, probe(&[4, 2])?.into_matrix())?,
    )?;

    let grammar = Grammar::params().states(2).fit(&probe_treebank()?)?.model;
    keep("", &grammar)?;
    keep(
        "",
        &Wta::params()
            .rank(3)
            .fit(4, &grammar.pcfg().sample(200, 100, 0)?)?
            .model,
    )?;
    keep("-sparse", grammar.pcfg())?;

    keep(
        "",
        &Gwm::new(vec![probe(&[])?, probe(&[2])?, probe(&[2, 2])?])?,
    )?;
    keep(
        "",
        &GraphClassifier::params()
            .states(2)
            .max_epochs(5)
            .fit(&probe_graphs()?, &[-1, 1, 4])?
            .model,
    )?;
    let strings = probe_strings(60)?;
    let spectral = StochasticWa::params().rank(3);
    keep("-spectral", &spectral.fit(&strings)?.model)?;
    keep("-refined", &spectral.refine(true).fit(&strings)?.model)?;
    keep("-backoff", &StochasticWa::params().fit(&strings)?.model)?;
    let nonlinear = NonlinearWa::params().states(2).max_epochs(2);
    keep("-tuned", &nonlinear.fit(&strings)?.model)?;
    let tasks = StochasticWa::params()
        .rank(3)
        .fit_tasks(&[strings.clone(), probe_strings(17)?])?
        .model;
    keep("", &tasks)?;
    keep("", tasks.automaton())?;
    keep(
        "",
        &polyad_automata::Rnn2::new(
            vec![1.0, -0.5],
            probe(&[2; 3])?,
            probe(&[2, 1])?.into_matrix(),
            polyad_automata::Activation::Tanh,
        )?,
    )?;
    keep("-untuned", &nonlinear.fine_tune(false).fit(&strings)?.model)?;
    keep(
        "",
        &Rnn::params().states(2).max_epochs(2).fit(&strings)?.model,
    )?;
    keep_moments()
}

fn keep_moments() -> Result<()> {
    let mut random = Random::new(0);
    let [first, second]: [Matrix; 2] =
        [random.normal_matrix(500, 3)?, random.normal_matrix(500, 3)?];
    let x = first.view();
    let y = Vec::from_iter(first.iter_rows().map(|x| x[0].abs() + x[1].tanh()));
    let classes = Vec::from_iter(y.iter().map(|&y| u32::from(y > 0.8)));

    keep("", &Pca::params().rank(2).whiten(true).fit(x)?)?;
    keep("", &Cca::params().rank(2).fit(x, second.view())?)?;
    keep(
        "",
        &polyad_moments::SphericalMixture::params(2).fit(x)?.model,
    )?;
    keep(
        "",
        &polyad_moments::DiagonalMixture::params(2).fit(x)?.model,
    )?;
    keep(
        "",
        &polyad_moments::Ica::params().max_steps(3).fit(x)?.model,
    )?;
    keep(
        "",
        &polyad_moments::Dictionary::new(probe(&[4, 3])?.into_matrix(), 2)?,
    )?;
    keep(
        "",
        &polyad_moments::Topics::params(2)
            .fit(&polyad_tests::probe_counts(40)?)?
            .model,
    )?;
    keep(
        "",
        &polyad_moments::TopicTree::params(1).fit(&polyad_tests::probe_counts(40)?)?,
    )?;
    let moments = Moments::of(3, x)?;
    keep("", &moments)?;
    let whitening = Projection::whitening(&moments)?;
    keep("", &whitening)?;
    let mut cross = CrossMoments::projected(2, whitening)?;
    cross.update(x, &classes)?;
    keep("", &cross)?;

    keep("", &Gaussian::params().fit(x)?)?;
    keep("", &GaussianMixture::params(2).fit(x)?.model)?;
    keep(
        "-matching",
        &ScoreMatching::params().degree(4).units(2).fit(x)?,
    )?;
    keep(
        "-auto-encoder",
        &AutoEncoder::params().units(2).max_steps(20).fit(x)?,
    )?;

    keep(
        "-shrunken",
        &SteinFeatures::params(None).shrinkage(0.3).fit(x, &y)?,
    )?;
    keep(
        "-chosen",
        &SteinClassifier::params(SteinFeatures::params(None)).fit(x, &classes)?,
    )?;
    let patches = polyad_moments::PatchFeatures::params().filters(2).grid(2);
    keep("", &patches.fit(probe(&[6, 4, 5, 2])?.view(), &y[..6])?)?;
    keep(
        "",
        &polyad_moments::PatchClassifier::params(patches).fit(x.as_tensor()?, &classes)?,
    )?;

    let features = SteinFeatures::params(2);
    keep(
        "",
        &features
            .clone()
            .nonlinearity(Nonlinearity::Tanh)
            .fit(x, &y)?,
    )?;
    keep(
        "",
        &SteinClassifier::params(features)
            .posteriors(2)
            .fit(x, &classes)?,
    )?;
    keep(
        "",
        &LinearClassifier::params()
            .head(Head::Ridge)
            .fit(x, &classes)?,
    )?;
    keep(
        "",
        &Network::params(2)
            .activation(Activation::Relu)
            .start(Start::Random)
            .fit(x, &y)?
            .model,
    )?;
    keep("", &Subspace::params(2).fit(x, &y)?)?;
    let mixture = GlmMixture::params(2).start(Start::Random).max_steps(3);
    keep("-linear", &mixture.fit(x, &y)?.model)?;
    let bits = Vec::from_iter(classes.iter().map(|&class| f64::from(class)));
    keep(
        "-logistic",
        &mixture.link(Link::Logistic).fit(x, &bits)?.model,
    )
}

fn keep<M: Stored>(variant: &str, fitted: &M) -> Result<()> {
    let path = models().join(format!("{}{variant}-v{}.polyad", M::KIND, M::VERSION));
    if !path.exists() {
        let expected = outputs(&ModelFile::from_bytes(model::to_bytes(
            fitted,
            &Metadata::new(),
        )?)?)?;
        model::save(
            path,
            fitted,
            &Metadata::from_iter([("outputs".to_owned(), expected.into())]),
        )?;
    }
    Ok(())
}
