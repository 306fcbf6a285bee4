use polyad_regression::tensor_core::{Tensor, passes};
use polyad_regression::{Holrr, Params, Statistics};
use proptest::prelude::*;

use crate::cases::*;

/// The statistics of each run of `size` samples, after a trip through serde, merged from the last
/// to the first.
fn merged(params: &Params<Holrr>, x: &Tensor, y: &Tensor, size: usize) -> Statistics {
    let mut total = params.statistics();
    for start in (0..x.shape()[0]).step_by(size).rev() {
        let rows = start..x.shape()[0].min(start + size);
        let mut part = params.statistics();
        part.update(
            x.view().slice(0, rows.clone()).unwrap(),
            y.view().slice(0, rows).unwrap(),
        )
        .unwrap();
        total
            .merge(&serde_json::from_str(&serde_json::to_string(&part).unwrap()).unwrap())
            .unwrap();
    }
    total
}

proptest! {
    #![proptest_config(config(100))]


    #[test]
    fn merged_statistics_equal_the_batch_fit(
        case in case(),
        size in 1..12usize,
        offset in prop_oneof![Just(0.0), Just(1e6)],
        standardize: bool,
    ) {
        let params = case.holrr(&case.ranks).standardize(standardize);
        let offset = if case.intercept { offset } else { 0.0 };
        let x = shifted(&case.x, offset);
let fresh = shifted(&case.fresh, offset);
        let statistics = merged(&params, &x, &case.y, size);
        let streamed = params.fit_statistics(&statistics)?.model;
let batch = params.fit(case.x.view(), case.y.view())?.model;
        // An offset of 1e6 leaves the data ten digits.
        assert_near(
            &streamed.predict(fresh.view())?,
            &batch.predict(case.fresh.view())?,
            1e-9 + 1e-13 * offset,
        );
        let score = batch.score(case.x.view(), case.y.view())?;
let (rmse, baseline) = statistics.rmse(&streamed)?;
        prop_assert!(
            (rmse - score.rmse).abs() < 1e-7 && (baseline - score.baseline_rmse).abs() < 1e-9
        );
        prop_assert_eq!(statistics.samples(), x.shape()[0] as u64);
    }

    #[test]
    fn the_search_does_not_depend_on_the_batching(case in case(), size in 1..12usize) {
        let params = Holrr::params().ridge_grid([0.1, 10.0]);
        let whole = passes::run(params.clone(), || [(case.x.view(), case.y.view())])?
            .search
            .unwrap();
        let pieces = params
            .fit_statistics(&merged(&params, &case.x, &case.y, size))?
            .search
            .unwrap();
        prop_assert!((whole.rmse() / pieces.rmse() - 1.0).abs() < 1e-8);
    }

    #[test]
    fn statistics_by_block_give_the_search_on_the_samples(case in case()) {
        let params = Holrr::params().ridge_grid([0.1, 10.0]);
let count = case.x.shape()[0];
        let mut statistics = params.statistics();
        for j in 0..count {
            statistics.update_with(
                case.x.view().slice(0, j..j + 1)?,
                case.y.view().slice(0, j..j + 1)?,
                None,
                Some(5 * j / count),
            )?;
        }
        let streamed = params.fit_statistics(&statistics)?;
let batch = params.fit(case.x.view(), case.y.view())?;
        prop_assert!(
            (streamed.search.unwrap().rmse() / batch.search.unwrap().rmse() - 1.0).abs() < 1e-8
        );
    }
}

#[test]
fn repeated_samples_are_spread_over_the_folds() {
    let x = Tensor::from_fn(&[800, 2], |i| f64::from(i[0] % 2 == i[1])).unwrap();
    let y = Tensor::from_fn(&[800], |i| {
        f64::from((i[0] / 2 % 4 == 0) == (i[0] % 2 == 0))
    })
    .unwrap();
    let search = passes::run(Holrr::params(), || [(x.view(), y.view())])
        .unwrap()
        .search
        .unwrap();
    assert!(search.rmse() < 0.44 && search.baseline_rmse() > 0.49);
}
