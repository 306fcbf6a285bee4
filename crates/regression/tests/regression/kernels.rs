use polyad_regression::tensor_core::{Matrix, Random, Tensor, linalg, mode_product, vector};
use polyad_regression::{Holrr, Kernel, Regressor, Ridge, Subspaces};
use proptest::prelude::*;

use crate::cases::*;

const DOT: Kernel = Kernel::Polynomial {
    degree: 1,
    gamma: Some(1.0),
    coef0: 0.0,
};
const RBF: Kernel = Kernel::Rbf { gamma: Some(0.1) };

fn matrix(a: &Tensor, b: &Tensor, kernel: impl Fn(&[f64], &[f64]) -> f64) -> Tensor {
    let a = a.clone().into_matrix();
    let b = b.clone().into_matrix();
    Tensor::from_fn(&[a.rows(), b.rows()], |i| kernel(a.row(i[0]), b.row(i[1]))).unwrap()
}

fn rbf(a: &[f64], b: &[f64]) -> f64 {
    (-0.1 * a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>()).exp()
}

proptest! {
    #![proptest_config(config(150))]


    #[test]
    fn the_linear_kernel_gives_the_primal_model(case in case(), variant in 0..3) {
        let params = case
            .holrr(&case.ranks)
            .subspaces(if variant == 0 {
                Subspaces::Responses
            } else {
                Subspaces::Fitted
            })
            .refine(variant == 2);
        let primal = params.fit(case.x.view(), case.y.view())?;
        let expected = primal.model.predict(case.fresh.view())?;
        let dual = params
            .clone()
            .kernel(DOT)
            .fit(case.x.view(), case.y.view())?;
        assert_near(&dual.model.predict(case.fresh.view())?, &expected, 1e-8);
        prop_assert!((dual.objective / primal.objective - 1.0).abs() < 1e-9);
        prop_assert_eq!(
            &serde_json::from_str::<Regressor>(&serde_json::to_string(&dual.model)?)?,
            &dual.model
        );

        let given = params
            .kernel(Kernel::Precomputed)
            .fit(matrix(&case.x, &case.x, vector::dot).view(), case.y.view())?;
        assert_near(
            &given
                .model
                .predict(matrix(&case.fresh, &case.x, vector::dot).view())?,
            &expected,
            1e-8,
        );
    }

    /// With an intercept `b`, the optimum solves `(K + gI)·α + b = y` and `Σ α = 0`.
    #[test]
    fn kernel_ridge_solves_its_linear_system(case in case(), polynomial: bool) {
        let function = |a: &[f64], b: &[f64]| {
            if polynomial {
                (vector::dot(a, b) / a.len() as f64 + 1.5).powi(3)
            } else {
                rbf(a, b)
            }
        };
        let kernel = if polynomial {
            Kernel::Polynomial {
                degree: 3,
                gamma: None,
                coef0: 1.5,
            }
        } else {
            RBF
        };
        let n = case.x.shape()[0];
let k = matrix(&case.x, &case.x, function);
let border = f64::from(case.intercept);
        let system = Matrix::from_fn(n + 1, n + 1, |i, j| match (i < n, j < n) {
            (true, true) => k[[i, j]] + f64::from(i == j) * case.ridge,
            (false, false) => 0.0,
            _ => border,
        })?;
        let solution = mode_product(
            case.y.view(),
            linalg::pseudo_inverse(system.view())?.view().columns(0..n),
            0,
        )?;
        let rows = matrix(&case.fresh, &case.x, function);
        let expected = apply(
            &solution,
            &Tensor::from_fn(&[5, n + 1], |i| if i[1] < n { rows[i] } else { border })?,
        );

        let params = Ridge::params()
            .ridge(case.ridge)
            .intercept(case.intercept)
            .kernel(kernel);
        assert_near(
            &params
                .fit(case.x.view(), case.y.view())?
                .model
                .predict(case.fresh.view())?,
            &expected,
            1e-8,
        );
        // With every sample as a landmark, Nystrom is exact.
        assert_near(
            &params
                .nystrom(n)
                .fit(case.x.view(), case.y.view())?
                .model
                .predict(case.fresh.view())?,
            &expected,
            1e-6,
        );
    }

    #[test]
    fn a_weight_counts_as_repeats(
        case in case(),
        kernel in prop_oneof![Just(Kernel::Linear), Just(RBF)],
        standardize: bool,
    ) {
        let weights: Vec<f64> = (0..case.x.shape()[0])
            .map(|i| ((i + 1) % 4) as f64)
            .collect();
        let repeats: Vec<usize> = weights
            .iter()
            .enumerate()
            .flat_map(|(i, &weight)| vec![i; weight as usize])
            .collect();
        let params = case
            .holrr(&case.ranks)
            .kernel(kernel)
            .standardize(standardize);
        let weighted = params.fit_weighted(case.x.view(), case.y.view(), &weights)?;
        let repeated = params.fit(
            case.x.view().take(0, &repeats)?.view(),
            case.y.view().take(0, &repeats)?.view(),
        )?;
        assert_near(
            &weighted.model.predict(case.fresh.view())?,
            &repeated.model.predict(case.fresh.view())?,
            1e-8,
        );
        prop_assert!((weighted.objective / repeated.objective - 1.0).abs() < 1e-9);
    }

    #[test]
    fn standardizing_equals_fitting_scaled_inputs(
        case in case(),
        kernel in prop_oneof![Just(Kernel::Linear), Just(RBF)],
    ) {
        let deviations = centered(&case.x, true).into_matrix().column_norms();
        let unit = |x: &Tensor| {
            Tensor::from_fn(x.shape(), |i| {
                x[i] * (case.x.shape()[0] as f64).sqrt() / deviations[i[1]]
            })
            .unwrap()
        };
        let wild = |x: &Tensor| {
            Tensor::from_fn(x.shape(), |i| x[i] * 1e4f64.powi(i[1] as i32 % 3 - 1)).unwrap()
        };
        let params = case.holrr(&case.ranks).kernel(kernel);
        let expected = params
            .fit(unit(&case.x).view(), case.y.view())?
            .model
            .predict(unit(&case.fresh).view())?;
        let model = params
            .standardize(true)
            .fit(wild(&case.x).view(), case.y.view())?
            .model;
        assert_near(&model.predict(wild(&case.fresh).view())?, &expected, 1e-8);
    }
}

