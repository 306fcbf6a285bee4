use polyad_regression::Holrr;
use polyad_tensor_core::{Precision, Random, Tensor, mode_product, mode_products};
use serde_json::json;

use crate::shell::{Shell, assert_near};

/// A folder with `x.npy` and `y.npy`.
pub(crate) fn samples() -> (Shell, Tensor, Tensor) {
    let shell = Shell::new();
    let mut random = Random::new(0);
    let w = Tensor::from_fn(&[5, 4, 3], |i| ((i[0] + 2 * i[1] + 3 * i[2]) as f64).sin()).unwrap();
    let x: Tensor = random.normal_tensor(&[60, 5]).unwrap();
    let clean = mode_product(w.view(), x.view().as_matrix(1).unwrap(), 0).unwrap();
    let y = Tensor::from_fn(clean.shape(), |i| 2.0 + clean[i] + 0.1 * random.normal()).unwrap();
    shell.save("x.npy", &x);
    shell.save("y.npy", &y);
    (shell, x, y)
}

const FIT: &str = "fit holrr x.npy y.npy --ranks 2,2,2 --ridge 0.5 -o m.polyad";

#[test]
fn the_command_gives_what_the_library_gives() {
    let (shell, x, y) = samples();
    let model = Holrr::params()
        .ranks([2, 2, 2])
        .ridge(0.5)
        .fit(x.view(), y.view())
        .unwrap()
        .model;
    let expected = model.predict(x.view()).unwrap();
    let score = model.score(x.view(), y.view()).unwrap();
    let fit = shell.json(FIT);
    assert_eq!(
        (&fit["ranks"], &fit["train_rmse"]),
        (&json!([2, 2, 2]), &json!(score.rmse))
    );
    let mut inspected = shell.json("inspect m.polyad");
    let params = inspected.as_object_mut().unwrap().remove("params");
    assert_eq!(inspected, fit);
    assert_eq!(params.unwrap()["alpha"], 0.5);
    assert_eq!(
        shell.json("score m.polyad x.npy y.npy")["r2"],
        json!(score.r2)
    );

    shell.run("predict m.polyad x.npy -o p.npy");
    assert_eq!(shell.load("p.npy"), expected);
    shell.write("p.csv", shell.run("predict m.polyad x.npy"));
    assert_eq!(shell.load("p.csv").as_slice(), expected.as_slice());
    assert_eq!(
        shell.json("predict m.polyad x.npy")["rows"][59][11],
        json!(expected[[59, 3, 2]])
    );
}

#[test]
fn exported_arrays_rebuild_the_model() {
    let (shell, x, _) = samples();
    for line in [
        FIT,
        "fit rrr x.npy y.npy --rank 2 --ridge 1 -o m.polyad",
        "fit ridge x.npy y.npy --ridge 1 --no-intercept -o m.polyad",
    ] {
        shell.run(line);
        shell.run("predict m.polyad x.npy -o p.npy");
        let names = shell.json("export m.polyad -o m.npz --dense")["arrays"].to_string();
        let factor = |mode: usize| {
            names.contains(&format!("factor_{mode}")).then(|| {
                (
                    mode,
                    shell.load(&format!("m.npz:factor_{mode}")).into_matrix(),
                )
            })
        };
        let factors: Vec<_> = (0..3).filter_map(factor).collect();
        let w = mode_products(
            shell.load("m.npz:core").view(),
            &factors
                .iter()
                .map(|(mode, u)| (*mode, u.view()))
                .collect::<Vec<_>>(),
        )
        .unwrap();
        assert_near(&w, &shell.load("m.npz:coefficients"), 1e-12);
        let linear = mode_product(w.view(), x.view().as_matrix(1).unwrap(), 0).unwrap();
        let intercept = shell.load("m.npz:intercept");
        assert_near(
            &Tensor::from_fn(linear.shape(), |i| linear[i] + intercept[&i[1..]]).unwrap(),
            &shell.load("p.npy"),
            1e-12,
        );

        shell.run("export m.polyad -o m.json");
        let exported: serde_json::Value = serde_json::from_slice(&shell.bytes("m.json")).unwrap();
        assert_eq!(exported["intercept"][3][2], json!(intercept[[3, 2]]));
        shell.run("inspect m.polyad --plot m.svg");
        assert!(
            String::from_utf8(shell.bytes("m.svg"))
                .unwrap()
                .contains("<polyline")
        );
    }
}

#[test]
fn tables_and_single_precision_give_the_same_model() {
    let (shell, x, y) = samples();
    shell.run(FIT);
    shell.run("predict m.polyad x.npy -o expected.npy");
    shell.save("x.csv.gz", &x);
    shell.save("y.csv", &y);
    shell.run("fit holrr x.csv.gz y.csv --shape 4,3 --ranks 2,2,2 --ridge 0.5 -o m.polyad");
    shell.run("predict m.polyad x.csv.gz -o p.npy");
    assert_eq!(shell.load("p.npy"), shell.load("expected.npy"));

    shell.save("x.npy", &x.cast::<f32>());
    shell.save("y.npy", &y.cast::<f32>());
    shell.run(FIT);
    shell.run("predict m.polyad x.npy -o p.npy");
    assert_eq!(shell.open("p.npy").precision(), Precision::Single);
    assert_near(&shell.load("p.npy"), &shell.load("expected.npy"), 1e-5);
}

