//! Regression with a search, kernels, statistics, gaps and series.

use polyad_regression::{Holrr, Kernel, Lagged};
use polyad_tensor_core::{Random, Tensor};

use crate::regression::samples;
use crate::shell::{Shell, assert_near};

fn predictions(shell: &Shell, fit: &str) -> Tensor {
    shell.run(&format!("fit {fit} -o m.polyad"));
    shell.run("predict m.polyad x.npy -o p.npy");
    shell.load("p.npy")
}

#[test]
fn what_is_not_given_is_chosen_and_tabulated() {
    let (shell, ..) = samples();
    let fit = shell.json("fit holrr x.npy y.npy -o m.polyad --cv-table table.csv");

    assert_eq!(
        shell.open("table.csv").columns().unwrap(),
        [
            "gamma",
            "ridge",
            "fitted_subspaces",
            "rank_0",
            "rank_1",
            "rank_2",
            "rmse"
        ]
    );
    let least = shell
        .load("table.csv")
        .view()
        .select(1, 6)
        .unwrap()
        .iter()
        .fold(f64::INFINITY, f64::min);
    assert!((least - fit["cv_rmse"].as_f64().unwrap()).abs() < 1e-9 && least < 0.12);
    let forward = shell.json("fit rrr x.npy y.npy --split forward --folds 3 -o m.polyad");
    assert!((least..0.15).contains(&forward["cv_rmse"].as_f64().unwrap()));
    shell.fails(
        "fit ridge x.npy y.npy --folds 61 -o m.polyad",
        1,
        "at least 61 samples, but there are 60",
    );
    shell.fails(
        "fit ridge x.npy y.npy --gamma 1 -o m.polyad",
        2,
        "--gamma needs --kernel",
    );
    shell.fails("fit ridge x.npy y.npy --lags 2 -o m.polyad", 2, "--lags");
}

#[test]
fn kernel_flags_mean_what_the_library_does() {
    let (shell, x, y) = samples();
    let weights: Vec<f64> = (0..60).map(|i| f64::from(i % 3)).collect();
    shell.save("w.csv", &Tensor::from_vec(&[60], weights.clone()).unwrap());
    let base = || Holrr::params().ranks([3, 2, 2]).ridge(0.5);
    let cases = [
        (
            "--kernel rbf --gamma 0.2 --refine",
            base().kernel(Kernel::Rbf { gamma: Some(0.2) }).refine(true),
        ),
        (
            "--kernel poly --degree 2 --coef0 3 --standardize",
            base()
                .kernel(Kernel::Polynomial {
                    degree: 2,
                    gamma: Some(0.2),
                    coef0: 3.0,
                })
                .standardize(true),
        ),
        (
            "--kernel rbf --nystrom 20 --seed 4",
            base()
                .kernel(Kernel::Rbf { gamma: None })
                .nystrom(20)
                .seed(4),
        ),
    ];
    for (flags, params) in cases {
        let expected = params
            .fit_weighted(x.view(), y.view(), &weights)
            .unwrap()
            .model
            .predict(x.view())
            .unwrap();
        assert_near(
            &predictions(
                &shell,
                &format!("holrr x.npy y.npy --ranks 3,2,2 --ridge 0.5 --weights w.csv {flags}"),
            ),
            &expected,
            1e-12,
        );
        assert!(shell.run("export m.polyad -o m.npz").contains("landmarks"));
    }
    shell.fails(
        "fit ridge x.npy y.npy --kernel precomputed -o m.polyad",
        1,
        "must be square",
    );
}

