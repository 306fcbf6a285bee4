//! Regression from tensor inputs, against planted weights and the conditions of an optimum.

use polyad_regression::{CpClassifier, CpRegressor, Error, Folds, Ridge};
use polyad_tensor_core::{Matrix, Random, Stop, Tensor, TensorRef, linalg, vector};
use proptest::prelude::*;

use crate::cases::config;

const TESTS: usize = 200;

/// Normal inputs and their responses. The last [`TESTS`] samples are not fitted.
struct Planted {
    x: Tensor,
    y: Tensor,
}

impl Planted {
    /// Each response has unit variance before the noise.
    fn new(
        samples: usize,
        shape: &[usize],
        outputs: usize,
        rank: usize,
        noise: f64,
        seed: u64,
    ) -> Self {
        let mut random = Random::new(seed);
        let sizes = [&[outputs], shape].concat();
        let draw = |&size: &usize| random.normal_matrix(size, rank).unwrap();
        let factors: Vec<Matrix> = sizes.iter().map(draw).collect();
        let entry = |index: &[usize]| {
            let term = |r| {
                factors
                    .iter()
                    .zip(index)
                    .map(|(factor, &i)| factor[[i, r]])
                    .product::<f64>()
            };
            (0..rank).map(term).sum()
        };
        let mut weights: Matrix = Tensor::from_fn(&sizes, entry).unwrap().into_matrix();
        for row in weights.iter_rows_mut() {
            vector::normalize(row);
        }
        let count = samples + TESTS;
        let x: Tensor = random.normal_tensor(&[&[count], shape].concat()).unwrap();
        let rows = x.clone().into_matrix();
        let response =
            |i: &[usize]| vector::dot(rows.row(i[0]), weights.row(i[1])) + noise * random.normal();
        let y = Tensor::from_fn(&[count, outputs], response).unwrap();
        Self { x, y }
    }

    fn fit(&self) -> polyad_regression::CpFit<CpRegressor> {
        CpRegressor::params()
            .fit(fitted(&self.x), fitted(&self.y))
            .unwrap()
    }

    /// The test RMSE of `model`, as a share of the mean's.
    fn error(&self, model: &CpRegressor) -> f64 {
        let score = model.score(tested(&self.x), tested(&self.y)).unwrap();
        score.rmse / score.baseline_rmse
    }
}

fn fitted(all: &Tensor) -> TensorRef<'_> {
    all.view().slice(0, 0..all.shape()[0] - TESTS).unwrap()
}

fn tested(all: &Tensor) -> TensorRef<'_> {
    let count = all.shape()[0];
    all.view().slice(0, count - TESTS..count).unwrap()
}

fn map(tensor: &Tensor, change: impl Fn(&[usize], f64) -> f64) -> Tensor {
    Tensor::from_fn(tensor.shape(), |i| change(i, tensor.view().get(i).unwrap())).unwrap()
}

#[test]
fn planted_weights_and_their_rank_are_found() {
    let cases: [(usize, &[usize], usize, usize); 5] = [
        (160, &[16, 14], 1, 2),
        (150, &[6, 5, 7], 1, 2),
        (60, &[9, 8], 5, 3),
        (80, &[12], 6, 2),
        (20, &[3], 1, 1),
    ];
    for (seed, (samples, shape, outputs, rank)) in (0..).zip(cases) {
        let case = Planted::new(samples, shape, outputs, rank, 0.05, seed);
        let fit = case.fit();
        // Twice the noise.
        assert!(case.error(&fit.model) < 0.1, "{shape:?}");
        assert_eq!(fit.model.weights().cp().rank(), rank, "{shape:?}");
        assert_eq!(fit.stop, Stop::Converged);
    }
}

#[test]
fn origins_units_and_constant_pixels_do_not_matter() {
    for (seed, (origin, unit)) in (0..).zip([(1e9, 1.0), (0.0, 1e-100), (-3e80, 1e78)]) {
        let mut case = Planted::new(120, &[7, 6], 2, 1, 0.05, seed);
        let framed = |i: &[usize]| origin + unit * case.x.view().get(i).unwrap_or(7.0);
        case.x = Tensor::from_fn(&[120 + TESTS, 8, 7], framed).unwrap();
        case.y = map(&case.y, |i, y| [1e-9, 1e9][i[1]] * (y + 100.0));
        let score = case.fit().model.score(tested(&case.x), tested(&case.y));
        assert!(score.unwrap().mean_r2 > 0.99, "{origin} {unit}");
    }
}

