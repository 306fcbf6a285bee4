//! `fit circular` and `fit picture`.

use polyad_tensor_core::Tensor;
use serde_json::json;

use crate::shell::{Shell, assert_near};

#[test]
fn circular_strings_are_fitted_predicted_and_exported() {
    let shell = Shell::new();
    let word = |number: u32| {
        format!("{number:b}")[1..]
            .replace('0', "a")
            .replace('1', "b")
    };
    let words = Vec::from_iter((2..64).map(word));
    let value = |word: &str| {
        2f64.powi(word.matches('a').count() as i32) + (-1f64).powi(word.matches('b').count() as i32)
    };
    shell.write("words.txt", words.join("\n"));
    shell.save(
        "values.npy",
        &Tensor::from_fn(&[62], |i| value(&words[i[0]])).unwrap(),
    );
    let fit = shell.json("fit circular words.txt values.npy -o m.polyad");
    assert_eq!(
        (&fit["states"], &fit["start"]),
        (&json!(2), &json!("spectral"))
    );
    let score = shell.json("score m.polyad words.txt values.npy");
    assert!(
        score["rmse"].as_f64().unwrap() < 1e-9 && score["baseline_rmse"].as_f64().unwrap() > 1.0
    );

    shell.write("new.txt", "aaaaaaaaab\nbb\n");
    shell.run("predict m.polyad new.txt -o out.npy");
    assert_near(
        &shell.load("out.npy"),
        &Tensor::from_vec(&[2], vec![511.0, 2.0]).unwrap(),
        1e-9,
    );
    shell.run("inspect m.polyad --plot m.svg");
    shell.run("export m.polyad -o m.npz");
    assert_eq!(shell.load("m.npz:transitions").shape(), [3, 2, 2]);

    let sparse = shell.json("fit circular new.txt out.npy -o sparse.polyad");
    assert!(
        sparse["start"]
            .as_str()
            .unwrap()
            .contains("more short strings")
    );
    shell.write("blank.txt", "ab\n\n");
    shell.write("long.txt", "a".repeat(2000));
    shell.fails(
        "fit circular blank.txt out.npy -o bad.polyad",
        1,
        "line 2 is blank",
    );
    shell.fails(
        "fit circular new.txt values.npy -o bad.polyad",
        1,
        "62 values for 2 strings",
    );
    shell.fails(
        "fit circular new.txt out.npy --states 0 -o bad.polyad",
        2,
        "at least 1",
    );
    shell.fails("predict m.polyad long.txt", 1, "beyond the range");
    shell.fails("score m.polyad words.txt", 2, "two files");
}

#[test]
fn pictures_of_several_sizes_are_fitted_predicted_and_exported() {
    let shell = Shell::new();
    for (name, height, width) in [("a", 2, 2), ("b", 1, 3), ("c", 3, 2)] {
        let count = 1 << (height * width);
        shell.save(
            &format!("{name}.npy"),
            &Tensor::from_fn(&[count, height, width], |i| {
                255.0 * (i[0] >> (i[1] * width + i[2]) & 1) as f64
            })
            .unwrap(),
        );
        shell.save(
            &format!("{name}y.npy"),
            &Tensor::from_fn(&[count], |i| 0.5f64.powi(i[0].count_ones() as i32)).unwrap(),
        );
    }
    let fit =
        shell.json("fit picture a.npy ay.npy b.npy by.npy --states 1 --max-steps 500 -o m.polyad");
    assert_eq!(
        (&fit["colours"], &fit["pictures"], &fit["sizes"]),
        (&json!(2), &json!(24), &json!(["1x3", "2x2"]))
    );
    assert!(
        shell.json("score m.polyad c.npy cy.npy")["rmse"]
            .as_f64()
            .unwrap()
            < 1e-3
    );
    shell.run("predict m.polyad c.npy -o out.npy");
    assert_near(&shell.load("out.npy"), &shell.load("cy.npy"), 1e-2);
    assert_eq!(
        shell.json("inspect m.polyad --plot m.svg")["palette"],
        json!([0, 255])
    );
    shell.run("export m.polyad -o m.npz");
    assert_eq!(shell.load("m.npz:tiles").shape(), [2, 1, 1, 1, 1]);

    shell.write("rows.csv", "0,255,255,0\n0,0,0,7\n");
    shell.write("grey.csv", "0,0.5,1,0\n");
    shell.write("one.csv", "1.5\n");
    shell.save("wide.npy", &Tensor::<f64>::zeros(&[1, 28, 28]).unwrap());
    shell.fails("predict m.polyad rows.csv", 1, "--shape");
    shell.fails(
        "predict m.polyad rows.csv --shape 2,2",
        1,
        "picture 1 has the colour 7",
    );
    shell.fails("predict m.polyad grey.csv --shape 2,2", 1, "integers");
    shell.fails("fit picture wide.npy one.csv -o bad.polyad", 1, "4^29");
    shell.fails(
        "fit picture a.npy by.npy -o bad.polyad",
        1,
        "8 values for 16 pictures",
    );
    shell.fails("fit picture a.npy ay.npy b.npy -o bad.polyad", 2, "pairs");
}
