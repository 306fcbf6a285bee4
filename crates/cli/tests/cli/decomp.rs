use polyad_decomp::{Cp, SymmetricCp};
use polyad_tensor_core::{Matrix, Random, Tensor, distance};
use serde_json::json;

use crate::shell::{Shell, assert_near};

/// A folder with `x.npz`, a non-negative tensor of rank 2 plus `noise`.
fn tensor(noise: f64) -> (Shell, Tensor) {
    let shell = Shell::new();
    let mut random = Random::new(0);
    let factors =
        [9, 8, 7].map(|size| Matrix::from_fn(size, 2, |_, _| random.uniform().powi(2)).unwrap());
    let clean = Cp::new(vec![3.0, 2.0], factors.to_vec())
        .unwrap()
        .reconstruct()
        .unwrap();
    let x = Tensor::from_fn(clean.shape(), |i| clean[i] + noise * random.normal()).unwrap();
    shell.save("x.npz", &x);
    (shell, x)
}

#[test]
fn every_decomposition_reports_the_error_of_its_reconstruction() {
    let (shell, x) = tensor(0.01);
    let methods = [
        "tucker --ranks 2,2,2",
        "tucker --max-error 0.05 --uncompressed 1",
        "tucker",
        "cp --rank 2",
        "cp --rank 2 --nonnegative",
        "cp",
        "tt --ranks 1,2,2,1",
        "tt --max-error 0.05",
    ];
    for (method, precision) in methods.into_iter().zip(["f64", "f32"].into_iter().cycle()) {
        let fit = shell.json(&format!(
            "fit {method} x.npz --precision {precision} -o m.polyad"
        ));
        shell.run("reconstruct m.polyad -o r.npz");
        let error = distance(shell.load("r.npz").view(), x.view()).unwrap() / x.view().norm();
        for reported in [&fit["error"], &shell.json("score m.polyad x.npz")["error"]] {
            assert!(
                (reported.as_f64().unwrap() - error).abs() < 1e-5 && error < 0.05,
                "{method}: {reported}, {error}"
            );
        }
        assert!(fit["baseline_error"].as_f64().unwrap() > 0.5 && fit["precision"] == precision);
        let mut inspected = shell.json("inspect m.polyad --plot m.svg");
        let params = inspected.as_object_mut().unwrap().shift_remove("params");
        for key in ["samples", "unusual_samples", "unusual_sample_count"] {
            let figures = inspected.as_object_mut().unwrap().shift_remove(key);
            assert_eq!(figures.is_some(), !method.starts_with("tt"), "{method}");
        }
        let labels = inspected
            .as_object_mut()
            .unwrap()
            .shift_remove("leading_labels");
        assert_eq!(labels.is_some(), method.starts_with("cp"), "{method}");
        assert!(params.is_some());
        assert_eq!(inspected, fit, "{method}");
        assert!(
            String::from_utf8(shell.bytes("m.svg"))
                .unwrap()
                .contains("<polyline")
        );
        shell.run("export m.polyad -o m.json");
    }
}

#[test]
fn the_rank_is_chosen_and_its_evidence_shown() {
    let (shell, _) = tensor(0.01);
    let fit = shell.json("fit cp x.npz -o m.polyad");
    assert!(fit["rank"] == 2 && fit["candidates"][1]["core_consistency"].as_f64().unwrap() > 95.0);
    assert_eq!(fit["rank_reason"], "what is left is white noise");
    assert!(shell.run("inspect m.polyad").contains("hidden error"));
    assert_eq!(shell.json("fit robust-pca x.npz -o m.polyad")["rank"], 2);
}

#[test]
fn a_slice_without_readings_is_reported_and_transformed() {
    let (shell, x) = tensor(0.01);
    let holed = Tensor::from_fn(x.shape(), |i| if i[1] == 3 { f64::NAN } else { x[i] }).unwrap();
    shell.save("holed.npy", &holed);
    for method in ["tucker", "cp", "robust-pca"] {
        let fit = shell.json(&format!("fit {method} holed.npy --missing -o m.polyad"));
        assert_eq!(
            fit["empty_slices"],
            json!([{"mode": 1, "index": 3, "label": null}])
        );
        shell.run("transform m.polyad holed.npy --mode 1 --missing -o t.npy");
        shell.load("t.npy").view().check_finite().unwrap();
    }
}

