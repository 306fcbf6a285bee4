//! The jobs of `peers/shapes.py`. `peers/sklearn_peer.py` says what each error is.

use anyhow::Result;
use polyad_moments::{Cca, Ica, Pca, SphericalMixture};
use polyad_regression::Ridge;
use polyad_tensor_core::{Matrix, vector};
use serde::Deserialize;

use crate::folder::Folder;
use crate::measure::Runs;

#[derive(Deserialize)]
#[serde(tag = "method", rename_all = "snake_case")]
pub(crate) enum Estimator {
    Pca { rank: usize },
    Ica { rank: usize },
    Mixture { rank: usize },
    Cca { rank: usize },
    Ridge,
    RidgeCv,
}

impl Estimator {
    pub(crate) fn run(&self, folder: &Folder<'_>) -> Result<Runs> {
        let matrix = |name: &str| anyhow::Ok(folder.array::<f64>(name)?.into_matrix());
        let x = matrix("x.npy")?;
        match *self {
            Self::Pca { rank } => Runs::new(
                || Ok(Pca::params().rank(rank).fit(x.view())?),
                |model| Ok(1.0 - model.score(x.view())?),
            ),
            Self::Ica { rank } => Runs::new(
                || Ok(Ica::params().rank(rank).fit(x.view())?),
                |fit| {
                    Ok(-mean_best_match(
                        &matrix("truth.npy")?,
                        &fit.model.transform(x.view())?,
                    ))
                },
            ),
            Self::Mixture { rank } => Runs::new(
                || Ok(SphericalMixture::params(rank).fit(x.view())?),
                |fit| Ok(-fit.model.score(x.view())?),
            ),
            Self::Cca { rank } => {
                let y = matrix("y.npy")?;
                let params = Cca::params().rank(rank).ridge(1.0);
                Runs::new(
                    || Ok(params.fit(x.view(), y.view())?),
                    |model| {
                        let x = matrix("x_test.npy")?;
                        let y = matrix("y_test.npy")?;
                        Ok(-model.score(x.view(), y.view())?.iter().sum::<f64>() / rank as f64)
                    },
                )
            }
            Self::Ridge | Self::RidgeCv => {
                let y = folder.array::<f64>("y.npy")?;
                let params = match self {
                    Self::Ridge => Ridge::params().ridge(1.0),
                    _ => Ridge::params(),
                };
                Runs::new(
                    || Ok(params.fit(x.view().as_tensor()?, y.view())?),
                    |fit| {
                        let x = folder.array::<f64>("x_test.npy")?;
                        let y = folder.array::<f64>("y_test.npy")?;
                        Ok(fit.model.score(x.view(), y.view())?.rmse)
                    },
                )
            }
        }
    }
}

/// The mean over the columns of `truth` of the largest absolute correlation with one of `found`.
fn mean_best_match(truth: &Matrix, found: &Matrix) -> f64 {
    let standardized = |matrix: &Matrix, j: usize| {
        let mut column = matrix.view().column(j);
        let mean = column.iter().sum::<f64>() / column.len() as f64;
        column.iter_mut().for_each(|value| *value -= mean);
        vector::normalize(&mut column);
        column
    };
    let best = |i: usize| {
        let source = standardized(truth, i);
        let correlations = (0..found.cols()).map(|j| vector::dot(&source, &standardized(found, j)));
        correlations.map(f64::abs).fold(0.0, f64::max)
    };
    (0..truth.cols()).map(best).sum::<f64>() / truth.cols() as f64
}
