//! The default search is right for inputs of any scale and offset.

use polyad_regression::tensor_core::{Random, Tensor};
use polyad_regression::{Fit, Kernel, Params, Ridge};

/// Fits `truth` of standard normal columns, plus noise, on those columns after `distort`. Returns
/// the fit and its R² on as many new samples.
fn learn(
    params: &Params<Ridge>,
    shape: [usize; 2],
    seed: u64,
    distort: impl Fn(usize, f64) -> f64,
    truth: impl Fn(&[f64]) -> f64,
) -> (Fit, f64) {
    let mut random = Random::new(seed);
    let mut draw = |noise: f64| {
        let z = random.normal_matrix(shape[0], shape[1]).unwrap();
        let x = Tensor::from_fn(&shape, |i| distort(i[1], z[[i[0], i[1]]])).unwrap();
        let y = Tensor::from_fn(&shape[..1], |i| {
            truth(z.row(i[0])) + noise * random.normal()
        });
        (x, y.unwrap())
    };
    let (x, y) = draw(0.05);
    let fit = params.fit(x.view(), y.view()).unwrap();
    let (x, y) = draw(0.0);
    let r2 = fit.model.score(x.view(), y.view()).unwrap().r2;
    (fit, r2)
}

#[test]
fn the_ridge_goes_far_below_the_eigenvalues_of_raw_powers() {
    for seed in 0..8 {
        let mut random = Random::new(seed);
        let time = |i: usize| 200.0 + 50.0 * seed as f64 + i as f64;
        let x = Tensor::from_fn(&[150, 3], |i| time(i[0]).powi(i[1] as i32 + 1)).unwrap();
        let truth = Tensor::from_fn(&[150], |i| (i[0] as f64 / 40.0 - 2.0).powi(3)).unwrap();
        let y = Tensor::from_fn(&[150], |i| truth[i] + 0.01 * random.normal()).unwrap();
        let model = Ridge::params().fit(x.view(), y.view()).unwrap().model;
        assert!(model.score(x.view(), truth.view()).unwrap().rmse < 0.005);
    }
}

#[test]
fn kernels_see_every_column_whatever_its_units() {
    let quadratic = Ridge::params().kernel(Kernel::Polynomial {
        degree: 2,
        gamma: None,
        coef0: 1.0,
    });
    let rbf = Ridge::params().kernel(Kernel::Rbf { gamma: None });
    let truth = |z: &[f64]| z[0] * z[0] + z[0] * z[1];
    for seed in 0..3 {
        let far = |column: usize, value: f64| value + [1e5, 0.0][column];
        let uneven = |column: usize, value: f64| value * [1e-3, 1e4][column];
        assert!(learn(&quadratic, [80, 2], seed, far, truth).1 > 0.999);
        assert!(learn(&quadratic.clone().ridge(0.1), [80, 2], seed, far, truth).1 > 0.999);
        assert!(learn(&quadratic, [80, 2], seed, uneven, truth).1 > 0.999);
        let (fit, r2) = learn(&rbf, [80, 2], seed, uneven, truth);
        assert!(fit.standardized && r2 > 0.95);
        let (fit, _) = learn(
            &rbf.clone().standardize(false),
            [80, 2],
            seed,
            uneven,
            truth,
        );
        assert!(!fit.standardized);
    }
}

#[test]
fn few_samples_are_standardized_only_where_that_helps() {
    for seed in 0..5 {
        let fit = |params: Params<Ridge>, scale: f64| {
            let distort =
                |column: usize, value: f64| if column < 25 { scale * value } else { value };
            learn(&params, [45, 50], seed, distort, |z| z[..25].iter().sum())
        };
        let (hidden, r2) = fit(Ridge::params(), 1e-4);
        assert!(hidden.standardized && r2 > fit(Ridge::params().standardize(false), 1e-4).1);
        let (plain, r2) = fit(Ridge::params(), 1e4);
        assert!(!plain.standardized && r2 > 0.99);
        assert!(!fit(Ridge::params().ridge(1.0), 1e-4).0.standardized);
    }
}