#[test]
fn slices_in_different_units_are_standardized() {
    for seed in 0..3 {
        let mut case = Planted::new(100, &[5, 6], 1, 1, 0.05, seed);
        case.x = map(&case.x, |i, x| x * 1e4f64.powi(i[1] as i32));
        let fit = case.fit();
        assert!(fit.standardized && case.error(&fit.model) < 0.1);
    }
}

#[test]
fn single_precision_gives_the_same_fit() {
    let case = Planted::new(100, &[6, 5], 1, 2, 0.05, 0);
    let x = case.x.cast::<f32>();
    let y = case.y.cast::<f32>();
    let fit = CpRegressor::params().fit(
        x.view().slice(0, 0..100).unwrap(),
        y.view().slice(0, 0..100).unwrap(),
    );
    assert!((case.error(&fit.unwrap().model) - case.error(&case.fit().model)).abs() < 1e-3);
}

#[test]
fn noise_gives_about_the_mean_even_if_samples_repeat() {
    for seed in 0..8 {
        let mut case = Planted::new(20 + 10 * seed as usize, &[6, 6], 1, 1, 1e6, seed);
        assert!(case.error(&case.fit().model) < 1.15, "{seed}");
        let count = case.x.shape()[0];
        let twice = Vec::from_iter((0..count - TESTS).chain(0..count));
        case.x = case.x.view().take(0, &twice).unwrap();
        case.y = case.y.view().take(0, &twice).unwrap();
        assert!(case.error(&case.fit().model) < 1.15, "{seed}, twice");
    }
}

#[test]
fn a_weak_peak_under_strong_ones_is_measured_about_as_well_as_by_ridge() {
    for seed in 0..3 {
        let mut random = Random::new(seed);
        let amounts: Tensor = random.uniform_tensor(&[20 + TESTS, 3]).unwrap();
        let peak =
            |at: usize, r: usize| (-((at as f64 - 8.0 - 2.0 * r as f64) / 4.0).powi(2)).exp();
        let entry = |i: &[usize]| {
            let part = |r: usize| {
                [1.0, 5.0, 20.0][r] * amounts[[i[0], r]] * peak(i[1], r) * peak(i[2], 2 - r)
            };
            (0..3).map(part).sum::<f64>() + 0.01 * random.normal()
        };
        let case = Planted {
            x: Tensor::from_fn(&[20 + TESTS, 24, 20], entry).unwrap(),
            y: amounts.view().select(1, 0).unwrap().to_tensor().unwrap(),
        };
        let ridge = Ridge::params()
            .fit(fitted(&case.x), fitted(&case.y))
            .unwrap();
        let ridge = ridge.model.score(tested(&case.x), tested(&case.y)).unwrap();
        let error = case.error(&case.fit().model);
        assert!(
            error < 2.0 * ridge.rmse / ridge.baseline_rmse,
            "{seed}: {error}"
        );
    }
}

#[test]
fn sorted_unbalanced_and_separable_classes_are_learnt() {
    for (seed, sizes) in (0..).zip([&[30, 30][..], &[95, 5], &[40, 20, 10, 1]]) {
        let classes = (0..)
            .zip(sizes)
            .flat_map(|(class, &size)| vec![class; size]);
        let classes: Vec<u32> = classes.collect();
        let mut random = Random::new(seed);
        let mut draw = || {
            let pixel =
                |i: &[usize]| random.normal() + 3.0 * f64::from(classes[i[0]] == i[1] as u32);
            Tensor::from_fn(&[classes.len(), 5, 6], pixel).unwrap()
        };
        let fit = CpClassifier::params().fit(draw().view(), &classes).unwrap();
        assert_eq!(fit.search.unwrap().folds, Folds::Shuffled(5), "{sizes:?}");
        let errors = fit.model.score(draw().view(), &classes).unwrap();
        assert!(
            errors.error < 0.02 && errors.baseline_error >= 0.05,
            "{sizes:?}"
        );
    }
}