#[test]
fn a_single_precision_file_rounds_no_other() {
    let (shell, x) = tensor(0.0);
    shell.save("single.npy", &x.cast::<f32>());
    shell.run("fit cp x.npz --rank 2 -o m.polyad");
    shell.run("export m.polyad -o m.npz");
    let fit = shell.json("fit cp single.npy --rank 2 --fixed 2=m.npz:factor_2 -o held.polyad");
    assert_eq!(fit["precision"], "f64");

    // In single precision these entries would be infinite.
    shell.save("huge.npy", &x.clone().rescale(1e60).unwrap());
    for method in ["cp --rank 2", "tucker --ranks 2,2,2"] {
        shell.run(&format!("fit {method} single.npy -o m.polyad"));
        shell.run("transform m.polyad x.npz -o t.npy");
        shell.run("transform m.polyad huge.npy -o huge_t.npy");
        let scaled_back = shell.load("huge_t.npy").rescale(1e-60).unwrap();
        assert_near(&scaled_back, &shell.load("t.npy"), 1e-10);
        assert_eq!(shell.json("score m.polyad huge.npy")["error"], 1.0);
    }
}

#[test]
fn gaps_are_filled_and_new_slices_scored() {
    let (shell, x) = tensor(0.0);
    let mut holed = x.clone();
    holed
        .as_mut_slice()
        .iter_mut()
        .step_by(5)
        .for_each(|entry| *entry = f64::NAN);
    shell.save("holed.npy", &holed);
    shell.fails(
        "fit cp holed.npy --rank 2 -o m.polyad",
        1,
        "index [0, 0, 0] is NaN; only finite numbers are allowed; --missing",
    );
    for method in ["tucker --ranks 2,2,2", "cp --rank 2"] {
        shell.run(&format!("fit {method} holed.npy --missing -o m.polyad"));
        shell.run("reconstruct m.polyad -o r.npy");
        assert_near(&shell.load("r.npy"), &x, 1e-8);
        assert_eq!(shell.json("score m.polyad holed.npy")["observed"], 403);
    }
    shell.run("export m.polyad -o m.npz");
    shell.run("transform m.polyad holed.npy --mode 1 --missing -o t.npy");
    assert_near(&shell.load("t.npy"), &shell.load("m.npz:factor_1"), 1e-8);

    let held = shell.json("fit cp x.npz --rank 2 --fixed 2=m.npz:factor_2 --warm-start m.polyad --max-sweeps 1 -o n.polyad");
    assert!(held["error"].as_f64().unwrap() < 1e-8);
    shell.run("fit tucker x.npz --ranks 2,2,2 -o m.polyad");
    assert_eq!(
        shell.json("transform m.polyad x.npz")["shape"],
        json!([9, 2, 2])
    );
}

#[test]
fn a_symmetric_tensor_gives_its_vectors() {
    let shell = Shell::new();
    let planted = SymmetricCp::new(
        3,
        vec![2.0, 1.0],
        Random::new(0).orthonormal::<f64>(5, 2).unwrap(),
    )
    .unwrap();
    shell.save("t.npy", &planted.reconstruct().unwrap());
    shell.run("fit symmetric t.npy --rank 2 --solver power -o m.polyad");
    shell.run("export m.polyad -o m.npz");
    assert_near(
        &shell.load("m.npz:vectors"),
        &planted.vectors().clone().into_tensor(&[5, 2]).unwrap(),
        1e-10,
    );
}

#[test]
fn single_precision_files_are_promoted_when_the_error_needs_it() {
    let (shell, x) = tensor(0.0);
    shell.save("x.npy", &x.cast::<f32>());
    assert_eq!(
        shell.json("fit tt x.npy --max-error 1e-3 -o m.polyad")["precision"],
        "f32"
    );
    assert!(
        shell.json("fit tt x.npy --max-error 1e-10 -o m.polyad")["error"]
            .as_f64()
            .unwrap()
            <= 1e-10
    );
    shell.fails(
        "fit tt x.npy --max-error 1e-10 --precision f32 -o m.polyad",
        1,
        "work in f64",
    );
    shell.fails(
        "fit tucker x.npy --ranks 2,2,8 -o m.polyad",
        1,
        "rank 8 is too large for mode 2, which has size 7",
    );
    shell.fails("fit cp x.npy --rank 0 -o m.polyad", 2, "at least 1");
    shell.fails("predict m.polyad x.npy", 1, "`reconstruct`, `score`");
}

#[test]
fn a_long_table_gives_the_model_of_its_tensor() {
    let (shell, mut x) = tensor(0.01);
    x[[1, 2, 3]] = f64::NAN;
    shell.save("x.npy", &x);
    let row = |(at, value): (usize, &f64)| {
        format!("{:?},{value}\n", x.view().index_at(at)).replace(['[', ']'], "")
    };
    let rows = x
        .as_slice()
        .iter()
        .enumerate()
        .filter(|(_, value)| !value.is_nan());
    shell.write("x.csv", String::from_iter(rows.rev().map(row)));
    let fit = |input: &str| shell.json(&format!("fit cp {input} --rank 2 --missing -o m.polyad"));
    assert_eq!(fit("x.csv --layout long"), fit("x.npy"));
}
