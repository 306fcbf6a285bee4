//! Fits of more columns than rows, and of few components among many, against the fits from a
//! covariance matrix and against planted answers.

use polyad_moments::tensor_core::linalg::svd;
use polyad_moments::tensor_core::passes::{Plan, Step};
use proptest::prelude::*;

use crate::cases::*;

/// Rows with offsets, units that span six decades, a constant column and a repeated one. The last
/// `copies` of them repeat the first.
fn awkward(rows: usize, cols: usize, copies: usize, seed: u64) -> Matrix {
    let x = padded(&distorted(&skewed(rows - copies, cols - 2, seed)));
    matrix(rows, cols, |i, j| x[[i % x.rows(), j]])
}

/// Noise around the centre of class `i % count`.
fn clusters(rows: usize, cols: usize, count: usize, spread: f64, seed: u64) -> Matrix {
    let centers = normal(count, cols, seed ^ 1);
    let noise = normal(rows, cols, seed);
    matrix(rows, cols, |i, j| {
        50.0 + spread * centers[[i % count, j]] + noise[[i, j]]
    })
}

fn is_planted_partition(found: &[u32], count: usize) -> bool {
    let pairs = (0..found.len()).flat_map(|i| (0..count).map(move |c| (i, c)));
    { pairs }.all(|(i, c)| (found[i] == found[c]) == (i % count == c))
}

proptest! {
    #![proptest_config(config(16))]

    #[test]
    fn components_of_few_rows_are_singular_vectors(
        rows in 8..25usize,
        cols in 30..60usize,
        copies in 0..3usize,
        huge in 0..7i32,
        seed: u64,
    ) {
        let mut x = awkward(rows, cols, copies, seed);
        x.iter_rows_mut().for_each(|row| row[2] *= 10f64.powi(huge));
        let pca = Pca::params().whiten(true).fit(x.view())?;
        assert_eq!(pca.rank(), rows - copies - 1);
        let center = mean(&x);
        let centered = matrix(rows, cols, |i, j| x[[i, j]] - center[j]);
        let values = svd(centered.view())?.values;
        for (variance, value) in pca.variances().iter().zip(&values) {
            let found = (variance * (rows - 1) as f64).sqrt();
            assert!((found - value).abs() < 1e-10 * value + 1e-14 * values[0]);
        }
        let z = pca.transform(x.view())?;
        let white = diagonal(&vec![1.0 - 1.0 / rows as f64; pca.rank()]);
        assert_close(covariance(&z, &z).as_slice(), white.as_slice(), 1e-4);
    }

    #[test]
    fn canonical_pairs_of_few_rows_are_those_of_the_covariance(
        rows in 12..25usize,
        second in prop_oneof![4..8usize, 26..40usize],
        copies in 0..7usize,
        ridge in prop_oneof![Just(0.0), Just(2.0)],
        seed: u64,
    ) {
        let x = awkward(rows, 30, copies, seed);
        let y = awkward(rows, second, 0, seed ^ 1);
        let both = matrix(rows, 30 + second, |i, j| {
            if j < 30 { x[[i, j]] } else { y[[i, j - 30]] }
        });
        let params = Cca::params().rank(2).ridge(ridge);
        let found = params.fit(x.view(), y.view())?;
        let expected = params.fit_moments(&Moments::of(2, both.view())?, 30)?;
        assert_close(found.correlations(), expected.correlations(), 1e-7);
        let a = found.x().transform(x.view())?;
        let b = found.y().transform(y.view())?;
        let paired = diagonal(found.correlations());
        assert_close(covariance(&a, &b).as_slice(), paired.as_slice(), 1e-7);
    }

    #[test]
    fn sources_of_few_rows_are_those_of_a_fit_in_passes(cols in 61..90usize, seed: u64) {
        let mut random = Random::new(seed);
        let sources = matrix(60, 2, |_, _| random.normal().powi(3));
        let mut x = product(sources.view(), normal(2, cols, seed ^ 1).view());
        x.add_scaled(0.01, &affine(&normal(60, cols, seed ^ 2), 1.0, 1e4));
        let params = Ica::params().rank(2).refine(false);
        let found = params.fit(x.view())?;
        let mut plan = params.plan()?;
        let expected = loop {
            let mut sums = plan.start();
            sums.update(x.view())?;
            match plan.step(sums)? {
                Step::Again(next) => plan = next,
                Step::Done(fit) => break fit,
            }
        };
        assert_close(&found.spectrum, &expected.spectrum, 1e-9);
        assert_close(found.model.mixing().as_slice(), expected.model.mixing().as_slice(), 1e-6);
        let s = found.model.transform(x.view())?;
        assert_close(covariance(&s, &s).as_slice(), diagonal(&[1.0; 2]).as_slice(), 1e-9);
        assert_close(covariance(&s, &x).as_slice(), found.model.mixing().as_slice(), 1e-9);
    }

    #[test]
    fn a_classifier_of_few_rows_is_that_of_the_same_rows_repeated(ridge in 0.01..3.0, seed: u64) {
        let x = clusters(12, 30, 3, 0.5, seed);
        let repeated = matrix(36, 30, |i, j| x[[i % 12, j]]);
        let classes = Vec::from_iter((0..36).map(|i| i % 3));
        let later = clusters(9, 30, 3, 0.5, seed ^ 2);
        for head in [Head::Ridge, Head::Softmax] {
            let params = LinearClassifier::params().head(head).ridge(ridge).max_steps(200);
            let found = params.fit(x.view(), &classes[..12])?;
            let expected = params.fit(repeated.view(), &classes)?;
            assert_close(found.weights().as_slice(), expected.weights().as_slice(), 1e-3);
            assert_eq!(found.predict(later.view())?, expected.predict(later.view())?);
        }
    }

    #[test]
    fn the_baseline_of_a_dictionary_codes_by_the_axes(sparsity in 1..=9usize, seed: u64) {
        let x = normal(5, 9, seed);
        let axes = Dictionary::new(Matrix::identity(9)?, sparsity)?;
        assert_close(&[axes.baseline_score(x.view())?], &[axes.score(x.view())?], 1e-12);
    }
}