#[test]
fn bad_input_is_refused() {
    let Planted { x, y } = Planted::new(10, &[3, 2], 1, 1, 0.1, 0);
    let params = CpRegressor::params;
    let refusal = |result: Result<_, Error>| {
        result
            .map(drop::<polyad_regression::CpFit<CpRegressor>>)
            .unwrap_err()
            .to_string()
    };
    assert!(refusal(params().rank(0).fit(x.view(), y.view())).contains("the rank is 0"));
    assert!(refusal(params().ridge(-1.0).fit(x.view(), y.view())).contains("the ridge is -1"));
    assert!(refusal(params().fit(x.view(), fitted(&y))).contains("210 samples"));
    let holed = map(&x, |i, x| if i == [4, 1, 0] { f64::NAN } else { x });
    assert!(refusal(params().fit(holed.view(), y.view())).contains("[4, 1, 0]"));

    let model = params().fit(x.view(), y.view()).unwrap().model;
    let turned = x.view().permute(&[0, 2, 1]).unwrap();
    assert!(matches!(
        model.predict(turned),
        Err(Error::SampleShape { .. })
    ));
    let mut record = serde_json::to_value(&model).unwrap();
    record["V1"]["weights"]["V1"]["center"] = serde_json::json!([0.0]);
    assert!(serde_json::from_value::<CpRegressor>(record).is_err());

    let classify = |classes: &[u32]| CpClassifier::params().fit(fitted(&x), classes).unwrap_err();
    assert_eq!(classify(&[0; 10]), Error::OneClass);
    assert_eq!(classify(&[0, 9].repeat(5)), Error::EmptyClass { class: 1 });
    assert!(matches!(classify(&[0, 1]), Error::SampleCount { .. }));
}

/// The largest singular value of the mean of `residuals[n] · x[n]`, for inputs of unit variance.
fn steepest_slope(x: &Tensor, residuals: &[f64]) -> f64 {
    let count = residuals.len();
    let mean = |i, j| (0..count).map(|n| x[[n, i, j]]).sum::<f64>() / count as f64;
    let centred = map(x, |i, entry| entry - mean(i[1], i[2]));
    let unit = centred.view().norm() / (centred.len() as f64).sqrt();
    let slope = |i, j| {
        (0..count)
            .map(|n| residuals[n] * centred[[n, i, j]])
            .sum::<f64>()
    };
    let gradient = Matrix::from_fn(x.shape()[1], x.shape()[2], slope).unwrap();
    linalg::svd(gradient.view()).unwrap().values[0] / (unit * count as f64)
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn predictions_are_the_naive_sums(
        shape in prop::collection::vec(1..5usize, 1..4),
        outputs in 1..4usize,
        rank in 1..4usize,
        seed in 0..1000u64,
    ) {
        let Planted { x, y } = Planted::new(12, &shape, outputs, rank, 0.3, seed);
        let params = CpRegressor::params().rank(rank).ridge(0.01);
        let model = params.fit(fitted(&x), fitted(&y)).unwrap().model;
        let weights = model.weights().cp().reconstruct().unwrap().into_vec();
        let intercepts = model.weights().intercepts().unwrap();
        let predicted = model.predict(x.view()).unwrap();
        for (n, input) in x.into_matrix().iter_rows().enumerate() {
            for k in 0..outputs {
                let terms = input.iter().enumerate().map(|(j, x)| x * weights[j * outputs + k]);
                prop_assert!((predicted[[n, k]] - intercepts[k] - terms.sum::<f64>()).abs() < 1e-10);
            }
        }
        let text = serde_json::to_string(&model).unwrap();
        prop_assert!(serde_json::from_str::<CpRegressor>(&text).is_ok());
    }

    /// At full rank the penalty on a matrix is its nuclear norm, so at the optimum the gradient of
    /// the loss has the ridge for its spectral norm. A component enters only 5% above that.
    #[test]
    fn matrices_of_full_rank_reach_the_convex_optimum(rows in 2..5usize, cols in 2..5usize, seed in 0..1000u64) {
        const RIDGE: f64 = 0.03;
        let Planted { x, y } = Planted::new(0, &[rows, cols], 1, 2, 0.5, seed);
        let mean = y.as_slice().iter().sum::<f64>() / TESTS as f64;
        let unit = map(&y, |_, y| y - mean).view().norm() / (TESTS as f64).sqrt();
        let model = CpRegressor::params().rank(9).ridge(RIDGE).fit(x.view(), y.view()).unwrap().model;
        let residuals = map(&model.predict(x.view()).unwrap(), |i, found| (found - y[[i[0], 0]]) / unit);
        prop_assert!((steepest_slope(&x, residuals.as_slice()) / RIDGE - 1.0).abs() < 0.06);

        let classes = Vec::from_iter(y.as_slice().iter().map(|&y| u32::from(y > 0.0)));
        let model = CpClassifier::params().rank(9).ridge(RIDGE).fit(x.view(), &classes).unwrap().model;
        let probabilities = model.probabilities(x.view()).unwrap();
        let residuals = Vec::from_iter((0..TESTS).map(|n| probabilities[[n, 1]] - f64::from(classes[n])));
        prop_assert!((steepest_slope(&x, &residuals) / RIDGE - 1.0).abs() < 0.06);
    }
}
