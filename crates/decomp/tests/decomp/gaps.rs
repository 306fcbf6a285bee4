//! What the decompositions put into gaps.

use polyad_decomp::tensor_core::{Matrix, Random, Tensor, vector};
use polyad_decomp::{Cp, CpSolver, EmptySlice, RobustPca, Tucker};
use proptest::prelude::*;

use crate::cases::*;

const SITES: usize = 14;
const DAYS: usize = 24;
const HOURS: usize = 8;

/// Positive readings of sites by day and hour. With some `oddness`, a few days are odd at one site, which no low rank
/// explains.
fn sensors(oddness: f64, seed: u64) -> Tensor {
    let mut random = Random::new(seed);
    let factor = |size| Matrix::from_fn(size, 3, |_, _| 0.2 + random.uniform()).unwrap();
    let model = Cp::new(vec![1.0; 3], [SITES, DAYS, HOURS].map(factor).to_vec());
    let usual = model.unwrap().reconstruct().unwrap();
    let oddness = Matrix::from_fn(SITES, DAYS, |_, _| {
        (oddness * random.normal().powi(3)).clamp(-0.5, 0.5)
    });
    let oddness = oddness.unwrap();
    let x = Tensor::from_fn(usual.shape(), |i| usual[i] * (1.0 + oddness[[i[0], i[1]]]));
    noisy(&x.unwrap(), 0.01, seed)
}

/// The mean of the observed slices of `x` along mode 0, in every slice.
fn mean_slice(x: &Tensor, observed: &[bool]) -> Tensor {
    let width = x.len() / x.shape()[0];
    let mean = |place: usize| {
        let seen = (place % width..x.len())
            .step_by(width)
            .filter(|&other| observed[other]);
        let values: Vec<f64> = seen.map(|other| x.as_slice()[other]).collect();
        values.iter().sum::<f64>() / values.len() as f64
    };
    Tensor::from_vec(x.shape(), (0..x.len()).map(mean).collect()).unwrap()
}

fn places(slices: &[EmptySlice]) -> Vec<[usize; 2]> {
    slices
        .iter()
        .map(|slice| [slice.mode, slice.index])
        .collect()
}

