use polyad_regression::tensor_core::{Matrix, Random, Tensor, linalg, mode_product};
use polyad_regression::{Holrr, Regressor, Ridge, Rrr, Subspaces};
use proptest::prelude::*;

use crate::cases::*;

impl Case {
    pub(crate) fn holrr(&self, ranks: &[usize]) -> polyad_regression::Params<Holrr> {
        Holrr::params()
            .ranks(ranks)
            .ridge(self.ridge)
            .intercept(self.intercept)
    }

    /// `Z`, and the least objective without a constraint.
    pub(crate) fn reduction(&self) -> (Tensor, f64) {
        let (x, y) = self.centered();
        let mut svd = linalg::svd(x.view().as_matrix(1).unwrap()).unwrap();
        svd.u.scale_columns(
            &svd.values
                .iter()
                .map(|s| s / (s * s + self.ridge).sqrt())
                .collect::<Vec<_>>(),
        );
        (
            mode_product(y.view(), svd.u.t(), 0).unwrap(),
            self.objective(&self.ridge_coefficients()),
        )
    }
}

proptest! {
    #![proptest_config(config(200))]


    #[test]
    fn ridge_solves_least_squares_and_full_ranks_equal_it(case in case()) {
        let x = case.x.view();
let y = case.y.view();
let expected = case.ridge_coefficients();
        let ridge = Ridge::params()
            .ridge(case.ridge)
            .intercept(case.intercept)
            .fit(x, y)?
            .model;
        assert_near(&ridge.coefficients()?, &expected, 1e-9);
        assert_near(
            &case
                .holrr(expected.shape())
                .fit(x, y)?
                .model
                .coefficients()?,
            &expected,
            1e-9,
        );
    }

    #[test]
    fn full_response_ranks_give_rrr_which_is_optimal(case in case()) {
        let x = case.x.view();
let y = case.y.view();
        let rrr = Rrr::params()
            .rank(case.ranks[0])
            .ridge(case.ridge)
            .intercept(case.intercept)
            .fit(x, y)?
            .model;
        let holrr = case
            .holrr(&[&case.ranks[..1], &y.shape()[1..]].concat())
            .fit(x, y)?
            .model;
        assert_near(&holrr.coefficients()?, &rrr.coefficients()?, 1e-9);
        let (z, least) = case.reduction();
        let optimum = least + tail(z.view(), 0, case.ranks[0]);
        prop_assert!((case.objective(&rrr.coefficients()?) - optimum).abs() < 1e-9 * optimum);
    }

    /// No model of these ranks does better than `lower`, so this certifies the factor `p + 1`.
    #[test]
    fn holrr_is_within_p_plus_one_of_the_optimum(case in case()) {
        let fit = case.holrr(&case.ranks).fit(case.x.view(), case.y.view())?;
        let w = fit.model.coefficients()?;
        let objective = case.objective(&w);
let (z, least) = case.reduction();
let (_, y) = case.centered();
        let slack = 1e-9 * y.view().norm().powi(2);
        prop_assert!((fit.objective - objective).abs() < slack);
        prop_assert!((0..w.order()).all(|mode| tail(w.view(), mode, case.ranks[mode]) < 1e-20));

        let e: Vec<f64> = (0..z.order())
            .map(|mode| tail(z.view(), mode, case.ranks[mode]))
            .collect();
        let t: Vec<f64> = (1..y.order())
            .map(|mode| tail(y.view(), mode, case.ranks[mode]))
            .collect();
        let lower = e
            .iter()
            .map(|e| least + e)
            .chain(t.iter().copied())
            .fold(0.0, f64::max);
        let upper = least + e[0] + t.iter().sum::<f64>();
        prop_assert!(lower <= objective + slack && objective <= upper + slack);
        prop_assert!(upper <= y.order() as f64 * lower + slack);
    }

    #[test]
    fn predictions_are_the_intercept_plus_the_coefficients(case in case()) {
        let model = case
            .holrr(&case.ranks)
            .fit(case.x.view(), case.y.view())?
            .model;
        let linear = apply(&model.coefficients()?, &case.fresh);
let intercept = model.intercept()?;
        let expected = Tensor::from_fn(linear.shape(), |index| {
            linear[index] + intercept[&index[1..]]
        })?;
        assert_near(&model.predict(case.fresh.view())?, &expected, 1e-12);
        if case.intercept {
            // The residuals of a model with an intercept sum to zero.
            let fitted = model.predict(case.x.view())?;
            let residuals = Tensor::from_fn(fitted.shape(), |index| fitted[index] - case.y[index])?;
            assert_near(&centered(&residuals, true), &residuals, 1e-9);
        }
        prop_assert_eq!(
            serde_json::from_str::<Regressor>(&serde_json::to_string(&model)?)?,
            model
        );
    }

    #[test]
    fn rotating_a_response_mode_rotates_the_predictions(case in case()) {
        let mode = case.y.order() - 1;
        prop_assume!(mode > 0);
        let rotation: Matrix =
            Random::new(0).orthonormal(case.y.shape()[mode], case.y.shape()[mode])?;
        let rotate = |y: &Tensor| mode_product(y.view(), rotation.view(), mode).unwrap();
        let predict = |y: &Tensor| {
            case.holrr(&case.ranks)
                .fit(case.x.view(), y.view())?
                .model
                .predict(case.fresh.view())
        };
        assert_near(
            &predict(&rotate(&case.y))?,
            &rotate(&predict(&case.y)?),
            1e-9,
        );
    }

    #[test]
    fn precision_and_memory_layout_do_not_matter(case in case()) {
        let params = case.holrr(&case.ranks);
        let expected = params
            .fit(case.x.view(), case.y.view())?
            .model
            .predict(case.fresh.view())?;
        let single = params
            .fit(case.x.cast::<f32>().view(), case.y.cast().view())?
            .model;
        assert_near(
            &single.predict(case.fresh.cast::<f32>().view())?.cast(),
            &expected,
            1e-3,
        );
        let last = case.y.order() - 1;
        let x = case.x.view().move_mode(0, 1)?.to_tensor()?;
let y = case.y.view().move_mode(0, last)?.to_tensor()?;
        let strided = params
            .fit(x.view().move_mode(1, 0)?, y.view().move_mode(last, 0)?)?
            .model;
        assert_near(&strided.predict(case.fresh.view())?, &expected, 1e-9);
    }
}

