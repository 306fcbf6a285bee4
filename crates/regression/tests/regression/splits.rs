//! Folds that the caller gives are used exactly.

use polyad_regression::tensor_core::{Random, Tensor, distance};
use polyad_regression::{Folds, Kernel, Result, Ridge, Split};

const SAMPLES: usize = 40;

fn samples(seed: u64) -> Result<(Tensor, Tensor)> {
    let mut random = Random::new(seed);
    let x: Tensor = random.normal_tensor(&[SAMPLES, 3])?;
    let y = Tensor::from_fn(&[SAMPLES, 2], |i| x[[i[0], i[1]]] + random.normal())?;
    Ok((x, y))
}

/// Groups that partition the samples; a growing past with a gap; overlapping draws; a single fold.
fn splitters(seed: u64) -> [Vec<Split>; 4] {
    let group = |group| {
        let (test, train) = (0..SAMPLES).partition(|sample| sample % 3 == group);
        Split { train, test }
    };
    let past = |end: usize| Split {
        train: (0..end).collect(),
        test: (end + 2..end + 9).collect(),
    };
    let draw = |stream| {
        let mut order = Vec::from_iter(0..SAMPLES);
        Random::stream(seed, stream).shuffle(&mut order);
        Split {
            train: order[..20].to_vec(),
            test: order[25..].to_vec(),
        }
    };
    [
        (0..3).map(group).collect(),
        vec![past(10), past(20), past(30)],
        (0..3).map(draw).collect(),
        vec![past(25)],
    ]
}

#[test]
fn the_validation_error_is_that_of_a_fit_to_each_given_fold() -> Result<()> {
    for (seed, kernel) in [
        (0, Kernel::Linear),
        (1, Kernel::Linear),
        (2, Kernel::Rbf { gamma: Some(0.2) }),
    ] {
        let (x, y) = samples(seed)?;
        let params = Ridge::params().kernel(kernel).standardize(false);
        for splits in splitters(seed) {
            let mut squares = 0.0;
            let mut entries = 0;
            for Split { train, test } in &splits {
                let part = |array: &Tensor, rows| array.view().take(0, rows);
                let fit = params
                    .clone()
                    .ridge(2.0)
                    .fit(part(&x, train)?.view(), part(&y, train)?.view())?;
                let predicted = fit.model.predict(part(&x, test)?.view())?;
                squares += distance(predicted.view(), part(&y, test)?.view())?.powi(2);
                entries += predicted.len();
            }
            let params = params.clone().ridge_grid([2.0]).splits(splits.clone());
            let fit = params.fit(x.view(), y.view())?;
            assert_eq!(fit.folds, Some(Folds::Given(splits.len())));
            assert!((fit.search.unwrap().rmse() - (squares / entries as f64).sqrt()).abs() < 1e-9);
        }
    }
    Ok(())
}

#[test]
fn given_folds_serve_responses_with_gaps() -> Result<()> {
    let (x, mut y) = samples(0)?;
    y[[3, 1]] = f64::NAN;
    for splits in splitters(0) {
        let fit = Ridge::params()
            .missing(true)
            .splits(splits)
            .fit(x.view(), y.view())?;
        let search = fit.search.unwrap();
        assert!(search.rmse() < 1.1 * search.baseline_rmse());
    }
    Ok(())
}

#[test]
fn a_bad_fold_is_named() -> Result<()> {
    let (x, y) = samples(0)?;
    let mut weights = [1.0; SAMPLES];
    weights[9] = 0.0;
    for (train, test, message) in [
        (vec![0, 1], vec![40], "fold 0 names sample 40"),
        (vec![1, 0, 1], vec![5], "training sample 1 twice"),
        (vec![], vec![5], "no training sample"),
        (vec![0, 1], vec![9], "no test sample"),
    ] {
        let params = Ridge::params().splits([Split { train, test }]);
        let error = params
            .fit_weighted(x.view(), y.view(), &weights)
            .unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
    for params in [
        Ridge::params().splits([]),
        Ridge::params().folds(Folds::Given(3)),
    ] {
        assert!(params.fit(x.view(), y.view()).is_err());
    }
    Ok(())
}
