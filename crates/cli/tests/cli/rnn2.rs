use polyad_tensor_core::{Random, Tensor};

use crate::shell::{Shell, assert_near};

/// Sequences of 1 to 6 steps `(u, 1)`, and the running sums of `u`.
fn sums() -> (Shell, Tensor) {
    let shell = Shell::new();
    let mut random = Random::new(0);
    let x = Tensor::from_fn(&[240, 6, 2], |i| {
        if i[1] > i[0] % 6 {
            f64::NAN
        } else if i[2] == 0 {
            random.normal()
        } else {
            1.0
        }
    })
    .unwrap();
    let sum = |n: usize, last: usize| (0..=last).map(|t| x[[n, t, 0]]).sum::<f64>();
    let last = Tensor::from_fn(&[240, 1], |i| sum(i[0], i[0] % 6)).unwrap();
    shell.save("x.npy", &x);
    shell.save("last.npy", &last);
    shell.save(
        "steps.npy",
        &Tensor::from_fn(&[240, 6, 1], |i| sum(i[0], i[1])).unwrap(),
    );
    (shell, last)
}

#[test]
fn predictions_take_the_form_of_the_targets() {
    let (shell, last) = sums();
    let fit = shell.json("fit rnn2 x.npy last.npy -o m.polyad");
    assert_eq!(
        (fit["rank"].as_u64(), fit["start"].as_str()),
        (Some(2), Some("spectral"))
    );
    shell.run("predict m.polyad x.npy -o p.npy");
    assert_near(&shell.load("p.npy"), &last, 1e-7);
    assert!(
        shell.json("score m.polyad x.npy steps.npy")["error"]
            .as_f64()
            .unwrap()
            < 1e-14
    );

    shell.run("fit rnn2 x.npy steps.npy --rank 2 -o m.polyad");
    shell.run("predict m.polyad x.npy -o p.npy");
    let padded = shell.load("p.npy");
    assert!((padded[[3, 3, 0]] - last[[3, 0]]).abs() < 1e-7 && padded[[3, 4, 0]].is_nan());
    shell.run("transform m.polyad x.npy -o states.npy");
    assert_eq!(shell.load("states.npy").shape(), [240, 2]);
    shell.run("inspect m.polyad --plot m.svg");
    shell.run("export m.polyad -o m.npz");
    assert_eq!(shell.load("m.npz:transitions").shape(), [2, 2, 2]);

    shell.fails(
        "predict m.polyad last.npy",
        1,
        "inputs have 1 entries, but 2",
    );
    shell.fails("fit rnn2 last.npy steps.npy -o m.polyad", 1, "sequence 1");
    shell.fails("score m.polyad x.npy", 2, "two files");
}

#[test]
fn related_strings_join_a_fit() {
    let shell = Shell::new();
    shell.write("few.txt", "a b\nc d\n");
    shell.write("many.txt", "a b\nc d\na b c d\nc d a b\n".repeat(50));
    assert_eq!(
        shell.json("fit wa few.txt --related many.txt --rank 4 -o m.polyad")["related"],
        1
    );
    shell.write("prefix.txt", "a b c\n");
    assert!(
        shell
            .run("predict m.polyad prefix.txt --next 1")
            .contains('d')
    );
    shell.fails(
        "fit wa few.txt --related many.txt --refine -o m.polyad",
        2,
        "--refine",
    );
}