fn noise_free(count: usize) -> (Tensor, Tensor, Tensor) {
    let mut random = Random::new(4);
    let w = planted(&mut random, &[6, 5, 4, 3], &[3, 2, 3, 2]);
    let x = random.normal_tensor(&[count, 6]).unwrap();
    let y = apply(&w, &x);
    (w, x, y)
}

fn exact_fit(x: &Tensor, y: &Tensor) -> Regressor {
    Holrr::params()
        .ranks([3, 2, 3, 2])
        .ridge(0.0)
        .fit(x.view(), y.view())
        .unwrap()
        .model
}

#[test]
fn planted_coefficients_come_back_whatever_the_offset_and_units() {
    let (w, x, y) = noise_free(40);
    assert_near(&exact_fit(&x, &y).coefficients().unwrap(), &w, 1e-12);
    // An offset of 1e6 leaves ten digits of the data.
    assert_near(
        &exact_fit(&shifted(&x, 1e6), &shifted(&y, 1e6))
            .coefficients()
            .unwrap(),
        &w,
        1e-9,
    );
    for scale in [1e-100, 1e100] {
        let x = x.clone().rescale(scale).unwrap();
        let y = y.clone().rescale(scale).unwrap();
        assert_near(&exact_fit(&x, &y).coefficients().unwrap(), &w, 1e-12);
    }
    for scale in [1e-30, 1e30] {
        let x = x.cast::<f32>().rescale(scale).unwrap();
        let y = y.cast::<f32>().rescale(scale).unwrap();
        let model = Holrr::params()
            .ranks([3, 2, 3, 2])
            .ridge(0.0)
            .fit(x.view(), y.view())
            .unwrap()
            .model;
        assert_near(&model.coefficients().unwrap(), &w, 1e-5);
    }
}

#[test]
fn dependent_inputs_get_the_solution_of_least_norm() {
    for count in [5, 40] {
        let (_, x, y) = noise_free(count);
        let extended = |i: &[usize]| match i[1] {
            6 => x[[i[0], 0]],
            7 => x[[i[0], 1]] - 2.0 * x[[i[0], 2]],
            8 => 0.1,
            _ => x[i],
        };
        let x = Tensor::from_fn(&[count, 9], extended).unwrap();
        let case = Case {
            fresh: x.clone(),
            x,
            y,
            ranks: vec![],
            ridge: 0.0,
            intercept: true,
        };
        let model = Ridge::params()
            .ridge(0.0)
            .fit(case.x.view(), case.y.view())
            .unwrap()
            .model;
        assert_near(
            &model.coefficients().unwrap(),
            &case.ridge_coefficients(),
            1e-9,
        );
    }
}

#[test]
fn an_input_in_tiny_units_is_not_taken_for_a_dependent_one() {
    let (_, x, y) = noise_free(40);
    let x = Tensor::from_fn(&[40, 7], |i| {
        x[[i[0], i[1] % 6]] * [1e5, 1e-5, 1.0][i[1] % 3]
    })
    .unwrap();
    assert_near(&exact_fit(&x, &y).predict(x.view()).unwrap(), &y, 1e-5);
}

