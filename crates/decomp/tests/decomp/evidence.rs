//! The evidence for a CP model, against plain loops and planted faults.

use polyad_decomp::tensor_core::{Matrix, Random, SparseTensor, Tensor, linalg};
use polyad_decomp::{Constraint, Cp, CpEvidence, SplitHalf, unusual_samples};

const SHAPE: [usize; 3] = [24, 9, 8];

/// Two positive components, and noise.
fn planted(random: &mut Random) -> Tensor {
    let mut factor = |rows| Matrix::from_fn(rows, 2, |_, _| random.uniform().powi(2)).unwrap();
    let model = Cp::new(vec![1.0, 1.0], SHAPE.map(&mut factor).to_vec()).unwrap();
    let x = model.reconstruct().unwrap();
    Tensor::from_fn(&SHAPE, |i| x[i] + 0.005 * random.normal()).unwrap()
}

fn assert_near(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        // The weights of entries are kept in single precision.
        assert!(
            (found - expected).abs() <= 1e-5 * expected.abs(),
            "{found} and {expected}"
        );
    }
}

/// Checks the sums of squares under `weights`, which are 0 in the gaps.
fn check_sums(evidence: &CpEvidence, model: &Cp, x: &Tensor, weights: &Tensor) {
    let positive = weights.as_slice().iter().filter(|&&weight| weight > 0.0);
    let mean = positive.clone().sum::<f64>() / positive.count() as f64;
    let mut residuals = vec![0.0; SHAPE[0]];
    let mut explained = vec![0.0; model.rank()];
    let mut total = 0.0;
    for position in 0..x.len() {
        let index = x.view().index_at(position);
        let weight = weights[&index[..]] / mean;
        let mut misfit = x[&index[..]];
        total += weight * misfit * misfit;
        for (r, explained) in explained.iter_mut().enumerate() {
            let loadings = model
                .factors()
                .iter()
                .zip(&index)
                .map(|(factor, &i)| factor[[i, r]]);
            let term = model.weights()[r] * loadings.product::<f64>();
            *explained += weight * term * term;
            misfit -= term;
        }
        residuals[index[0]] += weight * misfit * misfit;
    }
    explained.iter_mut().for_each(|squares| *squares /= total);
    assert_near(&evidence.residuals, &residuals);
    assert_near(evidence.explained_variance.as_ref().unwrap(), &explained);
}

#[test]
fn sums_of_squares_are_those_of_a_plain_loop() {
    for seed in 0..3 {
        let mut random = Random::new(seed);
        let x = planted(&mut random);
        let ones = Tensor::from_fn(&SHAPE, |_| 1.0).unwrap();
        let mask = Tensor::from_fn(&SHAPE, |_| f64::from(random.uniform() < 0.6)).unwrap();
        let weights = Tensor::from_fn(&SHAPE, |i| mask[i] * (0.1 + random.uniform())).unwrap();
        let holed = Tensor::from_fn(&SHAPE, |i| x[i] * mask[i] / mask[i]).unwrap();
        let zeroed = Tensor::from_fn(&SHAPE, |i| x[i] * mask[i]).unwrap();
        let listed = SparseTensor::from_dense(zeroed.view()).unwrap();

        // Rows that sum to one leave a factor without unit columns.
        let params = Cp::params(2)
            .restarts(0)
            .max_sweeps(20)
            .constrain(0, Constraint::Simplex);
        let gapped = params.clone().missing(true);
        let model = params.fit(x.view()).unwrap().model;
        let skip = SplitHalf::Skip;
        let cases = [
            (params.evidence(&model, x.view(), skip), &x, &ones),
            (gapped.evidence(&model, holed.view(), skip), &x, &mask),
            (gapped.evidence_sparse(&model, &listed, skip), &x, &mask),
            (
                params.evidence_sparse(&model, &listed, skip),
                &zeroed,
                &ones,
            ),
            (
                params.evidence_weighted(&model, x.view(), weights.view(), skip),
                &x,
                &weights,
            ),
        ];
        for (evidence, x, weights) in cases {
            check_sums(&evidence.unwrap(), &model, x, weights);
        }

        let scores = model.factors()[0].view();
        let hat = scores
            .matmul(linalg::pseudo_inverse(scores).unwrap().view())
            .unwrap();
        assert_near(&model.leverage().unwrap(), &hat.diagonal());
    }
}

#[test]
fn the_right_rank_is_supported_and_a_higher_one_is_not() {
    for seed in 0..3 {
        let mut random = Random::new(seed);
        let x = planted(&mut random);
        let weights = Tensor::from_fn(&SHAPE, |_| 0.5 + random.uniform()).unwrap();
        let mut reading = |value| {
            if random.uniform() < 0.7 {
                value
            } else {
                f64::NAN
            }
        };
        let holed = Tensor::from_fn(&SHAPE, |i| reading(x[i])).unwrap();
        let listed = SparseTensor::from_dense(x.view()).unwrap();
        for (rank, halves) in [
            (2, SplitHalf::Brief),
            (2, SplitHalf::Full),
            (4, SplitHalf::Brief),
        ] {
            let params = Cp::params(rank).missing(true).restarts(0).max_sweeps(200);
            let model = params.fit(x.view()).unwrap().model;
            // Halves that started from this model would agree on its noise.
            let params = params.warm_start(&model);
            for evidence in [
                params.evidence(&model, x.view(), halves),
                params.evidence(&model, holed.view(), halves),
                params.evidence_sparse(&model, &listed, halves),
                params.evidence_weighted(&model, x.view(), weights.view(), halves),
            ] {
                let evidence = evidence.unwrap();
                let agreement = evidence.split_half.unwrap();
                let consistency = evidence.core_consistency.unwrap();
                assert_eq!(
                    agreement > 0.97,
                    rank == 2,
                    "{seed}: {agreement} at rank {rank}"
                );
                assert!(consistency > 95.0 || rank > 2, "{seed}: {consistency}");
            }
        }
    }
}

