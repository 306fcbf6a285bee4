//! How well do the last readings of a grid of sensors predict the next three?

use polyad_regression::tensor_core::{Random, Tensor};
use polyad_regression::{Holrr, Lagged, Result, Ridge};

fn main() -> Result<()> {
    // A wave crosses a 5 × 4 grid, under noise as strong as itself.
    let mut random = Random::new(0);
    let series = Tensor::from_fn(&[160, 5, 4], |i| {
        (0.4 * i[0] as f64 - 0.6 * i[1] as f64).sin() * (1.0 + 0.1 * i[2] as f64)
            + 0.8 * random.normal()
    })?;
    let past = series.view().slice(0, 0..110)?;
    let future = series.view().slice(0, 110..160)?;

    // Cross-validation on the past chooses the ranks and the ridge.
    let holrr = Holrr::params().fit_series(past, Lagged::new(2, 3))?.model;
    let ridge = Ridge::params().fit_series(past, Lagged::new(2, 3))?.model;
    let score = holrr.score(future, 110)?;
    println!(
        "HOLRR of ranks {:?}: RMSE {:.3}",
        holrr.regressor().ranks(),
        score.rmse
    );
    println!("ridge: {:.3}", ridge.score(future, 110)?.rmse);
    println!("the mean: {:.3}; the noise alone: 0.8", score.baseline_rmse);
    Ok(())
}
