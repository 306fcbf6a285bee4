use polyad_regression::tensor_core::{Random, Tensor};
use polyad_regression::{Folds, Holrr, Kernel, Regressor, Result, Ridge, Rrr, Statistics};

#[track_caller]
pub(crate) fn check<T: std::fmt::Debug>(result: Result<T>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

pub(crate) fn data() -> (Tensor, Tensor) {
    (
        Random::new(0).normal_tensor(&[10, 2, 3]).unwrap(),
        Random::new(1).normal_tensor(&[10, 4, 3]).unwrap(),
    )
}

#[test]
fn fitting_names_what_is_wrong() {
    let (x, mut y) = data();
    let ridge = Ridge::params().ridge(1.0);
    let holrr = |ranks: &[usize]| {
        Holrr::params()
            .ranks(ranks)
            .ridge(1.0)
            .fit(x.view(), y.view())
    };
    check(
        holrr(&[2, 2]),
        "2 ranks were given, but responses of shape 4x3 need 3",
    );
    check(holrr(&[2, 0, 2]), "the rank of mode 1 is 0");
    check(
        holrr(&[2, 2, 4]),
        "rank 4 is too large for mode 2 of the responses, which has size 3",
    );
    check(
        Rrr::params().rank(0).fit(x.view(), y.view()),
        "the rank of mode 0 is 0",
    );
    check(
        Ridge::params().ridge(-1.0).fit(x.view(), y.view()),
        "the ridge is -1",
    );
    check(
        Ridge::params().ridge(f64::NAN).fit(x.view(), y.view()),
        "the ridge is NaN",
    );
    check(
        ridge.fit(x.view(), y.view().slice(0, 0..9).unwrap()),
        "inputs have 10 samples but the responses have 9",
    );
    check(
        ridge.fit(Tensor::zeros(&[]).unwrap().view(), y.view()),
        "the inputs are a single number",
    );
    check(
        ridge.fit(x.clone().rescale(1e200).unwrap().view(), y.view()),
        "the inputs have a magnitude",
    );
    check(
        ridge.fit(x.view(), y.clone().rescale(1e-200).unwrap().view()),
        "the responses have a magnitude",
    );
    y[[7, 1, 2]] = f64::NAN;
    check(
        ridge.fit(x.view(), y.view()),
        "the responses hold NaN at index [7, 1, 2]",
    );
    check(
        ridge.fit(y.view(), x.view()),
        "the inputs hold NaN at index [7, 1, 2]",
    );
}

#[test]
fn predicting_names_what_is_wrong() {
    let (mut x, y) = data();
    let model = Rrr::params()
        .rank(50)
        .ridge(1.0)
        .fit(x.view(), y.view())
        .unwrap()
        .model;
    assert_eq!(model.ranks(), [6, 4, 3]);
    assert_eq!(
        model.predict(x.view().reshape(&[10, 6]).unwrap()),
        model.predict(x.view())
    );
    check(
        model.predict(x.view().reshape(&[10, 3, 2]).unwrap()),
        "must have shape 2x3, but has shape 3x2",
    );
    check(
        model.score(x.view(), x.view()),
        "each sample of the responses must have shape 4x3",
    );
    x[[3, 0, 1]] = f64::INFINITY;
    check(
        model.predict(x.view()),
        "the inputs hold inf at index [3, 0, 1]",
    );
}

#[test]
fn a_damaged_record_is_not_a_model() {
    let (x, y) = data();
    let model = Holrr::params()
        .ranks([2, 2, 2])
        .ridge(1.0)
        .fit(x.view(), y.view())
        .unwrap()
        .model;
    let damages = [
        ("/V1/ridge", "-1"),
        ("/V1/input_shape", "[7]"),
        ("/V1/mean/shape", "[3,4]"),
        ("/V1/tucker/V1/factors/1/data/0", "9"),
    ];
    for (field, value) in damages {
        let mut record = serde_json::to_value(&model).unwrap();
        *record.pointer_mut(field).unwrap() = serde_json::from_str(value).unwrap();
        assert!(
            serde_json::from_value::<Regressor>(record).is_err(),
            "{field}"
        );
    }
}

#[test]
fn kernels_folds_weights_and_gaps_name_what_is_wrong() {
    let (x, mut y) = data();
    let ridge = || Ridge::params().ridge(1.0);
    let precomputed = |entry: fn(&[usize]) -> f64| {
        ridge()
            .kernel(Kernel::Precomputed)
            .fit(Tensor::from_fn(&[10, 10], entry).unwrap().view(), y.view())
    };
    check(
        ridge().kernel(Kernel::Precomputed).fit(x.view(), y.view()),
        "must be square, samples by samples, but has shape 10x2x3",
    );
    check(precomputed(|i| f64::from(i[0] <= i[1])), "is not symmetric");
    check(
        precomputed(|i| 1.0 - 0.01 * f64::from(i[0] == i[1])),
        "has a negative eigenvalue",
    );
    check(
        ridge()
            .kernel(Kernel::Rbf { gamma: Some(0.0) })
            .fit(x.view(), y.view()),
        "gamma is 0",
    );
    check(
        ridge()
            .kernel(Kernel::Polynomial {
                degree: 99,
                gamma: Some(1e9),
                coef0: 1.0,
            })
            .fit(x.view(), y.view()),
        "values are too large",
    );
    check(
        ridge().nystrom(5).fit(x.view(), y.view()),
        "for RBF and polynomial kernels",
    );
    let many = Tensor::<f32>::zeros(&[3_000_000]).unwrap();
    check(
        ridge()
            .kernel(Kernel::Rbf { gamma: None })
            .fit(many.view(), many.view()),
        "use the Nystrom approximation",
    );

    check(
        Ridge::params()
            .folds(Folds::Blocked(11))
            .fit(x.view(), y.view()),
        "at least 11 samples, but there are 10",
    );
    check(
        Ridge::params()
            .folds(Folds::Shuffled(1))
            .fit(x.view(), y.view()),
        "the number of folds is 1",
    );
    check(
        ridge().fit_weighted(x.view(), y.view(), &[1.0; 9]),
        "the weights have 9",
    );
    check(
        ridge().fit_weighted(x.view(), y.view(), &[-1.0; 10]),
        "weight 0 is -1",
    );
    check(
        ridge().fit_weighted(x.view(), y.view(), &[0.0; 10]),
        "all weights are zero",
    );
    (0..10).for_each(|i| y[[i, 2, 1]] = f64::NAN);
    check(
        ridge().missing(true).fit(x.view(), y.view()),
        "index [2, 1] is never observed",
    );
}

#[test]
fn statistics_that_do_not_fit_together_are_refused_and_unchanged() {
    let (x, y) = data();
    let params = Ridge::params().ridge(1.0);
    let mut statistics = params.statistics();
    let mut other = params.statistics();
    check(params.fit_statistics(&statistics), "there are no samples");
    statistics.update(x.view(), y.view()).unwrap();
    other.update(x.view(), x.view()).unwrap();
    let before = statistics.clone();
    check(
        statistics.merge(&other),
        "responses must have shape 4x3, but has shape 2x3",
    );
    check(
        statistics.update(y.view(), y.view()),
        "inputs must have shape 2x3",
    );
    check(
        statistics.merge(&Holrr::params().statistics()),
        "different methods or numbers of folds",
    );
    assert_eq!(statistics, before);
    check(Ridge::params().fit_statistics(&statistics), "only one fold");
    check(
        Holrr::params()
            .ranks([2, 2, 2])
            .ridge(1.0)
            .fit_statistics(&statistics),
        "use the fitted subspaces",
    );
    check(
        params
            .kernel(Kernel::Precomputed)
            .fit_statistics(&statistics),
        "do not keep the samples",
    );

    let mut record = serde_json::to_value(&statistics).unwrap();
    *record.pointer_mut("/V1/parts/0/cross/shape").unwrap() = serde_json::json!([6, 3, 4]);
    assert!(serde_json::from_value::<Statistics>(record).is_err());
}
