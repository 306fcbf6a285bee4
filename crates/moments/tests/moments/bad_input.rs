//! What is refused, what never panics, and what every estimator shares.

use std::ops::ControlFlow;

use polyad_moments::tensor_core::Observer;
use proptest::prelude::*;

use crate::cases::*;

/// Fits every estimator, and gives its output on the samples.
fn outputs(
    x: MatrixRef<'_>,
    y: &[f64],
    count: usize,
    seed: u64,
    observer: &Observer,
) -> Vec<Result<Vec<f64>>> {
    let classes = Vec::from_iter(y.iter().map(|&y| u32::from(y > 0.0)));
    let watch = || observer.clone();
    let bits = Vec::from_iter(classes.iter().map(|&class| f64::from(class)));
    let stein = |score: &dyn ScoreFunction| {
        SteinMoment::params(3)
            .seed(seed)
            .observer(watch())
            .fit(score, x, y)
            .map(|found| [found.moment.into_vec(), found.noise].concat())
    };
    let mut all = vec![
        Pca::params()
            .rank(count)
            .whiten(true)
            .fit(x)
            .and_then(|model| model.transform(x))
            .map(Matrix::into_vec),
        Cca::params()
            .fit(x, MatrixRef::from_row(y).t())
            .and_then(|model| model.score(x, MatrixRef::from_row(y).t())),
        Gaussian::params().fit(x).and_then(|score| stein(&score)),
        Gaussian::params()
            .fit(x)
            .and_then(|score| stein(&OnlyFirst(score))),
        GaussianMixture::params(count)
            .max_steps(3)
            .restarts(1)
            .seed(seed)
            .observer(watch())
            .fit(x)
            .and_then(|fit| stein(&fit.model)),
        ScoreMatching::params()
            .degree(3)
            .units(count)
            .seed(seed)
            .observer(watch())
            .fit(x)
            .and_then(|score| stein(&score)),
        AutoEncoder::params()
            .units(count)
            .max_steps(3)
            .seed(seed)
            .observer(watch())
            .fit(x)
            .and_then(|score| stein(&score)),
        Subspace::params(count)
            .seed(seed)
            .observer(watch())
            .fit(x, y)
            .and_then(|model| model.transform(x))
            .map(Matrix::into_vec),
    ];
    for start in [Start::Moments, Start::Random] {
        for (activation, bias) in [
            (Activation::Tanh, true),
            (Activation::Relu, true),
            (Activation::Relu, false),
        ] {
            all.push(
                Network::params(count)
                    .activation(activation)
                    .bias(bias)
                    .start(start)
                    .max_steps(3)
                    .seed(seed)
                    .observer(watch())
                    .fit(x, y)
                    .and_then(|fit| fit.model.predict(x)),
            );
        }
        for (link, y) in [(Link::Linear, y), (Link::Logistic, &bits)] {
            all.push(
                GlmMixture::params(count)
                    .link(link)
                    .start(start)
                    .max_steps(3)
                    .seed(seed)
                    .observer(watch())
                    .fit(x, y)
                    .and_then(|fit| fit.model.predict(x)),
            );
        }
    }
    for (directions, head) in [
        (Directions::SecondOrder, Head::Softmax),
        (Directions::ThirdOrder, Head::Ridge),
        (Directions::Pairs, Head::Softmax),
        (Directions::Random, Head::Ridge),
    ] {
        let features = SteinFeatures::params(count)
            .directions(directions)
            .seed(seed)
            .observer(watch());
        all.push(
            SteinClassifier::params(features)
                .head(head)
                .posteriors(count / 2)
                .max_steps(3)
                .fit(x, &classes)
                .and_then(|model| model.probabilities(x))
                .map(Matrix::into_vec),
        );
    }
    all
}

/// The estimators that take no observer come first.
const UNWATCHED: usize = 2;

fn entry() -> impl Strategy<Value = f64> {
    prop::sample::select(vec![
        0.0,
        1.0,
        -1.0,
        1e6,
        1e100,
        1e-100,
        1e154,
        1e-160,
        1e300,
        f64::MAX,
        5e-324,
    ])
}

