use polyad_io::{Metadata, model};
use polyad_moments::{CrossMoments, LinearClassifier};
use polyad_tensor_core::{Random, Tensor};
use serde_json::{Value, json};

use crate::shell::{Shell, assert_near};

/// A folder with standard normal `x.npy`, and `y.npy` of a `label` for each of its rows.
fn planted(
    rows: usize,
    cols: usize,
    mut label: impl FnMut(&[f64], &mut Random) -> f64,
) -> (Shell, Tensor) {
    let shell = Shell::new();
    let mut random = Random::new(0);
    let x: Tensor = random.normal_tensor(&[rows, cols]).unwrap();
    let y = x
        .as_slice()
        .chunks(cols)
        .map(|x| label(x, &mut random))
        .collect();
    shell.save("x.npy", &x);
    shell.save("y.npy", &Tensor::from_vec(&[rows], y).unwrap());
    (shell, x)
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// Fits `m.polyad`, checks that it can be inspected and exported to `m.npz`, and gives what `fit`
/// printed.
#[track_caller]
fn fit(shell: &Shell, method: &str) -> Value {
    let fit = shell.json(&format!("fit {method} -o m.polyad"));
    let inspected = shell.json("inspect m.polyad --plot m.svg");
    assert!(
        fit.as_object()
            .unwrap()
            .iter()
            .all(|(key, value)| inspected[key] == *value),
        "{fit}"
    );
    shell.run("export m.polyad -o m.npz");
    shell.run("export m.polyad -o m.json");
    fit
}

#[test]
fn pca_finds_a_planted_axis_from_files_and_from_merged_statistics() {
    let (shell, z) = planted(400, 5, |_, _| 0.0);
    let x = |rows: usize, first: usize| {
        Tensor::from_fn(&[rows, 2, 2], |i| {
            7.0 + [[0.6, 0.0], [0.0, 0.8]][i[1]][i[2]] * z[[first + i[0], 4]]
                + 1e-3 * z[[first + i[0], 2 * i[1] + i[2]]]
        })
        .unwrap()
    };
    for (name, rows, first) in [("x.npy", 400, 0), ("a.npy", 397, 0), ("b.npy", 3, 397)] {
        shell.save(name, &x(rows, first));
    }
    shell.run("accumulate pca a.npy -o a.polyad");
    shell.run("accumulate pca b.npy -o b.polyad");
    assert_eq!(
        shell.json("merge a.polyad b.polyad -o all.polyad")["samples"],
        400
    );
    let axis = Tensor::from_vec(&[4, 1], vec![0.6, 0.0, 0.0, 0.8]).unwrap();
    for source in [
        "b.npy",
        "x.npy",
        "a.npy b.npy",
        "--from-stats a.polyad b.polyad",
        "--from-stats all.polyad",
    ] {
        let found = fit(&shell, &format!("pca {source} --rank 1 --whiten"));
        assert!(number(&found["explained"]) > 0.999 && found["baseline_explained"] == 0.25);
        assert_near(&shell.load("m.npz:components"), &axis, 0.01);
    }
    shell.run("transform m.polyad x.npy -o z.npy");
    assert!((shell.load("z.npy").view().norm().powi(2) - 399.0).abs() < 1e-6);
    assert!(number(&shell.json("score m.polyad x.npy")["explained"]) > 0.999);
}

#[test]
fn cca_gives_both_views_the_variate_that_they_share() {
    let (shell, _) = planted(500, 3, |x, _| x[0] - x[2]);
    let found = fit(&shell, "cca x.npy y.npy");
    assert!(
        number(&found["correlations"][0]) > 0.999 && number(&found["baseline_correlation"]) < 0.2
    );
    shell.run("transform m.polyad x.npy -o u.npy");
    shell.run("transform m.polyad y.npy --second-view -o v.npy");
    assert_near(&shell.load("u.npy"), &shell.load("v.npy"), 1e-6);
    assert!(number(&shell.json("score m.polyad x.npy y.npy")["correlations"][0]) > 0.999);
}

#[test]
fn every_density_learns_the_score_of_a_correlated_gaussian() {
    let (shell, z) = planted(6000, 2, |_, _| 0.0);
    // The precision matrix is [[2, -1], [-1, 1]].
    let x = Tensor::from_fn(z.shape(), |i| z[[i[0], 0]] + i[1] as f64 * z[[i[0], 1]]).unwrap();
    let score = Tensor::from_fn(z.shape(), |i| {
        [z[[i[0], 0]] - z[[i[0], 1]], z[[i[0], 1]]][i[1]]
    })
    .unwrap();
    shell.save("x.npy", &x);
    for (model, key, expected) in [
        ("score-matching --units 0", "matching_loss", -1.5),
        (
            "auto-encoder --units 4 --noise 0.1 --max-steps 200",
            "matching_loss",
            -1.5,
        ),
        ("mixture --components 2", "log_likelihood", -2.838),
        ("gaussian", "log_likelihood", -2.838),
    ] {
        let found = fit(&shell, &format!("score x.npy --model {model}"));
        let gap = |key: &str| (number(&found[key]) - expected).abs();
        assert!(
            gap(key) < 0.15 && gap(&format!("baseline_{key}")) > 0.25,
            "{found}"
        );
        assert_eq!(shell.json("score m.polyad x.npy")[key], found[key]);
        shell.run("transform m.polyad x.npy -o s.npy");
        assert_near(&shell.load("s.npy"), &score, 0.15);
        assert_eq!(shell.json("predict m.polyad x.npy")["shape"], json!([6000]));
    }
    shell.run("sample m.polyad -n 6000 -o drawn.npy");
    assert!(
        (number(&shell.json("score m.polyad drawn.npy")["log_likelihood"]) + 2.838).abs() < 0.1
    );
}

#[test]
fn a_classifier_with_nothing_set_reports_its_choice() {
    let (shell, _) = planted(500, 4, |x, _| f64::from(x[0] * x[1] > 0.0));
    let found = fit(&shell, "stein x.npy y.npy");
    assert!(number(&found["train_error"]) < 0.12, "{found}");
    let flags = format!(
        "--features {} --shrinkage {} --ridge {}",
        number(&found["features"]) - number(&found["linear_features"]),
        found["shrinkage"],
        found["ridge"]
    );
    let again = fit(&shell, &format!("stein x.npy y.npy {flags}"));
    assert_eq!(again["train_error"], found["train_error"]);
}

#[test]
fn patches_find_stripes_of_any_phase() {
    let shell = Shell::new();
    let mut random = Random::new(0);
    let images = Tensor::from_fn(&[80, 9, 9, 2], |at| {
        (1.5 * at[1 + at[0] % 2] as f64 + at[0] as f64).sin() + 0.3 * random.normal()
    });
    let labels = Tensor::from_fn(&[80], |at| [5.0, -2.0][at[0] % 2]).unwrap();
    shell.save("x.npy", &images.unwrap());
    shell.save("y.npy", &labels);
    let found = fit(&shell, "stein x.npy y.npy --patch 4 --filters 4 --grid 2");
    assert_eq!(found["patch"], json!([4, 4]));
    assert_eq!(found["channel_mode"], 3);
    shell.run("predict m.polyad x.npy -o p.npy");
    assert_eq!(shell.load("p.npy"), labels);
    assert_eq!(shell.json("score m.polyad x.npy y.npy")["error"], 0.0);
    assert_eq!(
        shell.json("transform m.polyad x.npy")["shape"],
        json!([80, 32])
    );
    let found = fit(
        &shell,
        "stein x.npy y.npy --patch auto --filters 4 --values",
    );
    assert_eq!(found["patch"], json!([3, 3]));
}

#[test]
fn a_classifier_on_idx_images_answers_in_the_labels_it_was_given() {
    let (shell, x) = planted(3000, 4, |x, _| if x[0] * x[1] > 0.0 { 70.0 } else { -3.0 });
    let header = [
        [0, 0, 8, 3],
        3000u32.to_be_bytes(),
        [0, 0, 0, 2],
        [0, 0, 0, 2],
    ];
    let pixels = Vec::from_iter(
        x.as_slice()
            .iter()
            .map(|value| (128.0 + 30.0 * value) as u8),
    );
    shell.write("images", [header.as_flattened(), &pixels].concat());
    for flags in [
        "--directions pairs --nonlinearity square --head ridge --ridge 0.01",
        "--score mixture --score-components 2 --posteriors 2 --unlabeled images",
        "--dimensions 4",
    ] {
        let found = fit(&shell, &format!("stein images y.npy --features 2 {flags}"));
        assert!(
            number(&found["train_error"]) < 0.12 && number(&found["baseline_error"]) > 0.45,
            "{found}"
        );
    }
    assert_eq!(shell.json("inspect m.polyad")["classes"], json!([-3, 70]));
    shell.run("predict m.polyad images -o p.npy");
    let found = shell.load("p.npy");
    let truth = shell.load("y.npy");
    let wrong = found
        .as_slice()
        .iter()
        .zip(truth.as_slice())
        .filter(|(a, b)| a != b)
        .count();
    assert!(
        (number(&shell.json("score m.polyad images y.npy")["error"]) - wrong as f64 / 3000.0).abs()
            < 1e-12
    );
    assert!(
        shell
            .run("predict m.polyad images --probabilities")
            .starts_with("\"class -3\",\"class 70\"\n")
    );
    assert_eq!(
        shell.json("transform m.polyad images")["shape"],
        json!([3000, 2])
    );
    shell.write("other.csv", "5\n".repeat(3000));
    assert_eq!(shell.json("score m.polyad images other.csv")["error"], 1.0);
}

#[test]
fn features_and_subspaces_of_numeric_labels_lie_along_the_planted_input() {
    let (shell, _) = planted(5000, 4, |x, _| x[2] * x[2]);
    shell.run("fit score x.npy -o score.polyad");
    for method in [
        "stein x.npy y.npy --values --features 1",
        "subspace x.npy y.npy --rank 1 --unlabeled x.npy",
        "subspace x.npy y.npy --rank 1 --order 2 --score-file score.polyad",
    ] {
        fit(&shell, method);
        assert!(
            (shell.load("m.npz:weights")[[2, 0]].abs() - 1.0).abs() < 0.05,
            "{method}"
        );
        assert_eq!(
            shell.json("transform m.polyad x.npy")["shape"],
            json!([5000, 1])
        );
    }
}

#[test]
fn a_network_recovers_planted_units_and_warns_of_spare_ones() {
    let (shell, _) = planted(10_000, 6, |x, random| {
        2.0 * (x[0] - 1.0).max(0.0) - (x[3] + 0.5).max(0.0) + 0.05 * random.normal()
    });
    let found = fit(&shell, "network x.npy y.npy --units 2 --activation relu");
    let weights = Tensor::from_fn(&[2, 6], |i| f64::from(i[1] == 3 * i[0])).unwrap();
    assert_near(&shell.load("m.npz:weights"), &weights, 0.02);
    assert!(found["supported"] == 2 && number(&found["train_rmse"]) < 0.052);
    assert_eq!(
        shell.json("score m.polyad x.npy y.npy")["rmse"],
        found["train_rmse"]
    );
    shell.run("predict m.polyad x.npy -o p.npy");
    assert_near(&shell.load("p.npy"), &shell.load("y.npy"), 0.07);
    assert!(
        shell
            .notes("fit network x.npy y.npy --units 5 --activation relu --max-steps 1 -o m.polyad")
            .contains("of the 5 units")
    );
}

#[test]
fn glm_mixtures_recover_planted_components() {
    let (shell, _) = planted(6000, 4, |x, random| {
        0.1 * random.normal()
            + if random.below(3) == 0 {
                x[0] + 1.0
            } else {
                -2.0 * x[2]
            }
    });
    let found = fit(&shell, "glm-mixture x.npy y.npy --components 2");
    let coefficients =
        Tensor::from_vec(&[2, 4], vec![0.0, 0.0, -2.0, 0.0, 1.0, 0.0, 0.0, 0.0]).unwrap();
    assert_near(&shell.load("m.npz:coefficients"), &coefficients, 0.01);
    assert!(number(&found["log_likelihood"]) > number(&found["baseline_log_likelihood"]) + 2.0);
    assert_eq!(
        shell.json("score m.polyad x.npy y.npy")["log_likelihood"],
        found["log_likelihood"]
    );

    let (shell, _) = planted(4000, 3, |x, random| {
        f64::from(random.uniform() * (1.0 + (-2.0 * x[1]).exp()) < 1.0)
    });
    let found = fit(
        &shell,
        "glm-mixture x.npy y.npy --components 1 --link logistic",
    );
    assert!((shell.load("m.npz:coefficients")[[0, 1]] - 2.0).abs() < 0.2);
    assert!((number(&found["baseline_log_likelihood"]) + 2f64.ln()).abs() < 0.01);
}

#[test]
fn columns_are_matched_by_name() {
    let shell = Shell::new();
    shell.write("x.csv", "a,b\n1,5\n2,9\n4,7\n8,1\n");
    shell.write("swapped.csv", "b,c,a\n5,0,1\n9,0,2\n7,0,4\n1,0,8\n");
    shell.write("short.csv", "a,c\n1,5\n");
    for method in ["pca x.csv swapped.csv", "score x.csv"] {
        fit(&shell, method);
        assert_eq!(
            shell.run("transform m.polyad x.csv"),
            shell.run("transform m.polyad swapped.csv")
        );
        shell.fails("score m.polyad short.csv", 1, "no column \"b\"");
    }
    assert!(
        shell
            .run("sample m.polyad -n 1")
            .starts_with("\"a\",\"b\"\n")
    );
}

#[test]
fn models_that_the_library_saved_work_without_metadata() {
    let (shell, x) = planted(200, 2, |x, _| f64::from(x[0] > 0.0));
    let x = x.view().as_matrix(1).unwrap();
    let classes = Vec::from_iter(shell.load("y.npy").as_slice().iter().map(|&y| y as u32));
    model::save(
        shell.path("m.polyad"),
        &LinearClassifier::params().fit(x, &classes).unwrap(),
        &Metadata::new(),
    )
    .unwrap();
    assert!(number(&shell.json("score m.polyad x.npy y.npy")["error"]) < 0.1);
    let mut sums = CrossMoments::new(2).unwrap();
    sums.update(x, &classes).unwrap();
    model::save(shell.path("a.polyad"), &sums, &Metadata::new()).unwrap();
    assert_eq!(
        shell.json("merge a.polyad a.polyad -o b.polyad")["samples"],
        400
    );
    shell.run("export b.polyad -o b.npz");
    assert_eq!(shell.load("b.npz:cross_2").shape(), [2, 2, 2]);
}

#[test]
fn bad_data_exits_with_1_and_bad_usage_with_2() {
    let (shell, _) = planted(500, 3, |x, _| x[0].tanh());
    shell.write("one.csv", "4\n".repeat(500));
    shell.write(
        "ids.csv",
        String::from_iter((1..=500).map(|i| format!("{i}\n"))),
    );
    shell.write("gap.csv", "1,2\n3,NA\n5,7\n");
    shell.write("twins.csv", "a,b\n1,1\n3,3\n4,4\n9,9\n");
    shell.run("fit pca x.npy -o pca.polyad");
    for (method, code, cause) in [
        ("pca gap.csv", 1, "gap.csv"),
        ("pca x.npy twins.csv", 1, "twins.csv"),
        ("pca x.npy --rank 4", 1, "at most 3"),
        ("pca --from-stats pca.polyad", 1, "\"moments\""),
        ("pca x.npy --rank 0", 2, "rank"),
        ("cca x.npy twins.csv", 1, "500"),
        ("score twins.csv --ridge 1e-300", 1, "singular"),
        ("score x.npy --noise 1", 2, "--noise has no effect"),
        (
            "score x.npy --model score-matching --units 18446744073709551615",
            1,
            "",
        ),
        (
            "score x.npy --model auto-encoder --units 18446744073709551615",
            1,
            "",
        ),
        ("stein x.npy y.npy --features 2", 1, "--values"),
        ("stein x.npy ids.csv --features 2", 1, "too many"),
        ("stein x.npy one.csv --features 2", 1, "one class"),
        (
            "stein x.npy one.csv --directions pairs --score auto-encoder",
            2,
            "no score function",
        ),
        ("stein x.npy y.npy --values --patch 99", 1, "does not fit"),
        (
            "stein x.npy y.npy --values --patch 2 --directions third-order",
            2,
            "one of",
        ),
        ("stein x.npy y.npy --values --features 0", 2, "is 0"),
        (
            "stein x.npy y.npy --values --features 18446744073709551615",
            1,
            "",
        ),
        (
            "stein x.npy y.npy --values --features 2 --directions pairs",
            2,
            "needs classes",
        ),
        (
            "network x.npy y.npy --units 18446744073709551615 --start random",
            1,
            "",
        ),
        ("network x.npy x.npy --units 1", 1, "3 columns"),
        (
            "network x.npy y.npy --units 1 --unlabeled twins.csv",
            1,
            "2 columns",
        ),
        (
            "network x.npy y.npy --units 1 --score-components 2",
            2,
            "--score mixture",
        ),
        (
            "network x.npy y.npy --units 1 --score-file pca.polyad",
            1,
            "`fit score`",
        ),
        ("subspace x.npy twins.csv --rank 1", 1, "4 labels"),
        ("subspace x.npy y.npy --rank 1 --order 4", 2, "order"),
        (
            "glm-mixture x.npy y.npy --components 2 --link logistic",
            1,
            "0 or 1",
        ),
        (
            "glm-mixture x.npy y.npy --components 18446744073709551615 --start random",
            1,
            "",
        ),
    ] {
        shell.fails(&format!("fit {method} -o m.polyad"), code, cause);
    }
    assert!(!shell.path("m.polyad").exists());
    shell.fails("transform pca.polyad twins.csv", 1, "2 columns");
    shell.fails("transform pca.polyad x.npy --mode 1", 2, "--mode");
    shell.fails("score pca.polyad x.npy y.npy", 2, "one file");
    shell.fails("sample pca.polyad -n 1", 1, "does not apply");
}