#[test]
fn files_and_merged_statistics_give_the_model_of_all_samples() {
    let (shell, x, y) = samples();
    for (name, rows) in [("a", 0..17), ("b", 17..60)] {
        shell.save(
            &format!("x{name}.npy"),
            &x.view()
                .slice(0, rows.clone())
                .unwrap()
                .to_tensor()
                .unwrap(),
        );
        shell.save(
            &format!("y{name}.npy"),
            &y.view().slice(0, rows).unwrap().to_tensor().unwrap(),
        );
        shell.run(&format!(
            "accumulate holrr x{name}.npy y{name}.npy -o {name}.polyad"
        ));
    }
    assert_eq!(
        shell.json("merge a.polyad b.polyad -o all.polyad")["samples"],
        60
    );
    for method in [
        "holrr --ranks 2,2,2 --ridge 3",
        "rrr --rank 1 --ridge 3 --no-intercept",
    ] {
        let expected = predictions(&shell, &format!("{method} x.npy y.npy"));
        for source in [
            "--from-stats all.polyad",
            "--from-stats b.polyad a.polyad",
            "xa.npy ya.npy xb.npy yb.npy",
        ] {
            assert_near(
                &predictions(&shell, &format!("{method} {source}")),
                &expected,
                1e-11,
            );
        }
    }
    assert_near(
        &predictions(&shell, "holrr xa.npy ya.npy xb.npy yb.npy"),
        &predictions(&shell, "holrr x.npy y.npy"),
        1e-11,
    );
    assert!(
        shell.json("fit holrr --from-stats all.polyad -o m.polyad")["cv_rmse"]
            .as_f64()
            .unwrap()
            < 0.12
    );

    shell.run("accumulate holrr x.npy x.npy -o other.polyad");
    shell.fails(
        "merge a.polyad other.polyad -o all.polyad",
        1,
        "must have shape 4x3, but has shape 5",
    );
    shell.fails("merge a.polyad m.polyad -o all.polyad", 1, "m.polyad");
    shell.fails("predict all.polyad x.npy", 1, "--from-stats");
    assert_eq!(shell.json("inspect all.polyad")["samples"], 60);
}

#[test]
fn gaps_need_their_flag() {
    let (shell, _, mut y) = samples();
    let expected = predictions(&shell, "holrr x.npy y.npy --ranks 2,2,2 --ridge 0");
    y.as_mut_slice()
        .iter_mut()
        .step_by(7)
        .for_each(|entry| *entry = f64::NAN);
    shell.save("holed.npy", &y);
    shell.fails("fit holrr x.npy holed.npy -o m.polyad", 1, "--missing");
    // The noise is 4.5% of the responses, and the chosen ranks may let a little more of it in.
    assert_near(
        &predictions(&shell, "holrr x.npy holed.npy --missing"),
        &expected,
        0.02,
    );
    shell.fails("score m.polyad x.npy holed.npy", 1, "--missing");
    assert!(
        shell.json("score m.polyad x.npy holed.npy --missing")["rmse"]
            .as_f64()
            .unwrap()
            < 0.11
    );
}

#[test]
fn predict_continues_a_series() {
    let shell = Shell::new();
    let mut random = Random::new(0);
    let series = Tensor::from_fn(&[100, 3, 2], |i| {
        ((i[0] % 12) * (i[1] + i[2])) as f64 + 0.1 * random.normal()
    })
    .unwrap();
    shell.save("s.npy", &series);
    shell.save(
        "recent.csv",
        &series
            .view()
            .slice(0, 95..100)
            .unwrap()
            .to_tensor()
            .unwrap(),
    );
    let fit = shell.json("fit holrr --series s.npy --lags 3 --horizon 5 --period 12 -o m.polyad");
    let model = Holrr::params()
        .fit_series(series.view(), Lagged::automatic(5).lags(3).period(12))
        .unwrap()
        .model;
    for source in ["s.npy", "recent.csv --start 95"] {
        shell.run(&format!("predict m.polyad {source} -o p.npy"));
        assert_eq!(
            shell.load("p.npy"),
            model.predict(series.view(), 0).unwrap()
        );
    }
    assert!((shell.load("p.npy")[[0, 2, 1]] - 12.0).abs() < 0.2);
    assert_eq!(
        shell.json("score m.polyad s.npy")["rmse"],
        fit["train_rmse"]
    );
    shell.fails(
        "fit holrr --series recent.csv --lags 3 --horizon 5 -o m.polyad",
        1,
        "has 5 steps",
    );
}
