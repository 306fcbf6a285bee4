//! Stein's identity, and the cross-moments that rest on it.

use polyad_decomp::SymmetricOperator;
use polyad_moments::tensor_core::mode_products;
use polyad_moments::tensor_core::passes::{self, Plan, Step};
use proptest::prelude::*;

use crate::cases::*;

/// The mean of `g·Sₘ` on a grid, with the density normalised there.
fn integral(
    score: &dyn ScoreFunction,
    order: usize,
    x: &Matrix,
    logs: &[f64],
    g: impl Fn(&[f64]) -> f64,
) -> Result<Vec<f64>> {
    let total: f64 = logs.iter().map(|log| log.exp()).sum();
    Ok(score
        .dense(
            order,
            x.view(),
            matrix(x.rows(), 1, |i, _| g(x.row(i)) * logs[i].exp() / total).view(),
        )?
        .into_vec())
}

#[test]
fn the_identity_holds_by_quadrature() -> Result<()> {
    let x = matrix(121 * 121, 2, |i, j| {
        [i / 121, i % 121][j] as f64 * 0.15 - 9.0
    });
    let u = [0.8, -0.5];
    let one = gaussian([0.3, -0.2], [1.2, 0.4, 0.7]);
    let two = mixture();
    let energy = AutoEncoder::params()
        .units(4)
        .max_steps(30)
        .fit(one.sample(500, 0)?.view())?;
    let cases: [(&dyn ScoreFunction, _); 4] = [
        (&one, one.log_density(x.view())?),
        (&two, two.log_density(x.view())?),
        (&OnlyFirst(mixture()), two.log_density(x.view())?),
        (&energy, energy.log_density(x.view())?),
    ];
    for (score, logs) in cases {
        for order in 1..=3 {
            let derivative =
                |x: &[f64]| (vector::dot(x, &u) + order as f64 * std::f64::consts::FRAC_PI_2).sin();
            let size = x
                .iter_rows()
                .zip(&logs)
                .map(|(x, log)| derivative(x) * log.exp())
                .sum::<f64>()
                / logs.iter().map(|log| log.exp()).sum::<f64>();
            let expected = Tensor::from_fn(&vec![2; order], |index| {
                size * index.iter().map(|&j| u[j]).product::<f64>()
            })?;
            assert_close(
                &integral(score, order, &x, &logs, |x| vector::dot(x, &u).sin())?,
                expected.as_slice(),
                1e-6,
            );
            assert_close(
                &integral(score, order, &x, &logs, |_| 1.0)?,
                &vec![0.0; expected.len()],
                1e-6,
            );
        }
    }
    Ok(())
}

#[test]
fn known_integrals_hold() -> Result<()> {
    let x = matrix(8001, 1, |i, _| i as f64 * 2e-3 - 8.0);
    let well = labels(&x, |x| x[0].powi(2) - x[0].powi(4) / 2.0);
    assert_close(
        &integral(&Line(|x| 2.0 * x * x * x - 2.0 * x), 3, &x, &well, |x| {
            x[0].sin()
        })?,
        &[-0.607682],
        2e-6,
    );
    let score = Gaussian::standard(1)?;
    let logs = labels(&x, |x| -x[0] * x[0] / 2.0);
    for (activation, w, b, expected) in [
        (Activation::Tanh, 1.0, 0.0, [0.6057, 0.0, -0.3636]),
        (Activation::Sigmoid, 1.0, 0.0, [0.2066, 0.0, -0.0624]),
        (Activation::Tanh, 2.0, 1.0, [0.6567, -0.2761, -0.4351]),
        (Activation::Tanh, 2.0, 2.2, [0.4389, -0.4046, 0.0084]),
        (Activation::Relu, 1.0, 1.0, [0.8413, 0.2420, -0.2420]),
    ] {
        let unit = Network::new(activation, diagonal(&[w]), vec![b], vec![1.0], 0.0)?;
        for order in 1..=3 {
            assert_close(
                &integral(&score, order, &x, &logs, |x| {
                    unit.predict(MatrixRef::from_row(x)).unwrap()[0]
                })?,
                &[expected[order - 1]],
                1e-4,
            );
        }
    }
    Ok(())
}

