//! The usual way to train a two-layer network, as a baseline.

use anyhow::Result;
use polyad_moments::{Activation, Network};
use polyad_optim::{Adam, Weights};
use polyad_tensor_core::{Matrix, Random, vector};

use crate::recovery::on_sphere;

const STEPS: usize = 5000;
const BATCH: usize = 128;
/// The first rate, which falls linearly to 0.
const RATE: f64 = 0.02;

/// Trains `units` units from a random start.
pub(crate) fn train(
    units: usize,
    activation: Activation,
    x: &Matrix,
    y: &[f64],
    seed: u64,
) -> Result<Network> {
    let mut random = Random::new(seed);
    let mut weights = [
        on_sphere(units, x.cols(), 1.0, &mut random)?,
        Matrix::zeros(1, units)?,
        on_sphere(1, units, 0.3, &mut random)?,
        Matrix::zeros(1, 1)?,
    ];
    let mut adam = Adam::new(RATE);
    let mut gradient = weights.zeroed();
    for step in 0..STEPS {
        for row in [(); BATCH].map(|()| random.below(y.len())) {
            add_gradient(&weights, activation, x.row(row), y[row], &mut gradient);
        }
        adam.set_rate(RATE * (1.0 - step as f64 / STEPS as f64));
        adam.step(&mut weights, &mut gradient);
    }
    let [w, b, a, c] = weights;
    Ok(Network::new(
        activation,
        w,
        b.into_vec(),
        a.into_vec(),
        c[[0, 0]],
    )?)
}

/// Adds the gradient of half the squared error on one sample, and returns that.
fn add_gradient(
    [w, b, a, c]: &[Matrix; 4],
    activation: Activation,
    x: &[f64],
    y: f64,
    [dw, db, da, dc]: &mut [Matrix; 4],
) -> f64 {
    let hidden = Vec::from_iter(
        w.iter_rows()
            .zip(b.as_slice())
            .map(|(w, b)| vector::dot(w, x) + b)
            .map(|t| activation.apply(t)),
    );
    let error = vector::dot(&hidden, a.as_slice()) + c[[0, 0]] - y;
    for (j, h) in hidden.into_iter().enumerate() {
        let back = error * a[[0, j]] * activation.slope(h);
        vector::add_scaled(dw.row_mut(j), back, x);
        db[[0, j]] += back;
        da[[0, j]] += error * h;
    }
    dc[[0, 0]] += error;
    error * error / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let mut random = Random::new(0);
        let weights = [[4, 2], [1, 4], [1, 4], [1, 1]]
            .map(|[rows, cols]| random.normal_matrix(rows, cols).unwrap());
        for activation in [Activation::Tanh, Activation::Relu] {
            let loss = |weights: &_, gradient: &mut _| {
                add_gradient(weights, activation, &[0.3, -1.2], 0.5, gradient)
            };
            let mut gradient = weights.zeroed();
            loss(&weights, &mut gradient);
            assert!(
                polyad_optim::gradient_error(&weights, &gradient, |moved| loss(
                    moved,
                    &mut weights.zeroed()
                )) < 1e-7
            );
        }
    }
}
