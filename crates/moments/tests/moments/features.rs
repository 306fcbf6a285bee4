//! Features against planted directions, and heads against their conditions of optimality.

use crate::cases::*;

#[test]
fn features_follow_the_planted_input() -> Result<()> {
    let z = normal(6000, 4, 0);
    let x = padded(&distorted(&z));
    let planted = z.view().columns(2..3).to_matrix();
    let classes = labels(&z, |z| u32::from(z[2].abs() > 0.7));
    let even = labels(&z, |z| z[2].cos());
    let odd = labels(&z, |z| z[2].sin());
    let correlation = |params: SteinFeaturesParams, y: Labels<'_>| {
        let found = params.fit(x.view(), y)?;
        let t = product(x.view(), found.weights()?.view());
        Ok::<_, Error>(
            covariance(&planted, &t)
                .as_slice()
                .iter()
                .fold(0.0, |most: f64, c| most.max(c.abs())),
        )
    };
    let params = |count, directions| SteinFeatures::params(count).directions(directions);
    for found in [
        correlation(params(1, Directions::SecondOrder), (&classes).into())?,
        correlation(params(1, Directions::SecondOrder), (&even).into())?,
        correlation(
            params(1, Directions::SecondOrder).score_model(ScoreModel::Mixture(2)),
            (&even).into(),
        )?,
        correlation(
            params(1, Directions::SecondOrder).score_model(ScoreModel::ScoreMatching),
            (&even).into(),
        )?,
        correlation(params(1, Directions::ThirdOrder), (&odd).into())?,
        correlation(params(2, Directions::Pairs), (&classes).into())?,
    ] {
        assert_close(&[found], &[1.0], 0.04);
    }
    Ok(())
}

#[test]
fn each_nonlinearity_is_its_formula() -> Result<()> {
    use Nonlinearity::*;
    let x = skewed(300, 3, 0);
    for (index, kind) in [Root, Split, Absolute, Square, Relu, Tanh]
        .into_iter()
        .enumerate()
    {
        let found = SteinFeatures::params(5)
            .nonlinearity(kind)
            .fit(x.view(), &labels(&x, |x| u32::from(x[0] > 0.0)))?;
        let t = product(
            matrix(300, 3, |i, j| x[[i, j]] - found.whitening().mean()[j]).view(),
            found.weights()?.view(),
        );
        let expected = matrix(300, 5, |i, j| {
            let t = t[[i, j]] - found.offsets()[j];
            [
                t.abs().sqrt(),
                t.max(0.0).sqrt(),
                t.abs(),
                t * t,
                t.max(0.0),
                t.tanh(),
            ][index]
        });
        assert_close(
            found.transform(x.view())?.as_slice(),
            expected.as_slice(),
            1e-10,
        );
    }
    Ok(())
}

#[test]
fn both_heads_reach_their_optimum_at_any_scale() -> Result<()> {
    let x = affine(&skewed(600, 3, 0), 1.0, 4.0);
    let classes = labels(&x, |x| {
        u32::from(x[0] > 4.0) + u32::from(x[1] * x[2] > 20.0)
    });
    let penalty = 0.05 * covariance(&x, &x).diagonal().iter().sum::<f64>() / 3.0;
    for (head, tolerance) in [(Head::Ridge, 1e-10), (Head::Softmax, 1e-3)] {
        let params = LinearClassifier::params().head(head).ridge(0.05);
        let model = params.fit(x.view(), &classes)?;
        let p = model.probabilities(x.view())?;
        let residuals = matrix(600, 3, |i, c| {
            f64::from(classes[i] as usize == c) - p[[i, c]]
        });
        assert_close(&mean(&residuals), &[0.0; 3], tolerance);
        assert_close(
            covariance(&x, &residuals).as_slice(),
            affine(model.weights(), penalty, 0.0).as_slice(),
            tolerance,
        );
        for x in [
            affine(&x, 1e100, 0.0),
            affine(&x, 1e-100, 0.0),
            affine(&x, 1.0, 1e6),
        ] {
            assert_close(
                params
                    .fit(x.view(), &classes)?
                    .probabilities(x.view())?
                    .as_slice(),
                p.as_slice(),
                10.0 * tolerance + 1e-8,
            );
        }
    }
    Ok(())
}

#[test]
fn a_few_labels_and_unlabelled_samples_beat_a_linear_classifier() -> Result<()> {
    let z = normal(2400, 4, 0);
    let more = padded(&distorted(&normal(2000, 4, 1)));
    // Class 1 has no samples.
    let x = padded(&distorted(&z));
    let classes = labels(&z, |z| 2 * u32::from(z[0] * z[1] > 0.0));
    let train = x.view().row_range(0..400);
    let test = x.view().row_range(400..2400);
    for (head, posteriors) in [(Head::Ridge, 0), (Head::Softmax, 3)] {
        let model = SteinClassifier::params(SteinFeatures::params(2))
            .head(head)
            .posteriors(posteriors)
            .fit_with_unlabeled(train, &classes[..400], more.view())?;
        let score = model.score(test, &classes[400..])?;
        let linear = LinearClassifier::params()
            .head(head)
            .fit(train, &classes[..400])?
            .score(test, &classes[400..])?;
        assert!(
            score.error < 0.15 && linear.error > 0.35,
            "{score:?} against {linear:?}"
        );
    }
    Ok(())
}