fn bent(x: &[f64]) -> f64 {
    2.0 + (x[0] - 0.5 * x[1]).sin() + 0.3 * x[0] * x[1]
}

/// Runs each pass on shards of `size` rows, and merges their sums.
fn merged(
    params: &SteinMomentParams,
    score: &dyn ScoreFunction,
    x: &Matrix,
    y: &[f64],
    size: usize,
) -> Result<SteinMoment> {
    let mut plan = params.plan()?;
    loop {
        let mut all = plan.start();
        for (shard, y) in y.chunks(size).enumerate() {
            let mut sums = plan.start();
            sums.update(
                score,
                x.view().row_range(shard * size..shard * size + y.len()),
                y,
            )?;
            all.merge(&sums)?;
        }
        match plan.step(serde_json::from_str(&serde_json::to_string(&all).unwrap()).unwrap())? {
            Step::Again(next) => plan = next,
            Step::Done(moment) => return Ok(moment),
        }
    }
}

proptest! {
    #![proptest_config(config(24))]


    #[test]
    fn dense_implicit_chunked_and_merged_moments_agree(
        rows in 3..900usize,
        order in 1..4usize,
        far: bool,
        controls: bool,
        seed: u64,
    ) {
        let z = mixture().sample(rows, seed)?;
let offset = if far { 1e6 } else { 0.0 };
        let score = GaussianMixture::new(
            vec![0.6, 0.4],
            vec![
                gaussian([offset; 2], [1.0, 0.3, 0.6]),
                gaussian([offset + 2.0, offset], [1.0, 0.0, 2.0]),
            ],
        )?;
        let x = affine(&z, 1.0, offset);
let y = labels(&z, bent);
let params = SteinMoment::params(order).control_variates(controls);
        let whole = params.fit(&score, x.view(), &y)?;
let tolerance = if far { 1e-7 } else { 1e-10 };
        let batches = || {
            [0..rows / 3, rows / 3..rows].map(|range| {
                (
                    &score as &dyn ScoreFunction,
                    x.view().row_range(range.clone()),
                    Labels::from(&y[range]),
                )
            })
        };
        for other in [
            passes::run(params.plan()?, batches)?,
            merged(&params, &score, &x, &y, rows / 3)?,
        ] {
            assert_close(other.moment.as_slice(), whole.moment.as_slice(), tolerance);
            assert_close(&other.noise, &whole.noise, tolerance);
        }
        let v = normal(2, 1, seed);
        assert_close(
            params
                .operator(&score, x.view(), &y)?
                .apply(v.view())?
                .as_slice(),
            &contract(whole.moment.as_slice(), order, v.as_slice()),
            tolerance,
        );
        if !controls {
            let mut sum = vec![0.0; whole.moment.len()];
            for (x, y) in x.iter_rows().zip(&y) {
                vector::add_scaled(&mut sum, y / rows as f64, score.at(order, x)?.as_slice());
            }
            assert_close(whole.moment.as_slice(), &sum, tolerance);
        }
    }
}

#[test]
fn control_variates_cut_the_error_and_the_noise_reports_it() -> Result<()> {
    let x = normal(10_000, 8, 0);
    let score = Gaussian::standard(8)?;
    let y = labels(&x, |x| 2.0 + x[0].tanh() + x[1] * x[2]);
    let error = |controls| {
        let mut found = SteinMoment::params(3)
            .control_variates(controls)
            .fit(&score, x.view(), &y)
            .unwrap();
        found.moment[[0, 0, 0, 0]] += 0.3636;
        let error = found.moment.view().norm();
        assert!(
            (0.6..1.6).contains(&(error / found.noise[0])),
            "{error} against {:?}",
            found.noise
        );
        error
    };
    assert!(error(true) < error(false) / 6.0);
    Ok(())
}

