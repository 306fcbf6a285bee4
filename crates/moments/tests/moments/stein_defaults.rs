//! Stein features with nothing set, against logistic regression on standardised columns.

use crate::cases::*;

const TEST_ROWS: usize = 1000;

/// The rows before the last [`TEST_ROWS`] train.
struct Table {
    x: Matrix,
    classes: Vec<u32>,
}

impl Table {
    /// Standard normal rows that `shape` changes by their class, in units that span eight decades.
    fn new(
        [rows, cols]: [usize; 2],
        seed: u64,
        class: impl Fn(usize) -> u32,
        shape: impl Fn(u32, usize, f64) -> f64,
    ) -> Self {
        let z = normal(rows + TEST_ROWS, cols, seed);
        let unit = |j: usize| 10f64.powi((j % 9) as i32 - 4);
        let x = matrix(z.rows(), cols, |i, j| {
            unit(j) * (5.0 + shape(class(i), j, z[[i, j]]))
        });
        Self {
            classes: (0..x.rows()).map(class).collect(),
            x: padded(&x),
        }
    }

    fn rows(&self) -> usize {
        self.x.rows() - TEST_ROWS
    }

    fn training(&self) -> (MatrixRef<'_>, &[u32]) {
        (
            self.x.view().row_range(0..self.rows()),
            &self.classes[..self.rows()],
        )
    }

    /// The test error of logistic regression with a unit prior on the columns of `design`.
    fn logistic_error(&self, design: &Matrix) -> Result<f64> {
        let rows = self.rows();
        let train = design.view().row_range(0..rows).to_matrix();
        let variance =
            Pca::params().rank(1).fit(train.view())?.total_variance() / train.cols() as f64;
        let params = LinearClassifier::params().ridge(1.0 / (rows as f64 * variance));
        let model = params.fit(train.view(), &self.classes[..rows])?;
        Ok(model
            .score(
                design.view().row_range(rows..design.rows()),
                &self.classes[rows..],
            )?
            .error)
    }

    /// The test errors of the baseline, the classifier, and the baseline on the features.
    fn errors(&self) -> Result<[f64; 3]> {
        let (x, classes) = self.training();
        let center = mean(&x.to_matrix());
        let centered = |i, j| self.x[[i, j]] - center[j];
        let lengths = matrix(x.rows(), x.cols(), centered).column_norms();
        let standardized = matrix(self.x.rows(), x.cols(), |i, j| {
            centered(i, j) / lengths[j].max(1e-6) * (x.rows() as f64).sqrt()
        });
        let classifier = SteinClassifier::params(SteinFeatures::params(None)).fit(x, classes)?;
        let test = self.x.view().row_range(self.rows()..self.x.rows());
        Ok([
            self.logistic_error(&standardized)?,
            classifier.score(test, &self.classes[self.rows()..])?.error,
            self.logistic_error(&classifier.features().transform(self.x.view())?)?,
        ])
    }
}

#[test]
fn where_a_line_is_best_the_default_is_no_worse() -> Result<()> {
    let alternate = |i: usize| i as u32 % 2;
    let with_rare = |i: usize| if i % 50 == 7 { 2 } else { alternate(i) };
    // Only the columns with the smallest unit tell the classes apart.
    let shifted =
        |class: u32, j: usize, z: f64| z + f64::from(class) * f64::from(j.is_multiple_of(9));
    for seed in 0..3 {
        for table in [
            Table::new([60, 20], seed, alternate, shifted),
            Table::new([40, 120], seed, alternate, shifted),
            Table::new([100, 30], seed, with_rare, shifted),
        ] {
            let [baseline, classifier, features] = table.errors()?;
            // The errors on 1000 rows have a standard deviation of about 0.012.
            assert!(
                classifier.max(features) < baseline + 0.02,
                "{baseline} {classifier} {features}"
            );
        }
    }
    Ok(())
}