proptest! {
    #![proptest_config(config(250))]


    #[test]
    fn any_data_gives_finite_numbers_or_an_error(
        rows in prop_oneof![0..6usize, 6..60usize],
        cols in 0..4usize,
        count in 0..4usize,
        kind in 0..8usize,
        odd in entry(),
        seed: u64,
    ) {
        let z = normal(rows, cols + 1, seed);
        let x = matrix(rows, cols, |i, j| match (kind, z[[i, j]]) {
            (0, z) => odd * z.tanh(),
            (1, z) if j == 0 => odd * z.tanh(),
            (2, _) if i + j == 1 => odd,
            (3, z) => odd + z,
            (4, z) => z.signum(),
            (5, _) => z[[i % 3, 0]],
            (_, z) => z,
        });
        let y = labels(
            &z,
            |z| if kind == 6 { odd } else { 1.0 } * (3.0 * z[0]).tanh(),
        );
        for (index, output) in outputs(x.view(), &y, count, seed, &Observer::default())
            .into_iter()
            .enumerate()
        {
            prop_assert!(
                output.iter().flatten().all(|value| value.is_finite()),
                "estimator {index}"
            );
        }
    }
}

fn sample() -> (Matrix, Vec<f64>) {
    let x = normal(4000, 3, 0);
    let y = labels(&x, |x| (2.0 * x[0] + 0.5).tanh() + (x[1] - 0.7).max(0.0));
    (x, y)
}

#[test]
fn the_same_seed_gives_the_same_bits_and_every_fit_can_be_cancelled() {
    let (x, y) = sample();
    let run = |x, seed, observer: &Observer| outputs(x, &y, 2, seed, observer);
    let first = run(x.view(), 1, &Observer::default());
    assert!(
        first.iter().all(Result::is_ok),
        "{:?}",
        Vec::from_iter(first.iter().map(|output| output.as_ref().err()))
    );
    assert!(
        first == run(x.view(), 1, &Observer::default())
            && first != run(x.view(), 2, &Observer::default())
    );
    let by_columns = x.t().to_matrix();
    for (found, expected) in run(by_columns.t(), 1, &Observer::default())
        .into_iter()
        .zip(first)
    {
        assert_close(&found.unwrap(), &expected.unwrap(), 1e-6);
    }
    for output in run(x.view(), 1, &Observer::new(|_| ControlFlow::Break(())))
        .into_iter()
        .skip(UNWATCHED)
    {
        assert_fails(output, "cancel");
    }
}

#[test]
fn numbers_that_are_not_finite_and_wrong_counts_are_refused() {
    let mut x = normal(50, 3, 0);
    let mut y = normal(50, 1, 1).into_vec();
    let accepted = |x: &Matrix, y: &[f64]| {
        outputs(x.view(), y, 2, 0, &Observer::default())
            .iter()
            .filter(|output| output.is_ok())
            .count()
    };
    // PCA reads no labels.
    assert_eq!(accepted(&x, &y[1..]), 1);
    y[3] = f64::NAN;
    assert!(Network::params(1).fit(x.view(), &y).is_err());
    (x[[7, 1]], y[3]) = (f64::INFINITY, 0.0);
    assert_eq!(accepted(&x, &y), 0);
    let point = MatrixRef::from_row(&[1.0]);
    let nan = MatrixRef::from_row(&[f64::NAN]);
    for score in [
        &Gaussian::standard(1).unwrap() as &dyn ScoreFunction,
        &Line(|x| x),
    ] {
        assert!(
            score.applied(2, point, &[f64::NAN], point).is_err()
                && score.applied(2, point, &[1.0], nan).is_err()
        );
        assert!(score.contracted(2, point, &[f64::NAN]).is_err() && score.at(3, &[1e150]).is_err());
        assert!(
            score.at(0, &[1.0]).is_err()
                && score.at(4, &[1.0]).is_err()
                && score.at(1, &[1.0, 2.0]).is_err()
        );
    }
    assert!(Line(f64::ln).at(1, &[-1.0]).is_err());
}