#[test]
fn single_precision_rounds_no_other_array() {
    let shell = Shell::new();
    let small = Tensor::from_fn(&[50, 1], |i| i[0] as f32).unwrap();
    let large = Tensor::from_fn(&[50, 1], |i| 1.7e9 + i[0] as f64).unwrap();
    shell.save("small.npy", &small);
    shell.save("large.npy", &large);
    for (x, y) in [("small.npy", "large.npy"), ("large.npy", "small.npy")] {
        shell.run(&format!("fit ridge {x} {y} --ridge 0 -o m.polyad"));
        shell.run(&format!("predict m.polyad {x} -o p.npy"));
        assert!((shell.load("p.npy")[[7, 0]] - shell.load(y)[[7, 0]]).abs() < 1e-5);
        let score = shell.json(&format!("score m.polyad {x} {y}"));
        assert!(score["rmse"].as_f64().unwrap() < 1e-5);
    }
}

#[test]
fn the_folds_follow_the_order_of_the_rows_unless_they_are_named() {
    let shell = Shell::new();
    let mut random = Random::new(0);
    let mut position = [0.0; 10];
    let walk = Tensor::from_fn(&[200, 10], |i| {
        position[i[1]] += random.normal();
        position[i[1]]
    });
    let sorted = Tensor::from_fn(&[200, 3], |i| {
        if i[1] == 1 {
            i[0] as f64
        } else {
            random.normal()
        }
    });
    shell.save("walk.npy", &walk.unwrap());
    shell.save("sorted.npy", &sorted.unwrap());
    for (source, split) in [
        ("walk.npy walk.npy", "blocked"),
        ("walk.npy walk.npy --split shuffled", "shuffled"),
        ("sorted.npy sorted.npy --folds 4", "shuffled"),
        ("sorted.npy sorted.npy --split blocked", "blocked"),
    ] {
        assert_eq!(
            shell.json(&format!("fit ridge {source} -o m.polyad"))["split"],
            split
        );
        shell.run(&format!("accumulate ridge {source} -o s.polyad"));
        shell.run("merge s.polyad s.polyad -o twice.polyad");
        let fit = shell.json("fit ridge --from-stats twice.polyad -o m.polyad");
        assert_eq!(fit["split"], split, "{source}");
    }
    shell.fails(
        "accumulate ridge walk.npy walk.npy --split forward -o s.polyad",
        2,
        "--split",
    );
}

#[test]
fn columns_are_matched_by_name() {
    let shell = Shell::new();
    shell.write("x.csv", "a,b\n1,0\n0,1\n1,1\n2,5\n");
    shell.write("y.csv", "sum\n1\n10\n11\n52\n");
    shell.run("fit ridge x.csv y.csv --ridge 0 -o m.polyad");
    shell.write("new.csv", "b,extra,a\n3,7,2\n");
    shell.write("p.csv", shell.run("predict m.polyad new.csv"));
    assert_eq!(shell.open("p.csv").columns().unwrap(), ["sum"]);
    assert!((shell.load("p.csv")[[0, 0]] - 32.0).abs() < 1e-10);
    shell.write("new.csv", "a,c\n3,2\n");
    shell.fails("predict m.polyad new.csv", 1, "no column \"b\"");
}

#[test]
fn failures_name_their_cause_and_lose_nothing() {
    let (shell, mut x, y) = samples();
    shell.run(FIT);
    let model = shell.bytes("m.polyad");
    shell.save("short.npy", &y.view().take(0, &[0, 1]).unwrap());
    x[[4, 2]] = f64::NAN;
    shell.save("nan.npy", &x);
    shell.write("cut.npy", &shell.bytes("x.npy")[..300]);
    shell.write("cut.polyad", &model[..model.len() - 9]);

    let fit = |arguments: &str, code, cause| {
        shell.fails(&format!("fit holrr {arguments} -o m.polyad"), code, cause)
    };
    fit(
        "x.npy short.npy --ranks 2,2,2",
        1,
        "60 samples but the responses have 2",
    );
    fit("nan.npy y.npy --ranks 2,2,2", 1, "NaN at index [4, 2]");
    fit("cut.npy y.npy --ranks 2,2,2", 1, "cut.npy");
    fit("absent.npy y.npy --ranks 2,2,2", 1, "absent.npy");
    fit("x.npy y.npy --ranks 2,2", 1, "2 ranks were given");
    fit(
        "x.npy y.npy --ranks 2,9,2",
        1,
        "rank 9 is too large for mode 1",
    );
    fit("x.npy y.npy --ranks 2,2,2 --shape 5,2", 1, "--shape 5x2");
    fit("x.npy y.npy --ranks 2,0,2", 2, "at least 1");
    fit("x.npy y.npy --ranks 2,2,2 --ridge -1", 2, "the ridge is -1");
    fit("x.npy y.npy --ranks two", 2, "--ranks");
    assert_eq!(shell.bytes("m.polyad"), model);

    shell.fails("fit ridge x.npy y.npy -o y.npy", 1, "is an input");
    shell.fails(
        "fit ridge x.npy y.npy -o nowhere/m.polyad",
        1,
        "no folder nowhere",
    );
    shell.fails("predict cut.polyad x.npy", 1, "cut.polyad");
    shell.fails("predict x.npy x.npy", 1, "x.npy");
    shell.fails(
        "predict m.polyad y.npy",
        1,
        "must have shape 5, but has shape 4x3",
    );
    shell.fails("score m.polyad x.npy", 2, "two files");
}