proptest! {
    #![proptest_config(config(5))]

    #[test]
    fn lost_days_are_filled_plausibly_at_too_high_a_rank(seed: u64) {
        let x = sensors(0.03, seed);
        let has_day = mask(SITES * DAYS, 0.35, seed);
        let observed: Vec<bool> = (0..x.len()).map(|place| has_day[place / HOURS]).collect();
        let lost: Vec<bool> = observed.iter().map(|is_seen| !is_seen).collect();
        let baseline = masked_error(&x, &mean_slice(&x, &observed), &lost);
        let largest = x.as_slice().iter().copied().fold(0.0, f64::max);
        let cp = |params: polyad_decomp::CpParams| {
            params.restarts(2).fit_masked(x.view(), &observed)?.model.reconstruct()
        };
        let tucker = Tucker::params().ranks([9, 12, 5]).fit_masked(x.view(), &observed)?;
        for filled in [cp(Cp::params(8))?, cp(Cp::params(8).nonnegative(true))?, tucker.model.reconstruct()?] {
            let error = masked_error(&x, &filled, &lost);
            prop_assert!(error < 0.9 * baseline, "{error} against {baseline}");
            let range = -0.1 * largest..1.3 * largest;
            prop_assert!(filled.as_slice().iter().all(|value| range.contains(value)));
        }
    }

    #[test]
    fn a_slice_without_readings_gets_the_mean_of_the_others(row in 0..SITES, seed: u64) {
        let x = sensors(0.03, seed);
        let holed = Tensor::from_fn(x.shape(), |i| if i[0] == row { f64::NAN } else { x[i] })?;
        let observed: Vec<bool> = holed.as_slice().iter().map(|value| !value.is_nan()).collect();
        let cp = Cp::params(3).missing(true).fit(holed.view())?;
        let plain = Cp::params(3).missing(true).solver(CpSolver::Als).max_sweeps(9).fit(holed.view())?;
        let tucker = Tucker::params().missing(true).fit(holed.view())?;
        let robust = RobustPca::params(3).missing(true).fit(holed.view())?;
        for (model, empty) in [
            (cp.model.reconstruct()?, cp.empty_slices),
            (plain.model.reconstruct()?, plain.empty_slices),
            (tucker.model.reconstruct()?, tucker.empty_slices),
            (robust.model.reconstruct()?, robust.empty_slices),
        ] {
            prop_assert_eq!(places(&empty), [[0, row]]);
            let found = model.view().take(0, &[row])?;
            let expected = mean_slice(&model, &observed).view().take(0, &[row])?;
            prop_assert!(error(&expected, &found) < 1e-9);
        }
    }

    /// Least squares would fit the four readings exactly, noise and all.
    #[test]
    fn a_slice_with_few_readings_stays_among_the_others(seed: u64) {
        let x = noisy(&sensors(0.0, seed), 0.05, !seed);
        let width = DAYS * HOURS;
        let observed: Vec<bool> = (0..x.len()).map(|place| place >= width || place % 50 == 7).collect();
        let others = x.view().slice(0, 1..SITES)?;
        let first = x.view().take(0, &[0])?;
        let mean = mean_slice(&others.to_tensor()?, &vec![true; others.len()]);
        let limit = 0.1 + error(&first, &mean.view().take(0, &[0])?);

        let fitted = Cp::params(4).fit_masked(x.view(), &observed)?.model.reconstruct()?;
        prop_assert!(error(&first, &fitted.view().take(0, &[0])?) < limit);

        let cp = Cp::params(4).fit(others)?.model;
        let mut factors = cp.factors().to_vec();
        factors[0] = cp.transform_masked(first.view(), &observed[..width], 0)?;
        let guessed = Cp::new(cp.weights().to_vec(), factors)?.reconstruct()?;
        prop_assert!(error(&first, &guessed) < limit);

        let tucker = Tucker::params().ranks([4, 4, 4]).fit(others)?.model;
        let guessed = tucker.transform_masked(first.view(), &observed[..width], 0)?;
        prop_assert!(error(&tucker.transform(first.view(), 0)?, &guessed) < limit);
    }

    #[test]
    fn exact_data_is_completed_exactly_at_too_high_a_rank(seed: u64) {
        let x = planted_cp(&[12, 11, 10], 2, seed).reconstruct()?;
        let fit = Cp::params(4).fit_masked(x.view(), &mask(x.len(), 0.4, seed))?;
        prop_assert!(error(&x, &fit.model.reconstruct()?) < 1e-8);
    }

    #[test]
    fn tucker_finds_high_ranks_around_gaps(seed: u64) {
        let x = planted_tucker(&[40, 5, 4], &[12, 5, 4], seed);
        let fit = Tucker::params().fit_masked(x.view(), &mask(x.len(), 0.05, seed))?;
        prop_assert!(error(&x, &fit.model.reconstruct()?) < 1e-8, "{:?}", fit.model.ranks());
    }

    /// The new slices share the other factors, but lie outside the span of the fitted ones.
    #[test]
    fn exact_new_slices_transform_alike_with_gaps(is_compressed: bool, seed: u64) {
        let x = planted_tucker(&[9, 12, 11], &[9, 3, 3], seed);
        let params = Tucker::params().ranks([4, 3, 3]);
        let params = if is_compressed { params } else { params.uncompressed([0]) };
        let model = params.fit(x.view().slice(0, 0..4)?)?.model;
        let new = x.view().take(0, &[4, 5, 6])?;
        let observed = mask(new.len(), 0.3, seed);
        let found = model.transform_masked(with_gaps(&new, &observed, 1e9).view(), &observed, 0)?;
        prop_assert!(error(&model.transform(new.view(), 0)?, &found) < 1e-7);
    }
}

#[test]
fn a_new_slice_without_readings_gets_the_mean_scores() {
    let x = sensors(0.03, 0);
    let model = Cp::params(3).fit(x.view()).unwrap().model;
    let blank = x.view().take(0, &[0]).unwrap();
    let scores = model.transform_masked(blank.view(), &vec![false; blank.len()], 0);
    let mut mean = vec![0.0; 3];
    for row in model.factors()[0].iter_rows() {
        vector::add_scaled(&mut mean, 1.0 / SITES as f64, row);
    }
    assert_close(scores.unwrap().as_slice(), &mean, 1e-12);
}
