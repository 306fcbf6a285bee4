//! Networks, subspaces and mixtures of GLMs against planted answers.

use std::sync::Arc;

use crate::cases::*;

/// The worst match of a planted row among those found.
fn cosine(found: &Matrix, planted: &Matrix) -> f64 {
    let best = |a: &[f64]| {
        found
            .iter_rows()
            .map(|b| (vector::dot(a, b) / vector::norm(a) / vector::norm(b)).abs())
            .fold(0.0, f64::max)
    };
    planted.iter_rows().map(best).fold(1.0, f64::min)
}

fn directions() -> Matrix {
    Matrix::from_vec(
        2,
        5,
        vec![0.6, 0.0, 0.8, 0.0, 0.0, 0.36, 0.8, 0.0, -0.48, 0.0],
    )
    .unwrap()
}

fn check_network(activation: Activation, length: f64) -> Result<()> {
    for (seed, bias) in [(0, true), (1, false)] {
        let z = normal(12_000, 5, seed);
        let mut random = Random::new(9);
        let unit = |t: f64| match activation {
            Activation::Tanh => t.tanh(),
            Activation::Sigmoid => 1.0 / (1.0 + (-t).exp()),
            _ => t.max(0.0),
        };
        let w = affine(&directions(), length, 0.0);
        let b = if bias { [0.7, -0.6] } else { [0.0; 2] };
        let y = labels(&z, |z| {
            3.0 + 1.3 * unit(vector::dot(w.row(0), z) + b[0])
                - 0.8 * unit(vector::dot(w.row(1), z) + b[1])
                + 0.02 * random.normal()
        });
        let params = Network::params(2).activation(activation).bias(bias);
        let start = cosine(
            params
                .clone()
                .max_steps(0)
                .fit(z.view(), &y)?
                .model
                .weights(),
            &w,
        );
        let fit = params.fit(z.view(), &y)?;
        assert!(
            start > 0.95 && cosine(fit.model.weights(), &w) > 0.9999 && fit.error < 0.021,
            "{start}, {fit:?}"
        );
        assert_close(
            &Vec::from_iter(
                fit.model
                    .output_weights()
                    .iter()
                    .chain(fit.model.biases())
                    .map(|a| a.abs()),
            ),
            &[1.3, 0.8, b[0], -b[1]],
            0.03,
        );
        let awkward = if bias {
            padded(&distorted(&z))
        } else {
            matrix(z.rows(), 5, |i, j| {
                [1e-3, 1.0, 1e3][j % 3] * (z[[i, j]] + 0.6 * z[[i, (j + 1) % 5]])
            })
        };
        for (x, scale) in [
            (awkward, 1.0),
            (affine(&z, 1e100, 0.0), 1e-100),
            (affine(&z, 1e-100, 0.0), 1e100),
        ] {
            let error = params
                .fit(x.view(), &Vec::from_iter(y.iter().map(|y| scale * y)))?
                .error
                / scale;
            assert!(
                (0.019..0.021).contains(&error),
                "{error} at {scale:e} with bias {bias}"
            );
        }
    }
    Ok(())
}

#[test]
fn tanh_networks_are_recovered() -> Result<()> {
    check_network(Activation::Tanh, 2.0)
}

#[test]
fn sigmoid_networks_are_recovered() -> Result<()> {
    check_network(Activation::Sigmoid, 3.0)
}

#[test]
fn relu_networks_are_recovered() -> Result<()> {
    check_network(Activation::Relu, 1.0)
}

#[test]
fn units_without_bias_are_recovered_from_shifted_inputs() -> Result<()> {
    let x = affine(&normal(12_000, 5, 0), 1.0, 0.5);
    let w = directions();
    for activation in [Activation::Tanh, Activation::Relu] {
        let y = Network::new(activation, w.clone(), vec![0.0; 2], vec![1.0, -0.7], 0.0)?
            .predict(x.view())?;
        let fit = Network::params(2)
            .activation(activation)
            .bias(false)
            .fit(x.view(), &y)?;
        assert!(
            fit.error < 1e-3 && fit.model.biases() == [0.0; 2],
            "{fit:?}"
        );
    }
    Ok(())
}