#[test]
fn inputs_without_information_predict_the_mean() {
    let (_, x, y) = noise_free(4);
    let constant = Tensor::from_fn(&[4, 2], |_| 0.3).unwrap();
    let score = exact_fit(&constant, &y)
        .score(constant.view(), y.view())
        .unwrap();
    assert!((score.rmse - score.baseline_rmse).abs() < 1e-12 && score.r2.abs() < 1e-12);

    let x = x.view().take(0, &[0]).unwrap();
    let y = y.view().take(0, &[0]).unwrap();
    let model = exact_fit(&x, &y);
    assert_eq!(model.ranks()[0], 1);
    assert_near(&model.predict(shifted(&x, 1.0).view()).unwrap(), &y, 1e-15);
}

#[test]
fn scores_match_their_definitions() {
    let x = Tensor::from_vec(&[3], vec![0.0, 1.0, 2.0]).unwrap();
    let model = Ridge::params()
        .ridge(0.0)
        .fit(x.view(), x.view())
        .unwrap()
        .model;
    let y = Tensor::from_vec(&[3], vec![0.0, 1.0, 5.0]).unwrap();
    let score = model.score(x.view(), y.view()).unwrap();
    let expected = [3f64.sqrt(), 1.0, 1.0 - 9.0 / 14.0, (17.0f64 / 3.0).sqrt()];
    for (found, expected) in [score.rmse, score.mae, score.r2, score.baseline_rmse]
        .into_iter()
        .zip(expected)
    {
        assert!((found - expected).abs() < 1e-12);
    }
}

proptest! {
    #![proptest_config(config(200))]


    /// The fitted subspaces are the HOSVD of `Z`, which bounds the excess over ridge regression
    /// alone.
    #[test]
    fn fitted_subspaces_bound_the_excess_and_refining_never_raises_it(case in case()) {
        let (z, least) = case.reduction();
        let tails: Vec<f64> = (0..z.order())
            .map(|mode| tail(z.view(), mode, case.ranks[mode]))
            .collect();
        let slack = 1e-9 * case.centered().1.view().norm().powi(2);
        let objective = |subspaces, refine| {
            let fit = case
                .holrr(&case.ranks)
                .subspaces(subspaces)
                .refine(refine)
                .fit(case.x.view(), case.y.view())
                .unwrap();
            assert!(
                (fit.objective - case.objective(&fit.model.coefficients().unwrap())).abs() < slack
            );
            fit.objective
        };
        prop_assert!(
            objective(Subspaces::Fitted, false) - least <= tails.iter().sum::<f64>() + slack
        );
        for subspaces in [Subspaces::Responses, Subspaces::Fitted] {
            prop_assert!(objective(subspaces, true) <= objective(subspaces, false) + slack);
            prop_assert!(
                tails
                    .iter()
                    .all(|tail| least + tail <= objective(subspaces, true) + slack)
            );
        }
    }
}

#[test]
fn offsets_survive_single_precision_and_the_lack_of_an_intercept() {
    let (_, x, y) = noise_free(2000);
    let single = x.cast::<f32>();
    let raised = shifted(&y, 1e5).cast::<f32>();
    let params = Ridge::params().ridge(1.0);
    let expected = params
        .fit(single.cast::<f64>().view(), raised.cast().view())
        .unwrap()
        .model
        .coefficients()
        .unwrap();
    assert_near(
        &params
            .fit(single.view(), raised.view())
            .unwrap()
            .model
            .coefficients()
            .unwrap(),
        &expected,
        1e-5,
    );

    for count in [5, 40] {
        let (_, x, y) = noise_free(count);
        let case = Case {
            x: shifted(&x, 1e7),
            fresh: x,
            y,
            ranks: vec![],
            ridge: 1.0,
            intercept: false,
        };
        let model = params
            .clone()
            .intercept(false)
            .fit(case.x.view(), case.y.view())
            .unwrap()
            .model;
        assert_near(
            &model.coefficients().unwrap(),
            &case.ridge_coefficients(),
            1e-6,
        );
    }
}

#[test]
fn a_long_response_mode_needs_no_gram_matrix() {
    let mut random = Random::new(0);
    let w = planted(&mut random, &[5, 200_000], &[3, 3]);
    let x = random.normal_tensor(&[8, 5]).unwrap();
    let model = Holrr::params()
        .ranks([3, 3])
        .ridge(0.0)
        .fit(x.view(), shifted(&apply(&w, &x), 1.0).view())
        .unwrap()
        .model;
    assert_near(&model.coefficients().unwrap(), &w, 1e-9);
}
