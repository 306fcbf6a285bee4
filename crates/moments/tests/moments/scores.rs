//! Score functions against finite differences of their densities, and against known answers.

use std::f64::consts::TAU;

use crate::cases::*;

/// Checks `Sₘ(v, …, v) = (−1)ᵐ·p⁽ᵐ⁾/p` on the plane, and that every form of `Sₘ` agrees.
fn check(
    score: &dyn ScoreFunction,
    log_density: impl Fn(MatrixRef<'_>) -> Result<Vec<f64>>,
    tolerance: f64,
) -> Result<()> {
    let x = normal(600, 2, 5);
    let vectors = normal(2, 4, 6);
    let weights = normal(600, 2, 7);
    let h = 5e-4;
    for order in 1..=3 {
        let dense = score.dense(order, x.view(), weights.view())?.into_matrix();
        let applied = score.applied(order, x.view(), &weights.view().column(1), vectors.view())?;
        for column in 0..4 {
            let v = vectors.view().column(column);
            let images = score.contracted(order, x.view(), &v)?;
            let expected = product(weights.t(), images.view());
            assert_close(
                &contract(dense.as_slice(), order, &v),
                expected.as_slice(),
                tolerance,
            );
            assert_close(&applied.view().column(column), expected.row(1), tolerance);
            for i in [0, 1, 2, 599] {
                let logs = log_density(
                    matrix(5, 2, |k, j| x[[i, j]] + (k as f64 - 2.0) * h * v[j]).view(),
                )?;
                let p = Vec::from_iter(logs.iter().map(|log| (log - logs[2]).exp_m1()));
                let differences = [
                    (p[1] - p[3]) / (2.0 * h),
                    (p[1] + p[3]) / (h * h),
                    (p[0] - 2.0 * p[1] + 2.0 * p[3] - p[4]) / (2.0 * h * h * h),
                ];
                // Third differences keep about four digits.
                assert_close(
                    &[vector::dot(images.row(i), &v)],
                    &[differences[order - 1]],
                    [2e-5, 5e-5, 1e-3][order - 1],
                );
                assert_close(
                    &contract(score.at(order, x.row(i))?.as_slice(), order, &v),
                    images.row(i),
                    tolerance,
                );
            }
        }
    }
    Ok(())
}

#[test]
fn every_model_matches_finite_differences_of_its_density() -> Result<()> {
    let one = gaussian([0.3, -0.2], [1.5, 0.4, 0.7]);
    let two = mixture();
    check(&one, |x| one.log_density(x), 1e-11)?;
    check(&two, |x| two.log_density(x), 1e-11)?;
    check(&OnlyFirst(mixture()), |x| two.log_density(x), 1e-5)?;
    let x = two.sample(2000, 0)?;
    let matching = ScoreMatching::params;
    for energy in [
        matching().degree(4).units(6).fit(x.view())?,
        matching().units(0).fit(x.view())?,
        AutoEncoder::params().units(6).max_steps(60).fit(x.view())?,
    ] {
        check(&energy, |x| energy.log_density(x), 1e-10)?;
    }
    Ok(())
}

#[test]
fn densities_are_normalised_and_one_component_is_a_gaussian() -> Result<()> {
    let one = gaussian([1.0, 0.0], [2.0, 1.0, 2.0]);
    let alone = GaussianMixture::new(vec![1.0], vec![one.clone()])?;
    let x = MatrixRef::from_row(&[2.0, 1.0]);
    for logs in [one.log_density(x)?, alone.log_density(x)?] {
        assert_close(&logs, &[-1.0 / 3.0 - (TAU * 3f64.sqrt()).ln()], 1e-14);
    }
    for order in 1..=3 {
        assert_close(
            alone.at(order, &[40.0, -3.0])?.as_slice(),
            one.at(order, &[40.0, -3.0])?.as_slice(),
            1e-13,
        );
    }
    Ok(())
}

#[test]
fn differences_hold_where_a_density_is_flat_or_its_score_is() -> Result<()> {
    for x in [0.0, 1e-3, 0.05, 2.0f64] {
        let quartic = Line(|x| x * x * x);
        assert_close(
            quartic.at(2, &[x])?.as_slice(),
            &[x.powi(6) - 3.0 * x * x],
            1e-5,
        );
        assert_close(
            quartic.at(3, &[x])?.as_slice(),
            &[x.powi(9) - 9.0 * x.powi(5) + 6.0 * x],
            1e-5,
        );
    }
    for order in 1..=3 {
        assert_close(Line(f64::tanh).at(order, &[16.0])?.as_slice(), &[1.0], 1e-6);
    }
    assert_close(
        &[1e-100 * Line(|x| 1e50 * (1e50 * x).tanh()).at(2, &[0.0])?[[0, 0]]],
        &[-1.0],
        1e-6,
    );
    assert_close(
        &[1e100 * Line(|x| 1e-50 * (1e-50 * x).tanh()).at(2, &[0.0])?[[0, 0]]],
        &[-1.0],
        1e-6,
    );
    assert_close(
        Line(|x| x - 1e6).at(3, &[1e6 + 2.0])?.as_slice(),
        &[2.0],
        1e-4,
    );
    Ok(())
}

#[test]
fn em_recovers_a_mixture_at_any_scale_and_offset() -> Result<()> {
    let truth = mixture();
    let x = truth.sample(8000, 0)?;
    for (scale, offset) in [(1.0, 0.0), (1.0, 1e6), (1e100, 0.0), (1e-100, 0.0)] {
        let x = affine(&x, scale, offset);
        let fit = GaussianMixture::params(2).restarts(1).fit(x.view())?;
        assert_close(fit.model.weights(), truth.weights(), 0.02);
        assert_close(
            &[fit.log_likelihood],
            &[fit.model.log_density(x.view())?.iter().sum::<f64>() / 8000.0],
            1e-10,
        );
        for (found, planted) in fit.model.components().iter().zip(truth.components()) {
            assert_close(
                &Vec::from_iter(found.mean().iter().map(|mean| (mean - offset) / scale)),
                planted.mean(),
                0.06,
            );
            assert_close(
                affine(found.covariance(), scale.powi(-2), 0.0).as_slice(),
                planted.covariance().as_slice(),
                0.08,
            );
        }
    }
    Ok(())
}

#[test]
fn score_matching_recovers_a_double_well() -> Result<()> {
    // The quantiles of p ∝ exp(x² − x⁴/2), which have no sampling noise.
    let grid = Vec::from_iter((-40_000..=40_000).map(|i| f64::from(i) * 1e-4));
    let mut total = 0.0;
    let masses = Vec::from_iter(grid.iter().map(|x| {
        total += (x * x - x.powi(4) / 2.0).exp();
        total
    }));
    let x = matrix(20_000, 1, |i, _| {
        grid[masses.partition_point(|&mass| mass < total * (i as f64 + 0.5) / 20_000.0)]
    });
    let theta = match_scores(x.view(), 4, |x, gradients, laplacians| {
        let x = x[0];
        gradients
            .as_mut_slice()
            .copy_from_slice(&[1.0, 2.0 * x, 3.0 * x * x, 4.0 * x * x * x]);
        laplacians.copy_from_slice(&[0.0, 2.0, 6.0 * x, 12.0 * x * x]);
    })?;
    assert_close(&theta, &[0.0, 1.0, 0.0, -0.5], 0.01);
    let energy = ScoreMatching::params().degree(4).units(0).fit(x.view())?;
    for x in [-1.5, 0.3, 1.0] {
        assert_close(
            energy.at(1, &[x])?.as_slice(),
            &[2.0 * x * x * x - 2.0 * x],
            0.01,
        );
    }
    Ok(())
}

/// The root of the mean squared error of `S₁`, as a share of that of the truth.
fn score_error(found: &dyn ScoreFunction, truth: &GaussianMixture, scale: f64) -> Result<f64> {
    let x = truth.sample(1000, 9)?;
    let mut errors = affine(&found.first(affine(&x, scale, 0.0).view())?, scale, 0.0);
    let expected = truth.first(x.view())?;
    errors.add_scaled(-1.0, &expected);
    Ok(vector::norm(errors.as_slice()) / vector::norm(expected.as_slice()))
}

#[test]
fn score_matching_learns_a_mixture_that_a_gaussian_cannot() -> Result<()> {
    let x = mixture().sample(8000, 0)?;
    let baseline = score_error(&Gaussian::params().fit(x.view())?, &mixture(), 1.0)?;
    for scale in [1.0, 1e100, 1e-100] {
        let error = score_error(
            &ScoreMatching::params()
                .units(50)
                .fit(affine(&x, scale, 0.0).view())?,
            &mixture(),
            scale,
        )?;
        assert!(error < baseline / 2.5, "{error} against {baseline}");
    }
    Ok(())
}

#[test]
fn an_auto_encoder_learns_the_score_of_the_smoothed_density() -> Result<()> {
    let single = GaussianMixture::new(vec![1.0], vec![gaussian([3.0, 0.0], [2.0, 0.8, 1.0])])?;
    for (truth, scale, most) in [
        (single, 1.0, 0.05),
        (mixture(), 1e100, 0.15),
        (mixture(), 1e-100, 0.15),
    ] {
        let smooth = |part: &Gaussian| {
            let mut covariance = part.covariance().clone();
            covariance.add_diagonal(0.49);
            Gaussian::new(part.mean().to_vec(), covariance)
        };
        let smoothed = GaussianMixture::new(
            truth.weights().to_vec(),
            truth
                .components()
                .iter()
                .map(smooth)
                .collect::<Result<_>>()?,
        )?;
        let found = AutoEncoder::params()
            .noise(0.7 * scale)
            .units(24)
            .max_steps(1200)
            .fit(affine(&truth.sample(10_000, 0)?, scale, 0.0).view())?;
        let error = score_error(&found, &smoothed, scale)?;
        assert!(error < most, "{error}");
    }
    Ok(())
}
