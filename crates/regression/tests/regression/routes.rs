//! The routes that large shapes take give what a plain computation does.

use polyad_regression::tensor_core::{Matrix, Random, Tensor, distance, linalg};
use polyad_regression::{Holrr, Kernel, Ridge, Rrr, Split, Subspaces};
use proptest::prelude::*;

use crate::cases::*;

/// What may be hard about the inputs.
#[derive(Debug, Clone, Copy)]
enum Flaw {
    None,
    TinyUnits,
    HugeUnits,
    Offset,
    ConstantColumns,
    RepeatedSample,
}

/// Weighted samples that are fewer than their inputs.
#[derive(Debug, Clone)]
struct Wide {
    x: Tensor,
    y: Tensor,
    weights: Vec<f64>,
    ridge: f64,
    intercept: bool,
}

fn wide() -> impl Strategy<Value = Wide> {
    let flaws = prop::sample::select(vec![
        Flaw::None,
        Flaw::TinyUnits,
        Flaw::HugeUnits,
        Flaw::Offset,
        Flaw::ConstantColumns,
        Flaw::RepeatedSample,
    ]);
    // The widest inputs take several bands.
    let more = prop_oneof![20 => 1..40usize, 1 => 30_000..31_000usize];
    let ridges = prop_oneof![1 => Just(0.0), 4 => (-3.0..3.0).prop_map(|power| 10f64.powf(power))];
    let sizes = (9..16usize, more, 2..8usize);
    (sizes, flaws, ridges, any::<bool>(), any::<u64>()).prop_map(
        |((count, more, side), flaw, ridge, intercept, seed)| {
            let mut random = Random::new(seed);
            let z = random.normal_matrix(count, count + more).unwrap();
            let x = Tensor::from_fn(&z.shape(), |index| {
                let value = z[[index[0], index[1]]];
                match flaw {
                    Flaw::TinyUnits if index[1] > 2 => 1e-5 * value,
                    Flaw::HugeUnits if index[1] == 1 => 1e5 * value,
                    Flaw::Offset => value + 1e4,
                    Flaw::ConstantColumns if index[1] % 3 == 0 => 7.0,
                    Flaw::RepeatedSample if index[0] == 4 => z[[1, index[1]]],
                    _ => value,
                }
            });
            Wide {
                x: x.unwrap(),
                y: shifted(&random.normal_tensor(&[count, side, 3]).unwrap(), 5.0),
                weights: (0..count).map(|i| [1.0, 0.5, 3.0][i % 3]).collect(),
                ridge,
                intercept,
            }
        },
    )
}

impl Wide {
    /// The samples of `array`, centred and weighted.
    fn prepared(&self, array: &Tensor) -> Matrix {
        let rows = array.clone().into_matrix();
        let total: f64 = self.weights.iter().sum();
        let entry = |i: usize, j: usize| {
            let others = self.weights.iter().enumerate();
            let pulls = others.map(|(k, weight)| weight * (rows[[i, j]] - rows[[k, j]]) / total);
            self.weights[i].sqrt()
                * if self.intercept {
                    pulls.sum()
                } else {
                    rows[[i, j]]
                }
        };
        Matrix::from_fn(rows.rows(), rows.cols(), entry).unwrap()
    }

    /// The coefficients of at most this `rank` and their objective, by the SVD of the inputs.
    fn reference(&self, rank: usize) -> (Tensor, f64) {
        let y = self.prepared(&self.y);
        let mut svd = linalg::svd(self.prepared(&self.x).view()).unwrap();
        let damp = |&value: &f64| {
            f64::from(value > 1e-11 * svd.values[0]) / (value * value + self.ridge + 1e-300).sqrt()
        };
        let damping = Vec::from_iter(svd.values.iter().map(damp));
        let mut z = svd.u.t().matmul(y.view()).unwrap();
        z.scale_rows(&svd.values);
        z.scale_rows(&damping);
        let right = linalg::svd(z.view()).unwrap().v;
        let right = right.view().columns(0..rank.min(right.cols()));
        let z = z.view().matmul(right).unwrap();
        let z = z.view().matmul(right.t()).unwrap();
        svd.v.scale_columns(&damping);
        let squares = |matrix: &Matrix| matrix.view().as_tensor().unwrap().norm().powi(2);
        let shape = [&self.x.shape()[1..], &self.y.shape()[1..]].concat();
        let coefficients = svd.v.view().matmul(z.view()).unwrap();
        (
            coefficients.into_tensor(&shape).unwrap(),
            squares(&y) - squares(&z),
        )
    }
}