proptest! {
    #![proptest_config(config(4))]

    #[test]
    fn clusters_are_found_and_counted_among_many_columns(count in 2..5usize, seed: u64) {
        let x = clusters(120, 400, count, 0.8, seed);
        let counted = SphericalMixture::params(None).fit(x.view())?.model;
        assert!(is_planted_partition(&counted.predict(x.view())?, count));
        let diagonal = DiagonalMixture::params(count).fit(x.view())?.model;
        assert!(is_planted_partition(&diagonal.predict(x.view())?, count));
        for start in [MixtureStart::Auto, MixtureStart::Moments] {
            let fit = SphericalMixture::params(count).start(start).fit(x.view())?;
            assert!(is_planted_partition(&fit.model.predict(x.view())?, count));
            assert!(fit.spectrum[count - 2] > 3.0 * fit.spectrum[count - 1]);
        }
    }
}

#[test]
fn iteration_finds_strong_components_exactly_and_flat_ones_nearly() -> Result<()> {
    for (rows, cols) in [(700, 800), (800, 700)] {
        let mut x = affine(&normal(rows, cols, 0), 1.0, 1e3);
        let strong = normal(rows, 3, 1)
            .view()
            .matmul(normal(3, cols, 2).view())?;
        x.add_scaled(1.0, &strong);
        x.iter_rows_mut().for_each(|row| row[5] *= 1e4);
        let found = Pca::params().rank(8).whiten(true).fit(x.view())?;
        let moments = Moments::of(2, x.view())?;
        let exact = Pca::params().rank(8).fit_moments(&moments)?;
        for (k, pair) in found.variances().iter().zip(exact.variances()).enumerate() {
            let tolerance = if k < 4 { 1e-7 } else { 3e-3 };
            assert!((pair.0 / pair.1 - 1.0).abs() < tolerance, "{k}: {pair:?}");
        }
        let z = found.transform(x.view())?;
        let white = diagonal(&[1.0 - 1.0 / rows as f64; 8]);
        assert_close(covariance(&z, &z).as_slice(), white.as_slice(), 1e-8);
    }
    Ok(())
}