#[test]
fn the_moment_ignores_a_linear_term_and_turns_with_the_inputs() -> Result<()> {
    let x = normal(3000, 3, 0);
    let score = Gaussian::standard(3)?;
    let turn = Random::new(1).orthonormal::<f64>(3, 3)?;
    let fit = |x: &Matrix, y: &Vec<f64>| SteinMoment::params(3).fit(&score, x.view(), y);
    let bowl = |x: &[f64]| bent(x) + 5.0 * x[0] * x[2];
    let y = labels(&x, bowl);
    let plain = fit(&x, &y)?;
    assert_eq!(plain.degrees, [Some(2)]);
    assert_close(
        fit(&x, &labels(&x, |x| bowl(x) + 7.0 - 30.0 * x[2]))?
            .moment
            .as_slice(),
        plain.moment.as_slice(),
        1e-10,
    );
    let expected = mode_products(plain.moment.view(), &[1, 2, 3].map(|mode| (mode, turn.t())))?;
    assert_close(
        fit(&product(x.view(), turn.view()), &y)?.moment.as_slice(),
        expected.as_slice(),
        1e-10,
    );
    let projected = SteinMoment::params(3)
        .projection(Projection::new(vec![0.0; 3], turn)?)
        .fit(&score, x.view(), &y)?;
    assert_close(projected.moment.as_slice(), expected.as_slice(), 1e-10);
    Ok(())
}

#[test]
fn classes_and_vectors_are_a_moment_for_each_output() -> Result<()> {
    let x = mixture().sample(1000, 0)?;
    let score = mixture();
    let classes = labels(&x, |x| u32::from(x[0] > 0.0) + 2 * u32::from(x[1] > 0.0));
    let rows = matrix(1000, 4, |i, c| f64::from(classes[i] as usize == c));
    for params in [1, 2, 3].map(SteinMoment::params) {
        let each = (0..4)
            .map(|c| {
                Ok(params
                    .fit(&score, x.view(), &rows.view().column(c))?
                    .moment
                    .into_vec())
            })
            .collect::<Result<Vec<_>>>()?
            .concat();
        assert_close(
            params.fit(&score, x.view(), &classes)?.moment.as_slice(),
            &each,
            1e-11,
        );
        assert_close(
            params.fit(&score, x.view(), rows.view())?.moment.as_slice(),
            &each,
            1e-11,
        );
    }
    Ok(())
}

#[test]
fn extreme_scales_rescale_the_moment_and_its_noise() -> Result<()> {
    let x = skewed(500, 2, 0);
    for order in 1..=3 {
        let fit = |scale: f64, unit: f64| {
            let y = labels(&x, |x| unit * bent(x));
            let x = affine(&x, scale, 0.0);
            let found =
                SteinMoment::params(order).fit(&Gaussian::params().fit(x.view())?, x.view(), &y)?;
            Ok::<_, Error>(Vec::from_iter(
                found
                    .moment
                    .as_slice()
                    .iter()
                    .chain(&found.noise)
                    .map(|entry| entry * scale.powi(order as i32) / unit),
            ))
        };
        for (scale, unit) in [(1e100, 1.0), (1e-100, 1.0), (1.0, 1e100), (1.0, 1e-100)] {
            assert_close(&fit(scale, unit)?, &fit(1.0, 1.0)?, 1e-9);
        }
    }
    Ok(())
}

#[test]
fn a_smoothed_score_sees_fresh_noise_in_every_shard() -> Result<()> {
    let x = normal(4000, 2, 0);
    let score = AutoEncoder::params()
        .noise(2.0)
        .max_steps(0)
        .units(1)
        .fit(x.view())?;
    let y = labels(&x, |x| x[0] * x[0]);
    // With x̃ = x + 2ε, E[x² | x̃] = x̃²/25 + const.
    let params = SteinMoment::params(2);
    for found in [
        params.fit(&score, x.view(), &y)?,
        merged(&params, &score, &x, &y, 2)?,
    ] {
        assert_close(found.moment.as_slice(), &[0.08, 0.0, 0.0, 0.0], 0.025);
    }
    Ok(())
}