proptest! {
    #![proptest_config(config(120))]

    #[test]
    fn few_samples_give_what_the_svd_gives(case in wide()) {
        let x = case.x.view();
        let y = case.y.view();
        let ridge = Ridge::params().ridge(case.ridge).intercept(case.intercept);
        let rrr = Rrr::params().ridge(case.ridge).intercept(case.intercept);
        for (rank, fit) in [
            (usize::MAX, ridge.fit_weighted(x, y, &case.weights)?),
            (2, rrr.rank(2).fit_weighted(x, y, &case.weights)?),
        ] {
            let (coefficients, objective) = case.reference(rank);
            assert_near(&fit.model.coefficients()?, &coefficients, 1e-6);
            prop_assert!((fit.objective - objective).abs() < 1e-8 * y.norm().powi(2));
        }
    }

    #[test]
    fn a_fold_of_few_samples_has_the_error_of_a_refit(case in wide(), standardize: bool) {
        let (test, train): (Vec<usize>, _) = (0..case.weights.len()).partition(|i| i % 4 == 0);
        let params = Ridge::params().intercept(case.intercept).standardize(standardize);
        let weights = |rows: &[usize]| Vec::from_iter(rows.iter().map(|&i| case.weights[i]));
        let x = case.x.view();
        let y = case.y.view();
        let given = params.clone().ridge(case.ridge);
        let refit = given.fit_weighted(x.take(0, &train)?.view(), y.take(0, &train)?.view(), &weights(&train))?;
        let predicted = refit.model.predict(x)?;
        let mut squares = 0.0;
        for &i in &test {
            squares += case.weights[i] * distance(predicted.view().select(0, i)?, y.select(0, i)?)?.powi(2);
        }
        let entries = weights(&test).iter().sum::<f64>() * y.select(0, 0)?.len() as f64;

        // The search reads the inputs column by column.
        let transposed = x.move_mode(0, 1)?.to_tensor()?;
        let fit = params
            .ridge_grid([case.ridge])
            .splits([Split { train, test }])
            .fit_weighted(transposed.view().move_mode(0, 1)?, y, &case.weights)?;
        prop_assert!((fit.search.unwrap().rmse() / (squares / entries).sqrt() - 1.0).abs() < 1e-6);
        let whole = given.fit_weighted(x, y, &case.weights)?.model;
        assert_near(&fit.model.coefficients()?, &whole.coefficients()?, 1e-7);
    }

    #[test]
    fn many_responses_give_what_statistics_give(case in case(), seed: u64) {
        let count = case.x.shape()[0];
        let y = shifted(&Random::new(seed).normal_tensor(&[count, 8, 5])?, 100.0);
        let params = Holrr::params()
            .ranks([2, 3, 2])
            .subspaces(Subspaces::Responses)
            .ridge(case.ridge)
            .intercept(case.intercept);
        let mut statistics = params.statistics();
        statistics.update(case.x.view(), y.view())?;
        let expected = params.fit_statistics(&statistics)?;
        let fit = params.fit(case.x.view(), y.view())?;
        assert_near(&fit.model.predict(case.fresh.view())?, &expected.model.predict(case.fresh.view())?, 1e-8);
        prop_assert!((fit.objective - expected.objective).abs() < 1e-9 * y.view().norm().powi(2));
    }
}

proptest! {
    #![proptest_config(config(6))]

    /// The kernel of degree 1 is the linear one. Under heavy noise the iteration has no gap to use.
    #[test]
    fn iteration_on_a_kernel_gives_what_the_inputs_give(seed: u64, noise in prop_oneof![Just(0.1), Just(100.0)], intercept: bool) {
        let mut random = Random::new(seed);
        let x: Tensor = random.normal_tensor(&[240, 60])?;
        let w = planted(&mut random, &[60, 200], &[2, 2]);
        let y = noisy(&mut random, &apply(&w, &x), noise);
        let params = Rrr::params().rank(2).ridge(3.0).intercept(intercept);
        let expected = params.fit(x.view(), y.view())?;
        let kernel = Kernel::Polynomial { degree: 1, gamma: Some(1.0), coef0: 0.0 };
        let fit = params.kernel(kernel).fit(x.view(), y.view())?;
        assert_near(&fit.model.predict(x.view())?, &expected.model.predict(x.view())?, 1e-8);
        prop_assert!((fit.objective / expected.objective - 1.0).abs() < 1e-8);
    }
}

proptest! {
    #![proptest_config(config(24))]

    /// Heavy noise leaves no gap to use. One response that a further input drives may be missed by
    /// a sample of them.
    #[test]
    fn iteration_on_many_responses_gives_what_statistics_give(
        seed: u64,
        noise in prop::sample::select(vec![0.0, 0.01, 0.3, 30.0]),
        lone in prop_oneof![Just(0.0), Just(500.0)],
        intercept: bool,
    ) {
        let mut random = Random::new(seed);
        let x: Tensor = random.normal_tensor(&[70, 40])?;
        let mut w = planted(&mut random, &[40, 50, 40], &[2, 4, 3]);
        w[[0, random.below(50), random.below(40)]] += lone;
        let y = noisy(&mut random, &apply(&w, &x), noise);
        let y = shifted(&y, if intercept { 100.0 } else { 0.0 });
        let params = Holrr::params().ranks([2, 4, 3]).ridge(0.5).intercept(intercept);
        let mut statistics = params.statistics();
        statistics.update(x.view(), y.view())?;
        let expected = params.fit_statistics(&statistics)?;
        let fit = params.fit(x.view(), y.view())?;
        assert_near(&fit.model.coefficients()?, &expected.model.coefficients()?, 3e-6);
        prop_assert!((fit.objective - expected.objective).abs() < 1e-9 * y.view().norm().powi(2));
    }
}