#[test]
fn a_few_canonical_pairs_of_many_are_the_first_of_all() -> Result<()> {
    let x = normal(600, 220, 0);
    let mut y = normal(600, 210, 1);
    (0..600).for_each(|i| y[[i, 0]] += 3.0 * x[[i, 1]]);
    let all = Cca::params().fit(x.view(), y.view())?;
    let few = Cca::params().rank(3).fit(x.view(), y.view())?;
    assert_close(few.correlations(), &all.correlations()[..3], 1e-9);
    assert_close(&few.score(x.view(), y.view())?, few.correlations(), 1e-9);
    Ok(())
}

#[test]
fn the_moments_of_a_tall_mixture_need_only_the_leading_axes() -> Result<()> {
    let x = clusters(600, 210, 3, 1.0, 0);
    let params = SphericalMixture::params(3).start(MixtureStart::Moments);
    let fit = params.max_steps(0).fit(x.view())?;
    assert!(is_planted_partition(&fit.model.predict(x.view())?, 3));
    let values = svd(covariance(&x, &x).view())?.values;
    let noise = values[2..].iter().sum::<f64>() / 208.0;
    let expected = Vec::from_iter(values[..6].iter().map(|value| value - noise));
    assert_close(&fit.spectrum, &expected, 1e-8);
    Ok(())
}

#[test]
fn an_entry_that_is_not_finite_is_named_by_its_place_among_all_rows() {
    let mut x = normal(700, 3, 0);
    x[[601, 2]] = f64::NAN;
    let whole = x.view().as_tensor().unwrap().check_finite().unwrap_err();
    let summed = Moments::of(2, x.view()).unwrap_err();
    assert_eq!(summed.to_string(), whole.to_string());
}

#[test]
fn networks_and_regressions_of_few_rows_predict_from_all_columns() -> Result<()> {
    let causes = normal(100, 3, 0);
    let x = affine(&product(causes.view(), normal(3, 150, 1).view()), 1.0, 0.5);
    let training = x.view().row_range(0..80);
    let later = x.view().row_range(80..100);
    let slopes = Vec::from_iter(causes.iter_rows().map(|row| row[0] - row[2]));
    let y = Vec::from_iter(slopes.iter().map(|slope| slope.tanh()));
    let params = Network::params(1).activation(Activation::Tanh);
    let network = params.dimensions(3).fit(training, &y[..80])?.model;
    assert!(network.score(later, &y[80..])?.rmse < 1e-3);
    let params = GlmMixture::params(1).dimensions(3);
    let regression = params.fit(training, &slopes[..80])?.model;
    assert!(regression.score(later, &slopes[80..])?.rmse < 0.05);
    Ok(())
}

/// A covariance matrix of these columns would take 320 GB.
#[test]
fn no_estimator_needs_the_covariance_of_very_many_columns() -> Result<()> {
    let x = clusters(12, 200_000, 2, 1.0, 0);
    let x = x.view();
    let classes = Vec::from_iter((0..12).map(|i| i % 2));
    let y = Vec::from_iter(classes.iter().map(|&class| f64::from(class)));
    assert_eq!(Ica::params().rank(2).fit(x)?.model.mixing().rows(), 2);
    let cca = Cca::params()
        .ridge(1.0)
        .fit(x, MatrixRef::from_row(&y).t())?;
    assert!(cca.score(x, MatrixRef::from_row(&y).t())?[0] > 0.99);
    let mixture = SphericalMixture::params(2).fit(x)?.model;
    assert!(is_planted_partition(&mixture.predict(x)?, 2));
    assert_eq!(
        LinearClassifier::params().fit(x, &classes)?.predict(x)?,
        classes
    );
    let along = Subspace::params(1).fit(x, &y)?.transform(x)?;
    assert!((0..12).all(|i| (along[[i, 0]] * along[[0, 0]] > 0.0) == (i % 2 == 0)));
    assert!(Dictionary::params(2).max_steps(1).fit(x)?.error < 0.03);
    Ok(())
}