#[test]
fn each_refusal_says_what_is_wrong() {
    let (x, y) = sample();
    let wide = normal(5, 8, 0);
    let singular = padded(&x);
    let two = labels(&x, |x| u32::from(x[0] > 0.0));
    assert_fails(
        Gaussian::params().ridge(1e-30).fit(singular.view()),
        "singular",
    );
    assert!(ScoreMatching::params().fit(singular.view()).is_ok());
    assert!(
        Gaussian::params().fit(singular.view()).is_ok()
            && GaussianMixture::params(2)
                .max_steps(2)
                .fit(singular.view())
                .is_ok()
    );
    assert_fails(
        Network::params(1).dimensions(8).fit(wide.view(), &y[..5]),
        "too few",
    );
    assert_fails(
        GlmMixture::params(2)
            .dimensions(8)
            .fit(wide.view(), &y[..5]),
        "too few",
    );
    let x = x.view();
    assert_fails(
        SteinFeatures::params(2).fit(x, &vec![3u32; 4000]),
        "one class",
    );
    assert_fails(LinearClassifier::params().fit(x, &[0; 4000]), "one class");
    assert_fails(
        GlmMixture::params(2)
            .link(Link::Logistic)
            .fit(x, &[1.0; 4000]),
        "one class",
    );
    assert_fails(
        GlmMixture::params(2).link(Link::Logistic).fit(x, &y),
        "0 or 1",
    );
    assert_fails(Network::params(1).fit(x, &[0.1; 4000]), "never vary");
    assert_fails(
        Pca::params().fit(affine(&wide, 0.0, 0.1).view()),
        "never vary",
    );
    assert_fails(Pca::params().rank(4).fit(singular.view()), "at most 3");
    assert_fails(Subspace::params(4).fit(x, &y), "at most 3");
    assert_fails(SteinFeatures::params(7).fit(x, &two), "at most 6");
}

#[test]
fn a_vanishing_moment_is_reported_and_other_starts_take_over() -> Result<()> {
    let x = normal(4000, 6, 0);
    let supported = |evidence: Option<Evidence>| evidence.unwrap().supported();
    for seed in 1..4 {
        let noise = normal(4000, 1, seed).into_vec();
        let network = Network::params(2).activation(Activation::Relu).max_steps(3);
        assert_eq!(supported(network.fit(x.view(), &noise)?.evidence), 0);
        assert_eq!(Subspace::params(2).fit(x.view(), &noise)?.supported(), 0);
        assert_eq!(
            supported(
                GlmMixture::params(2)
                    .max_steps(3)
                    .fit(x.view(), &noise)?
                    .evidence
            ),
            0
        );
    }
    let line = Network::params(1).fit(x.view(), &labels(&x, |x| 2.0 * x[0] - x[1]))?;
    assert!(line.error < 0.01, "{}", line.error);
    // Opposite slopes have no third moment.
    let opposite = labels(&x, |x| x[0] * (1e3 * x[5]).sin().signum());
    let slopes = GlmMixture::params(2).fit(x.view(), &opposite)?.model;
    assert_close(
        &[slopes.coefficients()[[0, 0]] * slopes.coefficients()[[1, 0]]],
        &[-1.0],
        1e-3,
    );
    let fit = Network::params(3)
        .max_steps(0)
        .fit(x.view(), &labels(&x, |x| (2.0 * x[0]).tanh()))?;
    assert_eq!(fit.evidence.unwrap().supported(), 1);
    Ok(())
}

#[test]
fn huge_classes_and_misfit_unlabelled_samples_are_refused() {
    let (x, y) = sample();
    let x = x.view();
    let classes = Vec::from_iter(y.iter().map(|&y| u32::MAX * u32::from(y > 0.0)));
    assert!(
        SteinFeatures::params(2).fit(x, &classes).is_err()
            && LinearClassifier::params().fit(x, &classes).is_err()
    );
    assert_fails(
        Network::params(1).fit_with_unlabeled(x, &y, x.columns(0..2)),
        "2 columns",
    );
    assert!(
        Network::params(1)
            .fit_with_unlabeled(x, &y, MatrixRef::from_row(&[f64::NAN; 3]))
            .is_err()
    );
}