#[test]
fn a_learnt_score_removes_the_bias_of_the_gaussian_one() -> Result<()> {
    let x = mixture().sample(20_000, 0)?;
    let more = mixture().sample(10_000, 1)?;
    let w = Matrix::from_vec(1, 2, vec![1.0, 0.0])?;
    let y = labels(&x, |x| (x[0] + 1.0).tanh());
    let error = |score| {
        Ok::<_, Error>(
            1.0 - cosine(
                Network::params(1)
                    .score_model(score)
                    .max_steps(0)
                    .fit_with_unlabeled(x.view(), &y, more.view())?
                    .model
                    .weights(),
                &w,
            ),
        )
    };
    let biased = error(ScoreModel::Gaussian)?;
    for score in [
        ScoreModel::Mixture(2),
        ScoreModel::Given(Arc::new(mixture())),
        ScoreModel::Given(Arc::new(OnlyFirst(mixture()))),
    ] {
        let error = error(score)?;
        assert!(
            error < 1e-3 && error < biased / 3.0,
            "{error} against {biased}"
        );
    }
    Ok(())
}

#[test]
fn a_subspace_holds_the_first_layer() -> Result<()> {
    let z = normal(10_000, 5, 0);
    let t = product(z.view(), directions().t());
    let x = padded(&distorted(&z));
    let y = labels(&t, |t| (t[0].tanh() * t[1].tanh() + t[0]).tanh());
    let classes = labels(&t, |t| u32::from(t[0] * t[1] > 0.0));
    for y in [Labels::from(&y), Labels::from(&classes)] {
        let found = Subspace::params(3).fit(x.view(), y)?;
        let kept = covariance(&t, &found.transform(x.view())?);
        assert!(
            kept.iter_rows().all(|row| row[0].hypot(row[1]) > 0.97),
            "{kept:?}"
        );
        assert!(
            found.strengths()[1] > 1.0 && found.strengths()[2] < 1.0,
            "{:?}",
            found.strengths()
        );
    }
    Ok(())
}

#[test]
fn mixtures_of_glms_are_recovered() -> Result<()> {
    for (link, length, slack) in [(Link::Linear, 1.0, 0.02), (Link::Logistic, 5.0, 0.15)] {
        let z = normal(20_000, 5, 0);
        let w = affine(&directions(), length, 0.0);
        let b = [0.4, -0.3];
        let mut random = Random::new(1);
        let y = labels(&z, |z| {
            let c = usize::from(random.uniform() > 0.6);
            let t = vector::dot(w.row(c), z) + b[c];
            if link == Link::Linear {
                t + 0.1 * random.normal()
            } else {
                f64::from(random.uniform() * (1.0 + (-t).exp()) < 1.0)
            }
        });
        let params = GlmMixture::params(2).link(link);
        let start = cosine(
            params
                .clone()
                .max_steps(0)
                .fit(z.view(), &y)?
                .model
                .coefficients(),
            &w,
        );
        let fit = params.fit(z.view(), &y)?;
        assert!(start > 0.97, "{start}");
        assert_close(fit.model.weights(), &[0.6, 0.4], 0.02);
        assert_close(fit.model.coefficients().as_slice(), w.as_slice(), slack);
        assert_close(fit.model.biases(), &b, slack);
        assert_close(
            fit.model.deviations(),
            if link == Link::Linear { &[0.1; 2] } else { &[] },
            0.005,
        );
        for x in [padded(&distorted(&z)), affine(&z, 1e-100, 0.0)] {
            assert_close(
                &[params.fit(x.view(), &y)?.log_likelihood],
                &[fit.log_likelihood],
                1e-4,
            );
        }
    }
    Ok(())
}
