//! Regression from images to a number, with fewer images than pixels.

use anyhow::Result;
use polyad_regression::{CpRegressor, Ridge};
use polyad_tensor_core::{Matrix, Random, Tensor, TensorRef, vector};

use crate::measure::{largest, mean, smallest};
use crate::outcome::{Outcome, Table, fixed, row};
use crate::{Context, Experiment};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "cp-regression",
    title: "CP regression: from an image to a number",
    protocol: "Images of 32 × 32 normal pixels are weighted by a random matrix of rank 2 and unit \
        norm, and noise of 0.1 is added. Each model has 300 images to learn and to cross-validate \
        on, and is tested on 1000 others. The baselines are ridge regression on the flattened \
        images, and the mean.",
    data: &[],
    run,
};

const SIDE: usize = 32;
const RANK: usize = 2;
const NOISE: f64 = 0.1;
const TRAINING: usize = 300;
const ALL: usize = 1300;
const SUCCESS: f64 = 0.15;
const MODELS: [&str; 4] = ["CP, rank 2", "CP, nothing given", "ridge", "the mean"];

fn planted(seed: u64) -> Result<(Tensor, Tensor)> {
    let mut random = Random::new(seed);
    let left: Matrix = random.normal_matrix(SIDE, RANK)?;
    let right = random.normal_matrix(RANK, SIDE)?;
    let mut weights = left.view().matmul(right.view())?.into_vec();
    vector::normalize(&mut weights);
    let x: Tensor = random.normal_tensor(&[ALL, SIDE, SIDE])?;
    let signal = x.view().as_matrix(1)?.matvec(&weights)?;
    let y = Tensor::from_fn(&[ALL], |i| signal[i[0]] + NOISE * random.normal())?;
    Ok((x, y))
}

fn halves(array: &Tensor) -> Result<(TensorRef<'_>, TensorRef<'_>)> {
    let all = array.view();
    Ok((all.slice(0, 0..TRAINING)?, all.slice(0, TRAINING..ALL)?))
}

/// The test RMSE of each of [`MODELS`].
fn errors(seed: u64) -> Result<[f64; 4]> {
    let (x, y) = planted(seed)?;
    let (x, test_x) = halves(&x)?;
    let (y, test_y) = halves(&y)?;
    let given = CpRegressor::params().rank(RANK).fit(x, y)?.model;
    let chosen = CpRegressor::params().fit(x, y)?.model;
    let ridge = Ridge::params().fit(x, y)?.model.score(test_x, test_y)?;
    Ok([
        given.score(test_x, test_y)?.rmse,
        chosen.score(test_x, test_y)?.rmse,
        ridge.rmse,
        ridge.baseline_rmse,
    ])
}

fn run(context: &Context) -> Result<Outcome> {
    let seeds: u64 = context.full_or_quick(10, 1);
    let runs = (0..seeds).map(errors).collect::<Result<Vec<_>>>()?;
    let mut outcome = Outcome::new();
    let mut table = Table::new(
        "The test RMSE.",
        ["model", "seeds", "least", "mean", "largest"],
    );
    for (model, name) in MODELS.into_iter().enumerate() {
        let errors = || runs.iter().map(|run| run[model]);
        let worst = largest(errors());
        table.push(row![
            name,
            runs.len(),
            fixed(smallest(errors()), 3),
            fixed(mean(errors()), 3),
            fixed(worst, 3)
        ]);
        if name.starts_with("CP") {
            let statement =
                format!("{name}: every seed comes close to the noise (the largest RMSE)");
            outcome.at_most(statement, worst, SUCCESS);
        }
    }
    outcome.table(table);
    Ok(outcome)
}