#[test]
fn gaps_do_not_hide_a_planted_interaction() {
    const SIZES: [usize; 3] = [30, 30, 30];
    for seed in 0..3 {
        let mut random = Random::new(seed);
        let factors = SIZES.map(|size| random.orthonormal::<f64>(size, 2).unwrap());
        let model = Cp::new(vec![1.0, 1.0], factors.to_vec()).unwrap();
        let trilinear = model.reconstruct().unwrap();
        // One entry of the core off its diagonal, which gives 100 · (1 − 0.8² / 2) = 68.
        let [a, b, c] = &factors;
        let entry = |i: &[usize]| trilinear[i] + 0.8 * a[[i[0], 0]] * b[[i[1], 1]] * c[[i[2], 0]];
        let x = Tensor::from_fn(&SIZES, entry).unwrap();
        let mask = Tensor::from_fn(&SIZES, |_| f64::from(random.uniform() < 0.5)).unwrap();
        let holed = Tensor::from_fn(&SIZES, |i| x[i] * mask[i] / mask[i]).unwrap();
        let params = Cp::params(2).missing(true);
        // A random half of the entries tells the interaction to a few per cent.
        for (evidence, slack) in [
            (params.evidence(&model, x.view(), SplitHalf::Skip), 1e-9),
            (params.evidence(&model, holed.view(), SplitHalf::Skip), 8.0),
            (
                params.evidence_weighted(&model, x.view(), mask.view(), SplitHalf::Skip),
                8.0,
            ),
        ] {
            let consistency = evidence.unwrap().core_consistency.unwrap();
            assert!((consistency - 68.0).abs() < slack, "{seed}: {consistency}");
        }
    }
}

#[test]
fn halves_need_samples_and_free_unique_factors() {
    let x = planted(&mut Random::new(0));
    let params = Cp::params(2);
    let fixed = params.clone().fixed(
        1,
        Matrix::<f64>::from_fn(9, 2, |i, r| (i + r) as f64)
            .unwrap()
            .view(),
    );
    for (params, x) in [
        (&params, x.view().slice(0, 0..3).unwrap()),
        (&params, x.view().select(2, 0).unwrap()),
        (&fixed, x.view()),
    ] {
        let model = params.fit(x).unwrap().model;
        assert_eq!(
            params
                .evidence(&model, x, SplitHalf::Full)
                .unwrap()
                .split_half,
            None
        );
    }
}

#[test]
fn planted_outliers_stand_out_for_their_own_reasons() {
    for seed in 0..5 {
        let mut random = Random::new(seed);
        let clean = planted(&mut random);
        let mean = |i: &[usize]| (0..24).map(|k| clean[[k, i[1], i[2]]]).sum::<f64>() / 24.0;
        let x = Tensor::from_fn(&SHAPE, |i| match i[0] {
            3 => mean(i) + 0.03 * random.normal(),
            7 => f64::NAN,
            _ => clean[i],
        });
        let x = x.unwrap();
        let params = Cp::params(2).missing(true).restarts(0);
        let model = params.fit(x.view()).unwrap().model;
        let residuals = params
            .evidence(&model, x.view(), SplitHalf::Skip)
            .unwrap()
            .residuals;
        let unusual = unusual_samples(&model.leverage().unwrap(), &residuals);
        let misfits = unusual.iter().filter(|sample| sample.residual_excess > 1.0);
        assert_eq!(Vec::from_iter(misfits.map(|sample| sample.index)), [3]);
        assert!(residuals[7].is_nan());

        let score = |row, _| (1.0 + random.uniform()) * if row == 11 { 6.0 } else { 1.0 };
        let scores = Matrix::from_fn(40, 2, score).unwrap();
        let leverage = polyad_decomp::leverage(scores.view()).unwrap();
        assert_eq!(unusual_samples(&leverage, &[])[0].index, 11);
    }
}

#[test]
fn counts_have_deviances_and_halves() {
    let mut random = Random::new(0);
    let rates = planted(&mut random);
    let count = |i: &[usize]| random.binomial(10_000, rates[i].max(0.0) / 50.0) as f64;
    let x = Tensor::from_fn(&SHAPE, count).unwrap();
    let counts = SparseTensor::from_dense(x.view()).unwrap();
    let params = Cp::poisson(2);
    let model = params.fit_sparse(&counts).unwrap().model;
    let evidence = params.evidence(&model, &counts, SplitHalf::Brief).unwrap();

    let expected = model.reconstruct().unwrap();
    let mut deviances = vec![0.0; SHAPE[0]];
    for (position, (&x, &mean)) in x.as_slice().iter().zip(expected.as_slice()).enumerate() {
        let surprise = if x > 0.0 { x * (x / mean).ln() } else { 0.0 };
        deviances[position / (9 * 8)] += 2.0 * (surprise - x + mean);
    }
    assert_near(&evidence.residuals, &deviances);
    assert!(evidence.split_half > Some(0.97) && evidence.explained_variance.is_none());
}
