//! Score functions, Stein estimators and latent variable models.

use anyhow::Result;
use polyad_moments::*;
use polyad_tensor_core::{Matrix, MatrixRef, Random, Tensor};

use crate::case::{Case, inputs, labelled, labels};

fn bent() -> Matrix {
    labelled(3000, 3, |x, random| {
        (2.0 * x[0]).tanh() + 0.05 * random.normal()
    })
}

/// The last column is an input too, so that the class can follow from it.
fn classes(rows: &Matrix) -> Vec<u32> {
    rows.iter_rows()
        .map(|row| u32::from(row[row.len() - 1] * row[row.len() - 2] > 0.0))
        .collect()
}

fn clusters() -> Matrix {
    let mut random = Random::new(0);
    Matrix::from_fn(900, 5, |i, j| {
        random.normal() + if (i % 5).min(2) == j { 6.0 } else { 0.0 }
    })
    .unwrap()
}

fn spikes() -> Matrix {
    let mut random = Random::new(0);
    let sources = Matrix::from_fn(
        1500,
        3,
        |i, j| if i % 3 == j { random.normal() } else { 0.0 },
    )
    .unwrap();
    sources
        .view()
        .matmul(random.normal_matrix(3, 3).unwrap().view())
        .unwrap()
}

fn documents() -> Matrix {
    let mut random = Random::new(0);
    Matrix::from_fn(200, 8, |i, j| {
        random.below(if (i % 3).min(1) == j / 4 { 7 } else { 2 }) as f64
    })
    .unwrap()
}

fn counts(rows: &Matrix) -> Result<Counts> {
    Ok(Counts::from_dense(rows.view())?)
}

/// A density needs a ridge where the samples have no width, and that is in their units.
fn gaussian(x: MatrixRef<'_>) -> Result<Gaussian> {
    let unit = x.column(1).first().copied().unwrap_or(1.0);
    Ok(Gaussian::params().ridge(1e-6 * unit * unit).fit(x)?)
}

fn scores(model: &impl ScoreFunction, rows: &Matrix) -> Result<Vec<f64>> {
    Ok(model.first(rows.view())?.into_vec())
}