/// Each of three classes is narrow in a column of its own.
fn narrow_classes(seed: u64) -> Table {
    let narrowed = |class: u32, j: usize, z: f64| if j == class as usize { 0.1 * z } else { z };
    Table::new([300, 6], seed, |i| i as u32 % 3, narrowed)
}

#[test]
fn where_covariances_differ_the_default_gains() -> Result<()> {
    for seed in 0..3 {
        let [baseline, classifier, features] = narrow_classes(seed).errors()?;
        assert!(
            baseline > 0.55 && classifier.max(features) < 0.22,
            "{baseline} {classifier} {features}"
        );
    }
    Ok(())
}

#[test]
fn features_alone_and_from_sums_are_those_of_the_classifier() -> Result<()> {
    let table = narrow_classes(0);
    let (x, classes) = table.training();
    let mut sums = CrossMoments::new(2)?;
    sums.update(x, classes)?;
    let open = SteinFeatures::params(None);
    let classifier = SteinClassifier::params(open.clone()).fit(x, classes)?;
    assert_eq!(classifier.features(), &open.fit(x, classes)?);
    assert_fails(open.fit_moments(&sums), "number of features");
    for params in [open.clone(), open.shrinkage(0.3), SteinFeatures::params(4)] {
        assert_close(
            params
                .fit_moments_with_sample(&sums, x, classes)?
                .transform(x)?
                .as_slice(),
            params.fit(x, classes)?.transform(x)?.as_slice(),
            1e-5,
        );
    }
    Ok(())
}

#[test]
fn shrinkage_whitens_by_its_formula() -> Result<()> {
    for [rows, cols] in [[200, 4], [6, 9]] {
        let x = skewed(rows, cols, 0);
        let classes = Vec::from_iter((0..rows as u32).map(|i| i % 2));
        let features = SteinFeatures::params(1)
            .shrinkage(0.25)
            .fit(x.view(), &classes)?;
        let full = covariance(&x, &x);
        let shrunken = matrix(cols, cols, |i, j| {
            full[[i, j]] * if i == j { 1.0 } else { 0.75 }
        });
        let map = features.whitening().matrix();
        let found = product(map.t(), product(shrunken.view(), map.view()).view());
        assert_close(
            found.as_slice(),
            diagonal(&vec![1.0; cols.min(rows - 1)]).as_slice(),
            1e-9,
        );
    }
    Ok(())
}

#[test]
fn numbers_get_features_that_explain_them() -> Result<()> {
    for seed in 0..3 {
        let z = normal(1000, 5, seed);
        let y = labels(&z, |z| z[0].abs() + z[1].abs() + 0.5 * z[2]);
        let x = distorted(&z);
        let design = SteinFeatures::params(None)
            .fit(x.view(), &y)?
            .transform(x.view())?;
        let y = Matrix::from_vec(1000, 1, y)?;
        let correlation = Cca::params().fit(design.view(), y.view())?.correlations()[0];
        // The linear part alone has 0.51.
        assert!(correlation > 0.85, "{correlation}");
    }
    Ok(())
}

#[test]
fn the_smallest_tables_are_fitted() -> Result<()> {
    for rows in 2..8 {
        let x = matrix(rows, 3, |i, j| (i % 2 * 10 + i * j % 3) as f64);
        let classes = Vec::from_iter((0..rows as u32).map(|i| i % 2));
        let model = SteinClassifier::params(SteinFeatures::params(None)).fit(x.view(), &classes)?;
        assert_eq!(model.predict(x.view())?, classes);
    }
    Ok(())
}

#[test]
fn settings_without_effect_or_out_of_range_are_refused() {
    let table = narrow_classes(0);
    let (x, classes) = table.training();
    let params = SteinFeatures::params(2);
    for directions in [Directions::Pairs, Directions::Random] {
        let params = params
            .clone()
            .directions(directions)
            .score_model(ScoreModel::Mixture(2));
        assert_fails(params.fit(x, classes), "no score function");
    }
    assert_fails(params.shrinkage(1.5).fit(x, classes), "from 0 to 1");
}