fn waves(count: usize, seed: u64) -> (Tensor, Tensor) {
    let x: Tensor = Random::new(seed).normal_tensor(&[count, 2]).unwrap();
    let y = Tensor::from_fn(&[count, 4, 3], |i| {
        (x[[i[0], 0]] + i[1] as f64).sin() * (x[[i[0], 1]] * 0.5 + i[2] as f64).cos()
    })
    .unwrap();
    (x, y)
}

#[test]
fn an_offset_in_the_inputs_does_not_disturb_an_rbf_kernel() {
    let (x, y) = waves(50, 0);
    let (fresh, _) = waves(9, 1);
    let params = Holrr::params().ranks([4, 2, 2]).ridge(0.01).kernel(RBF);
    let predict = |offset| {
        params
            .fit(shifted(&x, offset).view(), y.view())
            .unwrap()
            .model
            .predict(shifted(&fresh, offset).view())
            .unwrap()
    };
    assert_near(&predict(1e6), &predict(0.0), 1e-8);
}

#[test]
fn a_searched_width_and_few_landmarks_learn_a_smooth_function() {
    let (x, y) = waves(1500, 0);
    let (fresh, truth) = waves(200, 1);
    let y = noisy(&mut Random::new(2), &y, 0.1);
    let model = Holrr::params()
        .kernel(Kernel::Rbf { gamma: None })
        .nystrom(60)
        .fit(x.view(), y.view())
        .unwrap()
        .model;
    assert_eq!(
        (model.landmarks().unwrap().0.rows(), &model.ranks()[1..]),
        (60, &[2, 2][..])
    );
    let rmse = |model: &Regressor| model.score(fresh.view(), truth.view()).unwrap().rmse;
    assert!(
        rmse(&model) < 0.02 && rmse(&Holrr::params().fit(x.view(), y.view()).unwrap().model) > 0.2
    );
}