pub(crate) fn cases() -> Vec<Case> {
    vec![
        Case::new(
            "PCA",
            clusters(),
            1,
            |rows, _| Ok(Pca::params().fit(rows.view())?),
            |model, rows| Ok(model.transform(rows.view())?.into_vec()),
        )
        .unobserved(),
        Case::new(
            "CCA",
            bent(),
            0,
            |rows, _| {
                Ok(Cca::params().fit(
                    inputs(rows),
                    rows.view().columns(rows.cols() - 1..rows.cols()),
                )?)
            },
            |model, rows| Ok(model.x().transform(inputs(rows))?.into_vec()),
        )
        .unobserved(),
        Case::new(
            "Gaussian",
            clusters(),
            -1,
            |rows, _| gaussian(rows.view()),
            scores,
        )
        .unobserved(),
        Case::new(
            "Gaussian mixture",
            clusters(),
            -1,
            |rows, observer| {
                Ok(GaussianMixture::params(3)
                    .observer(observer)
                    .fit(rows.view())?
                    .model)
            },
            scores,
        ),
        Case::new(
            "score matching",
            clusters(),
            -1,
            |rows, observer| {
                Ok(ScoreMatching::params()
                    .units(4)
                    .observer(observer)
                    .fit(rows.view())?)
            },
            scores,
        ),
        Case::new(
            "auto-encoder",
            clusters(),
            -1,
            |rows, observer| {
                Ok(AutoEncoder::params()
                    .units(4)
                    .max_steps(20)
                    .observer(observer)
                    .fit(rows.view())?)
            },
            scores,
        ),
        Case::new(
            "Stein moment",
            bent(),
            0,
            |rows, observer| {
                Ok(SteinMoment::params(1)
                    .observer(observer)
                    .fit(&gaussian(inputs(rows))?, inputs(rows), &labels(rows))?
                    .moment)
            },
            |moment: &Tensor, _| Ok(moment.as_slice().to_vec()),
        ),
        Case::new(
            "Stein features",
            bent(),
            0,
            |rows, observer| {
                Ok(SteinFeatures::params(2)
                    .observer(observer)
                    .fit(inputs(rows), &labels(rows))?)
            },
            |model, rows| Ok(model.transform(inputs(rows))?.into_vec()),
        ),
        Case::new(
            "Stein classifier",
            bent(),
            0,
            |rows, observer| {
                Ok(
                    SteinClassifier::params(SteinFeatures::params(2).observer(observer))
                        .fit(rows.view(), &classes(rows))?,
                )
            },
            |model, rows| Ok(model.probabilities(rows.view())?.into_vec()),
        ),
        Case::new(
            "Stein classifier with nothing set",
            labelled(300, 3, |_, random| random.normal()),
            0,
            |rows, observer| {
                Ok(
                    SteinClassifier::params(SteinFeatures::params(None).observer(observer))
                        .fit(rows.view(), &classes(rows))?,
                )
            },
            |model, rows| Ok(model.probabilities(rows.view())?.into_vec()),
        ),
        Case::new(
            "features of patches",
            bent(),
            0,
            |rows, observer| {
                Ok(PatchFeatures::params()
                    .filters(2)
                    .observer(observer)
                    .fit(inputs(rows).as_tensor()?, &labels(rows))?)
            },
            |model, rows| Ok(model.transform(inputs(rows).as_tensor()?)?.into_vec()),
        ),
        Case::new(
            "classifier on patches",
            bent(),
            0,
            |rows, observer| {
                Ok(
                    PatchClassifier::params(PatchFeatures::params().filters(3).observer(observer))
                        .fit(rows.view().as_tensor()?, &classes(rows))?,
                )
            },
            |model, rows| Ok(model.probabilities(rows.view().as_tensor()?)?.into_vec()),
        ),
        Case::new(
            "linear classifier",
            clusters(),
            0,
            |rows, observer| {
                Ok(LinearClassifier::params().observer(observer).fit(
                    rows.view(),
                    &Vec::from_iter((0..).map(|i| i % 5).take(rows.rows())),
                )?)
            },
            |model, rows| Ok(model.probabilities(rows.view())?.into_vec()),
        ),
        Case::new(
            "subspace",
            bent(),
            0,
            |rows, observer| {
                Ok(Subspace::params(1)
                    .observer(observer)
                    .fit(inputs(rows), &labels(rows))?)
            },
            |model, rows| Ok(model.transform(inputs(rows))?.into_vec()),
        ),
        Case::new(
            "network",
            bent(),
            1,
            |rows, observer| {
                Ok(Network::params(1)
                    .observer(observer)
                    .fit(inputs(rows), &labels(rows))?
                    .model)
            },
            |model, rows| Ok(model.predict(inputs(rows))?),
        ),
        Case::new(
            "mixture of GLMs",
            labelled(3000, 3, |x, random| {
                x[random.below(2)] + 0.1 * random.normal()
            }),
            1,
            |rows, observer| {
                Ok(GlmMixture::params(2)
                    .observer(observer)
                    .fit(inputs(rows), &labels(rows))?
                    .model)
            },
            |model, rows| Ok(model.predict(inputs(rows))?),
        ),
        Case::new(
            "spherical mixture",
            clusters(),
            1,
            |rows, observer| {
                Ok(SphericalMixture::params(3)
                    .observer(observer)
                    .fit(rows.view())?
                    .model)
            },
            |model, rows| {
                Ok(model
                    .transform(rows.view())?
                    .view()
                    .matmul(model.means().view())?
                    .into_vec())
            },
        ),
        Case::new(
            "ICA",
            spikes(),
            0,
            |rows, observer| Ok(Ica::params().observer(observer).fit(rows.view())?.model),
            |model, rows| Ok(model.transform(rows.view())?.into_vec()),
        ),
        Case::new(
            "dictionary",
            spikes(),
            1,
            |rows, observer| {
                Ok(Dictionary::params(3)
                    .sparsity(1)
                    .observer(observer)
                    .fit(rows.view())?
                    .model)
            },
            |model, rows| {
                Ok(model
                    .reconstruct(model.transform(rows.view())?.view())?
                    .into_vec())
            },
        ),
        Case::new(
            "topics",
            documents(),
            None,
            |rows, observer| {
                Ok(Topics::params(2)
                    .observer(observer)
                    .fit(&counts(rows)?)?
                    .model)
            },
            |model, rows| Ok(model.transform(&counts(rows)?)?.into_vec()),
        ),
        Case::new(
            "tree of topics",
            documents(),
            None,
            |rows, observer| {
                Ok(TopicTree::params(1)
                    .observer(observer)
                    .fit(&counts(rows)?)?)
            },
            |model, rows| Ok(model.leaves().transform(&counts(rows)?)?.into_vec()),
        ),
    ]
}
